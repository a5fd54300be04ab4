//! The types that an array can hold.

use core::fmt;

/// The type of an array's cells.
#[repr(u8)]
#[non_exhaustive]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the Rust type of the same name")]
pub enum DType {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F32,
    F64,
}

/// Evaluates `$body` with `$T` standing for the Rust type of a [`DType`].
#[doc(hidden)]
#[macro_export]
macro_rules! with_dtype {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::with_dtype!(@ $dtype, $T, $body, U8 u8 I8 i8 U16 u16 I16 i16 U32 u32 I32 i32 U64 u64 I64 i64 F32 f32 F64 f64)
    };
    (@ $dtype:expr, $T:ident, $body:expr, $($variant:ident $type:ident)*) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $T = $type;
                $body
            })*
            #[allow(unreachable_patterns, reason = "other crates see the enum as open")]
            _ => unreachable!(),
        }
    };
}

impl DType {
    /// Every type: the integers from narrow to wide, then the floats.
    pub const ALL: &[Self] =
        &[Self::U8, Self::I8, Self::U16, Self::I16, Self::U32, Self::I32, Self::U64, Self::I64, Self::F32, Self::F64];

    /// The size of one cell.
    #[inline]
    pub const fn bytes(self) -> usize {
        with_dtype!(self, T => size_of::<T>())
    }

    /// Whether this is a floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether the type has negative values.
    pub const fn is_signed(self) -> bool {
        !matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// The Rust name, such as `"f32"`.
    pub const fn name(self) -> &'static str {
        with_dtype!(self, T => <T as crate::number::Number>::NAME)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// What a host buffer can hold: one of the ten cell types, or a [`Vector`](crate::Vector) of them.
///
/// The trait is sealed. An element has no padding, and every bit pattern is a valid value.
pub trait Element: Copy + Default + Send + Sync + sealed::Sealed + 'static {
    /// The type of each lane.
    const DTYPE: DType;
    /// How many cells one element holds.
    const LANES: usize;
}

macro_rules! elements {
    ($($variant:ident $type:ident)*) => {$(
        impl sealed::Sealed for $type {}
        impl Element for $type {
            const DTYPE: DType = DType::$variant;
            const LANES: usize = 1;
        }
    )*};
}
elements!(U8 u8 I8 i8 U16 u16 I16 i16 U32 u32 I32 i32 U64 u64 I64 i64 F32 f32 F64 f64);
