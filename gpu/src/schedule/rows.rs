//! The tuned element-wise kernel, for rows of any types.
//!
//! It can also take a second operation, whose first result then never goes through memory.
//!
//! A tile that is full, contiguous and aligned moves in vectors, the widest of which has 16 bytes. Any other moves cell
//! by cell, with as many bytes in flight.

use super::bits::{bits_as, unpack};
use super::losses;
use crate::args::{Buffers, RowArgs, setting};
use crate::formula::{Losses, Operation, Outcome, Sink, Source, operand};
use crate::layout::MAX_AXES;
use crate::number::Number;
use crate::simt::{Global, thread};
use crate::tuning::ROW_VECTORS;
use crate::unroll::{map, up_to};
use crate::{Element, with_dtype};

/// Cell by cell, a thread takes this many lanes of its vectors at a time. More would need too many registers.
const FEW: usize = 2;

/// A thread's cells. Of each vector's `V`, the first `setting::lanes()` are used.
type Cells<T, const V: usize> = [[T; V]; ROW_VECTORS];

/// A tile of one of the arrays.
#[derive(Clone, Copy)]
struct Row {
    start: Global<u8>,
    stride: i64,
    cell_bytes: u32,
}

/// Evaluates `$body` with `$T` standing for a type of `$bytes`, which is one of those listed.
macro_rules! with_bytes {
    ($bytes:expr, [$($size:literal $type:ty),*], $T:ident => $body:expr) => {
        match $bytes {
            $($size => {
                type $T = $type;
                $body
            })*
            _ => {}
        }
    };
}

/// The place in the tile of this thread's `turn`-th vector or cell.
#[inline(always)]
fn place(turn: u32) -> u32 {
    thread::thread_idx_x() + turn * thread::block_dim_x()
}

/// Calls `visit` with the vector, the lane and the scalar place of each of this thread's cells, up to `most` lanes.
#[inline(always)]
fn each_cell<const V: usize>(most: usize, mut visit: impl FnMut(usize, usize, u32)) {
    up_to::<V, 2>(
        setting::lanes(),
        #[inline(always)]
        |lane| {
            for vector in 0..ROW_VECTORS {
                if lane < most {
                    visit(vector, lane, place((lane * ROW_VECTORS + vector) as u32));
                }
            }
        },
    );
}

impl Row {
    #[inline(always)]
    fn vector(&self, vector: usize) -> Global<u8> {
        self.start.offset((place(vector as u32) * setting::lanes() * self.cell_bytes).into())
    }

    #[inline(always)]
    fn cell<T: Copy>(&self, place: u32) -> Global<T> {
        self.start.cast().offset(i64::from(place) * self.stride)
    }

    /// The cells as operands of the result's type. Those past the tile's `cells` are zero.
    ///
    /// # Safety
    /// The tile lies in the array. In place, only this thread writes its cells, and only later.
    #[inline(always)]
    unsafe fn load<T: Number, const V: usize, const IN_VECTORS: bool>(
        &self,
        source: &Source,
        cells: u32,
        lost: &mut Losses,
    ) -> Cells<Option<T>, V> {
        let (mut packed, mut operands) = ([[0u32; 4]; ROW_VECTORS], [[None; V]; ROW_VECTORS]);
        if IN_VECTORS {
            with_bytes!(setting::lanes() * self.cell_bytes, [2 u16, 4 u32, 8 [u32; 2], 16 [u32; 4]], Bits => {
                // SAFETY: passed on to the caller.
                packed = core::array::from_fn(|vector| bits_as(unsafe { self.vector(vector).cast::<Bits>().read() }))
            });
        }
        with_dtype!(source.dtype, S => {
            let (mut loaded, most) = ([[S::ZERO; V]; ROW_VECTORS], V.min(16 / size_of::<S>()));
            each_cell::<V>(most, #[inline(always)] |vector, lane, place| {
                if IN_VECTORS {
                    loaded[vector][lane] = unpack(packed[vector], lane);
                } else if place < cells {
                    // SAFETY: passed on to the caller.
                    loaded[vector][lane] = unsafe { self.cell(place).read() };
                }
            });
            each_cell::<V>(most, #[inline(always)] |vector, lane, _| operands[vector][lane] = operand(loaded[vector][lane], source, lost));
        });
        operands
    }
}

/// `T` is the result type, and `V` of its cells have 16 bytes.
#[inline(always)]
pub unsafe fn run<T: Number + Element, const V: usize>(buffers: &Buffers, args: &RowArgs) {
    setting::launch_bounds();
    let (mut row, tile) = args.tiles.split(thread::block_idx_x());
    let full = thread::block_dim_x() * ROW_VECTORS as u32 * setting::lanes();
    let column = i64::from(tile) * i64::from(full);
    let mut offsets = args.columns.strides.map(|stride| column * stride);
    up_to::<{ MAX_AXES - 1 }, 1>(setting::batch_axes(), |axis| {
        let (later, index) = args.lens[axis].split(row);
        (row, offsets) = (later, core::array::from_fn(|i| offsets[i] + i64::from(index) * args.rows[axis].strides[i]));
    });
    let bytes = [setting::input_bytes(), setting::second_bytes(), size_of::<T>() as u32];
    let rows: [Row; 3] = core::array::from_fn(|i| Row {
        start: Global::at([buffers.input, buffers.second, buffers.output][i]).offset(offsets[i] * i64::from(bytes[i])),
        stride: args.columns.strides[i],
        cell_bytes: bytes[i],
    });
    // A second operation's array is laid out like the output.
    let to_third = if setting::next_array() { buffers.weights.wrapping_sub(buffers.output) as i64 } else { 0 };
    let cells = (args.columns.len - column).min(full.into()) as u32;
    let is_aligned = |row: Row| {
        let vector_bytes = setting::lanes() * row.cell_bytes;
        row.cell_bytes == 0 || (row.stride == 1) & (row.start.address() as u32 & (vector_bytes - 1) == 0)
    };

    let mut lost = Losses::default();
    // SAFETY: the plan made one block per tile of the arrays, and no thread returns.
    unsafe {
        if (cells == full) & is_aligned(rows[0]) & is_aligned(rows[1]) & is_aligned(rows[2]) & (to_third % 16 == 0) {
            apply::<T, V, true>(args, rows, to_third, cells, &mut lost);
        } else {
            let (mut done, round) = (0, thread::block_dim_x() * ROW_VECTORS as u32 * setting::lanes().min(FEW as u32));
            while done < cells {
                let rest = map(rows, |row| Row {
                    start: row.start.offset(i64::from(done * row.cell_bytes) * row.stride),
                    ..row
                });
                apply::<T, FEW, false>(args, rest, to_third, cells - done, &mut lost);
                done += round;
            }
        }
        if !T::IS_FLOAT {
            losses::report(buffers, lost);
        }
    }
}

/// # Safety
/// The tile lies in the arrays, and is this block's alone.
#[inline(always)]
unsafe fn apply<T: Number + Element, const V: usize, const IN_VECTORS: bool>(
    args: &RowArgs,
    [left, right, output]: [Row; 3],
    to_third: i64,
    cells: u32,
    lost: &mut Losses,
) {
    let sources = [
        Source { dtype: setting::input(), has_nodata: setting::input_nodata(), ..args.sources[0] },
        Source { dtype: setting::second(), has_nodata: setting::second_nodata(), ..args.sources[1] },
    ];
    let sink = Sink { has_nodata: setting::output_nodata(), ..args.sink };
    // SAFETY: passed on to the caller.
    let (left, right) = unsafe {
        let left = left.load::<T, V, IN_VECTORS>(&sources[0], cells, lost);
        let (scalar, mut with_right) = ([[Some(args.scalar.get()); V]; ROW_VECTORS], *lost);
        let right = if right.cell_bytes == 0 {
            scalar
        } else {
            right.load::<T, V, IN_VECTORS>(&sources[1], cells, &mut with_right)
        };
        if setting::operation() != Operation::Copy {
            *lost = with_right;
        }
        (left, right)
    };

    // It is of the result's type, and has no marks.
    let plain = Source { dtype: T::DTYPE, has_nodata: false, ..args.sources[0] };
    let third = Row { start: output.start.offset(to_third), ..output };
    let third = match setting::next_array() {
        // SAFETY: passed on to the caller.
        true => unsafe { third.load::<T, V, IN_VECTORS>(&plain, cells, lost) },
        false => [[Some(args.next[0].get()); V]; ROW_VECTORS],
    };

    let mut results = combined::<T, V, IN_VECTORS>(setting::operation(), [left, right], &sink, cells, lost);
    if setting::next_operation() != Operation::Copy {
        let first = map(results, |vector| map(vector, |cell| operand(cell, &plain, &mut Losses::default())));
        let operands = if setting::next_is_left() { [third, first] } else { [first, third] };
        let sink = Sink { parameter: args.next[1], ..sink };
        results = combined::<T, V, IN_VECTORS>(setting::next_operation(), operands, &sink, cells, lost);
    }

    if IN_VECTORS {
        return with_bytes!(setting::lanes() * output.cell_bytes, [2 u16, 4 u32, 8 [u32; 2], 16 [u32; 4]], Bits => {
            // SAFETY: passed on to the caller.
            (0..ROW_VECTORS).for_each(|vector| unsafe { output.vector(vector).cast::<Bits>().write(bits_as(results[vector])) })
        });
    }
    each_cell::<V>(
        V,
        #[inline(always)]
        |vector, lane, place| {
            if place < cells {
                // SAFETY: passed on to the caller.
                unsafe { output.cell(place).write(results[vector][lane]) };
            }
        },
    );
}

/// Only the tile's `cells` count among the losses.
#[inline(always)]
fn combined<T: Number, const V: usize, const IN_VECTORS: bool>(
    operation: Operation,
    [left, right]: [Cells<Option<T>, V>; 2],
    sink: &Sink,
    cells: u32,
    lost: &mut Losses,
) -> Cells<T, V> {
    let mut results = [[T::ZERO; V]; ROW_VECTORS];
    let mut combine = |operation: Operation| {
        each_cell::<V>(
            V,
            #[inline(always)]
            |vector, lane, place| {
                let (operands, mut own) = (left[vector][lane].zip(right[vector][lane]), *lost);
                let outcome =
                    operands.map_or(Outcome::Missing, |(a, b)| operation.apply(a, b, sink.parameter.get(), &mut own));
                results[vector][lane] = sink.cell(outcome, &mut own);
                if IN_VECTORS || place < cells {
                    *lost = own;
                }
            },
        )
    };
    // Integer division is left to the general kernel.
    match operation {
        Operation::Add => combine(Operation::Add),
        Operation::Sub => combine(Operation::Sub),
        Operation::Excess => combine(Operation::Excess),
        Operation::Mul => combine(Operation::Mul),
        Operation::Minimum => combine(Operation::Minimum),
        Operation::Maximum => combine(Operation::Maximum),
        Operation::Abs => combine(Operation::Abs),
        Operation::Div if T::IS_FLOAT => combine(Operation::Div),
        Operation::Sqrt if T::IS_FLOAT => combine(Operation::Sqrt),
        Operation::Hypot if T::IS_FLOAT => combine(Operation::Hypot),
        _ => combine(Operation::Copy),
    }
    results
}
