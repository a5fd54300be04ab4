//! The arguments of the Poisson solver's one kernel. Its arrays are row-major f64 with no gaps.

/// One grid of the hierarchy, and the operator on it.
///
/// The operator is a network: each cell has a conductance to the next along each axis, and a leak to the held cells.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub shape: [i32; 3],
    pub wraps: [bool; 3],
    /// The axes along which the next coarser grid joins two cells.
    pub halved: [bool; 3],
    /// The address of the leaks, and then of each axis's conductances. Where it is zero, the network follows from the
    /// next two.
    pub network: [u64; 4],
    /// The diffusivity over the square of each axis's spacing.
    pub conductances: [f64; 3],
    /// The address of bytes that are not zero where a cell is held. It is zero below the finest grid.
    pub held: u64,
}

/// What each cell of `output` becomes, where `A` is the operator.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// `factor * (b + ∇²x)` with the held cells' own values, and zero where a cell is held.
    Residual,
    /// `A x`.
    Apply,
    /// `x + factor * (b - A x)` over `A`'s diagonal. An `x` of address zero is all zeros.
    Relax,
    /// On the coarser grid, the sum of `b - A x` over the joined cells.
    Restrict,
    /// `x` plus the cell of `b` that covers it on the coarser grid.
    Prolong,
    /// On the coarser grid, this part of its network.
    Leaks,
    Conductances0,
    Conductances1,
    Conductances2,
    /// `x + factor * b`.
    Combine,
    /// `x * b`.
    Multiply,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MultigridArgs {
    pub level: Level,
    pub stage: Stage,
    pub x: u64,
    pub b: u64,
    pub output: u64,
    pub factor: f64,
}

impl Level {
    #[inline(always)]
    pub fn coarser_shape(&self) -> [i32; 3] {
        [0, 1, 2].map(|axis| if self.halved[axis] { (self.shape[axis] + 1) / 2 } else { self.shape[axis] })
    }
}

impl MultigridArgs {
    #[inline(always)]
    pub fn output_shape(&self) -> [i32; 3] {
        match self.stage {
            Stage::Restrict | Stage::Leaks | Stage::Conductances0 | Stage::Conductances1 | Stage::Conductances2 => {
                self.level.coarser_shape()
            }
            _ => self.level.shape,
        }
    }
}
