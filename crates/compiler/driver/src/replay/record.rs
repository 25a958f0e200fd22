//! What the machine does, as one stream of records for each root.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use cranelift_entity::SecondaryMap;
use lockstep_joint::link::{Seen, Watch};
use lockstep_mcs51::sfr;
use lockstep_sim::Step;
use lockstep_source::{FuncId, LabelId, LabelKind, Role};

use crate::Build;

/// Records travel in chunks, and the machine runs only a few ahead, so memory stays small.
const CHUNK: usize = 4096;
const CHUNKS_AHEAD: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    Label(LabelId),
    /// A byte of a volatile read, or of what assembly gives.
    Read(u8),
    /// A byte of a volatile write, or of what assembly takes.
    Write(u8),
    /// The write of 0 by which a branch clears the bit that it has tested. It comes before the
    /// labels of that branch's arm, which the source crosses first.
    Clear,
    Halt(i16),
}

/// A record, and how many volatile accesses of all roots have come before it.
pub type Entry = (Record, u32);
pub type Chunk = Arc<[Entry]>;
/// The whole streams of a run.
pub type Tapes = SecondaryMap<FuncId, Vec<Chunk>>;

/// What else the crossing of a label means.
#[derive(Clone, Default)]
enum Meaning {
    #[default]
    Nothing,
    Starts(FuncId),
    /// Assembly takes the values of these registers.
    Inputs(Vec<u8>),
    Outputs(Vec<u8>),
}

#[derive(Clone, Default)]
struct Stream {
    records: Vec<Entry>,
    /// Those of calls that have interrupted the active one. They follow it in the stream.
    deferred: Vec<Entry>,
    readers: Vec<SyncSender<Chunk>>,
}

/// A root that has started and not returned.
struct Activation {
    root: FuncId,
    /// The depth of calls at its start.
    depth: usize,
    /// Its records, if it has interrupted itself.
    held: Option<Vec<Entry>>,
}

#[derive(Default)]
pub struct Recorder {
    meanings: SecondaryMap<LabelId, Meaning>,
    streams: SecondaryMap<FuncId, Stream>,
    active: Vec<Activation>,
    has_lost_reader: bool,
    accesses: u32,
    tapes: Option<Tapes>,
}

impl Recorder {
    pub fn new(build: &Build) -> Self {
        let program = &build.source;
        let mut meanings = SecondaryMap::new();
        for (id, label) in program.labels.iter().filter(|(_, it)| it.kind == LabelKind::Entry) {
            let function = &program.functions[label.function];
            if function.role == Role::Callback || function.thread == label.function {
                meanings[id] = Meaning::Starts(label.function);
            }
        }
        for assembly in build.lin().assemblies.values().map(|it| &it.assembly) {
            if let Some([start, end]) = assembly.boundary {
                meanings[start] = Meaning::Inputs(assembly.code.inputs().to_vec());
                meanings[end] = Meaning::Outputs(assembly.code.outputs().to_vec());
            }
        }
        Self { meanings, ..Self::default() }
    }

    /// Keeps all records, for stages that follow once the run has ended.
    pub fn with_tapes(self) -> Self {
        Self { tapes: Some(Tapes::new()), ..self }
    }

    pub fn accesses(&self) -> u32 {
        self.accesses
    }

    pub fn subscribe(&mut self, root: FuncId) -> Receiver<Chunk> {
        let (sender, receiver) = sync_channel(CHUNKS_AHEAD);
        self.streams[root].readers.push(sender);
        receiver
    }

    pub fn has_readers(&self) -> bool {
        self.tapes.is_some() || self.streams.values().any(|stream| !stream.readers.is_empty())
    }

    /// A stage stops reading only if it has found something wrong.
    pub fn has_lost_reader(&self) -> bool {
        self.has_lost_reader
    }

    /// `step` is the instruction before the label.
    pub fn label(&mut self, label: LabelId, depth: usize, step: Option<&Step>) {
        let meaning = self.meanings[label].clone();
        if let Meaning::Starts(root) = meaning {
            let held = self.active.iter().any(|it| it.root == root).then(Vec::new);
            self.active.push(Activation { root, depth, held });
        }
        self.push(Record::Label(label));
        let (record, registers): (fn(u8) -> Record, _) = match meaning {
            Meaning::Inputs(registers) => (Record::Write, registers),
            Meaning::Outputs(registers) => (Record::Read, registers),
            Meaning::Nothing | Meaning::Starts(_) => return,
        };
        for address in registers {
            self.push(record(step.map_or(0, |step| register(step, address))));
        }
    }

    pub fn access(&mut self, watch: Watch, step: &Step) {
        let value = |seen, bus: u8| match seen {
            Seen::Bus => bus,
            Seen::BusBit(bit) => bus >> bit & 1,
            Seen::Accumulator => step.registers.a,
        };
        if let Some(seen) = watch.read {
            let read = value(seen, step.last_read);
            self.push(Record::Read(read));
            if watch.clears && read != 0 {
                self.push(Record::Clear);
            }
        }
        if let Some(seen) = watch.write {
            let written = value(seen, step.last_written);
            self.push(Record::Write(written));
            if watch.rereads {
                self.push(Record::Read(written));
            }
        }
    }

    pub fn return_to(&mut self, depth: usize) {
        while let Some(Activation { root, held, .. }) = self.active.pop_if(|it| it.depth > depth) {
            let Stream { records, deferred, .. } = &mut self.streams[root];
            match held {
                Some(held) => deferred.extend(held),
                None => records.append(deferred),
            }
        }
    }

    pub fn halt(&mut self, result: i16) {
        self.push(Record::Halt(result));
    }

    /// Ends every stream.
    pub fn finish(mut self) -> Tapes {
        for root in self.streams.keys() {
            self.flush(root);
        }
        self.tapes.unwrap_or_default()
    }

    fn push(&mut self, record: Record) {
        let record = (record, self.accesses);
        self.accesses = self.accesses.wrapping_add((!matches!(record.0, Record::Label(_))).into());
        let Some(&mut Activation { root, ref mut held, .. }) = self.active.last_mut() else {
            return;
        };
        if let Some(held) = held {
            return held.push(record);
        }
        self.streams[root].records.push(record);
        if self.streams[root].records.len() >= CHUNK {
            self.flush(root);
        }
    }

    fn flush(&mut self, root: FuncId) {
        let Stream { records, readers, .. } = &mut self.streams[root];
        let chunk: Chunk = records.drain(..).collect();
        for reader in readers {
            self.has_lost_reader |= reader.send(chunk.clone()).is_err();
        }
        if let Some(tapes) = &mut self.tapes {
            tapes[root].push(chunk);
        }
    }
}

fn register(step: &Step, address: u8) -> u8 {
    let [low, high] = step.registers.dptr.to_le_bytes();
    match address {
        sfr::DPL => low,
        sfr::DPH => high,
        sfr::B => step.registers.b,
        number => step.bank[usize::from(number)],
    }
}
