//! What the build script made, for the tests.

rustencil::include_rules!(pub Kernels = "check-rules");

/// The module of the free-form kernels.
pub const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/check-kernels.ptx"));
