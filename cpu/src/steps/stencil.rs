//! A rule of the user's own, with its kernels.

use super::erased_rule::ErasedRule;
use super::mesh::Mesh;
use super::sources::Physics;
use super::sweeper::Sweeper;
use super::{Domain, Field, Fields, Stepper, inputs};
use crate::engine::threads;
use crate::error::ensure;
use crate::filter::Kind;
use crate::plan::FilterRule;
use crate::{Arithmetic, Filter, Result};
use rustencil_gpu::entry::Compiled;
use rustencil_gpu::rule::{Cell, Rule, State, Traits};
use std::marker::PhantomData;

/// Declares a unit struct that stands for the kernels of a package's rules, which `rustencil_builder::Rules` has
/// compiled in `build.rs`: `include_rules!(Kernels = "my-rules");`. [`Stencil::new`] takes it.
#[macro_export]
macro_rules! include_rules {
    ($vis:vis $name:ident = $package:literal) => {
        #[doc = concat!("The kernels of the rules in `", $package, "`.")]
        #[derive(Clone, Copy, Debug)]
        $vis struct $name;

        const _: () = {
            use $crate::__gpu as gpu;
            type Owner = $name;
            include!(concat!(env!("OUT_DIR"), "/rustencil/", $package, "/rules.rs"));
        };
    };
}

/// A [`Rule`] with its parameters and its kernels, which runs once as a filter or many times in a [`Stepper`].
///
/// `docs/own-rules.md` shows a whole project. Here, `Kernels` and a rule of two fields of f32 on two axes are given:
///
/// ```
/// # use rustencil_link as _;
/// # use rustencil::{__gpu::{entry::Shipped as Kernels, physics::GrayScott}, *};
/// let stencil = Stencil::new(Kernels, GrayScott { diffusivities: [0.25, 0.0], feed: 0.0, kill: 0.0 });
/// let device = Device::auto();
/// let u = Field::upload(&device, &[0.0f32, 4.0, 0.0], [1, 3])?;
/// let v = Field::from_fn(&device, [1, 3], |_| 0.0f32)?;
/// let [u, _] = stencil.apply([&u, &v], [], &Domain::new(Boundary::Insulated))?;
/// assert_eq!(u.to_vec()?, [1.0, 2.0, 1.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// The rule types the call. Too few fields do not compile:
///
/// ```compile_fail,E0277
/// # use rustencil::{__gpu::physics::GrayScott, *};
/// fn run(stencil: Stencil<GrayScott, 2>, u: Field<f32, 2>) { stencil.start(&u, [], &Domain::default()); }
/// ```
///
/// Nor do fields of another type, or on other axes:
///
/// ```compile_fail,E0277
/// # use rustencil::{__gpu::physics::GrayScott, *};
/// fn run(stencil: Stencil<GrayScott, 2>, u: Field<f64, 2>) { stencil.start([&u, &u], [], &Domain::default()); }
/// ```
///
/// ```compile_fail,E0277
/// # use rustencil::{__gpu::physics::GrayScott, *};
/// fn run(stencil: Stencil<GrayScott, 2>, u: Field<f32, 3>) { stencil.start([&u, &u], [], &Domain::default()); }
/// ```
///
/// Nor a coefficient array that the rule does not declare:
///
/// ```compile_fail,E0080
/// # use rustencil::{__gpu::physics::GrayScott, *};
/// fn run(stencil: Stencil<GrayScott, 2>, u: Field<f32, 2>) { stencil.start([&u, &u], [&u], &Domain::default()); }
/// # std::hint::black_box(run as fn(_, _));
/// ```
pub struct Stencil<R, const AXES: usize> {
    rule: ErasedRule,
    rule_type: PhantomData<R>,
}

impl<R: Rule<AXES>, const AXES: usize> Stencil<R, AXES> {
    /// `kernels` is the struct that [`include_rules!`] declares.
    pub fn new<K: Compiled<R, AXES>>(kernels: K, rule: R) -> Self {
        drop(kernels);
        Self { rule: ErasedRule::with::<K, R, AXES>(rule), rule_type: PhantomData }
    }

    /// A stepper that starts from a copy of `fields`. For a rule of two levels, they are also the level before.
    ///
    /// The rule's coefficient arrays, `[]` if it has none, are copied too, and have the fields' shape.
    pub fn start<const COEFFICIENTS: usize>(
        &self,
        fields: impl Fields<R::State, AXES>,
        coefficients: [&Field<Cell<R, AXES>, AXES>; COEFFICIENTS],
        domain: &Domain,
    ) -> Result<Stepper> {
        const { assert!(COEFFICIENTS == R::COEFFICIENTS, "pass as many coefficient arrays as the rule declares") };
        check_count::<R, AXES, _>(&fields);
        start(self.rule.clone(), &fields.views(), &coefficients.map(Into::into), domain)
    }

    /// The fields after one step, which it waits for. An insulated boundary is a filter's `reflect`, a periodic one is
    /// its `wrap`, and a fixed one leaves a rim as it is.
    pub fn apply<F: Fields<R::State, AXES>, const COEFFICIENTS: usize>(
        &self,
        fields: F,
        coefficients: [&Field<Cell<R, AXES>, AXES>; COEFFICIENTS],
        domain: &Domain,
    ) -> Result<F::Output> {
        // Checked here too, so that rustc names the caller's line.
        const { assert!(COEFFICIENTS == R::COEFFICIENTS, "pass as many coefficient arrays as the rule declares") };
        let mut stepper = self.start(fields, coefficients, domain)?;
        stepper.advance(1)?;
        let current = stepper.arrays().into_iter().take(F::COUNT);
        current.map(|field| Arithmetic::copy().apply(field, 0)).collect::<Result<_>>().map(F::gather)
    }

    /// The rule as a filter, with a filter's edge modes, axes and result type. It can be a step of a
    /// [`Chain`](crate::Chain), and run in [`Tiles`](crate::Tiles). The rule has one field, one level and no coefficients.
    ///
    /// The input is first rounded and saturated to the rule's type, which is also the result's by default. Missing cells
    /// reach a rule of floats as NaN. No cell can be left out, so [`Mode::Shrink`](crate::Mode) is refused.
    pub fn filter(&self) -> Filter {
        const {
            assert!(
                Traits::of::<R, AXES>().can_filter(),
                "a filter's rule has one field, one level and no coefficients"
            )
        };
        let ErasedRule { traits, kernels, parameters, .. } = self.rule;
        Filter::new(Kind::Rule(
            FilterRule { traits, kernels, parameters, fill_row: threads::fill_row::<R, AXES> }.into(),
        ))
    }
}

fn check_count<R: Rule<AXES>, const AXES: usize, F: Fields<R::State, AXES>>(_: &F) {
    const {
        assert!(
            F::COUNT + R::SCRATCH == R::State::FIELDS,
            "pass the fields that are not scratch, as in `WithoutScratch([&u, &v])`"
        )
    };
}

fn start(rule: ErasedRule, fields: &[crate::View], coefficients: &[crate::View], domain: &Domain) -> Result<Stepper> {
    let Traits { dtype, radius, stages, .. } = rule.traits;
    ensure!(domain.spacing.0.iter().all(|&step| step == 1.0), "a rule sees no spacing; make it one of its parameters");
    let padding = if coefficients.is_empty() { 0 } else { radius };
    let mesh = Mesh::new(fields[0], dtype, domain, &[radius; 3], padding)?.with_stages(stages)?.for_equation(None)?;
    coefficients.iter().try_for_each(|&array| mesh.check_shape("a coefficient array", array))?;
    let sweeper = Sweeper::new(mesh, rule, fields, domain.held)?;
    coefficients.iter().enumerate().try_for_each(|(number, &given)| write_coefficients(&sweeper, number, given))?;
    Stepper::new(sweeper, Physics::OwnRule, 1.0)
}

fn write_coefficients(sweeper: &Sweeper, number: usize, given: crate::View) -> Result<()> {
    let own = &sweeper.coefficients[number];
    inputs::copy(given, sweeper.mesh.view(own, 0))?;
    sweeper.mesh.pad(own, 0, sweeper.traits().radius as i32)
}

impl Stepper {
    /// Takes the steps to come with other parameters. The stencil's rule has the type of the one that started this.
    pub fn set_rule<R: Rule<AXES>, const AXES: usize>(&mut self, stencil: &Stencil<R, AXES>) -> Result<()> {
        self.ready_for(0)?;
        let is_like = matches!(self.physics, Physics::OwnRule) && self.sweeper.has_rule_like(&stencil.rule);
        ensure!(is_like, "this stepper was not started by a {stencil:?}; only a rule's parameters can change");
        self.sweeper.change_rule(stencil.rule.clone())?;
        self.sweeper.preload()
    }

    /// Replaces one of the coefficient arrays of a rule of your own, counted from 0, for the steps to come.
    pub fn set_coefficients<'a>(&mut self, array: usize, values: impl Into<crate::View<'a>>) -> Result<()> {
        self.ready_for(0)?;
        let (values, Traits { dtype, coefficients, .. }) = (values.into(), self.sweeper.traits());
        ensure!(matches!(self.physics, Physics::OwnRule), "only a rule of your own has coefficient arrays to replace");
        ensure!(
            array < coefficients,
            "there is no coefficient array {array}: the rule has {coefficients}, counted from 0"
        );
        ensure!(values.dtype() == dtype, "the coefficients are {}, and the rule's cells are {dtype}", values.dtype());
        self.sweeper.mesh.check_shape("a coefficient array", values)?;
        self.sweeper.mesh.device.engine().check_can_wait()?;
        write_coefficients(&self.sweeper, array, values)
    }
}

impl<R, const AXES: usize> std::fmt::Debug for Stencil<R, AXES> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Stencil of {} on {AXES} axes", std::any::type_name::<R>())
    }
}
