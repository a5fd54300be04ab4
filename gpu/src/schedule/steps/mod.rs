//! Sweeps: each reads the fields once, advances them by several steps of a rule, and writes them once.
//!
//! A block loads its cells with a halo of one radius per step, and the halo's values go stale from the outside in. Every
//! schedule calls the rule on the same values, so all give the same bits.
//!
//! A user's rule is compiled for every schedule of its axes. One whose depth for it is 0 is empty, and never launched.
//! A body is always inlined into its kernel, however large the rule: only there can it state its launch bounds.

#![allow(missing_docs, reason = "each module says what its kernel does")]

mod banks;
pub mod column;
pub mod direct;
pub mod line;
pub mod probe;
pub mod quad_column;
mod quads;
mod seat;
pub mod sheet;
pub mod slab;
pub mod tile;
mod zones;
