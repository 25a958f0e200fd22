// The terminal on RXD, which is no part of the chip. It sends the bench's input at the receiver's
// own rate, and starts a frame only while REN is set and RI is clear, so that no byte is lost.

var TerminalPhase: integer;
var TerminalShift: bits(11);
var TerminalBits: integer;
var TerminalLine: bit = '1';
var HasInputEnded: boolean;

readonly func IsTerminalActive() => boolean
begin
    let mayStart = SCON.Mode != '00' && SCON.REN == '1' && SCON.RI == '0';
    return TerminalBits > 0 || (mayStart && !HasInputEnded && !IsInputInstant && ArrivalGap == 0);
end;

func AdvanceTerminal(ticks: integer)
begin
    let phase = TerminalPhase + ticks;
    TerminalPhase = phase MOD TICKS_PER_BIT;
    if phase < TICKS_PER_BIT || !IsTerminalActive() then
        return;
    end;
    if TerminalBits == 0 then
        let input = NextInput();
        if input < 0 then
            return;
        end;
        // A ninth bit is 1.
        TerminalShift = '11' :: input[7:0] :: '0';
        TerminalBits = if SCON.Mode == '01' then 10 else 11;
    end;
    TerminalLine = TerminalShift[0];
    TerminalShift = '1' :: TerminalShift[10:1];
    TerminalBits = TerminalBits - 1;
end;

// In mode 0 the chip sets the pace, and the terminal is a shift register.
func StartTerminalShift()
begin
    let input = if HasInputEnded || IsInputInstant || ArrivalGap > 0 then INPUT_ENDED else NextInput();
    if input >= 0 then
        TerminalShift = '111' :: input[7:0];
        TerminalBits = 9;
    end;
end;

func NextInput() => integer
begin
    let input = SerialInput(IsWaitingForInput());
    HasInputEnded = input == INPUT_ENDED;
    return input;
end;

// ---- Whether the program has anything else to do ----

readonly impdef func IsReceiveFlag(address: bits(8)) => boolean
begin
    return address == ADDRESS_OF_RI;
end;

var LastTestOfRI: integer = -NEVER;
var IsTestingRIInLoop: boolean;

func NoteTestOfRI()
begin
    IsTestingRIInLoop = Cycles - LastTestOfRI <= TightLoop();
    LastTestOfRI = Cycles;
end;

readonly func IsWaitingForInput() => boolean
begin
    return IsTestingRIInLoop && Cycles - LastTestOfRI <= TightLoop() && IsZero(Enabled());
end;

// ---- Quick input ----

// If it is not 0, a whole byte may arrive every so many cycles, whatever the baud rate is.
var ArrivalGap: integer;
var NextArrival: integer = NEVER;

// A program that waits for RI and has never set the port up counts on a boot loader for that.
func Arrive()
begin
    NextArrival = Clock + ArrivalGap;
    let isAwaited = SCON.Mode == '00' && IsTestingRIInLoop;
    if SCON.RI == '0' && (SCON.REN == '1' || isAwaited) then
        let input = SerialInput(FALSE);
        if input >= 0 then
            Received = input[7:0];
            SCON.RI = '1';
        end;
    end;
end;

// ---- Instant input ----

// For programs that do not set the port up: RI reads as 1, and each read of SBUF takes a byte.
var IsInputInstant: boolean;

readonly func ReadSCON() => bits(8)
begin
    return if IsInputInstant then SCON[7:1] :: '1' else SCON;
end;

func ReadSBUF() => bits(8)
begin
    if IsInputInstant then
        let input = SerialInput(TRUE);
        if input < 0 then
            StopRun(InputEnded);
        end;
        Received = input[7:0];
    end;
    return Received;
end;
