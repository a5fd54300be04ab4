//! Steps of a star on a volume with any boundaries: a block walks through the planes under a tile.
//!
//! Each step is a stage that keeps `2 * RADIUS` planes in registers, a short column of cells to each thread. Only its
//! middle plane goes through shared memory. Steps are fused at a radius of 1, where a cell's mirror image is itself.

use crate::args::{Buffers, SweepArgs};
use crate::rule::{Around, Cell, Rule, State, Traits};
use crate::simt::{Shared, thread};
use crate::tuning::{
    SLAB_COLUMNS, SLAB_MOST_PLANES, SLAB_PATCH, SLAB_PREFETCH_PLANES, slab_depth, slab_rows, slab_threads,
};
use core::marker::PhantomData;

/// The most rows that a thread looks at: its own, and a radius above and below.
const MOST_SEEN: usize = SLAB_PATCH + SLAB_MOST_PLANES;

/// The planes from the one that is prefetched to the one that the last stage gives.
const IN_HAND: usize = SLAB_PREFETCH_PLANES + SLAB_MOST_PLANES / 2 + 1;

type Patch<S> = [S; SLAB_PATCH];

struct Size<R>(PhantomData<R>);

impl<R: Rule<3>> thread::Bounds for Size<R> {
    const THREADS: u32 = slab_threads(Traits::of::<R, 3>());
    const BLOCKS: u32 = 1;
}

/// Where a thread's cells are, in every plane.
struct Seat {
    /// Its first cell in the tile.
    slot: u32,
    /// The cells at hand that its own stand for.
    x: i32,
    y: [i32; SLAB_PATCH],
    /// The places in the tile of the column that it looks at, from one radius above its own cells.
    seen: [u32; MOST_SEEN],
    /// Whether some of its rows lie beyond a reflecting edge, and go stale. Their mirror images are read instead.
    mirrored: bool,
    /// One bit for each row.
    free: u32,
    owned: u32,
}

impl Seat {
    #[inline(always)]
    fn new<R: Rule<3>>(SweepArgs { sweep, .. }: &SweepArgs<R>, owned: &[core::ops::Range<i32>; 3], halo: i32) -> Self {
        let (radius, id) = (R::RADIUS as i32, thread::thread_idx_x() as i32);
        let sizes = [0, const { slab_rows(Traits::of::<R, 3>()) }, SLAB_COLUMNS];
        let (top, column) = (id / SLAB_COLUMNS * SLAB_PATCH as i32, id % SLAB_COLUMNS);
        // The cell at hand that a place in the tile stands for, and the place where its neighbours are.
        let locate = |axis: usize, place: i32| {
            let (span, first) = (&sweep.spans[axis], owned[axis].start - halo);
            let wanted = (first + place).min(owned[axis].end + halo - 1);
            let index = span.source(wanted);
            (index, if span.wraps { wanted } else { index } - first)
        };
        let (x, seen_column) = locate(2, column);
        let seen_column = seen_column.min(sizes[2] - 1 - radius).max(radius);
        let slot = (top * SLAB_COLUMNS + column) as u32;
        let mut seat = Self { slot, x, y: [0; SLAB_PATCH], seen: [0; MOST_SEEN], mirrored: false, free: 0, owned: 0 };
        for i in 0..SLAB_PATCH + 2 * R::RADIUS {
            let row = (top + i as i32 - radius).min(sizes[1] - 1).max(0);
            let (y, seen_row) = locate(1, row);
            seat.seen[i] = (seen_row * SLAB_COLUMNS + seen_column) as u32;
            if let Some(own) = i.checked_sub(R::RADIUS).filter(|&own| own < SLAB_PATCH) {
                let is_owned = owned[1].contains(&(owned[1].start - halo + row))
                    && owned[2].contains(&(owned[2].start - halo + column));
                seat.y[own] = y;
                seat.mirrored |= seen_row != row;
                seat.free |= u32::from(sweep.spans[1].is_free(y) && sweep.spans[2].is_free(x)) << own;
                seat.owned |= u32::from(is_owned) << own;
            }
        }
        seat
    }
}

pub unsafe fn run<R: Rule<3>, const AXES: usize>(_: &Buffers, args: &SweepArgs<R>) {
    thread::launch_bounds_of::<Size<R>>();
    let SweepArgs { sweep, rule } = args;
    let (banks, span, traits) = (&sweep.banks, &sweep.spans[0], const { Traits::of::<R, 3>() });
    let (stages, planes, radius) = (const { slab_depth(Traits::of::<R, 3>()) }, 2 * R::RADIUS, R::RADIUS as i32);
    let depth = if stages == 1 { 1 } else { sweep.depth };
    let (owned, halo) = (sweep.zones[0].owned::<3>(thread::block_idx_x()), depth * radius);
    let seat = Seat::new(args, &owned, halo);
    // A plane's address is the same for all threads, so a cell's costs each of them one multiply-add.
    let at = seat.y.map(|y| i64::from(thread::opaque((y * sweep.spans[1].stride as i32 + seat.x) as u32)));
    let banks_at = |z: i32| banks.shifted::<Cell<R, 3>>(i64::from(z) * span.stride);
    let tile = |stage: usize, field: usize, place: u32| {
        let cells = (slab_rows(traits) * SLAB_COLUMNS) as u32;
        Shared::<Cell<R, 3>>::dynamic().offset(place).offset((stage * R::State::FIELDS + field) as u32 * cells)
    };
    // Stages past the sweep's depth only pass their planes on. A rule of two levels has at most one such stage.
    let (first, last, delay) = (owned[0].start - halo, owned[0].end + halo - 1, stages as i32 * radius);

    let zeros: Patch<R::State> = [State::zero(); SLAB_PATCH];
    let (mut kept, mut ahead) = ([zeros; SLAB_MOST_PLANES], zeros);
    // SAFETY: every index comes from `source`, and every place lies in the tile. All threads take every plane. Each
    // writes only its own slots and cells, and barriers part those writes from the reads.
    unsafe {
        // The planes at hand that stand for those from `z + SLAB_PREFETCH_PLANES` downwards.
        let mut indices = [span.source(first); IN_HAND];
        for i in 0..SLAB_PREFETCH_PLANES - 1 {
            indices[i] = span.source(last.min(first + (SLAB_PREFETCH_PLANES - 1 - i) as i32));
        }
        for i in 0..SLAB_PATCH {
            ahead[i] = banks.read(banks_at(indices[IN_HAND - 1]).current, at[i]);
        }
        for z in first..owned[0].end + delay {
            for i in (1..IN_HAND).rev() {
                indices[i] = indices[i - 1];
            }
            indices[0] = span.source(last.min(z + SLAB_PREFETCH_PLANES as i32));
            let (mut plane, mut before, mut previous) = (ahead, zeros, zeros);
            let (following, early) = (banks_at(indices[SLAB_PREFETCH_PLANES - 1]), banks_at(indices[0]));
            for i in 0..SLAB_PATCH {
                ahead[i] = banks.read(following.current, at[i]);
                banks.prefetch::<R::State>(early.current, at[i]);
            }
            if R::LEVELS == 2 || R::COEFFICIENTS > 0 {
                let (middle, early) =
                    (banks_at(indices[SLAB_PREFETCH_PLANES + R::RADIUS]), banks_at(indices[R::RADIUS]));
                for i in 0..SLAB_PATCH {
                    if stages == 1 && seat.owned >> i & 1 == 0 {
                        continue;
                    }
                    previous[i] = middle.read_previous(R::LEVELS, at[i]);
                    if R::LEVELS == 2 {
                        banks.prefetch::<R::State>(early.previous, at[i]);
                    }
                    for array in 0..R::COEFFICIENTS {
                        banks.prefetch::<Cell<R, 3>>(early.coefficients[array], at[i]);
                    }
                }
            }

            thread::sync_threads(); // Slower threads may still be reading the planes before.
            for stage in 0..stages {
                for (i, field) in (0..SLAB_PATCH * R::State::FIELDS).map(|n| (n % SLAB_PATCH, n / SLAB_PATCH)) {
                    let cell = kept[stage * planes + R::RADIUS][i].field(field);
                    tile(stage, field, seat.slot).offset(i as u32 * SLAB_COLUMNS as u32).write(cell);
                }
            }
            thread::sync_threads(); // Neighbours are about to read what this thread wrote.

            for stage in 0..stages {
                let mut window = [plane; SLAB_MOST_PLANES + 1];
                for age in 0..planes {
                    window[age] = kept[stage * planes + age];
                }
                for age in 0..planes {
                    kept[stage * planes + age] = window[age + 1];
                }
                let (wanted, centre) = (z - (stage as i32 + 1) * radius, window[R::RADIUS]);
                let (earlier, oldest) = (previous, window[0]);
                (plane, before, previous) = (centre, centre, oldest);
                let index = indices[SLAB_PREFETCH_PLANES + (stage + 1) * R::RADIUS];
                let filled = wanted >= first + (stage as i32 + 1) * radius;
                // With no stage after it, only owned cells matter.
                if !(filled & span.is_free(index) & ((stage as i32) < depth) & (stages > 1 || seat.owned != 0)) {
                    continue;
                }
                if stage > 0 && !span.wraps {
                    window[0] = if wanted == 0 { centre } else { window[0] };
                    window[2] = if wanted == span.len - 1 { centre } else { window[2] };
                }

                let shared = |place: u32| {
                    R::State::from_fn(
                        #[inline(always)]
                        |field| tile(stage, field, place).read(),
                    )
                };
                let mut column = [R::State::zero(); MOST_SEEN];
                for i in 0..SLAB_PATCH + planes {
                    column[i] = match i.checked_sub(R::RADIUS).filter(|&own| own < SLAB_PATCH) {
                        Some(own) if stage == 0 || !seat.mirrored => centre[own],
                        _ => shared(seat.seen[i]),
                    };
                }
                let (here, mut free) = (banks_at(index), seat.free);
                if banks.mask != 0 {
                    for i in 0..SLAB_PATCH {
                        free &= !(u32::from(here.is_masked(at[i])) << i);
                    }
                }
                for i in 0..SLAB_PATCH {
                    let next = rule.next(&Around::new(
                        earlier[i],
                        sweep.position([index, seat.y[i], seat.x]),
                        sweep.step + stage as u64,
                        #[inline(always)]
                        |away| match away {
                            [dz, 0, 0] => window[(radius + dz) as usize][i],
                            [_, dy, 0] => column[(i as i32 + radius + dy) as usize],
                            [_, _, dx] => shared(seat.seen[i + R::RADIUS].wrapping_add_signed(dx)),
                        },
                        #[inline(always)]
                        |array, away| here.coefficient(array, at[i] + sweep.offset(away)),
                        #[inline(always)]
                        |item| banks.table_item(item),
                    ));
                    plane[i] = if free >> i & 1 != 0 { next } else { centre[i] };
                }
            }
            if z - delay >= owned[0].start {
                let finished = banks_at(z - delay);
                for i in 0..SLAB_PATCH {
                    if seat.owned >> i & 1 != 0 {
                        finished.write(R::LEVELS, at[i], plane[i], before[i]);
                    }
                }
            }
        }
    }
}
