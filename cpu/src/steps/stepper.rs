//! A simulation under way.

use super::halos::Halos;
use super::sources::{Physics, PointSource};
use super::sweeper::{Share, Sweeper};
use crate::error::{ensure, invalid};
use crate::{Arithmetic, Array, Error, Operand, Result, Summary, View, ViewMut};
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

/// The summary of some cells, unless they have reached NaN or infinity by this step.
pub(super) fn finite(cells: View, step: u64) -> Result<Summary> {
    let summary = Summary::of(cells)?;
    if summary.nan_count == 0 && summary.linf.is_finite() { Ok(summary) } else { Err(Error::NotFinite { step }) }
}

/// Fields on a device, and the rule that advances them. [`Heat`](crate::Heat), [`Wave`](crate::Wave) and
/// [`Stepper::iterate`] make one.
///
/// It fuses several steps into each pass over memory. The bits of the result depend neither on that, nor on how the
/// steps are split over calls, nor on the device.
///
/// ```
/// # use rustencil_link as _;
/// # use rustencil::*;
/// let rod = Device::auto().upload(&[1.0, 0.0, 4.0, 0.0, 0.0], &[5])?;
/// let mut stepper = Heat::new(1.0).dt(0.25).start(&rod, &Domain::default())?;
/// stepper.advance(2)?;
/// assert_eq!(stepper.field().to_vec::<f64>()?, [1.0, 1.375, 1.5625, 1.0, 0.0]);
/// # Ok::<(), Error>(())
/// ```
pub struct Stepper {
    pub(super) sweeper: Sweeper,
    pub(super) physics: Physics,
    dt: f64,
    step: u64,
    /// The steps that `begin` has started.
    begun: Option<usize>,
    /// Where the fields are one rank's slab.
    halos: Option<Halos>,
}

impl Stepper {
    /// `settle` looks at the steps whose numbers are multiples of this, so where it stops never depends on how it began.
    #[doc(hidden)]
    pub const SETTLE_INTERVAL: u64 = 100;

    pub(super) fn new(mut sweeper: Sweeper, physics: Physics, dt: f64) -> Result<Self> {
        sweeper.preload()?;
        let halos = sweeper.mesh.slab.as_ref().map(|slab| Halos::new(slab, &sweeper)).transpose()?;
        Ok(Self { sweeper, physics, dt, step: 0, begun: None, halos })
    }

    /// How many steps have been taken.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// The time that a step takes: 1 for a rule that has no time step.
    pub fn dt(&self) -> f64 {
        self.dt
    }

    /// The first field's current values.
    pub fn field(&self) -> View<'_> {
        self.sweeper.mesh.view(self.sweeper.level(0), 0)
    }

    /// The current values of every field but a rule's scratch fields, and for a wave then the values one step earlier.
    /// With [`Self::step`], they are all that changes as it runs, but for a wave's [traces](Self::traces) and what its
    /// matched layers remember.
    pub fn arrays(&self) -> Vec<View<'_>> {
        let (traits, mesh) = (self.sweeper.traits(), &self.sweeper.mesh);
        let level = |level| (0..traits.kept_fields()).map(move |field| mesh.view(self.sweeper.level(level), field));
        (0..traits.levels).flat_map(level).collect()
    }

    /// The same arrays, to restore them or to fill their halos. A held cell keeps whatever is written to it.
    pub fn arrays_mut(&mut self) -> Vec<ViewMut<'_>> {
        self.sweeper.unsettle();
        self.arrays().into_iter().map(ViewMut).collect()
    }

    /// Sets how many steps count as taken, after the arrays of that step have been restored.
    pub fn set_step(&mut self, step: u64) -> Result<()> {
        self.ready_for(0)?;
        ensure!(step <= i64::MAX as u64, "step {step} is beyond the limit of 2^63 - 1");
        self.sweeper.beside.receivers.iter_mut().try_for_each(|receivers| receivers.reserve(step))?;
        self.step = step;
        Ok(())
    }

    /// Replaces the source for the steps to come. It means what it does in [`Heat::source`](crate::Heat::source) or
    /// [`Wave::source`](crate::Wave::source), so a wave's series counts from step 0.
    pub fn set_source<'a>(&mut self, source: impl Into<Operand<'a>>) -> Result<()> {
        self.set_source_from(0, source)
    }

    /// As [`Self::set_source`], but a wave's source is silent before step `start`, and a series counts from that step.
    /// It takes a cell of memory for each earlier step. A source of heat cannot start later than the current step.
    pub fn set_source_from<'a>(&mut self, start: u64, source: impl Into<Operand<'a>>) -> Result<()> {
        self.ready_for(0)?;
        self.sweeper.mesh.device.engine().check_can_wait()?;
        match &mut self.physics {
            Physics::Sourceless | Physics::OwnRule => Err(invalid!("only heat and waves have a source")),
            Physics::Heat(_) if start > self.step => {
                Err(invalid!("a source of heat acts at once; advance to step {start}, and then set it"))
            }
            Physics::Heat(rates) => rates.set_source(&mut self.sweeper, source.into()),
            Physics::Wave(point) => point.set_source(&mut self.sweeper, start, source.into()),
        }?;
        self.sweeper.preload()
    }

    pub(super) fn ready_for(&self, steps: u64) -> Result<()> {
        ensure!(self.begun.is_none(), "steps have been begun; call `finish` first");
        ensure!(steps <= i64::MAX as u64 - self.step, "{steps} more steps would pass the limit of 2^63 - 1");
        Ok(())
    }

    /// Takes any number of steps. On a GPU they are only enqueued, and reading a field waits for them.
    ///
    /// A part takes at most [`Self::fused_steps`] between one filling of its halo and the next. A
    /// [slab](crate::Domain::slab) takes any number, and waits for its neighbours as it goes.
    ///
    /// A CUDA graph can capture it. The fields then end in the memory where they began, so each launch of the graph goes
    /// on from the last, but [`Self::step`] counts only one. Between its launches, take other steps only with
    /// [`Self::advance_in_place`].
    pub fn advance(&mut self, steps: u64) -> Result<()> {
        self.ready_for(steps)?;
        if let Some(halos) = &mut self.halos {
            return halos.advance(&mut self.sweeper, &mut self.step, steps);
        }
        if self.sweeper.mesh.is_part() && steps > 0 {
            return self.begin(steps).and_then(|()| self.finish());
        }
        if self.sweeper.mesh.device.is_capturing()? { self.advance_in_place(steps) } else { self.sweep(steps) }
    }

    /// As [`Self::advance`], and every array keeps its address, for the caller's own kernels and graphs. That can cost a
    /// copy of each.
    pub fn advance_in_place(&mut self, steps: u64) -> Result<()> {
        self.ready_for(steps)?;
        ensure!(!self.sweeper.mesh.is_part(), "a part cannot advance in place");
        let is_steady = !matches!(self.physics, Physics::Wave(_)) || self.step >= self.sweeper.steady_from().max(1);
        ensure!(
            is_steady || !self.sweeper.mesh.device.is_capturing()?,
            "a graph repeats the same steps, so a wave must first advance past step 0 and past any change in its source"
        );
        ensure!(
            self.sweeper.beside.receivers.is_none() || !self.sweeper.mesh.device.is_capturing()?,
            "a graph repeats the same steps, so it cannot record traces"
        );
        self.in_place(|stepper| stepper.sweep(steps))
    }

    fn in_place(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        // The caller may write any cell between calls, and a graph's launches do not pass here.
        self.sweeper.unsettle();
        let homes = self.sweeper.addresses();
        let result = work(self).and(self.sweeper.return_to(&homes));
        self.sweeper.unsettle();
        result
    }

    fn sweep(&mut self, steps: u64) -> Result<()> {
        let end = self.step + steps;
        while self.step < end {
            let depth = self.sweeper.fastest_depth(end - self.step);
            self.sweeper.advance(self.step, depth)?;
            self.step += depth as u64;
        }
        Ok(())
    }

    /// The most steps in one pass over memory. It depends on the device, and for a part on the depth of its halo.
    pub fn fused_steps(&self) -> u64 {
        self.sweeper.depth(self.sweeper.mesh.halo_steps()) as u64
    }

    /// Starts up to [`Self::fused_steps`] steps of the cells that need no halo.
    ///
    /// While the device works on those, write the neighbours' current values into the halo of every array of
    /// [`Self::arrays_mut`], corners included. Then call [`Self::finish`]. Until then the arrays show the old step.
    pub fn begin(&mut self, steps: u64) -> Result<()> {
        self.ready_for(steps)?;
        let most = self.fused_steps();
        ensure!(steps <= most, "{steps} steps are too many for one pass with this halo; the limit is {most}");
        ensure!(steps > 0, "there must be at least one step to begin");
        ensure!(!self.sweeper.mesh.device.is_capturing()?, "a graph cannot capture steps that wait for a halo");
        self.sweeper.sweep(Share::Interior, self.step, steps as usize)?;
        self.begun = Some(steps as usize);
        Ok(())
    }

    /// Takes the steps of [`Self::begin`] on the cells beside the halo, and makes them all current.
    pub fn finish(&mut self) -> Result<()> {
        let depth = self.begun.ok_or_else(|| invalid!("no steps have been begun"))?;
        self.sweeper.sweep(Share::Rim, self.step, depth)?;
        self.sweeper.commit(self.step, depth)?;
        (self.step, self.begun) = (self.step + depth as u64, None);
        Ok(())
    }

    /// What a wave's [receivers](crate::Wave::receivers) have recorded: a row for each step taken, and a column for each
    /// receiver. Row `n` holds the field after `n` steps, so the first holds the field at the start.
    ///
    /// On a [slab](crate::Domain::slab), every rank calls it, and rank 0 gets the traces. A [part](crate::Domain::part)
    /// has zeros for the receivers whose next lower cell it does not own.
    pub fn traces(&self) -> Result<Array> {
        let receivers = self.sweeper.beside.receivers.as_ref().ok_or_else(|| invalid!("there are no receivers"))?;
        receivers.traces(&self.sweeper.mesh, self.step)
    }

    /// Waits for the steps so far, and fails if a field holds NaN or infinity. It reads every cell once.
    pub fn check(&self) -> Result<()> {
        self.greatest_magnitude(self.owned_runs(self.sweeper.level(0))?).map(drop)
    }

    /// The cells of a bank that count, in runs. Its padding is all zeros, so it can be read along with them.
    fn owned_runs<'a>(&self, bank: &'a Array) -> Result<Vec<View<'a>>> {
        let (mesh, fields) = (&self.sweeper.mesh, 0..self.sweeper.traits().kept_fields());
        match mesh.slab {
            Some(_) => fields.map(|field| mesh.flat_rows(bank, field, mesh.owned_rows())).collect(),
            None => Ok(vec![bank.view().slice(0, fields)?]),
        }
    }

    /// Of these cells on all the ranks, unless some are NaN or infinite.
    fn greatest_magnitude(&self, runs: Vec<View>) -> Result<f64> {
        let own = runs.into_iter().try_fold(0.0, |most, run| Ok(finite(run, self.step)?.linf.max(most)));
        let Some(slab) = &self.sweeper.mesh.slab else { return own };
        let own = if let Err(Error::NotFinite { .. }) = own { f64::INFINITY } else { own? };
        Some(slab.ranks().greatest(own)?).filter(|most| most.is_finite()).ok_or(Error::NotFinite { step: self.step })
    }

    /// Takes one step, and returns the most that it changed any cell.
    pub(crate) fn measure_step(&mut self) -> Result<f64> {
        self.advance(1)?;
        self.sweeper.unsettle();
        let (sweeper, spare) = (&self.sweeper, self.sweeper.spare());
        let before = if sweeper.traits().levels > 1 { sweeper.level(1) } else { spare };
        Arithmetic::sub().apply_into(before, sweeper.level(0), ViewMut(spare.view()))?;
        self.greatest_magnitude(self.owned_runs(spare)?)
    }

    /// Advances until a step changes no cell by more than `tolerance`, and fails if `most_steps` more do not get there.
    /// It looks at every hundredth step, and at the last. The fields end in the memory where they began.
    ///
    /// Rounding drops changes below half a unit in a cell's last place, so a smaller tolerance can be met by a stall.
    pub fn settle(&mut self, tolerance: f64, most_steps: u64) -> Result<()> {
        ensure!(tolerance >= 0.0, "the tolerance is {tolerance}; it must be 0 or more");
        ensure!(most_steps > 0, "settling takes at least one step");
        ensure!(
            !self.sweeper.mesh.is_lone_part(),
            "a part cannot settle alone; advance all the parts, and compare their steps"
        );
        ensure!(self.sweeper.mesh.dtype.is_float(), "only fields of floats can settle");
        self.sweeper.mesh.device.engine().check_can_wait()?;
        self.in_place(|stepper| stepper.approach(tolerance, most_steps))
    }

    fn approach(&mut self, tolerance: f64, most_steps: u64) -> Result<()> {
        let end = self.step.saturating_add(most_steps);
        loop {
            self.advance((self.step + 1).next_multiple_of(Self::SETTLE_INTERVAL).min(end) - self.step - 1)?;
            match self.measure_step()? {
                change if change <= tolerance => return Ok(()),
                reached if self.step == end => return Err(Error::NotConverged { step: end, reached, tolerance }),
                _ => {}
            }
        }
    }

    /// Whether the sides leave any cell free.
    #[cfg(feature = "cli")]
    pub(crate) fn has_free_cells(&self) -> bool {
        self.sweeper.mesh.spans.iter().all(|span| span.free[0] < span.free[1])
    }

    /// What a user should hear of the places of a wave's sources, unless they are silent.
    #[doc(hidden)]
    pub fn note_on_source(&self) -> Option<String> {
        let Physics::Wave(PointSource { places, is_silent: false, .. }) = &self.physics else { return None };
        self.sweeper.mesh.note_on_places("source", places)
    }

    #[doc(hidden)]
    pub fn note_on_receivers(&self) -> Option<String> {
        self.sweeper.mesh.note_on_places("receiver", &self.sweeper.beside.receivers.as_ref()?.places)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn note_on_probe(&self, cell: &[usize]) -> Option<String> {
        Some(format!("the probe at {cell:?} is in {}", self.sweeper.mesh.margin_at(cell)?.describe()))
    }

    /// The names of the kernels that it launches.
    #[doc(hidden)]
    pub fn kernels(&self) -> Result<Vec<&'static str>> {
        self.sweeper.kernels()
    }
}

// Only the plans of a filter that takes its steps keep these from being automatic, and a run never changes those.
impl UnwindSafe for Stepper {}
impl RefUnwindSafe for Stepper {}

impl fmt::Debug for Stepper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mesh = &self.sweeper.mesh;
        write!(f, "Stepper of {} {:?} on {}, at step {}", mesh.dtype, mesh.shape, mesh.device, self.step)
    }
}
