//! Places in a grid that may lie between its cells, and the weights that interpolate there.

use super::End;
use super::mesh::Mesh;
use crate::Result;
use crate::error::ensure;

/// Along each axis, in cells from the middle of the first.
pub(super) type Place = Vec<f64>;

impl Mesh {
    /// Refuses a place of `what`, such as "the receiver", outside the grid. A side with no rim lies half a cell further out.
    pub fn check_place(&self, what: &str, place: &[f64]) -> Result<()> {
        let is_inside = |(axis, (span, at)): (usize, (&rustencil_gpu::args::Span, &f64))| {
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

    /// Tells a user of the first of some places that lies in a rim or a layer. `what` is "source" or "receiver".
    pub fn note_on_places(&self, what: &str, places: &[Place]) -> Option<String> {
        let cells = places.iter().map(|place| self.nearest_cell(place));
        let mut found = cells.filter_map(|cell| Some((self.margin_at(&cell)?, cell)));
        let (margin, cell) = found.next()?;
        let note = margin.note(&format!("the {what}"), &cell);
        Some(match found.count() {
            0 => note,
            more => format!("{note}; so too, or in another rim or layer, are {more} more of the {what}s"),
        })
    }
}
