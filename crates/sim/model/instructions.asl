// The instruction set. Each entry gives the opcode, the assembly form and the effect, and
// `times.asl` gives the cycles. Operands are read and written at the end of the last cycle.

func Execute()
begin
    let opcode = Fetch();
    Takes(UInt(Durations[[UInt(opcode)]]));
    let n = opcode[2:0];  // the register of Rn
    let i = opcode[0];    // the register of @Ri
    case opcode of
        // ---- Arithmetic ----
        when '0010 0100' =>  // ADD A,#data
            Add(Fetch(), '0');
        when '0010 0101' =>  // ADD A,direct
            Add(Direct(Fetch()), '0');
        when '0010 011x' =>  // ADD A,@Ri
            Add(Indirect(i), '0');
        when '0010 1xxx' =>  // ADD A,Rn
            Add(R(n), '0');
        when '0011 0100' =>  // ADDC A,#data
            Add(Fetch(), CY);
        when '0011 0101' =>  // ADDC A,direct
            Add(Direct(Fetch()), CY);
        when '0011 011x' =>  // ADDC A,@Ri
            Add(Indirect(i), CY);
        when '0011 1xxx' =>  // ADDC A,Rn
            Add(R(n), CY);
        when '1001 0100' =>  // SUBB A,#data
            Subtract(Fetch());
        when '1001 0101' =>  // SUBB A,direct
            Subtract(Direct(Fetch()));
        when '1001 011x' =>  // SUBB A,@Ri
            Subtract(Indirect(i));
        when '1001 1xxx' =>  // SUBB A,Rn
            Subtract(R(n));
        when '0000 0100' =>  // INC A
            ACC = ACC + 1;
        when '0000 0101' =>  // INC direct
            let address = Fetch();
            Direct(address) = Latched(address) + 1;
        when '0000 011x' =>  // INC @Ri
            Indirect(i) = Indirect(i) + 1;
        when '0000 1xxx' =>  // INC Rn
            R(n) = R(n) + 1;
        when '1010 0011' =>  // INC DPTR
            DPTR = DPTR + 1;
            AfterUseOfDPTR(Assignment);
        when '0001 0100' =>  // DEC A
            ACC = ACC - 1;
        when '0001 0101' =>  // DEC direct
            let address = Fetch();
            Direct(address) = Latched(address) - 1;
        when '0001 011x' =>  // DEC @Ri
            Indirect(i) = Indirect(i) - 1;
        when '0001 1xxx' =>  // DEC Rn
            R(n) = R(n) - 1;
        when '1010 0100' =>  // MUL AB
            Multiply();
        when '1000 0100' =>  // DIV AB
            Divide();
        when '1101 0100' =>  // DA A
            DecimalAdjust();

        // ---- Logic ----
        when '0101 0010' =>  // ANL direct,A
            let address = Fetch();
            Direct(address) = Latched(address) AND ACC;
        when '0101 0011' =>  // ANL direct,#data
            let address = Fetch();
            Direct(address) = Latched(address) AND Fetch();
        when '0101 0100' =>  // ANL A,#data
            ACC = ACC AND Fetch();
        when '0101 0101' =>  // ANL A,direct
            ACC = ACC AND Direct(Fetch());
        when '0101 011x' =>  // ANL A,@Ri
            ACC = ACC AND Indirect(i);
        when '0101 1xxx' =>  // ANL A,Rn
            ACC = ACC AND R(n);
        when '0100 0010' =>  // ORL direct,A
            let address = Fetch();
            Direct(address) = Latched(address) OR ACC;
        when '0100 0011' =>  // ORL direct,#data
            let address = Fetch();
            Direct(address) = Latched(address) OR Fetch();
        when '0100 0100' =>  // ORL A,#data
            ACC = ACC OR Fetch();
        when '0100 0101' =>  // ORL A,direct
            ACC = ACC OR Direct(Fetch());
        when '0100 011x' =>  // ORL A,@Ri
            ACC = ACC OR Indirect(i);
        when '0100 1xxx' =>  // ORL A,Rn
            ACC = ACC OR R(n);
        when '0110 0010' =>  // XRL direct,A
            let address = Fetch();
            Direct(address) = Latched(address) XOR ACC;
        when '0110 0011' =>  // XRL direct,#data
            let address = Fetch();
            Direct(address) = Latched(address) XOR Fetch();
        when '0110 0100' =>  // XRL A,#data
            ACC = ACC XOR Fetch();
        when '0110 0101' =>  // XRL A,direct
            ACC = ACC XOR Direct(Fetch());
        when '0110 011x' =>  // XRL A,@Ri
            ACC = ACC XOR Indirect(i);
        when '0110 1xxx' =>  // XRL A,Rn
            ACC = ACC XOR R(n);
        when '1110 0100' =>  // CLR A
            ACC = Zeros{8};
        when '1111 0100' =>  // CPL A
            ACC = NOT ACC;
        when '0010 0011' =>  // RL A
            ACC = ACC[6:0] :: ACC[7];
        when '0000 0011' =>  // RR A
            ACC = ACC[0] :: ACC[7:1];
        when '0011 0011' =>  // RLC A
            let leaving = ACC[7];
            ACC = ACC[6:0] :: CY;
            CY = leaving;
        when '0001 0011' =>  // RRC A
            let leaving = ACC[0];
            ACC = CY :: ACC[7:1];
            CY = leaving;
        when '1100 0100' =>  // SWAP A
            ACC = ACC[3:0] :: ACC[7:4];

        // ---- Moves ----
        when '0111 0100' =>  // MOV A,#data
            ACC = Fetch();
        when '1110 0101' =>  // MOV A,direct
            ACC = Direct(Fetch());
        when '1110 011x' =>  // MOV A,@Ri
            ACC = Indirect(i);
        when '1110 1xxx' =>  // MOV A,Rn
            ACC = R(n);
        when '1111 1xxx' =>  // MOV Rn,A
            R(n) = ACC;
        when '0111 1xxx' =>  // MOV Rn,#data
            R(n) = Fetch();
        when '1010 1xxx' =>  // MOV Rn,direct
            R(n) = Direct(Fetch());
        when '1111 011x' =>  // MOV @Ri,A
            Indirect(i) = ACC;
        when '0111 011x' =>  // MOV @Ri,#data
            Indirect(i) = Fetch();
        when '1010 011x' =>  // MOV @Ri,direct
            Indirect(i) = Direct(Fetch());
        when '1111 0101' =>  // MOV direct,A
            Direct(Fetch()) = ACC;
        when '1000 011x' =>  // MOV direct,@Ri
            Direct(Fetch()) = Indirect(i);
        when '1000 1xxx' =>  // MOV direct,Rn
            Direct(Fetch()) = R(n);
        when '0111 0101' =>  // MOV direct,#data
            let address = Fetch();
            Direct(address) = Fetch();
        when '1000 0101' =>  // MOV direct,direct: the source comes first
            let value = Direct(Fetch());
            Direct(Fetch()) = value;
        when '1001 0000' =>  // MOV DPTR,#data16
            DPTR = FetchWord();
            AfterUseOfDPTR(Assignment);
        when '1001 0011' =>  // MOVC A,@A+DPTR
            ACC = LoadConstant(DPTR + UInt(ACC));
            AfterUseOfDPTR(CodeAccess);
        when '1000 0011' =>  // MOVC A,@A+PC
            ACC = LoadConstant(PC + UInt(ACC));
        when '1110 0000' =>  // MOVX A,@DPTR
            ACC = SeenExternally(DPTR);
            AfterUseOfDPTR(DataAccess);
        when '1110 001x' =>  // MOVX A,@Ri
            ACC = SeenExternally(PagedAddress(i));
        when '1111 0000' =>  // MOVX @DPTR,A
            StoreExternal(DPTR, ACC);
            AfterUseOfDPTR(DataAccess);
        when '1111 001x' =>  // MOVX @Ri,A
            StoreExternal(PagedAddress(i), ACC);
        when '1100 0000' =>  // PUSH direct: SP rises before the operand is read
            let address = Fetch();
            Push(if UInt(address) == 0x81 then SP + 1 else Direct(address));
        when '1101 0000' =>  // POP direct: SP falls before the operand is written
            let value = Pop();
            Direct(Fetch()) = value;
        when '1100 0101' =>  // XCH A,direct
            let address = Fetch();
            Direct(address) = Exchange(Direct(address));
        when '1100 011x' =>  // XCH A,@Ri
            Indirect(i) = Exchange(Indirect(i));
        when '1100 1xxx' =>  // XCH A,Rn
            R(n) = Exchange(R(n));
        when '1101 011x' =>  // XCHD A,@Ri
            Indirect(i) = ExchangeLowDigit(Indirect(i));

        // ---- Bits ----
        when '1100 0011' =>  // CLR C
            CY = '0';
        when '1101 0011' =>  // SETB C
            CY = '1';
        when '1011 0011' =>  // CPL C
            CY = NOT CY;
        when '1100 0010' =>  // CLR bit
            Bit(Fetch()) = '0';
        when '1101 0010' =>  // SETB bit
            Bit(Fetch()) = '1';
        when '1011 0010' =>  // CPL bit
            let address = Fetch();
            Bit(address) = NOT LatchedBit(address);
        when '1000 0010' =>  // ANL C,bit
            CY = CY AND Bit(Fetch());
        when '1011 0000' =>  // ANL C,/bit
            CY = CY AND NOT Bit(Fetch());
        when '0111 0010' =>  // ORL C,bit
            CY = CY OR Bit(Fetch());
        when '1010 0000' =>  // ORL C,/bit
            CY = CY OR NOT Bit(Fetch());
        when '1010 0010' =>  // MOV C,bit
            CY = Bit(Fetch());
        when '1001 0010' =>  // MOV bit,C
            Bit(Fetch()) = CY;

        // ---- Jumps and calls ----
        when '0000 0000' =>  // NOP
            pass;
        when '1000 0000' =>  // SJMP rel
            Jump(opcode, FetchRelativeAddress());
        when 'xxx0 0001' =>  // AJMP addr11
            Jump(opcode, FetchPageAddress(opcode));
        when '0000 0010' =>  // LJMP addr16
            Jump(opcode, FetchWord());
        when '0111 0011' =>  // JMP @A+DPTR
            Jump(opcode, DPTR + UInt(ACC));
        when 'xxx1 0001' =>  // ACALL addr11
            Call(opcode, FetchPageAddress(opcode));
        when '0001 0010' =>  // LCALL addr16
            Call(opcode, FetchWord());
        when '0010 0010' =>  // RET
            Jump(opcode, PopAddress());
        when '0011 0010' =>  // RETI
            Jump(opcode, PopAddress());
            EndInterrupt();

        // ---- Branches ----
        when '0100 0000' =>  // JC rel
            BranchIf(opcode, CY == '1');
        when '0101 0000' =>  // JNC rel
            BranchIf(opcode, CY == '0');
        when '0110 0000' =>  // JZ rel
            BranchIf(opcode, IsZero(ACC));
        when '0111 0000' =>  // JNZ rel
            BranchIf(opcode, !IsZero(ACC));
        when '0010 0000' =>  // JB bit,rel
            BranchIf(opcode, Bit(Fetch()) == '1');
        when '0011 0000' =>  // JNB bit,rel
            BranchIf(opcode, Bit(Fetch()) == '0');
        when '0001 0000' =>  // JBC bit,rel
            let address = Fetch();
            let isSet = LatchedBit(address) == '1';
            if isSet then
                Bit(address) = '0';
            end;
            BranchIf(opcode, isSet);
        when '1011 0100' =>  // CJNE A,#data,rel
            CompareAndBranch(opcode, ACC, Fetch());
        when '1011 0101' =>  // CJNE A,direct,rel
            CompareAndBranch(opcode, ACC, Direct(Fetch()));
        when '1011 011x' =>  // CJNE @Ri,#data,rel
            CompareAndBranch(opcode, Indirect(i), Fetch());
        when '1011 1xxx' =>  // CJNE Rn,#data,rel
            CompareAndBranch(opcode, R(n), Fetch());
        when '1101 0101' =>  // DJNZ direct,rel
            let address = Fetch();
            let count = Latched(address) - 1;
            Direct(address) = count;
            BranchIf(opcode, !IsZero(count));
        when '1101 1xxx' =>  // DJNZ Rn,rel
            let count = R(n) - 1;
            R(n) = count;
            BranchIf(opcode, !IsZero(count));

        when '1010 0101' =>  // reserved
            ExecuteReserved();
    end;
end;
