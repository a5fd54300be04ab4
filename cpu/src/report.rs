//! What a run tells of its results.

/// What did not fit an integer output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// Values that were saturated to the end of their type's range.
    pub clipped: u64,
    /// Values that wrapped around in element-wise arithmetic.
    pub wrapped: u64,
}

impl Report {
    pub(crate) fn and(self, other: Self) -> Self {
        Self { clipped: self.clipped + other.clipped, wrapped: self.wrapped + other.wrapped }
    }
}
