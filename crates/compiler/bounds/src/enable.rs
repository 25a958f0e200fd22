//! What assembly does to the registers that govern interrupts, with the assembly that it calls at any
//! depth.

use cranelift_entity::EntitySet;
use lockstep_assembly::Code;
use lockstep_assembly::interrupt_enable::{Enable, Switching, bits_set, switching};
use lockstep_diagnostics::Span;
use lockstep_mcs51::controller::Pattern;
use lockstep_source::layout::Home;
use lockstep_source::{Assembly, Binding, FuncId, Symbol};

use crate::Input;
use crate::cost::Time;
use crate::execute::Analyser;
use crate::findings::Ending;
use crate::gates::GateSet;
use crate::interrupts::{SLEEP_BITS, Saved};
use crate::registers::{Bits, Effect, PCON};
use crate::state::State;

#[derive(Clone, Default)]
pub struct Influence {
    /// The switches that it writes.
    switches: Vec<(Pattern, Switching)>,
    pub may_sleep: bool,
    /// It may go to code outside the program.
    pub leaves: bool,
    callbacks: Vec<FuncId>,
}

impl Analyser<'_> {
    /// Assembly is not followed in its other writes, so they count for the whole run. So do all those
    /// of assembly that no call leads to.
    pub(crate) fn note_writes_of_assembly(&mut self) {
        let (input, gates) = (self.input, self.gates);
        for (id, function) in &input.program.functions {
            function.walk_assembly(&mut |assembly, _| {
                let code = Code::of(assembly);
                let watched = gates.watched.addresses().iter().enumerate();
                for (position, &register) in
                    watched.filter(|it| code.written_registers.contains(it.1))
                {
                    let ones = bits_set(code, &addresses(input, assembly), register);
                    let bits = Bits { zeros: 0xff, ones };
                    let settings = &mut self.settings;
                    let shared = &mut settings.by_other_threads.0[position];
                    *shared = shared.or(bits);
                    if !self.effects.called.contains(id) {
                        settings.by_start_up.0[position].ones |= ones;
                    }
                    for (number, gate) in gates.all.iter().enumerate() {
                        let disturbs =
                            gate.timer.is_some_and(|it| it.is_disturbed_by(register, bits));
                        settings.disturbed |= GateSet::from(disturbs) << number;
                    }
                }
            });
        }
    }

    pub(crate) fn influence(&mut self, assembly: &Assembly) -> Influence {
        let (input, gates) = (self.input, self.gates);
        let find = || {
            let called = called_assembly(input, assembly);
            let all = || called.iter().copied().chain([assembly]);
            let writes = |register: u8| all().filter(move |it| it.code.writes_register(register));
            let scan = |it: &Assembly, bit, called| {
                switching(Code::of(it), &addresses(input, it), bit, called)
            };
            let follow = |&bit: &Pattern| {
                let scans = called.iter().map(|it| scan(it, bit, Switching::default()));
                (bit, scan(assembly, bit, scans.fold(Switching::default(), Switching::or)))
            };
            let written = gates.switches.iter().filter(|bit| writes(bit.register).next().is_some());
            let sleeps = |it| bits_set(Code::of(it), &addresses(input, it), PCON) & SLEEP_BITS != 0;
            Influence {
                switches: written.map(follow).collect(),
                may_sleep: writes(PCON).any(sleeps),
                callbacks: all().flat_map(Assembly::callees).collect(),
                leaves: all().any(|it| it.code.leaves()),
            }
        };
        self.influences.entry(assembly).or_insert_with(find).clone()
    }

    /// The assembly has just run, and `state` has its time. It is not known when in that time it turns
    /// a switch, nor when in the `label_cycles` of the code around it.
    pub(crate) fn switch_in_assembly(
        &mut self,
        state: &mut State,
        assembly: &Assembly,
        span: Span,
        label_cycles: u32,
    ) {
        let influence = self.influence(assembly);
        let time = state.time.plus(1, Time::exactly(label_cycles.into()));
        let was_open = state.masking.is_open;
        for &(bit, Switching { ever, last, restores }) in &influence.switches {
            let turning = |this: &Self, to: Enable| {
                let [on, off] = [(to.set, bit.value), (to.clear, !bit.value)]
                    .map(|(may, byte)| if may { Bits::exactly(byte) } else { Bits::default() });
                let effect = Effect { bits: on.or(off), kept: if to.as_found { 0xff } else { 0 } };
                this.writing(bit.register, effect.only(bit.mask), span)
            };
            let found = self.save(&state.masking, bit.into()).map(|it| self.saved(it));
            let mut during = turning(self, ever);
            during.effect.kept = 0xff;
            during.on = 0;
            // Turned on and then off again, it starts a stretch even if it was off.
            for write in [during; 2] {
                self.write_register(state, write);
            }
            let own = state.masking.stretches.iter_mut().filter(|it| it.start == Some(span));
            own.for_each(|it| it.time = it.time.join(time));
            // A pop may end the stretch, even if the bit is not sure to be on afterwards.
            for &stretch in &state.masking.stretches {
                if restores && stretch.start == Some(span) {
                    self.note_stretch(stretch, Ending::Enabled);
                }
            }
            let end = match found {
                Some(found) if last.as_found && !last.clear => {
                    let bits = found.bits.or(turning(self, last).effect.bits);
                    self.restoring(Saved { bits, ..found }, span)
                }
                _ => turning(self, last),
            };
            self.write_register(state, end);
        }
        // What a callback turns off is a stretch of its own.
        let written = influence.callbacks.iter().filter_map(|id| self.settings.written.get(id));
        for registers in Vec::from_iter(written.copied()) {
            for (&register, bits) in self.gates.watched.addresses().iter().zip(registers.0) {
                let effect = Effect { bits: Bits { zeros: 0, ..bits }, kept: 0xff };
                if bits.ones != 0 {
                    self.write_register(state, self.writing(register, effect, span));
                }
            }
        }
        if !was_open && state.time.openings > 0 {
            state.time.open = state.time.open.saturating_add(time.rank());
        }
    }
}

fn called_assembly<'a>(input: &Input<'a>, assembly: &Assembly) -> Vec<&'a Assembly> {
    let callees = |assembly: &Assembly| {
        Vec::from_iter(assembly.bindings.iter().filter_map(|binding| match *binding {
            Binding::Entry(id, _) => Some(id),
            _ => None,
        }))
    };
    let (mut called, mut seen, mut pending) = (Vec::new(), EntitySet::new(), callees(assembly));
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            input.program.functions[id].walk_assembly(&mut |callee, _| {
                called.push(callee);
                pending.extend(callees(callee));
            });
        }
    }
    called
}

/// That of each name which is an object.
fn addresses(input: &Input, assembly: &Assembly) -> Vec<Option<u16>> {
    let address = |binding: &Binding| match *binding {
        Binding::Global(id) if let Home::Fixed(_, at) = input.layout.homes[&Symbol::Global(id)] => {
            Some(at)
        }
        Binding::Global(_) | Binding::Local(_) | Binding::Address(_) => Some(0),
        Binding::Callback(_) | Binding::Entry(..) | Binding::Handler(_) => None,
    };
    assembly.bindings.iter().map(address).collect()
}
