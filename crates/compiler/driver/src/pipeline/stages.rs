//! A program at each stage between the source and the image.

use lockstep_joint::allocate::Signatures;
use lockstep_joint::ertl::Ertl;
use lockstep_joint::ltl::{Lin, Ltl, Slots};
use lockstep_joint::rtl::Rtl;
use lockstep_joint::select::Selection;
use lockstep_joint::syntax::Program;
use lockstep_joint::text::print;
use lockstep_joint::verify::{verify_graph, verify_list};
use lockstep_mid::verify::Violation;
use lockstep_mid::{self as mid, Context};

use crate::Stage;

const ORDER: &str = "the table of passes makes each stage before it uses it";

/// A stage is missing until a pass makes it, and for good if the input is the text of a later one.
#[derive(Clone, Default)]
pub(crate) struct Stages {
    pub mid: Option<mid::Program>,
    pub rtl: Option<Program<Rtl>>,
    pub ertl: Option<Program<Ertl>>,
    pub ltl: Option<Program<Ltl>>,
    pub lin: Option<Lin>,
    /// How many slots the code of LTL and LIN uses.
    pub slots: Slots,
    /// What selection and allocation have decided, if they have run. A proof starts from these.
    pub selection: Option<Selection>,
    pub signatures: Signatures,
}

impl Stages {
    pub fn made<T>(stage: &Option<T>) -> &T {
        stage.as_ref().expect(ORDER)
    }

    pub fn made_mut<T>(stage: &mut Option<T>) -> &mut T {
        stage.as_mut().expect(ORDER)
    }

    /// The source has its own verifier, and the link checks the image.
    pub fn verify(&self, stage: Stage, context: &Context) -> Result<(), Violation> {
        match stage {
            Stage::Source | Stage::Machine => Ok(()),
            Stage::Mid => mid::verify::verify(Self::made(&self.mid), context),
            Stage::Rtl => verify_graph(Self::made(&self.rtl), context),
            Stage::Ertl => verify_graph(Self::made(&self.ertl), context),
            Stage::Ltl => verify_graph(Self::made(&self.ltl), context),
            Stage::Lin => verify_list(Self::made(&self.lin), context),
        }
    }

    /// None for a stage that has no parser.
    pub fn print(&self, stage: Stage, context: &Context) -> Option<String> {
        let no_slots = &Slots::default();
        Some(match stage {
            Stage::Source | Stage::Machine => return None,
            Stage::Mid => mid::text::print::program(Self::made(&self.mid), context),
            Stage::Rtl => print(Self::made(&self.rtl), context, no_slots),
            Stage::Ertl => print(Self::made(&self.ertl), context, no_slots),
            Stage::Ltl => print(Self::made(&self.ltl), context, &self.slots),
            Stage::Lin => print(Self::made(&self.lin), context, &self.slots),
        })
    }
}
