//! Pinned buffers that outlast a run. Pinning one takes longer than filling it several times.

use super::tiling::KEPT_STAGING_BYTES;
use crate::{Array, DType, Device, Result};
use std::sync::{Mutex, PoisonError};

/// The buffers of one device's lanes, between runs.
#[derive(Debug, Default)]
pub(crate) struct Staging(Mutex<Vec<Array>>);

impl Staging {
    /// Buffers of another size are freed first, so that they never count against a limit on memory.
    pub(super) fn take(&self, device: &Device, bytes: usize) -> Result<Array> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.retain(|buffer| buffer.shape() == [bytes]);
        match (kept.pop(), bytes) {
            (Some(buffer), _) => Ok(buffer),
            (None, 0) => Device::cpu().zeros(&[0], DType::U8),
            (None, _) => device.pinned(&[bytes], DType::U8),
        }
    }

    /// Keeps those of the latest run, unless they are large.
    pub(super) fn keep(&self, mut buffers: Vec<Array>) {
        buffers.retain(|buffer| buffer.shape()[0] <= KEPT_STAGING_BYTES);
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = buffers;
    }
}
