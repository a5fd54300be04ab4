//! A reduction, as windows whose cells lie far apart.

use super::{Launch, Limits, Program, Slot, Slots};
use crate::Result;
use rustencil_gpu::args::AxisArgs;
use rustencil_gpu::boundary::Edge;
use rustencil_gpu::entry::AXIS;
use rustencil_gpu::formula::{Sink, Source, Split, Summary};
use rustencil_gpu::layout::Axis;
use rustencil_gpu::number::Number;

/// At each level, lane `i` merges the values `i`, `i + lanes`, and so on. This fixes the order of rounding, so it does
/// not follow the device. The first level has enough lanes to fill a GPU, and the second few enough to download.
pub(crate) const REDUCTION_LANES: [usize; 2] = [1 << 18, 1 << 9];

/// From `cells` contiguous cells, at least one, to the folds of the last level.
pub(crate) fn reduction<A: Number>(mut source: Source, mut cells: usize, limits: &Limits) -> Result<Program> {
    let mut program = Program::default();
    let between = program.reserve((REDUCTION_LANES[0].min(cells) * size_of::<Summary<A>>()) as u128)?;
    for (lanes, (input, output)) in
        REDUCTION_LANES.into_iter().zip([(Slot::Input(0), between), (between, Slot::Output)])
    {
        let lanes = lanes.min(cells);
        let args = AxisArgs {
            source,
            sink: Sink { folds: true, ..Sink::plain(source.dtype) },
            along: Axis { edge: Edge::exact(0, cells as i64), ..Axis::batch(lanes as i64, 1, 1) },
            others: Default::default(),
            other_count: 0,
            inner_jobs: 1,
            along_jobs: lanes as u64,
            jobs: lanes as u64,
            group: 1,
            gap: 1,
            size: cells.div_ceil(lanes) as i64,
            step: 1,
            spacing: lanes as i64,
            split: Split::new(1, 0),
        };
        let (name, slots) = (format!("axis_direct_summary_{}", A::NAME), Slots { input, output, ..Slots::default() });
        program.launches.push(Launch::required(&AXIS, &name, limits.general(args.jobs), slots, args)?);
        (source.folds, cells) = (true, lanes);
    }
    Ok(program)
}
