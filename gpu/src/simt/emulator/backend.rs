//! The host side of `simt`. Each function stands in for the one of the same name in `ptx`.

#![allow(clippy::missing_safety_doc, reason = "here every broken contract is caught and reported")]

use super::Mistake;
use super::scheduler::{Wait, WarpValues, with_block};
use super::shared::SharedMemory;
use crate::simt::{WARP, access_bytes};
use core::mem::MaybeUninit;
use core::panic::Location;
use core::slice;
use std::boxed::Box;

/// Leaves the kernel. The scheduler catches this, and no panic message is printed.
fn check(result: Result<(), Mistake>) {
    if let Err(mistake) = result {
        std::panic::resume_unwind(Box::new(mistake));
    }
}

macro_rules! registers {
    ($($name:ident($block:ident) $value:expr;)*) => {$(
        #[inline(never)]
        pub fn $name() -> u32 {
            with_block(|$block| $value)
        }
    )*};
}
registers! {
    thread_idx_x(block) block.thread % block.shape.block[0];
    thread_idx_y(block) block.thread / block.shape.block[0];
    block_idx_x(block) block.index[0];
    block_idx_y(block) block.index[1];
    block_dim_x(block) block.shape.block[0];
    block_dim_y(block) block.shape.block[1];
    grid_dim_x(block) block.shape.grid[0];
}

fn suspend(wait: Wait) -> WarpValues {
    let yielder = with_block(|block| block.yielders[block.thread as usize]);
    // SAFETY: the yielder lives on the running thread's own stack, which stored it when it started.
    unsafe { &*yielder }.suspend(wait)
}

#[track_caller]
pub unsafe fn sync_threads() {
    suspend(Wait::Barrier(Location::caller()));
}

#[track_caller]
pub unsafe fn shuffle(value: u32, lane: u32) -> u32 {
    suspend(Wait::Exchange(Location::caller(), value))[(lane % WARP) as usize]
}

#[track_caller]
pub unsafe fn ballot(predicate: bool) -> u32 {
    suspend(Wait::Exchange(Location::caller(), predicate.into())).iter().rev().fold(0, |bits, bit| bits << 1 | bit)
}

fn check_threads(bound: u32) {
    let threads = block_dim_x() * block_dim_y();
    check(if threads > bound { Err(Mistake::TooManyThreads { threads, bound }) } else { Ok(()) });
}

pub fn launch_bounds_of<B: crate::simt::thread::Bounds>() {
    check_threads(B::THREADS);
}

#[inline(never)]
fn setting_of(number: usize) -> u32 {
    let word = with_block(|block| block.settings.get(number).copied().flatten());
    check(word.map(drop).ok_or(Mistake::UnwrittenSetting { number }));
    word.unwrap_or_default()
}

pub fn setting<const NUMBER: usize>() -> u32 {
    setting_of(NUMBER)
}

pub fn launch_bounds_from<const THREADS: usize, const BLOCKS: usize>() {
    check_threads(setting_of(THREADS));
    setting_of(BLOCKS);
}

pub fn opaque(value: u32) -> u32 {
    core::hint::black_box(value)
}

pub fn opaque_one() -> u32 {
    1
}

pub fn advance(address: u64, bytes: i64) -> u64 {
    address.wrapping_add_signed(bytes)
}

pub use advance as advance_once;

pub fn add_four_halves(addend: u32, word: u32, high: bool) -> u32 {
    addend.wrapping_add(4 * if high { word >> 16 } else { word & 0xFFFF })
}

/// A pattern, so that a result which does depend on it is wrong.
pub fn arbitrary<T: crate::number::Number>() -> T {
    T::from_raw(u128::from_ne_bytes([0x7B; 16]))
}

pub fn prefetch(address: u64) {
    check_global(address, 1, 1, false);
}

pub fn prefetch_if_used(address: u64, word: u32) -> u32 {
    prefetch(address);
    word
}

pub fn print(text: core::fmt::Arguments) {
    let line = with_block(|block| std::format!("[block {:?}, thread {}] {text}", block.index, block.thread));
    std::eprintln!("{line}");
    with_block(|block| block.printed.push(line));
}

pub fn dynamic_shared() -> u32 {
    SharedMemory::DYNAMIC
}

#[track_caller]
pub fn static_shared<const BYTES: usize>() -> u32 {
    let place = Location::caller();
    with_block(|block| block.shared.declare(place, BYTES))
}

fn aligned(space: &'static str, address: u64, alignment: usize) -> Result<(), Mistake> {
    if address.is_multiple_of(alignment as u64) {
        Ok(())
    } else {
        Err(Mistake::Misaligned { space, address, alignment })
    }
}

#[inline(never)]
fn check_global(address: u64, bytes: usize, alignment: usize, write: bool) {
    check(aligned("global", address, alignment));
    let end = address.saturating_add(bytes as u64);
    let allowed = with_block(|block| {
        block.regions.iter().any(|r| r.bytes.start <= address && end <= r.bytes.end && (r.writable || !write))
    });
    let space = if write { "writable global" } else { "global" };
    check(if allowed { Ok(()) } else { Err(Mistake::OutOfBounds { space, address, bytes }) });
}

pub unsafe fn load_global<T: Copy>(address: u64) -> T {
    check_global(address, size_of::<T>(), access_bytes::<T>(), false);
    // SAFETY: the bytes lie in a region, which the caller of `launch` vouches for.
    unsafe { (address as *const T).read_unaligned() }
}

pub use {load_global as load_constant, load_global as load_once};

pub unsafe fn store_global<T: Copy>(address: u64, value: T) {
    check_global(address, size_of::<T>(), access_bytes::<T>(), true);
    // SAFETY: the bytes lie in a writable region, which the caller of `launch` vouches for.
    unsafe { (address as *mut T).write_unaligned(value) }
}

pub unsafe fn load_argument<A, T: Copy>(args: &A, offset: u32) -> T {
    let (address, bytes) = (offset.into(), size_of::<T>());
    check(aligned("parameter", address, align_of::<T>()));
    let inside = offset as usize + bytes <= size_of::<A>();
    check(if inside { Ok(()) } else { Err(Mistake::OutOfBounds { space: "parameter", address, bytes }) });
    // SAFETY: the bytes lie in `args`, where the caller says that there is a `T`.
    unsafe { core::ptr::from_ref(args).byte_add(offset as usize).cast::<T>().read() }
}

pub unsafe fn atomic_add(address: u64, value: u64) {
    // SAFETY: both accesses are checked, and no other thread runs between them.
    unsafe { store_global(address, load_global::<u64>(address) + value) }
}

#[inline(never)]
fn read_shared(address: u32, alignment: usize, bytes: &mut [u8]) {
    check(aligned("shared", address.into(), alignment));
    check(with_block(|block| block.shared.read(block.thread, address, bytes)));
}

#[inline(never)]
fn write_shared(address: u32, alignment: usize, bytes: &[u8]) {
    check(aligned("shared", address.into(), alignment));
    check(with_block(|block| block.shared.write(block.thread, address, bytes)));
}

pub unsafe fn load_shared<T: Copy>(address: u32) -> T {
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: the slice is exactly `value`, and `T` is plain numbers, so any bytes are valid.
    unsafe {
        read_shared(address, access_bytes::<T>(), slice::from_raw_parts_mut(value.as_mut_ptr().cast(), size_of::<T>()));
        value.assume_init()
    }
}

pub unsafe fn store_shared<T: Copy>(address: u32, value: T) {
    // SAFETY: the slice is exactly `value`, which has no padding.
    let bytes = unsafe { slice::from_raw_parts((&raw const value).cast(), size_of::<T>()) };
    write_shared(address, access_bytes::<T>(), bytes);
}
