//! The tuned element-wise kernel, for flat or pitched rows of one type.
//!
//! A tile that is full and aligned moves in 16-byte vectors. Any other moves cell by cell, with as many bytes in flight.

use super::losses;
use crate::args::{Buffers, RowArgs};
use crate::formula::{Losses, Operation, Outcome};
use crate::number::Number;
use crate::simt::{Global, thread};
use crate::tuning::{ROW_THREADS, ROW_VECTORS};

type Cells<T, const V: usize> = [[T; V]; ROW_VECTORS];

/// A block's cells, and how its threads divide them.
struct Tile {
    cells: u32,
    in_vectors: bool,
}

impl Tile {
    /// The place of this thread's `turn`-th vector or cell.
    #[inline(always)]
    fn place(turn: usize) -> u32 {
        thread::thread_idx_x() + turn as u32 * thread::block_dim_x()
    }

    /// Cells past the end of the row are zero.
    ///
    /// # Safety
    /// The tile lies in the array.
    #[inline(always)]
    unsafe fn load<T: Number, const V: usize>(&self, start: Global<T>) -> Cells<T, V> {
        let mut cells = [[T::ZERO; V]; ROW_VECTORS];
        // SAFETY: the places are inside the tile. In place, only this thread writes them, and only later.
        unsafe {
            if self.in_vectors {
                return core::array::from_fn(|i| start.lanes().offset(Self::place(i).into()).read());
            }
            for turn in 0..ROW_VECTORS * V {
                if Self::place(turn) < self.cells {
                    cells[turn / V][turn % V] = start.offset(Self::place(turn).into()).read();
                }
            }
        }
        cells
    }

    /// # Safety
    /// The tile lies in the array.
    #[inline(always)]
    unsafe fn store<T: Number, const V: usize>(&self, start: Global<T>, cells: Cells<T, V>) {
        // SAFETY: the places are inside the tile, and each belongs to one thread.
        unsafe {
            if self.in_vectors {
                return (0..ROW_VECTORS).for_each(|i| start.lanes().offset(Self::place(i).into()).write(cells[i]));
            }
            for turn in 0..ROW_VECTORS * V {
                if Self::place(turn) < self.cells {
                    start.offset(Self::place(turn).into()).write(cells[turn / V][turn % V]);
                }
            }
        }
    }
}

#[inline(always)]
pub unsafe fn run<T: Number, const V: usize>(buffers: &Buffers, args: &RowArgs) {
    thread::launch_bounds::<ROW_THREADS, 1>();
    let (row, tile) = args.tiles.split(thread::block_idx_x());
    let full = thread::block_dim_x() * (ROW_VECTORS * V) as u32;
    let column = i64::from(tile) * i64::from(full);
    let start = |address: u64, pitch: i64| Global::<T>::at(address).offset(i64::from(row) * pitch + column);
    let [left, right, output] =
        [(buffers.input, 0), (buffers.second, 1), (buffers.output, 2)].map(|(a, i)| start(a, args.pitches[i]));
    let cells = (args.columns - column).min(full.into()) as u32;
    let misaligned = left.misalignment(V) | right.misalignment(V) | output.misalignment(V);
    let tile = Tile { cells, in_vectors: cells == full && misaligned == 0 };

    // SAFETY: the plan made one block per tile of the arrays.
    let (left, right) = unsafe {
        let left = tile.load::<T, V>(left);
        (left, if buffers.second == 0 { [[args.scalar.get(); V]; ROW_VECTORS] } else { tile.load(right) })
    };
    let mut lost = Losses::default();
    let mut apply = |operation: Operation| -> Cells<T, V> {
        let mut cells = left;
        for turn in 0..ROW_VECTORS * V {
            let (i, lane, mut lane_lost) = (turn / V, turn % V, lost);
            if let Outcome::Number(value) = operation.apply(left[i][lane], right[i][lane], &mut lane_lost) {
                cells[i][lane] = value;
            }
            if tile.in_vectors || Tile::place(turn) < tile.cells {
                lost = lane_lost;
            }
        }
        cells
    };
    // One test per thread and not per cell. Integer division is left to the general kernel.
    let cells = match args.operation {
        Operation::Add => apply(Operation::Add),
        Operation::Sub => apply(Operation::Sub),
        Operation::Excess => apply(Operation::Excess),
        Operation::Mul => apply(Operation::Mul),
        Operation::Div if T::IS_FLOAT => apply(Operation::Div),
        _ => left,
    };
    // SAFETY: as above, and no thread has returned.
    unsafe {
        tile.store(output, cells);
        if !T::IS_FLOAT {
            losses::report(buffers, lost);
        }
    }
}
