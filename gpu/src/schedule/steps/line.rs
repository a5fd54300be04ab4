//! Fused steps far from a line's ends: a warp keeps a stretch in registers, and its lanes swap their outer cells.

use super::quads::beside;
use crate::args::{Buffers, QUAD, SweepArgs};
use crate::rule::{Around, Rule, State, Traits};
use crate::simt::{WARP, thread, warp};
use crate::tuning::{LINE_MOST_QUADS, line_depth, line_quads};

/// Room for a lane's cells, and for a quad of its neighbours' on each side.
const ROOM: usize = (LINE_MOST_QUADS + 2) * QUAD;

#[inline(always)]
pub unsafe fn run<R: Rule<1>, const AXES: usize>(_: &Buffers, SweepArgs { sweep, rule }: &SweepArgs<R>) {
    thread::launch_bounds::<WARP, 12>();
    if const { line_depth(Traits::of::<R, 1>()) == 0 } {
        return;
    }
    let (banks, quads) = (&sweep.banks, const { line_quads(Traits::of::<R, 1>()) });
    let ([_, _, owned], len) = (sweep.zones[0].owned::<1>(thread::block_idx_x()), quads * QUAD);
    let halo = (sweep.depth as u32 * R::RADIUS as u32).next_multiple_of(QUAD as u32) as i32;
    let first = owned.start - halo + warp::lane_id() as i32 * len as i32;
    let start = |quad: usize| (first + (quad * QUAD) as i32).min(owned.end + halo - QUAD as i32);

    let (mut cells, mut previous) = ([R::State::zero(); ROOM], [R::State::zero(); ROOM]);
    for quad in 0..quads {
        for level in 0..R::LEVELS {
            // SAFETY: the plan leaves a halo of whole quads around the zone.
            let read = unsafe { banks.read_quad([banks.current, banks.previous][level], start(quad).into()) };
            for i in 0..QUAD {
                [&mut cells, &mut previous][level][(quad + 1) * QUAD + i] = read[i];
            }
        }
    }
    let mut take = |step: i32| {
        for i in 0..R::RADIUS {
            // SAFETY: every lane takes every step.
            unsafe {
                cells[QUAD - 1 - i] = beside(cells[QUAD + len - 1 - i], -1);
                cells[QUAD + len + i] = beside(cells[QUAD + i], 1);
            }
        }
        let mut next = [R::State::zero(); ROOM];
        for i in 0..len {
            let (start, lane) = (start(i / QUAD), (i % QUAD) as i32);
            next[QUAD + i] = rule.next(&Around::new(
                previous[QUAD + i],
                sweep.position([0, 0, start + lane]),
                sweep.step + step as u64,
                #[inline(always)]
                |[_, _, dx]| cells[((QUAD + i) as i32 + dx) as usize],
                #[inline(always)]
                // SAFETY: the quad was loaded above, and the array is padded by another.
                |array, [_, _, dx]| unsafe { banks.coefficient_by_quad(array, start.into(), lane + dx) },
                #[inline(always)]
                // SAFETY: the table is the plan's.
                |item| unsafe { banks.table_item(item) },
            ));
        }
        for i in QUAD..QUAD + len {
            (previous[i], cells[i]) = (cells[i], next[i]);
        }
    };
    // Two steps bring the cells back to their own registers, so nothing is moved.
    let mut step = sweep.depth & 1;
    if step == 1 {
        take(0);
    }
    while step < sweep.depth {
        take(step);
        take(step + 1);
        step += 2;
    }
    for quad in 0..quads {
        let (x, i) = (first + (quad * QUAD) as i32, (quad + 1) * QUAD);
        if owned.contains(&x) {
            let four = |all: &[R::State; ROOM]| [all[i], all[i + 1], all[i + 2], all[i + 3]];
            // SAFETY: the zone is whole quads, and this one is the lane's alone.
            unsafe { banks.write_quad(R::LEVELS, x.into(), four(&cells), four(&previous)) };
        }
    }
}
