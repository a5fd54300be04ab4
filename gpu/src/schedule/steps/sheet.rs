//! Fused steps far from an image's edges: a warp walks down a strip of 128 columns, a quad to each lane.
//!
//! Each step is a stage of a pipeline in registers. A stage takes in a row, and gives the next stage the row that lies
//! one radius higher. Cells of other lanes come by shuffle, so there is no shared memory.

use super::quads::{Quad, beside};
use crate::args::{Buffers, MOST_COEFFICIENTS, QUAD, SweepArgs};
use crate::rule::{Around, Cell, Rule, State, Traits, checked};
use crate::simt::{Global, WARP, thread, warp};
use crate::tuning::{
    SHEET_MOST_ROWS, SHEET_WARPS, sheet_block_warps, sheet_depth, sheet_keeps_coefficients, sheet_walk,
};
use core::marker::PhantomData;

/// A lane's quad between those of its two neighbours, of which only the cells within a radius are filled in.
type Wide<S> = [S; 3 * QUAD];

#[inline(always)]
fn alone<S: State>([a, b, c, d]: Quad<S>) -> Wide<S> {
    let zero = S::zero();
    [zero, zero, zero, zero, a, b, c, d, zero, zero, zero, zero]
}

#[inline(always)]
fn middle<S: State>(wide: &Wide<S>) -> Quad<S> {
    [wide[QUAD], wide[QUAD + 1], wide[QUAD + 2], wide[QUAD + 3]]
}

/// # Safety
/// Every lane of the warp calls this.
#[inline(always)]
unsafe fn widened<S: State>(quad: Quad<S>, radius: usize) -> Wide<S> {
    let mut wide = alone(quad);
    for i in 0..radius {
        // SAFETY: passed on to the caller.
        unsafe { (wide[QUAD - 1 - i], wide[2 * QUAD + i]) = (beside(quad[QUAD - 1 - i], -1), beside(quad[i], 1)) };
    }
    wide
}

/// A row on its way through the stages.
#[derive(Clone, Copy)]
struct Passing<S> {
    row: Quad<S>,
    /// The same cells, one step earlier.
    before: Quad<S>,
    /// The cells one radius higher, one step earlier: the `previous` of the row that the next stage gives.
    previous: Quad<S>,
}

/// Each stage's `2 * RADIUS` rows, oldest first: its inputs, or for a linear rule the sums that are under way.
type Kept<S> = [Wide<S>; SHEET_MOST_ROWS];

/// For each coefficient array, the rows from the newest back. Those cells that the rule never reads cost nothing.
type KeptCoefficients<T> = [[Wide<T>; SHEET_MOST_ROWS / 2 + QUAD + 1]; MOST_COEFFICIENTS];

/// # Safety
/// Every lane of the warp calls this.
#[inline]
unsafe fn add_to_sums<R: Rule<2>>(
    rule: &R,
    kept: &mut Kept<R::State>,
    stage: usize,
    row: Quad<R::State>,
) -> Quad<R::State> {
    // SAFETY: passed on to the caller.
    let wide = unsafe { widened(row, R::RADIUS) };
    let (rows, mut finished) = (2 * R::RADIUS, row);
    for age in 0..rows + 1 {
        let mut sums = if age < rows { middle(&kept[stage * rows + age]) } else { [State::zero(); QUAD] };
        let dy = R::RADIUS as i32 - age as i32;
        for i in 0..QUAD {
            sums[i] = rule.fold_row(
                sums[i],
                [dy, 0],
                #[inline(always)]
                |dx| {
                    checked::<R, 2>([dy, dx]);
                    wide[((QUAD + i) as i32 + dx) as usize]
                },
            );
        }
        match age {
            0 => finished = sums,
            _ => kept[stage * rows + age - 1] = alone(sums),
        }
    }
    finished
}

/// The stage's results are the quad at `[y, x]`.
///
/// # Safety
/// Every lane of the warp calls this, for a quad at hand.
#[inline]
unsafe fn apply<R: Rule<2>>(
    SweepArgs { sweep, rule }: &SweepArgs<R>,
    (kept, coefficients): (&mut Kept<R::State>, &KeptCoefficients<Cell<R, 2>>),
    stage: usize,
    [y, x]: [i32; 2],
    passing: Passing<R::State>,
) -> Passing<R::State> {
    let (rows, is_box) = (2 * R::RADIUS, const { Traits::of::<R, 2>().is_box() });
    let mut window = [alone(passing.row); 2 * QUAD + 1];
    for age in 0..rows {
        window[age] = kept[stage * rows + age];
    }
    // A box keeps its rows wide. A star needs only the middle one wide, and saves the registers.
    let wide = if is_box { rows } else { R::RADIUS };
    // SAFETY: passed on to the caller.
    window[wide] = unsafe { widened(middle(&window[wide]), R::RADIUS) };
    let mut row = passing.row;
    for i in 0..QUAD {
        row[i] = rule.next(&Around::new(
            passing.previous[i],
            sweep.position([0, y, x + i as i32]),
            sweep.step + stage as u64,
            #[inline(always)]
            |[_, dy, dx]| window[(R::RADIUS as i32 + dy) as usize][((QUAD + i) as i32 + dx) as usize],
            #[inline(always)]
            |array, [_, dy, dx]| match const { sheet_keeps_coefficients(Traits::of::<R, 2>()) } {
                true => {
                    coefficients[array][(((stage + 1) * R::RADIUS) as i32 - dy) as usize]
                        [((QUAD + i) as i32 + dx) as usize]
                }
                // SAFETY: the quad is at hand, and the array is padded around it.
                false => unsafe { sweep.banks.coefficient_by_quad(array, sweep.offset([0, y + dy, x]), i as i32 + dx) },
            },
            #[inline(always)]
            // SAFETY: the table is the plan's.
            |item| unsafe { sweep.banks.table_item(item) },
        ));
    }
    for age in 0..rows {
        kept[stage * rows + age] = if is_box { window[age + 1] } else { alone(middle(&window[age + 1])) };
    }
    Passing { row, before: middle(&window[R::RADIUS]), previous: middle(&window[0]) }
}

/// With `FULL`, the sweep is as deep as the registers allow, and the stages overlap with no branch between them. With
/// `MASKED`, the mask holds cells, and the rule is not taken by rows.
#[inline(always)]
unsafe fn walk<R: Rule<2>, const FULL: bool, const MASKED: bool>(args: &SweepArgs<R>) {
    if const { sheet_depth(Traits::of::<R, 2>(), FULL) == 0 } {
        return;
    }
    let (sweep, banks) = (&args.sweep, &args.sweep.banks);
    let (stages, radius) = (const { sheet_depth(Traits::of::<R, 2>(), FULL) }, R::RADIUS as i32);
    let depth = if FULL { stages as i32 } else { sweep.depth };
    let [_, rows, mut columns] = sweep.zones[0].owned::<2>(thread::block_idx_x());
    let (halo, margin) = (depth * radius, ((depth * radius) as u32).next_multiple_of(QUAD as u32) as i32);
    let has_neighbours = const { sheet_block_warps(Traits::of::<R, 2>(), FULL) > 1 };
    if has_neighbours {
        let width = WARP as i32 * QUAD as i32 - 2 * margin;
        let start = columns.start + (thread::thread_idx_x() / WARP) as i32 * width;
        columns = start..columns.end.min(start + width);
    }
    // The first and the last quad that the warp loads. A warp with no columns has only the last.
    let last = columns.end + margin - QUAD as i32;
    let strip = [last.min(columns.start - margin), last];
    let x = last.min(strip[0] + (warp::lane_id() * QUAD as u32) as i32);
    let (top, bottom) = (rows.start - halo, rows.end + halo - 1);
    let at = |y: i32| sweep.offset([0, y, x]);
    // The nearest row that takes a step. Only those need the level before.
    let changing = |y: i32| y.min(bottom - radius).max(top + radius);

    // Two turns bring the two rows of a stage back to their own registers, so nothing is moved.
    let turns = if FULL && R::LEVELS == 1 && (R::RADIUS == 1 || R::BY_ROWS) { 2 } else { 1 };
    let zeros = [R::State::zero(); QUAD];
    let (mut kept, mut ahead, mut y) = ([alone(zeros); SHEET_MOST_ROWS], [zeros; 2], top);
    let (mut coefficients, mut previous): (KeptCoefficients<Cell<R, 2>>, _) = ([[[State::zero(); _]; _]; _], zeros);
    let keeps_coefficients = const { sheet_keeps_coefficients(Traits::of::<R, 2>()) };
    // The mask: four bytes of the row that came last, and four bits for each row from that one back.
    let (mut mask_bytes, mut held) = (0u32, 0u32);
    const { assert!(sheet_depth(Traits::of::<R, 2>(), false) * R::RADIUS * QUAD <= 32) };
    // SAFETY: the plan leaves the halo's rows, and whole quads of its columns, around the zone. Every lane takes every
    // row, and writes only its own quad.
    unsafe {
        for turn in 0..turns {
            ahead[turn] = banks.read_quad(banks.current, at(top + turn as i32));
        }
        while y <= bottom {
            for turn in 0..turns {
                let mut passing = Passing { row: ahead[turn], before: zeros, previous: zeros };
                ahead[turn] = banks.read_quad(banks.current, at(bottom.min(y + turns as i32)));
                let distance = const { sheet_walk(Traits::of::<R, 2>(), FULL)[0] as i32 };
                let early = at(bottom.min(y + distance));
                banks.prefetch::<R::State>(banks.current, early);
                banks.prefetch_others::<R::State>(R::LEVELS, 0, at(changing(y + distance - radius)));
                let lag = if keeps_coefficients { 0 } else { radius };
                banks.prefetch_others::<R::State>(1, R::COEFFICIENTS, at(bottom.min(y + distance - lag).max(top)));
                if has_neighbours {
                    // Warps side by side share cache lines, and would fetch them twice if they drifted apart.
                    thread::sync_threads();
                }
                if R::LEVELS == 2 {
                    passing.previous = previous;
                    previous = banks.read_quad(banks.previous, at(changing(y + 1 - radius)));
                }
                for array in 0..if keeps_coefficients { R::COEFFICIENTS } else { 0 } {
                    for age in (0..(stages + 1) * R::RADIUS).rev() {
                        coefficients[array][age + 1] = coefficients[array][age];
                    }
                    for i in QUAD - R::RADIUS..2 * QUAD + R::RADIUS {
                        // Only stale results depend on the cells beyond the strip.
                        let quad = (x + (i / QUAD * QUAD) as i32 - QUAD as i32).min(strip[1]).max(strip[0]);
                        let offset = sweep.offset([0, y.min(bottom), if i / QUAD == 1 { x } else { quad }]);
                        coefficients[array][0][i] = banks.coefficient_by_quad(array, offset, (i % QUAD) as i32);
                    }
                }
                if MASKED {
                    // Each byte is 0 or 1, and this gathers the four.
                    held = held << QUAD | mask_bytes.wrapping_mul(0x0102_0408) >> 24;
                    mask_bytes = Global::<u8>::at(banks.mask).offset(at(y.min(bottom))).cast().read_constant();
                    Global::<u8>::at(banks.mask).offset(early).prefetch();
                }
                for stage in 0..stages {
                    if stage as i32 >= depth {
                        continue;
                    }
                    if R::BY_ROWS {
                        passing.row = add_to_sums(&args.rule, &mut kept, stage, passing.row);
                    } else {
                        passing = apply(
                            args,
                            (&mut kept, &coefficients),
                            stage,
                            [top.max(y - (stage as i32 + 1) * radius), x],
                            passing,
                        );
                        for i in 0..if MASKED { QUAD } else { 0 } {
                            let is_held = held >> (((stage + 1) * R::RADIUS - 1) * QUAD + i) & 1;
                            passing.row[i] = passing.row[i].with_fields_of(passing.before[i], is_held.wrapping_neg());
                        }
                    }
                }
                if columns.contains(&x) && rows.contains(&(y - halo)) {
                    banks.write_quad(R::LEVELS, at(y - halo), passing.row, passing.before);
                }
                y += 1;
            }
        }
    }
}

struct Size<R, const FULL: bool>(PhantomData<R>);

impl<R: Rule<2>, const FULL: bool> thread::Bounds for Size<R, FULL> {
    const THREADS: u32 = WARP * sheet_block_warps(Traits::of::<R, 2>(), FULL);
    const BLOCKS: u32 = WARP * SHEET_WARPS / Self::THREADS;
}

/// A sweep of exactly `sheet_depth` steps.
#[inline(always)]
pub unsafe fn full<R: Rule<2>, const AXES: usize>(_: &Buffers, args: &SweepArgs<R>) {
    thread::launch_bounds_of::<Size<R, true>>();
    // SAFETY: passed on to the caller.
    unsafe { walk::<R, true, false>(args) }
}

/// A sweep of any number of steps, up to its own `sheet_depth`.
#[inline(always)]
pub unsafe fn run<R: Rule<2>, const AXES: usize>(_: &Buffers, args: &SweepArgs<R>) {
    thread::launch_bounds_of::<Size<R, false>>();
    // SAFETY: passed on to the caller.
    unsafe {
        if !R::BY_ROWS && args.sweep.banks.masked {
            walk::<R, false, true>(args)
        } else {
            walk::<R, false, false>(args)
        }
    }
}
