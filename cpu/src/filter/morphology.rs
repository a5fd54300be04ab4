//! Opening, closing and the top-hat, as sequences of simpler plans.

use super::{Align, Filter, Kind, Outline, Statistic, Window};
use crate::array::Layout;
use crate::error::ensure;
use crate::plan::Job;
use crate::scalar::promote;
use crate::{Arithmetic, DType, Mode, Operand, Plan, Result, Scalar, View};

fn uses(filter: &Filter, mode: Mode) -> bool {
    filter.mode.as_ref().is_some_and(|modes| modes.0.contains(&mode))
}

/// The type between the two steps: the input's, unless that could not hold `cval` or a missing result. No type holds
/// those and every 64-bit integer.
fn between(filter: &Filter, window: &Window, input: DType) -> DType {
    let strange_edge = uses(filter, Mode::Constant) && filter.cval.as_cell(input).is_none();
    let can_lack_cells = filter.min_count > Some(1) || (uses(filter, Mode::Shrink) && window.outline != Outline::Box);
    if !input.is_float() && input.bytes() <= 4 && (strange_edge || can_lack_cells) { DType::F64 } else { input }
}

/// One of the simpler operations.
pub(crate) struct Stage {
    pub operation: Operation,
    /// 0 is the whole filter's input, and `i + 1` is the result of stage `i`.
    pub inputs: Vec<usize>,
    /// Of the result, which has the input's shape.
    pub dtype: DType,
}

/// Work that takes one job.
pub(crate) enum Operation {
    Filter(Box<Filter>),
    /// The right operand is this number, or else a second input.
    Arithmetic(Arithmetic, Option<Scalar>),
}

impl Operation {
    pub fn job(&self, inputs: &[View], output: View) -> Result<Job> {
        match self {
            Self::Filter(filter) => filter.job(inputs[0], output),
            Self::Arithmetic(arithmetic, number) => {
                arithmetic.job(inputs[0], number.map_or_else(|| inputs[1].into(), Operand::from), output)
            }
        }
    }
}

pub(super) fn stages(
    filter: &Filter,
    statistic: Statistic,
    window: &Window,
    input: DType,
    output: DType,
) -> Result<Vec<Stage>> {
    ensure!(!uses(filter, Mode::Valid), "open, close and tophat refuse mode valid; apply min and max in turn");
    ensure!(filter.align == Align::Center, "open, close and tophat look both ways, so their window cannot be trailing");
    ensure!(filter.part.is_none(), "open, close and tophat take no part; apply min and max in turn");

    let cells = between(filter, window, input);
    // A difference is taken in a type that holds both the cells and the results, and is then fitted to the output.
    let exact = promote(cells, output);
    let dtypes = match statistic {
        Statistic::Tophat if exact == output => vec![cells, cells, output],
        Statistic::Tophat => vec![cells, cells, exact, output],
        _ => vec![cells, output],
    };
    // An array in between may not hold the no-data value, and then has no cell that could be missing.
    let nodata = |stage: usize| {
        filter.nodata.filter(|value| stage + 1 == dtypes.len() || value.as_cell(dtypes[stage]).is_some())
    };

    let order =
        if statistic == Statistic::Close { [Statistic::Max, Statistic::Min] } else { [Statistic::Min, Statistic::Max] };
    let mut stages = Vec::new();
    for (stage, extreme) in order.into_iter().enumerate() {
        // The maximum's window is reversed, so that an opening never exceeds the input.
        let (kind, reversed) = (Kind::Window(extreme, window.clone()), extreme == Statistic::Max);
        let step = Filter { kind, reversed, dtype: None, nodata: nodata(stage), ..filter.clone() };
        stages.push((Operation::Filter(step.into()), vec![stage]));
    }
    if statistic == Statistic::Tophat {
        stages
            .push((Operation::Arithmetic(Arithmetic { nodata: nodata(2), ..Arithmetic::excess() }, None), vec![0, 2]));
    }
    if dtypes.len() == 4 {
        // A difference that happens to equal the no-data value must not become NaN.
        let nodata = filter.nodata.filter(|_| !output.is_float());
        stages.push((Operation::Filter(Filter { nodata, ..Filter::sum(1).axes(-1) }.into()), vec![3]));
    }
    Ok(stages.into_iter().zip(dtypes).map(|((operation, inputs), dtype)| Stage { operation, inputs, dtype }).collect())
}

pub(super) fn prepare(stages: &[Stage], input: View, output: View) -> Result<Plan> {
    let between = stages[..stages.len() - 1].iter().map(|stage| Layout::dense(input.shape(), stage.dtype));
    let between = between.collect::<Result<Vec<_>>>()?;
    // Preparing looks only at layouts.
    let arrays: Vec<View> =
        [input].into_iter().chain(between.iter().map(|&layout| View { layout, ..output })).chain([output]).collect();
    let link = |(stage, &output): (&Stage, &View)| {
        let inputs: Vec<View> = stage.inputs.iter().map(|&input| arrays[input]).collect();
        Ok((Plan::new(stage.operation.job(&inputs, output)?, &inputs, output)?, stage.inputs.clone()))
    };
    Ok(Plan::sequence(stages.iter().zip(&arrays[1..]).map(link).collect::<Result<_>>()?, &between, input, output))
}
