//! Sides at which the fields of one rule differ.

use super::mesh::Mesh;
use super::{Boundary, End};
use crate::Result;
use crate::error::ensure;

/// A field is a bit of a word in the kernels' arguments.
const MOST_FIELDS: usize = u32::BITS as usize;

impl Mesh {
    /// One field's sides, in the order in which they claim the corners.
    pub fn sides_of(&self, field: usize) -> Vec<(usize, End, Boundary)> {
        let own = self.field_sides.iter().filter(|side| side.0 == field).map(|side| side.1);
        super::domain::last_of_each_side(self.sides.iter().copied().chain(own).collect())
    }

    /// Checks the sides against so many fields, and tells the sweeps what each field does at each.
    pub fn arrange_fields(&mut self, fields: usize) -> Result<()> {
        let axes = self.shape.len();
        for &(field, (axis, end, boundary)) in &self.field_sides {
            ensure!(fields > 1, "there is only one field, so give its boundary with `side`, and not `field_side`");
            ensure!(field < fields, "there is no field {field}: the rule has {fields}, counted from 0");
            ensure!(
                fields <= MOST_FIELDS,
                "the rule has {fields} fields; with sides of their own, the limit is {MOST_FIELDS}"
            );
            ensure!(axis < axes, "there is no side on axis {axis}: the field has {axes} axes, counted from 0");
            ensure!(
                boundary.is_for().is_none() && ![boundary, self.boundary(axis, end)].contains(&Boundary::Periodic),
                "a field's own side is fixed, insulated or antisymmetric, on an axis that is not periodic"
            );
        }
        let flips = |side: &(usize, End, Boundary)| side.2 == Boundary::Antisymmetric;
        let has_flips = self.sides.iter().chain(self.field_sides.iter().map(|side| &side.1)).any(flips);
        let dtype = self.dtype;
        ensure!(
            !has_flips || dtype.is_signed() || dtype.is_float(),
            "an antisymmetric side needs negative values, which {dtype} lacks"
        );
        for (_, (axis, end, _)) in self.field_sides.clone() {
            let of_field = |field| self.sides_of(field).into_iter().find(|side| (side.0, side.1) == (axis, end));
            let bits = |holds: fn(Boundary) -> bool| -> u32 {
                let is_chosen =
                    |field: &usize| self.touches(axis, end) && of_field(*field).is_some_and(|side| holds(side.2));
                (0..fields).filter(is_chosen).map(|field| 1 << field).sum()
            };
            let (flips, holds) = (bits(|boundary| boundary == Boundary::Antisymmetric), bits(Boundary::has_rim));
            let (span, end) = (&mut self.spans[3 - axes + axis], end as usize);
            (span.flips[end], span.holds[end], span.free[end]) = (flips, holds, [0, span.len][end]);
        }
        Ok(())
    }
}
