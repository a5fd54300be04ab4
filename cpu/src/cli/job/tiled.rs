//! Streams a job from file to file in tiles, if it would not fit the device, would waste the host's memory, or has a limit.

use super::runner::Deferred;
use super::stage::Stage;
use super::steps::Operand;
use super::{Job, Target};
use crate::cli::{Failure, tell, usage};
use crate::io::{Axes, Format, Growing, Meter, Stored};
use crate::tiles::{Outer, Tally, TiledRun};
use crate::{Array, CheckedChain, DType, Report};
use bytesize::ByteSize;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

/// What an input of the chain stands for.
enum Source<'a> {
    Stored(&'a Stored),
    /// An operand of a format that is only read whole.
    Loaded(Arc<Array>),
}

impl Job<'_> {
    /// Whether it has done the job. If not, the job is for whole arrays.
    pub(super) fn tiled(&self, target: &Target) -> Result<bool, Failure> {
        let input = match (self.steps.whole_step(), target.input) {
            (Some(step), _) => Err(format!("{step} needs its whole array")),
            (_, None) => Err("there is no input".into()),
            (_, Some(path)) => {
                self.reader.stored(path)?.ok_or_else(|| format!("{} is not an NPY or raw file", path.display()))
            }
        };
        match input {
            Ok(input) => self.stream(&input, target),
            Err(obstacle) => self.refuse_limit(&obstacle),
        }
    }

    fn refuse_limit(&self, obstacle: &str) -> Result<bool, Failure> {
        match self.run.memory_limit {
            Some(_) => Err(usage!("--memory-limit is for filters and arithmetic from file to file, and {obstacle}")),
            None => Ok(false),
        }
    }

    fn stream(&self, input: &Stored, target: &Target) -> Result<bool, Failure> {
        let (start, device) = (Instant::now(), &self.reader.device);
        let (format, about) = (target.format.unwrap_or(input.format), input.about());
        self.check(target, format, &about)?;

        let mut sources = Vec::new();
        let mut add = |deferred: &mut Deferred, source, (shape, dtype): (&[usize], _), axes| {
            sources.push(source);
            let node = deferred.chain.add_input(shape, dtype)?;
            Ok::<_, Failure>(Stage::of_input(node, (shape, dtype), axes, self.run.nodata))
        };
        let mut deferred = Deferred { chain: CheckedChain::new(), steps: Vec::new() };
        let first = add(&mut deferred, Source::Stored(input), shape_and_dtype(input), Axes::default())?;
        let shape = first.shape.clone();
        self.steps.defer(&mut deferred, first, |deferred, operand| match operand {
            Operand::Stored(file, ..) => add(deferred, Source::Stored(file), shape_and_dtype(file), Axes::default()),
            Operand::Loaded(Stage { array, axes, .. }) => {
                add(deferred, Source::Loaded(array.clone()), (array.shape(), array.dtype()), axes.clone())
            }
        })?;
        let (chain, cells) = (&deferred.chain, deferred.chain.result().len());
        // Without cells there are no tiles, but the input may still be large.
        let is_empty = cells == 0;

        let (inputs, file) = (Vec::from_iter(sources.iter().map(Source::outer)), OnceLock::<Growing>::new());
        let growing = || file.get().expect("the file is made before the run");
        let output = Outer::Stored(Box::new(|region, cells| Ok(growing().write(region, cells)?)), false);
        let tiled = TiledRun::new(chain, device, &inputs, &output)?;
        let destination = destination(target, format);
        let may_be_whole = self.run.memory_limit.is_none() && (is_empty || tiled.fits_whole()?);
        let lean = if may_be_whole && !is_empty && destination.is_ok() { tiled.lean_tiling()? } else { None };
        if may_be_whole && lean.is_none() {
            return Ok(false);
        }
        let path = match destination {
            Ok(path) => path,
            Err(obstacle) => {
                self.refuse_limit(obstacle)?;
                tell(format_args!("note: the job may not fit {device}, and cannot go in tiles, since {obstacle}"));
                return Ok(false);
            }
        };

        self.steps.note(&Axes::default(), &shape);
        let loaded: u64 = sources.iter().map(Source::loaded_bytes).sum();
        let limit = self.run.memory_limit.map(|limit| {
            let refusal =
                || usage!("--with files that are not NPY or raw take {loaded} bytes, and the limit is {limit}");
            limit.checked_sub(loaded).ok_or_else(refusal)
        });
        let limit = limit.transpose()?;
        let tiling = (!is_empty).then(|| lean.map_or_else(|| tiled.tiling(limit), Ok)).transpose()?;
        let _ = file.set(Growing::new(path, format, &about, chain.shape(), chain.dtype())?);
        let meter = Meter::new(format!("Computing {}", path.display()));
        meter.expect(cells as u64);
        let tallies = match &tiling {
            Some(tiling) => tiled.run(tiling, &Default::default(), &meter.advancer())?,
            None => vec![Tally::default(); chain.nodes.len()],
        };
        drop((meter, output));
        file.into_inner().map(Growing::finish).transpose()?;

        for (facts, result, nodes) in &deferred.steps {
            let sum = nodes.clone().fold(Report::default(), |sum, node| sum.and(tallies[node].report));
            let is_whole = |node: usize| tallies[node].cells == chain.layout(node).len() as u64;
            let is_exact = nodes.clone().all(|node| is_whole(node) || tallies[node].report == Report::default());
            facts.warn(*result, sum, if is_exact { "" } else { "up to " });
        }
        super::note_raw(format, chain.dtype(), chain.shape());
        if let (Some(tiling), true) = (tiling, self.run.verbose) {
            crate::cli::tell_kernels(&tiling.kernels);
            let (count, bytes, seconds) =
                (tiling.count(), ByteSize(tiling.bytes() + loaded), start.elapsed().as_secs_f64());
            tell(format_args!(
                "{}: {count} tiles of shape {:?} in {bytes}, {seconds:.3} s",
                path.display(),
                tiling.tile
            ));
        }
        Ok(true)
    }
}

fn shape_and_dtype(file: &Stored) -> (&[usize], DType) {
    (&file.contents.shape, file.contents.encoding.dtype)
}

/// The file for the result, or why tiles cannot write it.
fn destination<'a>(target: &'a Target, format: Format) -> Result<&'a Path, &'static str> {
    let path = target.path.as_deref().filter(|path| Growing::takes(path, format));
    match target.preview {
        Some(_) => Err("--preview needs whole arrays"),
        None => path.ok_or("the result does not go to an NPY or raw file"),
    }
}

impl Source<'_> {
    fn outer(&self) -> Outer<'_, Failure> {
        match self {
            Self::Stored(file) => {
                Outer::Stored(Box::new(|region, cells| Ok(file.read_into(region, cells)?)), file.contents.is_fortran)
            }
            Self::Loaded(array) => Outer::Memory(array.view()),
        }
    }

    fn loaded_bytes(&self) -> u64 {
        if let Self::Loaded(array) = self { array.view().layout.bytes() as u64 } else { 0 }
    }
}
