//! The chip: its memories, its clock, its core and its model.

mod file;
mod interrupts;
mod times;

use lockstep_diagnostics::SourceMap;
use lockstep_joint::link::Sizes;
use lockstep_mcs51::controller::Controller;
use lockstep_mcs51::{Core, Timing};
use lockstep_sim::{Setup, Times};

const CLASSIC_CLOCKS: u32 = 12;
const P2: u8 = 0xa0;

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../targets/", $name, ".toml")))),*] };
}

#[rustfmt::skip]
const BUILT_IN: [(&str, &str); 15] = built_in![
    "8051", "8052", "at89c2051", "at89s52", "stc89c52",
    "cc2530", "ch552", "ch554", "ch559", "cip51", "efm8bb1", "fx2", "n76e003", "stc15", "stc8"
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub name: String,
    /// Those that it holds for.
    pub parts: String,
    pub sizes: Sizes,
    /// Where the chip's external RAM and its code memory end, unless the user has stated a size.
    pub external_end: Option<u32>,
    pub code_end: Option<u32>,
    /// Code and external RAM are one memory.
    pub is_memory_shared: bool,
    pub core: Core,
    /// The simulator's core of this name. Without one, the 8052 runs with the times of `core`.
    pub model: Option<String>,
    /// How deeply interrupts can nest, if that is known.
    pub priority_levels: Option<u8>,
    /// How many interrupts it has, if that is known.
    pub vectors: Option<u8>,
    /// None if it may be any chip.
    pub controller: Option<Controller>,
    /// Where `MOVX @Ri` takes its page from. Without one, that is page 0.
    pub page_register: Option<u8>,
    pub bank_register: Option<u8>,
    pub clocks_per_cycle: u32,
    /// In hertz.
    pub clock: Option<u64>,
}

impl Default for Target {
    fn default() -> Self {
        Self {
            name: "8052".to_owned(),
            parts: String::new(),
            sizes: Sizes { is_external_stated: false, ..Sizes::LARGEST },
            external_end: None,
            code_end: None,
            is_memory_shared: false,
            core: Core::default(),
            model: None,
            priority_levels: None,
            vectors: None,
            controller: None,
            page_register: Some(P2),
            bank_register: None,
            clocks_per_cycle: CLASSIC_CLOCKS,
            clock: None,
        }
    }
}

impl Target {
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    pub fn built_in(name: &str) -> Option<Self> {
        let (_, text) = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        let mut sources = SourceMap::default();
        let file = sources.add(name, *text);
        Some(Self::read(file, &sources).expect("a built-in target is valid"))
    }

    /// What to say of a name that no built-in target has.
    pub fn suggest(name: &str) -> String {
        let name = name.to_lowercase();
        let likeness = |known: &str| strsim::jaro_winkler(known, &name);
        let mut names = Vec::from_iter(Self::built_in_names().filter(|it| likeness(it) > 0.7));
        names.sort_by(|left, right| likeness(right).total_cmp(&likeness(left)));
        names.truncate(3);
        let nearest = match names.as_slice() {
            [] => String::new(),
            names => format!("the nearest names are `{}`; ", names.join("`, `")),
        };
        format!("{nearest}`lockstep targets` lists the built-in targets")
    }

    /// Draws what follows from the user's sizes and starts. A later start within a memory leaves less of it.
    pub(crate) fn settle(&mut self) {
        let Sizes { external, external_start, code, code_start, .. } = &mut self.sizes;
        for (size, start, end) in
            [(external, external_start, self.external_end), (code, code_start, self.code_end)]
        {
            if let Some(end) = end.filter(|&end| end > u32::from(*start)) {
                *size = (end - u32::from(*start)).min(*size);
            }
        }
        if let Some(second) = &mut self.core.second_dptr {
            second.store_below.take_if(|end| *end < self.sizes.external_end());
        }
    }

    /// How the simulator runs this chip.
    pub fn setup(&self) -> Setup {
        let Timing { cycles, taken_extra, interrupt, .. } = self.core.timing;
        let clocks_per_cycle = self.clocks_per_cycle;
        let has_own_times = self.model.is_none() && self.core.timing != Timing::classic();
        let default = Setup::default();
        Setup {
            core: self.model.as_deref().and_then(lockstep_sim::Core::named).unwrap_or_default(),
            times: has_own_times
                .then(|| Box::new(Times { cycles, taken_extra, interrupt, clocks_per_cycle })),
            page_register: self.page_register,
            bank_register: self.bank_register.unwrap_or(default.bank_register),
            ..default
        }
    }

    /// None without a clock.
    pub fn microseconds(&self, cycles: u64) -> Option<f64> {
        Some(cycles as f64 * f64::from(self.clocks_per_cycle) * 1e6 / self.clock? as f64)
    }

    /// The most cycles that last no longer. None without a clock.
    pub fn cycles_within(&self, nanoseconds: u64) -> Option<u64> {
        let clocks = u128::from(nanoseconds) * u128::from(self.clock?);
        let cycles = clocks / (u128::from(self.clocks_per_cycle) * 1_000_000_000);
        Some(cycles.try_into().unwrap_or(u64::MAX))
    }

    /// The fewest cycles that last so long. None without a clock.
    pub fn cycles_in(&self, nanoseconds: u64) -> Option<u64> {
        let clocks = u128::from(nanoseconds) * u128::from(self.clock?);
        let cycles = clocks.div_ceil(u128::from(self.clocks_per_cycle) * 1_000_000_000);
        Some(cycles.try_into().unwrap_or(u64::MAX))
    }
}
