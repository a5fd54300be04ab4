//! How much moves at once. Changing a number here may change speed, never results.

mod filters;
mod steps;

pub use filters::*;
pub use steps::*;
