//! The one module that talks to the CUDA driver. `cust` lists devices, loads modules and owns memory.

mod context;
mod discovery;
mod modules;
mod sys;

pub use context::Function;
pub use discovery::list;

use crate::plan::Limits;
use crate::{Error, GpuInfo, Result};
use context::Context;
use cust::memory::{DeviceBuffer, DevicePointer};
use cust::module::Module;
use rustencil_gpu::entry::Entry;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use sys::{call, from_cust};

pub struct Gpu {
    pub info: GpuInfo,
    pub limits: Limits,
    pub context: Arc<Context>,
    /// By the entries' addresses, since users' kernels may share names.
    kernels: Mutex<HashMap<usize, (InContext<Module>, Function)>>,
}

/// A `cust` object. Those do not know their context, so this keeps it alive and makes it current for the drop.
struct InContext<T> {
    object: Option<T>,
    context: Arc<Context>,
}

impl<T> Drop for InContext<T> {
    fn drop(&mut self) {
        // Enqueued work may still be using the object.
        let _ = self.context.synchronize();
        let _current = self.context.enter();
        self.object = None;
    }
}

/// Device memory. An empty allocation has the address 0.
pub struct Allocation(InContext<DeviceBuffer<u8>>);

impl Allocation {
    pub fn address(&self) -> u64 {
        self.0.object.as_ref().map_or(0, |buffer| buffer.as_device_ptr().as_raw())
    }

    pub fn zeroed(self) -> Result<Self> {
        // SAFETY: the bytes are this allocation's.
        unsafe { self.0.context.clear(self.address(), self.0.object.as_ref().map_or(0, |buffer| buffer.len()))? };
        Ok(self)
    }
}

impl Gpu {
    pub fn open(ordinal: u32) -> Result<Self> {
        let (device, info, limits) = discovery::find(ordinal)?;
        Ok(Self { info, limits, context: Arc::new(Context::open(device.as_raw())?), kernels: Mutex::default() })
    }

    fn own<T>(&self, object: T) -> InContext<T> {
        InContext { object: Some(object), context: self.context.clone() }
    }

    fn out_of_memory(&self, bytes: u128) -> Error {
        Error::OutOfMemory { device: self.info.name.clone(), bytes }
    }

    fn explain(&self, error: Error, bytes: u128) -> Error {
        if let Error::Driver { code: sys::OUT_OF_MEMORY, .. } = error { self.out_of_memory(bytes) } else { error }
    }

    pub fn allocate(&self, bytes: usize) -> Result<Allocation> {
        // Asking for what can never fit would show as an error in the logs of NVIDIA's tools.
        if bytes as u64 > self.info.memory_bytes {
            return Err(self.out_of_memory(bytes as u128));
        }
        let _current = self.context.enter()?;
        // SAFETY: any bytes are valid cells, so reading them before they are written is only wrong, never undefined.
        let buffer = unsafe { DeviceBuffer::uninitialized(bytes) }.map_err(from_cust("cuMemAlloc"));
        Ok(Allocation(self.own(buffer.map_err(|error| self.explain(error, bytes as u128))?)))
    }

    /// The memory and its pitch in bytes. `cust` has no pitched allocation, but can own one.
    pub fn allocate_pitched(&self, rows: usize, row_bytes: usize) -> Result<(Allocation, usize)> {
        let _current = self.context.enter()?;
        let (mut address, mut pitch) = (0, 0);
        // SAFETY: the pointers are to live integers, and the new memory has no other owner. 16 is the widest access.
        let buffer = unsafe {
            let allocated = call!(cuMemAllocPitch_v2(&mut address, &mut pitch, row_bytes, rows, 16));
            allocated.map_err(|error| self.explain(error, rows as u128 * row_bytes as u128))?;
            DeviceBuffer::from_raw_parts(DevicePointer::from_raw(address), pitch * rows)
        };
        Ok((Allocation(self.own(buffer)), pitch))
    }

    /// Loads the kernel unless it is loaded.
    pub fn function(&self, entry: &'static Entry) -> Result<Function> {
        let key = std::ptr::from_ref(entry).addr();
        let mut kernels = self.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, function)) = kernels.get(&key) {
            return Ok(*function);
        }
        let _current = self.context.enter()?;
        let (module, function) = modules::load(entry, self.limits.shared_bytes)?;
        kernels.insert(key, (self.own(module), function));
        Ok(function)
    }
}
