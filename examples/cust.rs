//! Smooths an image in a buffer of `cust`, on a stream of `cust`. It needs a GPU.

use cust::memory::DeviceBuffer;
use cust::stream::{Stream, StreamFlags};
use rustencil::{Device, Filter, View, ViewMut};
use rustencil_link as _;
use std::sync::Arc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // This names the cause where there is no GPU, which `cust` cannot.
    Device::gpus()?;
    let _context = cust::quick_init()?;
    let stream = Arc::new(Stream::new(StreamFlags::DEFAULT, None)?);
    let image = DeviceBuffer::from_slice(&[0.0f32, 9.0, 0.0, 0.0, 0.0, 18.0])?;
    let mut smooth = DeviceBuffer::from_slice(&[f32::NAN; 6])?;

    let device = Device::from_cust(stream.clone())?;
    let (input, mut output) =
        (View::from_cust(&device, &image, &[2, 3])?, ViewMut::from_cust(&device, &mut smooth, &[2, 3])?);
    let mut plan = Filter::mean([1, 3]).prepare(input, output.view())?;
    plan.run(&[input], &mut output)?;

    stream.synchronize()?;
    assert_eq!(smooth.as_host_vec()?, [3.0, 3.0, 3.0, 0.0, 6.0, 12.0]);
    println!("Smoothed on {device}.");
    Ok(())
}
