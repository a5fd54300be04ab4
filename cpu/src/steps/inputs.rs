//! Checks a simulation's numbers and arrays, and copies them into its own memory.

use super::mesh::Mesh;
use super::{Boundary, End};
use crate::error::ensure;
use crate::{Arithmetic, Array, DType, Filter, Operand, Result, Scalar, Summary, View, ViewMut};
use std::ops::{Range, RangeInclusive};

/// `dt` may pass the limit by this much, so that a limit worked out by hand, or printed by us, is accepted.
const LIMIT_SLACK: f64 = 1e-12;
/// The share of the limit that the default `dt` takes.
const AUTO_SHARE: f64 = 0.9;

/// The time step that was asked for if it is stable, or else the default.
pub fn time_step(asked: Option<f64>, limit: f64) -> Result<f64> {
    let Some(dt) = asked else {
        ensure!(limit.is_finite() && limit > 0.0, "no dt follows from a stability limit of {limit}; give one");
        return Ok(AUTO_SHARE * limit);
    };
    ensure!(dt > 0.0 && dt.is_finite(), "dt is {dt}; it must be a positive number");
    let shown: f64 = format!("{limit:.12e}").parse().unwrap_or(limit);
    ensure!(
        dt <= limit * (1.0 + LIMIT_SLACK),
        "dt {dt:?} is unstable; the limit is {shown:?} (try dt auto, which is 0.9 of it)"
    );
    Ok(dt)
}

/// The least and the greatest of some values, which must all be finite.
pub fn finite_range(name: &str, values: Operand) -> Result<RangeInclusive<f64>> {
    let (nan_count, ends) = match values {
        Operand::Scalar(value) => (0, [Some(value); 2]),
        Operand::Array(view) => Summary::of(view).map(|summary| (summary.nan_count, [summary.min, summary.max]))?,
    };
    check_ends(name, nan_count, ends.map(|end| end.map_or(0.0, Scalar::cast)))
}

fn check_ends(name: &str, nan_count: u64, ends: [f64; 2]) -> Result<RangeInclusive<f64>> {
    ensure!(nan_count == 0, "{name} has {nan_count} cells that are NaN");
    // Adding zero turns -0 into 0, whose reciprocal is then positive.
    let [least, greatest] = ends.map(|end| end + 0.0);
    for end in [least, greatest] {
        ensure!(end.is_finite(), "{name} must be finite, and has the value {end}");
    }
    Ok(least..=greatest)
}

pub fn copy(source: View, target: View) -> Result<()> {
    Arithmetic::copy().apply_into(source, 0, ViewMut(target)).map(drop)
}

pub fn fill(value: f64, target: View) -> Result<()> {
    let cell = Arithmetic::copy().dtype(target.dtype()).apply(&target.device.upload(&[value], &[1])?, 0)?;
    let mut layout = crate::array::Layout::dense(target.shape(), target.dtype())?;
    for axis in 0..target.shape().len() {
        layout = layout.with_stride(axis, 0);
    }
    copy(View { layout, ..cell.view() }, target)
}

impl Mesh {
    /// As [`finite_range`], for a number or an array of the field's shape. The range of a slab is that of the whole
    /// grid, so that every rank derives the same numbers from it.
    pub fn check(&self, name: &str, values: Operand) -> Result<RangeInclusive<f64>> {
        let Operand::Array(view) = values else { return finite_range(name, values) };
        self.check_shape(name, view)?;
        let Some(slab) = &self.slab else { return finite_range(name, values) };
        let (ranks, summary) = (slab.ranks(), Summary::of(slab.own(view)?)?);
        let [least, greatest] = [summary.min, summary.max].map(|end| end.map_or(0.0, Scalar::cast::<f64>));
        let nan_count = ranks.share(summary.nan_count as f64)?.into_iter().sum::<f64>() as u64;
        check_ends(name, nan_count, [-ranks.greatest(-least)?, ranks.greatest(greatest)?])
    }

    pub fn check_shape(&self, name: &str, array: View) -> Result<()> {
        ensure!(
            array.shape() == self.shape,
            "{name} has shape {:?}, and the field has {:?}",
            array.shape(),
            self.shape
        );
        Ok(())
    }

    /// Refuses a number that the cells' type would turn into infinity, or into a false zero.
    pub fn check_fits(&self, name: &str, value: f64) -> Result<f64> {
        let fits = value.is_finite() && Scalar::Float(value).as_cell(self.dtype).is_some();
        ensure!(fits, "{name} is {value:?}, which {} cannot hold", self.dtype);
        Ok(value)
    }

    /// Writes `factor * values`, which have been checked.
    pub fn scale(&self, name: &str, values: Operand, factor: f64, target: View) -> Result<()> {
        match values {
            Operand::Scalar(value) => fill(self.check_fits(name, value.cast::<f64>() * factor)?, target),
            Operand::Array(view) => {
                Arithmetic::mul().apply_into(view, self.check_fits(name, factor)?, ViewMut(target)).map(drop)
            }
        }
    }

    /// Each fixed side of a field, with its axis and the cells at hand in its rim.
    fn rims(&self, field: usize) -> impl Iterator<Item = (Boundary, usize, Range<usize>)> {
        self.sides_of(field).into_iter().filter(|side| side.2.has_rim()).map(|(axis, end, boundary)| {
            let (span, depth) = (&self.axes()[axis], self.rim_depths[axis] as i32);
            let [low, high] = [depth, span.global_len - depth]
                .map(|index| index.saturating_sub(span.origin).clamp(0, span.len) as usize);
            (boundary, axis, if end == End::Low { 0..low } else { high..self.shape[axis] })
        })
    }

    /// Writes the first values of the field of this number, with those that its sides give.
    pub fn start(&self, number: usize, field: View, target: View) -> Result<()> {
        self.check_shape("one of the fields", field)?;
        copy(field, target)?;
        for (boundary, axis, rim) in self.rims(number) {
            let target = target.slice(axis, rim.clone())?;
            match boundary {
                Boundary::FixedAt(value) => fill(self.check_fits("a side's value", value)?, target)?,
                _ => copy(field.slice(axis, rim)?, target)?,
            }
        }
        Ok(())
    }

    /// Writes bytes that are 1 where the mask is above zero.
    pub fn write_mask(&self, mask: View, target: View) -> Result<()> {
        let least = *self.check("the mask", mask.into())?.start();
        ensure!(least >= 0.0, "the mask has the value {least}; its cells are 0 where free, and above 0 where held");
        Filter::threshold(0).apply_into(mask, ViewMut(target)).map(drop)
    }

    /// Row-major bytes that are 1 where a side or the mask holds a cell.
    pub fn held_cells(&self, mask: Option<View>) -> Result<Array> {
        let held = self.device.zeros(&self.shape, DType::U8)?;
        if let Some(mask) = mask {
            self.write_mask(mask, held.view())?;
        }
        self.rims(0).try_for_each(|(_, axis, rim)| fill(1.0, held.view().slice(axis, rim)?))?;
        Ok(held)
    }

    /// Fills `depth` cells of one array's padding with the cells that the boundaries put there.
    pub fn pad(&self, arrays: &Array, index: usize, depth: i32) -> Result<()> {
        let mut filled: Vec<Range<i32>> = self.axes().iter().map(|span| 0..span.len).collect();
        for (axis, span) in self.axes().iter().enumerate() {
            for outside in (-depth..0).chain(span.len..span.len + depth) {
                let [source, target] = [span.source(outside), outside].map(|at| {
                    filled[axis] = at..at + 1;
                    self.window(arrays, index, &filled)
                });
                // By way of a third array, since the two lie among each other's rows.
                copy(Arithmetic::copy().apply(source, 0)?.view(), target)?;
            }
            filled[axis] = -depth..span.len + depth;
        }
        Ok(())
    }
}
