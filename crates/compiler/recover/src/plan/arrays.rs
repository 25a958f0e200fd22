//! Makes an array of the bytes that an access reaches through an address that varies.

use std::collections::{BTreeMap, BTreeSet};

use super::objects::{Home, Object, Objects, Role};
use super::pool;
use crate::demand::{Demand, constant};
use crate::execute::Statics;
use crate::facts::{Facts, InstanceId, Side, Site};
use crate::input::Segment;
use crate::ir::Op;
use crate::value::{Base, Piece};
use crate::{Obstacle, Prepared, Unrecovered};

/// A copy or a fill of at most this many bytes is unrolled, wherever it goes.
const SMALL_BULK: u64 = 8;
/// Likewise for so many needed bytes, if its addresses are constants.
const FIXED_BULK: usize = 16;
/// Unused bytes between two parts of an access are kept if they cost less than a branch would.
const TABLE_GAP: u64 = 24;
const RAM_GAP: u64 = 6;
/// Where the end of the statics is not on record, an address so far beyond the others may be a device's.
const DEVICE_GAP: u64 = 1024;

/// A live access.
pub(super) struct Use<'a> {
    pub instance: InstanceId,
    pub at: usize,
    pub side: Side,
    pub site: &'a Site,
}

pub(super) fn uses<'a>(facts: &'a Facts, demand: &Demand) -> Vec<Use<'a>> {
    let mut uses = Vec::new();
    for (instance, own) in &facts.instances {
        let live = own.sites.iter().filter(|((at, _), _)| demand.instances[instance].accesses(*at));
        uses.extend(live.map(|(&(at, side), site)| Use { instance, at, side, site }));
    }
    uses
}

/// Disjoint runs of bytes: the end of each, by its start.
#[derive(Clone, Default)]
pub(super) struct Runs(pub BTreeMap<(Base, u64), u64>);

impl Runs {
    /// Joins it with those that are less than `gap` away. With 0, those that overlap it.
    pub fn add(&mut self, base: Base, mut start: u64, mut end: u64, gap: u64) {
        while let Some((&(_, first), &last)) =
            self.0.range((base, 0)..(base, end + gap)).next_back()
            && last + gap > start
        {
            self.0.remove(&(base, first));
            (start, end) = (start.min(first), end.max(last));
        }
        self.0.insert((base, start), end);
    }

    /// The start of the last one that has any byte from `start` up to `end`.
    pub fn find(&self, base: Base, start: u64, end: u64) -> Option<u64> {
        let (&(_, first), &last) = self.0.range((base, 0)..(base, end)).next_back()?;
        (last > start).then_some(first)
    }

    pub fn of<'a>(sites: impl Iterator<Item = &'a Site>, gap: u64) -> Self {
        let mut runs = Self::default();
        sites
            .flat_map(|site| site.bytes.pieces())
            .for_each(|it| runs.add(it.base, it.low, it.high + 1, gap));
        runs
    }
}

impl Objects {
    pub fn arrays(
        prepared: &Prepared,
        facts: &Facts,
        demand: &Demand,
        statics: Statics,
    ) -> Result<Self, Unrecovered> {
        let mut objects = Self::default();
        let uses = uses(facts, demand);
        check_for_devices(prepared, facts, statics)?;
        let mut indexed = Vec::new();
        for it in &uses {
            let op = &prepared.functions[facts.instances[it.instance].function].code[it.at].op;
            let is_bulk = op.count().is_some() || matches!(op, Op::Lend(..));
            let is_unrolled = is_bulk && unrolls(prepared, facts, demand, it);
            objects.unrolled.extend(is_unrolled.then_some((it.instance, it.at)));
            indexed.extend(
                (it.site.fixed().is_none() || (is_bulk && !is_unrolled)).then_some(it.site),
            );
        }
        let written =
            Runs::of(uses.iter().filter(|it| it.side == Side::Write).map(|it| it.site), 0);
        let boundary = end_of_constants(prepared, facts, &uses, &written);
        let mut runs = hulls(&indexed, boundary);
        let top = runs
            .0
            .range(..(Base::Number, u64::MAX))
            .map(|(_, &end)| end)
            .fold(statics.start, u64::max);
        let top = top.max(prepared.input.memory.segments_end().into());
        pool::lay_out(&mut objects, prepared, facts, &indexed, &mut runs, top);
        for ((base, start), end) in runs.0 {
            let is_constant = base == Base::Number && written.find(base, start, end).is_none();
            let role = if is_constant { Role::Table } else { Role::Array };
            objects.place(facts, &uses, base, (start, end), role);
        }
        Ok(objects)
    }

    /// Gives some bytes an object. Frames that are never active at once may share one.
    pub(super) fn place(
        &mut self,
        facts: &Facts,
        uses: &[Use],
        base: Base,
        (start, end): (u64, u64),
        role: Role,
    ) {
        let size = end - start;
        let bytes = Piece::new(base, start, end - 1, 1).into();
        let is_foreign =
            |it: &Use| Base::Frame(it.instance) != base && !it.site.bytes.meet(&bytes).is_empty();
        let is_cleared_by_start_up = |id: InstanceId| {
            role == Role::Array
                && facts.is_first(id)
                && facts.instances[id].fresh.range(start..end).next().is_some()
        };
        let is_kept = !facts.kept.meet(&bytes).is_empty();
        let home = match base {
            Base::Number => Home::Static(start),
            Base::Frame(id)
                if is_kept || uses.iter().any(is_foreign) || is_cleared_by_start_up(id) =>
            {
                Home::Shared(vec![id])
            }
            Base::Frame(id) => Home::Local(id, start),
        };
        let free =
            self.objects.iter_mut().filter_map(|(id, object)| match (&mut object.home, &home) {
                (Home::Shared(frames), Home::Shared(own))
                    if object.role == role && (role == Role::Array || object.size == size) =>
                {
                    frames.iter().all(|&it| can_overlay(facts, it, own[0])).then_some((
                        id,
                        frames,
                        &mut object.size,
                        own[0],
                    ))
                }
                _ => None,
            });
        let object = match free.filter(|_| !is_kept).min_by_key(|it| it.2.abs_diff(size)) {
            Some((id, frames, room, own)) => {
                frames.push(own);
                *room = size.max(*room);
                id
            }
            None => self.objects.push(Object { size, role, home }),
        };
        self.add(base, (start, end), object, 0);
    }
}

pub(super) fn can_overlay(facts: &Facts, first: InstanceId, second: InstanceId) -> bool {
    let (ours, theirs) = (&facts.instances[first], &facts.instances[second]);
    first != second
        && ours.threads == theirs.threads
        && !ours.callers.contains(second)
        && !theirs.callers.contains(first)
}

fn unrolls(prepared: &Prepared, facts: &Facts, demand: &Demand, bulk: &Use) -> bool {
    let instance = &facts.instances[bulk.instance];
    let function = &prepared.functions[instance.function];
    let op = &function.code[bulk.at].op;
    let Some(count) = op.count().and_then(|count| constant(instance, function, count)) else {
        return false;
    };
    let to = &instance.sites[&(bulk.at, Side::Write)];
    let are_fixed =
        op.addresses().all(|(side, _)| instance.sites[&(bulk.at, side)].fixed().is_some());
    count <= SMALL_BULK
        || (are_fixed && (0..count).filter(|&it| demand.needs(to, it)).count() <= FIXED_BULK)
}

/// Linkers put the constants first. An access that may reach both those and variables chooses there.
fn end_of_constants(prepared: &Prepared, facts: &Facts, uses: &[Use], written: &Runs) -> u64 {
    let memory = &prepared.input.memory;
    let is_unwritten = |&end: &u64| written.find(Base::Number, 0, end).is_none();
    let boundary = |segment: &Segment| {
        let end = u64::from(segment.end());
        // The last word may go on in zeros that the segment leaves out.
        let mut ends =
            [1, 2, 4, 8].map(|it| end.next_multiple_of(it)).into_iter().filter(is_unwritten);
        let clean = ends.find(|&end| !uses.iter().any(|it| may_span(prepared, facts, it, end)));
        clean.or(Some(end).filter(|end| segment.is_whole && is_unwritten(end)))
    };
    let segments = memory.segments.iter().filter(|_| memory.linked.is_some());
    segments.filter_map(boundary).max().unwrap_or(0)
}

/// Whether one move of an access may have bytes on both sides of `boundary`.
fn may_span(prepared: &Prepared, facts: &Facts, access: &Use, boundary: u64) -> bool {
    let instance = &facts.instances[access.instance];
    let function = &prepared.functions[instance.function];
    let bytes = match function.code[access.at].op {
        Op::Load(var, _) => function.variables[var].int.bytes.into(),
        Op::Lend(..) => boundary,
        // Any other copy goes a byte at a time.
        Op::Copy { count, .. } => {
            constant(instance, function, count).filter(|&it| it <= SMALL_BULK).unwrap_or(1)
        }
        _ => 1,
    };
    let mut starts = access.site.starts.pieces().iter().filter(|it| it.base == Base::Number);
    starts.any(|it| it.within((boundary + 1).saturating_sub(bytes), boundary - 1).is_some())
}

/// Each site gets one run in each frame, and in the statics as few as the gaps allow.
fn hulls(indexed: &[&Site], boundary: u64) -> Runs {
    let parts = |site: &Site| {
        let split = |&piece: &Piece| match (piece.base, boundary.checked_sub(1)) {
            (Base::Number, Some(last)) => [piece.within(0, last), piece.within(boundary, u64::MAX)],
            _ => [Some(piece), None],
        };
        Vec::from_iter(site.bytes.pieces().iter().flat_map(split).flatten())
    };
    let is_constant = |piece: &Piece| piece.base == Base::Number && piece.low < boundary;
    let mut near = [Runs::default(), Runs::default()];
    for piece in indexed.iter().flat_map(|site| parts(site)) {
        let gap = match piece.base {
            Base::Number if is_constant(&piece) => TABLE_GAP,
            Base::Number => RAM_GAP,
            Base::Frame(_) => u32::MAX.into(),
        };
        near[usize::from(is_constant(&piece))].add(piece.base, piece.low, piece.high + 1, gap + 1);
    }
    let cluster = |piece: &Piece| {
        let runs = &near[usize::from(is_constant(piece))];
        (piece.base, runs.find(piece.base, piece.low, piece.low + 1))
    };
    let mut runs = Runs::default();
    for site in indexed {
        for group in parts(site).chunk_by(|first, second| cluster(first) == cluster(second)) {
            runs.add(group[0].base, group[0].low, group[group.len() - 1].high + 1, 0);
        }
    }
    runs
}

/// Without the end of the statics, only their nearness tells zeroed ones from a device's registers.
fn check_for_devices(
    prepared: &Prepared,
    facts: &Facts,
    statics: Statics,
) -> Result<(), Unrecovered> {
    if statics.is_end_known || !statics.is_linked {
        return Ok(());
    }
    let mut pieces = BTreeSet::new();
    for (id, instance) in &facts.instances {
        for (&(at, _), site) in &instance.sites {
            pieces.extend(
                site.bytes
                    .pieces()
                    .iter()
                    .filter(|it| it.base == Base::Number)
                    .map(|&it| (it, id, at)),
            );
        }
    }
    let mut end = statics.start.max(prepared.input.memory.segments_end().into());
    for (piece, id, at) in pieces {
        if piece.low > end + DEVICE_GAP && piece.low <= u16::MAX.into() {
            let span = prepared.functions[facts.instances[id].function].code[at].span;
            return Err(Unrecovered { obstacle: Obstacle::UnknownAddress, span: Some(span) });
        }
        end = end.max(piece.high + 1);
    }
    Ok(())
}
