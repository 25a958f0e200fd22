//! From LIN to an image. Only now do things get addresses, and those go back to every interpreter.

mod align;
mod assembly;
mod encode;
mod guests;
mod interrupts;
mod items;
mod layout;
mod nesting;
mod pages;
mod pieces;
mod ram;
mod runtime;
mod sections;
mod sizes;
mod symbols;
mod watch;

pub use guests::BORROWED_END;
pub use interrupts::vector_offset;
pub use layout::Layout;
pub use nesting::{Nesting, Priorities, USUAL_LEVELS};
pub(crate) use pages::PAGE_BYTES;
pub use ram::{Needs, Ram, Sizes, ThreadRam};
pub use symbols::anchor_of;
pub use watch::{Seen, Watch};

use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use lockstep_assembly::Resolved;
use lockstep_diagnostics::Diagnostic;
use lockstep_mcs51::Word;
use lockstep_mcs51::{self as mcs51, AssembleError, CodeError, Image, StackUse};
use lockstep_mcs51::{ItemKind, Known, Piece, Plan, Problem, Spot};
use lockstep_mid::{AssemblyId, Base, Context, Origin};
use lockstep_source::linking::{ResetJump, SectionName, Start};
use lockstep_source::shape::Level;
use lockstep_source::{FuncId, GlobalId, Symbol};
use thiserror::Error;

use self::items::Items;
use self::layout::layout;
use crate::ltl::Lin;
use crate::syntax::{Unit, UnitId};

pub struct Linked {
    pub image: Image,
    /// What the image's origins stand for. Each instruction of LIN has its own.
    pub origins: Vec<Origin>,
    /// One for each origin.
    pub watches: Vec<Watch>,
    /// The origins of each unit, without a handler's prologue and epilogue.
    pub extents: SecondaryMap<UnitId, Range<usize>>,
    /// The origins of each block of assembly, in rising order.
    pub assembly_extents: Vec<(AssemblyId, Range<usize>)>,
    /// The bytes of its locals and slots that a handler saves because it can interrupt itself.
    pub saved_frames: BTreeMap<FuncId, Vec<u8>>,
    pub stack: StackUse,
    /// The stack has room for the nesting of usual chips, but not for its bound.
    pub is_stack_short: bool,
    pub nesting: Nesting,
    /// The handlers that can interrupt themselves but cannot save their locals, and only repeat
    /// priorities that other code sets.
    pub unsaved: Vec<FuncId>,
    pub layout: Layout,
    /// One for each of the image's sections.
    pub sections: Vec<SectionName>,
    /// The address of each constant in code memory, with its bank.
    pub constants: BTreeMap<GlobalId, u32>,
    /// The address of each entry of standalone assembly.
    pub entries: BTreeMap<(FuncId, u32), u32>,
    /// The values of the linker's symbols that assembly names.
    pub symbols: BTreeMap<String, u32>,
}

#[derive(Clone, Debug, Error)]
pub enum LinkError {
    #[error("this statement is no 8051 instruction")]
    NoInstruction(Origin),
    #[error("the hardware stack has no bound")]
    UnboundedStack,
    /// The section is none for ordinary code.
    #[error("the code takes {size} bytes")]
    TooMuchCode { section: Option<SectionName>, size: u32, limit: u32, users: Vec<(String, u32)> },
    #[error("this does not reach its target")]
    OutOfReach(Origin),
    #[error(transparent)]
    Assemble(AssembleError),
    #[error("{0}")]
    Code(CodeError, Option<Origin>),
    #[error("{}", .0.message)]
    Assembly(Diagnostic),
    #[error("two pieces want the same bytes of code memory")]
    Overlap(Box<[Claim; 2]>),
}

/// Something that must stand at certain addresses.
#[derive(Clone, Debug)]
pub struct Claim {
    pub bytes: Range<u32>,
    pub origin: Origin,
    pub owner: Owner,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    Reset,
    Object(GlobalId),
    /// The first piece of a section with a base.
    Section(SectionName),
    /// A vector, or an absolute area.
    Code,
}

/// The direct part of `ram` must fit. The hardware stack is added to it.
pub fn link(
    program: &Lin,
    context: &Context,
    ram: &Ram,
    priorities: Priorities,
) -> Result<Linked, LinkError> {
    let linked = link_once(program, context, ram, priorities)?;
    // Software stacks in internal RAM divide what the hardware stack leaves, which only an image tells.
    let with_stack = &linked.layout.ram;
    let has_moved = |(&thread, own): (&FuncId, &ThreadRam)| {
        own.has_frames && ram.software_stack(thread).end != with_stack.software_stack(thread).end
    };
    if ram.threads.iter().any(has_moved) {
        return link_once(program, context, with_stack, priorities);
    }
    Ok(linked)
}

fn link_once(
    program: &Lin,
    context: &Context,
    ram: &Ram,
    priorities: Priorities,
) -> Result<Linked, LinkError> {
    let source = context.source;
    let attempt = |jumps_at_reset| {
        let (items, nesting) = Items::of(program, context, ram, priorities.levels, jumps_at_reset)?;
        Ok((assemble(&items, context, ram)?, items, nesting))
    };
    let has_vectors = source.handlers.iter().any(|handler| handler.vector.is_some());
    let must_jump = has_vectors || source.linking.reset_jump == ResetJump::Always;
    let (mut image, mut items, nesting) = match attempt(must_jump) {
        Err(LinkError::Overlap(claims)) if !must_jump && claims[0].owner == Owner::Reset => {
            attempt(true)
        }
        outcome => outcome,
    }?;
    // A padded block is corrected until it holds, which needs an order that a few bytes do not change.
    let may_reorder = context.level != Level::None && context.facts.padded.is_empty();
    if may_reorder && image.bytes.len() as u32 > PAGE_BYTES {
        let paged = items.paged(&image);
        if let Ok(other) = mcs51::assemble(&paged, &plan(&items, context, ram))
            && other.size() < image.size()
        {
            (image, items.items) = (other, paged);
        }
    }
    if context.core.timing.is_odd_target_slow && context.level == Level::Speed {
        let aligned = items.aligned(&image);
        // If the chip has no room for that, the image stays as it is.
        image = mcs51::assemble(&aligned, &plan(&items, context, ram)).unwrap_or(image);
    }
    let stack = stack_use(program, context, ram, &image, &mut items, &nesting)?;
    image.stray_returns.extend(stack.doubts.iter().flat_map(|doubt| &doubt.stray_returns));
    let mut reserved = stack.total;
    if priorities.are_usual {
        reserved = stack_use(program, context, ram, &image, &mut items, &nesting.as_usual())?.total;
    }
    let mut ram = ram.clone();
    ram.hardware_stack.end = ram.hardware_stack.start + reserved;
    let Items { origins, watches, mut encoder, sections, unsaved, linker_symbols, .. } = items;
    let layout = layout(program, context, ram, &mut encoder.symbols, &image);
    let address = |(constant, anchor): (&Base, _)| match *constant {
        Base::Symbol(Symbol::Global(id)) => Some((id, *image.anchors.get(anchor)?)),
        _ => None,
    };
    let constants = encoder.symbols.constants.iter().filter_map(address).collect();
    let entries = encoder.symbols.entries.iter();
    let entries = entries.filter_map(|(&entry, it)| Some((entry, *image.anchors.get(it)?)));
    let value = |(name, resolved): (String, Resolved)| match resolved {
        Resolved::Object(Word::Literal(number)) => Some((name, number.into())),
        Resolved::Object(Word::Address(_)) => None,
        Resolved::Function(anchor) => Some((name, *image.anchors.get(&anchor)?)),
    };
    Ok(Linked {
        entries: entries.collect(),
        symbols: linker_symbols.into_iter().filter_map(value).collect(),
        is_stack_short: reserved < stack.total,
        constants,
        unsaved,
        image,
        origins,
        watches,
        extents: items.extents,
        assembly_extents: items.assembly_extents,
        saved_frames: items.saved_frames,
        stack,
        nesting,
        layout,
        sections: sections.names(),
    })
}

fn plan(items: &Items, context: &Context, ram: &Ram) -> Plan {
    let plan = items.sections.plan(ram.sizes, &context.source.linking, items.vectors_end);
    Plan { has_reserved_opcode: context.core.timing.has_reserved_opcode(), ..plan }
}

fn assemble(items: &Items, context: &Context, ram: &Ram) -> Result<Image, LinkError> {
    let plan = plan(items, context, ram);
    let name = |section: usize| items.sections.names().swap_remove(section);
    let claim = |mcs51::Claim { bytes, origin }| {
        let piece = items.items.iter().find(|item| item.origin == origin).map(|item| &item.kind);
        let owner = match (items.objects.get(&origin), piece) {
            (Some(&id), _) => Owner::Object(id),
            (_, Some(ItemKind::Piece(Piece { spot: Spot::First(_), .. }))) => Owner::Reset,
            (_, Some(&ItemKind::Piece(Piece { spot: Spot::In(section), .. }))) => {
                Owner::Section(name(section))
            }
            _ => Owner::Code,
        };
        Claim { bytes, origin: items.origins[origin as usize], owner }
    };
    mcs51::assemble(&items.items, &plan).map_err(|error| match error {
        AssembleError::TooLarge { size, limit } => {
            let users = items.sizes(|section| section < plan.leading());
            LinkError::TooMuchCode { section: None, size, limit, users }
        }
        AssembleError::PastBank { section, size, limit } => {
            let users = items.sizes(|it| it == section);
            LinkError::TooMuchCode { section: Some(name(section)), size, limit, users }
        }
        AssembleError::Overlap(claims) => LinkError::Overlap(Box::new(claims.map(claim))),
        AssembleError::OutOfReach { origin, .. } => {
            LinkError::OutOfReach(items.origins[origin as usize])
        }
        AssembleError::NoSuchInstruction(_) if let Some(origin) = items.first_unencodable() => {
            LinkError::NoInstruction(origin)
        }
        error => LinkError::Assemble(error),
    })
}

fn stack_use(
    program: &Lin,
    context: &Context,
    ram: &Ram,
    image: &Image,
    items: &mut Items,
    nesting: &Nesting,
) -> Result<StackUse, LinkError> {
    let depth = |(id, unit): (UnitId, &Unit<_, _>)| {
        Some((anchor_of(id), context.placement.depth_limits[unit.header.function()?]?))
    };
    let trampolines = Vec::from_iter(items.trampolines().into_iter().flatten());
    let known = Known {
        depths: program.units.iter().filter_map(depth).collect(),
        framed: &items.framed,
        first_pointer: Some((ram.hardware_stack.start - 1) as u8),
        trampolines: &trampolines,
        reset_may_return: context.source.linking.start != Start::Compiled,
    };
    let address = |id| match context.source.handler(id).and_then(|handler| handler.vector) {
        Some(vector) => u32::from(ram.sizes.code_start) + vector_offset(vector),
        None => image.anchors[&anchor_of(items.encoder.symbols.unit(id))],
    };
    let located = |error: CodeError| {
        LinkError::Code(error, error.origin.map(|it| items.origins[it as usize]))
    };
    let stack = mcs51::stack_use(image, &nesting.on_stack(address), &known).map_err(located)?;
    // Only assembly has a right to leave the stack in doubt.
    match stack.doubts.first().filter(|_| program.assemblies.is_empty()) {
        Some(doubt) if doubt.error.problem == Problem::Recursion => Err(LinkError::UnboundedStack),
        Some(doubt) => Err(located(doubt.error)),
        None => Ok(stack),
    }
}
