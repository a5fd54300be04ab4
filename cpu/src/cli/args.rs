//! The grammar of the command line.

use super::{bench, demo, devices::Choice, simulate::Simulation};
use crate::io::parse_number;
use crate::{Align, DType, Mode, Nan, Scalar};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgAction::Set, Args, Parser, Subcommand};
use std::path::PathBuf;

const EXAMPLES: &str = "Examples:
  stencil mean co2.csv --column co2 --size 53 --nan omit -o trend.csv
  stencil gaussian volume.npy --sigma 1,2,2 -o smooth.npy
  stencil correlate signal.npy --weights -1,0,1 -o slope.npy
  stencil sub image.npy --with dark.npy --dtype f32 -o clean.npy
  stencil heat --shape 200,200 --side 0:low=fixed:100 --steps 20000 --snapshots plate.gif

With no command, it runs the stencil demo.";

/// Stencil filters and simulations on an NVIDIA GPU, or on the CPU where there is none
#[derive(Parser)]
#[command(name = "stencil", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: Run,
}

#[derive(Args)]
#[command(next_help_heading = "Whole run")]
pub struct Run {
    /// The result's file, .npy or .csv [default: text on standard output]
    #[arg(short, long, global = true, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// auto, cpu, cuda, cuda:N or emulator
    #[arg(long, global = true, default_value = "auto")]
    pub device: Choice,
    /// The column of a table to work on
    #[arg(long, global = true, value_name = "NAME")]
    pub column: Option<String>,
    /// Input cells of this value count as NaN, and NaN becomes this value in an integer result
    #[arg(long, global = true, value_name = "X", allow_hyphen_values = true, value_parser = parse_number)]
    pub nodata: Option<Scalar>,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Operation(Box<Operation>),
    #[command(flatten)]
    Simulation(Box<Simulation>),
    /// Print an array's shape, type, range, mean, norms and NaN count
    Info {
        /// An NPY or CSV file
        input: PathBuf,
    },
    /// List the GPUs and the CPU
    Devices,
    /// Run a small example that checks itself
    Demo { name: demo::Name },
    /// Time the kernels beside a memory copy, and check their results
    Bench(bench::Options),
}

#[derive(Subcommand)]
pub enum Operation {
    /// The sum of each window
    Sum(Sized),
    /// The mean of each window
    Mean(Sized),
    /// The least cell of each window
    Min(Sized),
    /// The greatest cell of each window
    Max(Sized),
    /// The median of each window
    Median {
        #[command(flatten)]
        sized: Sized,
        /// Replace only the cells that are more than T from their median
        #[arg(long, value_name = "T", allow_hyphen_values = true, help_heading = None)]
        outliers: Option<f64>,
    },
    /// The cell at a percentile of each window
    Percentile {
        #[command(flatten)]
        sized: Sized,
        /// From 0 to 100
        #[arg(long, allow_hyphen_values = true, help_heading = None)]
        q: f64,
    },
    /// The variance of each window
    Var(Spread),
    /// The standard deviation of each window
    Std(Spread),
    /// Remove bright details smaller than the window
    Open(Sized),
    /// Fill dark details smaller than the window
    Close(Sized),
    /// Keep only the bright details smaller than the window
    Tophat(Sized),
    /// A Gaussian blur, or its derivative
    Gaussian {
        /// The width along each axis; 0 skips an axis
        #[arg(long, value_name = "S[,S...]", required = true, value_delimiter = ',', action = Set, allow_hyphen_values = true)]
        sigma: Vec<f64>,
        /// The derivative along each axis
        #[arg(long, value_name = "N[,N...]", default_value = "0", value_delimiter = ',', action = Set, allow_hyphen_values = true)]
        order: Vec<u32>,
        #[command(flatten)]
        windowed: Windowed,
    },
    /// The slope along one axis, smoothed along the others
    Sobel {
        /// The axis of the slope
        #[arg(long, default_value = "-1", allow_hyphen_values = true)]
        axis: isize,
        #[command(flatten)]
        windowed: Windowed,
    },
    /// The sum of the second differences
    Laplace(Windowed),
    /// 1 where a cell is above a value, and 0 elsewhere
    Threshold {
        /// The value
        #[arg(long, value_name = "X", allow_hyphen_values = true, value_parser = parse_number)]
        above: Scalar,
        #[command(flatten)]
        subject: Subject,
    },
    /// The weighted sum of each window
    Correlate(Weighted),
    /// The weighted sum of each window, with the weights reversed
    Convolve(Weighted),
    /// Add a number or an array, cell by cell
    Add(Paired),
    /// Subtract a number or an array, cell by cell
    Sub(Paired),
    /// Multiply by a number or an array, cell by cell
    Mul(Paired),
    /// Divide by a number or an array, cell by cell
    Div(Paired),
}

/// What every operation takes.
#[derive(Args)]
pub struct Subject {
    /// An NPY or CSV file
    pub input: PathBuf,
    /// The result's type [default: depends on the operation and the input]
    #[arg(long, display_order = 100, value_parser = one_of(DType::ALL.iter().map(|&dtype| (dtype.name(), dtype))))]
    pub dtype: Option<DType>,
}

#[derive(Args)]
pub struct Sized {
    /// The window's cells along each axis
    #[arg(
        long,
        value_name = "N[,N...]",
        value_delimiter = ',', action = Set,
        allow_hyphen_values = true,
        required_unless_present_any = ["radius", "footprint"]
    )]
    pub size: Vec<usize>,
    /// The window's cells on each side of its centre
    #[arg(long, value_name = "R[,R...]", value_delimiter = ',', action = Set, allow_hyphen_values = true, conflicts_with = "size")]
    pub radius: Vec<usize>,
    /// The window's outline. A disk or ball is an ellipsoid when the sizes differ, and a file's non-zero cells are inside
    #[arg(long, value_name = "box|disk|ball|FILE")]
    pub footprint: Option<String>,
    #[command(flatten)]
    pub windowed: Windowed,
}

#[derive(Args)]
pub struct Spread {
    /// Divide by the number of cells less this
    #[arg(long, default_value = "0", allow_hyphen_values = true)]
    pub ddof: u64,
    #[command(flatten)]
    pub sized: Sized,
}

#[derive(Args)]
pub struct Windowed {
    #[command(flatten)]
    pub subject: Subject,
    #[command(flatten)]
    pub window: WindowOptions,
}

#[derive(Args)]
pub struct Weighted {
    /// Numbers such as 1,2,1 or '1,2,1;2,4,2', or an NPY or text file of them
    #[arg(long, allow_hyphen_values = true)]
    pub weights: String,
    #[command(flatten)]
    pub windowed: Windowed,
}

#[derive(Args)]
pub struct Paired {
    #[command(flatten)]
    pub subject: Subject,
    /// The right operand
    #[arg(long, value_name = "FILE|NUMBER|@input", allow_hyphen_values = true)]
    pub with: String,
}

#[derive(Args)]
#[command(next_help_heading = "Window")]
pub struct WindowOptions {
    /// How each axis continues past its ends [default: reflect, or shrink when trailing]
    #[arg(long, value_delimiter = ',', action = Set, value_parser = one_of(Mode::ALL.iter().map(|&mode| (mode.name(), mode))))]
    pub mode: Vec<Mode>,
    /// The value past a constant edge
    #[arg(long, value_name = "X", default_value = "0", allow_hyphen_values = true, value_parser = parse_number)]
    pub cval: Scalar,
    /// The axes that the window spans, from 0 [default: all]
    #[arg(long, value_name = "A[,A...]", value_delimiter = ',', action = Set, allow_hyphen_values = true)]
    pub axes: Vec<isize>,
    /// Shifts the window along each axis, as in SciPy
    #[arg(long, value_name = "N[,N...]", default_value = "0", value_delimiter = ',', action = Set, allow_hyphen_values = true)]
    pub origin: Vec<isize>,
    /// A trailing window ends on its cell, and never looks ahead
    #[arg(long, default_value = "center", value_parser = one_of([("center", Align::Center), ("trailing", Align::Trailing)]))]
    pub align: Align,
    /// Whether a missing cell spoils its windows or is left out of them
    #[arg(long, default_value = "propagate", value_parser = one_of([("propagate", Nan::Propagate), ("omit", Nan::Omit)]))]
    pub nan: Nan,
    /// With fewer cells left in a window, the result is NaN [default: 1]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub min_count: Option<u64>,
}

/// Parses one of the library's enums by name.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    choices: impl IntoIterator<Item = (&'static str, T)>,
) -> impl TypedValueParser<Value = T> {
    let choices: Vec<_> = choices.into_iter().collect();
    let names = PossibleValuesParser::new(choices.iter().map(|choice| choice.0));
    names.try_map(move |name| {
        choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or("no such value")
    })
}
