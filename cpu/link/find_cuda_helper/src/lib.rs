//! Replaces the crate of this name through `[patch.crates-io]`.
//!
//! The original panics without a CUDA toolkit, and links `libcuda` so that a program cannot start without a driver.

/// Links nothing, on purpose: `rustencil-link` provides the driver's functions.
pub fn include_cuda() {}
