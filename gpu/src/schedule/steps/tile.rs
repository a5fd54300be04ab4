//! Fused steps on a line or an image with any boundaries: a block keeps a tile in shared memory, twice over.
//!
//! It serves small grids, masks, and the frame around the cells that `line` and `sheet` take. A cell beyond a
//! reflecting edge runs the rule at its mirror image's place, and so stays that cell's twin. Only in the
//! tile is its sign flipped.

use crate::args::{Buffers, SweepArgs};
use crate::rule::{Around, Cell, Rule, State, Traits};
use crate::simt::{Shared, thread};
use crate::tuning::{TILE_CELLS, TILE_THREADS, tile_blocks};
use core::marker::PhantomData;

/// One of the cells that a thread looks after.
#[derive(Clone, Copy)]
struct Charge<S> {
    /// The cell at hand that it stands for.
    index: [i32; 3],
    /// Where in the tile that cell's neighbours are.
    place: u32,
    /// The steps for which a result still depends on it. A held cell has none.
    life: i32,
    owned: bool,
    held: bool,
    /// The fields that have the opposite sign in the tile, and those that a side holds.
    flips: u32,
    holds: u32,
    value: S,
    previous: S,
}

struct Size<R, const AXES: usize>(PhantomData<R>);

impl<R: Rule<AXES>, const AXES: usize> thread::Bounds for Size<R, AXES> {
    const THREADS: u32 = TILE_THREADS;
    const BLOCKS: u32 = tile_blocks(Traits::of::<R, AXES>());
}

#[inline(always)]
pub unsafe fn run<R: Rule<AXES>, const AXES: usize>(_: &Buffers, args: &SweepArgs<R>) {
    thread::launch_bounds_of::<Size<R, AXES>>();
    if const { R::STAGES.len() > 1 } {
        return;
    }
    // SAFETY: passed on to the caller. All threads take the same branch.
    unsafe {
        if args.sweep.spans[1].is_plain() & args.sweep.spans[2].is_plain() {
            advance::<R, AXES, true>(args)
        } else {
            advance::<R, AXES, false>(args)
        }
    }
}

/// With `PLAIN`, no side flips a sign or holds only some of the fields.
#[inline(always)]
unsafe fn advance<R: Rule<AXES>, const AXES: usize, const PLAIN: bool>(args: &SweepArgs<R>) {
    let SweepArgs { sweep, rule } = args;
    let (banks, block, radius) = (&sweep.banks, thread::block_idx_x(), R::RADIUS as i32);
    // SAFETY: these are the kernel's arguments.
    let zone = unsafe { args.zone_of_block() };
    let owned = zone.owned::<AXES>(block);
    let staged = [
        0..1,
        if AXES > 1 { sweep.spans[1].with_halo(&owned[1], sweep.depth) } else { 0..1 },
        sweep.spans[2].with_halo(&owned[2], sweep.depth),
    ];
    let [height, width] = [1, 2].map(|axis| (staged[axis].end - staged[axis].start).max(1) as u32);
    let cells = height * width;
    let slot = |charge: usize| thread::thread_idx_x() + charge as u32 * thread::block_dim_x();
    let cell = |copy: Shared<Cell<R, AXES>>, field: usize, place: u32| copy.offset(field as u32 * cells + place);
    let (mut from, mut to) = (Shared::dynamic(), cell(Shared::dynamic(), R::State::FIELDS, 0));

    let zero = R::State::zero();
    let mut charges = [Charge {
        index: [0; 3],
        place: 0,
        life: 0,
        owned: false,
        held: false,
        flips: 0,
        holds: 0,
        value: zero,
        previous: zero,
    }; TILE_CELLS];
    for k in 0..TILE_CELLS {
        if slot(k) >= cells {
            continue;
        }
        let inside = if AXES > 1 { [0, slot(k) / width, slot(k) % width] } else { [0, 0, slot(k)] };
        let (mut index, mut place, mut distance, mut free) = ([0; 3], 0, 0, true);
        let (mut flips, mut holds) = (0, 0);
        for axis in 3 - AXES..3 {
            let (span, first) = (&sweep.spans[axis], staged[axis].start);
            let wanted = first + inside[axis] as i32;
            let (source, flipped) = span.signed_source(wanted);
            index[axis] = source;
            if !PLAIN {
                (flips, holds) = (flips ^ flipped, holds | span.held_fields(source));
            }
            // A mirror image is nearer to the owned cells, so it is in the tile and stays fresh for as long.
            place = place * width + if span.wraps { inside[axis] } else { (index[axis] - first) as u32 };
            distance = distance.max(owned[axis].start - wanted).max(wanted + 1 - owned[axis].end);
            free &= span.is_free(index[axis]);
        }
        let offset = sweep.offset(index);
        // SAFETY: `source` gives a cell at hand.
        unsafe {
            let (value, previous) =
                (banks.read::<R::State>(banks.current, offset), banks.read_previous(R::LEVELS, offset));
            let held = !free || banks.is_masked(offset);
            let life = if held { 0 } else { sweep.depth - (distance + radius.max(1) - 1) / radius.max(1) };
            charges[k] = Charge { index, place, life, owned: distance == 0, held, flips, holds, value, previous };
        }
    }
    // In a loop of their own, these do not hold up the loads of the later cells.
    for k in 0..TILE_CELLS {
        let Charge { held, flips, value, previous, .. } = charges[k];
        charges[k].previous = if held { value } else { previous };
        if slot(k) >= cells {
            continue;
        }
        for field in 0..R::State::FIELDS {
            // SAFETY: each slot of the tile belongs to one thread.
            unsafe {
                cell(from, field, slot(k)).write(value.flipped(flips).field(field));
                cell(to, field, slot(k)).write(value.flipped(flips).field(field));
            }
        }
    }

    for step in 0..sweep.depth {
        // SAFETY: every thread takes every step. This one reads what the last wrote, and overwrites what it read.
        unsafe { thread::sync_threads() };
        for k in 0..TILE_CELLS {
            let Charge { index, place, life, flips, holds, value, previous, .. } = charges[k];
            if step >= life {
                continue;
            }
            // A wide rule takes few steps, and has no registers for all that LLVM would work out ahead of them.
            let hide = |axis: usize| thread::opaque(index[axis] as u32) as i32;
            let index = if AXES > 1 && R::RADIUS > 2 { [0, hide(1), hide(2)] } else { index };
            // SAFETY: a live cell is at least a radius inside the tile. `from` is only read, and `to` only written.
            unsafe {
                let next = rule.next(&Around::new(
                    previous,
                    sweep.position(index),
                    sweep.step + step as u64,
                    #[inline(always)]
                    |[_, dy, dx]| {
                        let place = place.wrapping_add_signed(dy * width as i32 + dx);
                        if dy == 0 && dx == 0 { value } else { State::from_fn(|field| cell(from, field, place).read()) }
                    },
                    #[inline(always)]
                    |array, away| banks.coefficient(array, sweep.offset(index) + sweep.offset(away)),
                    #[inline(always)]
                    |item| banks.table_item(item),
                ));
                let next = if R::State::FIELDS > 1 { next.with_fields_of(value, holds) } else { next };
                (charges[k].value, charges[k].previous) = (next, value);
                let next = next.flipped(flips);
                for field in 0..R::State::FIELDS {
                    cell(to, field, slot(k)).write(next.field(field));
                }
            }
        }
        (from, to) = (to, from);
    }

    for k in 0..TILE_CELLS {
        if let Charge { owned: true, index, value, previous, .. } = charges[k] {
            // SAFETY: an owned cell is at hand, and belongs to this block alone.
            unsafe { banks.write(R::LEVELS, sweep.offset(index), value, previous) };
        }
    }
}
