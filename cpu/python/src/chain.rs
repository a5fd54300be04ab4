//! A chain, with the plans that it has been prepared for.

use crate::devices::{self, Place};
use crate::lent::{self, Layout, Lent};
use crate::raise;
use crate::request::{self, Step};
use pyo3::exceptions::{PyException, PyTypeError, PyValueError};
use pyo3::prelude::*;
use rustencil::{DType, Device, Error, Plan, Result, Tiles, View};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

pyo3::create_exception!(_native, Overlap, PyValueError, "The output shares memory with the input.");

/// An array's shape, and its type as a letter and a number of bits.
type Described = (Vec<usize>, (char, usize));
/// A start and a stop for each axis.
type Ranges<T> = Vec<(T, T)>;
/// The shapes of the whole inputs, and the box of the result that is wanted.
type Part = (Vec<Vec<usize>>, Ranges<usize>);

/// It holds no workspace, so all threads and streams share it.
struct Prepared {
    place: Place,
    /// With whether each holds bools.
    sources: Vec<(Layout, bool)>,
    target: Layout,
    part: Option<Part>,
    plan: Plan,
    /// A graph has captured it, and so it is never freed.
    captured: AtomicBool,
}

#[pyclass(frozen, module = "rustencil._native")]
pub struct Chain {
    steps: Vec<Step>,
    /// Of 0 and 1, it makes only 0 and 1.
    #[pyo3(get)]
    keeps_bools: bool,
    /// It makes only 0 and 1, whatever its inputs.
    makes_bools: bool,
    plans: Mutex<VecDeque<Arc<Prepared>>>,
    /// A program that meets ever new shapes keeps only so many of the latest plans.
    most_plans: usize,
}

fn ranges(ends: &Ranges<usize>) -> Vec<Range<usize>> {
    ends.iter().map(|&(start, stop)| start..stop).collect()
}

fn typed(inputs: &[Described]) -> PyResult<Vec<(&[usize], DType)>> {
    inputs.iter().map(|(shape, (kind, bits))| Ok((&shape[..], lent::dtype(*kind, *bits)?))).collect()
}

fn views<'a>(arrays: &'a [Lent], device: &'a Device) -> Result<Vec<View<'a>>> {
    arrays.iter().map(|array| array.view(device)).collect()
}

fn are_bools(arrays: &[Lent]) -> bool {
    arrays.iter().all(|array| array.is_bool)
}

#[pymethods]
impl Chain {
    #[new]
    fn new(steps: Vec<Step>, most_plans: usize) -> Self {
        let [makes_bools, keeps_bools] = [false, true].map(|of_bools| request::gives_mask(&steps, of_bools));
        Self { keeps_bools, makes_bools, steps, plans: Mutex::default(), most_plans }
    }

    /// Its type is the default one.
    fn result(&self, inputs: Vec<Described>) -> PyResult<Described> {
        let (shape, dtype) = request::chain(&self.steps, false)?.output(&typed(&inputs)?).map_err(raise)?;
        Ok((shape, (dtype.name().chars().next().unwrap_or_default(), 8 * dtype.bytes())))
    }

    /// For each box of a result of this type, the box of each input that it depends on.
    fn needs(
        &self,
        inputs: Vec<Described>,
        dtype: (char, usize),
        boxes: Vec<Ranges<usize>>,
    ) -> PyResult<Vec<Vec<Ranges<isize>>>> {
        let chain = request::chain(&self.steps, false)?.dtype(lent::dtype(dtype.0, dtype.1)?);
        let chain = chain.check(&typed(&inputs)?).map_err(raise)?;
        let ends = |ranges: Vec<Range<isize>>| ranges.into_iter().map(|range| (range.start, range.end)).collect();
        boxes.iter().map(|own| Ok(chain.needs(&ranges(own)).map_err(raise)?.into_iter().map(ends).collect())).collect()
    }

    /// Enqueues the chain. If a workspace is needed, `allocate` lends so many bytes on `device`.
    #[expect(clippy::too_many_arguments, reason = "Python passes them quickest one by one")]
    fn run(
        &self,
        sources: Vec<Lent>,
        target: Lent,
        stream: usize,
        waits: bool,
        allocate: &Bound<PyAny>,
        device: &Bound<PyAny>,
        part: Option<Part>,
    ) -> PyResult<()> {
        self.check_target(&sources, &target)?;
        let (py, prepared) = (allocate.py(), self.prepared(allocate.py(), &sources, &target, part)?);
        let bytes = prepared.plan.workspace_bytes();
        let workspace: PyResult<Option<Lent>> =
            (bytes > 0).then(|| allocate.call1((bytes, device))?.extract()).transpose();
        // With no memory for its faster kernels, the plan may do without.
        let (workspace, refusal) = workspace.map_or_else(|error| (None, Some(error)), |workspace| (workspace, None));
        if let Some(error) = refusal.as_ref().filter(|error| !error.is_instance_of::<PyException>(py)) {
            return Err(error.clone_ref(py));
        }
        let is_apart = devices::with(py, prepared.place, stream, |_, device| {
            let (inputs, output) = (views(&sources, device)?, target.view_mut(device)?);
            if inputs.iter().any(|input| input.shared_bytes(&output.view()) > 0) {
                return Ok(false);
            }
            if device.is_capturing()? && !prepared.captured.swap(true, Ordering::Relaxed) {
                std::mem::forget(prepared.clone());
            }
            let workspace = workspace.as_ref().map(|workspace| workspace.view_mut(device)).transpose()?;
            prepared.plan.run_with(&inputs, output, workspace)?;
            waits.then(|| device.synchronize()).transpose().map(|_| true)
        })
        .map_err(|error| refusal.filter(|_| error.is_instance_of::<PyException>(py)).unwrap_or(error))?;
        if is_apart { Ok(()) } else { Err(Overlap::new_err(())) }
    }

    /// Streams arrays of the host through a GPU, or else through the CPU, a tile at a time.
    fn run_in_tiles(&self, py: Python, sources: Vec<Lent>, target: Lent, gpu: Option<u32>) -> PyResult<()> {
        self.check_target(&sources, &target)?;
        let chain = request::chain(&self.steps, are_bools(&sources))?;
        let is_apart = devices::with(py, Place::Host, 0, |host, _| {
            let (inputs, output) = (views(&sources, host)?, target.view_mut(host)?);
            if inputs.iter().any(|input| input.shared_bytes(&output.view()) > 0) {
                return Ok(false);
            }
            let tiles = gpu.map(devices::gpu).transpose()?.map_or_else(|| Tiles::new(host), |(_, tiles)| tiles);
            match tiles.apply_chain_into(&chain, &inputs, output) {
                // As in `run`, NaN has become 0.
                Ok(_) | Err(Error::NanInIntegers { .. }) => Ok(true),
                Err(error) => Err(error),
            }
        })?;
        if is_apart { Ok(()) } else { Err(Overlap::new_err(())) }
    }
}

impl Chain {
    fn check_target(&self, sources: &[Lent], target: &Lent) -> PyResult<()> {
        match !target.is_bool || self.makes_bools || (self.keeps_bools && are_bools(sources)) {
            true => Ok(()),
            false => Err(PyTypeError::new_err("this result is not of bool; choose its type, as in output=float")),
        }
    }

    fn prepared(&self, py: Python, sources: &[Lent], target: &Lent, part: Option<Part>) -> PyResult<Arc<Prepared>> {
        // It is locked only with the interpreter attached, so no thread holds it at a fork.
        let plans = || self.plans.lock().unwrap_or_else(PoisonError::into_inner);
        let place = sources.first().unwrap_or(target).place;
        let layouts = || sources.iter().map(|source| (source.layout, source.is_bool));
        let is_same = |own: &&Arc<Prepared>| {
            (own.place, &own.target, &own.part) == (place, &target.layout, &part)
                && layouts().eq(own.sources.iter().copied())
        };
        if let Some(found) = plans().iter().find(is_same) {
            return Ok(found.clone());
        }
        let chain = request::chain(&self.steps, are_bools(sources))?;
        let plan = devices::with(py, place, 0, |own, _| {
            let (inputs, output) = (views(sources, own)?, target.view(own)?);
            let Some((shapes, wanted)) = &part else { return chain.prepare_without_workspace(&inputs, output) };
            let wholes = Vec::from_iter(shapes.iter().zip(&inputs).map(|(shape, input)| (&shape[..], input.dtype())));
            chain.dtype(output.dtype()).check(&wholes)?.prepare_part_without_workspace(&ranges(wanted), &inputs, output)
        })?;
        let (sources, target) = (layouts().collect(), target.layout);
        let prepared = Arc::new(Prepared { place, sources, target, part, plan, captured: false.into() });
        let oldest = {
            let mut plans = plans();
            plans.push_front(prepared.clone());
            (plans.len() > self.most_plans).then(|| plans.pop_back())
        };
        if let Some(oldest) = oldest {
            free(oldest);
        }
        Ok(prepared)
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        free(std::mem::take(&mut self.plans));
    }
}

/// Freeing a plan waits for its queued runs, which may be behind a callback that needs the interpreter.
fn free(plans: impl Send) {
    Python::try_attach(|py| py.detach(|| drop(plans)));
}
