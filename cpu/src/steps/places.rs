//! Places in a grid that may lie between its cells, and the weights that interpolate there.

use super::mesh::{Margin, Mesh};
use super::{Boundary, End};
use crate::Result;
use crate::error::ensure;
use rustencil_gpu::args::Span;

/// Along each axis, in cells from the middle of the first.
pub(super) type Place = Vec<f64>;

impl Mesh {
    /// Refuses a place of `what`, such as "the receiver", outside the grid. A side with no rim lies half a cell further out.
    pub fn check_place(&self, what: &str, place: &[f64]) -> Result<()> {
        let is_inside = |(axis, (span, at)): (usize, (&Span, &f64))| {
            let [low, high] =
                [End::Low, End::High].map(|end| if self.boundary(axis, end).has_rim() { 0.0 } else { 0.5 });
            (-low..=f64::from(span.global_len - 1) + high).contains(at)
        };
        ensure!(
            place.len() == self.shape.len() && self.axes().iter().zip(place).enumerate().all(is_inside),
            "{what} at {place:?} is not inside a grid of shape {:?}",
            self.global_shape()
        );
        Ok(())
    }

    /// Of the whole grid.
    pub fn nearest_cell(&self, place: &[f64]) -> Vec<usize> {
        self.axes()
            .iter()
            .zip(place)
            .map(|(span, at)| (at.round() as i32).clamp(0, span.global_len - 1) as usize)
            .collect()
    }

    /// The cells around a place, and their weights in Lagrange's polynomial through a radius of cells on each side.
    ///
    /// `find` takes an axis and an index of the whole grid, which may lie past its ends. It gives the index at hand that
    /// stands there and whether its sign flips, unless that cell is not wanted. A cell is given by its offset in an array.
    pub fn taps(&self, place: &[f64], find: impl Fn(usize, i32) -> Option<(i32, bool)>) -> Vec<(i64, f64)> {
        self.axes().iter().zip(place).enumerate().fold(vec![(0, 1.0)], |taps, (axis, (span, &at))| {
            let below = at.floor() as i32;
            let cells =
                if f64::from(below) == at { below..=below } else { below + 1 - span.radius..=below + span.radius };
            let tap = |cell: i32| {
                let others = cells.clone().filter(|&other| other != cell);
                let weight: f64 = others.map(|other| (at - f64::from(other)) / f64::from(cell - other)).product();
                find(axis, cell)
                    .map(|(index, flips)| (i64::from(index) * span.stride, if flips { -weight } else { weight }))
            };
            let own = Vec::from_iter(cells.clone().filter_map(tap));
            taps.iter().flat_map(|outer| own.iter().map(move |own| (outer.0 + own.0, outer.1 * own.1))).collect()
        })
    }

    /// What keeps a source or a receiver at a place from working as it does in the open, if anything does.
    fn hindrance(&self, place: &[f64]) -> Option<String> {
        let is_on_surface = self.axes().iter().zip(place).enumerate().any(|(axis, (span, &at))| {
            let ends = [(End::Low, -0.5), (End::High, f64::from(span.global_len) - 0.5)];
            ends.iter().any(|&(end, surface)| at == surface && self.boundary(axis, end) == Boundary::Antisymmetric)
        });
        if is_on_surface {
            return Some("is on a free surface, where the field is always zero".into());
        }
        // The first and the last cell that it is spread over.
        let [first, last] = [-1.0, 1.0].map(|side| {
            let reach = |span: &Span, at: f64| if at.fract() == 0.0 { 0.0 } else { f64::from(span.radius) - 0.5 };
            let ends = self.axes().iter().zip(place).map(|(span, &at)| at + side * reach(span, at));
            self.margin_at(&self.nearest_cell(&Vec::from_iter(ends)))
        });
        let is_between = place.iter().any(|at| at.fract() != 0.0);
        match [first, last].into_iter().flatten().min() {
            Some(rim @ Margin::Rim(_)) if is_between => Some(format!("uses cells of {}", rim.describe())),
            _ => Some(format!("is in {}", self.margin_at(&self.nearest_cell(place))?.describe())),
        }
    }

    /// Tells a user of the first of some places that has a hindrance. `what` is "source" or "receiver".
    pub fn note_on_places(&self, what: &str, places: &[Place]) -> Option<String> {
        let mut found = places.iter().filter_map(|place| Some((self.hindrance(place)?, place)));
        let (hindrance, place) = found.next()?;
        let note =
            format!("the {what} at [{}] {hindrance}", Vec::from_iter(place.iter().map(f64::to_string)).join(", "));
        Some(match found.count() {
            0 => note,
            more => format!("{note}; {more} more of the {what}s are in a rim or a layer, or on a free surface"),
        })
    }
}
