//! The GPU that the tests use, if there is one.

use rustencil::Device;

/// `RUSTENCIL_REQUIRE_GPU=1` insists on one.
pub fn gpu() -> Option<Device> {
    Device::cuda(0).inspect_err(|cause| assert!(std::env::var_os("RUSTENCIL_REQUIRE_GPU").is_none(), "{cause}")).ok()
}
