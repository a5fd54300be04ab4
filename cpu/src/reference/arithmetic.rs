//! The reference for element-wise arithmetic. Every result is exact or correctly rounded.

use super::{Expected, Grid, Reference, is_missing, is_narrow, limits, real};
use crate::{Arithmetic, DType, Scalar};
use rustencil_gpu::formula::Operation;

/// The right result of `left OP right`.
pub struct ArithmeticReference<'a> {
    /// The request.
    pub arithmetic: &'a Arithmetic,
    /// The left operand.
    pub left: Grid<'a>,
    /// The right operand: an array, or else a number.
    pub right: Result<Grid<'a>, Scalar>,
}

fn promoted(a: DType, b: DType) -> DType {
    let integer = |signed: bool, bytes: usize| {
        DType::ALL
            .iter()
            .copied()
            .find(|t| !t.is_float() && t.is_signed() == signed && t.bytes() == bytes)
            .unwrap_or(DType::F64)
    };
    let room = |t: DType| if t.is_signed() { t.bytes() } else { 2 * t.bytes() };
    match (a, b) {
        _ if a.is_float() || b.is_float() => {
            if is_narrow(a) && is_narrow(b) {
                DType::F32
            } else {
                DType::F64
            }
        }
        _ if a.is_signed() == b.is_signed() => integer(a.is_signed(), a.bytes().max(b.bytes())),
        _ => integer(true, room(a).max(room(b))),
    }
}

impl ArithmeticReference<'_> {
    /// An operand's cell, unless it is missing.
    fn operand(&self, grid: &Grid, index: &[usize]) -> Option<Scalar> {
        let own = index[index.len() - grid.shape.len()..].iter().zip(&grid.shape);
        let cell = grid.at(&own.map(|(&i, &len)| if len == 1 { 0 } else { i }).collect::<Vec<_>>());
        Some(cell).filter(|&cell| !is_missing(cell, grid.dtype, self.arithmetic.nodata))
    }
}

impl Reference for ArithmeticReference<'_> {
    fn shape(&self) -> Vec<usize> {
        let mut shapes = [self.left.shape.clone(), self.right.as_ref().map_or(Vec::new(), |right| right.shape.clone())];
        shapes.sort_by_key(Vec::len);
        let [short, mut long] = shapes;
        long.iter_mut()
            .rev()
            .zip(short.iter().rev())
            .filter(|(len, _)| **len == 1)
            .for_each(|(len, other)| *len = *other);
        long
    }

    fn dtype(&self) -> DType {
        let (left, divides) = (self.left.dtype, self.arithmetic.operation == Operation::Div);
        let start = if divides { promoted(left, DType::F32) } else { left };
        self.arithmetic.dtype.unwrap_or(match &self.right {
            Ok(right) => promoted(start, right.dtype),
            Err(Scalar::Float(_)) if !start.is_float() => DType::F64,
            Err(_) => start,
        })
    }

    fn nodata(&self) -> Option<Scalar> {
        self.arithmetic.nodata
    }

    fn cell(&self, index: &[usize]) -> Expected {
        let right = self.right.as_ref().map_or_else(|&scalar| Some(scalar), |grid| self.operand(grid, index));
        let (Some(left), Some(right), dtype) = (self.operand(&self.left, index), right, self.dtype()) else {
            return Expected::Missing;
        };
        if dtype.is_float() {
            // One f32 operation done in f64 and then rounded is correctly rounded.
            let [a, b] = [left, right].map(|value| match value {
                Scalar::Int(value) if dtype == DType::F32 => f64::from(value as f32),
                _ if dtype == DType::F32 => f64::from(real(value) as f32),
                _ => real(value),
            });
            return Expected::Near([a + b, a - b, a * b, a / b, a][self.arithmetic.operation as usize], 0.0);
        }
        let (low, high) = limits(dtype);
        let wrap = |value: i128| value.wrapping_sub(low).rem_euclid(high - low + 1) + low;
        let [a, b] = [left, right].map(|value| match value {
            Scalar::Int(value) => wrap(value),
            Scalar::Float(value) => (value.round_ties_even() as i128).clamp(low, high),
        });
        match self.arithmetic.operation {
            Operation::Div if b == 0 => Expected::Near(a as f64 / 0.0, 0.0),
            Operation::Div => Expected::Ratio(a * b.signum(), b.abs()),
            operation => Expected::Ratio(wrap([a + b, a - b, a.wrapping_mul(b), 0, a][operation as usize]), 1),
        }
    }
}
