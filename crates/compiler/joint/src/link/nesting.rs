//! How handlers can nest, from the registers that the finished instructions write.
//!
//! Reset puts all interrupts on one level, and the 8052's only way to change that is IP. Other chips
//! have more priority registers, each at an address of its own. So once the program writes a register
//! that the 8052 lacks, any handler may interrupt any other, unless the target states a limit.
//!
//! A handler whose priority rises while it is active can even interrupt itself.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{EntitySet, SecondaryMap};
use lockstep_mcs51::{Byte, Instruction, Interrupts, Item, ItemKind, Mnemonic, Operand};
use lockstep_source::{FuncId, Global, Handler, Program, Role, Space};

use super::items::Items;
use crate::syntax::UnitId;

const IE: u8 = 0xa8;
const IP: u8 = 0xb8;
/// IE and IP have a bit for each interrupt up to this one, at the position of its number.
const LAST_CLASSIC_VECTOR: u8 = 5;
/// The 8052's other registers: the ports, the core's, the timers' and the serial port's.
const CLASSIC: [u8; 26] = [
    0x80, 0x90, 0xa0, 0xb0, 0x81, 0x82, 0x83, 0x87, 0xd0, 0xe0, 0xf0, IE, IP, 0x88, 0x89, 0x8a,
    0x8b, 0x8c, 0x8d, 0xc8, 0xca, 0xcb, 0xcc, 0xcd, 0x98, 0x99,
];
/// Where chips of STC, Nuvoton, Silicon Labs, Cypress, WCH and TI have further priority registers.
const USUAL_PRIORITY_REGISTERS: [u8; 12] =
    [0xa9, 0xb5, 0xb6, 0xb7, 0xb9, 0xe9, 0xef, 0xf6, 0xf7, 0xf8, 0xfe, 0xff];

/// Few chips have more priority levels.
pub const USUAL_LEVELS: u8 = 4;

#[derive(Clone, Copy)]
pub struct Priorities {
    /// The chip's number of levels, if it is known.
    pub levels: Option<u8>,
    /// RAM cannot hold the stack's bound, so it gets room only for the nesting of usual chips.
    pub are_usual: bool,
}

#[derive(Clone)]
pub struct Nesting {
    /// How many interrupts can be active at once, if there is a limit.
    pub levels: Option<u8>,
    /// The handlers that can interrupt themselves, each with how often it can be active at once.
    pub reentered: BTreeMap<FuncId, u8>,
    /// Handlers set only priority bits that other code sets too, and nothing clears any. So no
    /// priority changes once that other code has run.
    pub repeats_priorities: bool,
    /// The handlers that can interrupt another.
    pub preempting: BTreeSet<FuncId>,
    /// How many interrupts may be enabled whose vectors only return.
    pub empty_vectors: u8,
    /// It uses only what the 8052 has.
    pub is_classic: bool,
}

/// The bits that some code may set in each special function register that it writes.
#[derive(Default)]
struct Writes(BTreeMap<u8, u8>);

/// Who may run some code.
#[derive(Clone, Copy, Default)]
struct Runners {
    handlers: bool,
    others: bool,
}

impl Items<'_> {
    /// One for each item.
    fn runners(&self) -> Vec<Runners> {
        let source = self.context.source;
        let mut in_handlers = EntitySet::new();
        for handler in &source.handlers {
            in_handlers.extend(self.context.calls.reached(handler.function, |_| true).iter());
        }
        let of_origin = |item: &Item| {
            let handlers = in_handlers.contains(self.origins[item.origin as usize].function);
            Runners { handlers, others: !handlers }
        };
        let mut runners = Vec::from_iter(self.items.iter().map(of_origin));
        // A routine or a shared function is run by the threads of all its callers, whatever its origin.
        let mut of_callers: SecondaryMap<UnitId, Runners> = SecondaryMap::new();
        for id in self.program.components().into_iter().flatten().rev() {
            let mut own = of_callers[id];
            let function = self.program.units[id].header.function();
            if let Some(function) = function {
                own.handlers = in_handlers.contains(function);
                own.others = !own.handlers || source.is_in_main_thread(function);
            }
            let is_shared =
                |id: FuncId| own.handlers && source.functions[id].role == Role::Ordinary;
            if function.is_none_or(is_shared) {
                runners[self.extents[id].clone()].fill(own);
            }
            for callee in self.program.callees(id).direct {
                of_callers[callee].handlers |= own.handlers;
                of_callers[callee].others |= own.others;
            }
        }
        runners
    }

    /// `stated_levels` is the chip's number of priority levels, if it is known.
    pub(super) fn nesting(&self, stated_levels: Option<u8>) -> Nesting {
        let source = self.context.source;
        let [mut by_all, mut by_handlers, mut by_others] =
            std::array::from_fn(|_| Writes::default());
        let mut only_raised = [true; 0x100];
        for (item, runners) in self.items.iter().zip(self.runners()) {
            by_all.add(&item.kind);
            if runners.handlers {
                by_handlers.add(&item.kind);
            }
            if runners.others {
                by_others.add(&item.kind);
            }
            if let ItemKind::Instruction(instruction) = &item.kind {
                let raises = matches!(instruction.mnemonic, Mnemonic::Orl | Mnemonic::Setb)
                    && bits_set_by(instruction) != u8::MAX;
                instruction
                    .writes()
                    .for_each(|address| only_raised[usize::from(address)] &= raises);
            }
        }
        let mut priorities =
            by_handlers.0.iter().filter(|&(&address, _)| is_priority_register(source, address));
        let repeats_priorities = priorities.all(|(&address, bits)| {
            only_raised[usize::from(address)] && bits & !by_others.bits(address) == 0
        });

        // Other code, such as a boot loader, may leave any priorities behind.
        let has_other_code = self.ram.sizes.code_start != 0
            || self.items.iter().any(|item| {
                use ItemKind::{Foreign, Outside, OutsideAt, Undecoded};
                matches!(item.kind, Outside(_) | OutsideAt(..) | Undecoded { .. } | Foreign { .. })
            });
        let is_classic = !has_other_code
            && by_all.0.keys().all(|it| CLASSIC.contains(it))
            && source
                .handlers
                .iter()
                .all(|handler| handler.vector.is_some_and(|it| it <= LAST_CLASSIC_VECTOR))
            && (source.handlers.is_empty() || self.context.facts.spares_external_registers);
        let may_be_high = |handler: &&Handler| !is_classic || by_all.may_set(IP, handler.vector);
        let shown_levels = is_classic.then_some(1 + u8::from(by_all.bits(IP) != 0));
        let levels = shown_levels.into_iter().chain(stated_levels).min();

        let most = levels.unwrap_or(u8::MAX);
        let nesting = source.handlers.iter().filter(|_| most > 1);
        let activations = |it: &Handler| (it.function, by_handlers.levels_of(source, it).min(most));
        let is_empty = |vector: &u8| source.handlers.iter().all(|it| it.vector != Some(*vector));
        let empty =
            (0..source.handlers.last().and_then(|last| last.vector).unwrap_or(0)).filter(is_empty);
        let (classic, others): (Vec<u8>, Vec<u8>) =
            empty.partition(|&it| it <= LAST_CLASSIC_VECTOR);
        let enabled =
            classic.into_iter().filter(|&vector| by_all.may_set(IE, Some(vector))).count();
        Nesting {
            levels,
            is_classic,
            repeats_priorities,
            reentered: nesting.clone().map(activations).filter(|&(_, times)| times > 1).collect(),
            preempting: nesting.filter(may_be_high).map(|handler| handler.function).collect(),
            empty_vectors: enabled as u8 + u8::from(!others.is_empty()),
        }
    }
}

impl Nesting {
    pub(super) fn as_usual(&self) -> Self {
        let mut usual = Self { levels: self.levels.or(Some(USUAL_LEVELS)), ..self.clone() };
        usual.reentered.retain(|_, _| !self.repeats_priorities);
        usual
    }

    /// `address` gives where each handler's own code starts.
    pub(super) fn on_stack(&self, address: impl Fn(FuncId) -> u32) -> Interrupts {
        let repeated = self.reentered.iter().map(|(&handler, &times)| (address(handler), times));
        Interrupts {
            levels: self.levels,
            repeated: repeated.collect(),
            empty_vectors: self.empty_vectors,
        }
    }
}

impl Writes {
    fn add(&mut self, item: &ItemKind) {
        let instruction = match item {
            ItemKind::Instruction(instruction) => instruction,
            ItemKind::Branch { condition, .. } => &condition.branch_to(0),
            _ => return,
        };
        for address in instruction.writes().filter(|&address| address >= 0x80) {
            *self.0.entry(address).or_default() |= bits_set_by(instruction);
        }
    }

    fn bits(&self, register: u8) -> u8 {
        self.0.get(&register).copied().unwrap_or(0)
    }

    /// Whether it may set an interrupt's bit in IE or IP. Chips use the last bits differently.
    fn may_set(&self, register: u8, vector: Option<u8>) -> bool {
        let mask = vector.map_or(0xff, |it| if it < LAST_CLASSIC_VECTOR { 1 << it } else { 0xe0 });
        let but_for_ea = if register == IE { 0x7f } else { 0xff };
        self.bits(register) & mask & but_for_ea != 0
    }

    /// On how many levels these writes can put a handler. Each register has one bit of its level.
    fn levels_of(&self, source: &Program, handler: &Handler) -> u8 {
        let raises = |&&address: &&u8| match address {
            IP => self.may_set(IP, handler.vector) && is_priority_register(source, IP),
            _ => self.bits(address) != 0 && is_priority_register(source, address),
        };
        2u8.saturating_pow(self.0.keys().filter(raises).count() as u32)
    }
}

fn bits_set_by(instruction: &Instruction) -> u8 {
    use Mnemonic::{Anl, Clr, Jbc, Mov, Orl, Xrl};
    match (instruction.mnemonic, &instruction.operands[..]) {
        (Anl | Clr | Jbc, _) => 0,
        (_, &[Operand::Bit(bit), ..]) => 1 << (bit % 8),
        (Mov | Orl | Xrl, &[_, Operand::Imm8(Byte::Literal(bits))]) => bits,
        _ => u8::MAX,
    }
}

/// Its name tells, as in `IPH`, `EIP1` or `IP_EX`. If the program gives it none, its address does.
fn is_priority_register(source: &Program, address: u8) -> bool {
    if address == IP {
        return !enables_interrupts(source, IP);
    }
    let place = (Some(Space::Sfr), Some(address.into()));
    let mut aliases =
        source.globals.values().filter(|it| (it.space, it.address) == place).peekable();
    if aliases.peek().is_none() {
        return USUAL_PRIORITY_REGISTERS.contains(&address);
    }
    aliases.any(|global| {
        let name = global.name.to_uppercase();
        let stem = |word: &str| word.trim_start_matches(['A', 'E', 'S', 'X']).starts_with("IP");
        !CLASSIC.contains(&address) && (name.split('_').any(stem) || name.contains("PRI"))
    })
}

/// Whether all its names and those of its bits are like `IEN1` or `T2IE`. TI's chips have that in the place of IP.
fn enables_interrupts(source: &Program, address: u8) -> bool {
    let is_alias = |global: &&Global| match global.space {
        Some(Space::Sfr) => global.address == Some(address.into()),
        Some(Space::Bit) => global.address.is_some_and(|bit| bit & !7 == u16::from(address)),
        _ => false,
    };
    let mut names = source
        .globals
        .values()
        .filter(is_alias)
        .map(|global| global.name.to_uppercase())
        .peekable();
    names.peek().is_some() && names.all(|name| name.starts_with("IE") || name.ends_with("IE"))
}
