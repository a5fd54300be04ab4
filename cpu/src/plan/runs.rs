//! Fits an extreme over a footprint to the runs kernel.

use super::cuboids::{CuboidSplit, Cuboids, Point, along, cells, cheapest, shapes};
use super::run_levels::{self, Levels, Pieces};
use super::{Fit, Grid, Launch, Limits, Program, Slots, require};
use rustencil_gpu::args::{RunLevel, RunStep, RunsArgs, Settings};
use rustencil_gpu::entry::Kernel;
use rustencil_gpu::simt::WARP;
use rustencil_gpu::tuning::*;

/// One way to run the kernel.
struct Choice {
    split: CuboidSplit,
    /// The size of the pieces in which the window is staged.
    piece: Point,
    most_extra: u32,
    shared_bytes: usize,
    /// Of one block, in loads from shared memory.
    cost: f64,
}

/// Each line along the runs' axis is contiguous in shared memory, at an odd pitch. Returns the cells that it takes.
fn staged(cuboids: &Cuboids, jobs: Point, piece: Point, walk: usize) -> (CuboidSplit, u64) {
    let outputs_per_job = along(walk, run_outputs(cuboids.fold_bytes) as u32);
    let outputs = cuboids.clipped(jobs, outputs_per_job);
    let mut extent: Point = std::array::from_fn(|axis| outputs[axis] + piece[axis] - 1);
    extent[walk] += RUNS_GRAIN as u32 - 1;
    let (pitch, other) = (extent[walk] | 1, 3 - walk);
    let mut strides = [pitch, 1, 1];
    strides[other] = pitch.saturating_mul(extent[0]);
    let split = CuboidSplit { outputs, outputs_per_job, extent, strides, walk, loads: RUNS_LOADS };
    (split, cells([pitch, extent[0], extent[other]]))
}

/// The ways for runs along one axis. The window is halved until further pieces can only cost more.
fn choices(cuboids: &Cuboids, walk: usize, limits: &Limits) -> Vec<(f64, Choice)> {
    let (runs, outputs) = (run_levels::runs(cuboids.taps(), walk), run_outputs(cuboids.fold_bytes) as u32);
    let (mut choices, mut piece, mut tries) = (Vec::new(), cuboids.size(), 0);
    while tries < RUNS_PIECE_TRIES {
        let fitting = shapes(RUNS_THREADS).map(|jobs| staged(cuboids, jobs, piece, walk));
        let fitting: Vec<_> =
            fitting.filter(|staged| staged.1 <= u64::from(limits.shared_bytes) / cuboids.fold_bytes as u64).collect();
        let pieces = if fitting.is_empty() { Pieces::new() } else { run_levels::pieces(&runs, walk, piece) };
        for most_extra in [outputs / 2, outputs] {
            let levels = Levels::new(&pieces, most_extra, [0; 3]);
            // Earlier levels' results take registers too.
            if most_extra == outputs && levels.levels.len() > 1 {
                continue;
            }
            let (thread_cost, lengthenings) = (levels.cost(outputs), levels.lengthenings(outputs / 2));
            choices.extend(fitting.iter().map(|&(split, staged)| {
                let shared_bytes = staged as usize * cuboids.fold_bytes;
                let moved =
                    pieces.len() as f64 * cuboids.moved_cells(split.extent) + cuboids.moved_cells(split.outputs);
                let cost = moved * STAGING_COST + 3.0 * f64::from(lengthenings) * staged as f64;
                let cost = cost + f64::from(RUNS_THREADS) * thread_cost;
                let is_alone = shared_bytes + BLOCK_RESERVED_BYTES as usize > (limits.shared_bytes / 2) as usize;
                let total = cuboids.count(split.outputs) as f64 * cost * if is_alone { LONE_BLOCK_COST } else { 1.0 };
                (total, Choice { split, piece, most_extra, shared_bytes, cost })
            }));
        }
        // Splitting across the runs makes more of them, so that comes later.
        let halved = (0..3).max_by_key(|&axis| (piece[axis] - 1) * if axis == walk { 1 } else { 2 }).unwrap_or(0);
        tries += if piece == [1; 3] { RUNS_PIECE_TRIES } else { u32::from(!fitting.is_empty()) };
        piece[halved] = piece[halved].div_ceil(2);
    }
    choices
}

pub(super) fn launches(
    program: &mut Program,
    cuboids: &Cuboids,
    kernel: Kernel<RunsArgs>,
    limits: &Limits,
) -> Fit<Vec<Launch>> {
    cuboids.check()?;
    require(cuboids.taps().next().is_some(), "the window has no cells")?;
    // A warp's threads lie along the axes before the runs'.
    let has_lanes =
        |&walk: &usize| cuboids.axes[..walk].iter().map(|axis| axis.len).product::<i64>() >= NARROWEST_PLANE;
    let walks = Vec::from_iter((1..3).filter(|&walk| cuboids.size()[walk] > 1).filter(has_lanes));
    require(!walks.is_empty(), "the rows are too short to fill a block")?;
    let Choice { split, piece, most_extra, shared_bytes, cost } =
        cheapest(walks.into_iter().flat_map(|walk| choices(cuboids, walk, limits))).ok_or(Limits::TOO_LARGE)?;
    let instructions = cost as u64 * cuboids.fold_bytes as u64;
    let shares = cuboids.launches(&split, limits.tiles_per_launch(instructions))?;

    let pieces = run_levels::pieces(&run_levels::runs(cuboids.taps(), split.walk), split.walk, piece);
    let Levels { levels, steps } = Levels::new(&pieces, most_extra, split.strides);
    let most_extra = steps.iter().map(|step| u32::from(step.extra)).max().unwrap_or(0);
    let settings = Settings {
        most_extra: Some(most_extra.next_multiple_of(RUNS_GRAIN as u32)),
        one_level: Some(levels.len() == 1),
        ..cuboids.settings(&split)
    };
    let level_words =
        |&RunLevel { corner: [a, b, c], span_before, span, steps, .. }| [a, b, c, span_before, span, steps, 0, 0];
    let step_words = |step: &RunStep| [step.offset, u32::from(step.extra) | u32::from(step.lengthen) << 16];
    let slots = Slots {
        second: program.constant(bytemuck::cast_slice(&Vec::from_iter(levels.iter().map(level_words)))),
        weights: program.constant(bytemuck::cast_slice(&Vec::from_iter(steps.iter().map(step_words)))),
        ..cuboids.slots
    };
    let threads = (cells(split.jobs()) as u32).next_multiple_of(WARP);
    let launch = |cuboid| {
        let args = RunsArgs { cuboid, levels: levels.len() as u32 };
        let launch = Launch::new(kernel, Grid::new(args.cuboid.count, threads, shared_bytes), slots, args);
        Launch { slow: cuboids.scattered(), ..launch.with(settings) }
    };
    Ok(shares.map(launch).collect())
}
