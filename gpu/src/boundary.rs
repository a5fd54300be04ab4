//! What a window sees past the ends of an axis.

/// How an axis continues past its ends. The pictures show an axis `a b c d`.
#[repr(u8)]
#[non_exhaustive]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    /// `c b a | a b c d | d c b`
    #[default]
    Reflect,
    /// `d c b | a b c d | c b a`
    Mirror,
    /// `a a a | a b c d | d d d`
    Nearest,
    /// `b c d | a b c d | a b c`
    Wrap,
    /// `k k k | a b c d | k k k`, where `k` is the filter's `cval`.
    Constant,
    /// The input carries its own halo: `n` cells and a window of `k` give `n - k + 1` cells, or none.
    Valid,
    /// Cells outside are left out of the window.
    Shrink,
}

impl Mode {
    /// Every mode.
    pub const ALL: &[Self] =
        &[Self::Reflect, Self::Mirror, Self::Nearest, Self::Wrap, Self::Constant, Self::Valid, Self::Shrink];

    /// The name in lower case, such as `"reflect"`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Reflect => "reflect",
            Self::Mirror => "mirror",
            Self::Nearest => "nearest",
            Self::Wrap => "wrap",
            Self::Constant => "constant",
            Self::Valid => "valid",
            Self::Shrink => "shrink",
        }
    }
}

/// Where a window's cell comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// From the input, at this offset.
    At(i64),
    Constant,
    LeftOut,
}

impl Place {
    /// Scales an index into an offset.
    #[inline(always)]
    pub fn times(self, stride: i64) -> Self {
        if let Self::At(index) = self { Self::At(index * stride) } else { self }
    }

    /// Joins the places on two axes. In a corner, being left out wins over being constant.
    #[inline(always)]
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::At(a), Self::At(b)) => Self::At(a + b),
            (Self::LeftOut, _) | (_, Self::LeftOut) => Self::LeftOut,
            _ => Self::Constant,
        }
    }
}

/// One axis of the global array, and the stretch of it that the input holds.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Edge {
    pub global_len: i64,
    /// The global index of the input's first cell.
    pub held_start: i64,
    pub held_len: i64,
    pub mode: Mode,
}

impl Edge {
    /// An input that holds exactly the cells that are asked for.
    pub const fn exact(start: i64, len: i64) -> Self {
        Self { global_len: len, held_start: start, held_len: len, mode: Mode::Valid }
    }

    /// The input's index for a global index, if it holds that cell.
    #[inline(always)]
    pub fn held(&self, global: i64) -> Option<i64> {
        Some(global - self.held_start).filter(|&index| (index as u64) < self.held_len as u64)
    }

    /// The input's index for any global index.
    ///
    /// A cell that the input lacks is left out. No result depends on one, as the plan has checked, but a tile may
    /// reach that far, and this keeps it inside the input.
    #[inline(always)]
    pub fn place(&self, global: i64) -> Place {
        match self.held(global) {
            Some(index) => Place::At(index),
            None if self.mode == Mode::Constant => Place::Constant,
            None if matches!(self.mode, Mode::Valid | Mode::Shrink) => Place::LeftOut,
            None => self.held(folded(global, self.global_len, self.mode)).map_or(Place::LeftOut, Place::At),
        }
    }
}

/// Brings any index into `0..len`. Few cells need it, and each copy would add to the kernel's size.
#[inline(never)]
fn folded(index: i64, len: i64, mode: Mode) -> i64 {
    if mode == Mode::Nearest || len == 1 {
        return index.min(len - 1).max(0);
    }
    let (period, turn) = match mode {
        Mode::Reflect => (2 * len, 2 * len - 1),
        Mode::Mirror => (2 * len - 2, 2 * len - 2),
        _ => (len, len),
    };
    let mut phase = if index < 0 { index + period } else { index };
    if phase >= period {
        phase -= period;
    }
    // Only a window longer than the axis gets here, so few threads pay for a division.
    if phase as u64 >= period as u64 {
        phase = index.rem_euclid(period);
    }
    if phase < len { phase } else { turn - phase }
}
