//! Where arrays live and work is done.

use crate::array::Layout;
use crate::engine::Engine;
use crate::{Array, DType, Element, Result};
use std::fmt;
use std::sync::Arc;

/// A GPU, the CPU, or the emulator. Clones are handles to the same device, and any thread may use one.
///
/// Work on one device runs in the order in which it was asked for.
#[derive(Clone)]
pub struct Device(Arc<Engine>);

/// What the driver says about a GPU.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuInfo {
    /// The number that [`Device::cuda`] takes.
    pub ordinal: u32,
    /// The product name.
    pub name: String,
    /// Major and minor.
    pub compute_capability: (u32, u32),
    /// The newest CUDA version that the driver supports, major and minor.
    pub driver_version: (u32, u32),
    /// The highest clock of the multiprocessors.
    pub clock_khz: u32,
    /// How many there are.
    pub multiprocessors: u32,
    /// All of the GPU's memory, free or not.
    pub memory_bytes: u64,
}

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

    /// A row-major array of these elements. [`Vector`](crate::Vector) elements add a last axis for their lanes.
    pub fn upload<T: Element>(&self, elements: &[T], shape: &[usize]) -> Result<Array> {
        let lanes = Some(T::LANES).filter(|&lanes| lanes > 1);
        let mut array = Array::unwritten(self, &shape.iter().copied().chain(lanes).collect::<Vec<_>>(), T::DTYPE)?;
        array.view_mut().write(elements)?;
        Ok(array)
    }

    /// A row-major array of zeros.
    pub fn zeros(&self, shape: &[usize], dtype: DType) -> Result<Array> {
        let layout = Layout::dense(shape, dtype)?;
        Ok(Array::new(self, self.0.zeros(layout.len() * dtype.bytes())?, layout))
    }

    /// A 2D array of zeros whose rows are padded, so that each starts at an address that suits the device.
    pub fn zeros_pitched(&self, rows: usize, columns: usize, dtype: DType) -> Result<Array> {
        let layout = Layout::dense(&[rows, columns], dtype)?;
        if layout.len() == 0 {
            return self.zeros(layout.shape(), dtype);
        }
        let (memory, pitch_bytes) = self.0.zeros_pitched(rows, columns * dtype.bytes())?;
        Ok(Array::new(self, memory, layout.with_stride(0, (pitch_bytes / dtype.bytes()) as isize)))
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
