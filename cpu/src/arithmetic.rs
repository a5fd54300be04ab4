//! Element-wise arithmetic: the request and its checks.

use crate::array::Layout;
use crate::error::invalid;
use crate::plan::{CellJob, Job, merged, sink_for, source_for};
use crate::scalar::{float_for, promote};
use crate::{Array, DType, Plan, Report, Result, Scalar, View, ViewMut};
use rustencil_gpu::args::CellAxis;
use rustencil_gpu::formula::{Operation, Sink};
use rustencil_gpu::layout::MAX_AXES;
use rustencil_gpu::number::{Bits, Number};
use rustencil_gpu::with_dtype;

/// The right-hand side of [`Arithmetic`]. Arrays, views and numbers all convert into one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operand<'a> {
    /// An array, which is broadcast against the left one as in NumPy.
    Array(View<'a>),
    /// A number.
    Scalar(Scalar),
}

impl<'a> From<View<'a>> for Operand<'a> {
    fn from(view: View<'a>) -> Self {
        Self::Array(view)
    }
}

impl<'a> From<&'a Array> for Operand<'a> {
    fn from(array: &'a Array) -> Self {
        Self::Array(array.view())
    }
}

impl<T: Into<Scalar>> From<T> for Operand<'_> {
    fn from(value: T) -> Self {
        Self::Scalar(value.into())
    }
}

/// An element-wise operation. Both operands are converted to the result type first, and integers wrap as in C.
///
/// ```
/// # use rustencil_link as _;
/// # use rustencil::*;
/// let grid = Device::auto().upload(&[0i32, 1, 2, 3], &[2, 2])?;
/// assert_eq!(Arithmetic::add().apply(&grid, 2)?.to_vec::<i32>()?, [2, 3, 4, 5]);
/// assert_eq!(Arithmetic::mul().apply(&grid, &grid)?.to_vec::<i32>()?, [0, 1, 4, 9]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Arithmetic {
    pub(crate) operation: Operation,
    pub(crate) dtype: Option<DType>,
    pub(crate) nodata: Option<Scalar>,
}

impl Arithmetic {
    fn new(operation: Operation) -> Self {
        Self { operation, dtype: None, nodata: None }
    }

    /// `left + right`.
    pub fn add() -> Self {
        Self::new(Operation::Add)
    }

    /// `left - right`.
    pub fn sub() -> Self {
        Self::new(Operation::Sub)
    }

    /// `left * right`.
    pub fn mul() -> Self {
        Self::new(Operation::Mul)
    }

    /// `left / right` by IEEE's rules. Integers give f32, or f64 above 16 bits.
    pub fn div() -> Self {
        Self::new(Operation::Div)
    }

    pub(crate) fn copy() -> Self {
        Self::new(Operation::Copy)
    }

    /// The result type. By default it is the output's, or else the operands' types promoted as in NumPy.
    pub fn dtype(mut self, dtype: DType) -> Self {
        self.dtype = Some(dtype);
        self
    }

    /// Array cells of this value count as NaN, and NaN becomes this value in an integer result.
    pub fn nodata(mut self, value: impl Into<Scalar>) -> Self {
        self.nodata = Some(value.into());
        self
    }

    /// The shape and type of the result.
    pub fn output<'a>(&self, left: impl Into<View<'a>>, right: impl Into<Operand<'a>>) -> Result<(Vec<usize>, DType)> {
        let (left, right) = (left.into(), right.into());
        let (work, inputs) = self.work(left, right);
        let right = match right {
            Operand::Array(right) => Ok(right.dtype()),
            Operand::Scalar(number) => Err(number),
        };
        Ok((work.shape(&inputs)?, self.dtype.unwrap_or(result_dtype(self.operation, left.dtype(), right))))
    }

    /// Computes a new array, and waits for it. To learn how many integers wrapped, use [`Self::apply_into`].
    pub fn apply<'a>(&self, left: impl Into<View<'a>>, right: impl Into<Operand<'a>>) -> Result<Array> {
        let (left, right) = (left.into(), right.into());
        let (shape, dtype) = self.output(left, right)?;
        let mut output = Array::unwritten(left.device, &shape, dtype)?;
        self.apply_into(left, right, &mut output)?;
        Ok(output)
    }

    /// Computes into `output`, and waits for it.
    pub fn apply_into<'a, 'b>(
        &self,
        left: impl Into<View<'a>>,
        right: impl Into<Operand<'a>>,
        output: impl Into<ViewMut<'b>>,
    ) -> Result<Report> {
        let (left, right, output) = (left.into(), right.into(), output.into());
        self.prepare(left, right, output.view())?.run_once(&arrays(left, right), output)
    }

    /// Replaces `target` by `target OP right`, and waits for it.
    pub fn apply_in_place<'a>(&self, target: impl Into<ViewMut<'a>>, right: impl Into<Operand<'a>>) -> Result<Report> {
        let target = target.into();
        self.apply_into(target.0, right, target)
    }

    /// Checks the request, and loads what it needs. A scalar operand becomes part of the plan.
    pub fn prepare<'a, 'b>(
        &self,
        left: impl Into<View<'a>>,
        right: impl Into<Operand<'a>>,
        output: impl Into<View<'b>>,
    ) -> Result<Plan> {
        self.prepare_without_workspace(left, right, output)?.with_workspace()
    }

    /// As [`Self::prepare`], for a plan whose runs bring their own workspace: see [`Plan::run_with`]. Only an operand whose
    /// axes are in another order than the output's uses any.
    pub fn prepare_without_workspace<'a, 'b>(
        &self,
        left: impl Into<View<'a>>,
        right: impl Into<Operand<'a>>,
        output: impl Into<View<'b>>,
    ) -> Result<Plan> {
        let (left, right, output) = (left.into(), right.into(), output.into());
        let (work, inputs) = self.work(left, right);
        crate::plan::check_output(&output.layout, &work.shape(&inputs)?, self.dtype)?;
        Plan::new(work.job(&inputs, &output.layout)?, &arrays(left, right), output)
    }

    fn work(&self, left: View, right: Operand) -> (CellWork, Vec<Layout>) {
        let (operation, nodata) = (self.operation, self.nodata);
        let number = if let Operand::Scalar(number) = right { Some(number) } else { None };
        let work = CellWork { operation, number, marks: [nodata; 2], nodata, ..CellWork::COPY };
        (work, arrays(left, right).iter().map(|view| view.layout).collect())
    }
}

/// The type of a result that asks for none, as in NumPy. The right operand is an array of a type, or else a number.
pub(crate) fn result_dtype(operation: Operation, left: DType, right: Result<DType, Scalar>) -> DType {
    let is_inexact = matches!(operation, Operation::Div | Operation::Sqrt | Operation::Hypot);
    let widen = |dtype| if is_inexact { float_for(dtype) } else { dtype };
    match right {
        Ok(right) => promote(widen(left), widen(right)),
        Err(Scalar::Float(_)) if !widen(left).is_float() => DType::F64,
        Err(_) => widen(left),
    }
}

/// Element-wise work that takes one job, but for its arrays.
#[derive(Clone, Copy)]
pub(crate) struct CellWork {
    pub operation: Operation,
    /// The right operand, unless that is a second array.
    pub number: Option<Scalar>,
    /// The most that a maximum gives.
    pub limit: Option<Scalar>,
    /// The value of a missing cell, in each operand.
    pub marks: [Option<Scalar>; 2],
    /// What NaN becomes in an integer result.
    pub nodata: Option<Scalar>,
    pub lacked_axes: LackedAxes,
}

/// For each of the left operand's axes, counted from the last: the right one lacks it, and is the same all along it.
pub(crate) type LackedAxes = [bool; MAX_AXES];

impl CellWork {
    pub const COPY: Self = Self { number: Some(Scalar::Int(0)), ..Self::between_arrays(Operation::Copy) };

    pub const fn between_arrays(operation: Operation) -> Self {
        Self { operation, number: None, limit: None, marks: [None; 2], nodata: None, lacked_axes: [false; MAX_AXES] }
    }

    /// With a number on the right, both are the left one.
    fn operands(&self, inputs: &[Layout]) -> Result<[Layout; 2]> {
        let (left, right) = (inputs[0], inputs[inputs.len() - 1]);
        if !self.lacked_axes.contains(&true) {
            return Ok([left, right]);
        }
        let mut shape = right.shape().to_vec();
        for from_last in (0..MAX_AXES).filter(|&axis| self.lacked_axes[axis]) {
            shape.insert(shape.len().saturating_sub(from_last), 1);
        }
        Ok([left, right.reshape(&shape)?])
    }

    pub fn shape(&self, inputs: &[Layout]) -> Result<Vec<usize>> {
        self.operands(inputs).and_then(|[left, right]| broadcast(left.shape(), right.shape()))
    }

    /// The output has the result's shape.
    pub fn job(&self, inputs: &[Layout], output: &Layout) -> Result<Job> {
        let (shape, dtype, [left, right]) = (output.shape(), output.dtype, self.operands(inputs)?);
        let axis = |axis: usize| CellAxis {
            len: shape[axis] as i64,
            strides: [&left, &right, output].map(|layout| stride(layout, shape.len() - axis)),
        };
        let bits = |number: Option<Scalar>| number.map(|number| operand_bits(number, dtype)).transpose();
        let parameter = bits(self.limit)?.unwrap_or(with_dtype!(dtype, T => Bits::new(T::HIGHEST)));
        Ok(Job::Cells(CellJob {
            next: None,
            operation: self.operation,
            sources: [source_for(left.dtype, self.marks[0]), source_for(right.dtype, self.marks[1])],
            sink: Sink { parameter, ..sink_for(dtype, self.nodata)? },
            scalar: bits(self.number)?,
            axes: merged((0..shape.len()).map(axis).collect()),
        }))
    }
}

fn arrays<'a>(left: View<'a>, right: Operand<'a>) -> Vec<View<'a>> {
    if let Operand::Array(right) = right { vec![left, right] } else { vec![left] }
}

/// An array's stride on an axis that is counted from the end, or 0 where it is broadcast.
fn stride(layout: &Layout, from_end: usize) -> i64 {
    let axis = layout.shape().len().checked_sub(from_end).filter(|&axis| layout.shape()[axis] != 1);
    axis.map_or(0, |axis| layout.strides()[axis] as i64)
}

fn broadcast(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let len = |shape: &[usize], from_end: usize| shape.len().checked_sub(from_end).map_or(1, |axis| shape[axis]);
    let common = |from_end| match (len(a, from_end), len(b, from_end)) {
        (1, len) | (len, 1) => Ok(len),
        (x, y) if x == y => Ok(x),
        (x, y) => Err(invalid!("shapes {a:?} and {b:?} do not broadcast: {x} and {y} differ, and neither is 1")),
    };
    (1..=a.len().max(b.len())).rev().map(common).collect()
}

fn operand_bits(value: Scalar, dtype: DType) -> Result<Bits> {
    let rounded = match value {
        Scalar::Float(value) if !dtype.is_float() => Scalar::Float(value.round_ties_even()),
        _ => value,
    };
    rounded.as_cell(dtype).ok_or_else(|| invalid!("operand {value} is outside {dtype}'s range; choose a wider dtype"))
}
