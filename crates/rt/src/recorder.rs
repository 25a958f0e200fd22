//! Stands in for the imports in tests: it notes each call, and gives the results that a test asks for.

use std::cell::RefCell;
use std::collections::VecDeque;

/// An import's name and operands.
pub type Call = (&'static str, Vec<u32>);

thread_local! {
    static CALLS: RefCell<Vec<Call>> = const { RefCell::new(Vec::new()) };
    static RESULTS: RefCell<VecDeque<i32>> = const { RefCell::new(VecDeque::new()) };
}

/// The calls that `action` makes, if the imports that have a result give `results` in turn.
pub fn calls(results: &[i32], action: impl FnOnce()) -> Vec<Call> {
    RESULTS.set(results.iter().copied().collect());
    action();
    assert_eq!(RESULTS.take(), [], "some results were not read");
    CALLS.take()
}

/// Asserts that `action` makes just the `expected` calls.
#[track_caller]
pub fn check(results: &[i32], action: impl FnOnce(), expected: &[(&str, &[u32])]) {
    let calls = calls(results, action);
    let found: Vec<_> = calls.iter().map(|(name, operands)| (*name, &operands[..])).collect();
    assert_eq!(found, expected);
}

pub fn record<T: ImportResult>(name: &'static str, operands: &[u32]) -> T {
    CALLS.with_borrow_mut(|calls| calls.push((name, operands.to_vec())));
    T::next()
}

pub trait ImportResult {
    fn next() -> Self;
}

impl ImportResult for () {
    fn next() {}
}

impl ImportResult for i32 {
    fn next() -> i32 {
        RESULTS.with_borrow_mut(VecDeque::pop_front).expect("the test gives too few results")
    }
}

impl ImportResult for u32 {
    fn next() -> u32 {
        i32::next().cast_unsigned()
    }
}
