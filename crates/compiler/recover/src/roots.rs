//! Where runs of the module's code start.

use lockstep_source::FuncId;

use crate::input::Input;

/// An instance has a bit for each.
pub const MAX_THREADS: usize = 64;

#[derive(Clone, Copy)]
pub struct Root {
    pub function: FuncId,
    /// 0 for the pre-main. The exports that no handler calls share one, and any other root has its own.
    pub thread: usize,
    pub start: Start,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Reset,
    Interrupt,
    /// The host calls it in place of this function.
    Call {
        stub: FuncId,
        is_asynchronous: bool,
    },
}

impl Root {
    /// The pre-main comes first, and then the handlers.
    pub fn all(input: &Input) -> Vec<Self> {
        let program = &input.program;
        let mut roots = vec![Self { function: program.entry, thread: 0, start: Start::Reset }];
        let handlers = (1..).zip(&program.handlers);
        roots.extend(handlers.map(|(thread, it)| Self {
            function: it.function,
            thread,
            start: Start::Interrupt,
        }));
        let shared = roots.len();
        let mut last = shared;
        for export in input.host.iter().flat_map(|host| &host.exports) {
            last += usize::from(export.is_asynchronous);
            let start = Start::Call { stub: export.stub, is_asynchronous: export.is_asynchronous };
            roots.push(Self {
                function: export.entry,
                thread: if export.is_asynchronous { last } else { shared },
                start,
            });
        }
        roots
    }

    pub fn may_interrupt(self) -> bool {
        matches!(self.start, Start::Interrupt | Start::Call { is_asynchronous: true, .. })
    }

    /// Whether its thread may start again while it runs.
    pub fn is_export(self) -> bool {
        matches!(self.start, Start::Call { .. })
    }
}
