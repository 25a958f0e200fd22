//! Reads what a text asks of the link.
//!
//! ```text
//! link section @BANK1 at 0x14000
//! link object @table in @BANK1
//! ```

use lockstep_source::linking::{ResetJump, Section, Site, Start};
use lockstep_source::{FuncId, Role};

use super::{Declarations, Entity};
use crate::text::{Cursor, Parsed};

/// In the last bank.
pub const LAST_ADDRESS: u32 = 0xff_ffff;

impl Declarations<'_> {
    pub(super) fn linking(&mut self, line: &mut Cursor) -> Parsed {
        match line.advance() {
            "section" => {
                let name = line.symbol()?.into();
                let base =
                    line.eat("at").then(|| line.number_within(0..=LAST_ADDRESS)).transpose()?;
                self.source.linking.sections.push(Section { name, base });
            }
            "start" if line.eat("assembly") => self.source.linking.start = Start::Assembly,
            "start" if line.eat("placed") => self.source.linking.start = Start::Placed,
            "start" => self.source.linking.start = Start::Function(self.outer_function(line)?),
            "reset" if line.eat("short") => self.source.linking.reset_jump = ResetJump::Short,
            "reset" if line.eat("always") => self.source.linking.reset_jump = ResetJump::Always,
            "kept" => self.source.linking.kept = line.list(|line| self.outer_function(line))?,
            "guest" => {
                let guest = (self.outer_function(line)?, line.eat("critical"));
                self.source.linking.guests.push(guest);
            }
            "trampolines" => {
                let call = self.entry(line)?;
                line.expect(",")?;
                self.source.linking.trampolines = Some([call, self.entry(line)?]);
            }
            "shaped" => self.source.is_shaped = true,
            "page" => self.source.linking.page = line.number()?,
            "object" => {
                let Entity::Object(id) = self.entity(line)? else {
                    return Err(line.error_behind("this is no object"));
                };
                self.source.globals[id].site = if line.eat("in") {
                    Site::Section(line.symbol()?.into())
                } else {
                    line.expect("at")?;
                    self.entry(line)
                        .map(|(function, position)| Site::Assembly(function, position))?
                };
            }
            other => return Err(line.error_behind(format!("`{other}` cannot follow `link`"))),
        }
        Ok(())
    }

    /// One that no compiled code calls.
    fn outer_function(&self, line: &mut Cursor) -> Parsed<FuncId> {
        let id = self.function(line)?;
        match self.source.functions[id].role {
            Role::Ordinary => Err(line.error_behind("this must be `naked` or a `callback`")),
            _ => Ok(id),
        }
    }

    /// `@function#N`
    fn entry(&self, line: &mut Cursor) -> Parsed<(FuncId, u32)> {
        let id = self.outer_function(line)?;
        line.expect("#")?;
        Ok((id, line.number()?))
    }
}
