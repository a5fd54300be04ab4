//! Threads, barriers and memory: PTX on the GPU, and emulated on the host.
//!
//! Names follow `cuda_std`. Everything that is specific to rustc's NVPTX back end stays in this folder.

pub mod math;

#[cfg(all(feature = "emulator", not(target_arch = "nvptx64")))]
pub mod emulator;
#[cfg(target_arch = "nvptx64")]
pub mod ptx;

#[cfg(all(feature = "emulator", not(target_arch = "nvptx64")))]
pub use emulator::backend;
#[cfg(target_arch = "nvptx64")]
pub use ptx as backend;

#[cfg(any(target_arch = "nvptx64", feature = "emulator"))]
mod memory;
#[cfg(any(target_arch = "nvptx64", feature = "emulator"))]
pub mod thread;
#[cfg(any(target_arch = "nvptx64", feature = "emulator"))]
pub mod warp;

#[cfg(any(target_arch = "nvptx64", feature = "emulator"))]
pub use {
    backend::arbitrary,
    memory::{Global, Shared, argument},
};

/// The threads that run in step and can exchange values.
pub const WARP: u32 = 32;

/// The widest access that moves a `T`, and so the alignment that its address needs.
pub const fn access_bytes<T>() -> usize {
    1 << (size_of::<T>() | 16).trailing_zeros()
}

/// Declares an array in the block's shared memory: `shared_array![u32; 38]` is a [`Shared<u32>`].
#[doc(hidden)]
#[macro_export]
macro_rules! shared_array {
    ($type:ty; $len:expr) => {
        $crate::simt::Shared::<$type>::at($crate::simt::backend::static_shared::<{ size_of::<$type>() * $len }>())
    };
}

/// Prints a line, with the block and thread, on the emulator. On the GPU it does nothing.
#[doc(hidden)]
#[macro_export]
macro_rules! kernel_println {
    ($($format:tt)*) => {
        $crate::simt::backend::print(format_args!($($format)*))
    };
}
