//! Sides through which heat flows at a given rate, or to its surroundings.

use super::mesh::Mesh;
use super::{Boundary, End, inputs};
use crate::{Arithmetic, Array, Result, View, ViewMut};

/// A side that the cells at hand touch. Its wall lies half a cell outside them.
pub(super) struct Wall {
    pub axis: usize,
    pub end: End,
    /// The index at hand of the cells beside it.
    pub index: usize,
    /// What flows in through a unit of its area in a unit of time, whatever the field.
    pub flux: f64,
    /// Where heat also flows to the surroundings: one over the coefficient, and their value.
    pub surroundings: Option<(f64, f64)>,
}

impl Mesh {
    pub(super) fn walls(&self) -> impl Iterator<Item = Wall> {
        let touched = self.sides.iter().filter(|&&(axis, end, _)| self.touches(axis, end));
        touched.filter_map(|&(axis, end, boundary)| {
            let (flux, surroundings) = match boundary {
                Boundary::Flux(flux) => (flux, None),
                Boundary::Convective { coefficient, ambient } => (0.0, Some((1.0 / coefficient, ambient))),
                Boundary::Antisymmetric => (0.0, Some((0.0, 0.0))),
                _ => return None,
            };
            Some(Wall { axis, end, index: if end == End::Low { 0 } else { self.shape[axis] - 1 }, flux, surroundings })
        })
    }
}

impl Wall {
    /// The cells beside it, in an array of the field's shape.
    pub fn cells<'a>(&self, array: View<'a>) -> Result<View<'a>> {
        array.slice(self.axis, self.index..self.index + 1)
    }
}

/// `numerator / cells`.
pub(super) fn reciprocal(numerator: f64, cells: View) -> Result<Array> {
    let mut result = Array::unwritten(cells.device, cells.shape(), cells.dtype())?;
    inputs::fill(numerator, result.view())?;
    Arithmetic::div().apply_in_place(&mut result, cells)?;
    Ok(result)
}

/// Adds `factor * values` to some cells.
pub(super) fn add_scaled(target: View, values: View, factor: f64) -> Result<()> {
    Arithmetic::add().apply_in_place(ViewMut(target), &Arithmetic::mul().apply(values, factor)?).map(drop)
}
