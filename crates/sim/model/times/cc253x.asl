// TI's CC253x, from table 2-3 of its user's guide. The table has the times without a cache miss.

pure implementation func CyclesOf(form: Form) => integer
begin
    case form of
        when Reserved => return 0;
        when NOP, OnA, OnC, DA_A, INC_DPTR, A_Rn, MOV_A_Rn => return 1;
        when A_atRi, A_direct, A_data, Step_Rn, Logic_C_bit, MOV_C_bit => return 2;
        when MOV_Rn_A, MOV_Rn_data, XCH_Rn, JMP_DPTR => return 2;
        when Logic_direct_A, Step_atRi, Step_direct, MOV_atRi_A, MOV_atRi_data => return 3;
        when MOV_direct_A, MOV_direct_Rn, MOV_direct_data, MOV_DPTR, POP => return 3;
        when MOVC_DPTR, MOVC_PC, MOVX_A_DPTR, MOVX_A_atRi, XCH_atRi, XCH_direct, XCHD => return 3;
        when OnBit, MOV_bit_C, SJMP, AJMP, JC, JZ, DJNZ_Rn => return 3;
        when Logic_direct_data, MOV_Rn_direct, MOV_direct_atRi, MOV_direct_direct => return 4;
        when MOVX_DPTR_A, MOVX_atRi_A, PUSH, LJMP, RET, JB, DJNZ_direct => return 4;
        when CJNE_A_data, CJNE_A_direct, CJNE_Rn, CJNE_atRi => return 4;
        when MOV_atRi_direct, MUL_AB, DIV_AB => return 5;
        when ACALL, LCALL => return 6;
    end;
end;

// The flash cache has a line of four aligned bytes for code, and another for MOVC. The guide says
// only that a read from flash takes 1 to 3 cycles, so the cost of a miss is an assumption.
constant MISS_CYCLES = 2;

// The full address of each line's last byte. No line ends at 0.
var CodeLine: bits(24);
var ConstantLine: bits(24);

func LineOf(address: bits(16)) => bits(24)
begin
    return FullAddress(address) OR 3[23:0];
end;

implementation func TimeFetch()
begin
    let line = LineOf(PC);
    Takes(if line == CodeLine then 0 else MISS_CYCLES);
    CodeLine = line;
end;

implementation func TimeConstant(address: bits(16))
begin
    let line = LineOf(address);
    Takes(if line == ConstantLine then 0 else MISS_CYCLES);
    ConstantLine = line;
end;

// Its six bytes may lie in three lines.
readonly implementation func TightLoop() => integer
begin
    return CyclesOf(JB) + CyclesOf(LJMP) + 3 * MISS_CYCLES;
end;

readonly implementation func ClocksPerCycle() => integer
begin
    return 1;
end;

readonly implementation func InterruptCycles() => integer
begin
    return 6;
end;
