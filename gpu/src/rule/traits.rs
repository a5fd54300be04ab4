//! A rule's constants as data, for tuning and planning.

use super::{Cell, Footprint, Rule, State};
use crate::{DType, Element};

#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub dtype: DType,
    pub axes: usize,
    pub radius: usize,
    pub footprint: Footprint,
    pub fields: usize,
    pub levels: usize,
    pub coefficients: usize,
    pub by_rows: bool,
}

impl Traits {
    pub const fn of<R: Rule<AXES>, const AXES: usize>() -> Self {
        Self {
            dtype: <Cell<R, AXES> as Element>::DTYPE,
            axes: AXES,
            radius: R::RADIUS,
            footprint: R::FOOTPRINT,
            fields: R::State::FIELDS,
            levels: R::LEVELS,
            coefficients: R::COEFFICIENTS,
            by_rows: R::BY_ROWS,
        }
    }

    pub const fn is_box(&self) -> bool {
        matches!(self.footprint, Footprint::Box)
    }

    /// The registers that hold one cell of every field.
    pub const fn words(&self) -> usize {
        self.fields * self.dtype.bytes().div_ceil(4)
    }

    /// Whether the rule may look there.
    #[inline(always)]
    pub const fn covers<const AXES: usize>(&self, offset: [i32; AXES]) -> bool {
        let (mut axis, mut moved) = (0, 0);
        while axis < AXES {
            if offset[axis].unsigned_abs() as usize > self.radius {
                return false;
            }
            moved += (offset[axis] != 0) as u32;
            axis += 1;
        }
        moved <= 1 || self.is_box()
    }
}
