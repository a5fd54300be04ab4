//! Lists the cells that equal their window's maximum, one for each plateau.

use super::stage::{Stage, Wish};
use crate::cli::Failure;
use crate::io::table::Dialect;
use crate::io::{self, About, Cause, Format, Piece};
use crate::{Arithmetic, Filter, Scalar};
use std::io::Write;

pub struct Peaks {
    /// Places in the input, in row-major order.
    pub places: Vec<Vec<usize>>,
    values: Piece,
    header: Vec<String>,
    are_columns: bool,
}

pub fn place(mut position: usize, shape: &[usize]) -> Vec<usize> {
    let mut place = vec![0; shape.len()];
    for (index, len) in place.iter_mut().zip(shape).rev() {
        (*index, position) = (position % len, position / len);
    }
    place
}

impl Peaks {
    pub fn find(stage: &Stage, maximum: Filter, above: Option<Scalar>) -> Result<Self, Failure> {
        let stage = stage.clone().unmarked()?;
        let joined = maximum.sizes(stage.array.shape())?.iter().map(|&size| size > 1).collect::<Vec<_>>();
        let wish = Wish { dtype: Some(stage.array.dtype()), is_first: false, is_last: true, nodata: None };
        let highest = stage.clone().filter(maximum, wish)?.0;
        let shape = highest.array.shape();
        let cropped = (shape != stage.array.shape()).then(|| {
            let start = |axis: usize| highest.start[axis] - stage.start[axis];
            let kept = |axis: usize| start(axis)..start(axis) + shape[axis];
            let view = (0..shape.len()).try_fold(stage.array.view(), |view, axis| view.slice(axis, kept(axis)))?;
            Arithmetic::copy().apply(view, 0)
        });
        let cropped = cropped.transpose()?;
        let cells = cropped.as_ref().unwrap_or(&stage.array);

        let mut values = Piece { dtype: cells.dtype(), bytes: Vec::new() };
        let (mut positions, mut done) = (Vec::new(), 0);
        for (own, highest) in io::pieces(cells.view()).zip(io::pieces(highest.array.view())) {
            let (own, highest) = (own?, highest?);
            for index in (0..own.len()).filter(|&index| own.scalar(index) == highest.scalar(index)) {
                if above.is_none_or(|above| own.scalar(index).exceeds(above)) {
                    positions.push(done + index);
                    values.bytes.extend(own.cell(index));
                }
            }
            done += own.len();
        }

        let firsts = firsts_of_plateaus(&positions, &values, shape, &joined);
        let shifted = |index: &usize| {
            place(positions[*index], shape).iter().zip(&highest.start).map(|(i, start)| i + start).collect()
        };
        let bytes = firsts.iter().flat_map(|&index| values.cell(index)).copied().collect();
        Ok(Self {
            places: firsts.iter().map(shifted).collect(),
            values: Piece { bytes, ..values },
            header: (0..shape.len()).map(|axis| stage.axes.word(axis, shape.len())).chain(["value".into()]).collect(),
            are_columns: stage.axes.are_columns(),
        })
    }

    /// A table of the input's dialect, if it had one.
    pub fn write(&self, format: Format, input: &About, out: &mut dyn Write) -> Result<(), Cause> {
        let dialect = input.table().map_or(Dialect::of(format), |table| table.dialect().delimited(format));
        let columns = input.columns().filter(|_| self.are_columns);
        let mut text = Vec::from(dialect.byte_order_mark());
        for (index, word) in self.header.iter().enumerate() {
            dialect.name(if columns.is_some() && index == 1 { b"column" } else { word.as_bytes() }, &mut text);
            if index + 1 < self.header.len() { dialect.delimit(&mut text) } else { dialect.end_line(&mut text) }
        }
        for (peak, place) in self.places.iter().enumerate() {
            for (axis, index) in place.iter().enumerate() {
                match columns.as_ref().filter(|_| axis == 1).and_then(|names| names.get(*index)) {
                    Some(name) => dialect.name(name.as_bytes(), &mut text),
                    None => text.extend(index.to_string().bytes()),
                }
                dialect.delimit(&mut text);
            }
            dialect.number(&self.values, peak, b"", &mut text);
            dialect.end_line(&mut text);
        }
        Ok(dialect.emit(&text, out)?)
    }
}

/// Equal candidates that touch, also by a corner, are one plateau. They touch only along the axes that are `joined`.
fn firsts_of_plateaus(positions: &[usize], values: &Piece, shape: &[usize], joined: &[bool]) -> Vec<usize> {
    // Each points at an earlier candidate of its plateau, and the first at itself.
    let mut earlier: Vec<usize> = (0..positions.len()).collect();
    fn first(earlier: &mut [usize], mut index: usize) -> usize {
        while earlier[index] != index {
            (earlier[index], index) = (earlier[earlier[index]], earlier[index]);
        }
        index
    }
    let mut neighbours = Vec::new();
    for (index, &position) in positions.iter().enumerate() {
        neighbours.clear();
        neighbours.push(position);
        let mut stride = 1;
        for (&len, &joined) in shape.iter().zip(joined).rev() {
            let at = position / stride % len;
            for known in 0..if joined { neighbours.len() } else { 0 } {
                let middle = neighbours[known];
                neighbours.extend(
                    (at > 0).then(|| middle - stride).into_iter().chain((at + 1 < len).then(|| middle + stride)),
                );
            }
            stride *= len;
        }
        for &neighbour in neighbours.iter().filter(|&&neighbour| neighbour < position) {
            // A cell that is n places earlier is at most n candidates earlier.
            let nearest = index.saturating_sub(position - neighbour);
            let other = positions[nearest..index].binary_search(&neighbour).map(|found| nearest + found);
            if let Some(other) = other.ok().filter(|&other| values.scalar(other) == values.scalar(index)) {
                let [a, b] = [other, index].map(|index| first(&mut earlier, index));
                earlier[a.max(b)] = a.min(b);
            }
        }
    }
    (0..positions.len()).filter(|&index| earlier[index] == index).collect()
}
