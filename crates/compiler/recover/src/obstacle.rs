//! Why linear memory must stay one array.

use lockstep_diagnostics::Span;

#[derive(Clone, Copy, Debug)]
pub struct Unrecovered {
    pub obstacle: Obstacle,
    pub span: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    TooComplex,
    Growth,
    NoLayout,
    IrregularFrame,
    RecursiveFrame,
    SharedFrame,
    PointerInGlobal,
    UnknownAddress,
    Hardware,
}

impl std::fmt::Display for Obstacle {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::TooComplex => "the program is too large or too tangled to analyse",
            Self::Growth => "the module asks for the size of its memory, or grows it",
            Self::NoLayout => "no linker has laid it out, so any address may be meant for a device",
            Self::IrregularFrame => "a frame has no fixed size, or an alignment above 16",
            Self::RecursiveFrame => "a recursive function has a frame in it",
            Self::SharedFrame => "a handler reaches into the frame of other code",
            Self::PointerInGlobal => "a pointer into a frame is kept in a global of the module",
            Self::UnknownAddress => {
                "an address has no bound, or lies outside what the module is known to own"
            }
            Self::Hardware => "an address in it may be given to the hardware",
        })
    }
}
