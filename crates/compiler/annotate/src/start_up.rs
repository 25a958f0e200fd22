//! What `main` does in place of the image's start-up.
//!
//! In C, objects have their first values before anything runs. That is as good as the image's way,
//! unless earlier code may change them, or start-up may run again. Then `main` sets them anew.

use lockstep_assembly::Code;
use lockstep_assembly::symbols::{STACK, START_UP};
use lockstep_source::calls::CallGraph;
use lockstep_source::linking::Start;
use lockstep_source::{
    Callee, ExprKind, Global, Place, PlaceKind, Program, Space, Stmt, StmtKind, walk_block,
};

use crate::Printer;
use crate::assembly::{self, mark_label};
use crate::prelude::Support;

#[derive(Clone, Copy, Default)]
pub struct StartUp {
    /// Whether `main` gives objects their first values.
    pub initialises: bool,
    /// Assembly jumps to where the pre-main starts.
    is_jumped_to: bool,
    /// Assembly may drop or overwrite the return address of `main`.
    pub loses_stack: bool,
    /// The program has start-up code in assembly, which may clear all RAM.
    pub is_own: bool,
    /// Some objects keep their contents over a reset, so SDCC's start-up must clear nothing.
    pub keeps_ram: bool,
}

impl StartUp {
    pub fn of(program: &Program, calls: &CallGraph) -> Self {
        let all = assembly::all(program);
        let codes = || all.iter().map(|(_, assembly)| Code::of(assembly));
        let is_jumped_to = codes().any(|code| code.symbols.iter().any(|name| name == START_UP));
        let is_own = program.linking.start != Start::Compiled
            || program.functions[program.entry].has_assembly();
        let loads_stack_pointer =
            codes().any(|code| code.stack_switch.is_some() || !code.stack_pointers.is_empty());
        let keeps_ram = program.globals.values().any(survives_reset);
        Self {
            keeps_ram,
            initialises: is_own || is_jumped_to || keeps_ram || hook_meets_objects(program, calls),
            is_jumped_to,
            loses_stack: is_own || is_jumped_to || loads_stack_pointer,
            is_own,
        }
    }
}

impl Printer<'_> {
    /// The statements with which `main` starts.
    pub(crate) fn before_start_up(&mut self) -> Vec<String> {
        let mut statements = Vec::from_iter(self.test_of_page());
        if self.start_up.keeps_ram {
            statements.extend(self.prelude.clearing());
        }
        statements.extend(self.late_stores.iter().cloned());
        let mut lines = Vec::from_iter(self.own_reset().filter(|_| self.start_up.is_own));
        if self.start_up.is_jumped_to {
            lines.extend([format!("{} = .", mark_label(START_UP)), format!("mov sp,#({STACK}-1)")]);
        }
        statements.extend((!lines.is_empty()).then(|| assembly::statement(&lines)));
        statements
    }

    /// The statements that give objects their first values, if any must.
    pub(crate) fn initialisation(&self) -> Vec<String> {
        if !self.start_up.initialises {
            return Vec::new();
        }
        self.first_values.iter().chain(&self.late_stores).cloned().collect()
    }

    /// The tree adds the image's page to each pointer of one byte, so SDCC must choose the same.
    fn test_of_page(&mut self) -> Option<String> {
        let page = self.program.linking.page;
        let is_placed = |it: &Global| it.space == Some(Space::Pdata) && it.address.is_none();
        let counts = matches!(self.labels, crate::Labels::Costs(_));
        if page == 0 || !counts || !self.program.globals.values().any(is_placed) {
            return None;
        }
        let fetch = assembly::statement(&["mov ___assembly_page,#>s_PSEG".to_owned()]);
        let stop = self.prelude.call(Support::Page, "");
        Some(format!("{fetch}\n    if (__assembly_page != {page:#x})\n        {stop}"))
    }
}

/// SDCC's start-up never clears external RAM at an address of the program's choice.
fn survives_reset(global: &Global) -> bool {
    let is_cleared_by_sdcc = match (global.space, global.address) {
        (Some(Space::Code | Space::Sfr), _) | (Some(Space::Bit), Some(0x80..)) => false,
        (Some(Space::Data | Space::Idata | Space::Bit), _) => true,
        (_, address) => address.is_none() && !global.read_only,
    };
    is_cleared_by_sdcc && !global.has_first_value
}

fn hook_meets_objects(program: &Program, calls: &CallGraph) -> bool {
    let body = &program.functions[program.entry].body;
    let meets = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Call(call) if let Callee::Direct(hook) = call.callee => {
            let reached = calls.reached(hook, |_| true);
            let mut functions = reached.iter().map(|id| &program.functions[id]);
            functions.any(|it| it.has_assembly() || uses_objects(program, &it.body))
        }
        _ => false,
    };
    let is_early = |stmt: &&Stmt| !matches!(stmt.kind, StmtKind::Initialise | StmtKind::If { .. });
    body.iter().take_while(is_early).any(meets)
}

fn uses_objects(program: &Program, body: &[Stmt]) -> bool {
    let is_object = |place: &Place| match place.root().kind {
        PlaceKind::Global(id) => {
            program.globals[id].has_first_value && !program.globals[id].read_only
        }
        _ => false,
    };
    let mut found = false;
    walk_block(body, &mut |stmt| {
        found |= match &stmt.kind {
            StmtKind::Assign(place, _) | StmtKind::Clear(place) => is_object(place),
            StmtKind::Copy { to, from } => is_object(to) || is_object(from),
            _ => false,
        };
        stmt.walk_exprs(&mut |expr| {
            if let ExprKind::Read(place) | ExprKind::AddressOf(place) = &expr.kind {
                found |= is_object(place);
            }
        });
    });
    found
}
