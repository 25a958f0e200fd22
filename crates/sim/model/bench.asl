// The bench on which the chip runs. The host replaces the `impdef` functions that lead out of it.
// Those that give a boolean end the run with FALSE.

// A byte has been written to SBUF.
impdef func SerialOutput(value: bits(8)) => boolean
begin
    println value;
    return TRUE;
end;

constant INPUT_ENDED = -1;
constant NO_INPUT_YET = -2;

// The next byte for the terminal to send. If the program `isWaiting`, the host may wait too.
impdef func SerialInput(isWaiting: boolean) => integer
begin
    return INPUT_ENDED;
end;

// ---- Pins ----

// When the world outside next changes what it does to the pins.
impdef func CycleOfNextDrive() => integer
begin
    return NEVER;
end;

type Drive of bits(64) {
    [31:0] Levels,  // 0 for each pin that is pulled low
    [39:32] Value,
    [55:40] Address,
    [56] HoldsSFR,  // from now on, the unassigned register at this address has this value
    [57] HoldsXRAM, // the same for a byte of external RAM
    [58] Requests   // the interrupt whose number is the address is raised, or with value 0 dropped
};

// That change.
impdef func TakeDrive() => Drive
begin
    return Zeros{32} :: Ones{32};
end;

// The interrupts that it will raise in that change or a later one.
impdef func SourcesYetToRise() => bits(64)
begin
    return Zeros{64};
end;

var NextDrive: integer = NEVER;
var YetToRise: Sources;

func LookAhead()
begin
    NextDrive = Min(CycleOfNextDrive(), NextArrival);
    YetToRise = SourcesYetToRise();
end;

func DrivePins()
begin
    if NextArrival <= Clock then
        Arrive();
        LookAhead();
    end;
    while NextDrive <= Clock do
        let drive = TakeDrive();
        Outside = drive.Levels;
        let address = drive.Address;
        if drive.HoldsSFR == '1' then
            Unassigned[[UInt(address[6:0])]] = drive.Value;
            IsHeld[[UInt(address[6:0])]] = TRUE;
        elsif drive.HoldsXRAM == '1' then
            SetExternalByte(address, drive.Value);
            ExternalRegisters[[UInt(address[15:6])]][UInt(address[5:0])] = '1';
        elsif drive.Requests == '1' then
            Raised[UInt(address[5:0])] = drive.Value[0];
        end;
        LookAhead();
    end;
end;

var IsWatchingPins: boolean;

impdef func PinsChanged(cycle: integer, levels: bits(32)) => boolean
begin
    return TRUE;
end;

// ---- Breakpoints ----

type Breakpoint of bits(3) {
    [0] Halt,   // the run ends before this instruction
    [1] Spin,   // it is a jump to itself, and the run ends if no interrupt can leave it
    [2] Probe,  // the bench hears of this instruction
    [1:0] Stops
};

var Breakpoints: array [[65536]] of Breakpoint;

// That of the instruction at PC.
impdef func NextBreakpoint() => Breakpoint
begin
    return Breakpoints[[UInt(PC)]];
end;

// Whether the last branch was taken. PC does not tell, if its target is the next instruction.
var Branched: boolean;

// A probed instruction has run. `registers` are PC, DPTR, A, B, PSW and SP. `bank` is R7 down to
// R0, and `bus` is the last byte written and the last read.
impdef func Executed(address: bits(24), next: bits(24), cycle: integer, branched: boolean,
    registers: bits(64), bank: bits(64), bus: bits(16)) => boolean
begin
    return TRUE;
end;

// An interrupt has called a probed instruction.
impdef func Interrupted(vector: bits(16), cycle: integer) => boolean
begin
    return TRUE;
end;

// The processor has been idle for this many cycles.
impdef func Idled(cycles: integer) => boolean
begin
    return TRUE;
end;

func CurrentBank() => bits(64)
begin
    return R('111') :: R('110') :: R('101') :: R('100') :: R('011') :: R('010') :: R('001') :: R('000');
end;

func Registers() => bits(64)
begin
    return PC :: DPTR :: ACC :: B :: PSW() :: SP;
end;

var HighestSP: bits(8) = 0x07[7:0];

func NoteSP()
begin
    if UInt(SP) > UInt(HighestSP) then
        HighestSP = SP;
    end;
end;

// ---- Access between runs ----

func ReadInternal(address: bits(16)) => bits(8)
begin
    return InternalRAM[[UInt(address[7:0])]];
end;

func WriteInternal(address: bits(16), value: bits(8))
begin
    InternalRAM[[UInt(address[7:0])]] = value;
end;

func ReadDirect(address: bits(16)) => bits(8)
begin
    return Direct(address[7:0]);
end;

func WriteDirect(address: bits(16), value: bits(8))
begin
    Direct(address[7:0]) = value;
end;

func ReadExternal(address: bits(16)) => bits(8)
begin
    return ExternalByte(address);
end;

func WriteExternal(address: bits(16), value: bits(8))
begin
    SetExternalByte(address, value);
end;

func ReadCode(address: bits(16)) => bits(8)
begin
    return CodeByte(address);
end;

func WriteCode(address: bits(16), value: bits(8))
begin
    Code[[UInt(address)]] = value;
    Breakpoints[[UInt(address)]].Spin = '0';
end;
