//! The CPU engine. Rayon's threads take tiles that fit in a core's cache, and the loops over a tile are compiled for
//! several instruction sets, of which the best is chosen at run time.

mod beside_rules;
mod cells;
mod filter;
mod interrupt;
mod multigrid;
mod rank;
mod reduce;
mod rows;
mod rule;
mod rule_filter;
mod sweep;
mod tile;
mod tiling;
mod totals;
mod windows;

pub use beside_rules::run as beside_rules;
pub use interrupt::Interrupt;
pub use multigrid::run as multigrid;
pub use reduce::reduce;
pub use rule::{Advance, advance, catching_panics};
pub use rule_filter::fill_row;
pub use sweep::{HostSweep, depth};

use super::Located;
use super::host::{self, with_capacity};
use crate::Result;
use crate::plan::{FilterJob, Job, Method, with_fold};
use rustencil_gpu::with_dtype;
use totals::{Totals, add, widen};

/// The memory that a job's threads need beside its arrays. The job has outputs.
pub fn scratch_bytes(job: &FilterJob) -> u128 {
    rank::Selection::new(job).map_or_else(|| tile::scratch_bytes(job), |selection| selection.scratch_bytes())
}

/// # Safety
/// The arrays are in host memory and have the job's layouts, and no other thread is using the output.
pub unsafe fn run<V: Located>(job: &Job, inputs: &[V], output: V) -> Result<Totals> {
    if output.extent().is_empty() {
        return Ok([0; 3]);
    }
    let [left, right] = [inputs.first(), inputs.last()].map(|input| input.map_or(0, V::address));
    let output = output.address();
    // SAFETY: passed on to the caller.
    unsafe {
        match job {
            Job::Filter(job) => match (rank::Selection::new(job), &job.method) {
                (Some(selection), _) => selection.run([left, output]),
                (None, Method::Steps(steps)) => {
                    with_fold!(job.formula, F => filter::steps::<F>(job, steps, [left, output]))
                }
                (None, Method::Taps(footprint)) => {
                    with_fold!(job.formula, F => filter::taps::<F>(job, footprint, [left, output]))
                }
                (None, Method::Rank(..)) => unreachable!("every rank is a selection"),
            },
            Job::Cells(job) => with_dtype!(job.sink.dtype, T => cells::run::<T>(job, [left, right, output])),
            Job::Rule(job) => rule_filter::run(job, [left, output]).map(|()| [0; 3]),
        }
    }
}

/// The vector instructions that the hottest loops use on this machine.
#[cfg(feature = "cli")]
pub fn instruction_set() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    for (name, found) in [("AVX-512", is_x86_feature_detected!("avx512f")), ("AVX2", is_x86_feature_detected!("avx2"))]
    {
        if found && is_x86_feature_detected!("fma") {
            return name;
        }
    }
    if cfg!(target_arch = "aarch64") { "NEON" } else { "baseline instructions" }
}
