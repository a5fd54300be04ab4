//! Which cells of a grid a rank has.

use super::{Call, Ranks};
use crate::array::Layout;
use crate::error::{ensure, invalid};
use crate::{DType, Part, Result, View};
use std::ops::Range;

/// By the number of axes, the most that any engine's fused steps times the radius come to. Less would only be slower.
const DEEPEST_HALO: [usize; 3] = [64, 12, 3];

/// One rank's share of a grid: some *rows*, which are indices along the first axis, and a halo of its neighbours' rows.
///
/// [`Ranks::split`] makes one. Every array of the simulation has its [shape](Self::shape), halo included.
#[derive(Clone, Debug)]
pub struct Slab {
    ranks: Ranks,
    global_shape: Vec<usize>,
    shape: Vec<usize>,
    rows: Range<usize>,
    /// The rows of each halo, and the ranks that own the one before and the one after.
    pub(crate) halo_rows: usize,
    pub(crate) neighbours: [Option<usize>; 2],
}

impl Ranks {
    /// As [`Self::split`]. With `wraps`, the first axis is periodic.
    pub(crate) fn split_rows(&self, shape: &[usize], radius: usize, wraps: bool) -> Result<Slab> {
        let (rank, count, len) = (self.rank(), self.count(), shape.first().copied().unwrap_or(1));
        let mut slab = Slab { ranks: self.clone(), ..Slab::whole(shape) };
        if count == 1 {
            return Ok(slab);
        }
        self.poll(Call::Split, (shape, radius, wraps), [0; 2])?;
        let deepest = DEEPEST_HALO.get(shape.len().wrapping_sub(1));
        let deepest = deepest.ok_or_else(|| invalid!("a field has 1 to 3 axes, and this one has shape {shape:?}"))?;
        ensure!(Layout::dense(shape, DType::F64)?.len() > 0, "a field of shape {shape:?} has no cells");
        let (thinnest, needed) = (len / count, radius.max(1));
        ensure!(
            thinnest >= needed,
            "axis 0 has {len} cells, and each of {count} ranks needs {needed}; the limit is {} ranks",
            (len / needed).max(1)
        );
        let start = |rank: usize| rank * thinnest + rank.min(len % count);
        slab.rows = start(rank)..start(rank + 1);
        slab.halo_rows = (thinnest.min(*deepest) / needed).max(1) * radius;
        slab.neighbours = [
            (wraps || rank > 0).then_some((rank + count - 1) % count),
            (wraps || rank + 1 < count).then_some((rank + 1) % count),
        ];
        slab.shape[0] = slab.rows.len() + slab.neighbours.iter().flatten().count() * slab.halo_rows;
        Ok(slab)
    }
}

impl Slab {
    /// All of an array, on a rank that is alone.
    pub(crate) fn whole(shape: &[usize]) -> Self {
        let (ranks, rows) = (Ranks::alone(), 0..shape.first().copied().unwrap_or(1));
        Self { ranks, global_shape: shape.into(), shape: shape.into(), rows, halo_rows: 0, neighbours: [None; 2] }
    }

    /// A share of another grid on the same ranks, with no halo. The ranks' rows follow one another, and some may have none.
    #[cfg(feature = "files")]
    pub(crate) fn of_other_grid(&self, global_shape: &[usize], rows: Range<usize>) -> Self {
        let shape = [&[rows.len()], &global_shape[1..]].concat();
        Self { ranks: self.ranks.clone(), shape, rows, ..Self::whole(global_shape) }
    }

    /// The ranks that share the grid.
    pub fn ranks(&self) -> &Ranks {
        &self.ranks
    }

    /// The shape of the whole grid.
    pub fn global_shape(&self) -> &[usize] {
        &self.global_shape
    }

    /// The shape of this rank's arrays.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The rows of the whole grid that this rank advances.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// The rows of the whole grid that this rank's arrays hold, in order: the halo before, its own, and the halo after.
    /// Read these to make an array. A halo is empty at a side that is not periodic.
    pub fn held_rows(&self) -> [Range<usize>; 3] {
        let len = self.global_shape.first().copied().unwrap_or(1).max(1);
        let [before, after] = self.neighbours.map(|rank| rank.map_or(0, |_| self.halo_rows));
        let [low, high] = [(self.rows.start + len - before) % len, self.rows.end % len];
        [low..low + before, self.rows(), high..high + after]
    }

    /// One of this rank's arrays, without its halo. After a step, only these cells are up to date.
    pub fn own<'a>(&self, array: impl Into<View<'a>>) -> Result<View<'a>> {
        let (array, first) = (array.into(), self.held_rows()[0].len());
        ensure!(
            array.shape() == self.shape,
            "an array has shape {:?}, and this rank's slab has {:?}",
            array.shape(),
            self.shape
        );
        if self.is_whole() { Ok(array) } else { array.slice(0, first..first + self.rows.len()) }
    }

    /// As [`Self::own`], and only the cells in these rows of the whole grid. There may be none.
    #[cfg(feature = "files")]
    pub(crate) fn own_among<'a>(&self, array: View<'a>, rows: Range<usize>) -> Result<View<'a>> {
        let place = |row: usize| row.clamp(self.rows.start, self.rows.end) - self.rows.start;
        self.own(array)?.slice(0, place(rows.start)..place(rows.end))
    }

    /// Hands the whole grid of one array to `take` on rank 0, in bands of consecutive rows from the first to the last.
    /// A band may be on the host or on the device. The other ranks only send, and never call `take`.
    pub fn gather<'a, E: From<crate::Error>>(
        &self,
        array: impl Into<View<'a>>,
        take: impl FnMut(View) -> Result<(), E>,
    ) -> Result<(), E> {
        self.ranks.gather(self.own(array)?, take)
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.ranks.count() == 1
    }

    pub(crate) fn part(&self) -> Part {
        let mut start = vec![0; self.shape.len()];
        let mut output: Vec<_> = self.global_shape.iter().map(|&len| 0..len).collect();
        (start[0], output[0]) = (self.rows.start as isize - self.held_rows()[0].len() as isize, self.rows());
        Part::new(&self.global_shape, &start, &output)
    }
}
