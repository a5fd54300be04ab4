//! From a checked request to launches. Nothing here touches a device, so all of it is tested without one.
//!
//! A [`Job`] says what to compute, and the CPU engine runs it as it is. A [`Program`] says how a GPU computes it.

mod axis;
mod axis_window;
mod cells;
mod cuboids;
mod footprints;
mod formula;
mod images;
mod job;
mod layouts;
mod line;
mod mask_bytes;
mod masks;
mod pass;
mod passes;
mod plane;
mod program;
mod rank_network;
mod rank_pass;
mod rank_sorted;
mod rank_wavelet;
mod ranks;
mod reduce;
mod regions;
mod rule_filter;
mod run_levels;
mod runs;
mod separable;
mod strip;
mod sweep;
mod sweep_launches;
mod taps;
mod zones;

pub(crate) use cells::{merged, takes_next_operation};
pub(crate) use formula::{Accumulator, FoldKind, Formula, with_accumulator, with_fold};
pub(crate) use job::{CellJob, FilterJob, Footprint, Job, Method, Step, check_output, sink_for, source_for};
pub use program::Limits;
use program::{Fit, Reason, require};
pub(crate) use program::{Grid, Launch, Program, Slot, Slots};
pub(crate) use reduce::{REDUCTION_LANES, reduction};
pub(crate) use regions::{Region, cells, frame};
pub(crate) use rule_filter::{FilterRule, OutputRow, Parameters, RuleJob};
pub(crate) use sweep_launches::{SweepLaunch, SweepPlanner, cell_launch};

use crate::Result;

impl Program {
    pub fn new(job: &Job, limits: &Limits) -> Result<Self> {
        match job {
            Job::Filter(job) if job.axes.iter().all(|axis| axis.len > 0) => layouts::filter(job, limits),
            Job::Cells(job) if job.axes.iter().all(|axis| axis.len > 0) => layouts::element_wise(job, limits),
            Job::Rule(job) if job.axes.iter().all(|axis| axis.len > 0) => job.launch(limits).map(Self::from),
            _ => Ok(Self::default()),
        }
    }
}
