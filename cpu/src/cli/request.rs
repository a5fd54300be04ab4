//! Translates an operation's options into a request to the library.

use super::Failure;
use super::args::{Operation, Paired, Run, Sized, Windowed};
use crate::io::{self, Format, Input};
use crate::{Arithmetic, DType, Device, Filter, Weights, Window};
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
    let filter = |name, mut filter: Filter, Windowed { subject, window }: &'a Windowed| {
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
    let sized = |name, make: &dyn Fn(Window) -> Filter, args: &'a Sized| {
        Ok::<_, Failure>(filter(name, make(window(args)?), &args.windowed))
    };
    Ok(match operation {
        Operation::Sum(args) => sized("sum", &Filter::sum, args)?,
        Operation::Mean(args) => sized("mean", &Filter::mean, args)?,
        Operation::Min(args) => sized("min", &Filter::min, args)?,
        Operation::Max(args) => sized("max", &Filter::max, args)?,
        Operation::Median { sized: args, outliers: None } => sized("median", &Filter::median, args)?,
        Operation::Median { sized: args, outliers: Some(tolerance) } => {
            sized("median", &|window| Filter::median_outliers(window, *tolerance), args)?
        }
        Operation::Percentile { sized: args, q } => {
            sized("percentile", &|window| Filter::percentile(window, *q), args)?
        }
        Operation::Var(args) => sized("var", &|window| Filter::var(window, args.ddof), &args.sized)?,
        Operation::Std(args) => sized("std", &|window| Filter::std(window, args.ddof), &args.sized)?,
        Operation::Open(args) => sized("open", &Filter::open, args)?,
        Operation::Close(args) => sized("close", &Filter::close, args)?,
        Operation::Tophat(args) => sized("tophat", &Filter::tophat, args)?,
        Operation::Gaussian { sigma, order, windowed } => {
            filter("gaussian", Filter::gaussian_derivative(&sigma[..], &order[..]), windowed)
        }
        Operation::Sobel { axis, windowed } => filter("sobel", Filter::sobel(*axis), windowed),
        Operation::Laplace(windowed) => filter("laplace", Filter::laplace(), windowed),
        Operation::Threshold { above, subject } => {
            let filter = Filter { dtype: subject.dtype, nodata: run.nodata, ..Filter::threshold(*above) };
            Step { name: "threshold", input: &subject.input, request: Request::Filter(filter.into()) }
        }
        Operation::Correlate(args) => {
            filter("correlate", Filter::correlate(numbers("weights", &args.weights)?), &args.windowed)
        }
        Operation::Convolve(args) => {
            filter("convolve", Filter::convolve(numbers("weights", &args.weights)?), &args.windowed)
        }
        Operation::Add(args) => arithmetic("add", Arithmetic::add(), args),
        Operation::Sub(args) => arithmetic("sub", Arithmetic::sub(), args),
        Operation::Mul(args) => arithmetic("mul", Arithmetic::mul(), args),
        Operation::Div(args) => arithmetic("div", Arithmetic::div(), args),
    })
}

fn window(args: &Sized) -> Result<Window, Failure> {
    let from_radii = args.radius.iter().map(|radius| radius.saturating_mul(2).saturating_add(1));
    let sizes: Vec<usize> = args.size.iter().copied().chain(from_radii).collect();
    match args.footprint.as_deref().unwrap_or("box") {
        name @ ("box" | "disk" | "ball") if sizes.is_empty() => {
            Err(Failure::Usage(format!("--footprint {name} needs --size or --radius")))
        }
        "box" => Ok(sizes.into()),
        "disk" | "ball" => Ok(Window::ellipsoid(sizes)),
        text => {
            let Weights { values, shape } = numbers("footprint", text)?;
            if !sizes.is_empty() {
                return Err(Failure::Usage(format!(
                    "the footprint has its own size {shape:?}; leave out --size and --radius"
                )));
            }
            if values.iter().any(|value| value.is_nan()) {
                return Err(Failure::Usage(format!(
                    "the footprint {text} holds NaN; its cells are 0 outside, and another number inside"
                )));
            }
            Ok(Window::mask(values.iter().map(|&value| value != 0.0).collect::<Vec<_>>(), &shape))
        }
    }
}

/// The value of an option that is numbers, or a file of them.
pub fn numbers(option: &str, text: &str) -> Result<Weights, Failure> {
    let path = Path::new(text);
    match io::parse_rows(text) {
        Ok(weights) => Ok(weights),
        Err(error) if !path.exists() => {
            Err(Failure::Usage(format!("--{option} is neither numbers nor a file: {error}")))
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
