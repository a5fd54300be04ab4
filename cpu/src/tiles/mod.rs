//! Work on arrays that a device cannot hold, a tile at a time.
//!
//! A [`Pipeline`] says what is to be computed. A `Cut` divides its result into tiles, a `Script` works out what one
//! tile needs, and a `Lane` carries that out. Each filter runs on a [`Part`](crate::Part), so no bit changes.

mod cut;
mod ends;
mod flow;
mod lane;
mod pipeline;
mod region;
mod script;

pub(crate) use ends::Outer;
pub(crate) use flow::{Flow, Tally};
pub(crate) use pipeline::Pipeline;

use crate::error::ensure;
use crate::{Device, Error, Filter, Report, Result, View, ViewMut};

/// Streams a host array of any size through a device, in tiles with halos. The result equals the untiled one to the bit.
///
/// On a GPU, one tile is uploaded while others are filtered and downloaded. That is fastest for page-locked arrays,
/// such as those of [`Device::pinned`]; others pass through buffers that are.
///
/// ```
/// # use rustencil_link as _;
/// # use rustencil::*;
/// let device = Device::auto();
/// let mut image = device.pinned(&[2000, 1000], DType::F32)?;
/// image.as_mut_slice::<f32>()?[0] = 9.0;
/// let mut result = device.pinned(image.shape(), DType::F32)?;
/// let chain = [Filter::mean(3).mode(Mode::Wrap), Filter::max(3)];
/// Tiles::new(&device).memory_limit(4 << 20).apply_into(&chain, &image, &mut result)?;
/// assert_eq!(result.as_slice::<f32>()?.last(), Some(&1.0));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Tiles {
    device: Device,
    limit_bytes: Option<u64>,
}

impl Tiles {
    /// The work is done on this device, in the memory that is free there.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), limit_bytes: None }
    }

    /// The most working memory, on the device and the host together. The caller's two arrays do not count.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.limit_bytes = Some(bytes);
        self
    }

    /// Applies the filters in turn, as [`Filter::apply`] would, and the last one as [`Filter::apply_into`] would. Both
    /// arrays are on the host, and apart.
    ///
    /// The counts of what was lost are exact for the last filter. A cell that an earlier one lost counts once for each
    /// tile whose halo holds it.
    pub fn apply_into<'a, 'b>(
        &self,
        filters: &[Filter],
        input: impl Into<View<'a>>,
        output: impl Into<ViewMut<'b>>,
    ) -> Result<Report> {
        let (input, output) = (input.into(), output.into().0);
        for view in [input, output] {
            ensure!(view.device.gpu().is_none(), "tiles work from and to the host, and an array is on {}", view.device);
        }
        ensure!(input.shared_bytes(&output) == 0, "the output overlaps the input, which later tiles still need");
        let Some((last, earlier)) = filters.split_last() else {
            return Err(Error::Invalid("tiles need at least one filter".into()));
        };
        let mut pipeline = Pipeline::new(&self.device);
        let mut node = pipeline.source(input.shape(), input.dtype())?;
        for filter in earlier {
            let (shape, dtype) = filter.output(pipeline.describe(node))?;
            node = pipeline.filter(filter, node, &shape, dtype)?;
        }
        pipeline.filter(last, node, output.shape(), output.dtype())?;
        if output.layout.len() == 0 {
            return Ok(Report::default());
        }
        let (inputs, output) = ([Outer::<Error>::Memory(input)], Outer::Memory(output));
        let flow = Flow::new(&pipeline, &inputs, &output)?;
        let tallies = flow.run(&flow.cut(self.limit_bytes)?, &|_| ())?;
        Ok(tallies.iter().fold(Report::default(), |sum, tally| sum.and(tally.report)))
    }
}
