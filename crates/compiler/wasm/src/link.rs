//! Gives an id to each function and object as it is first used, and translates them in turn.

use std::collections::VecDeque;

use cranelift_entity::PrimaryMap;
use lockstep_diagnostics::{Diagnostic, SourceMap, Span};
use lockstep_recover::{FunctionKind, Input, Intrinsic, Output};
use lockstep_source::linking::{Banking, Linking, Site};
use lockstep_source::{
    FuncId, Function, Global, GlobalId, IntType, Place, PlaceKind, Program, Role,
};
use lockstep_source::{Space, Type, TypeId, Types};
use rustc_hash::FxHashMap;
use wasmparser::ValType;
use wasmparser::types::CoreTypeId;

use crate::body::{self, RegisterAccess};
use crate::host::Host;
use crate::refusal::{Refusal, Result};
use crate::{Module, layout, runtime, start};

pub struct Translation {
    pub input: Input,
    pub warnings: Vec<Diagnostic>,
    routines: FxHashMap<FuncId, &'static str>,
}

impl Translation {
    /// Adds the run-time support that the program calls. It has no labels yet.
    pub fn complete(
        &self,
        output: &Output,
        sources: &mut SourceMap,
    ) -> std::result::Result<Program, Vec<Diagnostic>> {
        let mut program = output.program.clone();
        let routines =
            Vec::from_iter(output.routines.iter().map(|&(old, new)| (self.routines[&old], new)));
        runtime::supply(&mut program, &routines, sources)?;
        lockstep_c::wait_for_serial_port(&mut program, sources)?;
        Ok(program)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Callable {
    Function(u32),
    /// Calls the entry of a table that its last parameter names.
    Dispatcher {
        table: u32,
        ty: CoreTypeId,
    },
    /// Reaches the register or the bit that its first parameter names.
    Register(RegisterAccess),
    /// A function of the run-time support, in C.
    Routine(&'static str),
    Intrinsic(Intrinsic),
    /// A function of the host.
    Foreign(FuncId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Object {
    Global(u32),
    Pages,
    Table(u32),
    Data(u32),
    Elements(u32),
    /// How many items of a segment are left to copy from.
    DataLength(u32),
    ElementsLength(u32),
    Register(Space, u8),
    /// The targets of the `br_table` with this number.
    Targets(usize),
}

pub struct Linker<'a> {
    pub module: &'a Module,
    pub host: Option<&'a Host>,
    pub sources: &'a SourceMap,
    pub program: Program,
    pub warnings: Vec<Diagnostic>,
    pub uses_memory: bool,
    pub instructions: usize,
    pub objects: FxHashMap<Object, GlobalId>,
    ids: FxHashMap<Callable, FuncId>,
    queue: VecDeque<(Callable, FuncId)>,
}

pub fn translate(
    module: &Module,
    host: Option<&Host>,
    sources: &SourceMap,
) -> std::result::Result<Translation, Vec<Diagnostic>> {
    let mut linker = Linker::new(module, host, sources);
    let refused = |refusal: Refusal| vec![refusal.into_diagnostic()];
    start::roots(&mut linker).map_err(refused)?;
    let join = |host: &Host| {
        let main = host.function("main").filter(|_| module.export("main").is_some());
        Ok(lockstep_recover::Host {
            program: host.program.clone(),
            main,
            exports: start::exports(&mut linker, host)?,
        })
    };
    let host = host.map(join).transpose().map_err(refused)?;
    let (mut kinds, mut routines, mut errors) =
        (FxHashMap::default(), FxHashMap::default(), Vec::new());
    while let Some((callable, id)) = linker.queue.pop_front() {
        kinds.extend(callable.kind().map(|kind| (id, kind)));
        match callable {
            Callable::Routine(name) => _ = routines.insert(id, name),
            Callable::Intrinsic(_) | Callable::Foreign(_) => {}
            _ => errors.extend(body::translate(&mut linker, callable, id).err()),
        }
    }
    if !errors.is_empty() {
        errors.dedup();
        return Err(errors);
    }
    start::warn_of_idle_exports(&mut linker);
    let memory = layout::memory(&linker).map_err(refused)?;
    Ok(Translation {
        input: Input { program: linker.program, kinds, memory, host },
        warnings: linker.warnings,
        routines,
    })
}

impl Callable {
    fn kind(self) -> Option<FunctionKind> {
        match self {
            Self::Function(_) => None,
            Self::Dispatcher { .. } | Self::Register(_) => Some(FunctionKind::Chooser),
            Self::Foreign(id) => Some(FunctionKind::Foreign(id)),
            Self::Routine(_) => Some(FunctionKind::Routine),
            Self::Intrinsic(intrinsic) => Some(FunctionKind::Intrinsic(intrinsic)),
        }
    }
}

impl<'a> Linker<'a> {
    fn new(module: &'a Module, host: Option<&'a Host>, sources: &'a SourceMap) -> Self {
        let program = Program {
            types: host.map_or_else(Types::default, |host| host.program.types.clone()),
            globals: PrimaryMap::new(),
            functions: PrimaryMap::new(),
            entry: FuncId::from_u32(0),
            handlers: Vec::new(),
            default_space: Space::Data,
            linking: Linking::default(),
            is_shaped: false,
            labels: PrimaryMap::new(),
        };
        let mut linker = Self {
            module,
            host,
            sources,
            program,
            warnings: Vec::new(),
            uses_memory: false,
            instructions: 0,
            objects: FxHashMap::default(),
            ids: FxHashMap::default(),
            queue: VecDeque::new(),
        };
        linker.declare("__start".to_owned(), module.span);
        linker
    }

    /// A function that has yet to get its signature and its body.
    pub fn declare(&mut self, name: String, span: Span) -> FuncId {
        self.program.functions.push(Function {
            name,
            external_linkage: false,
            parameters: Vec::new(),
            results: Vec::new(),
            locals: PrimaryMap::new(),
            goto_labels: PrimaryMap::new(),
            body: Vec::new(),
            span,
            copy_of: None,
            inlined: false,
            role: Role::Ordinary,
            thread: self.program.entry,
            depth_counter: None,
            pointer_callees: None,
            is_declared_inline: false,
            is_declared_reentrant: false,
            section: None,
            banking: Banking::Near,
        })
    }

    /// A function that has no text of its own takes the place of its first use.
    pub fn id(&mut self, callable: Callable, used: Span) -> FuncId {
        if let Some(&id) = self.ids.get(&callable) {
            return id;
        }
        let (name, span) = match callable {
            Callable::Function(index) => {
                let function = &self.module.functions[index as usize];
                (function.name.clone(), function.span)
            }
            Callable::Dispatcher { .. } => ("call_indirect".to_owned(), used),
            Callable::Register(access) => (access.name().to_owned(), used),
            Callable::Routine(name) => (name.to_owned(), used),
            Callable::Intrinsic(_) | Callable::Foreign(_) => (String::new(), used),
        };
        let id = self.declare(name, span);
        self.program.functions[id].external_linkage = matches!(callable, Callable::Function(_));
        self.ids.insert(callable, id);
        self.queue.push_back((callable, id));
        id
    }

    pub fn has(&self, callable: Callable) -> bool {
        self.ids.contains_key(&callable)
    }

    pub fn int(&mut self, int: IntType) -> TypeId {
        self.program.types.int(int)
    }

    pub fn value_type(&mut self, ty: ValType) -> Result<TypeId> {
        match ty {
            ValType::I32 | ValType::F32 | ValType::Ref(_) => Ok(self.int(IntType::unsigned(4))),
            ValType::I64 => Ok(self.int(IntType::unsigned(8))),
            ValType::F64 => Err(Refusal::of("the type `f64`")),
            ValType::V128 => Err(Refusal::of("the type `v128` (SIMD)")),
        }
    }

    pub fn value_types(&mut self, types: &[ValType]) -> Result<Vec<TypeId>> {
        types.iter().map(|&ty| self.value_type(ty)).collect()
    }

    /// A variable whose first value is `bits`.
    pub fn scalar(&self, name: String, ty: TypeId, bits: u64) -> Global {
        self.global(name, ty, bits.to_le_bytes()[..self.program.types.size(ty) as usize].to_vec())
    }

    /// A variable that holds `bytes`, and at least one element.
    pub fn array(&mut self, name: String, element: IntType, mut bytes: Vec<u8>) -> Global {
        bytes.resize(bytes.len().max(element.bytes.into()), 0);
        let length = bytes.len() as u32 / u32::from(element.bytes);
        let element = self.int(element);
        let ty = self.program.types.intern(Type::Array { element, length });
        self.global(name, ty, bytes)
    }

    fn global(&self, name: String, ty: TypeId, bytes: Vec<u8>) -> Global {
        Global {
            name,
            external_linkage: false,
            ty,
            space: None,
            address: None,
            has_first_value: true,
            read_only: false,
            volatile: false,
            is_per_thread: false,
            site: Site::Anywhere,
            bytes,
            relocations: Vec::new(),
            span: self.module.span,
        }
    }

    /// `make` is called at the object's first use.
    pub fn object(
        &mut self,
        object: Object,
        span: Span,
        make: impl FnOnce(&mut Self) -> Result<Global>,
    ) -> Result<Place> {
        let id = match self.objects.get(&object) {
            Some(&id) => id,
            None => {
                let global = make(self)?;
                *self.objects.entry(object).or_insert(self.program.globals.push(global))
            }
        };
        let global = &self.program.globals[id];
        Ok(Place { kind: PlaceKind::Global(id), ty: global.ty, volatile: global.volatile, span })
    }
}
