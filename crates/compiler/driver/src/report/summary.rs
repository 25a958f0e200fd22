//! How much of each memory a build uses.

use itertools::Itertools;
use lockstep_source::Space;

use super::bytes;
use crate::Build;
use crate::build::LinearMemory;

pub fn summary(build: &Build) -> String {
    let linked = &build.back.linked;
    let ram = &linked.layout.ram;
    let stack = ram.hardware_stack.len();
    let registers = build.back.register_bytes;
    let variables = ram.internal_bytes - registers;
    let usage =
        |name: &str, used: u32, size: u32| format!("{name:<13}{used:>6} of {size:>5} bytes");
    let mut lines = vec![
        usage("code", linked.image.size() as u32, ram.sizes.code),
        usage("internal RAM", internal_bytes(build), ram.sizes.internal)
            + &format!(": {registers} registers, {variables} variables, {stack} stack"),
    ];
    if ram.sizes.is_external_stated {
        let in_place = build.linear_memory.filter(|it| it.is_in_place).map_or(0, |it| it.bytes);
        lines.push(usage("external RAM", ram.external_bytes().max(in_place), ram.sizes.external));
    } else if ram.external_bytes() > 0 {
        lines.push(format!("external RAM {:>6} bytes", ram.external_bytes()));
    }
    lines.extend(build.linear_memory.map(|LinearMemory { bytes, is_enough, obstacle, .. }| {
        let beyond =
            if is_enough { "no access can go beyond them" } else { "an access beyond them traps" };
        format!("linear memory{bytes:>6} bytes of that RAM; {beyond}\n{:13} it is one array, since {obstacle}", "")
    }));
    let lin = build.lin();
    let units = lin.units.iter().filter(|(_, unit)| unit.header.frame_size > 0);
    let memory = if ram.spill_space == Space::Xdata { "external" } else { "internal" };
    // Each thread has its own copy of a function.
    let frames = units.map(|(id, unit)| {
        let room = bytes(ram.software_stack(unit.header.thread).len() as u32);
        let name = &lin.names[id];
        let frame = bytes(unit.header.frame_size);
        format!("`{name}` is recursive: each call takes {frame} of the {room} left in {memory} RAM")
    });
    lines.extend(frames.unique());
    lines.extend(build.variations().iter().map(|cause| format!("some times are ranges: {cause}")));
    lines.join("\n") + "\n"
}

/// With the hardware stack at its bound.
pub(super) fn internal_bytes(build: &Build) -> u32 {
    let ram = &build.back.linked.layout.ram;
    ram.internal_bytes + ram.hardware_stack.len() as u32
}
