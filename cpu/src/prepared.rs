//! A checked request, with everything that it needs loaded and allocated.

use crate::array::{Layout, Rows};
use crate::engine::{Loaded, Memory, threads};
use crate::error::ensure;
use crate::plan::{Job, Program};
use crate::{Device, Error, Result, View, ViewMut};
use rustencil_gpu::args::{LOSS_SLOT_WORDS, LOSS_SLOTS};
use std::fmt;

/// What did not fit an integer output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// Values that were saturated to the end of their type's range.
    pub clipped: u64,
    /// Values that wrapped around in element-wise arithmetic.
    pub wrapped: u64,
}

/// An operation that is ready to run any number of times, on any arrays with the layouts that it was prepared for.
///
/// ```
/// # use rustencil_link as _;
/// # use rustencil::*;
/// let device = Device::auto();
/// let input = device.upload(&[1u8, 2, 3], &[3])?;
/// let mut output = device.zeros(&[3], DType::U64)?;
/// let mut plan = Filter::sum(3).prepare(&input, &output)?;
/// plan.run(&[input.view()], &mut output)?;
/// assert_eq!(plan.finish()?.clipped, 0);
/// assert_eq!(output.to_vec::<u64>()?, [4, 6, 8]);
/// # Ok::<(), Error>(())
/// ```
pub struct Plan {
    device: Device,
    inputs: Vec<Layout>,
    output: Layout,
    work: Work,
}

enum Work {
    /// The job, and its losses so far.
    Threads(Box<Job>, [u64; 3]),
    /// The kernels, and their loss counters if the output is of integers.
    Kernels(Loaded, Option<Memory>),
}

const LOSS_WORDS: usize = LOSS_SLOTS * LOSS_SLOT_WORDS;

impl Plan {
    pub(crate) fn new(job: Job, inputs: &[View], output: View) -> Result<Self> {
        let (device, engine) = (output.device, output.device.engine());
        check_device(device, inputs)?;
        let work = match engine.limits() {
            None => Work::Threads(Box::new(job), [0; 3]),
            Some(limits) => {
                let losses = (!output.dtype().is_float()).then(|| engine.zeros(LOSS_WORDS * 8)).transpose()?;
                Work::Kernels(engine.load(Program::new(&job, limits)?)?, losses)
            }
        };
        Ok(Self {
            device: device.clone(),
            inputs: inputs.iter().map(|view| view.layout).collect(),
            output: output.layout,
            work,
        })
    }

    /// Starts the work: on a GPU it is only enqueued. `inputs` holds the arrays that `prepare` took, in their order.
    pub fn run<'a>(&mut self, inputs: &[View], output: impl Into<ViewMut<'a>>) -> Result<()> {
        let output = output.into().0;
        ensure!(inputs.len() == self.inputs.len(), "the plan takes {} inputs, not {}", self.inputs.len(), inputs.len());
        for (view, layout) in inputs.iter().zip(&self.inputs).chain([(&output, &self.output)]) {
            check_device(&self.device, &[*view])?;
            ensure!(view.layout == *layout, "the plan is for {}, not {}", describe(layout), describe(&view.layout));
        }
        // SAFETY: the layouts are the planned ones. The output is borrowed alone, so an input shares its cells only
        // in `Arithmetic::apply_in_place`, where each cell is read before it is written.
        unsafe {
            match &mut self.work {
                Work::Kernels(loaded, losses) => self.device.engine().run(loaded, inputs, output, losses.as_ref()),
                Work::Threads(job, losses) => {
                    let more = threads::run(job, inputs, output)?;
                    *losses = std::array::from_fn(|i| losses[i] + more[i]);
                    Ok(())
                }
            }
        }
    }

    /// Waits for the runs so far, and reports on those since the last call.
    pub fn finish(&mut self) -> Result<Report> {
        let engine = self.device.engine();
        let [nan, clipped, wrapped] = match &mut self.work {
            Work::Threads(_, losses) => std::mem::take(losses),
            Work::Kernels(_, None) => engine.synchronize().map(|()| [0; 3])?,
            Work::Kernels(_, Some(counters)) => {
                let mut words = [0u64; LOSS_WORDS];
                // SAFETY: the counters are as large as `words`, and are this plan's alone.
                unsafe {
                    engine.download(counters.address(), Rows::flat(size_of_val(&words)), words.as_mut_ptr().cast())?;
                    engine.clear(counters.address(), size_of_val(&words))?;
                }
                std::array::from_fn(|word| words.iter().skip(word).step_by(LOSS_SLOT_WORDS).sum())
            }
        };
        match nan {
            0 => Ok(Report { clipped, wrapped }),
            count => Err(Error::NanInIntegers { count, dtype: self.output.dtype }),
        }
    }

    pub(crate) fn run_once(mut self, inputs: &[View], output: ViewMut) -> Result<Report> {
        self.run(inputs, output)?;
        self.finish()
    }

    /// The device memory that the plan holds for results between its passes.
    pub fn workspace_bytes(&self) -> usize {
        self.program().map_or(0, |program| program.workspace_bytes)
    }

    /// The names of the kernels that a run launches.
    #[doc(hidden)]
    pub fn kernels(&self) -> Vec<&'static str> {
        self.program().iter().flat_map(|program| &program.launches).map(|launch| launch.entry.name).collect()
    }

    fn program(&self) -> Option<&Program> {
        if let Work::Kernels(loaded, _) = &self.work { Some(&loaded.program) } else { None }
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Plan on {} for {}, with kernels {:?}", self.device, describe(&self.output), self.kernels())
    }
}

fn check_device(device: &Device, views: &[View]) -> Result<()> {
    for view in views {
        ensure!(
            view.device.shares_memory_with(device),
            "an array is on {} and the work is on {device}; all must come from one Device or its clones",
            view.device
        );
    }
    Ok(())
}

fn describe(layout: &Layout) -> String {
    format!("{} of shape {:?} and strides {:?}", layout.dtype, layout.shape(), layout.strides())
}
