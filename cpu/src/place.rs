//! Where the arrays of a plan's steps lie.

use crate::Result;
use crate::layout::Layout;
use std::ops::Range;

/// An array in the workspace starts on a cache line.
pub(crate) const ARRAY_ALIGNMENT: usize = 128;

/// One of the arrays that a run is given.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Base {
    Input(usize),
    Output,
    Workspace,
}

/// Some cells of one of those, before its address is known.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub base: Base,
    pub layout: Layout,
    pub offset_bytes: isize,
}

impl Place {
    pub fn within(self, region: &[Range<usize>]) -> Result<Self> {
        let (layout, first) = self.layout.within(region)?;
        Ok(Self {
            layout,
            offset_bytes: self.offset_bytes.saturating_add(first * layout.dtype.bytes() as isize),
            ..self
        })
    }
}
