//! Pointers to global and shared memory. Kernels touch memory only through these, so the emulator sees every access.
//!
//! `T` is plain numbers with no padding. An address must be aligned to [`access_bytes`](super::access_bytes) of what
//! is moved, which for `N` lanes is their whole size, up to 16 bytes.

use super::backend;
use crate::number::Number;
use core::marker::PhantomData;

/// A pointer to device memory. As a kernel's parameter, it takes a device pointer from the host.
///
/// `T` is plain numbers. An address must be aligned to their whole size, up to 16 bytes.
#[repr(transparent)]
pub struct Global<T>(u64, PhantomData<T>);

/// A pointer into the block's shared memory.
pub struct Shared<T>(u32, PhantomData<T>);

macro_rules! pointer {
    ($name:ident, $address:ty, $offset:ty, $load:ident, $store:ident) => {
        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T: Copy> $name<T> {
            /// The pointer of this address.
            #[inline(always)]
            pub fn at(address: $address) -> Self {
                Self(address, PhantomData)
            }

            /// The pointer `cells` further on. It may point anywhere until it is used.
            #[inline(always)]
            pub fn offset(self, cells: $offset) -> Self {
                Self::at(self.0.wrapping_add((cells as $address).wrapping_mul(size_of::<T>() as $address)))
            }

            /// The same place, seen as another type.
            #[inline(always)]
            pub fn cast<U: Copy>(self) -> $name<U> {
                $name::at(self.0)
            }

            /// The same place, seen as `N` cells that move together.
            #[inline(always)]
            pub fn lanes<const N: usize>(self) -> $name<[T; N]> {
                self.cast()
            }

            /// Loads the cell.
            ///
            /// # Safety
            /// The cell is in bounds, aligned and written, and no other thread may be writing it.
            #[inline(always)]
            pub unsafe fn read(self) -> T {
                // SAFETY: passed on to the caller.
                unsafe { backend::$load(self.0) }
            }

            /// Stores the cell.
            ///
            /// # Safety
            /// The cell is in bounds and aligned, and no other thread may be using it.
            #[inline(always)]
            pub unsafe fn write(self, value: T) {
                // SAFETY: passed on to the caller.
                unsafe { backend::$store(self.0, value) }
            }
        }
    };
}
pointer!(Global, u64, i64, load_global, store_global);
pointer!(Shared, u32, u32, load_shared, store_shared);

impl<T: Copy> Global<T> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn address(self) -> u64 {
        self.0
    }

    /// How many cells this is past the last multiple of `lanes` cells.
    #[doc(hidden)]
    #[inline(always)]
    pub fn misalignment(self, lanes: usize) -> u32 {
        self.0 as u32 / size_of::<T>() as u32 % lanes as u32
    }

    /// As `offset`, for walking a pointer. With that, LLVM would work out the multiples of the stride ahead of the
    /// enclosing loop, and keep each in two registers.
    #[doc(hidden)]
    #[inline(always)]
    pub fn advance(self, cells: i64) -> Self {
        Self::at(backend::advance(self.0, cells * size_of::<T>() as i64))
    }

    /// As `advance`, and the compiler may merge it with an equal one, or drop it.
    #[doc(hidden)]
    #[inline(always)]
    pub fn advance_once(self, cells: i64) -> Self {
        Self::at(backend::advance_once(self.0, cells * size_of::<T>() as i64))
    }

    /// Starts bringing the 32 bytes around the cell, which is in bounds, into the second-level cache.
    #[inline(always)]
    pub fn prefetch(self) {
        backend::prefetch(self.0);
    }

    /// Gives `value` back. It prefetches the cell too, unless the compiler finds no use for the result.
    #[inline(always)]
    pub(crate) fn prefetch_if_used(self, value: T) -> T
    where
        T: Number,
    {
        let raw = value.to_raw();
        T::from_raw(raw >> 32 << 32 | u128::from(backend::prefetch_if_used(self.0, raw as u32)))
    }

    /// Reads through the read-only cache, which lets the load pass stores.
    ///
    /// # Safety
    /// The cell is in bounds and aligned, and this kernel does not write it.
    #[inline(always)]
    pub unsafe fn read_constant(self) -> T {
        // SAFETY: passed on to the caller.
        unsafe { backend::load_constant(self.0) }
    }

    /// As `read_constant`, and the compiler may merge reads of one address, move them, or drop one that is not used.
    ///
    /// # Safety
    /// As for `read_constant`.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn read_once(self) -> T {
        // SAFETY: passed on to the caller.
        unsafe { backend::load_once(self.0) }
    }
}

impl Global<u64> {
    /// Adds to the cell, whatever other threads add.
    ///
    /// # Safety
    /// The cell is in bounds and aligned, and this kernel touches it only atomically.
    #[inline(always)]
    pub unsafe fn atomic_add(self, value: u64) {
        // SAFETY: passed on to the caller.
        unsafe { backend::atomic_add(self.0, value) }
    }
}

impl<T: Copy> Shared<T> {
    /// The start of the shared memory that the launch asked for, aligned to 16 bytes.
    #[inline(always)]
    pub fn dynamic() -> Self {
        Self::at(backend::dynamic_shared())
    }
}

impl Shared<u32> {
    /// As `offset`, by the low or the high half of `word`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn offset_by_half(self, word: u32, high: bool) -> Self {
        Self::at(backend::add_four_halves(self.0, word, high))
    }
}

/// Item `index` of the array that starts `offset` bytes into the kernel's arguments.
///
/// rustc passes arguments as values, so plain indexing by a variable would copy them all to local memory.
///
/// # Safety
/// `args` is the kernel's last parameter, and holds such an item. `T` is a whole number of 4-byte words.
#[inline(always)]
pub unsafe fn argument<A, T: Copy>(args: &A, offset: usize, index: u32) -> T {
    // SAFETY: passed on to the caller.
    unsafe { backend::load_argument(args, offset as u32 + index * size_of::<T>() as u32) }
}
