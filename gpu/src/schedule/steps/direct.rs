//! The general sweep: one step, with a thread for each cell that reads its neighbours from global memory.

use crate::args::{Buffers, SweepArgs};
use crate::rule::{Around, Rule};
use crate::simt::thread;

pub unsafe fn run<R: Rule<AXES>, const AXES: usize>(_: &Buffers, SweepArgs { sweep, rule }: &SweepArgs<R>) {
    let (banks, spans) = (&sweep.banks, &sweep.spans);
    let [planes, rows, columns] = sweep.zones[0].owned::<3>(thread::block_idx_x());
    let (width, id) = (sweep.zones[0].tile[2].max(1), thread::thread_idx_x() as i32);
    let index @ [z, y, x] = [planes.start, rows.start + id / width, columns.start + id % width];
    if y >= rows.end || x >= columns.end {
        return;
    }
    let (offset, mut free, mut inner) = (sweep.offset(index), true, true);
    for axis in 0..3 {
        free &= spans[axis].is_free(index[axis]);
        inner &= index[axis] >= spans[axis].radius && index[axis] < spans[axis].len - spans[axis].radius;
    }
    // SAFETY: `source` gives cells at hand, and so do an inner cell's offsets. This thread alone writes its cell.
    unsafe {
        let centre = banks.read::<R::State>(banks.current, offset);
        let previous = banks.read_previous(R::LEVELS, offset);
        macro_rules! next {
            ($place:expr) => {
                rule.next(&Around::new(
                    previous,
                    sweep.position(index),
                    sweep.step,
                    #[inline(always)]
                    |away| banks.read(banks.current, $place(away)),
                    #[inline(always)]
                    |array, away| banks.coefficient(array, offset + sweep.offset(away)),
                    #[inline(always)]
                    |item| banks.table_item(item),
                ))
            };
        }
        let next = if !free || banks.is_masked(offset) {
            centre
        } else if inner {
            next!(|away| offset + sweep.offset(away))
        } else {
            next!(|[dz, dy, dx]: [i32; 3]| {
                sweep.offset([spans[0].source(z + dz), spans[1].source(y + dy), spans[2].source(x + dx)])
            })
        };
        banks.write(R::LEVELS, offset, next, centre);
    }
}
