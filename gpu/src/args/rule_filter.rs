//! The arguments of a rule that runs once, as a filter of one field.

use crate::layout::{Axis, MAX_AXES};
use crate::number::Bits;

/// A job has this many outputs, which follow each other along the rule's first axis.
pub const RULE_FILTER_CELLS: usize = 4;

/// One axis of the array, cut into jobs.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct JobAxis {
    pub jobs: u64,
    /// In the input and the output, if it is a batch axis. Otherwise they are 0.
    pub strides: [i64; 2],
    /// For each of the rule's axes, the outputs from one job to the next.
    pub steps: [i64; 3],
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct RuleFilter {
    /// The rule's axes are the first of these.
    pub window: [Axis; 3],
    /// All the array's axes, with the output's fastest first.
    pub axes: [JobAxis; MAX_AXES],
    pub jobs: u64,
    /// The input's offset for the first index of every batch axis.
    pub start: i64,
    /// In the rule's type, which is also that of both arrays.
    pub cval: Bits,
    pub rank: u32,
}

/// The rule comes last, so that the host can pass any rule's bytes in its place.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RuleFilterArgs<R> {
    pub filter: RuleFilter,
    pub rule: R,
}
