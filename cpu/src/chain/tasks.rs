//! Places a chain's arrays in memory, and lists the jobs that fill them.

use super::CheckedChain;
use super::checked::Work;
use super::region::{self, Region, Span};
use crate::array::Layout;
use crate::place::{ARRAY_ALIGNMENT, Base, Place};
use crate::plan::Job;
use crate::{Part, Result};
use std::ops::Range;

pub(crate) struct Task {
    pub node: usize,
    pub job: Job,
    pub inputs: Vec<Place>,
    pub output: Place,
}

/// The box of a node that is needed, and where it is kept.
pub(crate) struct Buffer {
    region: Region,
    /// Of the whole node.
    shape: Vec<usize>,
    pub place: Place,
}

impl Buffer {
    /// Some of its cells, and the index in the whole array of the first.
    fn part(&self, spans: &[Span]) -> Result<(Place, Vec<isize>)> {
        let axes = spans.iter().zip(&self.region).zip(&self.shape);
        let (ranges, starts): (Vec<_>, Vec<_>) = axes.map(|((span, held), &len)| span.within(held, len)).unzip();
        Ok((self.place.within(&region::indices(ranges))?, starts.into_iter().map(|start| start as isize).collect()))
    }

    /// The boxes of the whole array that it holds, each with its place. There are several if it wraps around an edge.
    pub fn boxes(&self) -> Result<Vec<(Vec<Range<usize>>, Place)>> {
        let pieces = region::pieces(&self.region, &self.shape);
        pieces.iter().map(|piece| Ok((cells(piece), self.part(piece)?.0))).collect()
    }
}

fn cells(piece: &[Span]) -> Vec<Range<usize>> {
    region::indices(piece.iter().map(|span| span.cells.clone()))
}

pub(crate) struct Tasks {
    /// For each node that the results depend on.
    pub buffers: Vec<Option<Buffer>>,
    pub tasks: Vec<Task>,
    /// The workspace that the buffers take.
    pub bytes: usize,
}

/// Gives a node's box, of the lengths that it is passed, a layout and the memory that it lies in.
type Locate<'a> = dyn Fn(usize, &[usize]) -> Result<(Layout, Base)> + 'a;

impl Tasks {
    pub fn whole(chain: &CheckedChain, locate: &Locate) -> Result<Self> {
        let whole = |layout: &Layout| Some(layout.shape().iter().map(|&len| 0..len as i64).collect());
        let mut tasks = Self::placed(chain, chain.nodes.iter().map(|node| whole(&node.layout)).collect(), locate)?;
        for (index, node) in chain.nodes.iter().enumerate() {
            let Some(work) = &node.work else { continue };
            let place = |node: usize| tasks.buffer(node).place;
            let (inputs, output) = (Vec::from_iter(node.inputs.iter().map(|&input| place(input))), place(index));
            let job = work.job(&layouts(&inputs), &output.layout)?;
            tasks.tasks.push(Task { node: index, job, inputs, output });
        }
        Ok(tasks)
    }

    /// For a box of the result, which has cells. Each filter runs on a [`Part`], so no bit changes.
    pub fn part(chain: &CheckedChain, results: &Region, locate: &Locate) -> Result<Self> {
        let mut tasks = Self::placed(chain, chain.regions(results), locate)?;
        for (index, node) in chain.nodes.iter().enumerate() {
            let (Some(work), Some(own)) = (&node.work, &tasks.buffers[index]) else { continue };
            for piece in region::pieces(&own.region, &own.shape) {
                let buffers = node.inputs.iter().map(|&input| tasks.buffer(input));
                let parts = buffers.map(|buffer| buffer.part(&region::needs(&piece, &node.reaches, &buffer.shape)));
                let (inputs, starts): (Vec<_>, Vec<_>) = parts.collect::<Result<_>>()?;
                let (output, _) = own.part(&piece)?;
                let job = match work {
                    Work::Filter(filter) => {
                        let part = Part::new(chain.layout(node.inputs[0]).shape(), &starts[0], &cells(&piece));
                        filter.clone().part(part).job(&inputs[0].layout, &output.layout)?
                    }
                    Work::Cells(_) => work.job(&layouts(&inputs), &output.layout)?,
                };
                tasks.tasks.push(Task { node: index, job, inputs, output });
            }
        }
        Ok(tasks)
    }

    fn buffer(&self, node: usize) -> &Buffer {
        self.buffers[node].as_ref().expect("a node that another is computed from has a buffer")
    }

    /// Arrays in the workspace take turns in slots, each as large as its largest array. Which array has which slot does not
    /// depend on their boxes, so smaller boxes never take more memory.
    fn placed(chain: &CheckedChain, regions: Vec<Option<Region>>, locate: &Locate) -> Result<Self> {
        let count = chain.nodes.len();
        let mut last_readers = vec![count; count];
        for (index, node) in chain.nodes.iter().enumerate() {
            node.inputs.iter().for_each(|&input| last_readers[input] = index);
        }
        let (mut buffers, mut slots) = (Vec::from_iter((0..count).map(|_| None)), Vec::<Slot>::new());
        // All the inputs are there before the first step.
        for index in chain.inputs().chain((0..count).filter(|&index| chain.nodes[index].work.is_some())) {
            let (Some(region), whole) = (regions[index].clone(), chain.layout(index)) else { continue };
            let (layout, base) = locate(index, &region::lens(&region))?;
            if base == Base::Workspace {
                let is_free = |slot: &Slot| chain.nodes[index].work.is_some() && slot.last_reader < index;
                let free = (0..slots.len()).filter(|&at| is_free(&slots[at]));
                let at = free.min_by_key(|&at| slots[at].whole_bytes.abs_diff(whole.bytes())).unwrap_or(slots.len());
                slots.resize_with(slots.len().max(at + 1), Slot::default);
                let slot = &mut slots[at];
                (slot.last_reader, slot.whole_bytes) = (last_readers[index], slot.whole_bytes.max(whole.bytes()));
                slot.bytes = slot.bytes.max(layout.bytes().next_multiple_of(ARRAY_ALIGNMENT));
                slot.nodes.push(index);
            }
            buffers[index] =
                Some(Buffer { region, shape: whole.shape().into(), place: Place { base, layout, offset_bytes: 0 } });
        }
        let mut bytes = 0usize;
        for slot in slots {
            for node in slot.nodes {
                buffers[node].iter_mut().for_each(|buffer| buffer.place.offset_bytes = bytes as isize);
            }
            bytes = bytes.saturating_add(slot.bytes).min(isize::MAX as usize);
        }
        Ok(Self { buffers, tasks: Vec::new(), bytes })
    }
}

/// A stretch of the workspace.
#[derive(Default)]
struct Slot {
    nodes: Vec<usize>,
    /// The last step that reads the last of those.
    last_reader: usize,
    /// Of the largest whole array, and of the largest box.
    whole_bytes: usize,
    bytes: usize,
}

fn layouts(places: &[Place]) -> Vec<Layout> {
    places.iter().map(|place| place.layout).collect()
}
