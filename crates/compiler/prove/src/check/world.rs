//! The state of one path: the bytes of both sides, the choices that led here, and what has failed.

use lockstep_logic::{Answer, Bits, Byte, Circuit, Effort, Solver, Wire, as_number, constant};
use lockstep_mid::Origin;
use rustc_hash::FxHashMap;

use super::effects::{Access, Effects};
use super::place::Place;
use crate::problem::{Problem, Source, Verdict};

/// For what must hold.
pub const THOROUGH: Effort = Effort::Thorough(100_000);
/// For what would only save work.
pub const BRIEF: Effort = Effort::Brief;
/// Each has 64 samples.
const TEST_ROUNDS: u32 = 1024;
/// The longest stretch that the compiler makes copies 64 KiB.
const MAX_STEPS: u32 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Upper,
    Lower,
}

/// Why a path goes no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// No run takes it, or none whose behaviour is defined.
    Impossible,
    /// The world has the problem.
    Failed,
}

/// Gives the value of a word in the state that shows a failure, if there is one.
type Show<'a> = &'a mut dyn FnMut(&[Wire]) -> Option<String>;

pub type Outcome<T> = Result<T, End>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// It only follows the paths, to find facts. If it is hasty, the lower side goes the way of the
    /// samples, without a question.
    Search {
        is_hasty: bool,
    },
    Prove,
    /// It only tries what must hold on samples.
    Test,
}

/// A path is its choices, and runs again from the start of its stretch. So no state is ever copied.
#[derive(Clone, Copy)]
pub struct Choice {
    step: u32,
    value: u64,
    /// The other way is still to be taken.
    is_open: bool,
}

pub struct World {
    pub solver: Solver,
    pub(super) effects: Effects,
    pub mode: Mode,
    /// A place that is not here may hold anything.
    pub bytes: FxHashMap<Place, Byte>,
    /// Every unknown, for the state that a failure shows.
    pub unknowns: Vec<(Source, Byte)>,
    /// Likewise, every byte that has been read from memory.
    pub loads: Vec<(Access, Byte)>,
    /// The upper side's last statement.
    pub origin: Origin,
    /// The addresses of the machine's instructions so far.
    pub trail: Vec<u32>,
    /// What has held at each branch so far.
    pub conditions: Vec<Wire>,
    pub problems: Vec<Problem>,
    /// As [`Program::volatile_cells`](crate::program::Program::volatile_cells).
    pub volatile_cells: u128,
    untested: Vec<Wire>,
    choices: Vec<Choice>,
    chosen: usize,
    steps: u32,
}

impl Mode {
    pub fn is_search(self) -> bool {
        matches!(self, Self::Search { .. })
    }
}

impl World {
    pub fn new(mode: Mode, origin: Origin, choices: Vec<Choice>) -> Self {
        let mut solver = Solver::default();
        Self {
            effects: Effects::new(&mut solver.circuit),
            solver,
            mode,
            bytes: FxHashMap::default(),
            unknowns: Vec::new(),
            loads: Vec::new(),
            origin,
            trail: Vec::new(),
            conditions: Vec::new(),
            problems: Vec::new(),
            volatile_cells: 0,
            untested: Vec::new(),
            choices,
            chosen: 0,
            steps: 0,
        }
    }

    /// The choices of the next path, if there is one.
    pub fn next_path(mut self) -> Option<Vec<Choice>> {
        let last = self.choices.iter().rposition(|choice| choice.is_open)?;
        self.choices.truncate(last + 1);
        self.choices[last] = Choice { value: 0, is_open: false, ..self.choices[last] };
        Some(self.choices)
    }

    /// Whether it has yet to leave the last path.
    pub fn is_replaying(&self) -> bool {
        self.chosen < self.choices.len()
    }

    pub fn circuit(&mut self) -> &mut Circuit {
        &mut self.solver.circuit
    }

    pub fn get(&mut self, place: Place) -> Byte {
        if let Place::Cell(address) = place {
            return self.cell(address);
        }
        if let Some(&byte) = self.bytes.get(&place) {
            return byte;
        }
        let byte = self.unknown(Source::Place(place));
        self.set(place, byte);
        byte
    }

    /// The bytes at `place(0)`, `place(1)` and so on, as one word.
    pub fn word(&mut self, bytes: u8, place: impl Fn(u8) -> Place) -> Bits {
        (0..bytes).flat_map(|position| self.get(place(position))).collect()
    }

    pub fn set(&mut self, place: Place, byte: Byte) {
        match place {
            Place::Cell(address) => self.set_cell(address, byte),
            _ => _ = self.bytes.insert(place, byte),
        }
    }

    pub fn set_word(&mut self, word: &[Wire], place: impl Fn(u8) -> Place) {
        for (position, &byte) in (0..).zip(lockstep_logic::bytes_of(word)) {
            self.set(place(position), byte);
        }
    }

    pub fn unknown(&mut self, source: Source) -> Byte {
        let byte = self.circuit().unknown();
        self.unknowns.push((source, byte));
        byte
    }

    /// Comes before each statement and each instruction.
    pub fn step(&mut self) -> Outcome<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return Err(self.give_up("it runs for too long between two labels"));
        }
        Ok(())
    }

    /// Takes one way that is possible. Another path takes the other.
    pub fn decide(&mut self, role: Role, condition: Wire) -> Outcome<bool> {
        if let Some(holds) = condition.as_bool() {
            return Ok(holds);
        }
        // The lower side should have no choice. That is worth a long proof, but not in a search.
        let effort = if role == Role::Upper || self.mode.is_search() { BRIEF } else { THOROUGH };
        let trusts_samples = role == Role::Lower && self.mode == Mode::Search { is_hasty: true };
        let holds = self.choose(|solver| {
            let (live, lanes) = (solver.live(), solver.lanes(condition));
            let likely = condition.inverted_if(live & lanes == 0);
            let is_unanimous = live != 0 && [0, live].contains(&(live & lanes));
            if solver.is_assumed(likely)
                || trusts_samples && is_unanimous
                || solver.find(!likely, effort) == Answer::Impossible
            {
                return Some(((likely == condition).into(), false));
            }
            match solver.find(likely, BRIEF) {
                Answer::Impossible => Some(((likely != condition).into(), false)),
                _ => Some((1, true)),
            }
        })?;
        self.conditions.push(condition.inverted_if(holds == 0));
        self.solver.assume(condition.inverted_if(holds == 0));
        Ok(holds == 1)
    }

    /// Takes one value that the word may have. Other paths take the others.
    pub fn fix(&mut self, word: &[Wire]) -> Outcome<u64> {
        if let Some(number) = as_number(word) {
            return Ok(number);
        }
        loop {
            let mut is_possible = true;
            let chosen = self.choose(|solver| match solver.find(Wire::TRUE, THOROUGH) {
                Answer::Possible(lane) => Some((solver.number(word, lane), false)),
                answer => {
                    is_possible = answer != Answer::Impossible;
                    (!is_possible).then_some((0, false))
                }
            })?;
            if !is_possible {
                return Err(End::Impossible);
            }
            let is_it = self.circuit().equal(word, &constant(chosen, word.len()));
            if self.decide(Role::Upper, is_it)? {
                return Ok(chosen);
            }
        }
    }

    /// The choice that the last path made here, or else a new one.
    fn choose(&mut self, new: impl FnOnce(&mut Solver) -> Option<(u64, bool)>) -> Outcome<u64> {
        if !self.is_replaying()
            && let Some((value, is_open)) = new(&mut self.solver)
        {
            self.choices.push(Choice { step: self.steps, value, is_open });
        }
        match self.choices.get(self.chosen).filter(|choice| choice.step == self.steps) {
            Some(choice) => {
                self.chosen += 1;
                Ok(choice.value)
            }
            None => Err(self.give_up("its paths cannot be told apart")),
        }
    }

    /// Without this the behaviour is undefined. So the upper side may assume it, and the lower must
    /// prove it.
    pub fn require(&mut self, role: Role, condition: Wire, fault: &str) -> Outcome<()> {
        match role {
            Role::Upper if condition == Wire::FALSE => return Err(End::Impossible),
            Role::Upper => self.solver.assume(condition),
            Role::Lower => self.prove(condition, |_| fault.to_owned()),
        }
        Ok(())
    }

    /// `what` names the word.
    pub fn expect(&mut self, expected: &[Wire], found: &[Wire], what: impl FnOnce() -> String) {
        if expected == found || self.mode.is_search() {
            return;
        }
        let same = self.circuit().equal(expected, found);
        self.prove(same, |show| match show(found).zip(show(expected)) {
            Some((found, expected)) => format!("{} is {found}, and must be {expected}", what()),
            None => format!("{} may be wrong", what()),
        });
    }

    /// `fault` words the failure.
    pub fn prove(&mut self, goal: Wire, fault: impl FnOnce(Show) -> String) {
        let answer = match self.mode {
            _ if goal == Wire::TRUE || self.is_replaying() || !self.problems.is_empty() => return,
            Mode::Search { .. } => return,
            Mode::Prove => self.solver.find(!goal, THOROUGH),
            Mode::Test => return self.untested.push(goal),
        };
        self.conclude(goal, answer, fault);
    }

    /// Tries all that a test has put off, at once.
    pub fn test(&mut self) {
        let goal = self.solver.circuit.all(self.untested.drain(..));
        if let answer @ Answer::Possible(_) = self.solver.guess(!goal, TEST_ROUNDS) {
            self.conclude(goal, answer, |_| "its result is wrong".to_owned());
        }
    }

    fn conclude(&mut self, goal: Wire, answer: Answer, fault: impl FnOnce(Show) -> String) {
        let lane = match answer {
            Answer::Impossible => return,
            Answer::Possible(lane) => Some(lane),
            Answer::Unknown => None,
        };
        let solver = &mut self.solver;
        let message = fault(&mut |word| {
            Some(format!("{:#01$x}", solver.number(word, lane?), 2 + word.len().div_ceil(4)))
        });
        let verdict = if lane.is_some() { Verdict::Differs } else { Verdict::Unknown };
        let problem = Problem::new(self, verdict, message, lane.map(|lane| (lane, goal)));
        self.problems.push(problem);
    }

    /// The two sides have parted, which is a fault if any run comes here.
    pub fn fail(&mut self, message: impl Into<String>) -> End {
        if self.mode.is_search() {
            return End::Failed;
        }
        let (verdict, sample) = match self.solver.find(Wire::TRUE, THOROUGH) {
            Answer::Impossible => return End::Impossible,
            Answer::Possible(lane) => (Verdict::Differs, Some((lane, Wire::TRUE))),
            Answer::Unknown => (Verdict::Unknown, None),
        };
        let problem = Problem::new(self, verdict, message.into(), sample);
        self.problems.push(problem);
        End::Failed
    }

    pub fn give_up(&mut self, reason: impl Into<String>) -> End {
        let problem = Problem::new(self, Verdict::Unknown, reason.into(), None);
        self.problems.push(problem);
        End::Failed
    }
}
