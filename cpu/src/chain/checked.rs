//! A chain in which every array has its shape and type, and every step is one job. It holds no cells.

use super::region::{self, Reach, Region};
use crate::arithmetic::CellWork;
use crate::array::Layout;
use crate::error::ensure;
use crate::plan::Job;
use crate::{DType, Filter, Mode, Result};
use std::fmt;
use std::ops::Range;

/// A [`Chain`](crate::Chain) that has been checked against the shapes and types of its inputs.
///
/// It is for programs that cut a large array into pieces themselves. The results equal those of the whole, to the bit.
///
/// ```
/// # use rustencil_link as _;
/// # use rustencil::*;
/// let chain = Chain::input(0).then(Filter::max(3)).then(Filter::sum(3)).check(&[(&[1000], DType::U8)])?;
/// assert_eq!((chain.dtype(), chain.halo()), (DType::U64, vec![[2, 2]]));
///
/// let wanted = [500..502];
/// assert_eq!(chain.needs(&wanted)?, [[498..504]]);
/// let device = Device::auto();
/// let (piece, mut result) = (device.upload(&[9u8, 0, 0, 0, 0, 1], &[6])?, device.zeros(&[2], DType::U64)?);
/// chain.prepare_part(&wanted, &[piece.view()], &result)?.run(&[piece.view()], &mut result)?;
/// assert_eq!(result.to_vec::<u64>()?, [9, 1]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct CheckedChain {
    /// The last is the result, and is not an input.
    pub(crate) nodes: Vec<Node>,
    /// Only shapes and types are wanted, so an option may be one that the result's default type cannot serve.
    pub(super) skips_jobs: bool,
}

#[derive(Clone)]
pub(crate) struct Node {
    /// Of the whole array, as if it were row-major.
    pub layout: Layout,
    /// With none, the node is the chain's next input.
    pub work: Option<Work>,
    /// The nodes that it is computed from.
    pub inputs: Vec<usize>,
    /// For each axis of the result.
    pub reaches: Vec<Reach>,
}

#[derive(Clone)]
pub(crate) enum Work {
    /// One that is not made of simpler ones.
    Filter(Box<Filter>),
    Cells(CellWork),
}

impl CheckedChain {
    pub(crate) fn new() -> Self {
        Self { nodes: Vec::new(), skips_jobs: false }
    }

    /// The result's.
    pub fn shape(&self) -> &[usize] {
        self.result().shape()
    }

    /// The result's.
    pub fn dtype(&self) -> DType {
        self.result().dtype
    }

    /// For each axis of the result, how many cells before and after its own index a result looks at in the inputs. This is
    /// for results away from the edges. [`Self::needs`] is right for all.
    pub fn halo(&self) -> Vec<[usize; 2]> {
        let rank = self.shape().len();
        let mut halos = vec![vec![[0i64; 2]; rank]; self.nodes.len()];
        let mut widest = vec![[0; 2]; rank];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            // An array with fewer axes is broadcast along the first ones.
            for (axis, reach) in (rank - node.reaches.len()..).zip(&node.reaches) {
                let [before, after] = halos[index][axis];
                let own = [before.saturating_sub(reach.first), after.saturating_add(reach.first + reach.size - 1)];
                for &input in &node.inputs {
                    halos[input][axis] = [0, 1].map(|side| halos[input][axis][side].max(own[side]));
                }
                widest[axis] = [0, 1].map(|side| widest[axis][side].max(own[side] as usize));
            }
        }
        widest
    }

    /// For each input, the range of each axis that these results depend on.
    ///
    /// Where an edge wraps, a range may pass the ends of its axis, and then stands for the cells at the other end. The
    /// ranges of an input that is not used are empty.
    pub fn needs(&self, results: &[Range<usize>]) -> Result<Vec<Vec<Range<isize>>>> {
        let regions = self.regions(&self.region_of(results)?);
        let ranges = |index: usize| match &regions[index] {
            Some(region) => region.iter().map(|range| range.start as isize..range.end as isize).collect(),
            None => vec![0..0; self.nodes[index].layout.shape().len()],
        };
        Ok(self.inputs().map(ranges).collect())
    }

    pub(super) fn region_of(&self, results: &[Range<usize>]) -> Result<Region> {
        let shape = self.shape();
        let is_inside = results.iter().zip(shape).all(|(range, &len)| !range.is_empty() && range.end <= len);
        ensure!(
            results.len() == shape.len() && is_inside,
            "the part {results:?} must have some cells of each axis of the result, whose shape is {shape:?}"
        );
        Ok(results.iter().map(|range| range.start as i64..range.end as i64).collect())
    }

    /// The box of each node that a box of the result depends on, which has cells.
    pub(super) fn regions(&self, results: &Region) -> Vec<Option<Region>> {
        let mut regions = vec![None; self.nodes.len()];
        regions[self.nodes.len() - 1] = Some(results.clone());
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let Some(own) = &regions[index] else { continue };
            for piece in region::pieces(own, node.layout.shape()) {
                for &input in &node.inputs {
                    let shape = self.nodes[input].layout.shape();
                    region::cover(&mut regions[input], &region::needs(&piece, &node.reaches, shape), shape);
                }
            }
        }
        regions
    }

    pub(crate) fn result(&self) -> &Layout {
        &self.nodes[self.nodes.len() - 1].layout
    }

    /// The nodes that are inputs.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(|&index| self.nodes[index].work.is_none())
    }

    pub(crate) fn layout(&self, node: usize) -> &Layout {
        &self.nodes[node].layout
    }

    fn push(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub(crate) fn add_input(&mut self, shape: &[usize], dtype: DType) -> Result<usize> {
        let layout = Layout::dense(shape, dtype)?;
        Ok(self.push(Node { layout, work: None, inputs: Vec::new(), reaches: Vec::new() }))
    }

    pub(super) fn add_simple_filter(&mut self, filter: Filter, input: usize, dtype: DType) -> Result<usize> {
        let (layout, reaches) = if self.skips_jobs {
            (Layout::dense(&filter.output_shape(self.layout(input).shape())?, dtype)?, Vec::new())
        } else {
            let (layout, axes) = filter.check_with_dense_output(self.layout(input), dtype)?;
            (
                layout,
                axes.into_iter().map(|(axis, size)| Reach { first: axis.first, size, mode: axis.edge.mode }).collect(),
            )
        };
        Ok(self.push(Node { layout, work: Some(Work::Filter(filter.into())), inputs: vec![input], reaches }))
    }

    pub(super) fn add_element_wise(&mut self, work: CellWork, inputs: &[usize], dtype: DType) -> Result<usize> {
        let layouts: Vec<Layout> = inputs.iter().map(|&input| *self.layout(input)).collect();
        let layout = Layout::dense(&work.shape(&layouts)?, dtype)?;
        if !self.skips_jobs {
            work.job(&layouts, &layout)?;
        }
        let reaches = vec![Reach { first: 0, size: 1, mode: Mode::Valid }; layout.shape().len()];
        Ok(self.push(Node { layout, work: Some(Work::Cells(work)), inputs: inputs.into(), reaches }))
    }
}

impl Work {
    pub fn job(&self, inputs: &[Layout], output: &Layout) -> Result<Job> {
        match self {
            Self::Filter(filter) => filter.job(&inputs[0], output),
            Self::Cells(work) => work.job(inputs, output),
        }
    }
}

impl fmt::Debug for CheckedChain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CheckedChain for {} of shape {:?}", self.dtype(), self.shape())
    }
}
