//! A checked request, with everything that it needs loaded and allocated.

use crate::array::{Layout, Rows};
use crate::engine::{Loaded, Memory, threads};
use crate::error::ensure;
use crate::place::{Base, Place};
use crate::plan::{Job, Program};
use crate::{Device, Error, PlannedKernel, Report, Result, View, ViewMut};
use rustencil_gpu::args::{LOSS_SLOT_WORDS, LOSS_SLOTS};
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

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
    workspace_bytes: usize,
    /// Without one, each run brings its own.
    workspace: Option<Memory>,
}

enum Work {
    /// The job, and its losses so far.
    Threads(Box<Job>, [AtomicU64; 3]),
    /// The kernels, and their loss counters if the output is of integers.
    Kernels(Loaded, Option<Memory>),
    /// Plans that run in turn, and the workspace that the arrays between them take. The plans' own follows that.
    Sequence(Vec<Link>, usize),
}

/// One plan of a sequence, and its arrays.
pub(crate) struct Link {
    plan: Plan,
    inputs: Vec<Place>,
    output: Place,
}

impl Link {
    pub fn new(job: Job, inputs: Vec<Place>, output: Place, device: &Device) -> Result<Self> {
        let plan = Plan::of_layouts(job, inputs.iter().map(|place| place.layout).collect(), output.layout, device)?;
        Ok(Self { plan, inputs, output })
    }
}

const LOSS_WORDS: usize = LOSS_SLOTS * LOSS_SLOT_WORDS;
/// The widest access of a kernel.
const WORKSPACE_ALIGNMENT: u64 = 16;

impl Plan {
    /// It has no workspace yet.
    pub(crate) fn new(job: Job, inputs: &[View], output: View) -> Result<Self> {
        check_device(output.device, inputs)?;
        Self::of_layouts(job, inputs.iter().map(|view| view.layout).collect(), output.layout, output.device)
    }

    fn of_layouts(job: Job, inputs: Vec<Layout>, output: Layout, device: &Device) -> Result<Self> {
        let (engine, element_wise) = (device.engine(), matches!(&job, Job::Cells(job) if job.next.is_none()));
        let work = match engine.limits() {
            None => Work::Threads(Box::new(job), Default::default()),
            Some(limits) => {
                let losses = (!output.dtype.is_float()).then(|| engine.constant(&[0; LOSS_WORDS * 8])).transpose()?;
                Work::Kernels(engine.load(Program::new(&job, limits)?)?, losses)
            }
        };
        Ok(Self {
            device: device.clone(),
            inputs,
            output,
            element_wise,
            workspace_bytes: if let Work::Kernels(loaded, _) = &work { loaded.program.workspace_bytes } else { 0 },
            workspace: None,
            work,
        })
    }

    /// Turns a plan with no workspace to another job with the same type of result. It keeps the losses so far, and
    /// as a rule neither allocates nor frees.
    pub(crate) fn retarget(&mut self, job: Job, inputs: &[View], output: View) -> Result<()> {
        let engine = self.device.engine();
        match (&mut self.work, engine.limits()) {
            (Work::Threads(old, _), _) => **old = job,
            (Work::Kernels(loaded, _), Some(limits)) => {
                *loaded = engine.load_beside(loaded, Program::new(&job, limits)?)?;
                self.workspace_bytes = loaded.program.workspace_bytes;
            }
            _ => unreachable!("a plan of one job is no sequence"),
        }
        (self.inputs, self.output) = (inputs.iter().map(|view| view.layout).collect(), output.layout);
        Ok(())
    }

    /// The links' places lie in these arrays, or in the first `array_bytes` of the workspace. It has no workspace yet.
    pub(crate) fn sequence(links: Vec<Link>, array_bytes: usize, inputs: &[View], output: View) -> Result<Self> {
        check_device(output.device, inputs)?;
        let own_bytes = links.iter().map(|link| link.plan.workspace_bytes).max().unwrap_or(0);
        Ok(Self {
            device: output.device.clone(),
            inputs: inputs.iter().map(|view| view.layout).collect(),
            output: output.layout,
            element_wise: matches!(&links[..], [only] if only.plan.element_wise),
            work: Work::Sequence(links, array_bytes),
            workspace_bytes: array_bytes.saturating_add(own_bytes),
            workspace: None,
        })
    }

    /// With no room for the workspace of its faster kernels, the plan does without.
    pub(crate) fn with_workspace(self) -> Result<Self> {
        let (engine, least) = (self.device.engine(), self.least_workspace_bytes());
        match (self.workspace_bytes > 0).then(|| engine.allocate(self.workspace_bytes)).transpose() {
            Err(Error::OutOfMemory { .. }) if least < self.workspace_bytes => {
                Self { workspace_bytes: least, ..self }.with_workspace()
            }
            workspace => Ok(Self { workspace: workspace?, ..self }),
        }
    }

    fn least_workspace_bytes(&self) -> usize {
        match &self.work {
            Work::Kernels(loaded, _) => loaded.program.within(0).workspace_bytes.min(self.workspace_bytes),
            Work::Sequence(links, array_bytes) => array_bytes
                .saturating_add(links.iter().map(|link| link.plan.least_workspace_bytes()).max().unwrap_or(0)),
            Work::Threads(..) => 0,
        }
    }

    /// Starts the work. `inputs` holds the arrays that `prepare` took, in their order, or others of their layouts.
    ///
    /// On a GPU it only enqueues kernels, so a CUDA graph can capture it. The plan must then outlive the graph. The
    /// exception is a run on a buffer of `cust`, which is waited for unless it is captured.
    pub fn run<'a>(&mut self, inputs: &[View], output: impl Into<ViewMut<'a>>) -> Result<()> {
        let (output, bytes) = (output.into().0, self.workspace_bytes);
        check_device(&self.device, &[output])?;
        let workspace = self.workspace.as_ref().map_or((0, 0), |memory| (memory.address(), bytes));
        ensure!(
            workspace.1 >= self.least_workspace_bytes(),
            "the plan has no workspace; run it with one of {bytes} bytes"
        );
        self.check(inputs, output)?;
        // SAFETY: the arrays are checked, and the output and the plan's workspace are borrowed alone.
        let started = unsafe { self.start(inputs, output, workspace) };
        started.and(wait_if_needed(output.device, inputs.iter().chain([&output])))
    }

    /// As [`Self::run`], with the caller's workspace, so that any number of threads and streams can share the plan.
    ///
    /// The work goes to the stream of the arrays' device, which is the plan's or comes from it by [`Device::with_stream`].
    /// The workspace is any array of that device with no gaps that has [`Self::workspace_bytes`], and is aligned to 16
    /// bytes. If that is 0, there need be none. Wait for other streams before finishing the plan. Dropping it waits
    /// for those that still use its memory.
    ///
    /// Some of the workspace may only serve faster kernels: a copy of an array in another layout, or the sorted cells of a
    /// large median. A run that has no room for that takes slower kernels, and the first such run loads them.
    ///
    /// ```
    /// # use rustencil_link as _;
    /// # use rustencil::*;
    /// let device = Device::auto();
    /// let (input, mut output) = (device.upload(&[1u8, 9, 1, 1], &[4])?, device.zeros(&[4], DType::U8)?);
    /// let plan = Filter::tophat(3).prepare_without_workspace(&input, &output)?;
    /// let mut workspace = device.zeros(&[plan.workspace_bytes()], DType::U8)?;
    /// plan.run_with(&[input.view()], &mut output, Some(workspace.view_mut()))?;
    /// assert_eq!(output.to_vec::<u8>()?, [0, 8, 0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn run_with<'a>(
        &self,
        inputs: &[View],
        output: impl Into<ViewMut<'a>>,
        workspace: Option<ViewMut>,
    ) -> Result<()> {
        let (output, needed) = (output.into().0, self.workspace_bytes);
        ensure!(
            output.device.engine().family() == self.device.engine().family(),
            "the plan is for {}, and the output is on {}, which was opened apart from it",
            self.device,
            output.device
        );
        self.check(inputs, output)?;
        let workspace = workspace.map(|workspace| workspace.0).filter(|_| needed > 0);
        let rows = workspace.and_then(|workspace| workspace.layout.rows()).filter(|rows| rows.count == 1);
        let bytes = rows.map_or(0, |rows| rows.bytes);
        ensure!(
            bytes >= self.least_workspace_bytes(),
            "the plan needs a workspace of {needed} bytes with no gaps, and was given {bytes}"
        );
        if let Some(workspace) = workspace {
            check_device(output.device, &[workspace])?;
            ensure!(workspace.address % WORKSPACE_ALIGNMENT == 0, "the workspace is not aligned to 16 bytes");
            let is_apart = inputs.iter().chain([&output]).all(|array| array.shared_bytes(&workspace) == 0);
            ensure!(is_apart, "the workspace overlaps an input or the output");
        }
        // SAFETY: the arrays and the workspace are checked, and those that are written are borrowed alone.
        let started =
            unsafe { self.start(inputs, output, (workspace.map_or(0, |workspace| workspace.address), bytes)) };
        started.and(wait_if_needed(output.device, inputs.iter().chain([&output]).chain(&workspace)))
    }

    fn check(&self, inputs: &[View], output: View) -> Result<()> {
        ensure!(inputs.len() == self.inputs.len(), "the plan takes {} inputs, not {}", self.inputs.len(), inputs.len());
        check_device(output.device, inputs)?;
        for (view, layout) in inputs.iter().zip(&self.inputs).chain([(&output, &self.output)]) {
            ensure!(view.layout == *layout, "the plan is for {}, not {}", describe(layout), describe(&view.layout));
        }
        for input in inputs {
            let in_place = self.element_wise && (input.address, input.layout) == (output.address, output.layout);
            let shared = input.shared_bytes(&output);
            ensure!(
                shared == 0 || in_place,
                "the output overlaps an input by {shared} bytes; only element-wise work may be in place"
            );
        }
        Ok(())
    }

    /// # Safety
    /// The arrays have passed [`Self::check`], and are of the plan's family of devices. `workspace` is the address
    /// and size of enough bytes there, apart from them. No other thread is using those or the output.
    unsafe fn start(&self, inputs: &[View], output: View, (workspace, bytes): (u64, usize)) -> Result<()> {
        // SAFETY: passed on to the caller. In place, each cell is read before it is written.
        unsafe {
            match &self.work {
                Work::Kernels(loaded, losses) => {
                    // The emulator also takes the CPU's arrays.
                    let device = if output.device.gpu().is_some() { output.device } else { &self.device };
                    let loaded = self.device.engine().within(loaded, bytes)?;
                    let started = device.engine().run(loaded, inputs, output, workspace, losses.as_ref());
                    // Also after a failure, since earlier launches may be queued.
                    started.and(device.engine().keep(loaded, losses.as_ref()))
                }
                Work::Sequence(links, array_bytes) => {
                    let view = |place: &Place| {
                        let start = match place.base {
                            Base::Input(index) => inputs[index].address,
                            Base::Output => output.address,
                            Base::Workspace => workspace,
                        };
                        View {
                            address: start.wrapping_add_signed(place.offset_bytes as i64),
                            layout: place.layout,
                            ..output
                        }
                    };
                    let rest = (workspace + *array_bytes as u64, bytes - array_bytes);
                    links.iter().try_for_each(|link| {
                        // A job has one to three inputs.
                        let inputs = [0, 1, 2].map(|index| view(&link.inputs[index.min(link.inputs.len() - 1)]));
                        link.plan.start(&inputs[..link.inputs.len()], view(&link.output), rest)
                    })
                }
                Work::Threads(job, losses) => {
                    for (total, more) in losses.iter().zip(threads::run(job, inputs, output)?) {
                        total.fetch_add(more, Ordering::Relaxed);
                    }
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
                let reports: Vec<_> = links.iter_mut().map(|link| link.plan.finish()).collect();
                return reports
                    .into_iter()
                    .try_fold(Report::default(), |sum, report| report.map(|report| sum.and(report)));
            }
            Work::Threads(_, losses) => std::mem::take(losses).map(AtomicU64::into_inner),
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
        self.device.engine().check_can_wait()?;
        self.run(inputs, output)?;
        self.finish()
    }

    /// The device memory that a run needs for results between its passes.
    pub fn workspace_bytes(&self) -> usize {
        self.workspace_bytes
    }

    /// The kernels that a run launches, in their order. The CPU engine has none.
    ///
    /// ```
    /// # use rustencil_link as _;
    /// # use rustencil::*;
    /// let device = Device::auto();
    /// let (input, output) = (device.zeros(&[90, 120], DType::I16)?, device.zeros(&[90, 120], DType::I16)?);
    /// for kernel in Filter::gaussian(2.0).prepare(&input, &output)?.explain() {
    ///     assert_eq!(kernel.general_because(), None, "{kernel}");
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    pub fn explain(&self) -> Vec<PlannedKernel> {
        self.explain_within(self.workspace_bytes)
    }

    fn explain_within(&self, workspace_bytes: usize) -> Vec<PlannedKernel> {
        match &self.work {
            Work::Threads(..) => Vec::new(),
            Work::Kernels(loaded, _) => {
                loaded.program.within(workspace_bytes).launches.iter().map(PlannedKernel::of).collect()
            }
            Work::Sequence(links, array_bytes) => {
                links.iter().flat_map(|link| link.plan.explain_within(workspace_bytes - array_bytes)).collect()
            }
        }
    }

    /// The names of those kernels.
    #[doc(hidden)]
    pub fn kernels(&self) -> Vec<&'static str> {
        self.explain().iter().map(PlannedKernel::name).collect()
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Plan on {} for {}, with kernels {:?}", self.device, describe(&self.output), self.kernels())
    }
}

/// Capturing and launching a graph is unsafe code, which answers for the memory that the graph uses.
fn wait_if_needed<'a>(device: &Device, mut views: impl Iterator<Item = &'a View<'a>>) -> Result<()> {
    if views.any(|view| view.needs_wait) && !device.is_capturing()? { device.synchronize() } else { Ok(()) }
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
