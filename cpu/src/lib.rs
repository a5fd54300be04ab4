//! Stencil filters and simulations for NVIDIA GPUs and CPUs, with every kernel written in Rust.
//!
//! Open a [`Device`], upload an [`Array`], and apply a [`Filter`] or some [`Arithmetic`] to it:
//!
//! ```
//! # use rustencil_link as _;
//! use rustencil::{Device, Filter, Mode};
//!
//! let device = Device::auto();
//! let signal = device.upload(&[3.0f32, 6.0, 9.0, 12.0], &[4])?;
//! let smooth = Filter::mean(3).mode(Mode::Nearest).apply(&signal)?;
//! assert_eq!(smooth.to_vec::<f32>()?, [4.0, 6.0, 9.0, 11.0]);
//! # Ok::<(), rustencil::Error>(())
//! ```
//!
//! A [`Chain`] joins several of those. To repeat the same work without checking or allocating again, prepare a [`Plan`].
//! Simulations start from [`Heat`],
//! [`Wave`], [`Poisson`] or [`Stepper::iterate`], and a [`Stencil`] runs a [`rule`] of your own. [`Ranks`] spreads
//! a simulation over MPI.
//!
//! The feature `files` adds the module `files`, which reads and writes arrays, tables, images and checkpoints.
//!
//! To work inside a CUDA program, on its streams and memory, see [`Device::from_stream`] and [`View::from_raw_parts`].
//!
//! With the default `cuda` feature, a program links the CUDA driver through `cust`, which needs a toolkit to build. To
//! build without one and start without a driver, use the `rustencil-link` crate as `docs/installing.md` describes.

// Without an engine that launches kernels, nothing reads the launch plans.
#![cfg_attr(not(any(feature = "cuda", feature = "emulator")), allow(dead_code, unused_variables))]

#[cfg(test)]
use rustencil_link as _;

mod arithmetic;
mod array;
mod chain;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod copies;
mod device;
mod engine;
mod error;
mod explain;
#[cfg(feature = "files")]
pub mod files;
mod filter;
#[cfg(feature = "files")]
#[cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports, reason = "the command line uses more of it"))]
mod io;
mod layout;
#[doc(hidden)]
pub mod lessons;
mod peaks;
mod place;
mod plan;
mod prepared;
mod ranks;
#[doc(hidden)]
pub mod reference;
mod report;
mod scalar;
mod steps;
mod summary;
mod tiles;

pub use arithmetic::{Arithmetic, Operand};
pub use array::{Array, View, ViewMut};
pub use chain::{Chain, ChainOperand, CheckedChain};
pub use device::Device;
pub use engine::GpuInfo;
#[doc(hidden)]
pub use engine::threads::Interrupt;
pub use error::{Error, NoGpu, Result};
pub use explain::PlannedKernel;
pub use filter::{Align, Filter, Nan, Part, PerAxis, Weights, Window};
pub use peaks::Peaks;
#[doc(hidden)]
pub use plan::Limits;
pub use prepared::Plan;
pub use ranks::{Ranks, Slab};
pub use report::Report;
#[doc(hidden)]
pub use rustencil_gpu as __gpu;
pub use rustencil_gpu::{DType, Element, Lanes, Mode, Vector};
pub use rustencil_gpu::{entry::Compiled, rule};
pub use scalar::Scalar;
pub use steps::{
    Boundary, Domain, End, Field, Fields, Heat, Poisson, Solution, Stencil, Stepper, Wave, WithoutScratch,
};
pub use summary::Summary;
pub use tiles::Tiles;
