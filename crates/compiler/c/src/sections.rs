//! The sections that the program names, and what an address from the linker means for their contents.

use lockstep_assembly::Text;
use lockstep_assembly::area::{self, CODE, CONSTANTS, HOME};
use lockstep_diagnostics::Diagnostic;
use lockstep_source::linking::{Linking, ResetJump, Section};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Session;
use crate::symbols::SymbolId;
use crate::token::{Name, Names};

/// What the linker's options say.
#[derive(Clone, Debug, Default)]
pub struct LinkOptions {
    /// It chooses the form of a `switch`.
    pub level: lockstep_source::shape::Level,
    pub code_start: u16,
    /// `-b`: areas by their names in upper case, each with its address.
    pub bases: Vec<(String, u32)>,
    /// `-g`: names as assembly spells them, each with its value.
    pub numbers: Vec<(String, u32)>,
    /// The options suggest an image that another program starts.
    pub may_lack_main: bool,
    /// The high byte of the addresses of `__pdata`.
    pub page: u8,
    /// Where the chip's `MOVX @Ri` takes its page from.
    pub page_register: Option<u8>,
    pub reset_jump: ResetJump,
    pub foreign: crate::Foreign,
}

pub struct Sections {
    /// Its functions are still the numbers of their symbols.
    pub linking: Linking,
    /// The one object of each overlaid area of RAM.
    pub overlays: FxHashMap<String, SymbolId>,
    bases: FxHashMap<String, u32>,
    /// The first free address in each area of RAM that has a base, once it has an object.
    filled: FxHashMap<String, u32>,
    /// The areas that assembly opens, in any memory.
    opened: FxHashSet<String>,
}

impl Sections {
    pub fn new(options: &LinkOptions) -> Self {
        let linking =
            Linking { page: options.page, reset_jump: options.reset_jump, ..Linking::default() };
        let bases = options.bases.iter().cloned().collect();
        let mut sections = Self {
            linking,
            overlays: FxHashMap::default(),
            bases,
            filled: FxHashMap::default(),
            opened: FxHashSet::default(),
        };
        [CODE, CONSTANTS].into_iter().for_each(|name| sections.name(name));
        sections
    }

    /// Notes an area of code memory, whose name is in upper case.
    pub fn name(&mut self, name: &str) {
        let base = self.base(name);
        let goes_without_saying = base.is_none() && [CODE, CONSTANTS].contains(&name);
        if area::takes_functions(name) && !goes_without_saying && !self.has(name) {
            self.linking.sections.push(Section { name: name.into(), base });
        }
    }

    pub fn note_areas(&mut self, text: &Text) {
        text.code_areas().for_each(|area| self.name(area));
        self.opened.extend(text.areas().map(str::to_owned));
    }

    /// The section for what the compiler writes while assembly has an absolute area open.
    pub fn at(&mut self, area: &str, address: u32) -> String {
        let name = format!("{area}_{address:04X}");
        self.bases.insert(name.clone(), address);
        self.name(&name);
        name
    }

    pub fn has(&self, name: &str) -> bool {
        self.linking.sections.iter().any(|section| &*section.name == name)
    }

    pub fn base(&self, name: &str) -> Option<u32> {
        self.bases.get(name).copied()
    }

    /// The address for the next `bytes` of an area in RAM, if that has a base.
    pub fn take(&mut self, area: &str, bytes: u32) -> Option<u32> {
        let base = self.base(area)?;
        let next = self.filled.entry(area.to_owned()).or_insert(base);
        Some(std::mem::replace(next, next.saturating_add(bytes)))
    }

    pub fn is_bank(&self, name: Name, names: &Names) -> bool {
        self.linking.is_in_window(names.text(name))
    }

    /// Whether the outside may count on where its contents lie.
    pub fn is_fixed(&self, name: Name, names: &Names) -> bool {
        self.base(names.text(name)).is_some() && !self.is_bank(name, names)
    }
}

/// A base for an area that no input has is likely to be misspelt.
pub fn warn_of_idle_bases(session: &mut Session) {
    let Session { link, sections, report, .. } = session;
    for (name, _) in &link.bases {
        if name != HOME && !sections.has(name) && !sections.opened.contains(name) {
            let message =
                format!("the linker's `-b` gives `{name}` an address, but no input has that area");
            report.add_unplaced(Diagnostic::warning("address", message));
        }
    }
}

/// Gives, in order, the named constants of the sections with an address. They are neither folded nor dropped.
pub fn pin_constants(session: &mut Session) -> Vec<SymbolId> {
    let Session { symbols, sections, names, types, default_space, .. } = session;
    let mut pinned = Vec::new();
    for id in std::mem::take(&mut symbols.in_sections) {
        let symbol = &mut symbols[id];
        if symbol
            .constant_section(types, *default_space)
            .is_some_and(|it| sections.is_fixed(it, names))
        {
            symbol.attributes.is_pinned = true;
            pinned.push(id);
        }
    }
    pinned
}
