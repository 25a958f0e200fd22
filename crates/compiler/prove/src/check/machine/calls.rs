//! Both ends of a contract: what a unit may assume and must leave, and what its callers must give.

use lockstep_joint::syntax::UnitId;
use lockstep_logic::{Byte, as_number, byte, constant};
use lockstep_mid::AssemblyId;
use lockstep_source::LabelId;
use lockstep_source::linking::Start;

use super::value::Value;
use super::{Counter, Machine};
use crate::check::place::{Home, Place};
use crate::check::side::{Stop, Target};
use crate::check::world::{End, Outcome, World};
use crate::contract::{Contract, Kind};

/// The bytes of a return address.
const ADDRESS_BYTES: u8 = 2;

impl Machine<'_> {
    pub(super) fn enter(&mut self, world: &mut World) -> Outcome<()> {
        let contract = self.contract;
        self.labels.extend(&contract.labels);
        for (position, home) in (0..).zip(&contract.arguments) {
            let argument = world.get(Place::Argument(position));
            home.iter().for_each(|&home| world.set(Place::Machine(home), argument));
        }
        if let Some(bank) = contract.bank {
            world.set(Place::Machine(Home::Bank), byte(bank));
        }
        for (home, value) in self.frame_pointer(world, self.own_frame_size()) {
            world.set(Place::Machine(home), value);
        }
        for home in Home::REGISTERS {
            world.get(Place::Machine(home));
        }
        // That leaves each register with just the bits that it has.
        self.running(world, |_, _| Ok(()))?;
        for home in contract.kept() {
            let value = world.get(Place::Machine(home));
            world.set(Place::Entry(home), value);
        }
        for &cell in &contract.restored {
            let value = world.get(Place::Cell(cell));
            world.set(Place::Entry(Home::Internal(cell)), value);
        }
        let address = world.word(ADDRESS_BYTES, Place::Return);
        match contract.kind {
            Kind::Reset => {}
            Kind::Handler { is_at_vector: true } => {
                self.depth = Some(0);
                self.set_stack_pointer(world);
                self.processor.set("PC", &address);
                let vector = vec![Value::vector(&constant(contract.entry.into(), 16))];
                let (_, notes) = self.execute(world, "CallHandler", vector, Default::default())?;
                self.carried = notes.cycles.iter().filter_map(|it| as_number(it)).sum();
            }
            Kind::Handler { .. } | Kind::Function | Kind::Routine => {
                world.set_word(&address, |position| Place::Machine(Home::Stack(1 + position)));
                self.depth = Some(ADDRESS_BYTES + contract.trampoline_bytes);
                for depth in ADDRESS_BYTES..ADDRESS_BYTES + contract.trampoline_bytes {
                    let home = Home::Stack(1 + depth);
                    let value = world.get(Place::Machine(home));
                    world.set(Place::Entry(home), value);
                }
            }
        }
        Ok(())
    }

    /// What the unit has taken from its caller's software stack. None if it starts a stack of its own.
    fn own_frame_size(&self) -> Option<u16> {
        let size = self.program.rtl.units[self.unit].header.frame_size as u16;
        self.contract.frames.top.is_none().then_some(size)
    }

    /// The bytes that the frame pointer has if it lies so far above the unit's frame.
    fn frame_pointer(&self, world: &mut World, distance: Option<u16>) -> Vec<(Home, Byte)> {
        let homes = &self.contract.frames.pointer;
        let Some(distance) = distance.filter(|_| !homes.is_empty()) else { return Vec::new() };
        let address = self.program.frame_address(self.unit, world, distance);
        homes.iter().copied().zip(lockstep_logic::bytes_of(&address).iter().copied()).collect()
    }

    fn expect_at(&self, world: &mut World, home: Home, expected: Byte, what: &str) {
        let found = world.get(Place::Machine(home));
        let is_sound = world.problems.is_empty();
        world.expect(&expected, &found, || format!("{what}, {home}"));
        if let Some(problem) = world.problems.first_mut().filter(|_| is_sound) {
            problem.place = Some(Place::Machine(home));
        }
    }

    pub(super) fn reach_return(
        &mut self,
        world: &mut World,
        stop: &Stop,
        results: &[Byte],
    ) -> Outcome<()> {
        let contract = self.contract;
        if contract.trampoline_bytes > 0 {
            let is_leaving = |it: &Self| matches!(it.counter, Counter::At(at) if it.program.assembly_at(at).is_some());
            self.run_until(world, stop, |it| it.labels.is_empty() && is_leaving(it))?;
            for home in (1..=contract.trampoline_bytes).map(|it| Home::Stack(ADDRESS_BYTES + it)) {
                let value = world.get(Place::Entry(home));
                self.expect_at(world, home, value, "at the return");
            }
        }
        self.run_until(world, stop, |it| matches!(it.counter, Counter::Returned { .. }))?;
        let Counter::Returned { to, ends_interrupt } = self.counter.clone() else { unreachable!() };
        if contract.kind == Kind::Reset || self.depth != Some(0) {
            return Err(world.fail("it returns with another SP than it was called with"));
        }
        if ends_interrupt != matches!(contract.kind, Kind::Handler { .. }) {
            return Err(world.fail("only a handler returns with RETI, and it always does"));
        }
        self.settle(world);
        let address = world.word(ADDRESS_BYTES, Place::Return);
        world.expect(&address, &to, || "the return address".to_owned());
        for (&home, &value) in contract.results.iter().zip(results) {
            self.expect_at(world, home, value, "at the return");
        }
        for (home, value) in self.frame_pointer(world, self.own_frame_size()) {
            self.expect_at(world, home, value, "at the return");
        }
        for home in contract.kept() {
            let value = world.get(Place::Entry(home));
            self.expect_at(world, home, value, "it is not restored: at the return");
        }
        Ok(())
    }

    pub(super) fn reach_call(
        &mut self,
        world: &mut World,
        stop: &Stop,
        target: Target,
        arguments: &[Byte],
    ) -> Outcome<()> {
        match target {
            Target::Assembly(block) => return self.reach_assembly(world, stop, block, arguments),
            Target::Unit(unit) => {
                let callee = &self.program.contracts[unit];
                self.run_until(world, stop, |it| it.has_entered(callee))?;
                self.labels.clear();
                self.spent = self.spent.map(|spent| spent + self.carried);
                self.carried = 0;
                if callee.trampoline_bytes > 0 {
                    self.check_bank_of_code(world, callee)?;
                }
            }
            Target::Pointer(pointer, _) => {
                self.run_until(world, stop, |it| matches!(it.counter, Counter::Dispatched(_)))?;
                let Counter::Dispatched(found) = &self.counter else { unreachable!() };
                world.expect(pointer.as_flattened(), found, || "the callee's address".to_owned());
            }
        }
        for callee in self.callees(target) {
            let callee = &self.program.contracts[callee];
            if !matches!(callee.kind, Kind::Function | Kind::Routine) {
                return Err(world.fail("it calls what is no function"));
            }
            for (home, &argument) in callee.arguments.iter().zip(arguments) {
                home.iter().for_each(|&home| self.expect_at(world, home, argument, "at a call"));
            }
            if let Some(bank) = callee.bank {
                self.expect_at(world, Home::Bank, byte(bank), "at a call");
            }
            if !callee.frames.pointer.is_empty() {
                for (home, value) in self.frame_pointer(world, Some(0)) {
                    self.expect_at(world, home, value, "at a call");
                }
            }
        }
        Ok(())
    }

    /// A jump to a function crosses its labels, and a call leaves them to the callee.
    fn has_entered(&self, callee: &Contract) -> bool {
        let Counter::At(address) = self.counter else { return false };
        if callee.trampoline_bytes > 0 {
            return address == callee.entry & 0xffff
                && self.labels.is_empty()
                && !self.calls.is_empty();
        }
        let is_called =
            self.labels.is_empty() && (!self.calls.is_empty() || callee.labels.is_empty());
        address == callee.entry && (is_called || self.labels.iter().eq(&callee.labels))
    }

    /// The trampoline is assembly, and is trusted to select the bank that it is given.
    fn check_bank_of_code(&self, world: &mut World, callee: &Contract) -> Outcome<()> {
        let call = self.calls.last().map(|call| call.address);
        let setting =
            world.trail.iter().rposition(|&at| Some(at) == call).and_then(|it| it.checked_sub(1));
        let bytes =
            setting.map(|it| [0, 1].map(|byte| self.program.code_byte(world.trail[it] + byte)));
        const MOV_R2: u8 = 0x7a;
        if bytes != Some([MOV_R2, (callee.entry >> 16) as u8]) {
            return Err(world.fail("it calls into another bank than the callee's"));
        }
        Ok(())
    }

    fn callees(&self, target: Target) -> Vec<UnitId> {
        match target {
            Target::Unit(unit) => vec![unit],
            Target::Pointer(_, set) => self.program.rtl.callee_sets[set].clone(),
            Target::Assembly(block) => self.program.rtl.assemblies[block].callees.clone(),
        }
    }

    pub(super) fn finish_call(&mut self, world: &mut World, target: Target) -> Outcome<()> {
        if let Target::Assembly(block) = target {
            return self.finish_assembly(world, block);
        }
        let callees =
            Vec::from_iter(self.callees(target).into_iter().map(|it| &self.program.contracts[it]));
        for callee in &callees {
            self.overwrite(world, callee.clobbers.iter().copied())?;
        }
        // Of several callees, each gives at least what all of them are asked for.
        let fewest = callees.iter().map(|callee| &callee.results).min_by_key(|it| it.len());
        for (position, &home) in (0..).zip(fewest.into_iter().flatten()) {
            let result = world.get(Place::Result(position));
            world.set(Place::Machine(home), result);
        }
        if let Target::Unit(unit) = target {
            if self.program.contracts[unit].kind == Kind::Routine {
                let Some(&[least, most]) = self.program.routine_cycles.get(&unit) else {
                    return Err(world.give_up("the time of a routine that it calls is not proved"));
                };
                self.spent = [self.spent[0] + least, self.spent[1] + most];
            }
            let depth = self.depth.unwrap_or(0).saturating_sub(callees[0].trampoline_bytes);
            self.set_depth(world, depth);
        }
        self.forget(world);
        self.running(world, |this, world| {
            let (_, notes) = this.execute(world, "Resume", Vec::new(), Default::default())?;
            this.come_back(world, &notes)
        })
    }

    fn overwrite(&self, world: &mut World, homes: impl Iterator<Item = Home>) -> Outcome<()> {
        for home in homes {
            if !self.contract.written.contains(&home) {
                return Err(
                    world.fail(format!("its callee overwrites {home}, which a caller may need"))
                );
            }
            world.bytes.remove(&Place::Machine(home));
        }
        Ok(())
    }

    /// Assembly with labels at its ends is passed over, and other assembly runs.
    fn reach_assembly(
        &mut self,
        world: &mut World,
        stop: &Stop,
        id: AssemblyId,
        arguments: &[Byte],
    ) -> Outcome<()> {
        let block = &self.program.rtl.assemblies[id];
        let Some([start, end]) = block.assembly.boundary else {
            self.run_until(world, stop, |it| it.labels.is_empty() && it.is_in(id))?;
            return self.check_start_of(world, id);
        };
        self.cross(world, stop, start)?;
        if !self.labels.contains(&end) {
            self.check_start_of(world, id)?;
        }
        for (input, &argument) in block.inputs().into_iter().zip(arguments) {
            let home = self.contract.home_of(input).expect("an input is a register");
            self.expect_at(world, home, argument, "where assembly starts");
        }
        Ok(())
    }

    fn check_start_of(&self, world: &mut World, block: AssemblyId) -> Outcome<()> {
        // A program's own start-up goes to whichever parts of ours it likes.
        let has_own_start = self.program.subject.source.linking.start != Start::Compiled;
        match self.counter {
            _ if has_own_start && self.contract.kind == Kind::Reset => Ok(()),
            Counter::At(address) if self.program.starts_assembly(block, address) => Ok(()),
            _ => Err(world.fail("it does not come to the start of the assembly")),
        }
    }

    fn is_in(&self, block: AssemblyId) -> bool {
        matches!(self.counter, Counter::At(at) if self.program.assembly_at(at) == Some(block))
    }

    fn finish_assembly(&mut self, world: &mut World, id: AssemblyId) -> Outcome<()> {
        let block = &self.program.rtl.assemblies[id];
        let Some([_, end]) = block.assembly.boundary else {
            return self.running(world, |this, world| {
                while let Counter::At(address) = this.counter
                    && this.labels.is_empty()
                    && this.is_in(id)
                {
                    this.step(world, address)?;
                }
                Ok(())
            });
        };
        let contract = self.contract;
        let own = block.clobbers().into_iter().filter_map(|it| contract.home_of(it));
        let of_callees = block.callees.iter().flat_map(|&it| &self.program.contracts[it].clobbers);
        let changed = own.chain([Home::A, Home::Flags, Home::UserFlags]).chain(of_callees.copied());
        self.overwrite(world, changed.filter(|home| contract.changed.contains(home)))?;
        for (position, output) in (0..).zip(block.outputs()) {
            let result = world.get(Place::Result(position));
            world.set(Place::Machine(contract.home_of(output).expect("it is a register")), result);
        }
        self.forget(world);
        self.pass_to(world, end)
    }

    /// Goes on from the label at the end of assembly.
    fn pass_to(&mut self, world: &mut World, end: LabelId) -> Outcome<()> {
        self.carried = 0;
        if !self.labels.contains(&end) {
            let Counter::At(start) = self.counter else {
                return Err(world.fail("it leaves too early"));
            };
            let way = match self.program.way_across(end, start) {
                Some(way) => way,
                None if self.program.has_edge_across(end) => {
                    return Err(world.give_up("its assembly ends elsewhere"));
                }
                // The assembly never ends.
                None => return Err(End::Impossible),
            };
            (self.counter, self.labels) = (Counter::At(way.to), way.labels.into());
            self.carried = if self.labels.front() == Some(&end) { way.extra } else { 0 };
        }
        while self.labels.pop_front() != Some(end) {}
        self.label = Some(end);
        self.spent = [std::mem::take(&mut self.carried); 2];
        Ok(())
    }
}
