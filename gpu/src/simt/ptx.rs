//! The GPU side of `simt`: one instruction per function.

#![allow(clippy::missing_safety_doc, reason = "the wrappers in `memory`, `thread` and `warp` state the contracts")]

use super::access_bytes;
use core::arch::{asm, global_asm, nvptx};
use core::mem::MaybeUninit;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap only ends the kernel.
    unsafe { nvptx::trap() }
}

macro_rules! registers {
    ($($name:ident $intrinsic:ident),*) => {$(
        #[inline(always)]
        pub fn $name() -> u32 {
            // SAFETY: reading a special register has no precondition.
            unsafe { nvptx::$intrinsic() as _ }
        }
    )*};
}
registers!(thread_idx_x _thread_idx_x, thread_idx_y _thread_idx_y, block_idx_x _block_idx_x, block_idx_y _block_idx_y);
registers!(block_dim_x _block_dim_x, block_dim_y _block_dim_y, grid_dim_x _grid_dim_x);

#[inline(always)]
pub unsafe fn sync_threads() {
    // SAFETY: passed on to the caller.
    unsafe { nvptx::_syncthreads() }
}

// Intrinsics, unlike `asm!`, are known to LLVM as convergent, so it will not copy them into branches.
unsafe extern "C" {
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    fn shuffle_index(mask: u32, value: u32, lane: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    fn vote_ballot(mask: u32, predicate: bool) -> u32;
}

#[inline(always)]
pub unsafe fn shuffle(value: u32, lane: u32) -> u32 {
    // SAFETY: passed on to the caller.
    unsafe { shuffle_index(u32::MAX, value, lane, 31) }
}

#[inline(always)]
pub unsafe fn ballot(predicate: bool) -> u32 {
    // SAFETY: passed on to the caller.
    unsafe { vote_ballot(u32::MAX, predicate) }
}

/// rustc has no attribute for this, so the builder moves the comment into the kernel's header.
#[inline(always)]
pub fn launch_bounds_of<B: super::thread::Bounds>() {
    // SAFETY: a comment does nothing.
    unsafe {
        asm!("// header: .maxntid {} .minnctapersm {}", const B::THREADS, const B::BLOCKS, options(nomem, nostack))
    }
}

/// A constant that the host writes over its name in the PTX. Until then the PTX does not assemble.
#[inline(always)]
pub fn setting<const NUMBER: usize>() -> u32 {
    let value;
    // SAFETY: a constant moves into a register.
    unsafe { asm!("mov.u32 {}, setting_{}_;", out(reg32) value, const NUMBER, options(pure, nomem, nostack)) };
    value
}

/// As [`launch_bounds_of`], from the settings of these numbers.
#[inline(always)]
pub fn launch_bounds_from<const THREADS: usize, const BLOCKS: usize>() {
    // SAFETY: a comment does nothing.
    unsafe {
        asm!("// header: .maxntid setting_{}_ .minnctapersm setting_{}_", const THREADS, const BLOCKS, options(nomem, nostack))
    }
}

/// Hides a value from LLVM, which otherwise unrolls every loop whose length it knows, and works out all that a loop
/// does not change ahead of it, however many registers that takes.
#[inline(always)]
pub fn opaque(value: u32) -> u32 {
    let hidden;
    // SAFETY: a move between registers.
    unsafe { asm!("mov.b32 {}, {};", out(reg32) hidden, in(reg32) value, options(nomem, nostack)) };
    hidden
}

/// A 1 that the driver's compiler cannot see through either. It is the depth of every grid that is launched.
#[inline(always)]
pub fn opaque_one() -> u32 {
    // SAFETY: reading a special register has no precondition.
    unsafe { nvptx::_grid_dim_z() as _ }
}

/// `address + bytes`, worked out where it is written.
#[inline(always)]
pub fn advance(address: u64, bytes: i64) -> u64 {
    let next;
    // SAFETY: arithmetic on registers.
    unsafe {
        asm!("add.s64 {}, {}, {};", out(reg64) next, in(reg64) address, in(reg64) bytes, options(nomem, nostack))
    };
    next
}

#[inline(always)]
pub fn advance_once(address: u64, bytes: i64) -> u64 {
    let next;
    // SAFETY: arithmetic on registers.
    unsafe {
        asm!("add.s64 {}, {}, {};", out(reg64) next, in(reg64) address, in(reg64) bytes, options(pure, nomem, nostack))
    };
    next
}

/// `1 / value`, to within one unit in the last place.
#[inline(always)]
pub fn approximate_reciprocal(value: f32) -> f32 {
    let estimate;
    // SAFETY: arithmetic on registers.
    unsafe { asm!("rcp.approx.ftz.f32 {}, {};", out(reg32) estimate, in(reg32) value, options(pure, nomem, nostack)) };
    estimate
}

/// `addend` plus four times the low or the high half of `word`, in one instruction of the multiplier's pipe.
#[inline(always)]
pub fn add_four_halves(addend: u32, word: u32, high: bool) -> u32 {
    let factors: u32 = if high { 4 << 8 } else { 4 };
    let sum;
    // SAFETY: arithmetic on registers.
    unsafe {
        asm!("dp2a.lo.u32.u32 {}, {}, {}, {};", out(reg32) sum, in(reg32) word, in(reg32) factors, in(reg32) addend,
            options(pure, nomem, nostack))
    };
    sum
}

/// Whatever some registers hold: a value for cells that no result depends on, at no cost.
#[inline(always)]
pub fn arbitrary<T: crate::number::Number>() -> T {
    let (low, high): (u32, u32);
    // SAFETY: a register always holds some bits, and any bits are a number.
    unsafe { asm!("// {} {}", out(reg32) low, out(reg32) high, options(nomem, nostack)) };
    T::from_raw(u128::from(low) | u128::from(high) << 32)
}

/// Starts bringing an address's 32-byte sector into the second-level cache.
#[inline(always)]
pub fn prefetch(address: u64) {
    // SAFETY: a prefetch changes no value, and never faults.
    unsafe { asm!("prefetch.global.L2 [{}];", in(reg64) address, options(nomem, nostack)) }
}

#[inline(always)]
pub fn prefetch_if_used(address: u64, mut word: u32) -> u32 {
    // SAFETY: as above.
    unsafe {
        asm!("prefetch.global.L2 [{}]; /* {} */", in(reg64) address, inout(reg32) word, options(pure, nomem, nostack))
    };
    word
}

#[inline(always)]
pub fn print(_: core::fmt::Arguments) {}

global_asm!(".extern .shared .align 16 .b8 dynamic_shared[];");

#[inline(always)]
pub fn dynamic_shared() -> u32 {
    let address;
    // SAFETY: takes an address and touches nothing.
    unsafe { asm!("mov.u32 {}, dynamic_shared;", out(reg32) address, options(pure, nomem, nostack)) };
    address
}

#[inline(always)]
pub fn static_shared<const BYTES: usize>() -> u32 {
    let address;
    // SAFETY: declares an array in a scope of its own, and takes its address.
    unsafe {
        asm!("{{ .shared .align 16 .b8 array[{}]; mov.u32 {}, array; }}", const BYTES, out(reg32) address, options(nostack));
    }
    address
}

/// Through a Rust pointer the access would be generic, which is slower than one that names its memory space.
macro_rules! loads {
    ($($name:ident $op:literal $address:ident $class:ident $options:tt),*) => {$(
        #[inline(always)]
        pub unsafe fn $name<T: Copy>(address: $address) -> T {
            let mut value = MaybeUninit::<T>::uninit();
            let width = access_bytes::<T>();
            for piece in 0..size_of::<T>() / width {
                let at = address + (piece * width) as $address;
                let (mut a, mut b, mut c, mut d) = (0u32, 0u32, 0u32, 0u32);
                // SAFETY: the caller vouches for the address, and the piece lies inside `value`.
                unsafe {
                    match width {
                        1 => asm!(concat!($op, ".u8 {}, [{}];"), out(reg32) a, in($class) at, options $options),
                        2 => asm!(concat!($op, ".u16 {}, [{}];"), out(reg32) a, in($class) at, options $options),
                        4 => asm!(concat!($op, ".b32 {}, [{}];"), out(reg32) a, in($class) at, options $options),
                        8 => asm!(concat!($op, ".v2.b32 {{{}, {}}}, [{}];"),
                            out(reg32) a, out(reg32) b, in($class) at, options $options),
                        _ => asm!(concat!($op, ".v4.b32 {{{}, {}, {}, {}}}, [{}];"),
                            out(reg32) a, out(reg32) b, out(reg32) c, out(reg32) d, in($class) at, options $options),
                    }
                    core::hint::assert_unchecked(width > 2 || a < 1 << (8 * width));
                    let target = value.as_mut_ptr().cast::<u8>().add(piece * width);
                    target.copy_from_nonoverlapping([a, b, c, d].as_ptr().cast(), width);
                }
            }
            // SAFETY: the pieces cover `T`, which is plain numbers.
            unsafe { value.assume_init() }
        }
    )*};
}
loads!(load_global "ld.global" u64 reg64 (readonly, nostack), load_shared "ld.shared" u32 reg32 (readonly, nostack));
loads!(load_constant "ld.global.nc" u64 reg64 (readonly, nostack), load_once "ld.global.nc" u64 reg64 (pure, nomem, nostack));

macro_rules! stores {
    ($($name:ident $op:literal $address:ident $class:ident),*) => {$(
        #[inline(always)]
        pub unsafe fn $name<T: Copy>(address: $address, value: T) {
            let width = access_bytes::<T>();
            for piece in 0..size_of::<T>() / width {
                let at = address + (piece * width) as $address;
                let mut words = [0u32; 4];
                // SAFETY: the caller vouches for the address, and the piece lies inside `value`, which has no padding.
                unsafe {
                    let source = (&raw const value).cast::<u8>().add(piece * width);
                    source.copy_to_nonoverlapping(words.as_mut_ptr().cast(), width);
                    let [a, b, c, d] = words;
                    match width {
                        1 => asm!(concat!($op, ".u8 [{}], {};"), in($class) at, in(reg32) a, options(nostack)),
                        2 => asm!(concat!($op, ".u16 [{}], {};"), in($class) at, in(reg32) a, options(nostack)),
                        4 => asm!(concat!($op, ".b32 [{}], {};"), in($class) at, in(reg32) a, options(nostack)),
                        8 => asm!(concat!($op, ".v2.b32 [{}], {{{}, {}}};"),
                            in($class) at, in(reg32) a, in(reg32) b, options(nostack)),
                        _ => asm!(concat!($op, ".v4.b32 [{}], {{{}, {}, {}, {}}};"),
                            in($class) at, in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d, options(nostack)),
                    }
                }
            }
        }
    )*};
}
stores!(store_global "st.global" u64 reg64, store_shared "st.shared" u32 reg32);

/// The builder replaces `kernel_arguments` by the name of the kernel's last parameter.
#[inline(always)]
pub unsafe fn load_argument<A, T: Copy>(_: &A, offset: u32) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: the caller vouches for the offset, and the words cover `T`.
    unsafe {
        let start: u64;
        asm!("mov.u64 {}, kernel_arguments;", out(reg64) start, options(pure, nomem, nostack));
        for word in 0..size_of::<T>() / 4 {
            let at = start + u64::from(offset) + 4 * word as u64;
            let bits: u32;
            // Not `pure`: LLVM would hoist every weight out of its loop and into a register.
            asm!("ld.param.b32 {}, [{}];", out(reg32) bits, in(reg64) at, options(nomem, nostack));
            value.as_mut_ptr().cast::<u32>().add(word).write(bits);
        }
        value.assume_init()
    }
}

#[inline(always)]
pub unsafe fn atomic_add(address: u64, value: u64) {
    // SAFETY: the caller vouches for the address.
    unsafe { asm!("red.global.add.u64 [{}], {};", in(reg64) address, in(reg64) value, options(nostack)) }
}
