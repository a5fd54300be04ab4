//! The launches of a window along one axis.

use super::pass::Pass;
use super::{Launch, Limits, Program, Slot, line};
use crate::Result;
use rustencil_gpu::args::AxisArgs;
use rustencil_gpu::entry::AXIS;
use rustencil_gpu::formula::{CHUNK, DIRECT_TOTALS, Split};
use rustencil_gpu::layout::Axis;
use rustencil_gpu::simt::WARP;
use rustencil_gpu::tuning::{AXIS_GROUP, AXIS_JOBS};
use std::ops::{Deref, DerefMut};

/// A pass with a window along one of its axes.
#[derive(Clone)]
pub(super) struct Window {
    pub pass: Pass,
    pub along: usize,
    pub size: i64,
}

impl Window {
    pub fn split(&self) -> Split {
        Split::new(self.size, self.axes[self.along].first)
    }
}

impl Deref for Window {
    type Target = Pass;
    fn deref(&self) -> &Pass {
        &self.pass
    }
}

impl DerefMut for Window {
    fn deref_mut(&mut self) -> &mut Pass {
        &mut self.pass
    }
}

/// What a launch does with a window.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Direct,
    /// Merges one chunk per output, starting with the chunk at which the first window starts.
    Totals,
    Scan,
}

/// Adds the launches of a pass. `formula/order.rs` in the device crate describes the method for long windows.
pub(super) fn add(program: &mut Program, mut pass: Window, longest_direct: i64, limits: &Limits) -> Result<()> {
    if pass.size <= longest_direct || pass.slots.weights != Slot::None {
        return launch(program, &pass, Stage::Direct, limits);
    }
    if let Some(launch) = line::scan_in_one(&pass, limits) {
        program.launches.push(launch);
        return Ok(());
    }
    let (along, split) = (pass.along, pass.split());
    if split.middle() > 0 {
        let chunks = split.chunks(pass.axes[along].len);
        let mut totals = pass.clone();
        totals.axes[along].first = (split.first_chunk + 1) * CHUNK as i64;
        totals.axes[along].len = chunks + split.middle() - 1;
        totals.size = CHUNK as i64;
        totals.keep(program, false)?;
        launch(program, &totals, Stage::Totals, limits)?;

        // From here on the axis counts chunks.
        totals.axes[along].first = split.first_chunk + 1;
        let mut middles = Window { pass: totals.reader(), along, size: split.middle() };
        middles.axes[along].len = chunks;
        middles.keep(program, false)?;
        pass.slots.second = middles.slots.output;
        add(program, middles, DIRECT_TOTALS, limits)?;
    }
    launch(program, &pass, Stage::Scan, limits)
}

fn launch(program: &mut Program, pass: &Window, stage: Stage, limits: &Limits) -> Result<()> {
    let launch = line::launch(pass, stage, limits).map_or_else(|| general(pass, stage, limits), Ok)?;
    program.launches.push(launch);
    Ok(())
}

fn general(pass: &Window, stage: Stage, limits: &Limits) -> Result<Launch> {
    let mut others = pass.axes.clone();
    let along = others.remove(pass.along);
    let lines = |axes: &[Axis]| axes.iter().map(|axis| axis.len as u64).product::<u64>();
    let (len, inner_jobs) = (along.len as u64, lines(&others[..pass.along]));
    // A warp's outputs lie side by side. Groups spread the cost of finding a line, as long as the GPU stays full.
    let gap = u64::from(WARP).div_ceil(inner_jobs).next_power_of_two();
    let enough = u64::from(limits.multiprocessors) * AXIS_JOBS;
    let group = (len * lines(&others) / enough).min(len / gap).clamp(1, AXIS_GROUP);
    let gap = if group == 1 { 1 } else { gap };
    let along_jobs = match stage {
        Stage::Scan => pass.split().chunks(along.len) as u64,
        _ => len.div_ceil(gap * group) * gap,
    };
    let args = AxisArgs {
        source: pass.source,
        sink: pass.sink,
        along,
        others: std::array::from_fn(|axis| others.get(axis).copied().unwrap_or_default()),
        other_count: others.len() as u32,
        inner_jobs,
        along_jobs,
        jobs: along_jobs * lines(&others),
        group: group as u32,
        gap: gap as u32,
        size: pass.size,
        step: if stage == Stage::Totals { pass.size } else { 1 },
        spacing: 1,
        split: pass.split(),
    };
    let name = format!("axis_{}_{}", if stage == Stage::Scan { "scan" } else { "direct" }, pass.formula.name());
    Launch::required(&AXIS, &name, limits.general(args.jobs), pass.slots, args)
}
