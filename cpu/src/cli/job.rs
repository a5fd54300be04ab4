//! One operation, from its input file to its result.

use super::args::{Operation, Run};
use super::request::{self, Request};
use super::{Failure, devices, tell};
use crate::io::{Format, Input, Output, parse_number};
use crate::{Align, Arithmetic, Array, Filter, Operand, Report};
use std::io::Write;
use std::path::Path;

pub fn run(operation: &Operation, run: &Run, out: &mut dyn Write) -> Result<(), Failure> {
    let step = request::translate(operation, run)?;
    let target = target(run)?;
    let input = Input::read(step.input, run.column.as_deref(), &devices::open(run.device)?)?;
    let second_file = matches!(step.request, Request::Arithmetic(_, with) if Path::new(with).is_file());
    match (&run.column, input.doubt()) {
        (Some(_), _) if !input.is_table() && !second_file => {
            return Err(Failure::Usage(format!("--column is for tables, and {} is an array", step.input.display())));
        }
        (None, Some(doubt)) => tell(format_args!("note: {}: {doubt}", step.input.display())),
        _ => {}
    }

    let ((result, report), first_row) = match &step.request {
        Request::Filter(filter) => {
            let (shape, dtype) = filter.output(&input.array)?;
            let mut result = Array::unwritten(input.array.device(), &shape, dtype)?;
            let report = filter.apply_into(&input.array, &mut result)?;
            ((result, report), first_row(filter, input.array.shape()[0] - shape[0]))
        }
        Request::Arithmetic(arithmetic, with) => (combine(arithmetic, &input.array, with, run)?, 0),
    };
    for (count, fate) in [(report.wrapped, "wrapped around"), (report.clipped, "were clipped")] {
        if count > 0 {
            tell(format_args!(
                "warning: {count} of the values did not fit {} and {fate}; a wider --dtype keeps them",
                result.dtype()
            ));
        }
    }

    let output = Output { cells: result.view(), operation: step.name, first_row };
    match target {
        Some((path, format)) => Ok(input.save(&output, path, format)?),
        None => Ok(input.write_text(&output, out)?),
    }
}

/// The result's file and its format, unless it goes to standard output.
pub fn target(run: &Run) -> Result<Option<(&Path, Format)>, Failure> {
    let unknown = |path: &Path| {
        Failure::Usage(format!("cannot tell a format from the name {}; end it in .npy or .csv", path.display()))
    };
    run.output
        .as_deref()
        .map(|path| Format::of(path).map(|format| (path, format)).ok_or_else(|| unknown(path)))
        .transpose()
}

/// The row that the first result belongs to, when a `valid` window has dropped some.
fn first_row(filter: &Filter, dropped: usize) -> usize {
    match (filter.align, filter.reversed) {
        (Align::Trailing, _) => dropped,
        (_, true) => dropped / 2,
        _ => dropped.div_ceil(2),
    }
}

fn combine(arithmetic: &Arithmetic, left: &Array, with: &str, run: &Run) -> Result<(Array, Report), Failure> {
    let file;
    let right = match parse_number(with) {
        Ok(number) => Operand::Scalar(number),
        Err(_) if with == "@input" => left.into(),
        Err(_) => {
            file = Input::read(Path::new(with), run.column.as_deref(), left.device())?;
            (&file.array).into()
        }
    };
    let (shape, dtype) = arithmetic.output(left, right)?;
    let mut result = Array::unwritten(left.device(), &shape, dtype)?;
    let report = arithmetic.apply_into(left, right, &mut result)?;
    let fractions = match right {
        Operand::Array(right) => right.dtype().is_float(),
        Operand::Scalar(number) => number.whole().is_none(),
    };
    if !dtype.is_float() && (fractions || left.dtype().is_float()) {
        tell(format_args!("warning: the operands were rounded to {dtype} before they were combined"));
    }
    Ok((result, report))
}
