//! Puts off Ctrl-C, and the signal with which a batch system ends a job, until the work has tidied up.

use super::Failure;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

const LOOK_PERIOD: Duration = Duration::from_millis(50);

struct Flags {
    /// The signal's number, or 0.
    seen: Arc<AtomicUsize>,
    is_idle: Arc<AtomicBool>,
}

/// A handler cannot be taken back, so one set serves the whole program.
static FLAGS: LazyLock<std::io::Result<Flags>> = LazyLock::new(|| {
    let flags = Flags { seen: Arc::default(), is_idle: Arc::new(true.into()) };
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, flags.is_idle.clone())?;
        flag::register_usize(signal, flags.seen.clone(), signal as usize)?;
    }
    Ok(flags)
});

/// Notes those signals. Once it is dropped, they end the program again.
pub struct Interruption(&'static Flags);

impl Interruption {
    pub fn listen() -> Result<Self, Failure> {
        let flags = FLAGS.as_ref().map_err(|error| Failure::Failed(format!("cannot listen for Ctrl-C: {error}")))?;
        flags.seen.store(0, Ordering::SeqCst);
        flags.is_idle.store(false, Ordering::SeqCst);
        Ok(Self(flags))
    }

    pub fn is_seen(&self) -> bool {
        self.0.seen.load(Ordering::SeqCst) != 0
    }
}

/// Does some work. A signal ends the program meanwhile as it would have, but first removes an unfinished file.
pub fn removing<T>(unfinished: &Path, work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    let (interruption, (working, ended)) = (Interruption::listen()?, mpsc::channel::<()>());
    let watch = move || {
        while ended.recv_timeout(LOOK_PERIOD) == Err(RecvTimeoutError::Timeout) && !interruption.is_seen() {}
        if interruption.is_seen() {
            let _ = std::fs::remove_file(unfinished);
            let _ = low_level::emulate_default_handler(interruption.0.seen.load(Ordering::SeqCst) as i32);
        }
    };
    std::thread::scope(|scope| {
        // Without a thread, the signals keep their usual effect.
        let (_watcher, _working) = (std::thread::Builder::new().spawn_scoped(scope, watch), working);
        work()
    })
}

impl Drop for Interruption {
    fn drop(&mut self) {
        self.0.is_idle.store(true, Ordering::SeqCst);
    }
}
