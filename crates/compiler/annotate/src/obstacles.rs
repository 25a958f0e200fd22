//! What annotated C cannot say. It would compute or count wrongly, so it is refused.

use lockstep_assembly::Code;
use lockstep_assembly::area::START_UP_STAGES;
use lockstep_assembly::operation::Piece;
use lockstep_assembly::symbols::of_area;
use lockstep_diagnostics::{Diagnostic, Span};
use lockstep_source::Program;

use crate::assembly::{self, keeps_symbol};

/// SDCC lays the areas out anew. With their new extents a walk over one would take other cycles than
/// in the image, and with the old ones it would meet other bytes.
pub fn check_areas(program: &Program) -> Result<(), Diagnostic> {
    for (_, assembly) in assembly::all(program) {
        let code = Code::of(assembly);
        for (position, symbol) in code.symbols.iter().enumerate() {
            if of_area(symbol).is_none() || keeps_symbol(program, symbol) {
                continue;
            }
            let mut uses = code.uses_as_address(position).into_iter();
            if let Some((span, _)) = uses.find(|(_, piece)| !piece.is_some_and(precedes_objects)) {
                let what = format!("assembly that reaches memory by `{symbol}`");
                return Err(refusal(&what, span).note("that area holds other bytes under SDCC"));
            }
        }
    }
    Ok(())
}

/// Whatever such code does to RAM, objects get their first values afterwards.
fn precedes_objects(piece: &Piece) -> bool {
    let [early, middle, _] = START_UP_STAGES;
    early.1.iter().chain(middle.1).any(|&area| area == piece.area)
}

pub fn cramped_entry(span: Span) -> Diagnostic {
    refusal("this entry at a fixed address", span)
        .note("it has fewer than the three bytes that a jump to its counting copy takes")
}

fn refusal(what: &str, span: Span) -> Diagnostic {
    Diagnostic::error("annotate", format!("`--annotate` cannot count {what}")).at(span)
}
