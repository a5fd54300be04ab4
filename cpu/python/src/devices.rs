//! The devices that the module has opened. Nothing touches CUDA until an array of a GPU is seen.

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use rustencil::{Device, Error, Interrupt, Result, Tiles};
use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// A caller that waits for the CPU's threads looks for Ctrl-C this often.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Where an array's memory is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Host,
    Gpu(u32),
}

/// A GPU on a stream of our own, which keeps the loaded kernels and the plans' constants, and its tiles, which keep
/// their pinned buffers.
pub fn gpu(ordinal: u32) -> Result<(Device, Tiles)> {
    static GPUS: Mutex<BTreeMap<u32, (Device, Tiles)>> = Mutex::new(BTreeMap::new());
    let mut gpus = GPUS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(opened) = gpus.get(&ordinal) {
        return Ok(opened.clone());
    }
    let device = Device::cuda(ordinal)?;
    let tiles = Tiles::new(&device);
    Ok(gpus.entry(ordinal).or_insert((device, tiles)).clone())
}

/// This process's threads. A child of `fork` has none of its parent's, and would wait for ever on Rayon's global pool.
fn pool(_: Python) -> Result<&'static ThreadPool> {
    // It is locked only with the interpreter attached, so no thread holds it at a fork.
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let (mut pool, process) = (POOL.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    if let Some((_, threads)) = pool.filter(|pool| pool.0 == process) {
        return Ok(threads);
    }
    let threads =
        ThreadPoolBuilder::new().build().map_err(|error| Error::Invalid(format!("cannot start threads: {error}")))?;
    Ok(pool.insert((process, Box::leak(threads.into()))).1)
}

/// Does some work on a device with the interpreter released.
pub fn released<T: Send>(py: Python, place: Place, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    match place {
        Place::Host => pool(py).and_then(|pool| py.detach(|| pool.install(|| Interrupt::NEVER.during(work)))),
        Place::Gpu(_) => py.detach(work),
    }
    .map_err(crate::raise)
}

/// Does some work on the CPU's threads. Python handles signals meanwhile, and an exception from a handler stops the work.
fn interruptible<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    let (pool, interrupt) = (pool(py).map_err(crate::raise)?, &Interrupt::pending());
    let (sender, receiver) = mpsc::sync_channel(1);
    let wait = move || loop {
        match receiver.recv_timeout(SIGNAL_INTERVAL) {
            Ok(result) => return Result::map_err(result, crate::raise),
            // The work has panicked, which the end of the scope passes on.
            Err(RecvTimeoutError::Disconnected) => return Err(crate::raise(Error::Interrupted)),
            Err(RecvTimeoutError::Timeout) => {
                Python::try_attach(|py| py.check_signals()).transpose().inspect_err(|_| interrupt.raise())?;
            }
        }
    };
    py.detach(move || {
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(interrupt.during(work))));
            wait()
        })
    })
}

/// As [`released`], given the device on our stream, and on the caller's. On the CPU it is [`interruptible`].
pub fn with<T: Send>(
    py: Python,
    place: Place,
    stream: usize,
    work: impl FnOnce(&Device, &Device) -> Result<T> + Send,
) -> PyResult<T> {
    match place {
        Place::Host => interruptible(py, || work(&Device::cpu(), &Device::cpu())),
        Place::Gpu(ordinal) => released(py, place, || {
            let (own, _) = gpu(ordinal)?;
            // SAFETY: the package passes its caller's current stream, and keeps it for a stepper. `own` is never dropped.
            work(&own, &unsafe { own.with_stream(stream as _)? })
        }),
    }
}
