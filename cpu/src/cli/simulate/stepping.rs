//! Takes a simulation's steps, and stops along the way to record, to check, and to listen for Ctrl-C.

use super::snapshots::Snapshots;
use crate::cli::interruption::Interruption;
use crate::cli::simulations::Records;
use crate::cli::{Failure, tell};
use crate::files::{Checkpoint, Probes, RunState};
use crate::io::AppendedFile;
use crate::{DType, Error, Slab, Stepper, Summary};
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The field is checked about this often. That keeps the bar and Ctrl-C prompt, and costs little.
const LOOK_PERIOD: Duration = Duration::from_millis(200);
const DEFAULT_SNAPSHOTS: u64 = 50;
const DEFAULT_SNAPSHOT_INTERVAL: u64 = 1000;

#[derive(Clone, Copy)]
pub struct StopRule {
    /// The last step, or with a tolerance the step at which to give up.
    pub end: u64,
    pub tolerance: Option<f64>,
}

/// It shows only on a terminal. Its position counts from the first step of this run, so that the rate is this run's.
fn progress_bar(stepper: &Stepper, slab: &Slab, stop: StopRule) -> ProgressBar {
    if slab.ranks().rank() > 0 {
        return ProgressBar::hidden();
    }
    let template = match stop.tolerance {
        Some(_) => "{spinner} step {step}  {rate}  {elapsed}  {msg}",
        None => "{wide_bar} step {step}/{prefix}  {rate}  {eta} left",
    };
    let cells = slab.global_shape().iter().product::<usize>() as f64;
    let rate = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        let _ = write!(out, "{:.2} GCells/s", state.per_sec() * cells / 1e9);
    };
    let first = stepper.step();
    let step = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        let _ = write!(out, "{}", first + state.pos());
    };
    let style = ProgressStyle::with_template(template).expect("the templates are constants");
    let bar = ProgressBar::new(stop.end - first).with_style(style.with_key("rate", rate).with_key("step", step));
    bar.with_prefix(stop.end.to_string()).with_finish(indicatif::ProgressFinish::AndClear)
}

struct SteppingLoop<'a> {
    slab: &'a Slab,
    stop: StopRule,
    records: &'a Records,
    snapshots: Option<Snapshots>,
    probes: Option<Probes>,
    /// Whether some checkpoint belongs to this run, so that it may be resumed.
    resumable: bool,
    state: RunState,
    /// The last step at which the field was checked.
    checked: Option<u64>,
}

/// `deliver` takes the result, before any pictures are drawn.
pub fn run(
    stepper: &mut Stepper,
    slab: &Slab,
    stop: StopRule,
    records: &Records,
    state: RunState,
    deliver: impl FnOnce(&Stepper) -> Result<(), Failure>,
) -> Result<(), Failure> {
    if stepper.step() > stop.end {
        return Err(Failure::Usage(format!("the checkpoint is at step {}, past --steps {}", stepper.step(), stop.end)));
    }
    let resumable = records.resume.is_some();
    let by_default =
        if stop.tolerance.is_some() { DEFAULT_SNAPSHOT_INTERVAL } else { stop.end.div_ceil(DEFAULT_SNAPSHOTS).max(1) };
    let signed = state.settings["operation"] == "wave";
    let cells: Vec<_> = records.probe.iter().map(|cell| cell.0.clone()).collect();
    Probes::check(stepper, &cells)?;
    let snapshots = Snapshots::open(records, records.every.unwrap_or(by_default), signed, stepper, slab)?;
    let mut steps = SteppingLoop { slab, stop, records, snapshots, probes: None, resumable, state, checked: None };
    let open =
        |path| if resumable { Probes::resume(path, stepper, &cells) } else { Probes::create(path, stepper, &cells) };
    let opened = records.probes.as_ref().map(open).transpose().map(|probes| steps.probes = probes);
    let has_begun = opened.is_ok();
    let outcome = opened.map_err(Failure::from).and_then(|()| steps.go(stepper, &Interruption::listen()?));
    // Records of a run that failed show why. Those that a full disk cut short must not replace older ones.
    let is_cut_short = !has_begun || matches!(outcome, Err(Failure::System(_)));
    let recorded = if is_cut_short { Ok(()) } else { steps.commit_after(|_| Ok(())) };
    let is_abandoned = is_cut_short || recorded.is_err();
    if is_abandoned {
        steps.files().for_each(AppendedFile::abandon);
    }
    let outcome = outcome.and_then(|()| deliver(stepper));
    let drawn = steps.snapshots.map_or(Ok(()), |snapshots| snapshots.finish(is_abandoned, steps.resumable));
    outcome.and(recorded).and(drawn)
}

/// Says whether a run with a tolerance has met it.
fn judge(stepper: &Stepper, slab: &Slab, change: f64, tolerance: f64) -> Result<(), Failure> {
    let (step, dtype) = (stepper.step(), stepper.field().dtype());
    if change.is_infinite() {
        return Err(Failure::Usage(format!("--tol needs a step to measure; give --steps above {step}")));
    } else if change > tolerance {
        return Err(Error::NotConverged { step, reached: change, tolerance }.into());
    }
    tell(format_args!("Steady by step {step}: it changed no cell by more than {change:.1e}."));
    let greatest = slab.ranks().greatest(Summary::of(slab.own(stepper.field())?)?.linf)?;
    let grain = greatest * if dtype == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON } / 2.0;
    if tolerance < grain {
        tell(format_args!(
            "warning: {dtype} rounds away changes below {grain:.1e} here, so the run may have stalled short of the \
             steady state; --dtype f64, or `stencil poisson`, gets closer"
        ));
    }
    Ok(())
}

impl SteppingLoop<'_> {
    fn go(&mut self, stepper: &mut Stepper, interruption: &Interruption) -> Result<(), Failure> {
        let (StopRule { end, tolerance }, bar) = (self.stop, progress_bar(stepper, self.slab, self.stop));
        // Ranks have their own devices, clocks and signals, and must all stop at the same steps.
        let (ranks, first) = (self.slab.ranks(), stepper.step());
        let (mut stride, mut looked) = (ranks.greatest(stepper.fused_steps() as f64)? as u64, (first, Instant::now()));
        self.check(stepper)?;
        if self.records.resume.is_none() {
            self.record(stepper)?;
        }
        while stepper.step() < end && !tolerance.is_some_and(|tolerance| self.state.change <= tolerance) {
            if ranks.any(interruption.is_seen())? {
                drop(bar);
                return self.break_off(stepper);
            }
            let intervals = [
                tolerance.map(|_| Stepper::SETTLE_INTERVAL),
                self.snapshots.as_ref().map(|snapshots| snapshots.every),
                self.probes.as_ref().map(|_| self.records.probe_every),
                self.records.checkpoint_every,
            ];
            let events = intervals
                .into_iter()
                .flatten()
                .filter_map(|every| (stepper.step() + 1).checked_next_multiple_of(every));
            let next = events.fold(end.min(looked.0.saturating_add(stride)), u64::min);
            let measured = tolerance.is_some() && (next == end || next.is_multiple_of(Stepper::SETTLE_INTERVAL));
            stepper.advance(next - stepper.step() - u64::from(measured))?;
            if measured {
                self.state.change = stepper.measure_step()?;
                bar.set_message(format!("change {:.2e}", self.state.change));
            }
            if next == end || next - looked.0 == stride {
                self.check(stepper)?;
                stride = if ranks.any(looked.1.elapsed() >= LOOK_PERIOD)? { stride } else { stride.saturating_mul(2) };
                looked = (next, Instant::now());
                bar.set_position(next - first);
            }
            self.record(stepper)?;
            if next < end && self.records.checkpoint_every.is_some_and(|every| next.is_multiple_of(every)) {
                self.records.checkpoint.iter().try_for_each(|path| self.save(path, stepper))?;
            }
        }
        drop(bar);
        self.state.finished = true;
        self.records.checkpoint.iter().try_for_each(|path| self.save(path, stepper))?;
        tolerance.map_or(Ok(()), |tolerance| judge(stepper, self.slab, self.state.change, tolerance))
    }

    /// A check reads the whole field, so the bar and a snapshot of the same step share one.
    fn check(&mut self, stepper: &Stepper) -> crate::Result<()> {
        if self.checked.replace(stepper.step()) == Some(stepper.step()) { Ok(()) } else { stepper.check() }
    }

    fn record(&mut self, stepper: &Stepper) -> Result<(), Failure> {
        let due = |every: u64| stepper.step().is_multiple_of(every);
        if let Some(probes) = self.probes.as_mut().filter(|_| due(self.records.probe_every)) {
            probes.record(stepper)?;
        }
        if self.snapshots.as_ref().is_some_and(|snapshots| due(snapshots.every)) {
            self.check(stepper)?;
            self.snapshots.iter_mut().try_for_each(|snapshots| snapshots.record(stepper, self.slab))?;
        }
        Ok(())
    }

    /// The files that grow with the run.
    fn files(&mut self) -> impl Iterator<Item = &mut AppendedFile> {
        let probes = self.probes.as_mut().and_then(|probes| probes.file.as_mut());
        probes.into_iter().chain(self.snapshots.as_mut().and_then(Snapshots::file))
    }

    /// Lets those files replace older ones, but only once they and whatever `write` saves are all on the disk.
    fn commit_after(&mut self, write: impl FnOnce(&RunState) -> crate::Result<()>) -> Result<(), Failure> {
        self.files().try_for_each(AppendedFile::sync)?;
        write(&self.state)?;
        Ok(self.files().try_for_each(AppendedFile::commit)?)
    }

    /// The records must reach as far as the checkpoint does.
    fn save(&mut self, path: &Path, stepper: &Stepper) -> Result<(), Failure> {
        self.commit_after(|state| Checkpoint::save(path, stepper, state))?;
        self.resumable = true;
        Ok(())
    }

    fn break_off(&mut self, stepper: &Stepper) -> Result<(), Failure> {
        let numbered = |number: u32| PathBuf::from(format!("checkpoint-{number}.npz"));
        let unused = || (1..).map(numbered).find(|path| path.symlink_metadata().is_err());
        let path = self.records.checkpoint.clone().or_else(unused).unwrap_or_default();
        self.save(&path, stepper)?;
        let (step, path) = (stepper.step(), path.display());
        Err(Failure::Failed(format!("interrupted at step {step}; to go on, run the same command with --resume {path}")))
    }
}
