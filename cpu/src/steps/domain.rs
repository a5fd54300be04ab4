//! Where a simulation happens: boundaries, spacing and held cells.

use crate::error::invalid;
use crate::{Error, Part, PerAxis, Result, Slab, View};
use std::fmt;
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
    /// For waves: a perfectly matched layer of this many cells, which also swallows those that come at an angle. Its outer
    /// rim is fixed.
    Pml(usize),
    /// The cells past the side mirror those before it with the opposite sign, so the field is zero half a cell outside
    /// the grid. For a wave of pressure, this is a free surface.
    Antisymmetric,
    /// For heat and Poisson's equation: this much flows in, through a unit of area in a unit of time.
    Flux(f64),
    /// For heat and Poisson's equation: what flows out is `coefficient` times the excess of the wall's value over
    /// `ambient`. The wall lies half a cell outside the grid.
    Convective {
        /// It is above zero.
        coefficient: f64,
        /// The value of the surroundings.
        ambient: f64,
    },
}

/// An equation that has boundaries of its own.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Equation {
    Waves,
    Heat,
}

impl Boundary {
    pub(crate) fn has_rim(self) -> bool {
        matches!(self, Self::Fixed | Self::FixedAt(_) | Self::Absorbing(_) | Self::Pml(_))
    }

    /// The only equation that can have it, unless any can.
    pub(crate) fn is_for(self) -> Option<Equation> {
        match self {
            Self::Absorbing(_) | Self::Pml(_) => Some(Equation::Waves),
            Self::Flux(_) | Self::Convective { .. } => Some(Equation::Heat),
            _ => None,
        }
    }

    /// Whether the mirror images past it have the opposite sign. A face to those is what loses heat by convection.
    pub(crate) fn flips(self) -> bool {
        matches!(self, Self::Antisymmetric | Self::Convective { .. })
    }
}

/// As [`FromStr`] reads it.
impl fmt::Display for Boundary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed => write!(f, "fixed"),
            Self::FixedAt(value) => write!(f, "fixed:{value:?}"),
            Self::Insulated => write!(f, "insulated"),
            Self::Periodic => write!(f, "periodic"),
            Self::Absorbing(cells) => write!(f, "absorbing:{cells}"),
            Self::Pml(cells) => write!(f, "pml:{cells}"),
            Self::Antisymmetric => write!(f, "antisymmetric"),
            Self::Flux(flux) => write!(f, "flux:{flux:?}"),
            Self::Convective { coefficient, ambient } => write!(f, "convective:{coefficient:?}:{ambient:?}"),
        }
    }
}

/// The cells of a layer that is only called `absorbing` or `pml`.
const LAYER_CELLS: usize = 20;

/// From `fixed`, `fixed:VALUE`, `insulated`, `periodic`, `antisymmetric` or its other name `free-surface`, `flux:VALUE`,
/// `convective:COEFFICIENT:AMBIENT`, and `absorbing` or `pml` with an optional `:CELLS`.
impl FromStr for Boundary {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (kind, values) = text.split_once(':').map_or((text, None), |(kind, values)| (kind, Some(values)));
        let number = |text: Option<&str>| text?.parse::<f64>().ok();
        let value = || number(values).ok_or_else(|| invalid!("a number must follow {kind}:"));
        let cells = || {
            let cells = values.map_or(Some(LAYER_CELLS), |cells| cells.parse().ok().filter(|&cells| cells > 0));
            cells.ok_or_else(|| invalid!("a number of cells must follow {kind}:"))
        };
        match (kind, values) {
            ("fixed", None) => Ok(Self::Fixed),
            ("fixed", _) => value().map(Self::FixedAt),
            ("insulated", None) => Ok(Self::Insulated),
            ("periodic", None) => Ok(Self::Periodic),
            ("antisymmetric" | "free-surface", None) => Ok(Self::Antisymmetric),
            ("absorbing", _) => cells().map(Self::Absorbing),
            ("pml", _) => cells().map(Self::Pml),
            ("flux", _) => value().map(Self::Flux),
            ("convective", _) => {
                let (coefficient, ambient) = values.and_then(|values| values.split_once(':')).unzip();
                let side = number(coefficient).zip(number(ambient));
                side.map(|(coefficient, ambient)| Self::Convective { coefficient, ambient })
                    .ok_or_else(|| invalid!("a coefficient and the ambient value must follow, as in convective:0.5:20"))
            }
            _ => Err(invalid!(
                "the boundaries are fixed, fixed:VALUE, insulated, periodic, antisymmetric or free-surface, flux:VALUE, \
                 convective:COEFFICIENT:AMBIENT, absorbing[:CELLS] and pml[:CELLS]"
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
    pub(crate) field_sides: Vec<(usize, (usize, End, Boundary))>,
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
        let (sides, field_sides) = (Vec::new(), Vec::new());
        Self { everywhere: boundary, sides, field_sides, spacing: 1.0.into(), held: None, part: None, slab: None }
    }

    /// Another boundary at one side. Where two fixed rims meet, the later call wins the corner.
    pub fn side(mut self, axis: usize, end: End, boundary: Boundary) -> Self {
        self.sides.push((axis, end, boundary));
        self
    }

    /// Another boundary at one side for just one of a rule's fields, which are counted from 0. It is fixed, insulated or
    /// antisymmetric, and the axis is not periodic.
    pub fn field_side(mut self, field: usize, axis: usize, end: End, boundary: Boundary) -> Self {
        self.field_sides.push((field, (axis, end, boundary)));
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
        last_of_each_side(defaults.chain(self.sides.iter().copied()).collect())
    }
}

pub(super) fn last_of_each_side(all: Vec<(usize, End, Boundary)>) -> Vec<(usize, End, Boundary)> {
    let is_last = |i: &usize| !all[i + 1..].iter().any(|later| (later.0, later.1) == (all[*i].0, all[*i].1));
    (0..all.len()).filter(is_last).map(|i| all[i]).collect()
}
