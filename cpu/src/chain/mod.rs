//! Work of several steps.
//!
//! A [`Chain`] is the request. `rounding` gives each of its steps a type, and `composite` spells out the filters that are
//! made of simpler ones. That makes a [`CheckedChain`], in which each node is one job. `tasks` places the nodes' arrays
//! in memory, for the whole result or for a part of it, and `run` makes a plan of that.

mod checked;
mod composite;
mod joining;
pub(crate) mod region;
mod request;
mod rounding;
mod run;
mod tasks;

pub use checked::CheckedChain;
pub use request::{Chain, ChainOperand};
#[cfg(feature = "cli")]
pub(crate) use rounding::{Pending, Value};
pub(crate) use tasks::{Buffer, Task, Tasks};
