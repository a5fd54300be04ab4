//! The general sweep: one stage of one step, with a thread for each cell that reads its neighbours from global memory.

use crate::args::{Buffers, SweepArgs};
use crate::rule::{Around, Rule, State, Traits, in_stage};

#[inline(always)]
pub unsafe fn run<R: Rule<AXES>, const AXES: usize>(_: &Buffers, args: &SweepArgs<R>) {
    let Some(index) = args.sweep.zones[0].index_of_thread() else { return };
    // SAFETY: the index is this thread's own cell.
    in_stage!(R, STAGE = args.sweep.stage => unsafe { advance::<R, AXES, STAGE>(args, index) });
}

/// # Safety
/// The cell is at hand, and no other thread has it.
#[inline(always)]
unsafe fn advance<R: Rule<AXES>, const AXES: usize, const STAGE: usize>(
    args: &SweepArgs<R>,
    index @ [z, y, x]: [i32; 3],
) {
    let (SweepArgs { sweep, rule }, traits) = (args, const { Traits::of::<R, AXES>() });
    let (banks, spans) = (&sweep.banks, &sweep.spans);
    let (offset, mut free, mut inner) = (sweep.offset(index), true, true);
    for axis in 0..3 {
        free &= spans[axis].is_free(index[axis]);
        inner &= index[axis] >= spans[axis].radius && index[axis] < spans[axis].len - spans[axis].radius;
    }
    // SAFETY: `source` gives cells at hand, and so do an inner cell's offsets. This thread alone writes its cell.
    unsafe {
        macro_rules! read {
            ($offset:expr) => {
                banks.read_latest::<R::State>(const { Traits::of::<R, AXES>().fields_before(STAGE) }, $offset)
            };
        }
        let (centre, previous) = (read!(offset), banks.read_previous(R::LEVELS, offset));
        macro_rules! next {
            ($fetch:expr) => {{
                let around = Around::new(
                    previous,
                    sweep.position(index),
                    sweep.step,
                    #[inline(always)]
                    |away| $fetch(away),
                    #[inline(always)]
                    |array, away| banks.coefficient(array, offset + sweep.offset(away)),
                    #[inline(always)]
                    |item| banks.table_item(item),
                );
                rule.next(&around.at_stage(STAGE))
            }};
        }
        let next = if !free || banks.is_masked(offset) {
            centre
        } else if inner {
            next!(|away| read!(offset + sweep.offset(away)))
        } else {
            let next: R::State = next!(|[dz, dy, dx]: [i32; 3]| {
                let [a, b, c] =
                    [spans[0].signed_source(z + dz), spans[1].signed_source(y + dy), spans[2].signed_source(x + dx)];
                read!(sweep.offset([a.0, b.0, c.0])).flipped(a.1 ^ b.1 ^ c.1)
            });
            next.with_fields_of(centre, spans[0].held_fields(z) | spans[1].held_fields(y) | spans[2].held_fields(x))
        };
        banks.write_fields(traits.fields_of(STAGE), offset, next);
    }
}
