//! Reads the table `[interrupts]` of a target file.

use lockstep_bounds::MAX_CHIP_REGISTERS;
use lockstep_diagnostics::Diagnostic;
use lockstep_mcs51::controller::{Controller, Pattern, Source, Timer};
use serde::Deserialize;
use toml::Spanned;

use super::file::{Number, REGISTERS, Reader};

const LAST_VECTOR: u64 = 62;
const MAX_PRIORITY_BITS: usize = 4;

type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interrupts {
    disable: Option<Text>,
    sources: Vec<SourceRow>,
    #[serde(default)]
    timers: Vec<TimerRow>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SourceRow {
    vector: Number,
    enable: Option<Text>,
    priority: Option<Vec<Text>>,
    unmaskable: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TimerRow {
    number: Number,
    vector: Number,
    #[serde(default)]
    clocks: Vec<(Text, Number)>,
    #[serde(default)]
    reloads_in_mode_0: bool,
}

impl Reader {
    pub fn interrupts(&self, table: Spanned<Interrupts>) -> Result<Controller, Diagnostic> {
        let span = table.span();
        let Interrupts { disable, sources, timers } = table.into_inner();
        let disable = disable.map(|text| self.bit(&text)).transpose()?;
        let disable = disable.map(|bit| Pattern { value: 0, ..bit });
        let mut controller = Controller { sources: Vec::new(), disable };
        for row in sources {
            let source = self.source(&row)?;
            if controller.source(Some(source.vector)).is_some() {
                return Err(self.error(row.vector.span(), "this interrupt is listed twice"));
            }
            controller.sources.push(source);
        }
        for row in timers {
            let vector: u8 = self.within(&row.vector, 0..=LAST_VECTOR)?;
            let Some(source) = controller.sources.iter_mut().find(|it| it.vector == vector) else {
                return Err(self.error(row.vector.span(), "`sources` lacks this interrupt"));
            };
            source.timer = Some(self.timer(&row)?);
        }
        if controller.registers().len() > MAX_CHIP_REGISTERS {
            let message = format!("this table may name at most {MAX_CHIP_REGISTERS} registers");
            return Err(self.error(span, message));
        }
        Ok(controller)
    }

    fn source(&self, row: &SourceRow) -> Result<Source, Diagnostic> {
        if let Some(extra) = row.priority.iter().flatten().nth(MAX_PRIORITY_BITS) {
            let message = format!("a priority has at most {MAX_PRIORITY_BITS} bits");
            return Err(self.error(extra.span(), message));
        }
        let bits = |texts: &Vec<Text>| texts.iter().map(|text| self.bit(text)).collect();
        Ok(Source {
            vector: self.within(&row.vector, 0..=LAST_VECTOR)?,
            enable: row.enable.as_ref().map(|text| self.bit(text)).transpose()?,
            priority: row.priority.as_ref().map(bits).transpose()?,
            unmaskable: row.unmaskable.as_ref().map(|text| self.pattern(text)).transpose()?,
            timer: None,
        })
    }

    fn timer(&self, row: &TimerRow) -> Result<Timer, Diagnostic> {
        let rule = |(when, clocks): &(Text, Number)| {
            Ok::<_, Diagnostic>((self.pattern(when)?, self.within(clocks, 1..=0x10000)?))
        };
        Ok(Timer {
            number: self.within(&row.number, 0..=2)?,
            clocks: row.clocks.iter().map(rule).collect::<Result<_, _>>()?,
            reloads_in_mode_0: row.reloads_in_mode_0,
        })
    }

    /// Such as `0xa8.1`.
    fn bit(&self, text: &Text) -> Result<Pattern, Diagnostic> {
        let parse = |(address, position): (&str, &str)| {
            Some(Pattern::bit(register(address)?, position.parse().ok().filter(|&it| it < 8)?))
        };
        let advice = "write a bit as its register and its position, as in \"0xa8.1\"";
        text.get_ref()
            .split_once('.')
            .and_then(parse)
            .ok_or_else(|| self.error(text.span(), advice))
    }

    /// Such as `0x8e=xxxx1xxx`.
    fn pattern(&self, text: &Text) -> Result<Pattern, Diagnostic> {
        let parse = |(address, bits): (&str, &str)| {
            let binary = |digits: String| u8::from_str_radix(&digits, 2).ok();
            let pattern = Pattern {
                register: register(address)?,
                mask: binary(bits.replace('0', "1").replace('x', "0"))?,
                value: binary(bits.replace('x', "0"))?,
            };
            (bits.len() == 8).then_some(pattern)
        };
        let advice = "write a register and its eight bits, as in \"0x8e=xxxx1xx0\"";
        text.get_ref()
            .split_once('=')
            .and_then(parse)
            .ok_or_else(|| self.error(text.span(), advice))
    }
}

fn register(address: &str) -> Option<u8> {
    let address = u8::from_str_radix(address.strip_prefix("0x")?, 16).ok()?;
    REGISTERS.contains(&address.into()).then_some(address)
}
