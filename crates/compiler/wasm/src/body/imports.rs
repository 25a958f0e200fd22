//! What a module may import from `env`: the serial port, the ends of a run, the chip's registers, and time.

use lockstep_diagnostics::Diagnostic;
use lockstep_recover::{Hint, Intrinsic};
use lockstep_source::construct::read;
use lockstep_source::switch::Case;
use lockstep_source::{
    BinaryOp, Callee, Cause, Comparison, Expr, External, Global, IntType, Space, StmtKind,
};
use wasmparser::ValType;

use super::calls::Signature;
use super::{Body, U32, as_constant};
use crate::link::{Callable, Object};
use crate::module::Origin;
use crate::refusal::Result;

/// SP, DPL, DPH, PSW, ACC and B belong to the compiled code.
const CORE_REGISTERS: [u8; 6] = [0x81, 0x82, 0x83, 0xd0, 0xe0, 0xf0];
const EA: u8 = 0xaf;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RegisterAccess {
    Read(Space),
    Write(Space),
    /// In one instruction, which for a port reads the latch and not the pins.
    Update(BinaryOp),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Import {
    Putchar,
    Getchar,
    Exit,
    Register(RegisterAccess),
    DisableInterrupts,
    Panic,
    ReadExternal,
    WriteExternal,
    /// A routine that takes 16 bits.
    Wait(&'static str),
    Hint(Hint),
}

/// Each with how many `i32` it takes and gives.
const IMPORTS: [(&str, usize, usize, Import); 22] = [
    ("putchar", 1, 1, Import::Putchar),
    ("getchar", 0, 1, Import::Getchar),
    ("exit", 1, 0, Import::Exit),
    ("sfr_read", 1, 1, Import::Register(RegisterAccess::Read(Space::Sfr))),
    ("sfr_write", 2, 0, Import::Register(RegisterAccess::Write(Space::Sfr))),
    ("sfr_and", 2, 0, Import::Register(RegisterAccess::Update(BinaryOp::And))),
    ("sfr_or", 2, 0, Import::Register(RegisterAccess::Update(BinaryOp::Or))),
    ("sfr_xor", 2, 0, Import::Register(RegisterAccess::Update(BinaryOp::Xor))),
    ("bit_read", 1, 1, Import::Register(RegisterAccess::Read(Space::Bit))),
    ("bit_write", 2, 0, Import::Register(RegisterAccess::Write(Space::Bit))),
    ("xdata_read", 1, 1, Import::ReadExternal),
    ("xdata_write", 2, 0, Import::WriteExternal),
    ("disable_interrupts", 0, 1, Import::DisableInterrupts),
    ("panic", 0, 0, Import::Panic),
    ("delay", 2, 0, Import::Hint(Hint::Delay)),
    ("wait_us", 1, 0, Import::Wait("__wait_us")),
    ("wait_ms", 1, 0, Import::Wait("__wait_ms")),
    ("budget", 2, 0, Import::Hint(Hint::Budget)),
    ("period", 2, 0, Import::Hint(Hint::Period)),
    ("deadline", 2, 0, Import::Hint(Hint::Deadline)),
    ("loop_enter", 1, 0, Import::Hint(Hint::LoopEnter)),
    ("loop_round", 2, 0, Import::Hint(Hint::LoopRound)),
];

impl RegisterAccess {
    pub fn name(self) -> &'static str {
        IMPORTS.iter().find(|import| import.3 == Import::Register(self)).expect("each is listed").0
    }

    fn space(self) -> Space {
        match self {
            Self::Read(space) | Self::Write(space) => space,
            Self::Update(_) => Space::Sfr,
        }
    }

    fn can_reach(self, address: u8) -> bool {
        let register = if self.space() == Space::Bit { address & !7 } else { address };
        register >= 0x80 && !CORE_REGISTERS.contains(&register)
    }
}

impl Body<'_, '_> {
    pub(super) fn call_import(
        &mut self,
        function: u32,
        mut arguments: Vec<Expr>,
    ) -> Result<Vec<Expr>> {
        if let Origin::Imported { module, name } =
            &self.linker.module.functions[function as usize].origin
            && let Some((id, _)) =
                self.linker.host.filter(|_| module == "env").and_then(|host| host.import(name))
        {
            return self.call_host(function, name, id, arguments);
        }
        let (import, results) = self.import(function)?;
        let result = match import {
            Import::Putchar => {
                let byte = self.cast(arguments.remove(0), IntType::U8);
                let byte = self.simple(byte);
                self.emit_call(Callee::External(External::Send), vec![byte.clone()], &[]);
                Some(byte)
            }
            Import::Getchar => Some(self.routine("getchar", Vec::new(), IntType::I16)),
            Import::Exit => {
                let result = self.cast(arguments.remove(0), IntType::I16);
                self.emit(StmtKind::Halt(result));
                self.is_live = false;
                None
            }
            Import::Register(access) => self.register_call(access, arguments)?,
            Import::DisableInterrupts => {
                let was_on = self.register(RegisterAccess::Read(Space::Bit), EA, None)?;
                let zero = self.constant(0, U32);
                self.register(RegisterAccess::Write(Space::Bit), EA, Some(zero))?;
                was_on
            }
            Import::Panic => {
                self.trap(Cause::Panic);
                self.is_live = false;
                None
            }
            Import::ReadExternal => {
                let byte = self.linker.int(IntType::U8);
                self.intrinsic(Intrinsic::ReadExternal, arguments, &[byte]).pop()
            }
            Import::WriteExternal => {
                arguments[1] = self.cast(arguments[1].clone(), IntType::U8);
                self.intrinsic(Intrinsic::WriteExternal, arguments, &[]).pop()
            }
            Import::Wait(routine) => {
                let count = self.cast(arguments.remove(0), IntType::U16);
                self.invoke(Callable::Routine(routine), vec![count], &[]).pop()
            }
            Import::Hint(hint) => self.intrinsic(Intrinsic::Hint(hint), arguments, &[]).pop(),
        };
        Ok(result.into_iter().take(results).map(|value| self.cast(value, U32)).collect())
    }

    /// Also gives how many results the module wants. It may leave out that of `putchar`.
    fn import(&self, function: u32) -> Result<(Import, usize)> {
        let module = self.linker.module;
        let Origin::Imported { module: from, name } = &module.functions[function as usize].origin
        else {
            unreachable!("it has no body");
        };
        let Some(&(_, parameters, results, import)) =
            IMPORTS.iter().find(|it| from == "env" && it.0 == name)
        else {
            let known = IMPORTS.map(|import| import.0).join(", ");
            let error =
                Diagnostic::error("undefined", format!("there is no import `{from}.{name}`"));
            return Err(error
                .note(format!(
                    "`env` has the functions of the C and assembly among the inputs, and {known}"
                ))
                .into());
        };
        let signature = module.signature(module.type_of(function));
        let are_words =
            signature.params().iter().chain(signature.results()).all(|&ty| ty == ValType::I32);
        let wanted = signature.results().len();
        if !are_words
            || signature.params().len() != parameters
            || (wanted != results && (import, wanted) != (Import::Putchar, 0))
        {
            let message =
                format!("`env.{name}` takes {parameters} and gives {results} values of type `i32`");
            return Err(Diagnostic::error("type", message).into());
        }
        Ok((import, wanted))
    }

    fn register_call(
        &mut self,
        access: RegisterAccess,
        mut arguments: Vec<Expr>,
    ) -> Result<Option<Expr>> {
        let Some(address) = as_constant(&arguments[0]) else {
            let results = vec![self.linker.int(U32); usize::from(arguments.len() == 1)];
            return Ok(self.invoke(Callable::Register(access), arguments, &results).pop());
        };
        let Some(address) = u8::try_from(address).ok().filter(|&it| access.can_reach(it)) else {
            let error = Diagnostic::error(
                "address",
                format!("`{}` cannot reach {address:#x}", access.name()),
            );
            return Err(error
                .note(
                    "addresses are 0x80 to 0xff, but for SP, DPL, DPH, PSW, ACC, B and their bits",
                )
                .into());
        };
        self.register(access, address, arguments.split_off(1).pop())
    }

    fn register(
        &mut self,
        access: RegisterAccess,
        address: u8,
        operand: Option<Expr>,
    ) -> Result<Option<Expr>> {
        let space = access.space();
        let place = self.linker.object(Object::Register(space, address), self.span, |linker| {
            let byte = linker.int(IntType::U8);
            let global = linker.scalar(format!("{}_{address:02x}", space.name()), byte, 0);
            Ok(Global {
                space: Some(space),
                address: Some(address.into()),
                has_first_value: false,
                volatile: true,
                ..global
            })
        })?;
        let Some(mut operand) = operand else { return Ok(Some(self.copied(read(place)))) };
        // A write may let an interrupt in, which may change memory.
        self.settle_for_effect();
        if space == Space::Bit {
            operand = self.compare_with(Comparison::Ne, operand, 0);
        }
        operand = self.cast(operand, IntType::U8);
        if let RegisterAccess::Update(op) = access {
            operand = self.binary(op, read(place.clone()), operand);
        }
        self.emit(StmtKind::Assign(place, operand));
        Ok(None)
    }

    /// An instruction names its register, so an address that is no constant needs one for each.
    pub(super) fn any_register(&mut self, access: RegisterAccess) -> Result<Signature> {
        let word = self.linker.int(U32);
        let is_read = matches!(access, RegisterAccess::Read(_));
        let names = if is_read { &["address"][..] } else { &["address", "value"] };
        let parameters: Vec<_> =
            names.iter().map(|&name| self.new_local(name.to_owned(), word)).collect();
        let addresses = (0..=u8::MAX).filter(|&address| access.can_reach(address));
        let cases: Vec<_> =
            addresses.map(|it| Case { value: it.into(), target: self.new_mark("at") }).collect();
        let default = self.new_mark("nowhere");
        self.switch(&self.read_local(parameters[0]), &cases, default);
        for Case { value, target } in cases {
            self.emit(StmtKind::GotoLabel(target));
            let operand = parameters.get(1).map(|&local| self.read_local(local));
            let result = self.register(access, value as u8, operand)?.map(|it| self.cast(it, U32));
            self.emit(StmtKind::Return(Vec::from_iter(result)));
            self.end_instruction(false);
        }
        self.emit(StmtKind::GotoLabel(default));
        self.trap(Cause::Memory);
        Ok((parameters, vec![word; usize::from(is_read)]))
    }
}
