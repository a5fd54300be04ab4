//! Steppers.

use crate::array::{self, rustencil_array};
use crate::crossing::{create, destroy, get, invalid, read, write};
use crate::device::rustencil_device;
use crate::simulation::{rustencil_simulation, rustencil_values};
use crate::status::{guard, rustencil_status};
use rustencil::{Result, Stepper};
use std::sync::{Mutex, PoisonError};

/// A simulation under way. It keeps its fields in padded arrays of its own, and lends them to the caller's kernels.
pub struct rustencil_stepper(Mutex<Stepper>);

/// How far a simulation has come.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct rustencil_progress {
    pub struct_bytes: usize,
    pub step: u64,
    pub dt: f64,
    /// The most steps that it takes in one pass over memory.
    pub fused_steps: u64,
}

/// # Safety
/// The pointer meets the header's contract.
unsafe fn with(stepper: *mut rustencil_stepper, body: impl FnOnce(&mut Stepper) -> Result<()>) -> rustencil_status {
    // SAFETY: passed on to the caller.
    guard(|| body(&mut unsafe { get("the stepper", stepper)? }.0.lock().unwrap_or_else(PoisonError::into_inner)))
}

/// Starts from a copy of `field`, loads the kernels, and waits for the stream. Integers become floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rustencil_stepper_create(
    device: *const rustencil_device,
    simulation: *const rustencil_simulation,
    field: *const rustencil_array,
    stepper: *mut *mut rustencil_stepper,
) -> rustencil_status {
    // SAFETY: the header's contract.
    unsafe {
        create(stepper, || {
            let field = array::view("the field", field, &get("the device", device)?.0)?;
            Ok(rustencil_stepper(read("the simulation", simulation)?.start(field)?.into()))
        })
    }
}

/// Lends the current values at index 0, and a wave's values of one step earlier at index 1. They stay at their addresses
/// for as long as the stepper lives. Work on its stream may read and write them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rustencil_stepper_array(
    stepper: *mut rustencil_stepper,
    index: usize,
    array: *mut rustencil_array,
) -> rustencil_status {
    // SAFETY: the header's contract.
    unsafe {
        with(stepper, |stepper| {
            let mut arrays = stepper.arrays_mut();
            let count = arrays.len();
            let found = arrays
                .get_mut(index)
                .ok_or_else(|| invalid!("index {index} is not one of the stepper's {count} arrays"))?;
            let (data, view) = (found.as_mut_ptr(), found.view());
            write("the array", array, rustencil_array::new(data, view.dtype(), view.shape(), view.strides()))
        })
    }
}

/// On a GPU it only enqueues, so a CUDA graph can capture it. Each launch of the graph goes on from the last, but only
/// one is counted in `step`. A wave must first advance past step 0, and past any change in its source.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rustencil_stepper_advance(stepper: *mut rustencil_stepper, steps: u64) -> rustencil_status {
    // SAFETY: the header's contract.
    unsafe { with(stepper, |stepper| stepper.advance_in_place(steps)) }
}

/// Replaces the source for the steps to come, and waits for the stream. Graphs that hold earlier steps are then stale.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rustencil_stepper_set_source(
    stepper: *mut rustencil_stepper,
    source: rustencil_values,
) -> rustencil_status {
    // SAFETY: the header's contract.
    unsafe {
        with(stepper, |stepper| {
            let device = stepper.field().device().clone();
            stepper.set_source(source.operand("the source", &device)?)
        })
    }
}

/// Waits for the stream, and gives RUSTENCIL_NOT_FINITE if the field holds NaN or infinity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rustencil_stepper_check(stepper: *mut rustencil_stepper) -> rustencil_status {
    // SAFETY: the header's contract.
    unsafe { with(stepper, |stepper| stepper.check()) }
}

/// Does not wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rustencil_stepper_progress(
    stepper: *mut rustencil_stepper,
    progress: *mut rustencil_progress,
) -> rustencil_status {
    // SAFETY: the header's contract.
    unsafe {
        with(stepper, |stepper| {
            let found = rustencil_progress {
                struct_bytes: 0,
                step: stepper.step(),
                dt: stepper.dt(),
                fused_steps: stepper.fused_steps(),
            };
            write("the progress", progress, found)
        })
    }
}

/// Waits for the stepper's stream first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rustencil_stepper_destroy(stepper: *mut rustencil_stepper) {
    // SAFETY: the header's contract.
    unsafe { destroy(stepper) }
}
