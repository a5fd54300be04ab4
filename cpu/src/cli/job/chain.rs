//! Runs steps one after another, on the device.

use super::alpha;
use super::peaks::Peaks;
use super::request::{Link, Request, Right};
use super::stage::{Stage, Term, Wish};
use crate::cli::args::Step;
use crate::cli::reader::Reader;
use crate::cli::{Failure, usage};
use crate::io::{Input, Meter};
use crate::{Arithmetic, Array, DType, Scalar};
use std::path::{Path, PathBuf};

/// Takes the last array, and the peaks that were found in it.
pub type Deliver<'a> = dyn FnMut(&Stage, Option<&Peaks>) -> Result<(), Failure> + 'a;

pub struct Chain<'a> {
    /// There is at least one.
    links: Vec<Link<'a>>,
    /// The arrays of `--with FILE`, by the links' numbers. They serve every input.
    files: Vec<Option<Stage>>,
    nodata: Option<Scalar>,
    reader: &'a Reader,
}

impl<'a> Chain<'a> {
    pub fn new(steps: &'a [Step], nodata: Option<Scalar>, reader: &'a Reader) -> Result<Self, Failure> {
        let links = steps.iter().map(|step| Link::new(step, reader)).collect::<Result<Vec<_>, _>>()?;
        if links[0].inputs.is_empty() && links[0].simulator().is_none() {
            return Err(usage!("{} needs an input: a file, or - for standard input", links[0].name));
        }
        for (earlier, link) in links.iter().zip(&links[1..]) {
            if let Request::Peaks(..) = earlier.request {
                return Err(usage!("peaks gives a list, so it must be the last step"));
            }
            if !link.inputs.is_empty() || link.simulator().is_some_and(|simulator| simulator.has_shape()) {
                return Err(usage!(
                    "{} works on the result of {}, and takes no input or --shape",
                    link.name,
                    earlier.name
                ));
            }
        }
        let file = |link: &Link| {
            let Request::Arithmetic(_, Right::File(path)) = link.request else { return Ok(None) };
            let Input { array, about } = reader.operand(path)?;
            let (array, axes) =
                if about.axes.alpha { alpha::colours(array.view(), &about.axes)? } else { (array, about.axes) };
            Ok(Some(Stage::new(array, axes, nodata)))
        };
        let chain = Self { files: links.iter().map(file).collect::<Result<_, Failure>>()?, links, nodata, reader };
        if nodata.is_some() && chain.links[0].simulator().is_some() {
            return Err(usage!("a simulation has no missing cells, so --nodata does not apply; see --hold"));
        }
        Ok(chain)
    }

    fn last(&self) -> &Link<'a> {
        &self.links[self.links.len() - 1]
    }

    pub fn inputs(&self) -> &'a [PathBuf] {
        self.links[0].inputs
    }

    pub fn operands(&self) -> Vec<&'a Path> {
        self.links.iter().flat_map(|link| &link.operands).copied().collect()
    }

    pub fn records(&self) -> Vec<(&'static str, &'a Path)> {
        self.links.iter().filter_map(Link::simulator).flat_map(|simulator| simulator.records()).collect()
    }

    pub fn simulates(&self) -> bool {
        self.links.iter().any(|link| link.simulator().is_some())
    }

    pub fn lists_peaks(&self) -> bool {
        matches!(self.last().request, Request::Peaks(..))
    }

    pub fn last_name(&self) -> &'static str {
        self.last().name
    }

    pub fn title(&self) -> String {
        self.links.iter().map(|link| link.name).collect::<Vec<_>>().join(", ")
    }

    /// The result's type, as far as it is known before the work. A simulation gives floats.
    pub fn known_dtype(&self) -> Option<DType> {
        self.last().dtype.or(self.last().simulator().map(|_| DType::F64))
    }

    /// For a chain that has no input.
    pub fn first_field(&self) -> Result<Array, Failure> {
        self.links[0].simulator().map_or(Err(usage!("give an input")), |simulator| simulator.first(self.reader))
    }

    /// `given` says that `first` is not from [`Self::first_field`].
    pub fn run(&self, first: Stage, given: bool, deliver: &mut Deliver) -> Result<(), Failure> {
        let is_needed = self.links.iter().any(|link| matches!(link.request, Request::Arithmetic(_, Right::Input)));
        let input = is_needed.then(|| first.clone());
        self.run_from(0, first, given, input.as_ref(), deliver)
    }

    fn run_from(
        &self,
        from: usize,
        mut stage: Stage,
        given: bool,
        input: Option<&Stage>,
        deliver: &mut Deliver,
    ) -> Result<(), Failure> {
        for (index, link) in self.links.iter().enumerate().skip(from) {
            let wish = Wish {
                dtype: link.dtype,
                is_first: index == 0,
                is_last: index + 1 == self.links.len(),
                nodata: self.nodata,
            };
            let (rank, meter) = (stage.array.shape().len(), Meter::new(format!("Computing {}", link.name)));
            let (next, loss) = match &link.request {
                Request::Filter(windows) => {
                    let filter = windows.on(&stage.axes, rank)?;
                    stage.filter(filter, wish)?
                }
                Request::Arithmetic(arithmetic, Right::Number(number)) => {
                    stage.combine(arithmetic, Term::Number(*number), wish)?
                }
                Request::Arithmetic(arithmetic, _) => {
                    let right = self.files[index].as_ref().or(input).expect("the input is kept for @input");
                    stage.combine(arithmetic, Term::Cells(right.clone()), wish)?
                }
                Request::Peaks(windows, above) => {
                    let converted = link.dtype.map(|dtype| stage.convert(dtype, self.nodata)).transpose()?;
                    let stage = converted.as_ref().map_or(&stage, |converted| &converted.0);
                    let peaks = Peaks::find(stage, windows.on(&stage.axes, rank)?, *above)?;
                    drop(meter);
                    converted.iter().for_each(|converted| converted.1.warn(link.name));
                    return deliver(stage, Some(&peaks));
                }
                Request::Simulation(simulator) => {
                    drop(meter);
                    if stage.axes.has_channels() {
                        return Err(usage!(
                            "{} takes one field, and this input has channels or several columns",
                            link.name
                        ));
                    }
                    let Stage { array, axes, start, .. } = stage.unmarked()?;
                    return simulator.run(array, given || index > 0, self.reader, |field| {
                        let mut next = Stage::new(Arithmetic::copy().apply(field, 0)?, axes, None);
                        next.start = start;
                        self.run_from(index + 1, next, given, input, deliver)
                    });
                }
            };
            drop(meter);
            loss.warn(link.name);
            stage = next;
        }
        deliver(&stage, None)
    }
}
