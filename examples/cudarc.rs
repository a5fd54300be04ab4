//! Smooths an image in the memory of `cudarc`, on its stream, through raw pointers. It needs a GPU.

use cudarc::driver::{CudaContext, DevicePtr, DevicePtrMut};
use rustencil::{DType, Device, Filter, View, ViewMut};
use rustencil_link as _;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // This names the cause where there is no GPU, where `cudarc` would panic.
    Device::gpus()?;
    let stream = CudaContext::new(0)?.new_stream()?;
    let image = stream.clone_htod(&[0.0f32, 9.0, 0.0, 0.0, 0.0, 18.0])?;
    let mut smooth = stream.alloc_zeros::<f32>(6)?;

    // SAFETY: the stream is dropped after the device and the plan.
    let device = unsafe { Device::from_stream(stream.cu_stream().cast())? };
    {
        // The guards tell `cudarc`'s other streams when our work on the two buffers has ended.
        let ((source, _reading), (target, _writing)) = (image.device_ptr(&stream), smooth.device_ptr_mut(&stream));
        // SAFETY: each buffer is 2 x 3 cells of f32, and is freed in the stream's order.
        let (input, output) = unsafe {
            (
                View::from_raw_parts(&device, source as _, DType::F32, &[2, 3], &[3, 1])?,
                ViewMut::from_raw_parts(&device, target as _, DType::F32, &[2, 3], &[3, 1])?,
            )
        };
        Filter::mean([1, 3]).prepare(input, output.view())?.run(&[input], output)?;
    }

    assert_eq!(stream.clone_dtoh(&smooth)?, [3.0, 3.0, 3.0, 0.0, 6.0, 12.0]);
    println!("Smoothed on {device}.");
    Ok(())
}
