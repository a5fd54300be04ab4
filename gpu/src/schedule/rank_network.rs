//! Ranks over small windows of any footprint, by sorting networks in registers.
//!
//! A job takes two neighbouring outputs. It sorts the cells that both windows hold just once, sorts the few that each
//! has alone, and picks each result from the two lists. The place is a setting unless cells can be left out, so the
//! driver's compiler drops every exchange that cannot reach it.

use super::cuboid::{Cuboid, cells, sum};
use super::{output, rank};
use crate::args::{Buffers, NetworkArgs, OWN_WIRES, SHARED_WIRES, setting};
use crate::formula::{Losses, Max, Outcome, places_of_two, sorted_first};
use crate::number::Number;
use crate::simt::{Global, Shared, argument, thread};
use crate::tuning::CUBOID_LOADS;
use crate::unroll::up_to;
use core::mem::offset_of;

/// Some of a window's cells.
struct Wires<K, const N: usize> {
    /// In order, and padded with the highest key.
    sorted: [K; N],
    absent: u32,
    largest: K,
}

/// # Safety
/// The arguments hold `count` offsets from byte `offsets` on, which lead from `corner` to staged cells.
#[inline(always)]
unsafe fn wires<K: Number, const N: usize>(
    args: &NetworkArgs,
    offsets: usize,
    count: u32,
    corner: Shared<u8>,
) -> Wires<K, N> {
    let (mut keys, mut absent, mut largest) = ([K::HIGHEST; N], 0, K::LOWEST);
    up_to::<N, 1>(
        count,
        #[inline(always)]
        |wire| {
            // SAFETY: passed on to the caller.
            let key: K = unsafe { corner.offset(argument(args, offsets, wire as u32)).cast().read() };
            (keys[wire], absent, largest) = (key, absent + u32::from(key == K::LOWEST), largest.greater(key));
        },
    );
    Wires { sorted: sorted_first(keys, count, thread::opaque_one().cast()), absent, largest }
}

#[inline(always)]
pub unsafe fn run<A: Number>(buffers: &Buffers, args: &NetworkArgs) {
    setting::launch_bounds();
    let (staged, mut lost) = (Shared::<Max<A>>::dynamic(), Losses::default());
    let (shared_count, own_count) = (setting::shared_wires(), setting::own_wires());
    // SAFETY: each staged cell has one writer, and none is written after the barrier. The extent holds both windows of
    // every job, and each output has one job.
    unsafe {
        let cuboid = Cuboid::<Max<A>>::new(buffers, &args.cuboid, thread::block_idx_x());
        cuboid.stage::<CUBOID_LOADS>([0; 3], |position, cell| staged.offset(position).write(cell));
        thread::sync_threads(); // Neighbours are about to read what this thread wrote.
        thread::block_stride(
            cells(&args.cuboid.jobs),
            #[inline(always)]
            |job| {
                let first = cuboid.job(job);
                if !cuboid.has_output(first) {
                    return;
                }
                let (corner, mut output) = (staged.offset(cuboid.position(first)).cast(), cuboid.output(first));
                let shared = wires::<A::Key, SHARED_WIRES>(args, offset_of!(NetworkArgs, shared), shared_count, corner);
                for window in 0..2 {
                    let at = sum(first, args.cuboid.outputs_per_job.map(|outputs| (outputs - 1) * window as u32));
                    let offsets = offset_of!(NetworkArgs, own) + window * size_of::<[u32; OWN_WIRES]>();
                    let own = wires::<A::Key, OWN_WIRES>(args, offsets, own_count, corner);
                    let place = match setting::lacks() {
                        true => rank::place_without(Global::at(buffers.weights), shared.absent + own.absent),
                        false => Some((setting::place(), setting::two_places())),
                    };
                    let (first, takes_next) = place.unwrap_or_default();
                    let [low, next] =
                        places_of_two(&shared.sorted, (&own.sorted, own_count), 0, first, shared_count + own_count - 1);
                    let keys = [low, if setting::two_places() && takes_next { next } else { low }];
                    let centre = || staged.offset(cuboid.position(sum(at, args.rank.centre))).read();
                    let outcome = rank::outcome((&args.cuboid, &args.rank), keys, centre);
                    let is_spoiled = rank::can_spoil::<A>() && shared.largest.greater(own.largest) == A::Key::HIGHEST;
                    if window == 0 || cuboid.has_output(at) {
                        let outcome = if is_spoiled || place.is_none() { Outcome::Missing } else { outcome };
                        output.finish(outcome, &mut lost);
                    }
                    output = output.offset(args.second_output);
                }
            },
        );
        output::report(buffers, lost);
    }
}
