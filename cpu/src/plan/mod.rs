//! From a checked request to launches. Nothing here touches a device, so all of it is tested without one.
//!
//! A [`Job`] says what to compute, and the CPU engine runs it as it is. A [`Program`] says how a GPU computes it.

mod cells;
mod job;
mod line;
mod passes;
mod program;

pub(crate) use cells::merged;
pub(crate) use job::{
    Accumulator, CellJob, FilterJob, Formula, Job, Step, check_output, sink_for, source_for, with_fold,
};
pub use program::Limits;
pub(crate) use program::{Grid, Launch, Program, Slot, Slots};
