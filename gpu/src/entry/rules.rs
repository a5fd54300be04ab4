//! The kernels of the built-in rules, named `schedule_rule`.
//!
//! Every rule needs one that takes any boundary: `tile` on one or two axes, or `direct`.

use super::{Compiled, Entry, Schedule};
use crate::physics::*;
use crate::rule::Rule;

/// Stands for the kernels of the built-in rules.
pub struct Shipped;

fn of<R: Rule<AXES>, const AXES: usize>() -> &'static [(Schedule, Entry)]
where
    Shipped: Compiled<R, AXES>,
{
    Shipped::kernels()
}

macro_rules! rules {
    ($(
        $name:ident: $rule:ident<T $(, $argument:literal)*> on $axes:literal
        by [$($schedule:ident),*] $(and $extra:ident in f32)?;
    )*) => {
        $(
            rule!(concat!(stringify!($name), "_f32"), $rule<f32 $(, $argument)*>, $axes, [$($schedule),* $(, $extra)?]);
            rule!(concat!(stringify!($name), "_f64"), $rule<f64 $(, $argument)*>, $axes, [$($schedule),*]);
        )*

        pub(super) fn all() -> impl Iterator<Item = &'static Entry> {
            let floats = [$(of::<$rule<f32 $(, $argument)*>, $axes>(), of::<$rule<f64 $(, $argument)*>, $axes>()),*];
            floats.into_iter().chain([of::<GrayScott, 2>()]).flatten().map(|kernel| &kernel.1)
        }
    };
}

macro_rules! rule {
    ($name:expr, $rule:ty, $axes:literal, [$($schedule:ident),*]) => {
        $(
            #[cfg(shipped = "sweeps")]
            crate::__sweep_kernel!($rule, $axes, $schedule, concat!(stringify!($schedule), "_", $name));
        )*
        crate::__compiled!(Shipped, $rule, $axes, [$(($schedule, concat!(stringify!($schedule), "_", $name), None)),*]);
    };
}

rules! {
    weights: AnyWeights<T> on 3 by [direct];
    star1d1: SmallWeights<T, 1, 1, false> on 1 by [tile, line];
    star1d2: SmallWeights<T, 1, 2, false> on 1 by [tile, line];
    star1d3: SmallWeights<T, 1, 3, false> on 1 by [tile, line];
    star2d1: SmallWeights<T, 2, 1, false> on 2 by [tile, sheet, full_sheet];
    star2d2: SmallWeights<T, 2, 2, false> on 2 by [tile, sheet, full_sheet];
    star2d3: SmallWeights<T, 2, 3, false> on 2 by [tile, sheet, full_sheet];
    box2d1: SmallWeights<T, 2, 1, true> on 2 by [tile, sheet, full_sheet];
    box2d2: SmallWeights<T, 2, 2, true> on 2 by [tile, sheet, full_sheet];
    box2d3: SmallWeights<T, 2, 3, true> on 2 by [tile, sheet, full_sheet];
    star3d1: SmallWeights<T, 3, 1, false> on 3 by [slab, direct];
    box3d1: SmallWeights<T, 3, 1, true> on 3 by [quad_column, direct];

    diffusion1d: Diffusion<T, 1, false> on 1 by [tile, line];
    diffusion2d: Diffusion<T, 2, false> on 2 by [tile, sheet, full_sheet];
    diffusion3d: Diffusion<T, 3, false> on 3 by [slab, direct];
    sources1d: Diffusion<T, 1, true> on 1 by [tile, line];
    sources2d: Diffusion<T, 2, true> on 2 by [tile, sheet];
    sources3d: Diffusion<T, 3, true> on 3 by [slab, direct];
    conduction1d: Conduction<T, 1, false> on 1 by [tile];
    conduction_sources1d: Conduction<T, 1, true> on 1 by [tile];
    conduction2d: Conduction<T, 2, false> on 2 by [tile, sheet];
    conduction_sources2d: Conduction<T, 2, true> on 2 by [tile, sheet];
    conduction3d: Conduction<T, 3, false> on 3 by [slab, direct];
    conduction_sources3d: Conduction<T, 3, true> on 3 by [slab, direct];

    wave1d2: Leapfrog<T, 1, 1> on 1 by [tile, line];
    wave1d4: Leapfrog<T, 1, 2> on 1 by [tile];
    wave1d6: Leapfrog<T, 1, 3> on 1 by [tile];
    wave1d8: Leapfrog<T, 1, 4> on 1 by [tile];
    wave2d2: Leapfrog<T, 2, 1> on 2 by [tile, sheet] and full_sheet in f32;
    wave2d4: Leapfrog<T, 2, 2> on 2 by [tile, sheet] and full_sheet in f32;
    wave2d6: Leapfrog<T, 2, 3> on 2 by [tile, sheet] and full_sheet in f32;
    wave2d8: Leapfrog<T, 2, 4> on 2 by [tile, sheet] and full_sheet in f32;
    wave3d2: Leapfrog<T, 3, 1> on 3 by [slab, direct];
    wave3d4: Leapfrog<T, 3, 2> on 3 by [quad_column, direct];
    wave3d6: Leapfrog<T, 3, 3> on 3 by [quad_column, direct];
    wave3d8: Leapfrog<T, 3, 4> on 3 by [quad_column, direct];
}
rule!("gray_scott", GrayScott, 2, [tile, sheet, full_sheet]);
