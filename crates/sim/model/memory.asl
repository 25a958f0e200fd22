// The memories, and the ways in which an instruction addresses them.

var Code: array [[65536]] of bits(8);
var InternalRAM: array [[256]] of bits(8);
var ExternalRAM: array [[65536]] of bits(8);

// What an image with more than 64 KiB of code needs. `variants/banked.asl` does the rest, so that
// other images pay nothing for it.
var BankRegister: bits(8);
var BankMask: bits(8);
var CodeBank: bits(8);

// An address in code memory, with the number of its bank on top.
impdef func FullAddress(address: bits(16)) => bits(24)
begin
    return Zeros{8} :: address;
end;

impdef func CodeByte(address: bits(16)) => bits(8)
begin
    return Code[[UInt(address)]];
end;

// The next byte of the instruction.
func Fetch() => bits(8)
begin
    TimeFetch();
    let value = CodeByte(PC);
    PC = PC + 1;
    return value;
end;

// The next two, of which the high byte comes first.
func FetchWord() => bits(16)
begin
    let high = Fetch();
    let low = Fetch();
    return high :: low;
end;

// MOVC.
func LoadConstant(address: bits(16)) => bits(8)
begin
    TimeConstant(address);
    return CodeByte(address);
end;

// The last bytes that have passed to and from internal RAM or a register, which the bench may watch.
var LastRead: bits(8);
var LastWritten: bits(8);

// The special function registers are '01'.
type Memory of bits(2);
constant INTERNAL: Memory = '00';
constant EXTERNAL: Memory = '10';

// What an instruction gets where the memory has `value`. `variants/fed.asl` lets the bench say.
impdef func Seen(memory: Memory, address: bits(16), value: bits(8)) => bits(8)
begin
    return value;
end;

func SeenDirectly(address: bits(8), value: bits(8)) => bits(8)
begin
    return Seen('0' :: address[7], Zeros{8} :: address, value);
end;

// A direct address names the lower half of internal RAM, or a special function register.
accessor Direct(address: bits(8)) <=> value: bits(8)
begin
    getter
        let held = if address[7] == '0' then InternalRAM[[UInt(address)]] else ReadSFR(address);
        LastRead = SeenDirectly(address, held);
        return LastRead;
    end;
    setter
        LastWritten = value;
        if address[7] == '0' then
            InternalRAM[[UInt(address)]] = value;
        else
            WriteSFR(address, value);
        end;
    end;
end;

// What a read-modify-write instruction reads. Of a port it is the latch, not the pins.
func Latched(address: bits(8)) => bits(8)
begin
    LastRead = Latch(address);
    return LastRead;
end;

func Latch(address: bits(8)) => bits(8)
begin
    return if address[7] == '0' then InternalRAM[[UInt(address)]] else ReadSFRLatch(address);
end;

// @R0 and @R1 reach all of internal RAM, and never a special function register.
accessor Indirect(i: bit) <=> value: bits(8)
begin
    getter
        let address = R('00' :: i);
        return Seen(INTERNAL, Zeros{8} :: address, InternalRAM[[UInt(address)]]);
    end;
    setter
        LastWritten = value;
        InternalRAM[[UInt(R('00' :: i))]] = value;
    end;
end;

// MOVX through R0 or R1 takes the high byte of its address from the latch of port 2, or from a
// register that a later chip has for it. 0 stands for none, and the page is then 0.
var PageRegister: bits(8) = 0xA0[7:0];

impdef func PagedAddress(i: bit) => bits(16)
begin
    let page = if IsZero(PageRegister) then Zeros{8} else ReadSFRLatch(PageRegister);
    return page :: R('00' :: i);
end;

// A bit for each address in external RAM at which the bench has a register. Only the variants
// look at it.
var ExternalRegisters: array [[1024]] of bits(64);

func IsExternalRegister(address: bits(16)) => boolean
begin
    return ExternalRegisters[[UInt(address[15:6])]][UInt(address[5:0])] == '1';
end;

// MOVX.
func SeenExternally(address: bits(16)) => bits(8)
begin
    return Seen(EXTERNAL, address, LoadExternal(address));
end;

impdef func LoadExternal(address: bits(16)) => bits(8)
begin
    return ExternalByte(address);
end;

impdef func StoreExternal(address: bits(16), value: bits(8))
begin
    SetExternalByte(address, value);
end;

// Some chips show another memory in a part of the external space.
impdef func ExternalByte(address: bits(16)) => bits(8)
begin
    return ExternalRAM[[UInt(address)]];
end;

impdef func SetExternalByte(address: bits(16), value: bits(8))
begin
    ExternalRAM[[UInt(address)]] = value;
end;

// Bits 0x00 to 0x7F lie in the bytes 0x20 to 0x2F. The others lie in the special function
// registers whose addresses are multiples of 8.
pure func ByteOfBit(address: bits(8)) => bits(8)
begin
    return if address[7] == '0' then '0010' :: address[6:3] else address[7:3] :: '000';
end;

accessor Bit(address: bits(8)) <=> value: bit
begin
    getter
        if IsReceiveFlag(address) then
            NoteTestOfRI();
        end;
        let holder = Direct(ByteOfBit(address));
        return holder[UInt(address[2:0])];
    end;
    // The whole byte is read and written back.
    setter
        var holder = Latch(ByteOfBit(address));
        holder[UInt(address[2:0])] = value;
        Direct(ByteOfBit(address)) = holder;
    end;
end;

// What a read-modify-write instruction reads of a bit.
func LatchedBit(address: bits(8)) => bit
begin
    if IsReceiveFlag(address) then
        NoteTestOfRI();
    end;
    let holder = ByteOfBit(address);
    LastRead = if IsPort(holder) then Latch(holder) else SeenDirectly(holder, Latch(holder));
    return LastRead[UInt(address[2:0])];
end;

// The stack grows upwards in internal RAM, and SP names its last byte. A chip lets SP wrap round
// unnoticed; here the instruction is the last of the run.
func Push(value: bits(8))
begin
    SP = SP + 1;
    InternalRAM[[UInt(SP)]] = value;
    if IsZero(SP) then
        StopRun(StackOverflow);
    end;
    NoteSP();
end;

func Pop() => bits(8)
begin
    if IsZero(SP) then
        StopRun(StackUnderflow);
    end;
    let value = InternalRAM[[UInt(SP)]];
    SP = SP - 1;
    return value;
end;
