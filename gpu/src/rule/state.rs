//! What a cell holds.

use crate::Element;
use crate::number::Number;
use core::ops::{Add, Div, Mul, Neg, Sub};

/// Whether a field has its bit. The last bit stands for all later fields too.
#[inline(always)]
pub fn has_field(fields: u32, field: usize) -> bool {
    fields >> field.min(31) & 1 != 0
}

/// The values of one cell: a number for a single field, or an array of numbers for several.
pub trait State: Copy + Send + Sync + 'static + sealed::Sealed {
    /// The type of each field's cells.
    type Cell: Number + Element + State<Cell = Self::Cell>;
    /// How many fields there are.
    const FIELDS: usize;

    #[doc(hidden)]
    fn from_fn(field: impl FnMut(usize) -> Self::Cell) -> Self;
    #[doc(hidden)]
    fn field(self, index: usize) -> Self::Cell;

    #[doc(hidden)]
    #[inline(always)]
    fn zero() -> Self {
        Self::from_fn(|_| Number::ZERO)
    }

    /// With another's values in the fields that have a bit.
    #[doc(hidden)]
    #[inline(always)]
    fn with_fields_of(self, other: Self, fields: u32) -> Self {
        Self::from_fn(
            #[inline(always)]
            |field| {
                let (own, other) = (self.field(field), other.field(field));
                if has_field(fields, field) { other } else { own }
            },
        )
    }

    /// With the opposite sign in those fields. Twice gives the same bits again.
    #[doc(hidden)]
    #[inline(always)]
    fn flipped(self, fields: u32) -> Self {
        let opposite = |cell: Self::Cell| match Self::Cell::IS_FLOAT {
            true => Number::from_raw(cell.to_raw() ^ 1 << (8 * size_of::<Self::Cell>() - 1)),
            false => Self::Cell::ZERO.minus(cell),
        };
        self.with_fields_of(
            Self::from_fn(
                #[inline(always)]
                |field| opposite(self.field(field)),
            ),
            fields,
        )
    }
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! states {
    ($($type:ty)*) => {$(
        impl sealed::Sealed for $type {}
        impl<const N: usize> sealed::Sealed for [$type; N] {}

        impl State for $type {
            type Cell = Self;
            const FIELDS: usize = 1;

            #[inline(always)]
            fn from_fn(mut field: impl FnMut(usize) -> Self) -> Self {
                field(0)
            }

            #[inline(always)]
            fn field(self, _: usize) -> Self {
                self
            }
        }

        impl<const N: usize> State for [$type; N] {
            type Cell = $type;
            const FIELDS: usize = N;

            #[inline(always)]
            fn from_fn(mut field: impl FnMut(usize) -> $type) -> Self {
                let mut state = [Number::ZERO; N];
                for index in 0..N {
                    state[index] = field(index);
                }
                state
            }

            #[inline(always)]
            fn field(self, index: usize) -> $type {
                self[index]
            }
        }
    )*};
}
states!(u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);

/// `f32` or `f64`.
pub trait Real:
    Number
    + Element
    + State<Cell = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
}

impl Real for f32 {}
impl Real for f64 {}
