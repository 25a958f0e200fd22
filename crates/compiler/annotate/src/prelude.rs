//! What stands before the program: the counter, and whatever else the printed code turns out to use.

use std::collections::BTreeSet;

use crate::text::Text;
use crate::{Labels, assembly};
use lockstep_source::{Assembly, Program, Role};

/// SDCC takes about 37 bytes for `__cost += n` and 6 for a call. Past this many labels, the
/// additions alone would fill a seventh of code memory.
const MOST_INLINE_ADDITIONS: usize = 250;

/// With these passes on, SDCC 4.2 miscompiles some loops, takes several times as long, and spills
/// more than internal RAM holds.
const PRAGMAS: &str = "\
#ifdef __SDCC
#pragma nogcse
#pragma noinduction
#pragma noinvariant
#endif
";

/// SDCC would let the locals of a handler's callees share RAM with those of other functions.
const NO_OVERLAY: &str = "\
#ifdef __SDCC
#pragma nooverlay
#endif
";

/// SDCC would set a byte of bits aside for each handler that calls `__add_cost` to save. Only
/// reentrant functions use that byte, and the program may have left none.
const NO_BIT_REGISTERS: &str = "\
#if defined(__SDCC) && !defined(__SDCC_STACK_AUTO)
#pragma exclude bits
#endif
";

const KEYWORDS: &str = "\
#ifndef __SDCC
#define __code
#define __data
#define __idata
#define __pdata
#define __reentrant
#define __xdata
#endif
";

const COUNTER: &str = "\
/* The machine cycles that the compiled program has taken since reset. */
unsigned long __cost;
";

const ASSEMBLY_CYCLES: &str = "\
/* Assembly counts here. */
static volatile __data unsigned long __assembly_cycles;
";

const PAGE: &str = "\
/* The page of __pdata must be the image's, so link with the program's --xram-loc. */
static volatile __data unsigned char __assembly_page;
void abort(void);
";

const CLEAR: &str = "\
static void __clear(void *object, unsigned size)
{
    unsigned char *byte = object;
    while (size--)
        *byte++ = 0;
}
";

const COPY: &str = "\
static void __copy(void *to, const void *from, unsigned size)
{
    unsigned char *target = to;
    const unsigned char *source = from;
    while (size--)
        *target++ = *source++;
}
";

const FRAMES: &str = "\
/* SDCC's stack has room for few locals, so under it these frames are static, and are saved. */
#ifdef __SDCC
#define __frame_storage static
void abort(void);
static __xdata unsigned char __frames[4096];
static unsigned __frames_used = 0;

static void __frame_save(const void *frame, unsigned size)
{
    const unsigned char *byte = frame;
    if (size > sizeof __frames - __frames_used)
        abort();
    while (size--)
        __frames[__frames_used++] = *byte++;
}

static void __frame_restore(void *frame, unsigned size)
{
    while (size--)
        ((unsigned char *)frame)[size] = __frames[--__frames_used];
}
#else
#define __frame_storage
#define __frame_save(frame, size)
#define __frame_restore(frame, size)
#endif
";

const GENERIC: &str = "\
/* Hides an object's memory space from SDCC, which compares no addresses across spaces. */
static void *__generic(void *pointer)
{
    return pointer;
}
";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Support {
    Putchar,
    Exit,
    AddCost,
    Clear,
    Copy,
    Generic,
    Frames,
    Page,
}

pub struct Prelude {
    adds_by_call: bool,
    /// An interrupt may come between any two instructions.
    has_threads: bool,
    /// Assembly has labels of its own.
    counts_in_assembly: bool,
    /// Start-up code in assembly may clear `__cost`.
    has_own_start_up: bool,
    used: BTreeSet<Support>,
    /// The definitions of the variables that carry a function's results after its first, and the
    /// parameters that assembly names.
    pub variables: BTreeSet<String>,
}

impl Prelude {
    pub fn new(program: &Program, labels: Labels, has_own_start_up: bool) -> Self {
        let shown = program.labels.keys().filter(|&label| labels.shows(label)).count();
        let is_annotated = matches!(labels, Labels::Costs(_));
        let has_labels = |(id, assembly): (_, &Assembly)| {
            let is_naked = program.functions[id].role != Role::Ordinary;
            !assembly.labels.is_empty() || (is_naked && program.handler(id).is_some())
        };
        let counts_in_assembly = has_own_start_up
            || (is_annotated && assembly::all(program).into_iter().any(has_labels));
        let has_threads = is_annotated && program.has_threads();
        Self {
            adds_by_call: shown > MOST_INLINE_ADDITIONS || has_threads || counts_in_assembly,
            has_threads,
            counts_in_assembly,
            has_own_start_up,
            used: BTreeSet::new(),
            variables: BTreeSet::new(),
        }
    }

    /// A statement that calls `support`.
    pub fn call(&mut self, support: Support, arguments: &str) -> String {
        format!("{};", self.invocation(support, arguments))
    }

    pub fn invocation(&mut self, support: Support, arguments: &str) -> Text {
        self.used.insert(support);
        let name = match support {
            Support::Putchar => "putchar",
            Support::Exit => "exit",
            Support::AddCost => "__add_cost",
            Support::Clear => "__clear",
            Support::Copy => "__copy",
            Support::Generic => "__generic",
            Support::Frames => "__frame_save",
            Support::Page => "abort",
        };
        Text::atom(format!("{name}({arguments})"))
    }

    /// A statement that adds to the counter.
    pub fn addition(&mut self, cycles: u64) -> String {
        if !self.adds_by_call {
            return format!("__cost += {cycles};");
        }
        match u16::try_from(cycles) {
            Ok(cycles) => self.call(Support::AddCost, &cycles.to_string()),
            Err(_) => {
                let critical = if self.has_threads { "__critical " } else { "" };
                let carry_over = self.call(Support::AddCost, "0");
                format!("{critical}{{ {} += {cycles}; }} {carry_over}", self.total())
            }
        }
    }

    /// A statement that adds what assembly has counted, if it counts anything.
    pub fn carrying_over(&mut self) -> Option<String> {
        self.counts_in_assembly.then(|| self.addition(0))
    }

    /// The statements that set the counters to zero.
    pub fn clearing(&self) -> impl Iterator<Item = String> + use<> {
        let counters =
            ["__cost"].into_iter().chain(self.counts_in_assembly.then_some("__assembly_cycles"));
        counters.map(|counter| format!("{counter} = 0;"))
    }

    /// The variable that has the total. Start-up code leaves only that of assembly alone.
    fn total(&self) -> &'static str {
        if self.has_own_start_up { "__assembly_cycles" } else { "__cost" }
    }

    fn add_cost(&self) -> String {
        let body = if self.has_own_start_up {
            "__assembly_cycles += cycles;\n    __cost = __assembly_cycles;"
        } else if self.counts_in_assembly {
            "__cost += cycles;\n    __cost += __assembly_cycles;\n    __assembly_cycles = 0;"
        } else {
            "__cost += cycles;"
        };
        let critical = if self.has_threads { " __critical" } else { "" };
        format!("static void __add_cost(unsigned cycles){critical}\n{{\n    {body}\n}}\n")
    }

    pub fn sections(&self, labels: Labels, uses_spaces: bool, is_reentrant: bool) -> Vec<String> {
        let is_annotated = matches!(labels, Labels::Costs(_));
        let fixed = [
            is_annotated.then_some(PRAGMAS),
            self.has_threads.then_some(NO_OVERLAY),
            (self.has_threads && !is_reentrant).then_some(NO_BIT_REGISTERS),
            (uses_spaces || is_reentrant).then_some(KEYWORDS),
            is_annotated.then_some(COUNTER),
            self.counts_in_assembly.then_some(ASSEMBLY_CYCLES),
        ];
        let add_cost = self.add_cost();
        let support = self.used.iter().map(|support| match support {
            Support::Putchar => "int putchar(int);\n",
            Support::Exit => "void exit(int);\n",
            Support::AddCost => &add_cost,
            Support::Clear => CLEAR,
            Support::Copy => COPY,
            Support::Generic => GENERIC,
            Support::Frames => FRAMES,
            Support::Page => PAGE,
        });
        fixed.into_iter().flatten().chain(support).map(str::to_owned).collect()
    }
}
