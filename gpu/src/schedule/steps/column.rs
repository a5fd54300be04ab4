//! One step of any rule in one pass, or a pass for each stage: a thread walks along the grid's first axis.
//!
//! It keeps no cells of its own, and finds its neighbours in the first-level cache. So only the loads that the rule really
//! uses are made, however many fields it has and whatever its footprint. No axis is shorter than the radius, and an
//! array has fewer than 2^31 cells.
//!
//! Two short stages take a single pass: a thread works out the first again for each neighbour that the second looks at.

use crate::args::{Buffers, Sweep, SweepArgs};
use crate::number::Number;
use crate::rule::{Around, Rule, State, Traits, in_stage};
use crate::simt::{Global, thread};
use crate::tuning::{
    COLUMN_THREADS, MOST_SHARED_CELLS, column_blocks, column_passes, column_prefetch, has_many_fields, shared_cells,
};

/// A rule's cells, as one thread sees them in the launch of a stage.
///
/// With `PLAIN`, no side is within reach along the [`far_axes`], and none flips a sign along the others. There is a mask
/// only if the rule [`is_light`].
struct Cells<'a, R, const AXES: usize, const STAGE: usize, const PLAIN: bool> {
    args: &'a SweepArgs<R>,
    /// From the thread's own cells to those that it prefetches.
    ahead: i32,
}

impl<R: Rule<AXES>, const AXES: usize> thread::Bounds for Cells<'_, R, AXES, 0, false> {
    const THREADS: u32 = COLUMN_THREADS;
    const BLOCKS: u32 = column_blocks(Traits::of::<R, AXES>());
}

/// The axis along which a thread walks.
const fn walked_axis(axes: usize) -> usize {
    if axes == 3 { 0 } else { 1 }
}

/// A volume's rows are short, and too many of its warps would take both the plain path and the other.
const fn far_axes(axes: usize) -> [bool; 3] {
    [axes == 3, axes == 2, axes < 3]
}

/// Whether a rule has registers to spare.
const fn is_light(rule: Traits) -> bool {
    rule.stages == 1 && !has_many_fields(rule)
}

/// As [`Sweep::offset`], in half the registers.
#[inline(always)]
fn offset(sweep: &Sweep, [z, y, x]: [i32; 3]) -> i32 {
    z * sweep.spans[0].stride as i32 + (y * sweep.spans[1].stride as i32 + x)
}

impl<R: Rule<AXES>, const AXES: usize, const STAGE: usize, const PLAIN: bool> Cells<'_, R, AXES, STAGE, PLAIN> {
    const TRAITS: Traits = Traits::of::<R, AXES>();
    const TAKES_BOTH_STAGES: bool = column_passes(Self::TRAITS) < Self::TRAITS.stages;

    /// The cell at hand that stands for a neighbour, and the fields whose signs are flipped there.
    #[inline(always)]
    fn neighbour(&self, mut index: [i32; 3], away: [i32; 3]) -> ([i32; 3], u32) {
        let mut flips = 0;
        for axis in 3 - AXES..3 {
            index[axis] += away[axis];
            if away[axis] != 0 && !(PLAIN && far_axes(AXES)[axis]) {
                let (source, own) = self.args.sweep.spans[axis].near_source(index[axis]);
                (index[axis], flips) = (source, flips ^ own);
            }
        }
        (index, if PLAIN { 0 } else { flips })
    }

    /// The fields that keep their values at a cell.
    #[inline(always)]
    unsafe fn held_fields(&self, index: [i32; 3]) -> u32 {
        let (sweep, mut held) = (&self.args.sweep, 0);
        for axis in 3 - AXES..3 {
            if !(PLAIN && far_axes(AXES)[axis]) {
                let span = &sweep.spans[axis];
                held |= if span.is_free(index[axis]) { span.held_fields(index[axis]) } else { u32::MAX };
            }
        }
        // SAFETY: passed on to the caller.
        if const { !PLAIN || is_light(Self::TRAITS) } && unsafe { sweep.banks.is_masked(offset(sweep, index).into()) } {
            u32::MAX
        } else {
            held
        }
    }

    /// If the rule uses one of the thread's own cells, that of a later turn is prefetched.
    #[inline(always)]
    unsafe fn read<T: Number>(&self, array: Global<T>, offset: i32, is_own: bool) -> T {
        // SAFETY: passed on to the caller.
        let value = unsafe { array.offset(offset.into()).read_once() };
        if PLAIN && is_own && AXES > 1 {
            array.offset((offset + self.ahead).into()).prefetch_if_used(value)
        } else {
            value
        }
    }

    /// A cell as earlier launches have left it.
    #[inline(always)]
    unsafe fn stored(&self, index: [i32; 3], is_own: bool) -> R::State {
        let (sweep, done) = (&self.args.sweep, const { Self::TRAITS.fields_before(STAGE) });
        State::from_fn(
            #[inline(always)]
            // SAFETY: passed on to the caller.
            |field| unsafe { self.read(sweep.banks.latest(done, field), offset(sweep, index), is_own) },
        )
    }

    /// A cell after a stage. `before` gives any cell at hand before it.
    ///
    /// This is only a hint, so the rule has one caller, and is inlined before this is copied.
    #[inline]
    unsafe fn after(
        &self,
        stage: usize,
        (index, is_own): ([i32; 3], bool),
        before: impl Fn([i32; 3], bool) -> R::State,
    ) -> R::State {
        let (SweepArgs { sweep, rule }, banks) = (self.args, &self.args.sweep.banks);
        let own = offset(sweep, index);
        // SAFETY: the cell is at hand, and the coefficient arrays are padded around it.
        unsafe {
            let previous = State::from_fn(
                #[inline(always)]
                |field| {
                    if R::LEVELS == 2 {
                        self.read(banks.cell(banks.previous, field, 0), own, is_own)
                    } else {
                        State::zero()
                    }
                },
            );
            let around = Around::new(
                previous,
                sweep.position(index),
                sweep.step,
                #[inline(always)]
                |away @ [z, y, x]| {
                    let (source, flips) = self.neighbour(index, away);
                    before(source, is_own & (z | y | x == 0)).flipped(flips)
                },
                #[inline(always)]
                |array, away @ [z, y, x]| {
                    self.read(
                        Global::at(banks.coefficients[array]),
                        own + offset(sweep, away),
                        is_own & (z | y | x == 0),
                    )
                },
                #[inline(always)]
                |item| banks.table_item(item),
            );
            let (next, held) = (rule.next(&around.at_stage(stage)), self.held_fields(index));
            // A rule of many fields may not need its own cell at all.
            if const { has_many_fields(Self::TRAITS) && Self::TRAITS.stages == 1 } && held == 0 {
                return next;
            }
            next.with_fields_of(before(index, is_own), held | !Self::TRAITS.fields_of(stage))
        }
    }

    /// Takes the launch's stage, or both stages, on `count` cells along the walk.
    ///
    /// # Safety
    /// The cells are at hand, and this thread's own.
    #[inline(always)]
    unsafe fn advance(&self, first: [i32; 3], count: usize) {
        let (mut results, mut indices) = ([R::State::zero(); MOST_SHARED_CELLS], [first; MOST_SHARED_CELLS]);
        // SAFETY: `neighbour` gives only cells at hand.
        unsafe {
            macro_rules! after_stage {
                ($cell:expr) => {
                    self.after(
                        STAGE,
                        $cell,
                        #[inline(always)]
                        |index, is_own| self.stored(index, is_own),
                    )
                };
            }
            for cell in 0..count {
                indices[cell][walked_axis(AXES)] += cell as i32;
                results[cell] = if const { Self::TAKES_BOTH_STAGES } {
                    self.after(
                        1,
                        (indices[cell], true),
                        #[inline(always)]
                        |index, is_own| after_stage!((index, is_own)),
                    )
                } else {
                    after_stage!((indices[cell], true))
                };
            }
            let written = const {
                if Self::TAKES_BOTH_STAGES { !Self::TRAITS.scratch_fields() } else { Self::TRAITS.fields_of(STAGE) }
            };
            for cell in 0..count {
                self.args.sweep.banks.write_fields(
                    written,
                    offset(&self.args.sweep, indices[cell]).into(),
                    results[cell],
                );
            }
        }
    }
}

/// # Safety
/// The cells from `index` to `end` along the walk are at hand, and this thread's own.
#[inline(always)]
unsafe fn walk<R: Rule<AXES>, const AXES: usize, const STAGE: usize>(
    args: &SweepArgs<R>,
    mut index: [i32; 3],
    end: i32,
) {
    let (sweep, along, traits) = (&args.sweep, walked_axis(AXES), const { Traits::of::<R, AXES>() });
    let together = const { if AXES == 1 { 1 } else { shared_cells(Traits::of::<R, AXES>()) as i32 } };
    // Beyond this from the sides, no cell that a result depends on is held or mirrored.
    let reach = (traits.stages / column_passes(traits) * R::RADIUS) as i32;
    let is_far =
        |axis: usize, first: i32, count: i32| (first >= reach) & (first + count + reach <= sweep.spans[axis].len);
    let mut is_plain = (is_light(traits) | !sweep.banks.masked) & (AXES == 3 || is_far(2, index[2], 1));
    for axis in 3 - AXES..3 {
        is_plain &= far_axes(AXES)[axis] | (sweep.spans[axis].flips[0] | sweep.spans[axis].flips[1] == 0);
    }
    while index[along] < end {
        let rest = end - index[along] - together;
        let takes_group = is_plain & (AXES == 1 || is_far(along, index[along], together)) & (rest >= 0);
        // SAFETY: passed on to the caller.
        unsafe {
            if takes_group {
                let ahead = column_prefetch(traits).min(rest) * sweep.spans[along].stride as i32;
                Cells::<R, AXES, STAGE, true> { args, ahead }.advance(index, together as usize);
            } else {
                Cells::<R, AXES, STAGE, false> { args, ahead: 0 }.advance(index, 1);
            }
        }
        index[along] += if takes_group { together } else { 1 };
    }
}

#[inline(always)]
pub unsafe fn run<R: Rule<AXES>, const AXES: usize>(_: &Buffers, args: &SweepArgs<R>) {
    thread::launch_bounds_of::<Cells<R, AXES, 0, false>>();
    let zone = &args.sweep.zones[0];
    let ([planes, rows, columns], id) = (zone.owned::<AXES>(thread::block_idx_x()), thread::thread_idx_x() as i32);
    let width = zone.tile[2].max(1);
    let (index, end) = match AXES {
        3 => ([planes.start, rows.start + id / width, columns.start + id % width], planes.end),
        _ => ([0, rows.start, columns.start + id], rows.end),
    };
    if (index[1] >= rows.end) | (index[2] >= columns.end) {
        return;
    }
    // SAFETY: a zone's cells are at hand, and each of its columns has one thread.
    unsafe {
        if const { column_passes(Traits::of::<R, AXES>()) == 1 } {
            walk::<R, AXES, 0>(args, index, end);
        } else {
            in_stage!(R, STAGE = args.sweep.stage => walk::<R, AXES, STAGE>(args, index, end));
        }
    }
}
