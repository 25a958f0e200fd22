//! Gives each web, the writes that reach a common read, a variable of its own.
//!
//! ```text
//! x = p + 1; *x = 0; x = n < 3        becomes        a = p + 1; *a = 0; b = n < 3
//! ```
//!
//! LLVM uses one local for unrelated values, which would all get the width of the widest.

use cranelift_entity::{EntityRef, PrimaryMap};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use crate::flow::Flow;
use crate::ir::{Function, Kind, Var};

/// The write that each live variable holds, by rising variable.
type Holdings = Vec<(Var, usize)>;

pub fn split(function: &mut Function, flow: &Flow) {
    let live = flow.liveness(function);
    // The first writes stand for the values at the function's start.
    let mut writes: Vec<Var> = function.variables.keys().collect();
    let mut arriving: Vec<Option<Holdings>> = vec![None; function.code.len()];
    let (mut reads, mut same) = (Vec::new(), Vec::new());
    if let Some(first) = arriving.first_mut() {
        *first = Some(live[0].ones().map(|index| (Var::new(index), index)).collect());
    }
    for (at, inst) in function.code.iter().enumerate() {
        // Code that nothing reaches may read anything.
        let unreached = || live[at].ones().map(|index| (Var::new(index), index)).collect();
        let mut holdings = arriving[at].get_or_insert_with(unreached).clone();
        let find = |holdings: &Holdings, var| holdings.binary_search_by_key(&var, |it| it.0);
        function.walk_uses(&inst.op, &mut |node, var| {
            reads.push((node, holdings[find(&holdings, var).expect("it is live")].1));
        });
        for &var in inst.op.results() {
            match find(&holdings, var) {
                Ok(position) => holdings[position].1 = writes.len(),
                Err(position) => holdings.insert(position, (var, writes.len())),
            }
            writes.push(var);
        }
        for next in flow.successors(&inst.op, at) {
            let passed =
                holdings.iter().copied().filter(|(var, _)| live[next].contains(var.index()));
            match &arriving[next] {
                Some(earlier) => same.extend(earlier.iter().zip(passed).map(|(a, b)| (a.1, b.1))),
                None => arriving[next] = Some(passed.collect()),
            }
        }
    }

    let mut webs = UnionFind::new(writes.len());
    same.into_iter().for_each(|(first, second)| _ = webs.union(first, second));
    let old = std::mem::replace(&mut function.variables, PrimaryMap::new());
    let mut names = FxHashMap::default();
    let mut variable = |write: usize| {
        let new = || function.variables.push(old[writes[write]].clone());
        *names.entry(webs.find_mut(write)).or_insert_with(new)
    };
    function.parameters.iter_mut().for_each(|var| *var = variable(var.index()));
    let results = function.code.iter_mut().flat_map(|inst| inst.op.results_mut());
    results.zip(old.len()..).for_each(|(var, write)| *var = variable(write));
    for (node, write) in reads {
        function.nodes[node].kind = Kind::Var(variable(write));
    }
}
