//! Work on arrays that a device cannot hold, a tile at a time.
//!
//! A `Tiling` divides a chain's result into tiles, a `TileProgram` works out what one tile needs, and a `Lane` carries
//! that out. Each filter runs on a [`Part`](crate::Part), so no bit changes.

mod ends;
mod lane;
mod program;
mod run;
mod staging;
mod tiling;

pub(crate) use ends::Outer;
#[cfg(feature = "cli")]
pub(crate) use lane::Tally;
pub(crate) use run::TiledRun;

use crate::error::ensure;
use crate::plan::check_output;
use crate::{Chain, CheckedChain, Device, Error, Filter, Report, Result, View, ViewMut};
use staging::Staging;
use std::sync::Arc;

/// Streams a host array of any size through a device, in tiles with halos. The result equals the untiled one to the bit.
///
/// On a GPU, one tile is uploaded while others are filtered and downloaded. That is fastest for page-locked arrays,
/// such as those of [`Device::pinned`]; others pass through buffers that are. It keeps up to 144 MiB of those for the
/// next call on arrays of the same size.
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
    staging: Arc<Staging>,
}

impl Tiles {
    /// The work is done on this device, in the memory that is free there.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), limit_bytes: None, staging: Arc::default() }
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
        let Some((last, earlier)) = filters.split_last() else {
            return Err(Error::Invalid("tiles need at least one filter".into()));
        };
        let mut chain = CheckedChain::new();
        let mut node = chain.add_input(input.shape(), input.dtype())?;
        for filter in earlier {
            let dtype = filter.dtype.unwrap_or_else(|| filter.kind.default_dtype(chain.dtype()));
            node = chain.add_filter(filter, node, dtype)?;
        }
        chain.add_filter(last, node, output.dtype())?;
        check_output(&output.layout, chain.shape(), last.dtype)?;
        self.run(&chain, &[input], output)
    }

    /// Does what [`Chain::apply_into`] would. The arrays are on the host, and the output is apart from the inputs. What
    /// was lost is counted as in [`Self::apply_into`].
    ///
    /// ```
    /// # use rustencil_link as _;
    /// # use rustencil::*;
    /// let image = Device::cpu().upload(&[1u8, 5, 1, 1], &[4])?;
    /// let mut result = Device::cpu().zeros(&[4], DType::U8)?;
    /// let details = Chain::input(0).saturating_sub(Chain::from(Filter::median(3)));
    /// Tiles::new(&Device::auto()).apply_chain_into(&details, &[image.view()], &mut result)?;
    /// assert_eq!(result.to_vec::<u8>()?, [0, 4, 0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn apply_chain_into<'a>(
        &self,
        chain: &Chain,
        inputs: &[View],
        output: impl Into<ViewMut<'a>>,
    ) -> Result<Report> {
        let output = output.into().0;
        self.run(&chain.check_arrays(inputs, Some(output))?, inputs, output)
    }

    /// The output is borrowed alone.
    fn run(&self, chain: &CheckedChain, inputs: &[View], output: View) -> Result<Report> {
        for view in inputs.iter().chain([&output]) {
            ensure!(view.device.gpu().is_none(), "tiles work from and to the host, and an array is on {}", view.device);
        }
        let is_apart = inputs.iter().all(|input| input.shared_bytes(&output) == 0);
        ensure!(is_apart, "the output overlaps the input, which later tiles still need");
        if output.layout.len() == 0 {
            return Ok(Report::default());
        }
        let (inputs, output) =
            (Vec::from_iter(inputs.iter().copied().map(Outer::<Error>::Memory)), Outer::Memory(output));
        let tiled = TiledRun::new(chain, &self.device, &inputs, &output)?;
        let tallies = tiled.run(&tiled.tiling(self.limit_bytes)?, &self.staging, &|_| ())?;
        Ok(tallies.iter().fold(Report::default(), |sum, tally| sum.and(tally.report)))
    }
}
