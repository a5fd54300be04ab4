//! Types whose bytes mean the same on the host and on the GPU.

/// Numbers, `bool`, arrays of them, and the structs of [`parameters!`](crate::rule::parameters).
///
/// # Safety
/// The type has the same layout on every target, and holds no address.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied to the GPU",
    note = "declare a rule's struct inside `parameters! {{ ... }}`, with fields that are numbers, bools or arrays"
)]
pub unsafe trait Parameters: Copy + Send + Sync + 'static {}

macro_rules! plain {
    ($($type:ty)*) => {$(
        // SAFETY: every target that has CUDA lays these out alike.
        unsafe impl Parameters for $type {}
    )*};
}
plain!(bool u8 i8 u16 i16 u32 i32 u64 i64 usize isize f32 f64);

// SAFETY: an array is its items, one after another.
unsafe impl<T: Parameters, const N: usize> Parameters for [T; N] {}

/// Declares structs that can be rules: each is `Copy`, `Debug` and `#[repr(C)]`, and its fields are checked to be
/// [`Parameters`]. A rule's struct takes at most 1024 bytes.
///
/// ```
/// rustencil_gpu::rule::parameters! {
///     pub struct Life;
///     pub struct Blur { pub weights: [f32; 3] }
/// }
/// ```
///
/// An address would mean nothing on the GPU:
///
/// ```compile_fail,E0277
/// rustencil_gpu::rule::parameters! {
///     pub struct Blur { pub weights: &'static [f32] }
/// }
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __parameters {
    () => {};
    ($(#[$meta:meta])* $vis:vis struct $name:ident; $($rest:tt)*) => {
        $(#[$meta])*
        #[repr(C)]
        #[derive(Clone, Copy, Debug)]
        $vis struct $name;
        // SAFETY: it has no bytes.
        unsafe impl $crate::rule::Parameters for $name {}
        $crate::rule::parameters!($($rest)*);
    };
    (
        $(#[$meta:meta])*
        $vis:vis struct $name:ident { $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $type:ty),* $(,)? }
        $($rest:tt)*
    ) => {
        $(#[$meta])*
        #[repr(C)]
        #[derive(Clone, Copy, Debug)]
        $vis struct $name { $($(#[$field_meta])* $field_vis $field: $type),* }
        // SAFETY: it has C's layout, and only fields that are parameters themselves.
        unsafe impl $crate::rule::Parameters for $name where $($type: $crate::rule::Parameters),* {}
        $crate::rule::parameters!($($rest)*);
    };
}
