//! The wave equation: the request, and the numbers of its rule.

use super::domain::Equation;
use super::erased_rule::ErasedRule;
use super::matched_layers::{self, Layers};
use super::mesh::{Mesh, check_cell};
use super::places::Place;
use super::points::{Receivers, Sources};
use super::sources::{Physics, PointSource};
use super::sweeper::{BesideRule, Sweeper};
use super::{Boundary, Domain, End, Stepper, inputs, with_mesh};
use crate::error::ensure;
use crate::scalar::float_for;
use crate::{Arithmetic, Operand, Result, View, ViewMut};
use rustencil_gpu::physics::{Layer, Leapfrog};
use rustencil_gpu::rule::Real;
use std::array::from_fn;
use std::f64::consts::PI;

/// For orders 2 to 8, the weights of the second differences over 1, 2... cells in the second derivative.
const DIFFERENCES: [&[f64]; 4] = [
    &[1.0],
    &[4.0 / 3.0, -1.0 / 12.0],
    &[3.0 / 2.0, -3.0 / 20.0, 1.0 / 90.0],
    &[8.0 / 5.0, -1.0 / 5.0, 8.0 / 315.0, -1.0 / 560.0],
];

/// The damping at the back of a layer. Three layers that meet in a corner are stable up to 1/√3.
const MOST_DAMPING: f64 = 0.5;
/// Layers thicker than this damp more gently, which lets the same share through and echoes less.
const GENTLE_CELLS: f64 = 20.0;
/// A Ricker wavelet peaks this many periods after the start, when it has risen from 1e-8 of its height.
const RICKER_DELAY: f64 = 1.5;
const LONGEST_RICKER_STEPS: f64 = 1e8;

#[derive(Clone, Copy, Debug)]
enum Signal<'a> {
    Values(Operand<'a>),
    Ricker(f64),
}

#[derive(Clone, Debug)]
enum Where {
    Middle,
    Cell(Vec<usize>),
    Places(Vec<Place>),
}

fn listed(places: &[impl AsRef<[f64]>]) -> Vec<Place> {
    places.iter().map(|place| place.as_ref().into()).collect()
}

/// `∂²u/∂t² = speed² ∇²u + source(t) δ(x - at)`, by leapfrog steps of second order in time.
#[derive(Clone, Debug)]
#[must_use]
pub struct Wave<'a> {
    speed: Operand<'a>,
    order: u32,
    dt: Option<f64>,
    velocity: Operand<'a>,
    signal: Signal<'a>,
    at: Where,
    receivers: Option<Vec<Place>>,
}

impl<'a> Wave<'a> {
    /// The speed is a number, or an array of the field's shape.
    pub fn new(speed: impl Into<Operand<'a>>) -> Self {
        let (velocity, signal) = (0.into(), Signal::Values(0.into()));
        Self { speed: speed.into(), order: 2, dt: None, velocity, signal, at: Where::Middle, receivers: None }
    }

    /// The order in space: 2 (the default), 4, 6 or 8. The radius is half of it.
    pub fn order(mut self, order: u32) -> Self {
        self.order = order;
        self
    }

    /// The time step. At order 2 it may not pass `1 / (max(speed) √Σ 1/spacing²)`, and at orders 4, 6 and 8 about 0.87,
    /// 0.81 and 0.78 of that. The default is 0.9 of the limit.
    pub fn dt(mut self, dt: f64) -> Self {
        self.dt = Some(dt);
        self
    }

    /// `∂u/∂t` at the start: a number, or an array of the field's shape. By default the field starts from rest.
    pub fn velocity(mut self, velocity: impl Into<Operand<'a>>) -> Self {
        self.velocity = velocity.into();
        self
    }

    /// The strength of the point source: a constant, or a 1D array of its values at steps 0, 1, 2..., after which it is
    /// silent. Its cell gains this over the cell's volume. With several [`Self::sources`], a 2D array has a column for each.
    pub fn source(mut self, source: impl Into<Operand<'a>>) -> Self {
        self.signal = Signal::Values(source.into());
        self
    }

    /// The source is a Ricker wavelet of this peak frequency, which reaches 1 at the time `1.5 / frequency`.
    pub fn ricker(mut self, frequency: f64) -> Self {
        self.signal = Signal::Ricker(frequency);
        self
    }

    /// The source's cell in the whole grid. The default is the middle one.
    pub fn at(mut self, index: &[usize]) -> Self {
        self.at = Where::Cell(index.into());
        self
    }

    /// In place of [`Self::at`]: any number of sources, which may lie between cells. A place counts cells along each axis
    /// of the whole grid, from the middle of the first.
    pub fn sources(mut self, places: &[impl AsRef<[f64]>]) -> Self {
        self.at = Where::Places(listed(places));
        self
    }

    /// Records the field at some places before each step, for [`Stepper::traces`]. They count as those of
    /// [`Self::sources`] do.
    ///
    /// ```
    /// # use rustencil_link as _;
    /// # use rustencil::*;
    /// let string = Device::auto().upload(&[0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0], &[7])?;
    /// let mut stepper = Wave::new(1.0).dt(1.0).receivers(&[[1.0], [2.5]]).start(&string, &Domain::default())?;
    /// stepper.advance(3)?;
    /// assert_eq!(stepper.traces()?.to_vec::<f64>()?, [0.0, 1.0, 0.0, 0.5, 1.0, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn receivers(mut self, places: &[impl AsRef<[f64]>]) -> Self {
        self.receivers = Some(listed(places));
        self
    }

    /// A stepper that starts from a copy of `field`. Integers become f32, or f64 above 16 bits.
    pub fn start<'b>(&self, field: impl Into<View<'b>>, domain: &Domain) -> Result<Stepper> {
        ensure!([2, 4, 6, 8].contains(&self.order), "the order is {}; it must be 2, 4, 6 or 8", self.order);
        let (field, radius) = (field.into(), self.order as usize / 2);
        let mesh =
            Mesh::new(field, float_for(field.dtype()), domain, &[radius; 3], 0)?.for_equation(Some(Equation::Waves))?;
        mesh.check("the field", field.into())?;
        let (least, greatest) = mesh.check("the speed", self.speed)?.into_inner();
        ensure!(least >= 0.0, "the speed has the value {least}; it cannot be negative");
        let uniform = matches!(self.speed, Operand::Scalar(_));
        ensure!(self.dt.is_some() || uniform || !mesh.is_lone_part(), "a part sees only its own speeds; give dt");
        let is_matched = mesh.sides.iter().any(|side| matches!(side.2, Boundary::Pml(_)));
        ensure!(
            !is_matched || uniform || !mesh.is_lone_part(),
            "a part sees only its own speeds, and a matched layer needs the greatest of all; split the grid with `Ranks`"
        );
        // The shortest wave alternates in sign, so only the differences over odd distances see it.
        let stiffness: f64 = DIFFERENCES[radius - 1].iter().step_by(2).sum();
        let closeness: f64 = mesh.spacing.iter().map(|step| 1.0 / (step * step)).sum();
        let dt = inputs::time_step(self.dt, 1.0 / (greatest * (stiffness * closeness).sqrt()))?;
        let moving = mesh.check("the velocity", self.velocity)? != (0.0..=0.0);

        let (finest, (places, source)) = (mesh.finest_spacing(), self.source_places(&mesh)?);
        let geometry = WaveGeometry { source, layers: layers(&mesh, radius)?, finest, mesh: &mesh };
        let rule = with_mesh!(mesh, T, AXES => match radius {
            1 => ErasedRule::new(geometry.rule::<T, AXES, 1>()),
            2 => ErasedRule::new(geometry.rule::<T, AXES, 2>()),
            3 => ErasedRule::new(geometry.rule::<T, AXES, 3>()),
            _ => ErasedRule::new(geometry.rule::<T, AXES, 4>()),
        });
        let beside = BesideRule {
            layers: Layers::of_every_axis(&mesh, DIFFERENCES[radius - 1], greatest * dt)?,
            sources: geometry.source.is_none().then(|| Sources::new(&mesh, &places)).transpose()?,
            receivers: self.receivers.clone().map(|places| Receivers::new(&mesh, places)).transpose()?,
        };
        let cells = places.iter().map(|place| mesh.nearest_cell(place));
        let mut held =
            cells.filter_map(|cell| is_held(&mesh, domain, &cell).map(|held| held.then_some(cell)).transpose());
        let (held_cell, gain) = (held.next().transpose()?, dt * dt / mesh.spacing.iter().product::<f64>());
        let mut point_source = PointSource { gain, places, held_cell, is_silent: true };
        let mut sweeper = Sweeper::new(mesh, rule, &[field], domain.held)?;
        sweeper.beside = beside;
        let mesh = &sweeper.mesh;
        mesh.scale("speed * dt / spacing", self.speed, dt / finest, mesh.view(&sweeper.coefficients[0], 0))?;
        if moving {
            let change = mesh.view(sweeper.spare(), 0);
            mesh.scale("velocity * dt", self.velocity, dt, change)?;
            Arithmetic::sub().apply_in_place(ViewMut(mesh.view(sweeper.level(1), 0)), change)?;
        }
        match self.signal {
            Signal::Values(values) => point_source.set_source(&mut sweeper, 0, values)?,
            Signal::Ricker(frequency) => {
                let values = ricker(frequency, dt)?;
                point_source.set_source(&mut sweeper, 0, (&field.device.upload(&values, &[values.len()])?).into())?;
            }
        }
        Stepper::new(sweeper, Physics::Wave(point_source), dt)
    }

    /// With the cell of the one source that the rule adds by itself, if there is one.
    fn source_places(&self, mesh: &Mesh) -> Result<(Vec<Place>, Option<Vec<usize>>)> {
        let shape = mesh.global_shape();
        let cell = match &self.at {
            Where::Middle => shape.iter().map(|len| len / 2).collect(),
            Where::Cell(cell) => cell.clone(),
            Where::Places(places) => {
                ensure!(!places.is_empty(), "the list of the sources' places is empty");
                places.iter().try_for_each(|place| mesh.check_place("the source", place))?;
                match &places[..] {
                    [place] if place.iter().all(|at| at.fract() == 0.0) => mesh.nearest_cell(place),
                    _ => return Ok((places.clone(), None)),
                }
            }
        };
        check_cell("the source", &cell, &shape)?;
        Ok((vec![cell.iter().map(|&index| index as f64).collect()], Some(cell)))
    }
}

/// Whether a cell of the whole grid is at hand, and held.
fn is_held(mesh: &Mesh, domain: &Domain, cell: &[usize]) -> Result<bool> {
    let (mut mask, mut free) = (domain.held, true);
    for (axis, (span, &index)) in mesh.axes().iter().zip(cell).enumerate() {
        let index = index as i32 - span.origin;
        if !(0..span.len).contains(&index) {
            return Ok(false);
        }
        free &= span.is_free(index);
        // A mask of the wrong shape is refused where it is copied.
        mask = mask.and_then(|mask| mask.slice(axis, index as usize..index as usize + 1).ok());
    }
    Ok(!free || mask.map(crate::Summary::of).transpose()?.is_some_and(|cell| cell.linf > 0.0))
}

fn ricker(frequency: f64, dt: f64) -> Result<Vec<f64>> {
    let steps = 2.0 * RICKER_DELAY / (frequency * dt);
    ensure!(frequency > 0.0, "the wavelet's frequency is {frequency}; it must be positive");
    ensure!(frequency * dt <= 0.25, "a frequency of {frequency} is too high for dt {dt}; the limit is {}", 0.25 / dt);
    ensure!(
        steps <= LONGEST_RICKER_STEPS,
        "a wavelet of frequency {frequency:?} lasts {steps:.1e} steps; the limit is 1e8"
    );
    let phase = |step: usize| (PI * (frequency * dt * step as f64 - RICKER_DELAY)).powi(2);
    Ok((0..=steps as usize).map(phase).map(|phase| (1.0 - 2.0 * phase) * (-phase).exp()).collect())
}

/// The cells of the absorbing layer at each end of each axis. It checks the matched layers too.
fn layers(mesh: &Mesh, radius: usize) -> Result<Vec<[usize; 2]>> {
    let of_axis = |(axis, span): (usize, &rustencil_gpu::args::Span)| {
        let (mut all, mut absorbing) = ([0; 2], [0; 2]);
        for end in [End::Low, End::High] {
            match mesh.boundary(axis, end) {
                Boundary::Absorbing(depth) => {
                    ensure!(
                        depth > radius,
                        "an absorbing layer of {depth} cells is no thicker than its fixed rim of {radius}"
                    );
                    (all[end as usize], absorbing[end as usize]) = (depth, depth);
                }
                Boundary::Pml(depth) => {
                    let least = radius + matched_layers::THINNEST;
                    ensure!(
                        depth >= least,
                        "a matched layer of {depth} cells is too thin; at this order it needs {least}"
                    );
                    // It looks a radius into the cells before it.
                    let len = span.global_len as usize;
                    ensure!(
                        depth.saturating_add(radius) <= len,
                        "a matched layer of {depth} cells fills the {len} of axis {axis}"
                    );
                    all[end as usize] = depth;
                }
                _ => {}
            }
        }
        let ([low, high], len) = (all, span.global_len as usize);
        ensure!(
            low.saturating_add(high) < len,
            "absorbing layers of {low} and {high} cells fill all the {len} of axis {axis}"
        );
        Ok(absorbing)
    };
    mesh.axes().iter().enumerate().map(of_axis).collect()
}

struct WaveGeometry<'a> {
    mesh: &'a Mesh,
    /// The smallest spacing.
    finest: f64,
    source: Option<Vec<usize>>,
    layers: Vec<[usize; 2]>,
}

impl WaveGeometry<'_> {
    fn rule<T: Real, const AXES: usize, const RADIUS: usize>(&self) -> Leapfrog<T, AXES, RADIUS> {
        let closeness = |axis: usize| self.finest / self.mesh.spacing[axis];
        let steepness = |cells: usize| match cells.saturating_sub(RADIUS) as f64 {
            0.0 => T::ZERO,
            free => T::from_f64(MOST_DAMPING * (GENTLE_CELLS / cells as f64).min(1.0) / (free * free)),
        };
        Leapfrog {
            weights: from_fn(|axis| from_fn(|i| T::from_f64(DIFFERENCES[RADIUS - 1][i] * closeness(axis).powi(2)))),
            layers: from_fn(|axis| Layer {
                clear: [
                    self.layers[axis][0] as i32,
                    self.mesh.axes()[axis].global_len - 1 - self.layers[axis][1] as i32,
                ],
                steepness: self.layers[axis].map(steepness),
                closeness: T::from_f64(closeness(axis)),
            }),
            source: from_fn(|axis| self.source.as_ref().map_or(-1, |cell| cell[axis] as i32)),
        }
    }
}
