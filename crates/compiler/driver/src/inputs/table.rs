//! Which reads and interrupts of a build are inputs, and how sure it is that the world sets them.

use std::collections::{BTreeMap, BTreeSet};

use lockstep_mcs51::sfr;
use lockstep_sim::{Cell, LAST_INTERRUPT, PORTS};
use lockstep_source::layout::Home;
use lockstep_source::{GlobalId, Space, Symbol};

use super::Key;
use crate::Build;
use crate::machine::{bank_register, reads_through_library};

const SCON: u8 = 0x98;
const TI: u8 = 1;
const TCON: u8 = 0x88;
/// TL0, TL1, TH0 and TH1.
const COUNTS: [u8; 4] = [0x8a, 0x8b, 0x8c, 0x8d];
const EXTERNAL_INTERRUPTS: [u8; 2] = [0, 2];
const SERIAL_INTERRUPT: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// A pin, or the serial port's receiver: the world can give it any value at any time.
    Sure,
    /// Hardware or a debugger may change it, but perhaps not to every value.
    Doubtful,
    /// C lets it change, but in all likelihood it holds what the program or the model has stored.
    Stored,
}

pub struct Inputs {
    /// The bytes and bits of volatile objects, with their names.
    objects: BTreeMap<Key, (String, Trust)>,
    /// The bits of each register that hardware sets.
    registers: BTreeMap<u8, u8>,
    /// Whether a device may lie at each external address.
    devices: Vec<bool>,
    pub interrupts: BTreeMap<u8, Trust>,
    /// The library reads the serial port, and never waits for it.
    pub is_serial_instant: bool,
    pub has_classic_serial: bool,
}

impl Inputs {
    pub fn of(build: &Build) -> Self {
        let has_classic_serial = build.target.setup().core.has_register(sfr::SBUF);
        let trust = |number| match number {
            _ if !has_classic_serial => Trust::Doubtful,
            _ if EXTERNAL_INTERRUPTS.contains(&number) => Trust::Sure,
            // Bytes that come and go raise it by themselves.
            SERIAL_INTERRUPT => Trust::Stored,
            _ => Trust::Doubtful,
        };
        let vectors = build.source.handlers.iter().filter_map(|handler| handler.vector);
        let touches_hardware = build.marked.touches_hardware;
        Self {
            objects: objects(build),
            registers: if touches_hardware { registers(build) } else { BTreeMap::new() },
            devices: if touches_hardware { devices(build) } else { Vec::new() },
            interrupts: vectors
                .filter(|&it| it <= LAST_INTERRUPT)
                .map(|it| (it, trust(it)))
                .collect(),
            is_serial_instant: reads_through_library(build),
            has_classic_serial,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.registers.is_empty() && !self.is_serial_instant
    }

    pub fn cells(&self) -> Vec<Cell> {
        let devices = (0..=u16::MAX).zip(&self.devices).filter(|(_, is_device)| **is_device);
        let registers = self.registers.keys().map(|&address| Cell::Sfr(address));
        let serial = [Key::SBUF, Key::RI].iter().filter(|_| self.is_serial_instant);
        let objects = self.objects.keys().chain(serial).map(|key| key.cell);
        objects
            .chain(registers)
            .chain(devices.map(|(address, _)| Cell::External(address)))
            .collect()
    }

    /// None if it is no input. Otherwise also the bits that may be chosen.
    pub fn trust(&self, key: Key) -> Option<(Trust, u8)> {
        match key.cell {
            _ if let Some(&(_, trust)) = self.objects.get(&key) => Some((trust, key.mask())),
            _ if self.is_serial_instant && [Key::SBUF, Key::RI].contains(&key) => {
                Some((Trust::Sure, key.mask()))
            }
            Cell::Sfr(address) => {
                let free = self.registers.get(&address)? >> key.bit.unwrap_or(0) & key.mask();
                let trust = match address {
                    _ if PORTS.contains(&address) => Trust::Sure,
                    _ if !self.has_classic_serial => Trust::Doubtful,
                    sfr::SBUF => Trust::Sure,
                    // The model has these flags. Other values only shorten a wait for TI.
                    SCON if key.bit != Some(TI)
                        || self.interrupts.contains_key(&SERIAL_INTERRUPT) =>
                    {
                        Trust::Stored
                    }
                    _ => Trust::Doubtful,
                };
                (free != 0).then_some((trust, free))
            }
            Cell::External(address) if self.devices.get(usize::from(address)) == Some(&true) => {
                Some((Trust::Doubtful, 0xff))
            }
            Cell::Internal(_) | Cell::External(_) => None,
        }
    }

    pub fn has_serial_handler(&self) -> bool {
        self.has_classic_serial && self.interrupts.contains_key(&SERIAL_INTERRUPT)
    }

    /// An object has its own name, since its address changes from build to build.
    pub fn name(&self, key: Key) -> String {
        let bit = key.bit.map_or(String::new(), |bit| format!(".{bit}"));
        match key.cell {
            _ if let Some((name, _)) = self.objects.get(&key) => name.clone(),
            _ if key == Key::SBUF && (self.has_classic_serial || self.is_serial_instant) => {
                "serial input".to_owned()
            }
            Cell::Sfr(address) | Cell::Internal(address) => format!("SFR.{address:#04x}{bit}"),
            Cell::External(address) => format!("XRAM.{address:#06x}"),
        }
    }

    pub fn by_name(&self) -> BTreeMap<String, Key> {
        let keys = self.cells().into_iter().flat_map(|cell| {
            let bits = if let Cell::External(_) = cell { 0..0 } else { 0..8 };
            bits.map(Some).chain([None]).map(move |bit| Key { cell, bit })
        });
        keys.filter(|&key| self.trust(key).is_some()).map(|key| (self.name(key), key)).collect()
    }
}

fn objects(build: &Build) -> BTreeMap<Key, (String, Trust)> {
    let (mut objects, mut names) = (BTreeMap::new(), BTreeSet::new());
    for (id, global) in &build.source.globals {
        let home = build.back.linked.layout.source.homes.get(&Symbol::Global(id));
        let (Some(trust), Some(&Home::Fixed(space, start))) = (trust_of(build, id), home) else {
            continue;
        };
        // Static objects may share a name.
        let numbered = (2..).map(|number| format!("{}#{number}", global.name));
        let mut candidates = [global.name.clone()].into_iter().chain(numbered);
        let name = candidates.find(|name| names.insert(name.clone())).unwrap_or_default();
        let size = build.source.types.size(global.ty);
        for offset in 0..size {
            let address = start.wrapping_add(offset as u16);
            let key = match space {
                Space::Data | Space::Idata => Key::byte(Cell::Internal(address as u8)),
                Space::Pdata | Space::Xdata => Key::byte(Cell::External(address)),
                Space::Bit if address < 0x80 => Key {
                    cell: Cell::Internal(0x20 + address as u8 / 8),
                    bit: Some(address as u8 % 8),
                },
                Space::Bit | Space::Sfr | Space::Code => continue,
            };
            let name = if size == 1 { name.clone() } else { format!("{name}+{offset}") };
            objects.insert(key, (name, trust));
        }
    }
    objects
}

fn trust_of(build: &Build, id: GlobalId) -> Option<Trust> {
    let (pointers, global) = (build.pointers.as_ref()?, &build.source.globals[id]);
    let (types, number) = (&build.source.types, pointers.number(Symbol::Global(id)));
    // An arbitrary pointer would only show faults that are none.
    if types.any_part(global.ty, &|it| types.pointee(it).is_some()) {
        return None;
    }
    // A plain read would not see the value that a volatile one has been given.
    if build.marked.cached.contains(number) {
        return None;
    }
    let is_external = global.space.map(Space::memory) == Some(Space::Xdata);
    let is_written = pointers.written.contains(number);
    if build.marked.plain.contains(number) {
        // Hardware may fill such a buffer by DMA.
        let is_buffer = is_external && pointers.changed_from_outside.contains(number);
        return is_buffer.then_some(Trust::Stored);
    }
    if is_external && global.address.is_some() || !is_written && !build.has_assembly() {
        return Some(Trust::Doubtful);
    }
    // With a handler or assembly, the program itself is why the object is volatile.
    (!build.has_interrupts() && !build.has_assembly()).then_some(Trust::Stored)
}

fn registers(build: &Build) -> BTreeMap<u8, u8> {
    let setup = build.target.setup();
    let mut steering = vec![bank_register(&build.back.linked.image).unwrap_or(setup.bank_register)];
    steering.retain(|_| build.back.linked.image.bytes.len() > 1 << 16);
    steering.extend(setup.page_register.filter(|it| !PORTS.contains(it)));
    if let Some(second) = build.target.core.second_dptr {
        steering.extend(second.bytes.into_iter().flatten().chain([second.selector]));
    }
    let is_classic = setup.core.has_register(sfr::SBUF);
    let free = |address| match address {
        _ if steering.contains(&address) => 0,
        _ if !setup.core.has_register(address) || PORTS.contains(&address) => 0xff,
        _ if !is_classic => 0,
        _ if COUNTS.contains(&address) || address == sfr::SBUF => 0xff,
        // RB8, TI and RI.
        SCON => 0x07,
        // TF1, TF0, IE1 and IE0.
        TCON => 0xaa,
        _ => 0,
    };
    (0x80..=0xff).map(|address| (address, free(address))).filter(|&(_, free)| free != 0).collect()
}

/// Every external address at which neither RAM nor an object is known.
fn devices(build: &Build) -> Vec<bool> {
    let layout = &build.back.linked.layout;
    let sizes = layout.ram.sizes;
    let ram_end =
        if sizes.is_external_stated { sizes.external_end() } else { layout.ram.external_end() };
    let mut devices = vec![true; 1 << 16];
    let mut take = |start: u16, end: u32| {
        devices.iter_mut().take(end as usize).skip(start.into()).for_each(|it| *it = false);
    };
    take(sizes.external_start, ram_end);
    for (&symbol, &home) in &layout.source.homes {
        if let Home::Fixed(Space::Pdata | Space::Xdata, start) = home {
            take(start, u32::from(start) + build.source.types.size(build.object(symbol).1));
        }
    }
    devices
}
