//! The CPU engine. Rayon's threads take tiles that fit in a core's cache, and the loops over a tile are compiled for
//! several instruction sets, of which the best is chosen at run time.

mod cells;
mod filter;
mod multigrid;
mod rank;
mod reduce;
mod rows;
mod rule;
mod sweep;
mod tile;
mod windows;

pub use multigrid::run as multigrid;
pub use reduce::reduce;
pub use rule::{Advance, advance};
pub use sweep::{HostSweep, depth};
pub use tile::scratch_bytes;

use crate::plan::{Job, Method, with_accumulator, with_fold};
use crate::{Result, View};
use rustencil_gpu::formula::Losses;
use rustencil_gpu::with_dtype;

/// The counts of [`Losses`], over a whole array.
type Totals = [u64; 3];

fn add(totals: Totals, more: Totals) -> Totals {
    std::array::from_fn(|i| totals[i] + more[i])
}

fn widen(losses: Losses) -> Totals {
    losses.to_array().map(u64::from)
}

/// # Safety
/// The arrays are in host memory and have the job's layouts, and no other thread is using the output.
pub unsafe fn run(job: &Job, inputs: &[View], output: View) -> Result<Totals> {
    if output.layout.len() == 0 {
        return Ok([0; 3]);
    }
    let [left, right] = [inputs.first(), inputs.last()].map(|view| view.map_or(0, |view| view.address));
    // SAFETY: passed on to the caller.
    unsafe {
        match job {
            Job::Filter(job) => match &job.method {
                Method::Rank(footprint, rank) => {
                    with_accumulator!(job.formula.accumulator, A => rank::run::<A>(job, footprint, rank, [left, output.address]))
                }
                Method::Steps(steps) => {
                    with_fold!(job.formula, F => filter::steps::<F>(job, steps, [left, output.address]))
                }
                Method::Taps(footprint) => {
                    with_fold!(job.formula, F => filter::taps::<F>(job, footprint, [left, output.address]))
                }
            },
            Job::Cells(job) => {
                Ok(with_dtype!(job.sink.dtype, T => cells::run::<T>(job, [left, right, output.address])))
            }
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
