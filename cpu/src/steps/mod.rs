//! Time stepping and steady states: the requests, their checks, and the stepper that runs any rule.

mod among_ranks;
mod correlation;
mod domain;
mod erased_rule;
mod field;
mod field_sides;
mod halos;
mod heat;
mod inputs;
mod iterate;
mod matched_layers;
mod mesh;
mod multigrid;
mod network;
mod places;
mod points;
mod poisson;
mod sources;
mod stencil;
mod step_under_way;
mod stepper;
#[cfg(feature = "files")]
mod stored;
mod sweeper;
mod walls;
mod wave;

pub use domain::{Boundary, Domain, End};
pub use field::{Field, Fields, WithoutScratch};
pub use heat::Heat;
#[cfg(feature = "files")]
pub(crate) use mesh::check_cell;
pub use poisson::{Poisson, Solution};
pub use stencil::Stencil;
pub use stepper::Stepper;
pub use wave::Wave;

/// Evaluates `$body` with `$T` standing for `f32` or `f64`, and `$AXES` for the number of axes of a mesh.
macro_rules! with_mesh {
    ($mesh:expr, $T:ident, $AXES:ident => $body:expr) => {
        $crate::steps::with_mesh!(@ $mesh, $T, $AXES, $body, F32 f32 1, F32 f32 2, F32 f32 3, F64 f64 1, F64 f64 2, F64 f64 3)
    };
    (@ $mesh:expr, $T:ident, $AXES:ident, $body:expr, $($dtype:ident $type:ident $axes:literal),*) => {
        match ($mesh.dtype, $mesh.shape.len()) {
            $(($crate::DType::$dtype, $axes) => {
                type $T = $type;
                const $AXES: usize = $axes;
                $body
            })*
            _ => unreachable!("the built-in rules make meshes of floats, and a mesh has 1 to 3 axes"),
        }
    };
}
use with_mesh;
