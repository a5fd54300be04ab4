//! What the tests of rules share.

use rustencil::Device;

/// `RUSTENCIL_REQUIRE_GPU=1` insists on one.
pub fn gpu() -> Option<Device> {
    Device::cuda(0).inspect_err(|cause| assert!(std::env::var_os("RUSTENCIL_REQUIRE_GPU").is_none(), "{cause}")).ok()
}

pub fn noise<const AXES: usize>(salt: u32, index: [usize; AXES]) -> u32 {
    index.iter().fold(salt, |hash, &i| (hash ^ i as u32).wrapping_mul(0x9E37_79B1).rotate_left(13))
}
