//! Translates an operation's options into a request to the library.

use super::Failure;
use super::args::{Operation, Paired, Run, Sized, Subject, WindowOptions};
use crate::io::{self, Format, Input};
use crate::{Arithmetic, DType, Device, Filter, Weights};
use std::path::Path;

pub enum Request<'a> {
    Filter(Box<Filter>),
    /// With the text of `--with`.
    Arithmetic(Arithmetic, &'a str),
}

/// An operation, ready to meet its input.
pub struct Step<'a> {
    pub name: &'static str,
    pub input: &'a Path,
    pub request: Request<'a>,
}

pub fn translate<'a>(operation: &'a Operation, run: &Run) -> Result<Step<'a>, Failure> {
    let filter = |name, mut filter: Filter, subject: &'a Subject, window: &WindowOptions| {
        filter = filter.cval(window.cval).origin(window.origin.clone()).align(window.align).nan(window.nan);
        filter.mode = Some(window.mode.clone()).filter(|modes| !modes.is_empty()).map(Into::into);
        filter.axes = Some(window.axes.clone()).filter(|axes| !axes.is_empty());
        (filter.min_count, filter.dtype, filter.nodata) = (window.min_count, subject.dtype, run.nodata);
        Step { name, input: &subject.input, request: Request::Filter(filter.into()) }
    };
    let arithmetic = |name, arithmetic: Arithmetic, args: &'a Paired| {
        let arithmetic = Arithmetic { dtype: args.subject.dtype, nodata: run.nodata, ..arithmetic };
        Step { name, input: &args.subject.input, request: Request::Arithmetic(arithmetic, &args.with) }
    };
    Ok(match operation {
        Operation::Sum(args) => filter("sum", Filter::sum(sizes(args)), &args.subject, &args.window),
        Operation::Mean(args) => filter("mean", Filter::mean(sizes(args)), &args.subject, &args.window),
        Operation::Correlate(args) => {
            filter("correlate", Filter::correlate(weights(&args.weights)?), &args.subject, &args.window)
        }
        Operation::Convolve(args) => {
            filter("convolve", Filter::convolve(weights(&args.weights)?), &args.subject, &args.window)
        }
        Operation::Add(args) => arithmetic("add", Arithmetic::add(), args),
        Operation::Sub(args) => arithmetic("sub", Arithmetic::sub(), args),
        Operation::Mul(args) => arithmetic("mul", Arithmetic::mul(), args),
        Operation::Div(args) => arithmetic("div", Arithmetic::div(), args),
    })
}

fn sizes(args: &Sized) -> Vec<usize> {
    args.size
        .iter()
        .copied()
        .chain(args.radius.iter().map(|radius| radius.saturating_mul(2).saturating_add(1)))
        .collect()
}

fn weights(text: &str) -> Result<Weights, Failure> {
    let path = Path::new(text);
    match io::parse_rows(text) {
        Ok(weights) => Ok(weights),
        Err(error) if !path.exists() => {
            Err(Failure::Usage(format!("--weights is neither numbers nor a file: {error}")))
        }
        Err(_) if Format::of(path) == Some(Format::Npy) => {
            let array = Input::read(path, None, &Device::cpu())?.array;
            Ok(Weights::new(Arithmetic::copy().dtype(DType::F64).apply(&array, 0)?.to_vec()?, array.shape()))
        }
        Err(_) => {
            let failed = |error: &dyn std::error::Error| Failure::Failed(format!("{text}: {error}"));
            io::parse_rows(&std::fs::read_to_string(path).map_err(|error| failed(&error))?)
                .map_err(|error| failed(&error))
        }
    }
}
