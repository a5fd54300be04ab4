//! Fused steps of a star of radius 1 on a volume: a block walks through the planes under a tile.
//!
//! Each step is a stage that keeps two planes in registers, a short column of cells to each thread. Only its middle plane
//! goes through shared memory. At this radius, a cell's mirror image is itself.

use super::seat::{SEEN, Seat};
use crate::args::{Banks, Buffers, MOST_COEFFICIENTS, Sweep, SweepArgs};
use crate::rule::{Around, Cell, Rule, State, Traits};
use crate::simt::{Global, Shared, thread};
use crate::tuning::{
    SLAB_COLUMNS, SLAB_MOST_PREFETCH, SLAB_MOST_STAGES, SLAB_PATCH, slab_copies, slab_depth, slab_has_plain_walk,
    slab_loads_early, slab_rows, slab_threads, slab_walk,
};
use crate::unroll::map;
use core::marker::PhantomData;

/// The planes from the one that is prefetched to the one that the last stage gives.
const IN_HAND: usize = SLAB_MOST_PREFETCH + SLAB_MOST_STAGES + 1;

type Patch<S> = [S; SLAB_PATCH];

struct Size<R>(PhantomData<R>);

impl<R: Rule<3>> thread::Bounds for Size<R> {
    const THREADS: u32 = slab_threads(Traits::of::<R, 3>());
    const BLOCKS: u32 = 1;
}

/// The arrays from one cell on. A plane's address is the same for all threads, so a cell's costs one addition.
#[inline(always)]
fn at<R: Rule<3>>(sweep: &Sweep, plane: i32, offset: u32) -> Banks {
    sweep
        .banks
        .shifted::<Cell<R, 3>>((u64::from(plane as u32) * u64::from(sweep.spans[0].stride as u32)) as i64, offset)
}

/// A place in the shared plane of one stage and field.
#[inline(always)]
fn tile<R: Rule<3>>(copy: u32, stage: usize, field: usize, place: u32) -> Shared<Cell<R, 3>> {
    let cells = const { slab_rows(Traits::of::<R, 3>()) * SLAB_COLUMNS } as u32;
    let first = copy * const { slab_depth(Traits::of::<R, 3>()) * R::State::FIELDS } as u32 * cells;
    Shared::dynamic().offset(first).offset(place).offset((stage * R::State::FIELDS + field) as u32 * cells)
}

/// What a stage needs, beside the shared plane, to give a thread's cells of one plane.
struct Inputs<S: State> {
    /// Of the plane at hand.
    index: i32,
    /// Which copy of the shared planes is in use.
    copy: u32,
    /// A bit for each of the thread's cells that is not held.
    free: u32,
    /// The thread's cells, in the plane before, in that plane and in the one after.
    window: [Patch<S>; 3],
    previous: Patch<S>,
    /// The cells' own coefficients, for the first stage. They come from afar, so their loads start early.
    given: [Patch<S::Cell>; MOST_COEFFICIENTS],
}

/// # Safety
/// The stage's shared plane is written, and stays as it is.
#[inline]
unsafe fn apply<R: Rule<3>>(
    args: &SweepArgs<R>,
    seat: &Seat,
    stage: usize,
    inputs: &Inputs<R::State>,
) -> Patch<R::State> {
    let (SweepArgs { sweep, rule }, Inputs { index, copy, free, window, previous, given }) = (args, inputs);
    let centre = window[1];
    // SAFETY: a seat's places lie in the tile, a radius from its sides, and its offsets in the plane.
    unsafe {
        let shared = |place: u32| R::State::from_fn(|field| tile::<R>(*copy, stage, field, place).read());
        let (mut column, mut next) = ([R::State::zero(); SEEN], centre);
        for i in 0..SEEN {
            column[i] = if (1..=SLAB_PATCH).contains(&i) { centre[i - 1] } else { shared(seat.seen[i]) };
        }
        if stage > 0 && seat.images != 0 {
            for (i, away) in thread::opaque(seat.images).to_le_bytes().into_iter().enumerate() {
                column[i + 1] = shared(seat.seen[i + 1].wrapping_add_signed(i32::from(away as i8) * SLAB_COLUMNS));
            }
        }
        for i in 0..SLAB_PATCH {
            let state = rule.next(&Around::new(
                previous[i],
                sweep.position([*index, seat.y[i], seat.x]),
                sweep.step + stage as u64,
                #[inline(always)]
                |away| match away {
                    [dz, 0, 0] => window[(1 + dz) as usize][i],
                    [_, dy, 0] => column[(i as i32 + 1 + dy) as usize],
                    [_, _, dx] => shared(seat.seen[i + 1].wrapping_add_signed(dx)),
                },
                #[inline(always)]
                |array, away| match (stage, away) {
                    (0, [0, 0, 0]) => given[array][i],
                    _ => at::<R>(sweep, *index, seat.offsets[i]).coefficient(array, sweep.offset(away)),
                },
                #[inline(always)]
                |item| sweep.banks.table_item(item),
            ));
            next[i] = if free >> i & 1 != 0 { state } else { centre[i] };
        }
        next
    }
}

#[inline(always)]
pub unsafe fn run<R: Rule<3>, const AXES: usize>(_: &Buffers, args: &SweepArgs<R>) {
    thread::launch_bounds_of::<Size<R>>();
    if const { slab_depth(Traits::of::<R, 3>()) == 0 } {
        return;
    }
    // SAFETY: passed on to the caller. All threads take the same branch.
    unsafe {
        if const { slab_has_plain_walk(Traits::of::<R, 3>()) }
            && !args.sweep.banks.masked
            && args.sweep.depth == const { slab_depth(Traits::of::<R, 3>()) as i32 }
        {
            walk::<R, true>(args)
        } else {
            walk::<R, false>(args)
        }
    }
}

/// With `PLAIN`, there is no mask, and every stage takes a step.
#[inline(always)]
unsafe fn walk<R: Rule<3>, const PLAIN: bool>(args: &SweepArgs<R>) {
    let (sweep, span) = (&args.sweep, &args.sweep.spans[0]);
    let (stages, ahead) = const { (slab_depth(Traits::of::<R, 3>()), slab_walk(Traits::of::<R, 3>())[0]) };
    // SAFETY: these are the kernel's arguments.
    let owned = unsafe { args.zone_of_block() }.owned::<3>(thread::block_idx_x());
    let depth = if PLAIN { stages as i32 } else { sweep.depth };
    let has_mask = !PLAIN && sweep.banks.masked;
    let seat = Seat::new(const { Traits::of::<R, 3>() }, sweep, &owned, depth);
    // Stages past the sweep's depth only pass their planes on. A rule of two levels has at most one such stage.
    let (first, last, delay) = (owned[0].start - depth, owned[0].end + depth - 1, stages as i32);

    // The planes at hand that stand for those from `z + ahead` downwards.
    let mut indices = [span.source(first); IN_HAND];
    for i in 0..ahead - 1 {
        indices[i] = span.source(last.min(first + (ahead - 1 - i) as i32));
    }
    let zeros: Patch<R::State> = [State::zero(); SLAB_PATCH];
    // SAFETY: every plane comes from `source`. All threads take every plane. Each writes only its own slots and cells,
    // and barriers part those writes from the reads.
    unsafe {
        // For each stage, the plane before its middle one, and that one.
        let mut kept = [[zeros; 2]; SLAB_MOST_STAGES];
        // The mask's bits for the thread's cells, in each plane from the newest back.
        let (mut masked, mut mask_bytes) = (0u32, [0u32; SLAB_PATCH]);
        // Each byte is 0 or 1.
        let bits = |bytes: [u32; SLAB_PATCH]| (0..SLAB_PATCH).fold(0, |bits, i| bits | bytes[i] << i);
        let load = |index: i32| {
            map(seat.offsets, |offset| {
                let cell = at::<R>(sweep, index, offset);
                cell.read::<R::State>(cell.current, 0)
            })
        };
        let loads_early = const { slab_loads_early(Traits::of::<R, 3>()) };
        let mut arriving = if loads_early { load(span.source(first)) } else { zeros };
        let mut z = first;
        while z < owned[0].end + delay {
            for i in (1..IN_HAND).rev() {
                indices[i] = indices[i - 1];
            }
            indices[0] = span.source(last.min(z + ahead as i32));
            let (mut before, mut previous) = (zeros, zeros);
            let mut given = [[State::zero(); SLAB_PATCH]; MOST_COEFFICIENTS];
            // These come from the cache while the threads meet at the barriers.
            let mut plane = match loads_early {
                true => core::mem::replace(&mut arriving, load(indices[ahead - 1])),
                false => load(indices[ahead]),
            };
            let [early, beside] = [0, 1].map(|age| at::<R>(sweep, indices[age], seat.scout));
            early.prefetch::<R::State>(early.current, 0);
            beside.prefetch_others::<R::State>(R::LEVELS, R::COEFFICIENTS, 0);
            for i in 0..SLAB_PATCH {
                let cell = at::<R>(sweep, indices[ahead + 1], seat.offsets[i]);
                previous[i] = cell.read_previous(R::LEVELS, 0);
                for array in 0..R::COEFFICIENTS {
                    given[array][i] = cell.read(cell.coefficients[array], 0);
                }
            }
            if !loads_early {
                mask_bytes = [0; SLAB_PATCH];
            }
            if has_mask {
                // If the bytes can stay in registers for a turn, no thread has to wait for them.
                masked = (masked | if loads_early { bits(mask_bytes) } else { 0 }) << SLAB_PATCH;
                Global::<u8>::at(early.mask).prefetch();
                mask_bytes = map(seat.offsets, |offset| {
                    Global::<u8>::at(at::<R>(sweep, indices[ahead], offset).mask).read_constant().into()
                });
            }

            let copies = const { slab_copies(Traits::of::<R, 3>()) };
            let copy = z as u32 % copies;
            if copies == 1 {
                thread::sync_threads(); // Slower threads may still be reading the planes before.
            }
            for stage in 0..stages {
                for n in 0..SLAB_PATCH * R::State::FIELDS {
                    let (i, field) = (n % SLAB_PATCH, n / SLAB_PATCH);
                    let cell = kept[stage][1][i].field(field);
                    tile::<R>(copy, stage, field, seat.slot).offset(i as u32 * SLAB_COLUMNS as u32).write(cell);
                }
            }
            thread::sync_threads(); // Neighbours are about to read what this thread wrote.

            for stage in 0..stages {
                if stage == 1 && !loads_early && has_mask {
                    // By now the bytes have arrived. Unless they are hidden, the compiler waits for them at their loads.
                    masked |= bits(map(mask_bytes, thread::opaque));
                }
                let (index, wanted, centre) = (indices[ahead + stage + 1], z - stage as i32 - 1, kept[stage][1]);
                if stage > 0 && !span.wraps && (wanted == 0 || wanted == span.len - 1) {
                    // Without this, the compiler would turn the branch into selections that every plane pays for.
                    let wanted = thread::opaque(wanted as u32) as i32;
                    kept[stage][0] = if wanted == 0 { centre } else { kept[stage][0] };
                    plane = if wanted == span.len - 1 { centre } else { plane };
                }
                let (earlier, free) = (kept[stage][0], seat.free & !(masked >> ((stage + 1) * SLAB_PATCH)));
                let inputs = Inputs { index, copy, free, window: [earlier, centre, plane], previous, given };
                kept[stage] = [centre, plane];
                (plane, before, previous) = (centre, centre, earlier);
                if (wanted > first + stage as i32) & span.is_free(index) & ((stage as i32) < depth) {
                    plane = apply(args, &seat, stage, &inputs);
                }
            }
            let wanted = if z - delay >= owned[0].start { seat.owned } else { 0 };
            for i in 0..SLAB_PATCH {
                let cell = at::<R>(sweep, z - delay, seat.offsets[i]);
                if wanted >> i & 1 != 0 {
                    cell.write(R::LEVELS, 0, plane[i], before[i]);
                }
            }
            z += 1;
        }
    }
}
