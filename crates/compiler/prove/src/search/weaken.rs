//! Weakens facts until they hold on one more path. Samples propose, and the solver confirms.

use lockstep_logic::{Answer, Byte, Effort, Solver, Wire, as_number};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::facts::{Facts, Offset, Tie};
use crate::check::place::Place;
use crate::check::world::{BRIEF, THOROUGH, World};

/// All that holds of the places. None if no run comes here.
pub fn first(world: &mut World, places: Vec<Place>, mut offsets: Vec<Offset>) -> Option<Facts> {
    let mut facts = Facts { places, ..Facts::default() };
    let bits = merged_bits(world, &facts);
    let lane = match world.solver.find(Wire::TRUE, BRIEF) {
        Answer::Impossible => return None,
        Answer::Possible(lane) => Some(lane),
        Answer::Unknown => None,
    };
    let mut value =
        |bit: &Wire| lane.map_or(bit.is_inverted(), |it| world.solver.number(&[*bit], it) == 1);
    facts.ties = bits.iter().map(|bit| Tie { leader: None, inverts: value(bit) }).collect();
    if let Some(lane) = lane {
        for offset in &mut offsets {
            let [word, base] = offset.words(world).map(|it| world.solver.number(&it, lane));
            offset.offset = word.wrapping_sub(base) as u16;
        }
        facts.offsets = offsets;
    }
    confirm(world, &mut facts, &bits);
    Some(pruned(facts))
}

/// None if the facts hold as they are.
pub fn weaken(world: &mut World, old: &Facts, widens: bool) -> Option<Facts> {
    let bits = merged_bits(world, old);
    let mut facts = old.clone();
    confirm(world, &mut facts, &bits);
    if facts == *old {
        return None;
    }
    if widens {
        widen(old, &mut facts);
    }
    Some(pruned(facts))
}

/// The bits of the places. A byte of the lower side gets the wires of an upper one that it is proved
/// to equal. Those equations are what a proof needs, so only they are worth a long search.
fn merged_bits(world: &mut World, facts: &Facts) -> Vec<Wire> {
    let mut bits = facts.bits(world);
    let has_mid = facts.places.iter().any(|place| matches!(place, Place::Value(..)));
    let uppers = facts.places.partition_point(|place| match place {
        Place::Value(..) => true,
        place => !has_mid && matches!(place, Place::Pseudo(_)),
    });
    let (upper, lower) = bits.as_chunks_mut::<8>().0.split_at_mut(uppers);
    let known = FxHashSet::from_iter(upper.iter().copied());
    let is_open = |byte: &Byte| as_number(byte).is_none() && !known.contains(byte);
    let ties = |position: usize| facts.ties.get(8 * position..8 * position + 8);
    for (position, byte) in (uppers..).zip(lower).filter(|(_, byte)| is_open(byte)) {
        let peers = upper.iter().enumerate().filter(|&(at, _)| ties(at) == ties(position));
        let peers = peers.map(|(_, peer)| *peer).filter(|peer| as_number(peer).is_none());
        if let Some(peer) = equal_among(world, byte, peers, if has_mid { THOROUGH } else { BRIEF })
        {
            *byte = peer;
        }
    }
    bits
}

/// Tries those first that agree in most samples, since few samples may meet the assumptions.
fn equal_among(
    world: &mut World,
    byte: &Byte,
    peers: impl Iterator<Item = Byte>,
    effort: Effort,
) -> Option<Byte> {
    let solver = &mut world.solver;
    let unequal = |solver: &mut Solver, peer: &Byte| {
        let pairs = byte.iter().zip(peer);
        pairs.fold(0, |lanes, (&one, &other)| lanes | solver.lanes(one) ^ solver.lanes(other))
    };
    let mut peers = Vec::from_iter(peers.map(|peer| (unequal(solver, &peer).count_ones(), peer)));
    peers.sort_unstable();
    let mut efforts = [effort; 2].into_iter().chain(std::iter::repeat(BRIEF));
    peers.into_iter().find_map(|(misses, peer)| {
        let live = solver.live();
        if unequal(solver, &peer) & live != 0 || live == 0 && misses > 32 {
            return None;
        }
        let differ = !solver.circuit.equal(byte, &peer);
        (solver.find(differ, efforts.next()?) == Answer::Impossible).then_some(peer)
    })
}

/// Leaves only what a brief search proves.
fn confirm(world: &mut World, facts: &mut Facts, bits: &[Wire]) {
    loop {
        let holds_plainly = facts.ties.iter().zip(bits).all(|(tie, &bit)| tie.value(bits) == bit);
        if holds_plainly && facts.offsets.is_empty() {
            return;
        }
        let live = world.solver.live();
        split(facts, |position, tie| {
            world.solver.lanes(bits[position].inverted_if(tie.inverts)) & live
        });
        facts.offsets.retain(|offset| {
            let holds = offset.holds(world);
            live & !world.solver.lanes(holds) == 0
        });
        let pairs = facts.ties.iter().zip(bits);
        let mut doubts =
            Vec::from_iter(pairs.map(|(tie, &bit)| world.circuit().xor(tie.value(bits), bit)));
        doubts.extend(facts.offsets.iter().map(|offset| !offset.holds(world)));
        let any = world.circuit().any(doubts.iter().copied());
        match world.solver.find(any, BRIEF) {
            Answer::Impossible => return,
            Answer::Possible(_) => {}
            Answer::Unknown => drop_suspects(world, facts, bits, &doubts),
        }
    }
}

/// Each bit in doubt stays tied only to those with its own wire. Without a model, all are in doubt.
fn drop_suspects(world: &World, facts: &mut Facts, bits: &[Wire], doubts: &[Wire]) {
    let is_suspect =
        |&doubt: &Wire| doubt != Wire::FALSE && world.solver.suspects(doubt) != Some(false);
    let mut suspects = Vec::from_iter(doubts.iter().map(is_suspect));
    if !suspects.contains(&true) {
        suspects = doubts.iter().map(|&doubt| doubt != Wire::FALSE).collect();
    }
    split(facts, |position, tie| {
        let wire = bits[position].inverted_if(tie.inverts);
        if suspects[position] {
            2 * wire.gate() as u64 + u64::from(wire.is_inverted()) + 1
        } else {
            0
        }
    });
    let mut suspects = suspects[bits.len()..].iter();
    facts.offsets.retain(|_| suspects.next() == Some(&false));
}

/// Parts the bits of each class that have different keys. A constant bit must have the key 0.
fn split(facts: &mut Facts, mut key: impl FnMut(usize, Tie) -> u64) {
    let mut leaders = FxHashMap::default();
    for (position, tie) in facts.ties.iter_mut().enumerate() {
        let key = (tie.leader, key(position, *tie));
        if key != (None, 0) {
            let &mut (leader, inverts) =
                leaders.entry(key).or_insert((position as u32, tie.inverts));
            *tie = Tie { leader: Some(leader), inverts: inverts != tie.inverts };
        }
    }
}

/// A byte that has lost a constant bit stays tied only to the bytes that equal it.
fn widen(old: &Facts, new: &mut Facts) {
    let mut kinds = FxHashMap::default();
    let bytes = old.ties.chunks(8).zip(new.ties.chunks(8)).map(|(before, after)| {
        let has_lost =
            before.iter().zip(after).any(|(it, now)| it.leader.is_none() && now.leader.is_some());
        let unused = kinds.len() as u64 + 1;
        has_lost.then(|| *kinds.entry(after.to_vec()).or_insert(unused))
    });
    let bytes = Vec::from_iter(bytes);
    split(new, |position, _| bytes[position / 8].map_or(0, |kind| 8 * kind + position as u64 % 8));
}

/// Without the places of which nothing is known.
fn pruned(facts: Facts) -> Facts {
    let mut is_kept = vec![false; facts.places.len()];
    for (position, tie) in
        facts.ties.iter().enumerate().filter(|(at, it)| it.leader != Some(*at as u32))
    {
        is_kept[position / 8] = true;
        tie.leader.into_iter().for_each(|leader| is_kept[leader as usize / 8] = true);
    }
    let mut pruned = Facts { offsets: facts.offsets, ..Facts::default() };
    let mut new_positions = vec![0; facts.places.len()];
    for (byte, &place) in facts.places.iter().enumerate().filter(|(byte, _)| is_kept[*byte]) {
        new_positions[byte] = 8 * pruned.places.len() as u32;
        pruned.places.push(place);
        let moved = |leader: u32| new_positions[leader as usize / 8] + leader % 8;
        let ties = facts.ties[8 * byte..][..8].iter();
        pruned.ties.extend(ties.map(|tie| Tie { leader: tie.leader.map(moved), ..*tie }));
    }
    pruned
}
