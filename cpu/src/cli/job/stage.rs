//! The array between a chain's steps, and the rules that keep its precision.

use super::cells::{Cells, Term};
use crate::cli::{Failure, tell};
use crate::filter::{Kind, Outline, Statistic};
use crate::io::Axes;
use crate::scalar::{float_for, promote};
use crate::{Align, Arithmetic, Array, DType, Filter, Mode, Nan, Operand, Report, Scalar, View};
use std::sync::Arc;

#[derive(Clone)]
pub struct Stage<C = Arc<Array>> {
    pub array: C,
    /// The type that the steps so far call for. Where it is an integer, the array may be of floats that are not yet
    /// rounded to it.
    due: DType,
    /// The value that stands for a missing cell. Floats that a step has made use NaN.
    pub nodata: Option<Scalar>,
    pub axes: Axes,
    /// Where the first cell lies in the input. A `valid` window moves it.
    pub start: Vec<usize>,
}

/// What a step's result should be.
#[derive(Clone, Copy)]
pub struct Wish {
    pub dtype: Option<DType>,
    pub is_first: bool,
    pub is_last: bool,
    /// The run's `--nodata`.
    pub nodata: Option<Scalar>,
}

/// What did not fit, in one step.
pub struct Loss<R = Report> {
    pub report: R,
    dtype: DType,
    /// The operands were rounded or narrowed before they were combined.
    is_early: bool,
}

impl Loss {
    pub fn warn(&self, step: &str) {
        self.warn_of(step, self.report, "");
    }
}

impl<R> Loss<R> {
    /// `bound` goes before each count.
    pub fn warn_of(&self, step: &str, report: Report, bound: &str) {
        let dtype = self.dtype;
        if self.is_early {
            tell(format_args!(
                "warning: the operands became {dtype} before they were combined; to convert only the result, leave out \
                 --dtype and end with `then add --with 0 --dtype {dtype}`"
            ));
        }
        for (count, fate) in [(report.wrapped, "wrapped around"), (report.clipped, "were clipped")] {
            if count > 0 {
                tell(format_args!(
                    "warning: {step}: {bound}{count} of the values did not fit {dtype} and {fate}; a wider --dtype keeps them"
                ));
            }
        }
    }
}

/// Whether a filter always makes whole numbers of whole numbers.
fn is_exact(filter: &Filter) -> bool {
    let Kind::Window(statistic, window) = &filter.kind else { return matches!(filter.kind, Kind::Threshold(_)) };
    let shrinks =
        filter.align == Align::Trailing || filter.mode.as_ref().is_some_and(|modes| modes.0.contains(&Mode::Shrink));
    let odd = match &window.outline {
        Outline::Mask(cells) => cells.iter().filter(|&&inside| inside).count() % 2 == 1,
        _ => window.sizes.0.iter().all(|size| size % 2 == 1),
    };
    let whole = match statistic {
        Statistic::Mean | Statistic::Variance(..) => false,
        Statistic::Median | Statistic::Outliers(_) => odd && !shrinks && filter.nan == Nan::Propagate,
        _ => true,
    };
    let can_lack_cells = filter.min_count > Some(1) || (shrinks && matches!(window.outline, Outline::Mask(_)));
    whole && !can_lack_cells && filter.cval.whole().is_some()
}

/// The same cells, as far as asking for a result's type goes.
fn typed(mut view: View, dtype: DType) -> View {
    view.layout.dtype = dtype;
    view
}

/// A step's result, and what it lost.
pub type Stepped<C> = Result<(Stage<C>, Loss<<C as Cells>::Report>), Failure>;

impl<C: Cells> Stage<C> {
    pub fn new(array: C, axes: Axes, nodata: Option<Scalar>) -> Self {
        Self { due: array.view().dtype(), start: vec![0; array.view().shape().len()], array, nodata, axes }
    }

    /// The same, with other cells that mark none as missing.
    pub fn with(&self, array: C) -> Self {
        if array.view().shape().len() != self.start.len() {
            return Self::new(array, Axes::default(), None);
        }
        Self { due: array.view().dtype(), array, nodata: None, axes: self.axes.clone(), start: self.start.clone() }
    }

    fn is_unrounded(&self) -> bool {
        self.array.view().dtype() != self.due
    }

    /// The type to compute a result in, if it is to be of type `due` in the end.
    fn working_type(&self, due: DType, wish: Wish, exact: bool) -> DType {
        let rounds_now = wish.is_last || wish.dtype.is_some();
        // A cell that a step makes may equal the no-data value by chance, so only NaN is safe between steps.
        let fits = if rounds_now {
            self.nodata == wish.nodata
        } else {
            exact && wish.nodata.is_none() && !self.is_unrounded()
        };
        match self.array.view().dtype() {
            _ if due.is_float() || fits => due,
            DType::F64 => DType::F64,
            own => promote(float_for(own), float_for(due)),
        }
    }

    pub fn filter(self, mut filter: Filter, wish: Wish) -> Stepped<C> {
        let due = wish.dtype.unwrap_or_else(|| filter.kind.default_dtype(self.due));
        let is_mask = matches!(filter.kind, Kind::Threshold(_));
        // A cell that is picked from a window equals the no-data value only if it is missing.
        let picks = matches!(
            filter.kind,
            Kind::Window(Statistic::Min | Statistic::Max | Statistic::Median | Statistic::Percentile(_), _)
        );
        let keeps_marks = picks && is_exact(&filter) && due == self.array.view().dtype() && self.nodata.is_some();
        filter.dtype = Some(if is_mask || keeps_marks { due } else { self.working_type(due, wish, is_exact(&filter)) });
        filter.nodata = self.nodata;
        let (shape, dtype) = filter.output(self.array.view())?;
        let (array, report) = self.array.filter(&filter, &shape, dtype)?;

        let mut next = Self { due, nodata: self.nodata.filter(|_| !dtype.is_float() && !is_mask), ..self.with(array) };
        for ((start, before), after) in next.start.iter_mut().zip(self.array.view().shape()).zip(shape) {
            let dropped = before - after;
            *start += match (filter.align, filter.reversed) {
                (Align::Trailing, _) => dropped,
                (_, true) => dropped / 2,
                _ => dropped.div_ceil(2),
            };
        }
        drop(self);
        next.settle(wish, report)
    }

    pub fn combine(self, arithmetic: &Arithmetic, right: Term<Self>, wish: Wish) -> Stepped<C> {
        // One no-data value serves both operands, so one that has its own gives it up.
        let (left, right) = match right {
            Term::Cells(right) if right.nodata != self.nodata => (self.unmarked()?, Term::Cells(right.unmarked()?)),
            right => (self, right),
        };
        let view;
        let (operand, as_due, unrounded, fractions): (_, Operand, _, _) = match &right {
            Term::Number(number) => (Term::Number(*number), (*number).into(), false, number.whole().is_none()),
            Term::Cells(right) => {
                view = right.beside(&left)?;
                (
                    Term::Cells((&right.array, view.shape())),
                    typed(view, right.due).into(),
                    right.is_unrounded(),
                    right.due.is_float(),
                )
            }
        };
        let (shape, promoted) = arithmetic.output(typed(left.array.view(), left.due), as_due)?;
        let due = wish.dtype.unwrap_or(promoted);
        // The operands are converted before they are combined, which would round them too early.
        let is_inexact = unrounded || left.is_unrounded() || (!wish.is_first && promoted.is_float());
        let dtype = match left.working_type(due, wish, true) {
            dtype if is_inexact && !dtype.is_float() => promote(float_for(promoted), float_for(due)),
            dtype => dtype,
        };
        let arithmetic = Arithmetic { dtype: Some(dtype), nodata: left.nodata, ..arithmetic.clone() };
        let (array, report) = left.array.combine(&arithmetic, operand, &shape, dtype)?;
        let is_early = !dtype.is_float() && (fractions || promote(left.due, dtype) != dtype);
        let next = Self { due, nodata: left.nodata.filter(|_| !dtype.is_float()), ..left.with(array) };
        drop((left, right));
        next.settle(wish, report).map(|(next, loss)| (next, Loss { is_early, ..loss }))
    }

    /// The cells as a right operand. A grey image, or one column, meets every channel of the left.
    fn beside<'a>(&'a self, left: &'a Self) -> Result<View<'a>, Failure> {
        let views = [self, left].map(|stage| stage.array.view());
        let (own, shape) = (views[0].shape(), views[1].shape());
        let channels_last = shape.len() > 1 && left.axes.is_channel(shape.len() - 1);
        let lacks_them =
            !self.axes.has_channels() && !own.is_empty() && channels_last && shape[..shape.len() - 1].ends_with(own);
        Ok(if lacks_them { self.array.view().reshape(&[own, &[1]].concat())? } else { self.array.view() })
    }

    /// With NaN where cells are missing.
    pub fn unmarked(self) -> Result<Self, Failure> {
        let Some(nodata) = self.nodata else { return Ok(self) };
        let (floats, _) = self.copy(float_for(self.array.view().dtype()), Some(nodata))?;
        Ok(Self { due: self.due, ..self.with(floats) })
    }

    /// Rounds the cells if their time has come. `report` is of the step that made them.
    fn settle(self, wish: Wish, report: C::Report) -> Stepped<C> {
        if self.is_unrounded() && (wish.is_last || wish.dtype.is_some()) {
            return self.convert(self.due, wish.nodata);
        }
        let loss = Loss { report, dtype: self.due, is_early: false };
        Ok((self, loss))
    }

    /// Rounds and saturates the cells, or widens them.
    pub fn convert(&self, dtype: DType, nodata: Option<Scalar>) -> Stepped<C> {
        // A value that the type cannot hold is missed only if there is a NaN, which is then an error.
        let marks =
            nodata.filter(|value| !dtype.is_float() && (self.nodata.is_some() || value.as_cell(dtype).is_some()));
        let (array, report) = self.copy(dtype, marks.or(self.nodata))?;
        Ok((Self { nodata: marks, ..self.with(array) }, Loss { report, dtype, is_early: false }))
    }

    fn copy(&self, dtype: DType, nodata: Option<Scalar>) -> crate::Result<(C, C::Report)> {
        let copy = Arithmetic { nodata, ..Arithmetic::copy() };
        self.array.combine(&copy, Term::Number(0.into()), self.array.view().shape(), dtype)
    }
}
