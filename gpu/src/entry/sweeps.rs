//! How a rule gets its kernels. The built-in rules and the code that `rustencil-builder` writes use the same macros.

use super::{Emulate, Entry};
use crate::rule::Rule;

/// The ways to run a rule. All but `filter` are sweeps.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(non_camel_case_types, reason = "these are also the first words of the kernels' names")]
pub enum Schedule {
    direct,
    tile,
    line,
    sheet,
    full_sheet,
    slab,
    column,
    quad_column,
    filter,
}

/// A type that stands for the compiled kernels of the rule `R`. `rustencil::include_rules!` declares one.
///
/// # Safety
/// Only that macro implements this. The kernels are sweeps of `R`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no kernels for the rule `{R}`",
    note = "name the rule and its number of axes in build.rs, as in `.rule(\"Life\", 2)`"
)]
pub unsafe trait Compiled<R: Rule<AXES>, const AXES: usize> {
    /// Each takes the [`arguments`] of its schedule.
    #[doc(hidden)]
    fn kernels() -> &'static [(Schedule, Entry)];
}

/// The kernels' bodies, by the names of their schedules.
#[cfg(any(target_arch = "nvptx64", feature = "emulator"))]
pub mod body {
    pub use crate::schedule::rule_filter::run as filter;
    pub use crate::schedule::steps::{
        column::run as column, direct::run as direct, line::run as line, probe::run as probe,
        quad_column::run as quad_column, sheet::full as full_sheet, sheet::run as sheet, slab::run as slab,
        tile::run as tile,
    };
}

/// The types of their arguments, by the same names.
pub mod arguments {
    pub use crate::args::{
        RuleFilterArgs as filter, SweepArgs as column, SweepArgs as direct, SweepArgs as full_sheet, SweepArgs as line,
        SweepArgs as probe, SweepArgs as quad_column, SweepArgs as sheet, SweepArgs as slab, SweepArgs as tile,
    };
}

impl Entry {
    pub const fn of_rule<A>(name: &'static str, ptx: Option<&'static str>, emulate: Emulate) -> Self {
        Self { name, tuned: true, args_bytes: size_of::<A>(), args_alignment: align_of::<A>(), ptx, emulate }
    }
}

/// Defines one of a rule's kernels, on the GPU.
#[doc(hidden)]
#[macro_export]
macro_rules! __sweep_kernel {
    ($rule:ty, $axes:literal, $schedule:ident, $name:expr) => {
        const _: () = {
            #[unsafe(export_name = $name)]
            unsafe extern "ptx-kernel" fn kernel(
                buffers: $crate::args::Buffers,
                args: $crate::entry::arguments::$schedule<$rule>,
            ) {
                // SAFETY: the one function that launches kernels takes its arguments from a plan.
                unsafe { $crate::entry::body::$schedule::<$rule, $axes>(&buffers, &args) }
            }
        };
    };
}

/// Lists a rule's kernels, on the host.
#[doc(hidden)]
#[macro_export]
macro_rules! __compiled {
    ($owner:ty, $rule:ty, $axes:literal, [$(($schedule:ident, $name:expr, $ptx:expr)),* $(,)?]) => {
        // SAFETY: the kernels of these names were defined by `__sweep_kernel!` for this rule.
        unsafe impl $crate::entry::Compiled<$rule, $axes> for $owner {
            fn kernels() -> &'static [($crate::entry::Schedule, $crate::entry::Entry)] {
                static KERNELS: &[($crate::entry::Schedule, $crate::entry::Entry)] = &[$((
                    $crate::entry::Schedule::$schedule,
                    $crate::entry::Entry::of_rule::<$crate::entry::arguments::$schedule<$rule>>($name, $ptx, $crate::__emulated!($rule, $axes, $schedule)),
                )),*];
                KERNELS
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
#[cfg(all(feature = "emulator", not(target_arch = "nvptx64")))]
macro_rules! __emulated {
    ($rule:ty, $axes:literal, $schedule:ident) => {
        // SAFETY: `Compiled` ties the entry to its argument type.
        Some(|buffers, args| unsafe { $crate::entry::body::$schedule::<$rule, $axes>(buffers, &*args.cast()) })
    };
}

#[doc(hidden)]
#[macro_export]
#[cfg(not(all(feature = "emulator", not(target_arch = "nvptx64"))))]
macro_rules! __emulated {
    ($($unused:tt)*) => {
        None
    };
}
