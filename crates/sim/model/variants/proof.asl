// The processor without its peripherals, for a proof about all values. Whatever a peripheral's
// register holds, the host gives it as an unknown. Only the second data pointer stays.

impdef func PeripheralRead(address: bits(8)) => bits(8)
begin
    return Zeros{8};
end;

impdef func PeripheralWrite(address: bits(8), value: bits(8))
begin
    pass;
end;

// Whether compiled code uses the register for the second data pointer.
impdef func IsPointerRegister(address: bits(8)) => boolean
begin
    return FALSE;
end;

func PointerRegister(address: bits(8)) => bits(8)
begin
    return ReadRegister(UInt(address) as SFR);
end;

implementation func ReadPeripheral(address: bits(8)) => bits(8)
begin
    return if IsPointerRegister(address) then PointerRegister(address) else PeripheralRead(address);
end;

implementation func ReadSFRLatch(address: bits(8)) => bits(8)
begin
    return ReadSFR(address);
end;

implementation func WritePeripheral(address: bits(8), value: bits(8))
begin
    if IsPointerRegister(address) then
        WriteRegister(UInt(address) as SFR, value);
    else
        PeripheralWrite(address, value);
    end;
end;

// What a callee's RET does once it has been fetched.
func Resume()
begin
    Jump(0x22[7:0], PopAddress());
end;
