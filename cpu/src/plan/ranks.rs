//! Picks the kernels for a median or a percentile.

use super::cuboids::Cuboids;
use super::pass::Pass;
use super::rank_pass::RankPass;
use super::{Fit, Footprint, Launch, Limits, Program, plane, rank_network, rank_sorted, rank_wavelet, require};
use rustencil_gpu::args::RankArgs;
use rustencil_gpu::formula::Rank;
use rustencil_gpu::tuning::WAVELET_SHORTEST;

/// `spare` says whether it may use workspace.
pub(super) fn launches(
    program: &mut Program,
    pass: &Pass,
    (footprint, rank): (&Footprint, Rank),
    spare: bool,
    limits: &Limits,
) -> Fit<Vec<Launch>> {
    let cells = u32::try_from(footprint.taps().count()).map_err(|_| Limits::TOO_LARGE)?;
    let two_places = rank.median && (pass.lacks || cells % 2 == 0);
    let pass = if two_places || rank.outliers { pass.clone() } else { pass.with_narrowest_keys() };
    if let Some(launch) = plane::median(&pass, footprint, rank, limits) {
        return Ok(vec![launch]);
    }
    let cuboids = Cuboids::new(&pass, footprint);
    cuboids.check()?;
    let args = RankArgs { rank, cells, places: rank.places(cells), centre: cuboids.centre() };
    let pass = RankPass { pass, cuboids, args, two_places };
    if let Some(launches) = rank_network::launches(program, &pass, limits) {
        return Ok(launches);
    }
    require(spare, "the run has no workspace for sorted cells")?;
    if cells >= WAVELET_SHORTEST
        && let Ok(launches) = program.attempt(|program| rank_wavelet::launches(program, &pass, limits))
    {
        return Ok(launches);
    }
    // Along another axis, a copy in which the line is contiguous costs far less than sorting each cell many times. A
    // broadcast input is never copied.
    let is_line = pass.cuboids.size()[1..].contains(&cells);
    let is_broadcast = pass.cuboids.axes.iter().any(|axis| axis.input_stride == 0 && axis.edge.held_len > 1);
    require(cells < WAVELET_SHORTEST || !is_line || is_broadcast, "the window is a long line that is not contiguous")?;
    rank_sorted::launches(program, &pass, limits)
}
