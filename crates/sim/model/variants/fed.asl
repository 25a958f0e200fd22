// The bench may replace what an instruction reads at the addresses that it has named.

// A bit for each address of each `Memory`.
var FedAddresses: array [[3072]] of bits(64);

impdef func Feed(instruction: bits(24), memory: Memory, address: bits(16), value: bits(8)) => bits(8)
begin
    return value;
end;

implementation func Seen(memory: Memory, address: bits(16), value: bits(8)) => bits(8)
begin
    let isFed = FedAddresses[[UInt(memory :: address[15:6]) as integer {0..3071}]][UInt(address[5:0])];
    return if isFed == '1' then Feed(Current, memory, address, value) else value;
end;
