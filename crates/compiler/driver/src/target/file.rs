//! Reads a target file. `docs/targets.md` describes it.

use std::ops::{Range, RangeInclusive};

use lockstep_diagnostics::{Diagnostic, FileId, SourceMap, Span};
use lockstep_mcs51::SecondDptr;
use serde::Deserialize;
use toml::Spanned;

use super::Target;
use super::interrupts::Interrupts;
use super::times::Times;

const VERSIONS: RangeInclusive<u32> = 1..=2;
pub const REGISTERS: RangeInclusive<u64> = 0x80..=0xff;

pub type Number = Spanned<u64>;

/// What is read first, since a later version may have other keys.
#[derive(Deserialize)]
struct Header {
    version: Spanned<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: u32,
    base: Option<Spanned<String>>,
    name: Option<String>,
    parts: Option<String>,
    model: Option<Spanned<String>>,
    clock: Option<Number>,
    priority_levels: Option<Number>,
    vectors: Option<Number>,
    #[serde(default)]
    memory: Memory,
    second_dptr: Option<Pointer>,
    interrupts: Option<Spanned<Interrupts>>,
    timing: Option<Spanned<Times>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Memory {
    iram: Option<Number>,
    xram: Option<Number>,
    code: Option<Number>,
    xram_loc: Option<Number>,
    code_loc: Option<Number>,
    shared: Option<bool>,
    /// 0 stands for none.
    page_register: Option<Number>,
    bank_register: Option<Number>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pointer {
    selector: Number,
    bytes: Option<[Number; 2]>,
    store_below: Option<Number>,
    usable: Option<bool>,
}

impl Target {
    pub fn parse(file: FileId, sources: &SourceMap) -> Result<Self, Diagnostic> {
        let target = Self::read(file, sources)?;
        let Some(Self { name, core, .. }) = target.model.as_deref().and_then(Self::built_in) else {
            return Ok(target);
        };
        let used = target.core.second_dptr.filter(|it| it.is_usable);
        if target.core.timing == core.timing && (used.is_none() || used == core.second_dptr) {
            return Ok(target);
        }
        let message = format!("the model `{name}` has other times, or another second DPTR");
        Err(Reader { file }.error(0..0, message).note(format!("`base = \"{name}\"` gives its own")))
    }

    /// Each model has the name of the built-in target that it is checked against.
    pub(super) fn read(file: FileId, sources: &SourceMap) -> Result<Self, Diagnostic> {
        let reader = Reader { file };
        let text = sources.file(file).text();
        let malformed =
            |error: toml::de::Error| reader.error(error.span().unwrap_or(0..0), error.message());
        let Header { version } = toml::from_str(text).map_err(malformed)?;
        if !VERSIONS.contains(version.get_ref()) {
            let message =
                format!("this release reads target files up to version {}", VERSIONS.end());
            return Err(reader.error(version.span(), message));
        }
        let written: File = toml::from_str(text).map_err(malformed)?;

        let mut target = match &written.base {
            Some(base) => Self::built_in(base.get_ref()).ok_or_else(|| {
                reader
                    .error(base.span(), "this is no built-in target")
                    .note(Self::suggest(base.get_ref()))
            })?,
            None => Self::default(),
        };
        target.name = written.name.unwrap_or_else(|| sources.file(file).name().to_owned());
        target.parts = written.parts.unwrap_or_default();
        reader.set_some(&mut target.clock, written.clock, 1..=u64::MAX)?;
        reader.set_some(&mut target.priority_levels, written.priority_levels, 1..=16)?;
        reader.set_some(&mut target.vectors, written.vectors, 1..=64)?;
        reader.memory(&mut target, written.memory)?;
        if let Some(table) = written.interrupts {
            target.controller = Some(reader.interrupts(table)?);
        }
        let sizes = target.sizes;
        target.external_end = Some(sizes.external_end()).filter(|&end| end < 0x10000);
        target.code_end =
            Some(u32::from(sizes.code_start) + sizes.code).filter(|&end| end < 0x10000);
        let times_span = written.timing.as_ref().map(Spanned::span);
        if let Some(times) = written.timing {
            let inherited = target.core.timing.clone();
            reader.times(&mut target, times)?;
            // Its base's model would count other times.
            target.model.take_if(|_| target.core.timing != inherited);
        }
        if let Some(pointer) = written.second_dptr {
            target.core.second_dptr = Some(reader.pointer(&target, pointer)?);
        }
        if let Some(model) = written.model {
            if lockstep_sim::Core::named(model.get_ref()).is_none() {
                return Err(reader.error(model.span(), "the simulator has no core of this name"));
            }
            target.model = Some(model.into_inner());
        }
        let timing = &target.core.timing;
        let is_plain = !timing.is_odd_target_slow && !timing.is_odd_source_slow.contains(&true);
        if let (None, Some(span), false) = (&target.model, times_span, is_plain) {
            return Err(reader.error(
                span,
                "times that depend on addresses cannot be changed, since no model would have them",
            ));
        }
        // Nothing could check the code that uses it.
        if let (None, Some(pointer)) = (&target.model, &mut target.core.second_dptr) {
            pointer.is_usable = false;
        }
        Ok(target)
    }
}

pub struct Reader {
    file: FileId,
}

impl Reader {
    pub fn error(&self, range: Range<usize>, message: impl Into<String>) -> Diagnostic {
        let span = Span { file: self.file, start: range.start as u32, end: range.end as u32 };
        Diagnostic::error("target", message).at(span)
    }

    /// `T` must hold all of `range`.
    pub fn within<T: TryFrom<u64>>(
        &self,
        value: &Number,
        range: RangeInclusive<u64>,
    ) -> Result<T, Diagnostic> {
        let complaint = match *value.get_ref() {
            number if number < *range.start() => format!("this is at least {}", range.start()),
            number if let (true, Ok(fitting)) = (range.contains(&number), number.try_into()) => {
                return Ok(fitting);
            }
            _ => format!("this is at most {}", range.end()),
        };
        Err(self.error(value.span(), complaint))
    }

    pub fn set<T: TryFrom<u64>>(
        &self,
        field: &mut T,
        value: Option<Number>,
        range: RangeInclusive<u64>,
    ) -> Result<(), Diagnostic> {
        value.map_or(Ok(()), |value| self.within(&value, range).map(|number| *field = number))
    }

    fn set_some<T: TryFrom<u64>>(
        &self,
        field: &mut Option<T>,
        value: Option<Number>,
        range: RangeInclusive<u64>,
    ) -> Result<(), Diagnostic> {
        value.map_or(Ok(()), |value| self.within(&value, range).map(|number| *field = Some(number)))
    }

    fn memory(&self, target: &mut Target, memory: Memory) -> Result<(), Diagnostic> {
        let sizes = &mut target.sizes;
        self.set(&mut sizes.internal, memory.iram, 0..=0x100)?;
        sizes.is_external_stated |= memory.xram.is_some();
        self.set(&mut sizes.external, memory.xram, 0..=0x10000)?;
        self.set(&mut sizes.code, memory.code, 0..=0x10000)?;
        self.set(&mut sizes.external_start, memory.xram_loc, 0..=0xffff)?;
        self.set(&mut sizes.code_start, memory.code_loc, 0..=0xffff)?;
        target.is_memory_shared = memory.shared.unwrap_or(target.is_memory_shared);
        match memory.page_register {
            Some(register) if *register.get_ref() == 0 => target.page_register = None,
            register => self.set_some(&mut target.page_register, register, REGISTERS)?,
        }
        self.set_some(&mut target.bank_register, memory.bank_register, REGISTERS)
    }

    fn pointer(&self, target: &Target, pointer: Pointer) -> Result<SecondDptr, Diagnostic> {
        if pointer.store_below.is_some() && !target.core.timing.has_reserved_opcode() {
            return Err(self.error(pointer.selector.span(), "`store` needs a time for `DB 0xa5`"));
        }
        let bytes = pointer.bytes.map(|[low, high]| {
            Ok::<_, Diagnostic>([self.within(&low, REGISTERS)?, self.within(&high, REGISTERS)?])
        });
        Ok(SecondDptr {
            selector: self.within(&pointer.selector, REGISTERS)?,
            bytes: bytes.transpose()?,
            store_below: pointer.store_below.map(|it| self.within(&it, 1..=0x10000)).transpose()?,
            is_usable: pointer.usable.unwrap_or(true),
        })
    }
}
