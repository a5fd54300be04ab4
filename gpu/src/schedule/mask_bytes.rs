//! Extremes of a mask over a small footprint, on 16 of its bytes at a time.
//!
//! Both arrays have the same shape and no gaps. So away from the edges, each cell of the footprint lies at a fixed
//! distance in memory, and a vector of results is the bitwise `or` of so many shifted vectors.

use crate::args::{Buffers, MASK_BYTES_TAPS, MASK_VECTOR, MaskBytesArgs, setting};
use crate::simt::{Global, WARP, thread, warp};
use crate::tuning::MASK_THREADS;
use crate::unroll::up_to;

const VECTOR: i32 = MASK_VECTOR as i32;

/// Under a minimum, the cells are flipped on their way in and out.
#[inline(always)]
fn flip() -> u32 {
    if setting::input_reversed() { 0x0101_0101 } else { 0 }
}

#[inline(always)]
fn place(args: &MaskBytesArgs, cell: u32) -> [u32; 3] {
    let (rest, first) = args.lens[0].split(cell);
    let (third, second) = args.lens[1].split(rest);
    [first, second, third]
}

/// Whether the windows of a vector's cells lie in the array, and so do the aligned vectors that hold those.
#[inline(always)]
fn is_inner(args: &MaskBytesArgs, first: i32) -> bool {
    let at = place(args, first.max(0) as u32);
    let inside = |axis: usize| (args.inner[axis][0] <= at[axis] as i32) & ((at[axis] as i32) < args.inner[axis][1]);
    (args.loadable[0] <= first) & (first < args.loadable[1]) & inside(0) & inside(1) & inside(2)
}

/// The 16 bytes from any address on.
///
/// # Safety
/// The input holds the aligned vector around the address, and the next.
#[inline(always)]
unsafe fn shifted(start: Global<u8>) -> [u32; 4] {
    let past = start.misalignment(MASK_VECTOR as usize);
    // SAFETY: passed on to the caller.
    let words: [u32; 8] = unsafe { start.offset(-i64::from(past)).cast().read_constant() };
    // With `if`, LLVM would choose between two addresses, and put the words in local memory.
    let choose = |bit: u32, set: u32, clear: u32| clear ^ ((set ^ clear) & (past >> bit & 1).wrapping_neg());
    let words: [u32; 6] = core::array::from_fn(|i| choose(3, words[i + 2], words[i]));
    let words: [u32; 5] = core::array::from_fn(|i| choose(2, words[i + 1], words[i]));
    core::array::from_fn(|i| ((u64::from(words[i + 1]) << 32 | u64::from(words[i])) >> (past % 4 * 8)) as u32)
}

/// One result, by the edge rules.
///
/// # Safety
/// The arrays have this cell.
#[inline(always)]
unsafe fn one_cell(input: Global<u8>, args: &MaskBytesArgs, cell: u32) -> u8 {
    let (at, mut any) = (place(args, cell), 0);
    up_to::<MASK_BYTES_TAPS, 1>(
        setting::loads(),
        #[inline(always)]
        |tap| {
            let index = |axis: usize| args.axes[axis].held((at[axis] + args.taps[tap].place[axis]) as i32);
            let (a, b, c) = (index(0), index(1), index(2));
            let offset = a.unwrap_or(0) + args.lens[0].value * (b.unwrap_or(0) + args.lens[1].value * c.unwrap_or(0));
            // SAFETY: `held` gives only cells of the input.
            let value = unsafe { input.offset(offset.into()).read_constant() }.into();
            any |= flip() ^ if a.is_some() & b.is_some() & c.is_some() { value } else { args.constant };
        },
    );
    (any ^ flip()) as u8
}

/// A thread has one aligned vector of the output. The cells of a vector near an edge go to half a warp.
#[inline(always)]
pub unsafe fn run(buffers: &Buffers, args: &MaskBytesArgs) {
    thread::launch_bounds::<MASK_THREADS, 3>();
    let (input, output, lane) = (Global::<u8>::at(buffers.input), Global::<u8>::at(buffers.output), warp::lane_id());
    let first = thread::index_1d() as i32 * VECTOR - output.misalignment(MASK_VECTOR as usize) as i32;
    let (is_inner, later) = (is_inner(args, first), (first + args.ahead) as u32);
    // This saves a tenth of the time.
    if later < args.cells {
        input.offset(later.into()).prefetch();
    }
    // SAFETY: an inner vector's loads lie in the input. Each output has one thread, and no thread returns.
    unsafe {
        if is_inner {
            let mut any = [0; 4];
            up_to::<MASK_BYTES_TAPS, 1>(
                setting::loads(),
                #[inline(always)]
                |tap| {
                    let words = shifted(input.offset((first + args.taps[tap].distance).into()));
                    any = core::array::from_fn(|i| any[i] | (words[i] ^ flip()));
                },
            );
            output.offset(first.into()).cast().write(any.map(|word| word ^ flip()));
        }
        let mut pending = warp::ballot(!is_inner & (first < args.cells as i32));
        while pending != 0 {
            let later = pending & (pending - 1);
            let own = if lane < WARP / 2 { pending } else { later };
            let cell = first + (own.trailing_zeros() as i32 - lane as i32) * VECTOR + lane as i32 % VECTOR;
            if (own != 0) & ((cell as u32) < args.cells) {
                output.offset(cell.into()).write(one_cell(input, args, cell as u32));
            }
            pending = later & later.wrapping_sub(1);
        }
    }
}
