//! The progress bar of a job, and the time that its uploads take.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::cell::Cell;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(100);

/// The bar is drawn only on a terminal, and is gone when this is dropped.
pub struct Meter {
    bar: ProgressBar,
    uploading: Cell<Duration>,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are constants")
}

impl Meter {
    pub fn hidden() -> Self {
        Self { bar: ProgressBar::hidden(), uploading: Cell::default() }
    }

    /// A spinner, until the amount of work is known.
    pub fn new(activity: String) -> Self {
        let bar = ProgressBar::no_length().with_style(style("{spinner} {msg}  {elapsed}")).with_message(activity);
        if !bar.is_hidden() {
            bar.enable_steady_tick(TICK);
        }
        Self { bar: bar.with_finish(ProgressFinish::AndClear), uploading: Cell::default() }
    }

    /// Starts the bar afresh, for this much work in any unit.
    pub fn expect(&self, total: u64) {
        self.bar.reset();
        self.bar.set_length(total);
        self.bar.set_style(style("{msg} {wide_bar} {percent}%  {eta} left"));
    }

    pub fn advance(&self, amount: usize) {
        self.bar.inc(amount as u64);
    }

    /// [`Self::advance`] for any thread.
    pub fn advancer(&self) -> impl Fn(usize) + Sync {
        let bar = &self.bar;
        move |amount| bar.inc(amount as u64)
    }

    pub fn time_upload<T>(&self, upload: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = upload();
        self.uploading.update(|so_far| so_far + start.elapsed());
        result
    }

    pub fn uploading(&self) -> Duration {
        self.uploading.get()
    }
}
