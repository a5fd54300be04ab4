//! A rule with its type erased, so that one stepper serves them all.

use crate::engine::threads::{self, Advance};
use rustencil_gpu::args::MOST_COEFFICIENTS;
use rustencil_gpu::entry::{Compiled, Entry, Schedule, Shipped};
use rustencil_gpu::rule::{Rule, Traits};
use std::any::TypeId;
use std::mem::MaybeUninit;

/// Any rule's parameters.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Parameters([MaybeUninit<u64>; 128]);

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
            assert!(size_of::<R>() <= size_of::<Parameters>(), "a rule's parameters take at most 1024 bytes");
            assert!(align_of::<R>() <= align_of::<Parameters>(), "a rule's parameters are aligned to at most 8 bytes");
            assert!(R::COEFFICIENTS <= MOST_COEFFICIENTS, "a rule has at most 8 coefficient arrays");
        }
        let mut parameters = Parameters([MaybeUninit::zeroed(); _]);
        // SAFETY: the rule fits, as just checked.
        unsafe { (&raw mut parameters).cast::<R>().write(rule) };
        Self {
            type_id: TypeId::of::<(R, [(); AXES])>(),
            traits: Traits::of::<R, AXES>(),
            kernels: K::kernels(),
            advance: threads::advance::<R, AXES>,
            parameters,
        }
    }
}
