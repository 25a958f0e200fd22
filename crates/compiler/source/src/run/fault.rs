//! The ways in which a run goes wrong, and their messages.

use lockstep_diagnostics::{Diagnostic, Span};

use super::objects::Objects;
use crate::{FuncId, Program, Space, Symbol};

/// A longer call stack loses its middle.
const CALLS_SHOWN_AT_EACH_END: usize = 6;

/// A bare `u32` is an index into the table of objects.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Null,
    OutOfBounds {
        object: u32,
        offset: u16,
        size: u32,
    },
    WrongSpace(u32, Space),
    PastMemory(Space),
    Dangling(u32),
    ReadOnly(Option<u32>),
    DivisionByZero,
    /// Holds the start of the message: what is done with the value.
    Uninitialised(&'static str),
    NoFunction(u16),
    WrongSignature(FuncId),
    StackOverflow,
}

impl Fault {
    /// `calls` lists each active function and the place of its call, innermost first.
    pub fn diagnose(
        self,
        program: &Program,
        objects: &Objects,
        span: Span,
        calls: &[(FuncId, Span)],
    ) -> Diagnostic {
        let mut diagnostic = self.describe(program, objects).at(span);
        let hidden = CALLS_SHOWN_AT_EACH_END..calls.len().saturating_sub(CALLS_SHOWN_AT_EACH_END);
        for (depth, &(function, call)) in calls.iter().enumerate() {
            if !hidden.contains(&depth) {
                let name = &program.functions[function].name;
                diagnostic = diagnostic.note_at(call, format!("in `{name}`, called from here"));
            }
        }
        if !hidden.is_empty() {
            let message =
                format!("{} calls are active; the middle ones are not shown", calls.len());
            diagnostic = diagnostic.note(message);
        }
        diagnostic
    }

    fn describe(self, program: &Program, objects: &Objects) -> Diagnostic {
        let name = |index: u32| name_of(program, objects[index].symbol);
        let is_null_call = matches!(self, Self::NoFunction(0));
        let (code, message) = match self {
            Self::Null => ("null-access", "access through a null pointer".to_owned()),
            Self::OutOfBounds { object, offset, size } => {
                let length = objects[object].size;
                // Addresses wrap, so an offset may as well be negative. Take the nearer reading.
                let offset =
                    i32::from(offset.wrapping_sub(length as u16 / 2) as i16) + length as i32 / 2;
                let access = bytes(size);
                let name = name(object);
                let length = bytes(length);
                let place = format!("at offset {offset} of {name}, which has {length}");
                ("out-of-bounds", format!("out-of-bounds access to {access} {place}"))
            }
            Self::WrongSpace(object, space) => {
                let name = name(object);
                let home = objects[object].space.name();
                (
                    "out-of-bounds",
                    format!("access to {name} in {}, but it is in {home}", space.name()),
                )
            }
            Self::PastMemory(space) => {
                ("out-of-bounds", format!("out-of-bounds access past the end of {}", space.name()))
            }
            Self::Dangling(object) => {
                ("dangling-pointer", format!("access to {}, which has returned", name(object)))
            }
            Self::ReadOnly(object) => {
                let name = object.map_or_else(|| "code memory".to_owned(), name);
                ("read-only", format!("write to {name}, which is read-only"))
            }
            Self::DivisionByZero => ("division-by-zero", "division by zero".to_owned()),
            Self::Uninitialised(use_) => {
                ("uninitialised", format!("{use_} an uninitialised value"))
            }
            Self::NoFunction(0) => ("bad-call", "call through a null pointer".to_owned()),
            Self::NoFunction(address) => (
                "bad-call",
                format!("call through a pointer to {address:#06x}, which is no function"),
            ),
            Self::WrongSignature(function) => {
                let name = &program.functions[function].name;
                ("bad-call", format!("call of `{name}` through a pointer of another type"))
            }
            Self::StackOverflow => ("stack-overflow", "stack overflow".to_owned()),
        };
        Diagnostic::error(code, message).named(if is_null_call { super::NULL_CALL } else { code })
    }
}

fn bytes(count: u32) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

fn name_of(program: &Program, symbol: Symbol) -> String {
    let quoted = |name: &str| match name {
        "" => "an unnamed object".to_owned(),
        _ => format!("`{name}`"),
    };
    match symbol {
        Symbol::Global(id) => quoted(&program.globals[id].name),
        Symbol::Function(id) => quoted(&program.functions[id].name),
        Symbol::Local(id, local) => {
            let function = &program.functions[id];
            format!("{} in `{}`", quoted(&function.locals[local].name), function.name)
        }
    }
}
