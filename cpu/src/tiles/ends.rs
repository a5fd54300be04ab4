//! The arrays that tiles come from and go to, and copies between boxes of them.

use crate::array::{Layout, Rows};
use crate::{Device, Result, View, ViewMut};
use rayon::prelude::*;
use std::ops::Range;

/// The driver's 2D copies take pitches below 2^31.
const MOST_PITCH_BYTES: usize = i32::MAX as usize;

/// Fills a host array with a box of an input, or stores it as a box of the output and may spoil it.
type Mover<'a, E> = dyn Fn(&[Range<usize>], ViewMut) -> Result<(), E> + Sync + 'a;

/// An input, or the output.
pub(crate) enum Outer<'a, E> {
    /// On the host, or on the chain's device. The output's cells are borrowed alone.
    Memory(View<'a>),
    /// A file, and whether its first axis is its fastest.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    Stored(Box<Mover<'a, E>>, bool),
}

/// What the choice of tiles needs to know of an outer array.
pub(super) struct End {
    pub layout: Layout,
    pub is_fortran: bool,
    /// Its cells pass through a pinned buffer.
    pub is_staged: bool,
    pub is_file: bool,
}

pub(super) struct Ends {
    pub inputs: Vec<End>,
    pub output: End,
}

impl<E> Outer<'_, E> {
    /// `whole` is the array's shape and type, in row-major order. Only an input's buffer may be in Fortran's.
    pub(super) fn end(&self, device: &Device, whole: Layout, is_input: bool) -> Result<End> {
        let engine = device.engine();
        let (layout, is_fortran, is_direct) = match *self {
            Self::Stored(_, true) => (Layout::fortran(whole.shape(), whole.dtype)?, true, false),
            Self::Stored(_, false) => (whole, false, false),
            Self::Memory(view) => {
                let is_fortran = is_input && !has_rows(&view.layout) && has_rows(&view.layout.reversed());
                // Rows that run backwards, or that repeat, would each take a copy of their own.
                let is_plain = (is_fortran || has_rows(&view.layout))
                    && view.layout.is_nested()
                    && view.strides().iter().all(|&stride| stride >= 0);
                let is_direct =
                    view.device.gpu().is_some() || (is_plain && engine.are_pinned(view.layout.extent(view.address))?);
                (view.layout, is_fortran, is_direct)
            }
        };
        Ok(End {
            layout,
            is_fortran,
            is_staged: engine.limits().is_some() && !is_direct,
            is_file: matches!(self, Self::Stored(..)),
        })
    }
}

/// Whether the last axis that has several cells has no gaps.
fn has_rows(layout: &Layout) -> bool {
    layout.shape().iter().zip(layout.strides()).rfind(|axis| *axis.0 > 1).is_none_or(|axis| *axis.1 == 1)
}

impl<'a> View<'a> {
    pub(super) fn within(self, region: &[Range<usize>]) -> Result<Self> {
        region.iter().enumerate().try_fold(self, |view, (axis, range)| view.slice(axis, range.clone()))
    }
}

/// Copies between two views of one shape and type, by the device's own means, and waits for it.
///
/// # Safety
/// The device reaches both, they are apart, and no other thread is using the target.
pub(super) unsafe fn copy(device: &Device, source: View, target: View) -> Result<()> {
    let (mut source, mut target) = (source, target);
    if !has_rows(&source.layout) && !has_rows(&target.layout) {
        (source.layout, target.layout) = (source.layout.reversed(), target.layout.reversed());
    }
    let ((axes, cells), cell_bytes) = (source.layout.shared_run(target.strides()), source.dtype().bytes());
    let (outer, bytes) = (&source.shape()[..source.shape().len() - axes], cells * cell_bytes);
    let is_host = [source, target].iter().all(|view| view.device.gpu().is_none());
    if is_host && cells == 1 && !outer.is_empty() {
        return ViewMut(target).assign(source).map(drop);
    }
    // The next axis gives the rows of a 2D copy, if it can, and the others are taken one by one.
    let pitch = |view: View| {
        let pitch = usize::try_from(view.strides()[outer.len().checked_sub(1)?]).ok()? * cell_bytes;
        (bytes..=MOST_PITCH_BYTES).contains(&pitch).then_some(pitch)
    };
    let (outer, count, pitches) = match (outer, pitch(source), pitch(target)) {
        ([outer @ .., count], Some(from), Some(to)) => (outer, *count, [from, to]),
        _ => (outer, 1, [bytes; 2]),
    };
    (0..outer.iter().product()).try_for_each(|number| {
        let [from, to] = [source, target].map(|view| {
            view.address
                .wrapping_add_signed((crate::array::offset(number, outer, view.strides()) * cell_bytes as isize) as i64)
        });
        let rows = Rows { count, bytes, pitch_bytes: pitches[0] };
        // SAFETY: the rows are cells of the two views, and the rest is passed on to the caller.
        unsafe {
            match device.gpu() {
                Some(_) => device.engine().copy((from, pitches[0]), (to, pitches[1]), rows),
                None => copy_on_threads(device, [from, to], pitches, rows),
            }
        }
    })
}

/// One thread copies at a fifth of a GPU's link's speed, and at far less into pages that are new.
///
/// # Safety
/// As for [`copy`], with both on the host.
unsafe fn copy_on_threads(device: &Device, addresses: [u64; 2], pitches: [usize; 2], rows: Rows) -> Result<()> {
    const PIECE_BYTES: usize = 1 << 20;
    let (rows_each, pieces_each) = ((PIECE_BYTES / rows.bytes.max(1)).max(1), rows.bytes.div_ceil(PIECE_BYTES));
    (0..rows.count.div_ceil(rows_each) * pieces_each).into_par_iter().try_for_each(|piece| {
        let (row, byte) = (piece / pieces_each * rows_each, piece % pieces_each * PIECE_BYTES);
        let [from, to] = [0, 1].map(|end| (addresses[end] + (row * pitches[end] + byte) as u64, pitches[end]));
        let own = Rows { count: rows_each.min(rows.count - row), bytes: PIECE_BYTES.min(rows.bytes - byte), ..rows };
        // SAFETY: passed on to the caller. The pieces are apart.
        unsafe { device.engine().copy(from, to, own) }
    })
}
