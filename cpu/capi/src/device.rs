//! Devices.

use crate::crossing::{create, destroy, get};
use crate::status::rustencil_status;
use rustencil::Device;
use std::ffi::c_void;

/// The CPU, or one stream of a GPU. It may be destroyed before its plans and steppers.
pub struct rustencil_device(pub(crate) Device);

/// The CPU. It takes host memory, and its work is done when a call returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rustencil_device_cpu(device: *mut *mut rustencil_device) -> rustencil_status {
    // SAFETY: the header's contract.
    unsafe { create(device, || Ok(rustencil_device(Device::cpu()))) }
}

/// The GPU and context of a `cudaStream_t` or `CUstream`, on which all work is then ordered. A default stream, such as
/// null, is that of the current context. The stream, and a context that is not a primary one, must outlive the device and
/// all that is made with it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rustencil_device_cuda(
    stream: *mut c_void,
    device: *mut *mut rustencil_device,
) -> rustencil_status {
    // SAFETY: the header's contract.
    unsafe { create(device, || Device::from_stream(stream).map(rustencil_device)) }
}

/// Another stream of the same context. It shares the loaded kernels, and costs next to nothing. Wait for it before
/// destroying the last handle that shares them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rustencil_device_with_stream(
    first: *const rustencil_device,
    stream: *mut c_void,
    device: *mut *mut rustencil_device,
) -> rustencil_status {
    // SAFETY: the header's contract.
    unsafe { create(device, || get("the first device", first)?.0.with_stream(stream).map(rustencil_device)) }
}

/// Takes null too, as the other destroying functions do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rustencil_device_destroy(device: *mut rustencil_device) {
    // SAFETY: the header's contract.
    unsafe { destroy(device) }
}
