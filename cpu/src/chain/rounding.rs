//! Chooses the type in which each step of a chain is computed, so that its result is rounded once.

use super::request::{Action, ElementWise};
use super::{Chain, CheckedChain};
use crate::arithmetic::{CellWork, result_dtype};
use crate::error::{ensure, invalid};
use crate::filter::{Kind, Statistic};
use crate::scalar::{float_for, promote, range};
use crate::{DType, Filter, Result, Scalar};
use rustencil_gpu::formula::Operation;

/// What later steps need to know of a result, beside its cells.
#[derive(Clone, Copy)]
pub(crate) struct Pending {
    /// The type that the steps so far call for. The cells may be floats that are not yet rounded to it.
    pub due: DType,
    /// The value of a missing cell. Floats that a step has made use NaN.
    pub marks: Option<Scalar>,
    /// What NaN is to become in integers.
    pub nodata: Option<Scalar>,
    /// The step that made it rounded or narrowed its operands before it combined them.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub converted_operands: bool,
}

impl Pending {
    pub fn of_input(dtype: DType, nodata: Option<Scalar>) -> Self {
        let nodata = nodata.filter(|value| !value.cast::<f64>().is_nan());
        Self { due: dtype, marks: nodata, nodata, converted_operands: false }
    }
}

/// A step's result.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    pub node: usize,
    pub pending: Pending,
}

/// How a step ends.
#[derive(Clone, Copy)]
struct Ending {
    dtype: Option<DType>,
    /// It has a type of its own, or is the last.
    rounds: bool,
}

impl CheckedChain {
    /// Adds a chain's steps. If they are the last, the result is rounded, and is a node of its own.
    pub(crate) fn add_chain(&mut self, chain: &Chain, inputs: &[Value], is_last: bool) -> Result<Value> {
        let computes = !matches!(chain.0.action, Action::Input(_) | Action::NoData(_));
        let chain = if computes || !is_last { chain } else { &chain.converted(None) };
        let (steps, mut values) = (chain.steps(), Vec::<Value>::new());
        for (step, operands) in &steps {
            let operand = |index: usize| values[operands[index]];
            let rounds = step.dtype.is_some() || (is_last && values.len() + 1 == steps.len());
            let ending = Ending { dtype: step.dtype, rounds };
            let value = match &step.action {
                &Action::Input(index) => *inputs.get(index).ok_or_else(|| {
                    invalid!("the chain uses input {index}, counted from 0, and was given {} arrays", inputs.len())
                })?,
                &Action::NoData(value) => {
                    let is_other = operand(0).pending.marks.is_some_and(|marks| !marks.is_same(value));
                    let Value { node, pending } = if is_other { self.unmarked(operand(0))? } else { operand(0) };
                    Value { node, pending: Pending { marks: Some(value), nodata: Some(value), ..pending } }
                }
                Action::Filter(filter) => self.filtered(filter, operand(0), ending)?,
                Action::ElementWise(step) => {
                    self.combined(step, operand(0), (operands.len() > 1).then(|| operand(1)), ending)?
                }
                Action::Convert => self.converted(operand(0), step.dtype.unwrap_or(operand(0).pending.due))?,
            };
            values.push(value);
        }
        Ok(values[values.len() - 1])
    }

    fn dtype_of(&self, value: Value) -> DType {
        self.layout(value.node).dtype
    }

    fn is_unrounded(&self, value: Value) -> bool {
        self.dtype_of(value) != value.pending.due
    }

    /// The type to compute a result in, if it is to be of type `due` in the end. An `exact` step makes whole numbers of
    /// whole numbers.
    fn working_dtype(&self, input: Value, due: DType, ending: Ending, exact: bool) -> DType {
        let Pending { marks, nodata, .. } = input.pending;
        // A cell that a step makes may equal the no-data value by chance, so only NaN is safe between steps.
        let fits = if ending.rounds {
            are_same(marks, nodata)
        } else {
            exact && nodata.is_none() && !self.is_unrounded(input)
        };
        if due.is_float() || fits { due } else { promote(float_for(self.dtype_of(input)), float_for(due)) }
    }

    fn filtered(&mut self, filter: &Filter, input: Value, ending: Ending) -> Result<Value> {
        let Pending { due, marks, nodata, .. } = input.pending;
        let due = ending.dtype.unwrap_or_else(|| filter.kind.default_dtype(due));
        let is_mask = matches!(filter.kind, Kind::Threshold(_));
        // A cell that is picked from a window equals the no-data value only if it is missing.
        let picks = matches!(
            filter.kind,
            Kind::Window(Statistic::Min | Statistic::Max | Statistic::Median | Statistic::Percentile(_), _)
        );
        let keeps_marks = picks && filter.is_exact() && due == self.dtype_of(input) && marks.is_some();
        // A rule of integers rounds its own input, and floats might not hold its results.
        let is_whole_rule = matches!(&filter.kind, Kind::Rule(rule) if !rule.traits.dtype.is_float());
        let marks = if is_whole_rule && self.dtype_of(input).is_float() { marks.or(nodata) } else { marks };
        let dtype = if is_mask || keeps_marks || is_whole_rule {
            due
        } else {
            self.working_dtype(input, due, ending, filter.is_exact())
        };
        let node = self.add_filter(&Filter { nodata: marks, ..filter.clone() }, input.node, dtype)?;
        let marks = marks.filter(|_| !dtype.is_float() && !is_mask);
        self.ended(Value { node, pending: Pending { due, marks, nodata, converted_operands: false } }, ending)
    }

    fn combined(&mut self, step: &ElementWise, left: Value, right: Option<Value>, ending: Ending) -> Result<Value> {
        // Integers can hold the marks of only one operand.
        let (mut left, right) = match right {
            Some(right) if !are_same(right.pending.marks, left.pending.marks) => {
                (self.unmarked(left)?, Some(self.unmarked(right)?))
            }
            right => (left, right),
        };
        left.pending.nodata = left.pending.nodata.or(right.and_then(|right| right.pending.nodata));
        let operation = step.operation;
        let natural = natural_dtype(step, left.pending.due, right.map(|right| right.pending.due))?;
        let due = ending.dtype.unwrap_or(natural);
        // The operands are converted before they are combined, which must not round them too early.
        let is_unrounded = [left].into_iter().chain(right).any(|operand| self.is_unrounded(operand));
        let is_inexact = is_unrounded || (natural.is_float() && !step.converts_operands);
        let wraps = matches!(operation, Operation::Add | Operation::Sub | Operation::Mul | Operation::Div);
        let dtype = match self.working_dtype(left, due, ending, true) {
            dtype if is_inexact && !dtype.is_float() => promote(float_for(natural), float_for(due)),
            dtype if wraps && (step.converts_operands || !dtype.is_float()) => dtype,
            // Arrays are not rounded to a narrower float before they are combined. A number may be, as in NumPy.
            dtype if wraps => [left].into_iter().chain(right).map(|operand| operand.pending.due).fold(dtype, promote),
            // No integer holds both an i64 and a u64, and a float would round them.
            dtype if !dtype.is_float() && promote(natural, dtype).is_float() => natural,
            dtype => promote(natural, dtype),
        };

        let (marks, lacked_axes) = (left.pending.marks, step.lacked_axes);
        let work =
            CellWork { operation, number: step.number, limit: None, marks: [marks; 2], nodata: marks, lacked_axes };
        let work = match (step.number, step.limit) {
            (Some(low), Some(high)) => clip(work, [low, high], dtype),
            _ => work,
        };
        let inputs: Vec<usize> = [left].into_iter().chain(right).map(|operand| operand.node).collect();
        let mut node = self.add_element_wise(work, &inputs, dtype)?;
        if operation == Operation::Excess && dtype.is_float() && !due.is_float() && !ending.rounds {
            let ends = [*range(due).start(), *range(due).end()].map(Scalar::Int);
            node = self.add_element_wise(clip(CellWork::COPY, ends, dtype), &[node], dtype)?;
        }

        let has_fractions =
            right.map_or(step.number.and_then(Scalar::whole).is_none(), |right| right.pending.due.is_float());
        let narrows = has_fractions || promote(left.pending.due, dtype) != dtype;
        let pending = Pending { due, marks: marks.filter(|_| !dtype.is_float()), ..left.pending };
        let Value { node, pending } = self.ended(Value { node, pending }, ending)?;
        Ok(Value { node, pending: Pending { converted_operands: wraps && !dtype.is_float() && narrows, ..pending } })
    }

    /// With NaN where cells are missing.
    fn unmarked(&mut self, value: Value) -> Result<Value> {
        let Some(marks) = value.pending.marks else { return Ok(value) };
        let node = self.add_conversion((value.node, Some(marks)), float_for(self.dtype_of(value)), None)?;
        Ok(Value { node, pending: Pending { marks: None, ..value.pending } })
    }

    fn ended(&mut self, value: Value, ending: Ending) -> Result<Value> {
        if ending.rounds && self.is_unrounded(value) { self.converted(value, value.pending.due) } else { Ok(value) }
    }

    fn converted(&mut self, value: Value, dtype: DType) -> Result<Value> {
        let Pending { marks, nodata, .. } = value.pending;
        // A value that the type cannot hold is missed only if there is a NaN, which is then an error.
        let new_marks = nodata.filter(|value| !dtype.is_float() && (marks.is_some() || value.as_cell(dtype).is_some()));
        let node = self.add_conversion((value.node, marks), dtype, new_marks)?;
        Ok(Value { node, pending: Pending { due: dtype, marks: new_marks, nodata, converted_operands: false } })
    }
}

fn are_same(a: Option<Scalar>, b: Option<Scalar>) -> bool {
    a.zip(b).map_or(a == b, |(a, b)| a.is_same(b))
}

/// The type of an element-wise step that asks for none.
fn natural_dtype(step: &ElementWise, left: DType, right: Option<DType>) -> Result<DType> {
    let is_nan = |number: &Scalar| number.cast::<f64>().is_nan();
    let compares = matches!(step.operation, Operation::Minimum | Operation::Maximum);
    ensure!(!compares || !step.number.iter().chain(&step.limit).any(is_nan), "cells cannot be compared with NaN");
    let (Some(low), Some(high)) = (step.number, step.limit) else {
        return Ok(result_dtype(step.operation, left, right.ok_or(step.number.unwrap_or(0.into()))));
    };
    ensure!(!low.exceeds(high), "the range to clip to is {low} to {high}; give its lower end first");
    let has_fraction = [low, high].iter().any(|end| end.cast::<f64>().fract().abs() > 0.0);
    Ok(if has_fraction && !left.is_float() { DType::F64 } else { left })
}

/// An end that lies beyond an integer type, on its own side, clips nothing.
fn clip(work: CellWork, [mut low, mut high]: [Scalar; 2], dtype: DType) -> CellWork {
    if !dtype.is_float() {
        low = Scalar::Int(low.saturated().max(*range(dtype).start()));
        high = Scalar::Int(high.saturated().min(*range(dtype).end()));
    }
    CellWork { operation: Operation::Maximum, number: Some(low), limit: Some(high), ..work }
}
