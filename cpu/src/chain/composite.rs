//! The filters that are made of simpler ones, each by its definition.

use super::CheckedChain;
use crate::arithmetic::CellWork;
use crate::error::ensure;
use crate::filter::{Combination, Kind, Morphology, Outline, Statistic};
use crate::scalar::{float_for, promote, range};
use crate::{Align, DType, Filter, Mode, Nan, Result, Scalar, Window};
use rustencil_gpu::formula::Operation;

fn uses(filter: &Filter, mode: Mode) -> bool {
    filter.mode.as_ref().is_some_and(|modes| modes.0.contains(&mode))
}

/// The type of a minimum or maximum on the way: the input's, unless that could not hold `cval` or a missing result. No
/// type holds those and every 64-bit integer.
fn extremes_dtype(filter: &Filter, window: &Window, input: DType) -> DType {
    let strange_edge = uses(filter, Mode::Constant) && filter.cval.as_cell(input).is_none();
    let can_lack_cells = filter.min_count > Some(1) || (uses(filter, Mode::Shrink) && window.outline != Outline::Box);
    if !input.is_float() && input.bytes() <= 4 && (strange_edge || can_lack_cells) { DType::F64 } else { input }
}

impl CheckedChain {
    /// Adds the nodes of any filter, whose result is of `dtype`.
    pub(crate) fn add_filter(&mut self, filter: &Filter, input: usize, dtype: DType) -> Result<usize> {
        ensure!(
            filter.part.is_none(),
            "tiles and chains cut an array into parts themselves, so their filters take none. Nor does a filter of \
             several steps, such as an opening; give it to a chain, and use CheckedChain::prepare_part"
        );
        let filter = Filter { dtype: None, ..filter.clone() };
        match &filter.kind {
            Kind::Rule(rule) => self.add_rule(&filter, rule.traits.dtype, input, dtype),
            _ if filter.nan == Nan::Keep => self.add_keeping_gaps(&filter, input, dtype),
            Kind::Morphology(morphology, window) => self.add_morphology(&filter, (*morphology, window), input, dtype),
            Kind::Gaussians(combination, _) => self.add_gaussians(&filter, combination, input, dtype),
            _ => self.add_simple_filter(filter, input, dtype),
        }
    }

    /// Rounds and saturates a node's cells, or widens them. Those of the value `marks` are missing.
    pub(super) fn add_conversion(
        &mut self,
        (input, marks): (usize, Option<Scalar>),
        dtype: DType,
        nodata: Option<Scalar>,
    ) -> Result<usize> {
        let own = self.layout(input).dtype;
        if own.is_float() || dtype.is_float() || promote(own, dtype) == dtype {
            return self.add_element_wise(CellWork { marks: [marks, None], nodata, ..CellWork::COPY }, &[input], dtype);
        }
        // An element-wise copy would wrap, and a filter needs an axis.
        if self.layout(input).shape().is_empty() {
            let (from, to) = (range(own), range(dtype));
            let [number, limit] =
                [from.start().max(to.start()), from.end().min(to.end())].map(|&end| Some(Scalar::Int(end)));
            let clip = CellWork { operation: Operation::Maximum, number, limit, ..CellWork::COPY };
            let clipped = self.add_element_wise(clip, &[input], own)?;
            // The input tells whether the cell is missing.
            let copy = CellWork { number: None, marks: [None, marks], nodata, ..CellWork::COPY };
            return self.add_element_wise(copy, &[clipped, input], dtype);
        }
        self.add_simple_filter(Filter { nodata: nodata.or(marks), ..Filter::sum(1).axes(-1) }, input, dtype)
    }

    /// Converts the last node of a filter, unless it has the type already.
    fn fitted(&mut self, node: usize, dtype: DType, filter: &Filter) -> Result<usize> {
        if self.layout(node).dtype == dtype {
            Ok(node)
        } else {
            self.add_conversion((node, None), dtype, filter.nodata)
        }
    }

    /// A rule of the user's own takes and gives cells of its `own` type.
    fn add_rule(&mut self, filter: &Filter, own: DType, input: usize, dtype: DType) -> Result<usize> {
        let nodata = filter.nodata;
        ensure!(
            own.is_float() || nodata.is_none(),
            "a rule of {own} has no NaN for missing cells, so it refuses nodata"
        );
        let is_ready = self.layout(input).dtype == own && nodata.is_none();
        let cells = if is_ready { input } else { self.add_conversion((input, nodata), own, None)? };
        let cval = if nodata.is_some_and(|nodata| nodata.is_same(filter.cval)) { f64::NAN.into() } else { filter.cval };
        let result = self.add_simple_filter(Filter { nodata: None, cval, ..filter.clone() }, cells, own)?;
        self.fitted(result, dtype, filter)
    }

    fn add_keeping_gaps(&mut self, filter: &Filter, input: usize, dtype: DType) -> Result<usize> {
        let (nodata, own) = (filter.nodata, *self.layout(input));
        let filled = self.add_filter(&Filter { nan: Nan::Omit, ..filter.clone() }, input, dtype)?;
        if (!own.dtype.is_float() && nodata.is_none()) || self.layout(filled).len() == 0 {
            return Ok(filled);
        }
        // Where mode valid shortens an axis, a window of one cell picks out each result's own.
        let mut centres = input;
        for (axis, (size, centre)) in filter.windows(own.shape())?.into_iter().enumerate() {
            if self.layout(filled).shape()[axis] != own.shape()[axis] {
                let one_cell = Window::mask(Vec::from_iter((0..size).map(|cell| cell == centre)), &[size]);
                let crop = Filter::max(one_cell).axes(axis as isize).mode(Mode::Valid);
                let nodata = nodata.filter(|value| value.as_cell(own.dtype).is_some());
                centres = self.add_simple_filter(Filter { nodata, ..crop }, centres, own.dtype)?;
            }
        }
        let keep = CellWork { number: None, marks: [None, nodata], nodata, ..CellWork::COPY };
        self.add_element_wise(keep, &[filled, centres], dtype)
    }

    fn add_morphology(
        &mut self,
        filter: &Filter,
        (morphology, window): (Morphology, &Window),
        input: usize,
        dtype: DType,
    ) -> Result<usize> {
        let name = "open, close, the top-hats and the morphological gradient";
        ensure!(!uses(filter, Mode::Valid), "{name} refuse mode valid; apply min and max in turn");
        ensure!(filter.align == Align::Center, "{name} look both ways, so their window cannot be trailing");

        let cells = extremes_dtype(filter, window, self.layout(input).dtype);
        // An array on the way may not hold the no-data value, and then has no cell that could be missing.
        let nodata = |own: DType, is_last: bool| filter.nodata.filter(|value| is_last || value.as_cell(own).is_some());
        let extreme = |chain: &mut Self, statistic, input, last: Option<DType>| {
            // The maximum's window is reversed, so that an opening never exceeds the input.
            let (kind, reversed) = (Kind::Window(statistic, window.clone()), statistic == Statistic::Max);
            let own = last.unwrap_or(cells);
            let step = Filter { kind, reversed, nodata: nodata(own, last.is_some()), ..filter.clone() };
            chain.add_simple_filter(step, input, own)
        };
        let both = |chain: &mut Self, [first, second]: [Statistic; 2], last| {
            let between = extreme(chain, first, input, None)?;
            extreme(chain, second, between, last)
        };
        let (opening, closing) = ([Statistic::Min, Statistic::Max], [Statistic::Max, Statistic::Min]);
        let operands = match morphology {
            Morphology::Open => return both(self, opening, Some(dtype)),
            Morphology::Close => return both(self, closing, Some(dtype)),
            Morphology::Tophat => [input, both(self, opening, None)?],
            Morphology::BlackTophat => [both(self, closing, None)?, input],
            Morphology::Gradient => {
                [extreme(self, Statistic::Max, input, None)?, extreme(self, Statistic::Min, input, None)?]
            }
        };
        // The difference is taken in a type that holds both the cells and the results.
        let exact = promote(cells, dtype);
        let nodata = nodata(exact, exact == dtype);
        let excess = CellWork { marks: [nodata; 2], nodata, ..CellWork::between_arrays(Operation::Excess) };
        let difference = self.add_element_wise(excess, &operands, exact)?;
        self.fitted(difference, dtype, filter)
    }

    fn add_gaussians(
        &mut self,
        filter: &Filter,
        combination: &Combination,
        input: usize,
        dtype: DType,
    ) -> Result<usize> {
        let own = *self.layout(input);
        let sigmas = filter.sigmas(own.shape())?;
        let float = promote(float_for(own.dtype), float_for(dtype));
        let gaussian = |chain: &mut Self, sigma: Vec<f64>, order: Vec<u32>| {
            let kind = Kind::Gaussian { sigma: sigma.into(), order: order.into() };
            chain.add_simple_filter(Filter { kind, ..filter.clone() }, input, float)
        };
        let combine = |chain: &mut Self, operation, operands: [usize; 2]| {
            let marks = operands.map(|operand| filter.nodata.filter(|_| operand == input));
            chain.add_element_wise(CellWork { marks, ..CellWork::between_arrays(operation) }, &operands, float)
        };
        // The derivatives along each axis that is not skipped, combined in turn.
        let over_axes = |chain: &mut Self, order: u32, operation| {
            let mut total = None;
            for axis in (0..sigmas.len()).filter(|&axis| sigmas[axis] > 0.0) {
                let orders = (0..sigmas.len()).map(|other| if other == axis { order } else { 0 }).collect();
                let own = gaussian(chain, sigmas.clone(), orders)?;
                total = Some(total.map_or(Ok(own), |total| combine(chain, operation, [total, own]))?);
            }
            total.ok_or_else(|| crate::error::invalid!("every sigma is 0, which leaves no axis for a derivative"))
        };
        ensure!(
            matches!(combination, Combination::GradientMagnitude | Combination::Laplacian)
                || !uses(filter, Mode::Valid),
            "a difference of Gaussians and an unsharp mask refuse mode valid, which would give their terms unequal shapes"
        );
        let result = match combination {
            Combination::GradientMagnitude if sigmas.iter().filter(|&&sigma| sigma > 0.0).count() == 1 => {
                let slope = over_axes(self, 1, Operation::Hypot)?;
                self.add_element_wise(CellWork { operation: Operation::Abs, ..CellWork::COPY }, &[slope], float)?
            }
            Combination::GradientMagnitude => over_axes(self, 1, Operation::Hypot)?,
            Combination::Laplacian => over_axes(self, 2, Operation::Add)?,
            Combination::Difference(wide) => {
                let blurs = [gaussian(self, sigmas.clone(), vec![0])?, gaussian(self, wide.0.clone(), vec![0])?];
                combine(self, Operation::Sub, blurs)?
            }
            &Combination::Unsharp(amount) => {
                ensure!(amount.is_finite(), "the amount is {amount}; it must be a finite number");
                let blur = gaussian(self, sigmas.clone(), vec![0])?;
                let detail = combine(self, Operation::Sub, [input, blur])?;
                let scale = CellWork { operation: Operation::Mul, number: Some(amount.into()), ..CellWork::COPY };
                let detail = if amount == 1.0 { detail } else { self.add_element_wise(scale, &[detail], float)? };
                combine(self, Operation::Add, [input, detail])?
            }
        };
        self.fitted(result, dtype, filter)
    }
}
