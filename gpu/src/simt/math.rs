//! Floating-point functions that stable `core` lacks.

macro_rules! functions {
    ($($type:ident),*) => {$(
        pub mod $type {
            #[cfg(target_arch = "nvptx64")]
            pub use core::$type::math::{mul_add, round_ties_even, sqrt};

            #[cfg(not(target_arch = "nvptx64"))]
            #[inline(always)]
            pub fn mul_add(a: $type, b: $type, c: $type) -> $type {
                a.mul_add(b, c)
            }

            #[cfg(not(target_arch = "nvptx64"))]
            #[inline(always)]
            pub fn round_ties_even(a: $type) -> $type {
                a.round_ties_even()
            }

            #[cfg(not(target_arch = "nvptx64"))]
            #[inline(always)]
            pub fn sqrt(a: $type) -> $type {
                a.sqrt()
            }
        }
    )*};
}
functions!(f32, f64);
