//! How data travels. Each schedule is generic over a formula, and each `pub unsafe fn` is the body of a kernel.
//!
//! # Safety
//! They share one contract: the launch shape and the arguments come from a plan, and the buffers have the layouts that
//! the plan was made for. The plan has then checked that every cell which the arguments describe is in bounds.

#![allow(clippy::missing_safety_doc, reason = "stated once, above")]

mod batch;
pub mod beside_rules;
mod bits;
mod block_scan;
pub mod cells;
mod cuboid;
mod divisions;
mod input;
mod line;
pub mod line_direct;
pub mod line_scan;
mod losses;
pub mod mask;
pub mod mask_bytes;
pub mod multigrid;
mod output;
mod plane;
pub mod plane_dense;
pub mod plane_median;
pub mod plane_separable;
mod rank;
pub mod rank_network;
pub mod rank_select;
pub mod rank_sort;
pub mod reduce;
pub mod rows;
pub mod rule_filter;
pub mod runs;
pub mod steps;
mod strip;
pub mod strip_direct;
pub mod strip_scan;
pub mod taps;
pub mod transpose;
mod typed;
pub mod volume;
pub mod wavelet;
