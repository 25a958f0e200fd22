//! What is known at a cut: which bits are equal, and which pointers lie a constant apart.

use lockstep_logic::{Bits, Byte, Wire, byte, bytes_of};

use super::place::Place;
use super::world::World;
use crate::problem::Source;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    pub places: Vec<Place>,
    /// One for each bit of each place.
    pub ties: Vec<Tie>,
    pub offsets: Vec<Offset>,
}

/// A bit equals an earlier one or itself, or zero, or the inverse of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tie {
    pub leader: Option<u32>,
    pub inverts: bool,
}

/// `word` is `base + offset`. Each starts with its low byte, and a byte without a place is zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offset {
    pub word: Vec<Place>,
    pub base: Vec<Option<Place>>,
    pub offset: u16,
}

impl Tie {
    pub fn value(self, bits: &[Wire]) -> Wire {
        self.leader.map_or(Wire::FALSE, |leader| bits[leader as usize]).inverted_if(self.inverts)
    }
}

impl Offset {
    /// The word and the base.
    pub fn words(&self, world: &mut World) -> [Bits; 2] {
        let word = self.word.iter().flat_map(|&place| world.get(place)).collect();
        let base = self.base.iter().flat_map(|place| place.map_or(byte(0), |it| world.get(it)));
        [word, base.collect()]
    }

    pub fn holds(&self, world: &mut World) -> Wire {
        let [word, base] = self.words(world);
        let sum = world.circuit().plus(&base, self.offset.into());
        world.circuit().equal(&word, &sum)
    }
}

impl Facts {
    /// Gives a new world every state that meets the facts.
    pub fn assume(&self, world: &mut World) {
        let mut bits = Vec::with_capacity(self.ties.len());
        for (&place, ties) in self.places.iter().zip(self.ties.chunks(8)) {
            let mut own: Option<Byte> = None;
            for (bit, tie) in ties.iter().enumerate() {
                bits.push(match tie.leader {
                    Some(leader) if leader as usize >= bits.len() => {
                        own.get_or_insert_with(|| world.circuit().unknown())[bit]
                    }
                    _ => tie.value(&bits),
                });
            }
            world.set(place, bytes_of(&bits[bits.len() - 8..])[0]);
        }
        for same_word in self.offsets.chunk_by(|one, other| one.word == other.word) {
            self.substitute(world, &same_word[0]);
        }
        for &place in &self.places {
            let byte = world.get(place);
            world.unknowns.push((Source::Place(place), byte));
        }
        for offset in &self.offsets {
            let holds = offset.holds(world);
            world.solver.assume(holds);
        }
    }

    /// Puts the sum wherever a bit of the word stands, so that both sides come to the same wires.
    /// That loses no state in which the two are equal.
    fn substitute(&self, world: &mut World, offset: &Offset) {
        let [word, base] = offset.words(world);
        let sum = world.circuit().plus(&base, offset.offset.into());
        let replace = |bit: Wire| match word.iter().position(|&it| it == bit || it == !bit) {
            Some(position) if bit.as_bool().is_none() => {
                sum[position].inverted_if(word[position] != bit)
            }
            _ => bit,
        };
        for &place in self.places.iter().filter(|it| !offset.word.contains(it)).chain(&offset.word)
        {
            let byte = world.get(place).map(replace);
            world.set(place, byte);
        }
    }

    pub fn bits(&self, world: &mut World) -> Vec<Wire> {
        self.places.iter().flat_map(|&place| world.get(place)).collect()
    }

    /// Proves that the state meets the facts.
    pub fn prove(&self, world: &mut World) {
        let bits = self.bits(world);
        let expected = Vec::from_iter(self.ties.iter().map(|tie| tie.value(&bits)));
        let pairs = bytes_of(&expected).iter().zip(bytes_of(&bits));
        for (&place, (expected, found)) in self.places.iter().zip(pairs) {
            let is_sound = world.problems.is_empty();
            world.expect(expected, found, || format!("at the next label, {place}"));
            if let Some(problem) = world.problems.first_mut().filter(|_| is_sound) {
                problem.place = Some(place);
            }
        }
        for offset in &self.offsets {
            let holds = offset.holds(world);
            world.prove(holds, |_| format!("at the next label, {} points amiss", offset.word[0]));
        }
    }
}
