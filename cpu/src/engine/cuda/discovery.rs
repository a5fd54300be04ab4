//! Starts the driver and describes its GPUs, or says why there are none.

use super::sys::{self, call, from_cust};
use crate::plan::Limits;
use crate::{Error, GpuInfo, NoGpu, Result};
use cust::device::{Device, DeviceAttribute};

/// The PTX itself would load on older drivers, but these are the oldest that we check our calls against.
const OLDEST_DRIVER: (u32, u32) = (12, 0);
/// The PTX's target, Turing.
const OLDEST_GPU: (u32, u32) = (7, 5);

/// The driver's CUDA version, and its number of GPUs.
pub fn start() -> Result<((u32, u32), u32)> {
    // SAFETY: the call has no precondition, and may be repeated.
    match unsafe { call!(cuInit(0)) } {
        Err(Error::Driver { code: sys::STUB_LIBRARY, .. }) => Err(NoGpu::NoDriver)?,
        Err(Error::Driver { code: sys::NO_DEVICE, .. }) => {
            Err(NoGpu::NoDevice("the NVIDIA driver finds no device".into()))?
        }
        other => other?,
    }
    let version = cust::CudaApiVersion::get().map_err(from_cust("cuDriverGetVersion"))?;
    let version = (version.major() as u32, version.minor() as u32);
    if version < OLDEST_DRIVER {
        let (major, minor) = version;
        Err(NoGpu::TooOld(format!(
            "the NVIDIA driver is too old: it supports CUDA {major}.{minor}, and 12.0 is needed"
        )))?;
    }
    Ok((version, Device::num_devices().map_err(from_cust("cuDeviceGetCount"))?))
}

fn describe(ordinal: u32, driver_version: (u32, u32)) -> Result<(Device, GpuInfo)> {
    let device = Device::get_device(ordinal).map_err(from_cust("cuDeviceGet"))?;
    let number =
        |attribute| device.get_attribute(attribute).map(|n| n as u32).map_err(from_cust("cuDeviceGetAttribute"));
    let info = GpuInfo {
        ordinal,
        name: device.name().map_err(from_cust("cuDeviceGetName"))?,
        compute_capability: (
            number(DeviceAttribute::ComputeCapabilityMajor)?,
            number(DeviceAttribute::ComputeCapabilityMinor)?,
        ),
        driver_version,
        clock_khz: number(DeviceAttribute::ClockRate)?,
        multiprocessors: number(DeviceAttribute::MultiprocessorCount)?,
        memory_bytes: device.total_memory().map_err(from_cust("cuDeviceTotalMem"))? as u64,
    };
    Ok((device, info))
}

pub fn list() -> Result<Vec<GpuInfo>> {
    let (version, count) = start()?;
    (0..count).map(|ordinal| Ok(describe(ordinal, version)?.1)).collect()
}

/// A GPU that can run our kernels.
pub fn find(ordinal: u32) -> Result<(Device, GpuInfo, Limits)> {
    let (version, count) = start()?;
    if ordinal >= count {
        Err(NoGpu::NoDevice(format!("there is no device cuda:{ordinal}; the NVIDIA driver finds {count}")))?;
    }
    let (device, info) = describe(ordinal, version)?;
    if info.compute_capability < OLDEST_GPU {
        let (name, (major, minor)) = (&info.name, info.compute_capability);
        Err(NoGpu::TooOld(format!("{name} is too old: its compute capability is {major}.{minor}, and 7.5 is needed")))?;
    }
    let blocks = device.get_attribute(DeviceAttribute::MaxGridDimX).map_err(from_cust("cuDeviceGetAttribute"))?;
    let cache_bytes = device.get_attribute(DeviceAttribute::L2CacheSize).map_err(from_cust("cuDeviceGetAttribute"))?;
    let mut shared_bytes = 0;
    // SAFETY: the pointer is to a live integer. `cust` does not know this attribute.
    unsafe { call!(cuDeviceGetAttribute(&mut shared_bytes, sys::DEVICE_MAX_SHARED_OPT_IN, device.as_raw()))? };
    let (blocks, shared_bytes, cache_bytes) = (blocks as u32, shared_bytes as u32, cache_bytes as u32);
    let limits = Limits { blocks, shared_bytes, cache_bytes, multiprocessors: info.multiprocessors.max(1) };
    Ok((device, info, limits))
}
