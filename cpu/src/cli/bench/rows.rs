//! What is measured, and the share of a copy's speed that each row is to reach on an H100.

use super::data::{Storage, uniform};
use crate::{DType, Filter, Weights};
use DType::{F32, F64, I32, U32};

#[derive(Clone)]
pub enum Work {
    Filter(Box<Filter>),
    AddArray,
    AddScalar,
}

#[derive(Clone)]
pub struct Row {
    pub name: String,
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub storage: Storage,
    pub work: Work,
    pub target: Option<f64>,
}

fn row(name: &str, dtype: DType, shape: &[usize], work: Work, target: impl Into<Option<f64>>) -> Row {
    Row { name: name.into(), dtype, shape: shape.into(), storage: Storage::Dense, work, target: target.into() }
}

fn filter(filter: Filter) -> Work {
    Work::Filter(Box::new(filter))
}

/// Seeded weights with no symmetry to exploit.
fn weights(shape: &[usize]) -> Weights {
    Weights::new((0..shape.iter().product()).map(|i| 0.1 + 0.9 * uniform(7, i)).collect::<Vec<_>>(), shape)
}

/// Every row, with `shrink * shrink` times fewer cells than the targets are for.
pub fn all(shrink: usize) -> Vec<Row> {
    let side = 16384 / shrink;
    let (line, half_line, image) = ([side * side], [side * side / 2], [side, side]);
    let main = vec![
        row("add-f32", F32, &line, Work::AddArray, 0.98),
        row("add-f64", F64, &half_line, Work::AddArray, 0.98),
        row("add-i32", I32, &line, Work::AddArray, 0.98),
        row("add2d-flat", I32, &image, Work::AddScalar, 0.95),
        Row { storage: Storage::Pitched, ..row("add2d-pitched", I32, &image, Work::AddScalar, 0.95) },
        row("sum-r3-u32", U32, &line, filter(Filter::sum(7).dtype(U32)), 0.97),
        row("mean-r3", F32, &line, filter(Filter::mean(7)), 0.97),
        row("weights-r3", F32, &line, filter(Filter::correlate(weights(&[7]))), 0.97),
        row("mean-r64", F32, &line, filter(Filter::mean(129)), 0.80),
        row("mean-r1024", F32, &line, filter(Filter::mean(2049)), 0.60),
    ];
    let extra = [
        row("mean-r16384", F32, &line, filter(Filter::mean(32769)), None),
        row("mean-r26-omit", F64, &half_line, filter(Filter::mean(53).nan(crate::Nan::Omit)), None),
    ];
    [main, extra.into()].concat()
}
