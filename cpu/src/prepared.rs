//! A checked request, with everything that it needs loaded and allocated.

use crate::array::{Layout, Rows};
use crate::engine::{Loaded, Memory, threads};
use crate::error::ensure;
use crate::plan::{Job, Program};
use crate::{Array, Device, Error, Result, View, ViewMut};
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
    element_wise: bool,
    work: Work,
}

enum Work {
    /// The job, and its losses so far.
    Threads(Box<Job>, [u64; 3]),
    /// The kernels, and their loss counters if the output is of integers.
    Kernels(Loaded, Option<Memory>),
    /// Plans that run in turn, and the arrays between them.
    Sequence(Vec<Link>, Vec<Array>),
}

/// One plan of a sequence, and its inputs: 0 is the sequence's own, and `i + 1` is the result of link `i`.
pub(crate) type Link = (Plan, Vec<usize>);

const LOSS_WORDS: usize = LOSS_SLOTS * LOSS_SLOT_WORDS;

impl Plan {
    pub(crate) fn new(job: Job, inputs: &[View], output: View) -> Result<Self> {
        let (device, engine) = (output.device, output.device.engine());
        check_device(device, inputs)?;
        let element_wise = matches!(job, Job::Cells(_));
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
            element_wise,
            work,
        })
    }

    /// Every link but the last writes to its array in `results`.
    pub(crate) fn sequence(links: Vec<Link>, results: Vec<Array>, input: View, output: View) -> Self {
        Self {
            device: output.device.clone(),
            inputs: vec![input.layout],
            output: output.layout,
            element_wise: false,
            work: Work::Sequence(links, results),
        }
    }

    /// Starts the work: on a GPU it is only enqueued. `inputs` holds the arrays that `prepare` took, in their order.
    pub fn run<'a>(&mut self, inputs: &[View], output: impl Into<ViewMut<'a>>) -> Result<()> {
        let output = output.into().0;
        ensure!(inputs.len() == self.inputs.len(), "the plan takes {} inputs, not {}", self.inputs.len(), inputs.len());
        for (view, layout) in inputs.iter().zip(&self.inputs).chain([(&output, &self.output)]) {
            check_device(&self.device, &[*view])?;
            ensure!(view.layout == *layout, "the plan is for {}, not {}", describe(layout), describe(&view.layout));
        }
        for input in inputs {
            let (read, written) = (input.layout.extent(input.address), output.layout.extent(output.address));
            let in_place = self.element_wise && (input.address, input.layout) == (output.address, output.layout);
            let shared = read.end.min(written.end).saturating_sub(read.start.max(written.start));
            ensure!(
                shared == 0 || in_place,
                "the output overlaps an input by {shared} bytes; only element-wise work may be in place"
            );
        }
        // SAFETY: the layouts are the planned ones, and the output is borrowed alone. In place, each cell is read
        // before it is written.
        unsafe {
            match &mut self.work {
                Work::Kernels(loaded, losses) => self.device.engine().run(loaded, inputs, output, losses.as_ref()),
                Work::Sequence(links, results) => {
                    let arrays: Vec<View> =
                        inputs.iter().copied().chain(results.iter().map(Array::view)).chain([output]).collect();
                    links.iter_mut().zip(&arrays[1..]).try_for_each(|((plan, inputs), &output)| {
                        plan.run(&inputs.iter().map(|&input| arrays[input]).collect::<Vec<_>>(), ViewMut(output))
                    })
                }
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
            Work::Sequence(links, _) => {
                let reports: Vec<_> = links.iter_mut().map(|link| link.0.finish()).collect();
                return reports.into_iter().try_fold(Report::default(), |sum, report| {
                    report.map(|Report { clipped, wrapped }| Report {
                        clipped: sum.clipped + clipped,
                        wrapped: sum.wrapped + wrapped,
                    })
                });
            }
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
        match &self.work {
            Work::Threads(..) => 0,
            Work::Kernels(loaded, _) => loaded.program.workspace_bytes,
            Work::Sequence(links, results) => {
                let between = results.iter().map(|array| array.view().layout.len() * array.dtype().bytes());
                between.chain(links.iter().map(|link| link.0.workspace_bytes())).sum()
            }
        }
    }

    /// The names of the kernels that a run launches.
    #[doc(hidden)]
    pub fn kernels(&self) -> Vec<&'static str> {
        match &self.work {
            Work::Threads(..) => Vec::new(),
            Work::Kernels(loaded, _) => loaded.program.launches.iter().map(|launch| launch.entry.name).collect(),
            Work::Sequence(links, _) => links.iter().flat_map(|link| link.0.kernels()).collect(),
        }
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

#[cfg(test)]
mod tests {
    use crate::{DType, Device, Filter, ViewMut};

    /// Borrowing rules this out for a caller, so the views are forged.
    #[test]
    fn an_output_that_overlaps_the_input_is_refused() {
        let array = Device::cpu().zeros(&[9], DType::F32).unwrap();
        let [input, output] = [0..5, 4..9].map(|range| array.view().slice(0, range).unwrap());
        for (output, bytes) in [(output, 4), (input, 20)] {
            let error = Filter::mean(3).apply_into(input, ViewMut(output)).unwrap_err();
            assert!(error.to_string().contains(&format!("overlaps an input by {bytes} bytes")), "{error}");
        }
    }
}
