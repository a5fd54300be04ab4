//! Picks the kernels for a window that is not taken an axis at a time.

use super::cuboids::Cuboids;
use super::pass::Pass;
use super::{Fit, FoldKind, Footprint, Launch, Limits, Program, mask_bytes, masks, plane, ranks, runs, taps};
use crate::Result;
use rustencil_gpu::entry::RUNS;
use rustencil_gpu::formula::Rank;
use rustencil_gpu::tuning::DENSE_EXTREME_CELLS;

/// `spare` says whether it may use workspace.
pub(super) fn add(
    program: &mut Program,
    pass: &Pass,
    (footprint, rank): (&Footprint, Option<Rank>),
    spare: bool,
    limits: &Limits,
) -> Result<()> {
    let tuned = match rank {
        Some(rank) => program.attempt(|program| ranks::launches(program, pass, (footprint, rank), spare, limits)),
        None if pass.formula.fold == FoldKind::Max => extreme(program, pass, footprint, spare, limits),
        None => {
            let dense = |_| plane::dense(program, pass, footprint, limits);
            plane::volume(pass, footprint, limits).or_else(dense).map(|launch| vec![launch])
        }
    };
    let launches = tuned.or_else(|reason| taps::launches(program, pass, footprint, rank, reason, limits))?;
    program.launches.extend(launches);
    Ok(())
}

fn extreme(
    program: &mut Program,
    pass: &Pass,
    footprint: &Footprint,
    spare: bool,
    limits: &Limits,
) -> Fit<Vec<Launch>> {
    let pass = pass.with_narrowest_keys();
    let cuboids = Cuboids::new(&pass, footprint);
    if pass.is_mask
        && let Ok(launch) = mask_bytes::launch(&cuboids, limits)
    {
        return Ok(vec![launch]);
    }
    let small = match (footprint.taps().nth(DENSE_EXTREME_CELLS), footprint.axes.len()) {
        (None, 2) => plane::dense(program, &pass, footprint, limits).ok(),
        (None, 3) if !pass.is_mask => plane::volume(&pass, footprint, limits).ok(),
        _ => None,
    };
    if let Some(launch) = small {
        return Ok(vec![launch]);
    }
    if spare
        && pass.is_mask
        && let Ok(launches) = program.attempt(|program| masks::launches(program, &cuboids, limits))
    {
        return Ok(launches);
    }
    runs::launches(program, &cuboids, pass.formula.kernel(&RUNS)?, limits)
}
