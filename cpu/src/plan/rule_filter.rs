//! A rule of the user's own that runs once, as a filter.

use super::program::{Launch, Limits, Slot, Slots};
use crate::{Error, Result};
use rustencil_gpu::args::{JobAxis, RULE_FILTER_CELLS, RuleFilter, RuleFilterArgs, Settings};
use rustencil_gpu::entry::{Entry, Schedule};
use rustencil_gpu::layout::Axis;
use rustencil_gpu::number::Bits;
use rustencil_gpu::rule::{self, Traits};
use std::array::from_fn;
use std::fmt;
use std::mem::MaybeUninit;
use std::sync::Arc;

/// Any rule's parameters.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Parameters([MaybeUninit<u64>; 128]);

impl Parameters {
    pub fn of<R: rule::Parameters>(rule: R) -> Self {
        const {
            assert!(size_of::<R>() <= size_of::<Self>(), "a rule's parameters take at most 1024 bytes");
            assert!(align_of::<R>() <= align_of::<Self>(), "a rule's parameters are aligned to at most 8 bytes");
        }
        let mut parameters = Self([MaybeUninit::zeroed(); _]);
        // SAFETY: the rule fits, as just checked.
        unsafe { (&raw mut parameters).cast::<R>().write(rule) };
        parameters
    }
}

/// Some consecutive outputs along the rule's last axis.
pub(crate) struct OutputRow {
    /// The addresses of the input's and the output's cells at index 0 of the rule's axes.
    pub input: u64,
    pub output: u64,
    /// The first output's index along those axes.
    pub at: [i64; 3],
    pub len: usize,
}

/// A rule with its type erased.
pub(crate) struct FilterRule {
    pub traits: Traits,
    pub kernels: &'static [(Schedule, Entry)],
    pub parameters: Parameters,
    /// The CPU engine's loop. It takes the rule's own `RuleFilterArgs`.
    pub fill_row: unsafe fn(*const (), &OutputRow),
}

impl fmt::Debug for FilterRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of radius {} on {} axes", self.traits.dtype, self.traits.radius, self.traits.axes)
    }
}

/// Both arrays have the rule's type.
pub(crate) struct RuleJob {
    pub rule: Arc<FilterRule>,
    /// In the array's order.
    pub axes: Vec<Axis>,
    /// Which of those the rule's axes are.
    pub window_axes: Vec<usize>,
    pub cval: Bits,
}

impl RuleJob {
    /// The job has outputs.
    pub fn args(&self) -> RuleFilterArgs<Parameters> {
        let (mut order, mut start) = (Vec::from_iter(self.axes.iter().enumerate()), 0);
        order.sort_by_key(|(_, axis)| (axis.len == 1, axis.output_stride.abs()));
        let cut = |(number, axis): (usize, &Axis)| match self.window_axes.iter().position(|&own| own == number) {
            Some(own) => {
                let cells = if own == 0 { RULE_FILTER_CELLS as u64 } else { 1 };
                let steps = from_fn(|other| if other == own { cells as i64 } else { 0 });
                JobAxis { jobs: (axis.len as u64).div_ceil(cells), strides: [0; 2], steps }
            }
            None => {
                start += (axis.first - axis.edge.held_start) * axis.input_stride;
                JobAxis { jobs: axis.len as u64, strides: [axis.input_stride, axis.output_stride], steps: [0; 3] }
            }
        };
        let axes = Vec::from_iter(order.into_iter().map(cut));
        let filter = RuleFilter {
            window: from_fn(|own| self.window_axes.get(own).map_or(Axis::batch(1, 0, 0), |&axis| self.axes[axis])),
            axes: from_fn(|axis| axes.get(axis).copied().unwrap_or_default()),
            jobs: axes.iter().map(|axis| axis.jobs).product(),
            start,
            cval: self.cval,
            rank: axes.len() as u32,
        };
        RuleFilterArgs { filter, rule: self.rule.parameters }
    }

    pub(super) fn launch(&self, limits: &Limits) -> Result<Launch> {
        let missing = || Error::Kernel { kernel: "filter".into(), log: "is not among this rule's kernels".into() };
        let (_, entry) = self.rule.kernels.iter().find(|kernel| kernel.0 == Schedule::filter).ok_or_else(missing)?;
        let (args, slots) = (self.args(), Slots { input: Slot::Input(0), output: Slot::Output, ..Slots::default() });
        let grid = limits.general(args.filter.jobs);
        Ok(Launch { entry, grid, slots, settings: Settings::default(), slow: None, args: Arc::new(args) })
    }
}
