//! Makes a scalar of each field that is only reached at its own address.

use std::collections::BTreeSet;

use super::arrays::{Runs, uses};
use super::objects::{Objects, Role};
use crate::Prepared;
use crate::demand::Demand;
use crate::facts::{Facts, Side};

impl Objects {
    pub fn add_scalars(&mut self, prepared: &Prepared, facts: &Facts, demand: &Demand) {
        let uses = uses(facts, demand);
        let written =
            Runs::of(uses.iter().filter(|it| it.side == Side::Write).map(|it| it.site), 0);
        // A store must write whole scalars. A load is cheapest if it starts one.
        let mut cuts = BTreeSet::new();
        for it in &uses {
            let is_copy = prepared.functions[facts.instances[it.instance].function].code[it.at]
                .op
                .count()
                .is_some();
            if let (Some((base, start)), [bytes]) = (it.site.fixed(), it.site.bytes.pieces()) {
                cuts.extend((it.side == Side::Write || !is_copy).then_some((base, start)));
                cuts.extend((it.side == Side::Write).then_some((base, bytes.high + 1)));
            }
        }
        let is_loose = |&&(base, byte): &&_| {
            written.find(base, byte, byte + 1).is_some()
                && self.extents(base, byte, byte + 1).next().is_none()
        };
        let mut loose = Vec::from_iter(demand.needed.iter().filter(is_loose).copied());
        loose.sort_unstable();
        for mut run in
            loose.chunk_by(|&(base, byte), next| *next == (base, byte + 1) && !cuts.contains(next))
        {
            while let [(base, start), ..] = *run {
                let size = 1 << run.len().min(8).ilog2();
                self.place(facts, &uses, base, (start, start + size as u64), Role::Scalar);
                run = &run[size..];
            }
        }
    }
}
