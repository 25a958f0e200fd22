//! The globals and locals of the output. Each exists from its first use.

use lockstep_source::{Global, GlobalId, IntType, Local, Place, PlaceKind, Space, Type, TypeId};

use super::body::Body;
use crate::plan::{Home, Object, ObjectId, Plan, Role};

pub const EA: u16 = 0xaf;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stored {
    /// A global of the input.
    Given(GlobalId),
    Object(ObjectId),
    /// The bit that enables interrupts.
    Switch,
    /// Linear memory as one array, and the first values of one of its segments.
    Memory,
    Segment(usize),
    /// It keeps the compiler's own objects away from a device that has these addresses.
    Device(u64, u64),
}

impl Body<'_, '_> {
    pub(super) fn stored(&mut self, key: Stored, make: impl FnOnce(&mut Self) -> Global) -> Place {
        let id = self.emitter.globals.get(&key).copied().unwrap_or_else(|| {
            let global = make(self);
            let id = self.program().globals.push(global);
            *self.emitter.globals.entry(key).or_insert(id)
        });
        let Global { ty, volatile, .. } = self.emitter.output.program.globals[id];
        Place { kind: PlaceKind::Global(id), ty, volatile, span: self.span }
    }

    pub(super) fn given(&mut self, id: GlobalId) -> Place {
        let input = self.emitter.prepared.input;
        let mut global = input.program.globals[id].clone();
        if global.space == Some(Space::Bit) && global.address == Some(EA) {
            return self.switch();
        }
        if let Plan::Linear(linear) = self.emitter.plan
            && input.memory.stack_pointer() == Some(id)
        {
            global.bytes = (linear.stack_top as u32).to_le_bytes().into();
            global.is_per_thread = true;
        }
        self.stored(Stored::Given(id), |_| global)
    }

    pub(super) fn switch(&mut self) -> Place {
        self.stored(Stored::Switch, |this| Global {
            space: Some(Space::Bit),
            address: Some(EA),
            has_first_value: false,
            volatile: true,
            ..Global::variable("EA".to_owned(), this.ty(1), vec![0], this.span)
        })
    }

    pub(super) fn array_type(&mut self, length: u64) -> TypeId {
        let element = self.ty(1);
        self.program().types.intern(Type::Array { element, length: length as u32 })
    }

    pub(super) fn array(&mut self, name: String, bytes: Vec<u8>) -> Global {
        Global::variable(name, self.array_type(bytes.len() as u64), bytes, self.span)
    }

    pub(super) fn object(&mut self, id: ObjectId) -> Place {
        let Object { size, role, ref home } = self.objects().objects[id];
        let ty = match role {
            Role::Scalar => self.program().types.int(IntType::unsigned(size as u8)),
            Role::Array | Role::Table => self.array_type(size),
        };
        let (span, input) = (self.span, self.emitter.prepared.input);
        match *home {
            Home::Local(_, offset) => {
                let new = || {
                    self.locals.push(Local {
                        name: format!("frame_{offset}"),
                        ..Local::temporary(ty, span)
                    })
                };
                let local = *self.frame.entry(id).or_insert_with(new);
                self.local(local)
            }
            Home::Static(address) => self.stored(Stored::Object(id), |_| {
                let bytes = (address..address + size).map(|it| input.memory.first_byte(it as u32));
                let variable = Global::variable(
                    input.memory.name_at(address as u32),
                    ty,
                    bytes.collect(),
                    span,
                );
                Global { read_only: role == Role::Table, ..variable }
            }),
            Home::Shared(ref frames) => self.stored(Stored::Object(id), |this| {
                let owner =
                    &input.program.functions[this.emitter.facts.instances[frames[0]].function];
                Global::variable(
                    format!("{}.frame", owner.name),
                    ty,
                    vec![0; size as usize],
                    owner.span,
                )
            }),
        }
    }
}
