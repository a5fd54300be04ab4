//! Seeded cells, and arrays that lie in awkward places with guard cells around them.

use crate::Outcome;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rustencil::reference::{Grid, Reference, index_of};
use rustencil::{Array, DType, Device, Error, Report, Scalar, View, ViewMut};
use rustencil_gpu::{number::Number, with_dtype};
use std::sync::Arc;

/// The no-data value of the cases that have one. Every type holds it.
pub const NODATA: u8 = 7;
/// What the cells around an array hold. No test's data is made of it, so reading one shows as well as writing one.
const GUARD: u8 = 113;

pub fn dtype() -> impl Strategy<Value = DType> {
    use DType::*;
    prop_oneof![prop::sample::select(DType::ALL), prop::sample::select(&[F32, F64, U8, U16, U32, I32][..])]
}

/// Row-major cells on the host.
#[derive(Clone, Debug)]
pub struct Cells {
    pub shape: Vec<usize>,
    pub dtype: DType,
    pub values: Vec<Scalar>,
}

fn cast<T: Number>(value: Scalar) -> T {
    match value {
        Scalar::Int(value) => value.cast(),
        Scalar::Float(value) => value.cast(),
        _ => unreachable!(),
    }
}

fn fit(value: Scalar, dtype: DType) -> Scalar {
    with_dtype!(dtype, T => cast::<T>(value).into())
}

/// How to make random cells.
#[derive(Clone, Copy, Debug)]
pub struct Data {
    seed: u64,
    /// Integers span their type, and floats many orders of magnitude. Otherwise both are small, and often equal.
    wide: bool,
    /// One cell in so many is NaN, infinite, subnormal, extreme or the no-data value.
    odd_one_in: u32,
    /// The cells are a mask, and this share of them is 1.
    pub ones: Option<f64>,
}

pub fn data() -> impl Strategy<Value = Data> {
    (any::<u64>(), any::<bool>(), prop::sample::select(&[u32::MAX, u32::MAX, 2000, 60, 3][..]))
        .prop_map(|(seed, wide, odd_one_in)| Data { seed, wide, odd_one_in, ones: None })
}

pub fn rng(seed: u64) -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4))
}

impl Data {
    pub fn cells(self, shape: &[usize], dtype: DType) -> Cells {
        let mut rng = rng(self.seed);
        let odd =
            [f64::NAN, f64::NAN, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 1e-41, NODATA.into(), NODATA.into()];
        let mut cell = || match (rng.random_range(0..self.odd_one_in) == 0, dtype.is_float(), self.wide) {
            _ if let Some(ones) = self.ones => Scalar::Int(rng.random_bool(ones).into()),
            (true, ..) => Scalar::Float(odd[rng.random_range(0..odd.len())]),
            (_, true, true) => Scalar::Float(rng.random_range(-1.0..1.0) * 10f64.powi(rng.random_range(-6..9))),
            (_, true, false) => Scalar::Float(f64::from(rng.random_range(-300..700)) / 7.0),
            (_, false, true) => Scalar::Int(rng.random::<i64>().into()),
            (_, false, false) => Scalar::Int(rng.random_range(if dtype.is_signed() { -20 } else { 0 }..40)),
        };
        Cells { shape: shape.into(), dtype, values: (0..shape.iter().product()).map(|_| fit(cell(), dtype)).collect() }
    }
}

impl Cells {
    pub fn download(view: View) -> Outcome<Self> {
        let values = with_dtype!(view.dtype(), T => view.to_vec::<T>()?.into_iter().map(Scalar::from).collect());
        Ok(Self { shape: view.shape().into(), dtype: view.dtype(), values })
    }

    pub fn upload(&self, device: &Device) -> Outcome<Array> {
        Ok(
            with_dtype!(self.dtype, T => device.upload(&self.values.iter().map(|&v| cast::<T>(v)).collect::<Vec<_>>(), &self.shape)?),
        )
    }

    pub fn grid(&self) -> Grid<'_> {
        Grid { shape: self.shape.clone(), dtype: self.dtype, cell: Arc::new(|at| self.values[at]) }
    }

    /// The box that starts at `start`. Indices outside wrap around.
    pub fn cut(&self, start: &[isize], shape: &[usize]) -> Self {
        let cell = |position| {
            let index = index_of(position, shape).into_iter().zip(start).zip(&self.shape);
            self.values[index
                .fold(0, |at, ((i, start), &len)| at * len + (i as isize + start).rem_euclid(len as isize) as usize)]
        };
        Self { shape: shape.into(), dtype: self.dtype, values: (0..shape.iter().product()).map(cell).collect() }
    }

    /// Fails unless the bits are the same. All NaNs count as one.
    pub fn expect_same(&self, other: &Self, what: &str) -> Outcome {
        let same = |(a, b): (&Scalar, &Scalar)| match (*a, *b) {
            (Scalar::Float(a), Scalar::Float(b)) => a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()),
            _ => a == b,
        };
        assert_eq!((&self.shape, self.dtype), (&other.shape, other.dtype), "{what}");
        match self.values.iter().zip(&other.values).position(|pair| !same(pair)) {
            Some(at) => Err(format!(
                "cell {:?} is {}, but {} in {what}",
                index_of(at, &self.shape),
                self.values[at],
                other.values[at]
            ))?,
            None => Ok(()),
        }
    }
}

/// How an array lies in its buffer. Lists are per axis, and repeat.
#[derive(Clone, Debug)]
pub struct Placement {
    /// Cells before it, which misalign it.
    offset: usize,
    gaps: Vec<usize>,
    steps: Vec<isize>,
    /// Memory runs through the axes in another order than the indices do.
    rotation: usize,
}

pub fn placement() -> impl Strategy<Value = Placement> {
    let steps = prop::collection::vec(prop::sample::select(&[1, 1, 2, -1, -3][..]), 3);
    let flat = |offset| Placement { offset, gaps: vec![0], steps: vec![1], rotation: 0 };
    prop_oneof![
        2 => Just(flat(16)),
        3 => (0..20usize).prop_map(flat),
        2 => (0..20usize, prop::collection::vec(0..5usize, 3)).prop_map(move |(offset, gaps)| Placement { gaps, ..flat(offset) }),
        2 => (0..20usize, steps, 0..3usize).prop_map(|(offset, steps, rotation)| Placement { offset, gaps: vec![1, 0], steps, rotation }),
    ]
}

impl Placement {
    pub fn without_gaps(self) -> Self {
        Self { offset: self.offset, gaps: vec![0], steps: vec![1], rotation: 0 }
    }
}

/// An array inside a larger buffer.
pub struct Placed {
    buffer: Array,
    placement: Placement,
    shape: Vec<usize>,
}

/// Cuts a view or a mutable view of the buffer down to the array.
macro_rules! narrow {
    ($placed:expr, $view:ident) => {{
        let (order, outer, offset) = ($placed.order(), $placed.outer(), $placed.placement.offset);
        let (shape, steps) = ($placed.shape.clone(), $placed.placement.steps.clone());
        let stored: Vec<usize> = order.iter().map(|&axis| outer[axis]).collect();
        let inverse: Vec<usize> = (0..order.len()).map(|axis| order.iter().position(|&a| a == axis).unwrap()).collect();
        let flat = $placed.buffer.$view().slice(0, offset..offset + outer.iter().product::<usize>()).unwrap();
        let view = flat.reshape(&stored).unwrap().permute(&inverse).unwrap();
        let axes = shape.iter().zip(steps.iter().cycle()).enumerate();
        axes.fold(view, |view, (axis, (len, &step))| view.slice_by(axis, 0..len * step.unsigned_abs(), step).unwrap())
    }};
}

impl Placed {
    /// An array of zeros, for planning.
    pub fn blank(device: &Device, placement: &Placement, shape: &[usize], dtype: DType) -> Self {
        let mut placed =
            Self { buffer: device.zeros(&[0], dtype).unwrap(), placement: placement.clone(), shape: shape.into() };
        placed.buffer =
            device.zeros(&[placement.offset + placed.outer().iter().product::<usize>() + 20], dtype).unwrap();
        placed
    }

    /// An array of these values, or of guard cells, among guard cells.
    pub fn new(
        device: &Device,
        placement: &Placement,
        shape: &[usize],
        dtype: DType,
        values: &[Scalar],
    ) -> Outcome<Self> {
        let mut placed = Self::blank(&Device::cpu(), placement, shape, dtype);
        let len = placed.buffer.shape()[0];
        let mut all = Cells { shape: vec![len], dtype, values: vec![fit(GUARD.into(), dtype); len] };
        placed.positions().zip(values).for_each(|(at, &value)| all.values[at] = value);
        placed.buffer = all.upload(device)?;
        Ok(placed)
    }

    /// The axes, from the slowest in memory to the fastest.
    fn order(&self) -> Vec<usize> {
        (0..self.shape.len()).map(|axis| (axis + self.placement.rotation) % self.shape.len()).collect()
    }

    fn outer(&self) -> Vec<usize> {
        let room = self.placement.steps.iter().cycle().zip(self.placement.gaps.iter().cycle());
        self.shape.iter().zip(room).map(|(len, (step, gap))| len * step.unsigned_abs() + gap).collect()
    }

    /// Where each cell is in the buffer, worked out without the library.
    fn positions(&self) -> impl Iterator<Item = usize> {
        let (order, outer) = (self.order(), self.outer());
        (0..self.shape.iter().product()).map(move |position| {
            let index = index_of(position, &self.shape);
            let along = |axis: usize| match self.placement.steps[axis % self.placement.steps.len()] {
                step @ 1.. => index[axis] * step as usize,
                step => (self.shape[axis] - index[axis]) * step.unsigned_abs() - 1,
            };
            self.placement.offset + order.iter().fold(0, |at, &axis| at * outer[axis] + along(axis))
        })
    }

    pub fn view(&self) -> View<'_> {
        narrow!(self, view)
    }

    pub fn view_mut(&mut self) -> ViewMut<'_> {
        narrow!(self, view_mut)
    }

    /// The array's cells, if the guard cells are untouched.
    pub fn cells(&self) -> Outcome<Cells> {
        let Cells { dtype, values: mut all, .. } = Cells::download(self.buffer.view())?;
        let guard = fit(GUARD.into(), dtype);
        let values = self.positions().map(|at| std::mem::replace(&mut all[at], guard)).collect();
        match all.iter().position(|&cell| cell != guard) {
            Some(at) => Err(format!("the guard cell at {at} became {}", all[at]))?,
            None => Ok(Cells { shape: self.shape.clone(), dtype, values }),
        }
    }
}

/// A run's report, or its count of NaN results that the output could not hold.
pub fn verdict(result: rustencil::Result<Report>) -> Outcome<Result<Report, u64>> {
    match result {
        Err(Error::NanInIntegers { count, .. }) => Ok(Err(count)),
        other => Ok(Ok(other?)),
    }
}

/// Checks a result against the reference: all of it, or where that would take long, its ends and `most` cells in all.
pub fn expect_right(reference: &dyn Reference, result: &Cells, verdict: Result<Report, u64>, most: usize) -> Outcome {
    let len = result.values.len();
    if len > most {
        let spread = (0..most / 2).map(|i| i * 7919 % len);
        return Ok(reference
            .check(&result.grid(), &spread.chain(0..most / 4).chain(len - most / 4..len).collect::<Vec<_>>())?);
    }
    reference.check_all(&result.grid())?;
    let holds_nan = result.dtype.is_float() || reference.nodata().is_some();
    let lost = (0..len).filter(|&at| !holds_nan && reference.cell(&index_of(at, &result.shape)).is_missing()).count();
    assert_eq!(verdict.err().unwrap_or(0), lost as u64, "the count of NaN results");
    Ok(())
}
