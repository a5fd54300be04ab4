//! Fits a small rank to the network kernel.

use super::cuboids::{CuboidSplit, Point, along, cells, cheapest, position, shapes};
use super::rank_pass::RankPass;
use super::{Grid, Launch, Limits, Program, Slots};
use rustencil_gpu::args::{NetworkArgs, OWN_WIRES, SHARED_WIRES, Settings};
use rustencil_gpu::entry::NETWORK;
use rustencil_gpu::tuning::*;

/// The cells of two windows, of which the second lies one further along an axis.
struct Pair {
    axis: usize,
    shared: Vec<Point>,
    own: [Vec<Point>; 2],
}

impl Pair {
    fn new(first: &[Point], axis: usize) -> Self {
        let moved = |tap: &Point| std::array::from_fn(|i| tap[i] + u32::from(i == axis));
        let (shared, second): (Vec<Point>, _) = first.iter().map(moved).partition(|tap| first.contains(tap));
        let first = first.iter().copied().filter(|tap| !shared.contains(tap)).collect();
        Self { axis, shared, own: [first, second] }
    }
}

pub(super) fn launches(program: &mut Program, pass: &RankPass, limits: &Limits) -> Option<Vec<Launch>> {
    let (cuboids, kernel) = (&pass.cuboids, pass.pass.formula.kernel(&NETWORK).ok()?);
    let (key_bytes, window_cells) = (cuboids.fold_bytes, pass.args.cells as usize);
    let taps = (window_cells <= network_most_cells(key_bytes)).then(|| Vec::from_iter(cuboids.taps()))?;
    // Along the fastest axis, a warp's outputs would not lie side by side.
    let pairs = (0..3).rev().map(|axis| Pair::new(&taps, axis));
    let pair = pairs.filter(|pair| pair.shared.len() <= SHARED_WIRES).min_by_key(|pair| pair.own[0].len())?;
    if pair.own[0].len() > OWN_WIRES {
        return None;
    }

    let per_job = along(pair.axis, 2);
    let outputs = cheapest(shapes(NETWORK_OUTPUTS / 2).filter_map(|jobs| {
        let outputs = cuboids.clipped(jobs, per_job);
        let extent = cuboids.extent(outputs);
        // A block costs as much as a full one, but for the cells that it moves.
        let cost = cuboids.moved_cells(extent) + cuboids.moved_cells(outputs) + f64::from(NETWORK_OUTPUTS);
        let fits = cells(extent) <= u64::from(limits.shared_bytes) / key_bytes as u64;
        fits.then(|| (cuboids.count(outputs) as f64 * cost, outputs))
    }))?;
    let cutting = CuboidSplit::dense(outputs, per_job, cuboids.extent(outputs), CUBOID_LOADS);
    let shares = cuboids.launches(&cutting, limits.tiles_per_launch(cells(outputs) * window_cells as u64 * 20)).ok()?;

    let offset = |taps: &[Point], wire: usize| taps.get(wire).map_or(0, |&tap| position(tap, cutting.strides));
    let offset = |taps: &[Point], wire: usize| offset(taps, wire) * key_bytes as u32;
    let shared = std::array::from_fn(|wire| offset(&pair.shared, wire));
    let own = pair.own.each_ref().map(|taps| std::array::from_fn(|wire| offset(taps, wire)));
    let second_output = cuboids.axes[pair.axis].output_stride;
    let settings = Settings {
        shared_wires: Some(pair.shared.len() as u32),
        own_wires: Some(pair.own[0].len() as u32),
        lacks: Some(pass.pass.lacks),
        place: Some(if pass.pass.lacks { 0 } else { pass.args.places[0] }),
        ..pass.settings(cuboids.settings(&cutting)).bounded(NETWORK_THREADS, network_blocks(window_cells * key_bytes))
    };
    let places = program.constant(bytemuck::cast_slice(&Vec::from_iter(pass.places())));
    let (slots, shared_bytes) =
        (Slots { weights: places, ..cuboids.slots }, cells(cutting.extent) as usize * key_bytes);
    let launch = |cuboid| {
        let args = NetworkArgs { cuboid, rank: pass.args, shared, own, second_output };
        let launch = Launch::new(kernel, Grid::new(args.cuboid.count, NETWORK_THREADS, shared_bytes), slots, args);
        Launch { slow: cuboids.scattered(), ..launch.with(settings) }
    };
    Some(shares.map(launch).collect())
}
