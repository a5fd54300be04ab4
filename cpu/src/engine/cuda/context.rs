//! A GPU's primary context and our stream in it. All work is ordered on that stream.
//!
//! `cust`'s contexts replace the thread's current one for good, its streams ignore the non-blocking flag, and its
//! copies use the default stream. Each would surprise a program that embeds us, so these calls are raw.

use super::sys::{Copy2d, CopySide, Handle, MEMORY_UNIFIED, STREAM_NON_BLOCKING, call};
use crate::Result;
use crate::array::Rows;
use crate::plan::Grid;
use rustencil_gpu::args::Buffers;
use std::ptr::{null, null_mut};
use std::time::Duration;

pub struct Context {
    device: i32,
    context: Handle,
    stream: Handle,
}

/// A kernel in a module that stays loaded as long as its GPU is open.
#[derive(Clone, Copy)]
pub struct Function(pub(super) Handle);

// SAFETY: the driver's handles may be used from any thread, and every call here makes the context current first.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}
// SAFETY: as above.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

/// Keeps a context current on this thread, and then restores the one before.
pub struct Current(std::marker::PhantomData<Handle>);

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: `enter` pushed a context on this thread.
        let _ = unsafe { call!(cuCtxPopCurrent_v2(&mut null_mut())) };
    }
}

struct Event(Handle);

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is ours.
        let _ = unsafe { call!(cuEventDestroy_v2(self.0)) };
    }
}

impl Context {
    pub fn open(device: i32) -> Result<Self> {
        let mut context = null_mut();
        // SAFETY: the pointer is to a live handle.
        unsafe { call!(cuDevicePrimaryCtxRetain(&mut context, device))? };
        let mut opened = Self { device, context, stream: null_mut() };
        let _current = opened.enter()?;
        // SAFETY: as above.
        unsafe { call!(cuStreamCreate(&mut opened.stream, STREAM_NON_BLOCKING))? };
        Ok(opened)
    }

    pub fn enter(&self) -> Result<Current> {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe { call!(cuCtxPushCurrent_v2(self.context)) }.map(|()| Current(Default::default()))
    }

    pub fn synchronize(&self) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the stream is ours.
        unsafe { call!(cuStreamSynchronize(self.stream)) }
    }

    /// # Safety
    /// The bytes are live device memory.
    pub unsafe fn clear(&self, address: u64, bytes: usize) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: passed on to the caller.
        if bytes == 0 { Ok(()) } else { unsafe { call!(cuMemsetD8Async(address, 0, bytes, self.stream)) } }
    }

    /// Each side is an address, on the host or the device, and a pitch.
    ///
    /// # Safety
    /// Both sides hold the rows, and stay alive until the stream has passed the copy.
    pub unsafe fn copy(&self, source: (u64, usize), target: (u64, usize), rows: Rows) -> Result<()> {
        let _current = self.enter()?;
        let side = |(device, pitch)| CopySide {
            x_bytes: 0,
            y: 0,
            memory_type: MEMORY_UNIFIED,
            host: 0,
            device,
            array: 0,
            pitch,
        };
        let copy = Copy2d { source: side(source), target: side(target), row_bytes: rows.bytes, rows: rows.count };
        // SAFETY: passed on to the caller. With unified addressing the driver knows which side is which.
        unsafe {
            match rows.count {
                1 => call!(cuMemcpyAsync(target.0, source.0, rows.bytes, self.stream)),
                _ => call!(cuMemcpy2DAsync_v2(&copy, self.stream)),
            }
        }
    }

    /// The one place that launches kernels.
    ///
    /// # Safety
    /// `args` is of the function's argument type, and was planned for this grid and these buffers.
    pub unsafe fn launch(&self, function: Function, grid: Grid, buffers: &Buffers, args: *const ()) -> Result<()> {
        let _current = self.enter()?;
        let Grid { blocks: [x, y], threads: [width, height], shared_bytes } = grid;
        let arguments = [std::ptr::from_ref(buffers).cast(), args];
        // SAFETY: passed on to the caller. The driver copies the two arguments before it returns.
        unsafe {
            call!(cuLaunchKernel(
                function.0,
                x,
                y,
                1,
                width,
                height,
                1,
                shared_bytes,
                self.stream,
                arguments.as_ptr(),
                null()
            ))
        }
    }

    pub fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        let _current = self.enter()?;
        let mark = || {
            let mut event = null_mut();
            // SAFETY: the pointer is to a live handle, and the event and the stream are ours.
            unsafe {
                let event = call!(cuEventCreate(&mut event, 0)).map(|()| Event(event))?;
                call!(cuEventRecord(event.0, self.stream)).map(|()| event)
            }
        };
        let (start, (), end) = (mark()?, work()?, mark()?);
        self.synchronize()?;
        let mut milliseconds = 0.0;
        // SAFETY: both events have been passed.
        unsafe { call!(cuEventElapsedTime(&mut milliseconds, start.0, end.0))? };
        Ok(Duration::from_secs_f32(milliseconds / 1e3))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the stream and one reference to the context are ours, and nothing uses them after this.
        unsafe {
            if let (false, Ok(_current)) = (self.stream.is_null(), self.enter()) {
                let _ = call!(cuStreamDestroy_v2(self.stream));
            }
            let _ = call!(cuDevicePrimaryCtxRelease_v2(self.device));
        }
    }
}
