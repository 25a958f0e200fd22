//! Prints what a text declares beside its code.

use cranelift_entity::EntitySet;
use itertools::Itertools;
use lockstep_source::linking::{Banking, Linking, ResetJump, Site, Start};
use lockstep_source::{Assembly, FuncId, Global, Role, Sharing, Space, Symbol};
use rustc_hash::FxHashMap;

use super::Names;
use super::names::spelled;
use crate::facts::{Delay, Padded};
use crate::memory::{Spot, size_of};
use crate::{AssemblyId, Base};

const VALUES_PER_LINE: usize = 16;

/// The code must have been printed with `names`, since only the images and the assembly that it
/// uses are declared. `assembly` gives each block, with the function of the source that holds it.
pub fn declarations<'a>(
    names: &Names,
    assembly: impl Fn(AssemblyId) -> (FuncId, &'a Assembly),
) -> String {
    let mut lines = directives(names);
    lines.extend(objects(names));
    lines.extend(linking(names).into_iter().map(|line| format!("link {line}")));
    for (set, members) in &names.context.calls.sets {
        let members = members.iter().map(|&id| names.function(id)).join(", ");
        lines.push(format!("set {} = {members}", names.set(set)));
    }
    lines.extend(names.context.facts.delays.iter().map(delay));
    lines.extend(names.context.facts.padded.iter().map(padded));
    for (&id, name) in &*names.assemblies.borrow() {
        let (holder, block) = assembly(id);
        lines.push(super::assembly::assembly(name, holder, block, names));
    }
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn directives(names: &Names) -> Vec<String> {
    let crate::Context { source, placement, facts, .. } = names.context;
    let mut lines = Vec::new();
    if placement.spill_space == Space::Xdata {
        lines.push("frames xdata".to_owned());
    }
    if facts.touches_hardware {
        lines.push("hardware".to_owned());
    }
    if facts.spares_external_registers && !source.handlers.is_empty() {
        lines.push("assume no_external_registers".to_owned());
    }
    let zeros = &placement.start_up.direct_zeros;
    let has_frames = placement.frame_sizes.values().any(|&size| size > 0);
    if let Some((first, last)) = zeros.first().zip(zeros.last()).filter(|_| has_frames) {
        lines.push(format!("cleared {first:#04x}..{last:#04x}"));
    }
    lines
}

fn linking(names: &Names) -> Vec<String> {
    let source = names.context.source;
    let Linking { start, sections, kept, guests, trampolines, page, reset_jump, .. } =
        &source.linking;
    let entry = |(id, position)| format!("{}#{position}", names.function(id));
    let mut lines = Vec::from_iter(sections.iter().map(|section| {
        let base = section.base.map_or(String::new(), |base| format!(" at {base:#06x}"));
        format!("section {}{base}", spelled(&section.name))
    }));
    lines.extend(match *start {
        Start::Compiled => None,
        Start::Assembly => Some("start assembly".to_owned()),
        Start::Placed => Some("start placed".to_owned()),
        Start::Function(id) => Some(format!("start {}", names.function(id))),
    });
    match reset_jump {
        ResetJump::IfNeeded => {}
        ResetJump::Always => lines.push("reset always".to_owned()),
        ResetJump::Short => lines.push("reset short".to_owned()),
    }
    let kept = kept.iter().map(|&id| names.function(id)).join(", ");
    lines.extend((!kept.is_empty()).then(|| format!("kept {kept}")));
    for &(id, is_critical) in guests {
        lines.push(format!(
            "guest {}{}",
            names.function(id),
            if is_critical { " critical" } else { "" }
        ));
    }
    lines.extend(trampolines.map(|both| format!("trampolines {}", both.map(entry).join(", "))));
    lines.extend(source.is_shaped.then(|| "shaped".to_owned()));
    lines.extend((*page != 0).then(|| format!("page {page:#04x}")));
    for (id, global) in &source.globals {
        let site = match &global.site {
            Site::Anywhere => continue,
            Site::Section(name) => format!("in {}", spelled(name)),
            &Site::Assembly(function, position) => format!("at {}", entry((function, position))),
        };
        lines.push(format!("object {} {site}", names.symbol(Symbol::Global(id))));
    }
    lines
}

fn objects(names: &Names) -> Vec<String> {
    let crate::Context { source, placement, facts, .. } = names.context;
    let (mut in_images, mut images) = (EntitySet::new(), Vec::new());
    for run in &placement.start_up.initialised {
        if let Some(name) = names.images.borrow().get(&run[0]) {
            in_images.extend(run.iter().copied());
            images.push(format!(
                "image {name} ={}",
                wrapped(run.iter().map(|&id| names.symbol(Symbol::Global(id)).to_owned()))
            ));
        }
    }
    // A handler is run on its own, from the first values of what only it uses.
    let has_handlers = source.roots().count() > 1;
    let handlers = FxHashMap::from_iter(facts.handler_locals.iter().copied());
    let declaration = |&object: &Symbol| {
        let mut line =
            format!("object {} {}", names.symbol(object), place(placement.spots[&object]));
        if let size @ 2.. = size_of(source, object) {
            line += &format!(" size {size}");
        }
        if let Some(&handler) = handlers.get(&object) {
            line += &format!(" local {}", names.function(handler));
        }
        let Symbol::Global(id) = object else { return line };
        let global = &source.globals[id];
        let is_in_code = placement.space_of(object) == Space::Code;
        if global.has_first_value
            && (is_in_code || in_images.contains(id) || (has_handlers && !global.volatile))
        {
            line += &format!(" ={}", wrapped(contents(global, names).into_iter()));
        }
        line
    };
    names.objects.iter().map(declaration).chain(images).collect()
}

fn place(spot: Spot) -> String {
    match spot {
        Spot::At(space, address) => format!("{} {address:#04x}", space.name()),
        Spot::Ram(space, offset) => format!("{} +{offset}", space.name()),
        Spot::Code => "code".to_owned(),
        Spot::Frame(offset) => format!("frame +{offset}"),
    }
}

/// Without the zeros at the end.
fn contents(global: &Global, names: &Names) -> Vec<String> {
    let mut relocations = global.relocations.iter().peekable();
    let (mut values, mut offset) = (Vec::new(), 0);
    while let Some(byte) = global.bytes.get(offset) {
        let pointer = relocations.next_if(|it| it.offset as usize == offset);
        values.push(match pointer {
            Some(it) => {
                format!("{}:{}", names.address(Base::Symbol(it.target), it.addend as u16), it.width)
            }
            None => byte.to_string(),
        });
        offset += pointer.map_or(1, |it| it.width.into());
    }
    let length = values.iter().rposition(|value| value != "0").map_or(1, |last| last + 1);
    values.resize(length, "0".to_owned());
    values
}

/// A short list stays on its item's line.
fn wrapped(values: impl ExactSizeIterator<Item = String>) -> String {
    let start = if values.len() > VALUES_PER_LINE { "\n    " } else { " " };
    let lines = values.chunks(VALUES_PER_LINE);
    lines.into_iter().map(|mut line| format!("{start}{}", line.join(", "))).join(",")
}

fn delay(Delay { label, work, round }: &Delay) -> String {
    let round = round.iter().map(|(label, factor)| format!("{factor} * {label}")).join(", ");
    format!(
        "delay {label} plain {} moves {} jumps {} paid {round}",
        work.plain, work.moves, work.jumps
    )
}

fn padded(Padded { padding, start, rest, arms }: &Padded) -> String {
    format!("padded {padding} from {start} rest {rest} arms {}", arms.iter().join(", "))
}

/// What follows a function's signature. Each attribute has a space before it.
pub fn attributes(id: FuncId, frame_size: u32, names: &Names) -> String {
    let context = names.context;
    let (source, function) = (context.source, &context.source.functions[id]);
    let bank = |bank| if bank == 0 { String::new() } else { format!(" bank {bank}") };
    let is_in_other_thread = function.thread != id && function.thread != source.entry;
    let attributes = [
        (id == source.entry).then(|| "entry".to_owned()),
        source.handler(id).map(|it| {
            let vector = it.vector.map_or(String::new(), |vector| format!(" {vector}"));
            let sharing = match it.sharing {
                Sharing::Nothing => "",
                Sharing::Code => " sharing",
                Sharing::CodeAndArrays => " sharing arrays",
            };
            format!("interrupt{vector}{}{sharing}", bank(it.bank))
        }),
        source.linking.tasks.contains(&id).then(|| "task".to_owned()),
        function.section.as_ref().map(|name| format!("section {}", spelled(name))),
        (function.banking == Banking::Far).then(|| "far".to_owned()),
        is_in_other_thread.then(|| format!("thread {}", names.function(function.thread))),
        match function.role {
            Role::Ordinary => None,
            Role::Callback => Some("callback".to_owned()),
            Role::Assembly { bank: number } => Some(format!("naked{}", bank(number))),
        },
        context.is_address_taken(id).then(|| "address_taken".to_owned()),
        context.calls.recursive.contains(id).then(|| "recursive".to_owned()),
        (frame_size > 0).then(|| format!("frame {frame_size}")),
        context.placement.depth_limits[id].map(|depth| format!("depth {depth}")),
    ];
    attributes.into_iter().flatten().map(|attribute| format!(" {attribute}")).collect()
}
