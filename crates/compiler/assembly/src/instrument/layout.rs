//! The copy that addresses lead into. Its bytes are as far apart as in the image.

use lockstep_diagnostics::Span;
use lockstep_mcs51::{Instruction, Mnemonic, Operand};
use rustc_hash::FxHashSet;

use super::Instrumenter;
use crate::area::CODE;
use crate::operation::{Base, EntryKind, Operation, OperationKind, Piece, Target};
use crate::print::Printer;

const JUMP_BYTES: u32 = 3;

impl Instrumenter<'_> {
    /// Also gives [`super::Instrumented::cramped_entry`].
    pub fn layout(&self) -> (Vec<String>, Option<Span>) {
        let operations = &self.code.operations;
        let entrances = self.entrances();
        let named = self.named_in_layout();
        let (mut lines, mut cramped, mut is_pinned) = (Vec::new(), None, false);
        // The jump that has overwritten the current operation, and how far before it that starts.
        let mut jump: Option<(String, u32)> = None;
        for (index, operation) in operations.iter().enumerate() {
            if let OperationKind::Start(piece) = &operation.kind {
                let was_pinned = is_pinned;
                is_pinned = (self.surroundings.is_pinned)(operation.place);
                lines.extend(opening(piece, is_pinned, was_pinned));
                jump = None;
            }
            let label = self.layout_label(index);
            let is_named = named.contains(&operation.place) || self.is_translated(index);
            if let Some((start, offset)) = &jump {
                lines.extend(is_named.then(|| format!("{label} = {start}+{offset}")));
            } else if entrances.contains(&index) && self.has_room(index, &entrances) {
                lines.extend([format!("{label}:"), format!("ljmp {}", self.running_label(index))]);
                jump = Some((label, 0));
            } else {
                let is_lost = is_pinned && self.code.computed_jump.is_none();
                if is_lost && entrances.contains(&index) && self.is_foreign(operation) {
                    cramped.get_or_insert(operation.span);
                }
                lines.extend(is_named.then(|| format!("{label}:")));
                lines.extend(self.as_it_was(operation));
            }
            if let Some((_, offset)) = &mut jump {
                *offset += size(operation);
                if let Some(left_over) = offset.checked_sub(JUMP_BYTES) {
                    lines.extend((left_over > 0).then(|| format!(".ds {left_over}")));
                    jump = None;
                }
            }
        }
        lines.extend(is_pinned.then(|| format!(".area {CODE} (CODE)")));
        (lines, cramped)
    }

    fn is_foreign(&self, operation: &Operation) -> bool {
        let mut entries = self.code.entries.iter();
        entries.any(|it| it.place == operation.place && it.kind == EntryKind::Foreign)
    }

    fn taken_places(&self) -> impl Iterator<Item = u32> {
        let values = self.code.operations.iter().flat_map(Operation::values);
        values.filter_map(|value| match value.base {
            Some(Base::Place(place)) => Some(place),
            _ => None,
        })
    }

    fn named_in_layout(&self) -> FxHashSet<u32> {
        let operations = &self.code.operations;
        let mut named = FxHashSet::from_iter(self.taken_places());
        let entries = self.code.entries.iter();
        let entries = entries.filter(|it| self.has_full_layout || it.kind == EntryKind::Data);
        named.extend(entries.map(|entry| entry.place));
        if self.has_full_layout {
            named.extend(self.code.named_places());
            let readers = operations.iter().filter(|it| super::reads_beside_itself(it));
            named.extend(readers.map(|it| it.place));
            named.extend(self.data_calls.iter().map(|&call| operations[call + 1].place));
        }
        named
    }

    /// The instructions to which control may come by an address, and without a translator.
    fn entrances(&self) -> FxHashSet<usize> {
        let entries = self.code.entries.iter().filter(|entry| entry.kind != EntryKind::Data);
        let mut places = FxHashSet::from_iter(entries.map(|entry| entry.place));
        // Where code reads its own instructions, a jump in their place would change what it reads.
        let reads_code = |it: &Operation| it.mnemonic() == Some(Mnemonic::Movc);
        if !self.code.operations.iter().any(reads_code) {
            places.extend(self.taken_places());
        }
        let indices = places.into_iter().map(|place| self.flow.index(place));
        let is_instruction = |&index: &usize| self.code.operations[index].mnemonic().is_some();
        indices.filter(is_instruction).filter(|_| self.has_full_layout).collect()
    }

    /// Whether a jump at `start` would overwrite nothing that is read, or that control comes to.
    fn has_room(&self, start: usize, entrances: &FxHashSet<usize>) -> bool {
        let mut room = 0;
        for (index, operation) in self.code.operations.iter().enumerate().skip(start) {
            let is_needed = match &operation.kind {
                OperationKind::Data(bytes) | OperationKind::Undecoded(bytes) => !bytes.is_empty(),
                OperationKind::Start(_) => true,
                _ => index > start && entrances.contains(&index),
            };
            if is_needed || room >= JUMP_BYTES {
                break;
            }
            room += size(operation);
            if self.data_calls.contains(&index) {
                break;
            }
        }
        room >= JUMP_BYTES
    }

    fn as_it_was(&self, operation: &Operation) -> Vec<String> {
        use Mnemonic::{Acall, Ajmp, Lcall, Ljmp};
        let printer = Printer { spell: &|base| self.spell(base) };
        let (mnemonic, arguments, target) = match &operation.kind {
            OperationKind::Data(_) | OperationKind::Skip(1..) => {
                return printer.bytes(&operation.kind);
            }
            _ if !self.has_full_layout => return Vec::new(),
            OperationKind::Instruction(mnemonic, arguments, target) => {
                (*mnemonic, arguments, *target)
            }
            other => return printer.bytes(other),
        };
        let line = match (mnemonic, target) {
            (Ljmp | Lcall, Some(target)) => {
                printer.with_target(mnemonic, arguments, Some(self.destination(target)))
            }
            // They may be data that spells such an instruction.
            (Ajmp | Acall, Some(Target::Address(address))) => {
                let instruction = Instruction::new(mnemonic, [Operand::Target(address)]);
                let bytes = instruction.encode(address & !0x7ff).unwrap_or(vec![0; 2]);
                format!(".db {},{}", bytes[0], bytes[1])
            }
            (_, None | Some(Target::Pointer | Target::Stacked | Target::Computed { .. })) => {
                printer.instruction(mnemonic, arguments, target)
            }
            (_, Some(Target::Place(place)))
                if !matches!(mnemonic, Ajmp | Acall) && self.is_in_reach(operation, place) =>
            {
                printer.instruction(mnemonic, arguments, target)
            }
            // It might not reach from here. Only its size counts, since control is elsewhere.
            _ => format!(".ds {}", size(operation)),
        };
        vec![line]
    }

    /// Whether a relative branch gets to `place` in the layout.
    fn is_in_reach(&self, branch: &Operation, place: u32) -> bool {
        let (next, target) = (self.flow.index(branch.place) + 1, self.flow.index(place));
        let between = &self.code.operations[next.min(target)..next.max(target)];
        let mut distance = 0;
        between.iter().all(|operation| {
            distance += size(operation);
            distance <= i8::MAX as u32 && !matches!(operation.kind, OperationKind::Start(_))
        })
    }
}

fn opening(piece: &Piece, is_pinned: bool, was_pinned: bool) -> Vec<String> {
    match piece.address {
        _ if !is_pinned => Vec::from_iter(was_pinned.then(|| format!(".area {CODE} (CODE)"))),
        Some(address) => vec![".area CABS (ABS,CODE)".to_owned(), format!(".org {address:#x}")],
        None => {
            let alignment = (piece.alignment > 1).then(|| format!(".bndry {}", piece.alignment));
            [format!(".area {} (CODE)", piece.area)].into_iter().chain(alignment).collect()
        }
    }
}

fn size(operation: &Operation) -> u32 {
    match &operation.kind {
        OperationKind::Data(bytes) | OperationKind::Undecoded(bytes) => bytes.len() as u32,
        OperationKind::Skip(count) | OperationKind::Pad(count) => (*count).into(),
        OperationKind::Instruction(Mnemonic::Jmp, ..) => 1,
        _ => operation.likeness().map_or(0, |mut instruction| {
            instruction.operands.extend(operation.target().map(|_| Operand::Target(0)));
            instruction.form().expect("it has been checked").bytes.into()
        }),
    }
}
