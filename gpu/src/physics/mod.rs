//! The built-in rules.

mod heat;
mod reaction;
mod wave;
mod weights;

pub use heat::{Conduction, Diffusion};
pub use reaction::GrayScott;
pub use wave::{Layer, Leapfrog};
pub use weights::{AnyWeights, SMALL_WEIGHTS, SmallWeights};
