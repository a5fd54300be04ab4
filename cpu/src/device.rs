//! Where arrays live and work is done.

use crate::engine::Engine;
#[cfg(feature = "cuda")]
use crate::engine::cuda::Gpu;
use crate::error::invalid;
use crate::{GpuInfo, Result};
use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

/// A GPU, the CPU, or the emulator. Clones are handles to the same device, and any thread may use one.
///
/// Work on one device runs in the order in which it was asked for.
#[derive(Clone)]
pub struct Device(Arc<Engine>);

impl Device {
    /// The first GPU if it can be used, and otherwise the CPU.
    pub fn auto() -> Self {
        Self::cuda(0).unwrap_or_else(|_| Self::cpu())
    }

    /// The CPU. Work runs on rayon's current thread pool.
    pub fn cpu() -> Self {
        Self(Arc::new(Engine::Threads))
    }

    /// A GPU, through its primary context and a stream of our own. The thread's current context stays as it is.
    pub fn cuda(ordinal: u32) -> Result<Self> {
        Ok(Self(Arc::new(Engine::cuda(ordinal)?)))
    }

    /// A GPU, through the caller's stream and that stream's context. All work is ordered on the stream, and the
    /// thread's current context stays as it is.
    ///
    /// `stream` is a `CUstream` or a `cudaStream_t`. A default stream, such as null, is that of the current context.
    /// `examples/cudarc.rs` is a whole program.
    ///
    /// # Safety
    /// The stream stays alive for as long as the device, and every array, plan and stepper that is made with it. So does
    /// its context, unless that is a primary one.
    pub unsafe fn from_stream(stream: *mut c_void) -> Result<Self> {
        cfg_select! {
            feature = "cuda" => {
                // SAFETY: passed on to the caller.
                unsafe { Gpu::on_stream(stream, None) }.map(Self::of)
            }
            _ => {
                let _ = stream;
                Err(crate::NoGpu::NotBuilt.into())
            }
        }
    }

    /// As [`Self::from_stream`], for a stream of `cust`, which the device keeps alive. See [`View::from_cust`](crate::View).
    ///
    /// The stream is of the GPU's primary context, as that of `cust::quick_init` is. One of a legacy context is refused,
    /// since safe code could destroy that under the device.
    #[cfg(feature = "cuda")]
    pub fn from_cust(stream: Arc<cust::stream::Stream>) -> Result<Self> {
        // SAFETY: the owner is the stream.
        unsafe { Gpu::on_stream(stream.as_inner().cast(), Some(stream)) }.map(Self::of)
    }

    /// The same GPU and context on another stream. It shares the loaded kernels, and costs next to nothing.
    ///
    /// # Safety
    /// As for [`Self::from_stream`]. The stream's work has ended before the last device that shares the kernels is dropped.
    pub unsafe fn with_stream(&self, stream: *mut c_void) -> Result<Self> {
        #[cfg(feature = "cuda")]
        if let Engine::Cuda(gpu) = self.engine() {
            // SAFETY: passed on to the caller.
            return unsafe { gpu.with_stream(stream) }.map(Self::of);
        }
        Err(invalid!("only a GPU has streams, and {stream:?} was given to the {self}"))
    }

    #[cfg(feature = "cuda")]
    fn of(gpu: Gpu) -> Self {
        Self(Arc::new(Engine::Cuda(gpu)))
    }

    /// Waits for all the work on the device's stream.
    pub fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    /// Whether the device's stream is capturing a CUDA graph. A call that would have to wait for it is then refused.
    pub fn is_capturing(&self) -> Result<bool> {
        self.0.is_capturing()
    }

    /// Every GPU that the driver sees.
    pub fn gpus() -> Result<Vec<GpuInfo>> {
        Engine::gpus()
    }

    /// Runs the GPU's kernels on the host, slowly, and fails on memory errors, races and divergent barriers.
    #[cfg(feature = "emulator")]
    pub fn emulator() -> Self {
        Self::emulator_with(crate::Limits::default())
    }

    /// An emulator with made-up limits, which small arrays can reach.
    #[cfg(feature = "emulator")]
    #[doc(hidden)]
    pub fn emulator_with(limits: crate::Limits) -> Self {
        Self(Arc::new(Engine::Emulator(limits)))
    }

    /// The GPU's details, if this is one.
    pub fn gpu(&self) -> Option<&GpuInfo> {
        self.0.gpu_info()
    }

    /// The same memory and kernels, on a stream of its own.
    pub(crate) fn sibling(&self) -> Result<Self> {
        Ok(Self(Arc::new(self.0.sibling()?)))
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.0
    }

    /// Whether arrays of the two can meet in one operation. Two openings of a GPU have streams of their own.
    pub(crate) fn shares_memory_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || (self.gpu().is_none() && other.gpu().is_none())
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
