//! The sections of a valid module.

use std::ops::Range;

use lockstep_diagnostics::{Diagnostic, FileId, SourceMap, Span};
use lockstep_wat::{Folded, Instruction};
use rustc_hash::FxHashMap;
use wasmparser::types::{CoreTypeId, Types};
use wasmparser::{
    BinaryReader, ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, FuncType,
};
use wasmparser::{FunctionBody, KnownCustom, Name, NameSectionReader, Operator, Parser, Payload};
use wasmparser::{TableInit, TypeRef, Validator};

use crate::debug;
use crate::names::{demangled, printable};
use crate::survey::Survey;

/// None if it depends on an import, or is an object of the garbage collector.
pub type Constant = Option<u64>;

pub struct Module {
    binary: Vec<u8>,
    pub(crate) types: Types,
    pub(crate) span: Span,
    pub(crate) functions: Vec<Function>,
    pub(crate) globals: Vec<Global>,
    /// The first value of each table's entries.
    pub(crate) tables: Vec<Constant>,
    pub(crate) elements: Vec<Segment<Constant>>,
    pub(crate) data: Vec<Segment<u8>>,
    pub(crate) start: Option<u32>,
    /// The functions, by their exported names.
    pub(crate) exports: Vec<(String, u32)>,
    pub(crate) survey: Survey,
    pub(crate) statics: Vec<(Range<u32>, String)>,
}

pub struct Function {
    pub name: String,
    pub span: Span,
    pub origin: Origin,
    /// For each operator, its place in the source. It is empty without debug information.
    pub places: Vec<Span>,
    pub local_names: FxHashMap<u32, String>,
}

pub enum Origin {
    Imported { module: String, name: String },
    Defined { bytes: Range<usize>, instructions: Vec<Instruction> },
}

pub struct Global {
    /// Empty if it has none.
    pub name: String,
    pub is_exported: bool,
    pub value: Constant,
}

pub struct Segment<T> {
    pub mode: Mode,
    pub items: Vec<T>,
    pub name: String,
}

#[derive(Clone, Copy)]
pub enum Mode {
    /// Start-up copies it into the table or the memory with this number.
    Active {
        target: u32,
        offset: Constant,
    },
    Passive,
    Declared,
}

impl<T> Segment<T> {
    /// How many items an instruction can copy from it, until it is dropped.
    pub fn usable(&self) -> u64 {
        if matches!(self.mode, Mode::Passive) { self.items.len() as u64 } else { 0 }
    }
}

impl Module {
    /// `defines` decide its `@if` conditions.
    pub fn read(
        file: FileId,
        defines: &[String],
        sources: &SourceMap,
    ) -> Result<Self, Vec<Diagnostic>> {
        let mut options = lockstep_wat::Options::default();
        for setting in defines {
            let wrong = |why| {
                vec![Diagnostic::error("condition", format!("`{setting}` sets no variable: {why}"))]
            };
            options.defines.set(setting).map_err(wrong)?;
        }
        let folded = lockstep_wat::compile_folded(file, sources, &options)?;
        Self::decode(folded).map_err(|error| vec![error.into_diagnostic()])
    }

    /// Lets places point into the module's source, as far as its debug information tells them.
    pub fn find_sources(&mut self, file: FileId, sources: &mut SourceMap) {
        let imports = self
            .functions
            .iter()
            .take_while(|it| matches!(it.origin, Origin::Imported { .. }))
            .count();
        let own = self.export("main").or(self.exports.first().map(|it| it.1));
        let main = own.and_then(|index| (index as usize).checked_sub(imports));
        let binary = sources.file(file).binary().map(<[u8]>::to_vec);
        let Some(debug) = binary.and_then(|it| debug::read(&it, main, sources)) else { return };
        for (function, places) in self.functions[imports..].iter_mut().zip(debug.places) {
            let Some(&first) = places.iter().flatten().next() else { continue };
            // The compiler's own instructions go with the one before.
            let known = places.into_iter().scan(first, |last, place| {
                *last = place.unwrap_or(*last);
                Some(*last)
            });
            (function.span, function.places) = (first, known.skip(1).collect());
        }
        self.statics = debug.statics;
    }

    fn decode(Folded { binary, span, functions }: Folded) -> crate::refusal::Result<Self> {
        let mut module = Self {
            types: Validator::new_with_features(lockstep_wat::features()).validate_all(&binary)?,
            binary: Vec::new(),
            span,
            functions: Vec::new(),
            globals: Vec::new(),
            tables: Vec::new(),
            elements: Vec::new(),
            data: Vec::new(),
            start: None,
            exports: Vec::new(),
            survey: Survey::default(),
            statics: Vec::new(),
        };
        let mut texts = functions.into_iter();
        let mut exported_globals = Vec::new();
        let mut parser = Parser::new(0);
        parser.set_features(lockstep_wat::features());
        for payload in parser.parse_all(&binary) {
            match payload? {
                Payload::CodeSectionEntry(body) => {
                    let (span, instructions) =
                        texts.next().map_or((span, Vec::new()), |it| (it.span, it.instructions));
                    let bytes = body.range().start as usize..body.range().end as usize;
                    module.add_function(span, Origin::Defined { bytes, instructions });
                }
                Payload::ExportSection(exports) => {
                    for export in exports {
                        let export = export?;
                        let named = (export.name.to_owned(), export.index);
                        match export.kind {
                            ExternalKind::Func => module.exports.push(named),
                            ExternalKind::Global => exported_globals.push(named),
                            _ => {}
                        }
                    }
                }
                Payload::CustomSection(section)
                    if let KnownCustom::Name(names) = section.as_known() =>
                {
                    // A damaged name section does not make a module invalid.
                    _ = module.read_names(names);
                }
                other => module.read_section(other)?,
            }
        }
        for (name, index) in module.exports.iter().rev() {
            module.functions[*index as usize].name = demangled(name);
        }
        for (name, index) in exported_globals {
            let global = &mut module.globals[index as usize];
            global.name = printable(&name);
            global.is_exported = true;
        }
        module.binary = binary;
        module.survey = Survey::of(&module)?;
        Ok(module)
    }

    fn add_function(&mut self, span: Span, origin: Origin) {
        let name = format!("func{}", self.functions.len());
        self.functions.push(Function {
            name,
            span,
            origin,
            places: Vec::new(),
            local_names: FxHashMap::default(),
        });
    }

    fn add_global(&mut self, value: Constant) {
        self.globals.push(Global { name: String::new(), is_exported: false, value });
    }

    fn read_section(&mut self, payload: Payload) -> wasmparser::Result<()> {
        match payload {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    match import.ty {
                        TypeRef::Func(_) | TypeRef::FuncExact(_) => {
                            let (module, name) = (import.module.to_owned(), import.name.to_owned());
                            self.add_function(self.span, Origin::Imported { module, name });
                        }
                        TypeRef::Global(_) => self.add_global(None),
                        TypeRef::Table(_) => self.tables.push(None),
                        TypeRef::Memory(_) | TypeRef::Tag(_) => {}
                    }
                }
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    self.add_global(self.evaluate(&global?.init_expr)?);
                }
            }
            Payload::TableSection(tables) => {
                for table in tables {
                    self.tables.push(match table?.init {
                        TableInit::RefNull => Some(0),
                        TableInit::Expr(value) => self.evaluate(&value)?,
                    });
                }
            }
            Payload::ElementSection(elements) => {
                for element in elements {
                    self.elements.push(self.element(element?)?);
                }
            }
            Payload::DataSection(segments) => {
                for segment in segments {
                    let segment = segment?;
                    let mode = match segment.kind {
                        DataKind::Passive => Mode::Passive,
                        DataKind::Active { memory_index, offset_expr } => Mode::Active {
                            target: memory_index,
                            offset: self.evaluate(&offset_expr)?,
                        },
                    };
                    self.data.push(Segment {
                        mode,
                        items: segment.data.to_vec(),
                        name: String::new(),
                    });
                }
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            _ => {}
        }
        Ok(())
    }

    fn element(&self, element: wasmparser::Element) -> wasmparser::Result<Segment<Constant>> {
        let mode = match element.kind {
            ElementKind::Passive => Mode::Passive,
            ElementKind::Declared => Mode::Declared,
            ElementKind::Active { table_index, offset_expr } => Mode::Active {
                target: table_index.unwrap_or(0),
                offset: self.evaluate(&offset_expr)?,
            },
        };
        let items: wasmparser::Result<_> = match element.items {
            ElementItems::Functions(all) => {
                all.into_iter().map(|index| Ok(Some(reference_to(index?)))).collect()
            }
            ElementItems::Expressions(_, all) => {
                all.into_iter().map(|value| self.evaluate(&value?)).collect()
            }
        };
        Ok(Segment { mode, items: items?, name: String::new() })
    }

    fn evaluate(&self, expression: &ConstExpr) -> wasmparser::Result<Constant> {
        use Operator::{
            End, F32Const, GlobalGet, I32Add, I32Const, I32Mul, I32Sub, I64Add, I64Const, I64Mul,
            I64Sub, RefFunc, RefNull,
        };
        let mut stack: Vec<u64> = Vec::new();
        for operator in expression.get_operators_reader() {
            let operator = operator?;
            let mut combine = |op: fn(u64, u64) -> u64| {
                stack.pop().zip(stack.pop()).map(|(right, left)| op(left, right))
            };
            let value = match operator {
                I32Const { value } => Some(value as u64),
                I64Const { value } => Some(value as u64),
                F32Const { value } => Some(value.bits().into()),
                RefNull { .. } => Some(0),
                RefFunc { function_index } => Some(reference_to(function_index)),
                GlobalGet { global_index } => self.globals[global_index as usize].value,
                I32Add | I64Add => combine(u64::wrapping_add),
                I32Sub | I64Sub => combine(u64::wrapping_sub),
                I32Mul | I64Mul => combine(u64::wrapping_mul),
                End => break,
                _ => None,
            };
            let Some(value) = value else { return Ok(None) };
            let is_narrow = matches!(operator, I32Const { .. } | I32Add | I32Sub | I32Mul);
            stack.push(if is_narrow { value & u64::from(u32::MAX) } else { value });
        }
        Ok(stack.pop())
    }

    fn read_names(&mut self, section: NameSectionReader) -> wasmparser::Result<()> {
        for names in section {
            match names? {
                Name::Function(names) => {
                    for naming in names {
                        let naming = naming?;
                        if let Some(function) = self.functions.get_mut(naming.index as usize) {
                            function.name = demangled(naming.name);
                        }
                    }
                }
                Name::Global(names) => {
                    for naming in names {
                        let naming = naming?;
                        if let Some(global) = self.globals.get_mut(naming.index as usize) {
                            global.name = printable(naming.name);
                        }
                    }
                }
                Name::Data(names) => {
                    for naming in names {
                        let naming = naming?;
                        if let Some(segment) = self.data.get_mut(naming.index as usize) {
                            segment.name = naming.name.to_owned();
                        }
                    }
                }
                Name::Local(functions) => {
                    for locals in functions {
                        let locals = locals?;
                        let Some(function) = self.functions.get_mut(locals.index as usize) else {
                            continue;
                        };
                        let names = locals.names.flatten();
                        function.local_names.extend(names.map(|it| (it.index, printable(it.name))));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(crate) fn export(&self, name: &str) -> Option<u32> {
        self.exports.iter().find(|export| export.0 == name).map(|export| export.1)
    }

    /// None for an import.
    pub(crate) fn body(&self, function: u32) -> Option<(FunctionBody<'_>, &[Instruction])> {
        let Origin::Defined { bytes, instructions } = &self.functions[function as usize].origin
        else {
            return None;
        };
        let reader = BinaryReader::new(&self.binary[bytes.clone()], bytes.start as u64);
        Some((FunctionBody::new(reader), instructions))
    }

    pub(crate) fn type_of(&self, function: u32) -> CoreTypeId {
        self.types.as_ref().core_function_at(function)
    }

    pub(crate) fn type_at(&self, index: u32) -> CoreTypeId {
        self.types.as_ref().core_type_at_in_module(index)
    }

    pub(crate) fn signature(&self, ty: CoreTypeId) -> &FuncType {
        self.types[ty].unwrap_func()
    }

    pub(crate) fn has_type(&self, function: u32, wanted: CoreTypeId) -> bool {
        let mut types = std::iter::successors(Some(self.type_of(function)), |&ty| {
            self.types.as_ref().supertype_of(ty)
        });
        types.any(|ty| ty == wanted)
    }
}

pub fn reference_to(function: u32) -> u64 {
    u64::from(function) + 1
}

/// None for a null reference.
pub fn referent(reference: u64) -> Option<u32> {
    reference.checked_sub(1).map(|function| function as u32)
}
