//! What a chip's interrupt controller heeds: the enable and priority bits of each interrupt, and the
//! timers that request them.

pub const IE: u8 = 0xa8;
pub const IP: u8 = 0xb8;
pub const EA: Pattern = Pattern::bit(IE, 7);

/// What is known of the interrupts of a chip. An interrupt that it does not list may have any priority.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Controller {
    /// In the order in which those of one level are served.
    pub sources: Vec<Source>,
    /// A bit that must be clear, besides EA being set, for any interrupt to come.
    pub disable: Option<Pattern>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    pub vector: u8,
    pub enable: Option<Pattern>,
    /// The bits of its level, from the lowest. None if they are unknown.
    pub priority: Option<Vec<Pattern>>,
    /// While this holds, EA does not mask it and it is above all levels.
    pub unmaskable: Option<Pattern>,
    pub timer: Option<Timer>,
}

/// One that works as timer 0, 1 or 2 of the 8052 does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timer {
    pub number: u8,
    /// The clocks of one count, by the first pattern that holds. Otherwise they are 12.
    pub clocks: Vec<(Pattern, u32)>,
    /// Mode 0 has 16 bits, and reloads them.
    pub reloads_in_mode_0: bool,
}

/// Some bits of a special function register have this value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub register: u8,
    pub mask: u8,
    pub value: u8,
}

impl Pattern {
    /// The bit at `position` is set.
    pub const fn bit(register: u8, position: u8) -> Self {
        Self { register, mask: 1 << position, value: 1 << position }
    }
}

impl Controller {
    /// The 8052's.
    pub fn classic() -> Self {
        let source = |vector: u8| Source {
            vector,
            enable: Some(Pattern::bit(IE, vector)),
            priority: Some(vec![Pattern::bit(IP, vector)]),
            unmaskable: None,
            timer: (vector % 2 == 1).then(|| Timer { number: vector / 2, ..Timer::default() }),
        };
        Self { sources: (0..=5).map(source).collect(), disable: None }
    }

    /// What all chips have kept of the 8051's: the enable bits of its five interrupts.
    pub fn common() -> Self {
        let source =
            |vector| Source { vector, enable: Some(Pattern::bit(IE, vector)), ..Source::default() };
        Self { sources: (0..=4).map(source).collect(), disable: None }
    }

    pub fn source(&self, vector: Option<u8>) -> Option<&Source> {
        self.sources.iter().find(|source| Some(source.vector) == vector)
    }

    /// Those with enable or priority bits. No interrupt is taken right after an access to one.
    pub fn holding_registers(&self) -> Vec<u8> {
        let own = self.sources.iter().flat_map(|it| it.priority.iter().flatten().chain(&it.enable));
        let mut registers = Vec::from_iter(own.map(|bit| bit.register).chain([IE, IP]));
        registers.sort_unstable();
        registers.dedup();
        registers
    }

    /// All that it names.
    pub fn registers(&self) -> Vec<u8> {
        let mut registers = self.holding_registers();
        for source in &self.sources {
            let clocks = source.timer.iter().flat_map(|timer| &timer.clocks).map(|(when, _)| when);
            registers.extend(clocks.chain(&source.unmaskable).map(|it| it.register));
        }
        registers.extend(self.disable.map(|bit| bit.register));
        registers.sort_unstable();
        registers.dedup();
        registers
    }
}
