//! The CPU's innermost loop of a sweep: a rule on consecutive cells of one row. Only this is compiled once per rule.

use crate::{Error, Result};
use multiversion::multiversion;
use rustencil_gpu::args::SweepArgs;
use rustencil_gpu::rule::{Around, Cell, Rule, State, Traits, checked, each_row, in_stage, last_axes};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Cells of a tile, none of them held by a side, that are also consecutive in the grid.
pub struct FreeCells {
    /// Of the first cell in the grid.
    pub index: [i32; 3],
    /// Of the first cell in the tile.
    pub place: usize,
    pub len: usize,
    /// The tile's: between fields, planes and rows.
    pub strides: [usize; 3],
    pub step: u64,
    pub stage: usize,
}

/// Runs a user's rule, whose panic becomes an error.
pub fn catching_panics(work: impl FnOnce()) -> Result<()> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Error::Panicked { message: text.unwrap_or("no message").into() }
    })
}

/// [`advance`] for some rule.
pub type Advance = unsafe fn(*const (), &FreeCells, [&[u64]; 2], &mut [u64]);

/// Advances the run from the tiles `[current, previous]` into `next`.
///
/// # Safety
/// `args` is a `SweepArgs<R>` for arrays in host memory. The tiles hold the run's cells and a radius around them.
pub unsafe fn advance<R: Rule<AXES>, const AXES: usize>(
    args: *const (),
    run: &FreeCells,
    from: [&[u64]; 2],
    next: &mut [u64],
) {
    // SAFETY: passed on to the caller.
    unsafe {
        if const { R::BY_ROWS && Traits::of::<R, AXES>().is_box() && R::RADIUS + AXES > 3 } {
            row_by_row::<R, AXES>(&*args.cast(), run, from[0], next)
        } else {
            in_stage!(R, STAGE = run.stage => each_cell::<R, AXES, STAGE>(&*args.cast(), run, from[0], from[1], next))
        }
    }
}

/// How far away a neighbour lies. Nothing wraps, but a check for that would keep the loop from being vectorised.
#[inline(always)]
fn dot([z, y, x]: [i32; 3], [planes, rows]: [i64; 2]) -> isize {
    planes.wrapping_mul(z.into()).wrapping_add(rows.wrapping_mul(y.into())).wrapping_add(x.into()) as isize
}

/// # Safety
/// `first` is a cell of a tile's first field, and the others follow `stride` cells apart.
#[inline(always)]
unsafe fn state<S: State>(first: *const S::Cell, stride: usize) -> S {
    // SAFETY: passed on to the caller.
    S::from_fn(
        #[inline(always)]
        |field| unsafe { first.add(field.wrapping_mul(stride)).read() },
    )
}

/// # Safety
/// As for [`state`].
#[inline(always)]
unsafe fn write<S: State>(first: *mut S::Cell, stride: usize, values: S) {
    for field in 0..S::FIELDS {
        // SAFETY: passed on to the caller.
        unsafe { first.add(field.wrapping_mul(stride)).write(values.field(field)) }
    }
}

/// The tiles are separate references, so the compiler knows that they do not overlap, and vectorises.
#[multiversion(targets("x86_64+avx2+fma"))]
unsafe fn each_cell<R: Rule<AXES>, const AXES: usize, const STAGE: usize>(
    args: &SweepArgs<R>,
    run: &FreeCells,
    current: &[u64],
    previous: &[u64],
    next: &mut [u64],
) {
    let (sweep, rule, [fields, planes, rows]) = (&args.sweep, args.rule, run.strides);
    let (banks, offset, [z, y, x]) = (&sweep.banks, sweep.offset(run.index), sweep.position(run.index));
    let strides = [sweep.spans[0].stride, sweep.spans[1].stride];
    // SAFETY: the caller vouches for the tiles, and `Around` keeps the rule within its radius, by which the
    // coefficient arrays are padded. The table has at least one item.
    unsafe {
        for i in 0..run.len {
            let [current, previous] =
                [current.as_ptr(), previous.as_ptr()].map(|tile| tile.cast::<Cell<R, AXES>>().add(run.place));
            let item = |array: u64, index: i64| (array as *const Cell<R, AXES>).offset(index as isize);
            let around = Around::new(
                if R::LEVELS == 2 { state(previous.add(i), fields) } else { State::zero() },
                [z, y, x.wrapping_add(i as i32)],
                run.step,
                #[inline(always)]
                |away| state(current.offset(dot(away, [planes as i64, rows as i64])).add(i), fields),
                #[inline(always)]
                |array, away| item(banks.coefficients[array], offset).offset(dot(away, strides)).add(i).read(),
                #[inline(always)]
                |index| item(banks.table, index.min(banks.table_last) as i64).read(),
            );
            let kept = const { !Traits::of::<R, AXES>().fields_of(STAGE) };
            let result = rule.next(&around.at_stage(STAGE)).with_fields_of(state(current.add(i), fields), kept);
            write(next.as_mut_ptr().cast::<Cell<R, AXES>>().add(run.place).add(i), fields, result);
        }
    }
}

/// A large linear box adds one row to all the cells before the next. Cell by cell, each sum would be one long chain of
/// additions that wait for each other, and the weights would not fit in the registers.
#[multiversion(targets("x86_64+avx2+fma"))]
unsafe fn row_by_row<R: Rule<AXES>, const AXES: usize>(
    args: &SweepArgs<R>,
    run: &FreeCells,
    current: &[u64],
    next: &mut [u64],
) {
    let (rule, [fields, planes, rows], mut is_first) = (args.rule, run.strides, true);
    // SAFETY: the caller vouches for the tiles, and the rule is kept within its radius.
    unsafe {
        let current = current.as_ptr().cast::<Cell<R, AXES>>().add(run.place);
        let next = next.as_mut_ptr().cast::<Cell<R, AXES>>().add(run.place);
        each_row::<R, AXES>(
            #[inline(always)]
            |row| {
                let middles = current.offset(dot(row, [planes as i64, rows as i64]));
                for i in 0..run.len {
                    let sum = rule.fold_row(
                        if is_first { State::zero() } else { state(next.add(i), fields) },
                        last_axes(row),
                        #[inline(always)]
                        |x| {
                            checked::<R, AXES>(last_axes([row[0], row[1], x]));
                            state(middles.offset(x as isize).add(i), fields)
                        },
                    );
                    write(next.add(i), fields, sum);
                }
                is_first = false;
            },
        )
    }
}
