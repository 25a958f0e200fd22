//! Copies and fills: a few moves if they are short, and a loop if not.

use lockstep_source::construct::{binary, read, with_constant};
use lockstep_source::{BinaryOp, Comparison, Expr, ExprKind, IntType, StmtKind};

use super::access::Target;
use super::body::Body;
use crate::demand::{constant, count_bytes};
use crate::facts::Side;
use crate::ir::Op;
use crate::narrow::Window;
use crate::plan::{Arm, Home, Object, Plan, Role};
use crate::value::Base;

/// Up to this many bytes move at once.
const WORD: u64 = 4;

/// What a copy or a fill writes.
enum Source {
    Memory(Target),
    Byte(Expr),
}

impl Body<'_, '_> {
    pub(super) fn bulk(&mut self, at: usize, from: Option<Target>, to: Target) {
        let op = &self.function.code[at].op;
        let source = match (op, from) {
            (&Op::Fill { byte, .. }, _) => {
                let byte = self.expr(byte, 1);
                Source::Byte(self.simple(byte))
            }
            (_, from) => Source::Memory(self.settled(from.expect("a copy has a source"))),
        };
        let to = self.settled(to);
        let node = op.count().expect("it is a copy or a fill");
        let Some(count) = constant(self.instance, self.function, node) else {
            let count = self.expr(node, count_bytes(self.instance, self.function, node));
            let count = self.simple(count);
            return self.in_loop(at, &source, &to, count);
        };
        let is_unrolled = match self.emitter.plan {
            Plan::Objects(objects) => objects.unrolled.contains(&(self.id, at)),
            Plan::Linear(_) => count <= 2 * WORD,
        };
        if is_unrolled {
            self.unrolled(at, &source, &to, count);
        } else if self.may_overlap(at) || !self.at_once(&source, &to, count) {
            let count = self.constant(count, Window::spanning(0, count));
            self.in_loop(at, &source, &to, count);
        }
    }

    /// With an address that costs nothing to use again.
    fn settled(&mut self, target: Target) -> Target {
        match target {
            Target::Varying { address, arms, is_tested } => {
                Target::Varying { address: self.simple(address), arms, is_tested }
            }
            Target::Linear(address) => Target::Linear(self.simple(address)),
            fixed => fixed,
        }
    }

    fn may_overlap(&self, at: usize) -> bool {
        self.site(at, Side::Read)
            .zip(self.site(at, Side::Write))
            .is_some_and(|(from, to)| from.overlaps(to))
    }

    fn unrolled(&mut self, at: usize, source: &Source, to: &Target, count: u64) {
        let site = &self.instance.sites[&(at, Side::Write)];
        let is_read_anyway = self.site(at, Side::Read).is_some_and(|it| !it.external.is_empty());
        let needed = Vec::from_iter(
            (0..count).filter(|&it| is_read_anyway || self.emitter.demand.needs(site, it)),
        );
        let starts_part = |offset: u64| match *to {
            Target::Fixed(base, start) => self
                .objects()
                .extents(base, start + offset, start + offset + 1)
                .any(|it| it.start == start + offset),
            _ => false,
        };
        let is_scalar = |offset: u64| match *to {
            Target::Fixed(base, start) => {
                let mut extents = self.objects().extents(base, start + offset, start + offset + 1);
                extents.any(|it| self.objects().objects[it.object].role == Role::Scalar)
            }
            _ => false,
        };
        let mut chunks = Vec::new();
        for mut run in needed.chunk_by(|&last, &next| next == last + 1 && !starts_part(next)) {
            while let [offset, ..] = *run {
                let most = if is_scalar(offset) { 2 * WORD } else { WORD };
                let bytes = 1 << run.len().min(most as usize).ilog2();
                chunks.push((offset, bytes as u8));
                run = &run[bytes..];
            }
        }
        let mut waiting = Vec::new();
        for (offset, bytes) in chunks {
            let value = match source {
                Source::Memory(from) => {
                    let from = self.moved(from, offset);
                    self.load(&from, bytes)
                }
                Source::Byte(byte) => self.repeated(byte.clone(), bytes),
            };
            let to = self.moved(to, offset);
            if self.may_overlap(at) || is_read_anyway {
                waiting.push((to, self.copied(value)));
            } else {
                self.store(&to, value);
            }
        }
        waiting.into_iter().for_each(|(to, value)| self.store(&to, value));
    }

    fn repeated(&mut self, byte: Expr, bytes: u8) -> Expr {
        let wide = self.cast(byte, IntType::unsigned(bytes));
        let shifted = (1..bytes)
            .map(|it| with_constant(self.types(), BinaryOp::Shl, wide.clone(), 8 * u64::from(it)));
        shifted.fold(wide.clone(), |all, next| binary(self.types(), BinaryOp::Or, all, next))
    }

    /// Returns whether one statement can do it.
    fn at_once(&mut self, source: &Source, to: &Target, count: u64) -> bool {
        let ty = self.array_type(count);
        let Some(to) = self.only_place(to, ty) else { return false };
        let statement = match source {
            Source::Memory(from) => {
                self.only_place(from, ty).map(|from| StmtKind::Copy { to, from })
            }
            Source::Byte(byte) => {
                matches!(byte.kind, ExprKind::Const(0)).then_some(StmtKind::Clear(to))
            }
        };
        statement.map(|it| self.emit(it)).is_some()
    }

    fn in_loop(&mut self, at: usize, source: &Source, to: &Target, count: Expr) {
        let bytes = self.types().size(count.ty) as u8;
        let to = self.varying(at, Side::Write, to);
        let from = if let Source::Memory(from) = source {
            Some(self.varying(at, Side::Read, from))
        } else {
            None
        };
        let is_downwards = match &from {
            Some(from) if self.may_overlap(at) => self.is_downwards(at, from, &to),
            _ => self.constant(0, 1),
        };
        let (done, zero) = (self.temporary(count.ty), self.constant(0, bytes));
        self.emit(StmtKind::Assign(self.local(done), zero));
        let (body, ()) = self.nested(|this| {
            let done = this.local(done);
            let goes_on = this.compare(Comparison::Lt, read(done.clone()), count.clone());
            this.choose(goes_on, |_| {}, |this| this.emit(StmtKind::Break));
            let left = binary(this.types(), BinaryOp::Sub, count, read(done.clone()));
            let from_end = this.plus(left, u64::MAX);
            let step = match is_downwards.kind {
                ExprKind::Const(0) => read(done.clone()),
                _ => {
                    let step = this.temporary(done.ty);
                    let set = |value| {
                        move |this: &mut Self| this.emit(StmtKind::Assign(this.local(step), value))
                    };
                    this.choose(is_downwards, set(from_end), set(read(done.clone())));
                    read(this.local(step))
                }
            };
            let value = match (source, &from) {
                (Source::Byte(byte), _) => byte.clone(),
                (_, from) => {
                    let from = this.stepped(from.as_ref().expect("a copy has a source"), &step);
                    this.load(&from, 1)
                }
            };
            let to = this.stepped(&to, &step);
            this.store(&to, value);
            let next = this.plus(read(done.clone()), 1);
            this.emit(StmtKind::Assign(done, next));
        });
        self.emit(StmtKind::Loop(body));
    }

    /// A loop steps even from a fixed start.
    fn varying(&mut self, at: usize, side: Side, target: &Target) -> Target {
        let Target::Fixed(base, start) = *target else { return target.clone() };
        let bytes =
            self.emitter.plan.address_bytes(self.site(at, Side::Read), self.site(at, Side::Write));
        let arms: Vec<Arm> = self.objects().arms(&self.instance.sites[&(at, side)]);
        Target::Varying {
            address: self.constant(self.objects().number(base, start), bytes),
            arms,
            is_tested: false,
        }
    }

    fn is_downwards(&mut self, at: usize, from: &Target, to: &Target) -> Expr {
        let [from_starts, to_starts] =
            [Side::Read, Side::Write].map(|side| &self.instance.sites[&(at, side)].starts);
        if let Some(is_higher) =
            to_starts.compare(Comparison::Gt, IntType::unsigned(8), from_starts).as_number()
        {
            return self.constant(is_higher, 1);
        }
        let [from, to] = [from, to].map(|target| match target {
            Target::Varying { address, .. } | Target::Linear(address) => address.clone(),
            Target::Fixed(..) => unreachable!("it has been made to vary"),
        });
        let is_higher = self.compare(Comparison::Gt, to, from);
        self.simple(is_higher)
    }

    fn stepped(&mut self, target: &Target, step: &Expr) -> Target {
        let mut target = target.clone();
        if let Target::Varying { address, .. } | Target::Linear(address) = &mut target {
            let step = self.cast(step.clone(), self.types().as_int(address.ty));
            *address = self.sum(BinaryOp::Add, step, address.clone());
        }
        target
    }

    /// The analysis takes a frame to start as zeros, which shows only where it is read too early.
    pub(super) fn clear_fresh_bytes(&mut self) {
        let base = Base::Frame(self.id);
        let is_needed = |byte: &&u64| self.emitter.demand.needed.contains(&(base, **byte));
        let fresh = Vec::from_iter(self.instance.fresh.iter().filter(is_needed).copied());
        let (Some(&first), Some(&last)) = (fresh.first(), fresh.last()) else { return };
        for extent in self.objects().extents(base, first, last + 1) {
            let inside = Vec::from_iter(
                fresh.iter().copied().filter(|it| (extent.start..extent.end).contains(it)),
            );
            let (Some(&start), Some(&last)) = (inside.first(), inside.last()) else { continue };
            let Object { role, ref home, .. } = self.objects().objects[extent.object];
            if matches!(home, Home::Shared(_)) && self.emitter.facts.is_first(self.id) {
                continue;
            }
            if role == Role::Scalar {
                let (place, zero) = (
                    self.object(extent.object),
                    self.constant(0, (extent.end - extent.start) as u8),
                );
                self.emit(StmtKind::Assign(place, zero));
            } else {
                let ty = self.array_type(last + 1 - start);
                let place = self.in_extent(extent, start, ty);
                self.emit(StmtKind::Clear(place));
            }
        }
    }
}
