//! A rule's constants as data, for tuning and planning.

use super::{Cell, Footprint, Rule, State};
use crate::{DType, Element};

#[doc(hidden)]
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
        assert!(1 <= AXES && AXES <= 3, "a rule has 1, 2 or 3 axes");
        assert!(R::State::FIELDS > 0, "a rule has at least one field");
        assert!(R::LEVELS == 1 || R::LEVELS == 2, "a rule has 1 or 2 levels");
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

    /// All that the host and the GPU must agree on for a sweep to stay inside its arrays, as one number.
    pub const fn fingerprint(&self, parameter_bytes: usize) -> u64 {
        let Self { dtype, axes, radius, footprint, fields, levels, coefficients, by_rows } = *self;
        let facts = [dtype as usize, axes, radius, footprint as usize, fields, levels, coefficients, by_rows as usize];
        let (mut hash, mut index) = (parameter_bytes as u64, 0);
        while index < facts.len() {
            hash = hash.wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_add(facts[index] as u64);
            index += 1;
        }
        hash >> 1
    }

    #[inline(always)]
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
