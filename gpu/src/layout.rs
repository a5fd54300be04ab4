//! How outputs map to inputs, axis by axis.

use crate::boundary::{Edge, Place};

/// The most axes that an array can have.
pub const MAX_AXES: usize = 8;

/// One axis of a pass. A batch axis is one whose window is a single cell. Strides count cells.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Axis {
    /// The number of outputs.
    pub len: i64,
    /// The global index at which the window of the first output starts.
    pub first: i64,
    pub input_stride: i64,
    pub output_stride: i64,
    pub edge: Edge,
}

impl Axis {
    /// An axis on which output `i` reads input `i`.
    pub const fn batch(len: i64, input_stride: i64, output_stride: i64) -> Self {
        Self { len, first: 0, input_stride, output_stride, edge: Edge::exact(0, len) }
    }

    /// The input offset of the cell that lies `index` cells after the start of the first window.
    #[inline(always)]
    pub fn place(&self, index: i64) -> Place {
        self.edge.place(self.first + index).times(self.input_stride)
    }
}

/// Division by a number known before the launch, as one multiplication: a GPU has no divide instruction.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Divisor {
    pub value: u32,
    multiplier: u32,
    shift: u32,
}

impl Divisor {
    /// Dividends and divisors stay below this.
    pub const LIMIT: u32 = 1 << 31;

    pub fn new(value: u32) -> Self {
        assert!((1..Self::LIMIT).contains(&value), "the plan keeps divisors in range");
        let shift = 31 + value.next_power_of_two().ilog2();
        Self { value, multiplier: (1u64 << shift).div_ceil(value.into()) as u32, shift }
    }

    /// The quotient and the remainder.
    #[inline(always)]
    pub fn split(self, dividend: u32) -> (u32, u32) {
        let quotient = ((u64::from(dividend) * u64::from(self.multiplier)) >> self.shift) as u32;
        (quotient, dividend - quotient * self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn divisor_is_exact_up_to_its_limit() {
        let top = Divisor::LIMIT - 1;
        for value in (1..300).chain([65535, 65537, 1 << 30, (1 << 30) + 1, top]) {
            for dividend in [0, 1, value - 1, value, top / value * value - 1, top / value * value, top] {
                assert_eq!(Divisor::new(value).split(dividend), (dividend / value, dividend % value));
            }
        }
    }
}
