//! The built-in rules.

mod heat;
mod reaction;
mod wave;
mod weights;

pub use heat::{Conduction, Diffusion};
pub use reaction::GrayScott;
pub use wave::{Layer, Leapfrog};
pub use weights::{AnyWeights, SMALL_WEIGHTS, SmallWeights};

use crate::rule::{Parameters, Real};

macro_rules! plain {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        // SAFETY: it has C's layout, and holds only numbers.
        unsafe impl<$($generics)*> Parameters for $type {}
    )*};
}
plain! {
    [] GrayScott;
    [T: Real] AnyWeights<T>;
    [T: Real, const AXES: usize, const RADIUS: usize, const BOX: bool] SmallWeights<T, AXES, RADIUS, BOX>;
    [T: Real, const AXES: usize, const SOURCES: bool] Diffusion<T, AXES, SOURCES>;
    [T: Real, const AXES: usize, const SOURCES: bool] Conduction<T, AXES, SOURCES>;
    [T: Real, const AXES: usize, const RADIUS: usize] Leapfrog<T, AXES, RADIUS>;
}
