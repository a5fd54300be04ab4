//! Constants that a kernel gets when it is loaded.
//!
//! LLVM sees each as an unknown value, so the shipped PTX holds the code for all of them. The host writes their values
//! into the PTX, and the driver's compiler then drops the branches that are not taken. One shipped kernel therefore
//! runs as fast as one that was built for its types and sizes.

use crate::DType;
use crate::formula::{Operation, Quotient, Sink, Source};
use core::fmt;

/// What a setting can hold.
trait Value: Copy + fmt::Debug {
    fn word(self) -> u32;
    /// # Safety
    /// The word came from [`Self::word`].
    #[cfg(any(target_arch = "nvptx64", feature = "emulator"))]
    unsafe fn from_word(word: u32) -> Self;
}

macro_rules! values {
    ($($type:ty as $bits:ty),*) => {$(
        impl Value for $type {
            fn word(self) -> u32 {
                self as u32
            }

            #[cfg(any(target_arch = "nvptx64", feature = "emulator"))]
            #[inline(always)]
            unsafe fn from_word(word: u32) -> Self {
                // SAFETY: these are the bits of a value of the type.
                unsafe { core::mem::transmute_copy(&(word as $bits)) }
            }
        }
    )*};
}
values!(u32 as u32, bool as u8, DType as u8, Operation as u8, Quotient as u8);

macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        /// The values for one kernel. Loading fails if it reads one that is `None`.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct Settings {
            $($(#[$doc])* pub $name: Option<$type>,)*
        }

        #[cfg(any(target_arch = "nvptx64", feature = "emulator"))]
        #[allow(non_camel_case_types, reason = "these are the names of the fields")]
        enum Number {
            $($name,)*
        }

        impl Settings {
            /// In the order of the numbers by which the PTX knows them.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            pub fn words(&self) -> [Option<u32>; Self::NAMES.len()] {
                [$(self.$name.map(Value::word)),*]
            }
        }

        /// Lists those that are written, and leaves out those that are `false`.
        impl fmt::Display for Settings {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut separator = "";
                $(if let Some(value) = self.$name.filter(|&value| stringify!($type) != "bool" || value.word() != 0) {
                    write!(f, "{}{}={value:?}", core::mem::replace(&mut separator, " "), stringify!($name))?;
                })*
                Ok(())
            }
        }

        /// The running kernel's settings.
        #[cfg(any(target_arch = "nvptx64", feature = "emulator"))]
        pub mod setting {
            use super::*;
            use crate::simt::backend;
            $(
                #[inline(always)]
                pub fn $name() -> $type {
                    // SAFETY: the host wrote the word from the field of this number.
                    unsafe { Value::from_word(backend::setting::<{ Number::$name as usize }>()) }
                }
            )*

            /// Promises blocks of at most `threads`, and asks for few enough registers that `blocks` fit a multiprocessor.
            #[inline(always)]
            pub fn launch_bounds() {
                backend::launch_bounds_from::<{ Number::threads as usize }, { Number::blocks as usize }>();
            }
        }
    };
}

settings! {
    /// This and the next five stand for the fields of [`Source`].
    input: DType,
    input_folds: bool,
    input_nodata: bool,
    input_reversed: bool,
    omit: bool,
    /// It holds for the output too.
    unsigned: bool,
    /// The size of one cell or fold of the input.
    input_bytes: u32,

    /// The right operand of element-wise work. It has no bytes if it is a number.
    second: DType,
    second_nodata: bool,
    second_bytes: u32,

    /// This and the next six stand for the fields of [`Sink`].
    output: DType,
    output_folds: bool,
    output_nodata: bool,
    output_reversed: bool,
    derived: bool,
    quotient: Quotient,
    marks: bool,
    output_bytes: u32,

    /// The window's cells along each axis of an image.
    columns: u32,
    rows: u32,
    planes: u32,
    /// How many channels are interleaved.
    channels: u32,
    /// The window has weights, and some of those are zero.
    weighted: bool,
    sparse: bool,
    /// A strip kernel takes the taps in groups. The last has so many, and whole ones come before it.
    last_taps: u32,
    whole_groups: bool,
    /// The mask that every stretch of a dense window has, or 0 if they differ. For a volume: the taps of a
    /// sparse window of 3x3x3, or 0 for any other.
    mask: u32,
    /// A scan only writes the totals of its chunks.
    totals: bool,
    /// How many axes number the lines.
    batch_axes: u32,
    /// The window's axis is no [`ShortAxis`](crate::layout::ShortAxis).
    long_axis: bool,

    operation: Operation,
    /// The operation that takes its result, or a copy for none. The other operand is a number, or else an array that is laid
    /// out like the output, and may be the left one.
    next_operation: Operation,
    next_array: bool,
    next_is_left: bool,
    /// The cells in a vector of element-wise work.
    lanes: u32,

    threads: u32,
    blocks: u32,

    /// The axis of a cuboid along which a job takes several cells, and how many it loads.
    walk: u32,
    loads: u32,
    /// The cells that two neighbouring windows of a network share, and those that each has alone.
    shared_wires: u32,
    own_wires: u32,
    /// The wanted cell of a full window, once it is sorted.
    place: u32,
    /// A window can lack cells.
    lacks: bool,
    /// A result can be the mean of two cells.
    two_places: bool,
    outliers: bool,
    /// The cells that a thread sorts.
    items: u32,
    /// The bits that count a window's cells.
    counter_bits: u32,
    /// The most by which a run is longer than its level's span, and whether the runs take only one level.
    most_extra: u32,
    one_level: bool,
}

impl Settings {
    /// For a kernel that reads `source` and writes `sink`, with folds of `fold_bytes`.
    pub fn of_types(source: &Source, sink: &Sink, fold_bytes: usize) -> Self {
        let bytes = |folds: bool, dtype: DType| Some(if folds { fold_bytes } else { dtype.bytes() } as u32);
        Self {
            input: Some(source.dtype),
            input_folds: Some(source.folds),
            input_nodata: Some(source.has_nodata),
            input_reversed: Some(source.reverse),
            omit: Some(source.omit),
            unsigned: Some(source.unsigned),
            input_bytes: bytes(source.folds, source.dtype),
            output: Some(sink.dtype),
            output_folds: Some(sink.folds),
            output_nodata: Some(sink.has_nodata),
            output_reversed: Some(sink.reverse),
            derived: Some(sink.derived),
            quotient: Some(sink.quotient),
            marks: Some(sink.marks),
            output_bytes: bytes(sink.folds, sink.dtype),
            ..Self::default()
        }
    }

    pub fn bounded(self, threads: u32, blocks: u32) -> Self {
        Self { threads: Some(threads), blocks: Some(blocks), ..self }
    }
}
