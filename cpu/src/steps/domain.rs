//! Where a simulation happens: boundaries, spacing and held cells.

use crate::error::invalid;
use crate::{Error, Part, PerAxis, Result, Slab, View};
use std::str::FromStr;

/// What happens at one side of the grid.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Boundary {
    /// A rim one radius deep keeps its first values.
    #[default]
    Fixed,
    /// That rim is set to this value, and keeps it.
    FixedAt(f64),
    /// Nothing flows through: the cells past the side mirror those before it, as in [`Mode::Reflect`](crate::Mode).
    Insulated,
    /// The side joins the opposite one, which must be periodic too.
    Periodic,
    /// For waves: a layer of this many cells swallows them. Its outer rim is fixed.
    Absorbing(usize),
}

/// The cells of a layer that is only called `absorbing`.
const LAYER_CELLS: usize = 20;

/// From `fixed`, `fixed:VALUE`, `insulated`, `periodic`, `absorbing` or `absorbing:CELLS`.
impl FromStr for Boundary {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once(':').map_or((text, None), |(kind, value)| (kind, Some(value))) {
            ("fixed", None) => Ok(Self::Fixed),
            ("fixed", Some(value)) => {
                value.parse().map(Self::FixedAt).map_err(|_| invalid!("a number must follow fixed:"))
            }
            ("insulated", None) => Ok(Self::Insulated),
            ("periodic", None) => Ok(Self::Periodic),
            ("absorbing", None) => Ok(Self::Absorbing(LAYER_CELLS)),
            ("absorbing", Some(cells)) => {
                let cells = cells.parse().ok().filter(|&cells| cells > 0);
                cells.map(Self::Absorbing).ok_or_else(|| invalid!("a number of cells must follow absorbing:"))
            }
            _ => Err(invalid!(
                "the boundaries are fixed, fixed:VALUE, insulated, periodic, absorbing and absorbing:CELLS"
            )),
        }
    }
}

/// One of the two sides of an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// At index 0.
    Low,
    /// At the last index.
    High,
}

/// The surroundings of a simulation. By default every side is [`Boundary::Fixed`] and the spacing is 1.
#[derive(Clone, Debug)]
#[must_use]
pub struct Domain<'a> {
    pub(crate) everywhere: Boundary,
    pub(crate) sides: Vec<(usize, End, Boundary)>,
    pub(crate) spacing: PerAxis<f64>,
    pub(crate) held: Option<View<'a>>,
    pub(crate) part: Option<Part>,
    pub(crate) slab: Option<&'a Slab>,
}

impl Default for Domain<'_> {
    fn default() -> Self {
        Self::new(Boundary::default())
    }
}

impl<'a> Domain<'a> {
    /// The same boundary at every side.
    pub fn new(boundary: Boundary) -> Self {
        Self { everywhere: boundary, sides: Vec::new(), spacing: 1.0.into(), held: None, part: None, slab: None }
    }

    /// Another boundary at one side. Where two fixed rims meet, the later call wins the corner.
    pub fn side(mut self, axis: usize, end: End, boundary: Boundary) -> Self {
        self.sides.push((axis, end, boundary));
        self
    }

    /// The distance between cells: one for all axes, or one for each.
    pub fn spacing(mut self, spacing: impl Into<PerAxis<f64>>) -> Self {
        self.spacing = spacing.into();
        self
    }

    /// Cells keep their first values where this array, of the field's shape, is above zero.
    pub fn hold(mut self, mask: impl Into<View<'a>>) -> Self {
        self.held = Some(mask.into());
        self
    }

    /// Says that every array is a piece of a larger grid, of which only the part's output is advanced here. The rest
    /// of the piece is a halo, which the caller keeps fresh: see [`Stepper::begin`](crate::Stepper::begin).
    ///
    /// Boundaries and positions refer to the whole grid, and the results equal those of the whole, to the bit.
    pub fn part(mut self, part: Part) -> Self {
        (self.part, self.slab) = (Some(part), None);
        self
    }

    /// Says that every array is this rank's slab of a grid that [`Ranks`](crate::Ranks) share.
    ///
    /// Every rank must then make the same calls to start its stepper, and to advance, check or settle it. The stepper
    /// exchanges the halos by itself, and the results equal those of one process, to the bit.
    pub fn slab(mut self, slab: &'a Slab) -> Self {
        let shared = Some(slab).filter(|slab| !slab.is_whole());
        (self.part, self.slab) = (shared.map(Slab::part), shared);
        self
    }

    /// Whether the ends of the first axis join.
    pub(crate) fn wraps_rows(&self) -> bool {
        self.all_sides(1).iter().any(|&(axis, _, boundary)| axis == 0 && boundary == Boundary::Periodic)
    }

    /// Every side of a grid, in the order in which they claim the corners.
    pub(crate) fn all_sides(&self, axes: usize) -> Vec<(usize, End, Boundary)> {
        let defaults = (0..axes).flat_map(|axis| [End::Low, End::High].map(|end| (axis, end, self.everywhere)));
        let all: Vec<_> = defaults.chain(self.sides.iter().copied()).collect();
        let is_last = |i: &usize| !all[i + 1..].iter().any(|later| (later.0, later.1) == (all[*i].0, all[*i].1));
        (0..all.len()).filter(is_last).map(|i| all[i]).collect()
    }
}
