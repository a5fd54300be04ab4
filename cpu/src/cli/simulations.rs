//! The grammar of the simulations.

use super::parsers::one_of;
use crate::{Boundary, DType, Domain, End};
use clap::{ArgAction::Set, Args, Subcommand, value_parser};
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum Simulation {
    /// Correlate a field with weights, again and again
    Iterate {
        /// Numbers such as 1,2,1 or '1,2,1;2,4,2', or a file of them
        #[arg(long, allow_hyphen_values = true)]
        weights: String,
        /// Stop once a step changes no cell by more than this
        #[arg(long, value_name = "X", allow_hyphen_values = true)]
        tol: Option<f64>,
        #[command(flatten)]
        timed: Timed,
    },
    /// Let heat spread: du/dt = div(diffusivity grad u) + source
    Heat {
        /// A number, or an array of the field's shape
        #[arg(long, value_name = "FILE|NUMBER", default_value = "1", allow_hyphen_values = true)]
        diffusivity: String,
        /// What a cell gains per unit of time
        #[arg(long, value_name = "FILE|NUMBER", default_value = "0", allow_hyphen_values = true)]
        source: String,
        /// Stop once a step changes no cell by more than this
        #[arg(long, value_name = "X", allow_hyphen_values = true)]
        tol: Option<f64>,
        #[command(flatten)]
        spacing: Spacing,
        #[command(flatten)]
        timed: Timed,
    },
    /// Let waves travel: d²u/dt² = speed² laplace(u) + a point source
    Wave {
        /// A number, or an array of the field's shape
        #[arg(long, value_name = "FILE|NUMBER", default_value = "1", allow_hyphen_values = true)]
        speed: String,
        /// The order in space: 2, 4, 6 or 8
        #[arg(long, default_value = "2", allow_hyphen_values = true)]
        order: u32,
        /// A Ricker wavelet of peak frequency F, a constant, or a file with a row per step: one value, or one per source
        #[arg(long, value_name = "ricker:F|FILE|NUMBER", allow_hyphen_values = true)]
        source: Option<String>,
        /// Where the sources are: a place such as 10,20.5, a line FIRST:LAST:COUNT, or a file with a row for each. May be
        /// repeated [default: the middle cell]
        #[arg(long, value_name = "PLACE|LINE|FILE", requires = "source", allow_hyphen_values = true)]
        at: Vec<String>,
        /// Where to record the field before each step, in the same forms. May be repeated
        #[arg(long, value_name = "PLACE|LINE|FILE", requires = "traces", allow_hyphen_values = true)]
        receivers: Vec<String>,
        /// The NPY or CSV file of their traces, with a row for each step and a column for each receiver
        #[arg(long, value_name = "FILE", requires = "receivers")]
        traces: Option<PathBuf>,
        /// du/dt at the start
        #[arg(long, value_name = "FILE|NUMBER", default_value = "0", allow_hyphen_values = true)]
        velocity: String,
        #[command(flatten)]
        spacing: Spacing,
        #[command(flatten)]
        timed: Timed,
    },
    /// Solve -div(diffusivity grad u) = source
    Poisson {
        /// A number, or an array of the field's shape
        #[arg(long, value_name = "FILE|NUMBER", default_value = "1", allow_hyphen_values = true)]
        diffusivity: String,
        /// A number, or an array of the field's shape
        #[arg(long, value_name = "FILE|NUMBER", default_value = "0", allow_hyphen_values = true)]
        source: String,
        /// Stop once the residual's L2 norm is this share of the first
        #[arg(long, value_name = "X", default_value = "1e-8", allow_hyphen_values = true)]
        tol: f64,
        /// Give up after this many iterations
        #[arg(long, value_name = "N", default_value = "1000", allow_hyphen_values = true)]
        steps: u64,
        /// The distance between cells, for all axes or for each
        #[arg(long, value_name = "H[,H...]", default_value = "1", value_delimiter = ',', action = Set, allow_hyphen_values = true)]
        dx: Vec<f64>,
        #[command(flatten)]
        field: FieldOptions,
    },
}

#[derive(Args)]
pub struct Spacing {
    /// The distance between cells, for all axes or for each
    #[arg(long, value_name = "H[,H...]", default_value = "1", value_delimiter = ',', action = Set, allow_hyphen_values = true)]
    pub dx: Vec<f64>,
    /// The time step; auto is 0.9 of the stability limit
    #[arg(long, value_name = "X|auto", default_value = "auto", allow_hyphen_values = true, value_parser = time_step)]
    pub dt: TimeStep,
}

#[derive(Args)]
pub struct Timed {
    /// The step to stop at, counted from the first run's start. A run to a tolerance gives up there
    #[arg(long, value_name = "N", allow_hyphen_values = true, value_parser = value_parser!(u64).range(..=i64::MAX as u64))]
    pub steps: Option<u64>,
    #[command(flatten)]
    pub field: FieldOptions,
    #[command(flatten)]
    pub records: Records,
}

#[derive(Args)]
#[command(next_help_heading = "Field")]
pub struct FieldOptions {
    /// A file of the first values, or several. A step after `then` takes none
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// In place of a file, a grid of this shape
    #[arg(long, value_name = "N[,N...]", conflicts_with = "inputs", value_delimiter = ',', action = Set, allow_hyphen_values = true)]
    pub shape: Vec<usize>,
    /// The first value of that grid's cells
    #[arg(long, value_name = "X", default_value = "0", conflicts_with = "inputs", allow_hyphen_values = true)]
    pub fill: f64,
    /// The type to work in [default: the file's if it is a float, and f64 with --shape]
    #[arg(long, value_parser = one_of([("f32", DType::F32), ("f64", DType::F64)]))]
    pub dtype: Option<DType>,
    /// For every side: fixed, fixed:VALUE, insulated, periodic or antisymmetric. For waves also free-surface, pml[:CELLS] or
    /// absorbing[:CELLS]. For heat and poisson also flux:VALUE or convective:COEFFICIENT:AMBIENT
    #[arg(long, default_value = "fixed")]
    pub boundary: Boundary,
    /// For one side, as in 0:low=fixed:100, or for both of an axis, as in 1=periodic. A later one wins a corner
    #[arg(long, value_name = "AXIS[:low|:high]=BOUNDARY", value_parser = side)]
    pub side: Vec<Side>,
    /// An array that is above 0 at the cells which keep their first values
    #[arg(long, value_name = "MASK")]
    pub hold: Option<PathBuf>,
}

impl FieldOptions {
    /// The boundaries.
    pub fn domain<'a>(&self) -> Domain<'a> {
        let ends = self.side.iter().flat_map(|side| side.ends.iter().map(move |&end| (side, end)));
        ends.fold(Domain::new(self.boundary), |domain, (side, end)| domain.side(side.axis, end, side.boundary))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Along the way")]
pub struct Records {
    /// NAME.npy or NAME.png for a numbered file per snapshot, or NAME.gif for an animation
    #[arg(long, value_name = "FILE")]
    pub snapshots: Option<PathBuf>,
    /// The steps between snapshots [default: a fiftieth of --steps, or 1000]
    #[arg(long, value_name = "N", requires = "snapshots", value_parser = value_parser!(u64).range(1..))]
    pub every: Option<u64>,
    /// The ends of the pictures' colour scale [default: what the whole run reaches]
    #[arg(long, value_name = "LOW,HIGH", requires = "snapshots", allow_hyphen_values = true, value_parser = range)]
    pub range: Option<[f64; 2]>,
    /// A cell whose values go to --probes; may be repeated
    #[arg(long, value_name = "I[,J[,K]]", requires = "probes", value_parser = index)]
    pub probe: Vec<Index>,
    /// The CSV file of the probes
    #[arg(long, value_name = "FILE", requires = "probe")]
    pub probes: Option<PathBuf>,
    /// The steps between its rows
    #[arg(long, value_name = "N", default_value = "1", value_parser = value_parser!(u64).range(1..))]
    pub probe_every: u64,
    /// An NPZ file that is written at the end, and on Ctrl-C
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    /// Also write it every N steps
    #[arg(long, value_name = "N", requires = "checkpoint", value_parser = value_parser!(u64).range(1..))]
    pub checkpoint_every: Option<u64>,
    /// Go on from a checkpoint that the same command wrote
    #[arg(long, value_name = "FILE", overrides_with = "resume")]
    pub resume: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub struct TimeStep(pub Option<f64>);

#[derive(Clone)]
pub struct Index(pub Vec<usize>);

#[derive(Clone)]
pub struct Side {
    pub axis: usize,
    pub ends: &'static [End],
    pub boundary: Boundary,
}

fn time_step(text: &str) -> Result<TimeStep, &'static str> {
    if text == "auto" {
        Ok(TimeStep(None))
    } else {
        text.parse().map(|dt| TimeStep(Some(dt))).map_err(|_| "give a number or auto")
    }
}

fn index(text: &str) -> Result<Index, &'static str> {
    text.split(',')
        .map(|index| index.trim().parse())
        .collect::<Result<_, _>>()
        .map(Index)
        .map_err(|_| "give an index from 0 for each axis, as in 10,20")
}

fn range(text: &str) -> Result<[f64; 2], &'static str> {
    let ends = text.split_once(',').and_then(|(low, high)| Some([low.parse::<f64>().ok()?, high.parse().ok()?]));
    ends.filter(|[low, high]| low < high && low.is_finite() && high.is_finite())
        .ok_or("give two rising numbers, as in -1,1")
}

fn side(text: &str) -> Result<Side, String> {
    const FORM: &str = "write an axis from 0, an end and a boundary, as in 0:low=fixed:100 or 1=periodic";
    let (place, kind) = text.split_once('=').ok_or(FORM)?;
    let (axis, ends): (_, &[End]) = match place.split_once(':') {
        None => (place, &[End::Low, End::High]),
        Some((axis, "low")) => (axis, &[End::Low]),
        Some((axis, "high")) => (axis, &[End::High]),
        Some(_) => return Err(FORM.into()),
    };
    Ok(Side {
        axis: axis.parse().map_err(|_| FORM)?,
        ends,
        boundary: kind.parse().map_err(|error: crate::Error| error.to_string())?,
    })
}
