//! Page-locked host memory, which a GPU copies from and to while the host does other work.

use super::context::Context;
use super::sys::{self, call};
use crate::engine::host;
use crate::{Error, Result};
use std::sync::Arc;

/// Whoever starts a copy with it waits for that copy before dropping it.
pub struct Pinned {
    address: u64,
    context: Arc<Context>,
}

impl Pinned {
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        host::check_fits(bytes as u128)?;
        let (_current, mut address) = (context.enter_to_block()?, 0);
        // SAFETY: the pointer is to a live integer.
        match unsafe { call!(cuMemHostAlloc(&mut address, bytes.max(1), sys::HOST_PORTABLE)) } {
            Err(Error::Driver { code: sys::OUT_OF_MEMORY, .. }) => Err(host::out_of_memory(bytes as u128)),
            other => other.map(|()| Self { address, context: context.clone() }),
        }
    }

    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if let Ok(_current) = self.context.enter_to_block() {
            // SAFETY: the memory is ours, and nothing uses it after this.
            let _ = unsafe { call!(cuMemFreeHost(self.address)) };
        }
    }
}
