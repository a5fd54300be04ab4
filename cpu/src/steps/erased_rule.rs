//! A rule with its type erased, so that one stepper serves them all.

use crate::engine::threads::{self, Advance};
use crate::plan::Parameters;
use rustencil_gpu::args::MOST_COEFFICIENTS;
use rustencil_gpu::entry::{Compiled, Entry, Schedule, Shipped};
use rustencil_gpu::rule::{Rule, Traits};
use std::any::TypeId;

#[derive(Clone)]
pub(crate) struct ErasedRule {
    pub type_id: TypeId,
    pub traits: Traits,
    pub kernels: &'static [(Schedule, Entry)],
    pub advance: Advance,
    pub parameters: Parameters,
}

impl ErasedRule {
    /// A built-in rule.
    pub fn new<R: Rule<AXES>, const AXES: usize>(rule: R) -> Self
    where
        Shipped: Compiled<R, AXES>,
    {
        Self::with::<Shipped, R, AXES>(rule)
    }

    pub fn with<K: Compiled<R, AXES>, R: Rule<AXES>, const AXES: usize>(rule: R) -> Self {
        const {
            assert!(R::COEFFICIENTS <= MOST_COEFFICIENTS, "a rule has at most 8 coefficient arrays");
        }
        Self {
            type_id: TypeId::of::<(R, [(); AXES])>(),
            traits: Traits::of::<R, AXES>(),
            kernels: K::kernels(),
            advance: threads::advance::<R, AXES>,
            parameters: Parameters::of(rule),
        }
    }
}
