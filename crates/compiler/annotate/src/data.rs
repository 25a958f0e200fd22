//! Globals, with initialisers rebuilt from their bytes and relocations.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::literal::{self, Radix};
use crate::prelude::Support;
use crate::text::Text;
use crate::types::Qualifiers;
use crate::{Labels, Printer};
use lockstep_source::linking::Site;
use lockstep_source::{
    ExprKind, Global, GlobalId, IntType, PlaceKind, Program, Record, Relocation,
};
use lockstep_source::{Space, StmtKind, Symbol, Type, TypeId, Types, walk_block};

const LINE_WIDTH: usize = 96;

/// What a front end calls the global of a string literal.
const LITERAL_NAME: &str = "string";

/// The strings that can be written where they are used. C leaves open whether two literals with
/// the same text are one object, so each must have a single use and a text of its own.
pub fn literals(program: &Program) -> EntitySet<GlobalId> {
    let mut uses: SecondaryMap<GlobalId, u32> = SecondaryMap::new();
    let mut needs_name = EntitySet::new();
    for function in program.functions.values() {
        walk_block(&function.body, &mut |stmt| {
            if let StmtKind::Copy { from: place, .. } | StmtKind::Assign(place, _) = &stmt.kind
                && let PlaceKind::Global(id) = place.root().kind
            {
                needs_name.insert(id);
            }
            stmt.walk_exprs(&mut |expr| {
                if let ExprKind::Read(place) | ExprKind::AddressOf(place) = &expr.kind
                    && let PlaceKind::Global(id) = place.root().kind
                {
                    uses[id] += 1;
                }
            });
        });
    }
    for relocation in program.globals.values().flat_map(|global| &global.relocations) {
        if let Symbol::Global(id) = relocation.target {
            uses[id] += 1;
            if relocation.addend != 0 {
                needs_name.insert(id);
            }
        }
    }

    let mut texts = FxHashSet::default();
    let mut literals = EntitySet::new();
    for (id, global) in &program.globals {
        let is_anonymous =
            global.name == LITERAL_NAME && !global.external_linkage && global.read_only;
        let is_string = is_characters(&program.types, global.ty) && global.bytes.last() == Some(&0);
        let is_used_once = uses[id] == 1 && !needs_name.contains(id);
        if is_anonymous && is_string && is_used_once && texts.insert(&global.bytes) {
            literals.insert(id);
        }
    }
    literals
}

fn is_characters(types: &Types, ty: TypeId) -> bool {
    matches!(types[ty], Type::Array { element, .. } if types[element] == Type::Int(IntType::U8))
}

/// The declaration of a special function register or of a bit.
fn register(global: &Global, name: &str) -> Option<String> {
    let keyword = match (global.space?, global.address) {
        (Space::Sfr, _) => "__sfr",
        (Space::Bit, Some(0x80..)) => "__sbit",
        (Space::Bit, _) if global.volatile => "volatile __bit",
        (Space::Bit, _) => "__bit",
        _ => return None,
    };
    Some(format!("{keyword} {}{name}", at(global)))
}

fn at(global: &Global) -> String {
    global.address.map_or(String::new(), |address| format!("__at({address:#x}) "))
}

/// A global whose initialiser is being written.
struct Object<'a> {
    global: &'a Global,
    /// The offsets of the relocations that the initialiser holds so far.
    written: FxHashSet<u32>,
}

impl Object<'_> {
    fn bytes(&self, offset: u32, size: u32) -> &[u8] {
        &self.global.bytes[offset as usize..][..size as usize]
    }

    /// The relocations that start within a range.
    fn relocations(&self, offset: u32, size: u32) -> &[Relocation] {
        let all = &self.global.relocations;
        let position = |offset| all.partition_point(|relocation| relocation.offset < offset);
        &all[position(offset)..position(offset + size)]
    }

    fn is_zero(&self, offset: u32, size: u32) -> bool {
        self.relocations(offset, size).is_empty()
            && self.bytes(offset, size).iter().all(|&byte| byte == 0)
    }
}

impl Printer<'_> {
    /// The definitions of the globals.
    pub(crate) fn globals(&mut self) -> String {
        let program = self.program;
        let mut initialisers = Vec::new();
        for (id, global) in &program.globals {
            if !self.literals.contains(id) {
                initialisers.push((id, self.first_value(id, global)));
            }
        }

        // Most of what is pointed to holds no pointers itself, and so needs no declaration ahead.
        initialisers.sort_by_key(|&(id, _)| !program.globals[id].relocations.is_empty());
        let (mut ahead, mut definitions) = (String::new(), String::new());
        let mut images = String::new();
        let mut named = EntitySet::new();
        for (id, (initialiser, is_complete)) in initialisers {
            let global = &program.globals[id];
            let name = &self.names.globals[id];
            if let Some(declaration) = register(global, &name.text) {
                // SDCC's assembler refuses the initialiser of a bit with an address.
                let is_late = global.address.is_some();
                let initialiser = if is_late { "" } else { &initialiser };
                definitions += &format!("{}{declaration}{initialiser};\n", name.storage_class());
                let store = format!("{} = {};", name.text, global.bytes[0]);
                match global.bytes[0] {
                    _ if !global.has_first_value => {}
                    1.. if is_late => self.late_stores.push(store),
                    // A byte that holds the bit may have a value of its own.
                    _ => self.first_values.insert(0, store),
                }
                continue;
            }
            let qualifiers = Qualifiers {
                space: global.space.filter(|&space| is_complete || space != Space::Code),
                constant: global.read_only && is_complete,
                volatile: global.volatile,
            };
            let declaration = self.types.declare_qualified(global.ty, qualifiers, &name.text);
            let declaration = format!("{}{declaration}", at(global));
            if matches!((&global.site, self.labels), (Site::Assembly(..), Labels::Costs(_))) {
                ahead += &format!("extern {declaration};\n");
                continue;
            }
            if named.contains(id) {
                let storage = if name.is_external { "extern" } else { "static" };
                ahead += &format!("{storage} {declaration};\n");
            }
            definitions += &format!("{}{declaration}{initialiser};\n", name.storage_class());
            for relocation in &global.relocations {
                if let Symbol::Global(target) = relocation.target {
                    named.insert(target);
                }
            }
            let is_in_ram = qualifiers.space.map_or(!qualifiers.constant, |it| it != Space::Code);
            if self.start_up.initialises && global.has_first_value && is_in_ram {
                images += &self.keep_first_value(id, &initialiser);
            }
        }
        ahead + &definitions + &images
    }

    /// Adds the statement that sets a global anew. Gives the definition of what that copies, if anything.
    fn keep_first_value(&mut self, id: GlobalId, initialiser: &str) -> String {
        let name = &self.names.globals[id].text;
        if initialiser.is_empty() {
            let arguments = format!("(void *)&{name}, sizeof {name}");
            self.first_values.push(self.prelude.call(Support::Clear, &arguments));
            return String::new();
        }
        let image = format!("__copy_of_{id}");
        let arguments = format!("(void *)&{name}, &{image}, sizeof {name}");
        self.first_values.push(self.prelude.call(Support::Copy, &arguments));
        let qualifiers = Qualifiers { constant: true, ..Qualifiers::default() };
        let ty = self.program.globals[id].ty;
        format!("static {}{initialiser};\n", self.types.declare_qualified(ty, qualifiers, &image))
    }

    /// What follows the global's declarator, and whether that gives it all of its first value.
    fn first_value(&mut self, id: GlobalId, global: &Global) -> (String, bool) {
        let mut object = Object { global, written: FxHashSet::default() };
        let is_implied = !global.read_only && global.address.is_none();
        if !global.has_first_value || (is_implied && object.is_zero(0, global.bytes.len() as u32)) {
            return (String::new(), true);
        }
        let initialiser = self.initialiser(&mut object, global.ty, 0);
        for relocation in &global.relocations {
            if !object.written.contains(&relocation.offset) {
                let store = self.late_pointer(id, relocation);
                self.late_stores.push(store);
            }
        }
        (format!(" = {initialiser}"), object.written.len() == global.relocations.len())
    }

    fn initialiser(&mut self, object: &mut Object, ty: TypeId, offset: u32) -> String {
        let types = &self.program.types;
        let size = types.size(ty);
        match types[ty] {
            Type::Array { element, length } => {
                if is_characters(types, ty)
                    && object.relocations(offset, size).is_empty()
                    && let Some(text) = literal::characters(object.bytes(offset, size))
                    && !text.is_empty()
                {
                    return literal::string(text);
                }
                let step = types.size(element);
                let is_needed = |&index: &u32| !object.is_zero(offset + index * step, step);
                let last = (0..length).rev().find(is_needed).unwrap_or(0);
                let item = |index| self.initialiser(object, element, offset + index * step);
                if size == 0 { "{0}".to_owned() } else { braces((0..=last).map(item).collect()) }
            }
            Type::Record(record) => {
                self.record_initialiser(object, ty, &types.records[record], offset)
            }
            _ => self.scalar_initialiser(object, ty, offset),
        }
    }

    fn record_initialiser(
        &mut self,
        object: &mut Object,
        ty: TypeId,
        record: &Record,
        offset: u32,
    ) -> String {
        let types = &self.program.types;
        let fields = record.fields.iter().enumerate();
        let fields: Vec<_> = fields.filter(|(_, field)| types.size(field.ty) > 0).collect();
        let Some(&(first, _)) = fields.first() else {
            // It is defined as one array, of at least one byte.
            let bytes = if record.size == 0 { &[0] } else { object.bytes(offset, record.size) };
            return braces(vec![braces(bytes.iter().map(u8::to_string).collect())]);
        };
        if !record.is_union {
            let items = fields
                .iter()
                .map(|(_, field)| self.initialiser(object, field.ty, offset + field.offset));
            return braces(items.collect());
        }

        // Nothing is padded, so at least the largest member can express any bytes.
        let covers = |size| object.is_zero(offset + size, record.size - size);
        let members = fields.iter().filter(|(_, field)| covers(types.size(field.ty)));
        let lacks_pointers = |member: TypeId| {
            let mut relocations = object.relocations(offset, record.size).iter();
            relocations.any(|it| !has_pointer(types, member, it.offset - offset, it.width))
        };
        let chosen = members.min_by_key(|(_, field)| lacks_pointers(field.ty));
        let (index, member) = *chosen.unwrap_or(&fields[0]);
        let value = self.initialiser(object, member.ty, offset);
        match self.types.field(ty, index) {
            Some(name) if index != first => braces(vec![format!(".{name} = {value}")]),
            _ => braces(vec![value]),
        }
    }

    fn scalar_initialiser(&mut self, object: &mut Object, ty: TypeId, offset: u32) -> String {
        let types = &self.program.types;
        let int = types.as_int(ty);
        if let [relocation] = *object.relocations(offset, int.bytes.into())
            && has_pointer(types, ty, relocation.offset - offset, relocation.width)
            && let Some(address) = self.constant_address(&relocation, ty)
        {
            object.written.insert(offset);
            return address.code;
        }
        let bytes = object.bytes(offset, int.bytes.into()).iter().rev();
        let bits = bytes.fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        self.converted_constant(ty, bits).code
    }

    /// A constant that its context converts to `ty`.
    pub(crate) fn converted_constant(&mut self, ty: TypeId, bits: u64) -> Text {
        match self.program.types[ty] {
            Type::Int(int) => literal::converted(int, int.value(bits), Radix::Decimal),
            _ if bits == 0 => Text::atom("0"),
            _ => self.pointer_constant(ty, bits),
        }
    }

    pub(crate) fn pointer_constant(&mut self, ty: TypeId, bits: u64) -> Text {
        let address = literal::converted(IntType::unsigned(4), bits.into(), Radix::Hexadecimal);
        address.cast(&self.types.name(ty))
    }

    /// A global as an lvalue.
    pub(crate) fn global(&self, id: GlobalId) -> Text {
        match self.program.globals[id].bytes.split_last() {
            Some((_, characters)) if self.literals.contains(id) => {
                Text::atom(literal::string(characters))
            }
            _ => Text::atom(&self.names.globals[id].text),
        }
    }

    /// Whether C gives the address of a global, or of a part of it, a qualifier that the tree's
    /// pointers lack.
    pub(crate) fn is_qualified(&self, id: GlobalId) -> bool {
        let global = &self.program.globals[id];
        (global.read_only || global.volatile) && !self.literals.contains(id)
    }
}

/// Whether some part of `ty` is a pointer of `width` bytes at `offset`.
fn has_pointer(types: &Types, ty: TypeId, offset: u32, width: u8) -> bool {
    if offset >= types.size(ty) {
        return false;
    }
    match types[ty] {
        Type::Pointer { .. } => offset == 0 && types.size(ty) == u32::from(width),
        Type::Array { element, .. } => {
            has_pointer(types, element, offset % types.size(element), width)
        }
        Type::Record(record) => types.records[record].fields.iter().any(|field| {
            offset >= field.offset && has_pointer(types, field.ty, offset - field.offset, width)
        }),
        _ => false,
    }
}

/// A list in braces: on one line if it is short, and otherwise in filled lines.
fn braces(items: Vec<String>) -> String {
    let length: usize = items.iter().map(|item| item.len() + 2).sum();
    if length <= LINE_WIDTH * 2 / 3 {
        return format!("{{{}}}", items.join(", "));
    }
    let mut text = String::from("{");
    let mut column = LINE_WIDTH;
    for item in items {
        if column + item.len() >= LINE_WIDTH || item.starts_with('{') {
            text += "\n   ";
            column = 3;
        }
        text += &format!(" {},", item.replace('\n', "\n    "));
        column += item.len() + 2;
    }
    text + "\n}"
}
