//! What crosses from C: pointers, structs that may be of a later release, numbered choices and lists.

use crate::status::{guard, rustencil_status};
use rustencil::{Error, Result};

macro_rules! invalid {
    ($($message:tt)*) => {
        rustencil::Error::Invalid(format!($($message)*))
    };
}
pub(crate) use invalid;

fn null(name: &str) -> Error {
    invalid!("{name} is null")
}

/// # Safety
/// The pointer is null, or to an object that lives for `'a`.
pub unsafe fn get<'a, T>(name: &str, pointer: *const T) -> Result<&'a T> {
    // SAFETY: passed on to the caller.
    unsafe { pointer.as_ref() }.ok_or_else(|| null(name))
}

/// Beyond this, a struct's size was never set.
const MOST_STRUCT_BYTES: usize = 4096;

/// The bytes that a caller's struct has beyond ours. Its first field is its size.
///
/// A release that adds a field must go on taking the sizes of the earlier ones, as if the rest were zeros.
///
/// # Safety
/// The pointer is null, or to as many bytes as that field says.
unsafe fn later_bytes<T>(name: &str, pointer: *const T) -> Result<usize> {
    // SAFETY: passed on to the caller.
    let (bytes, known) = (*unsafe { get(name, pointer.cast::<usize>())? }, size_of::<T>());
    if !(known..=MOST_STRUCT_BYTES).contains(&bytes) {
        return Err(invalid!("struct_bytes of {name} is {bytes}; set it to the struct's size, which is {known}"));
    }
    Ok(bytes - known)
}

/// # Safety
/// As for [`later_bytes`], and any bits are a valid `T`.
pub unsafe fn read<T: Copy>(name: &str, pointer: *const T) -> Result<T> {
    // SAFETY: passed on to the caller.
    unsafe {
        let count = later_bytes(name, pointer)?;
        match std::slice::from_raw_parts(pointer.add(1).cast::<u8>(), count).iter().all(|&byte| byte == 0) {
            true => Ok(*pointer),
            false => Err(invalid!("{name} uses a field of a later release than {}", env!("CARGO_PKG_VERSION"))),
        }
    }
}

/// Fills a caller's struct, but for its size. Fields of a later release become zero.
///
/// # Safety
/// As for [`later_bytes`], and the bytes may be written.
pub unsafe fn write<T: Copy>(name: &str, pointer: *mut T, value: T) -> Result<()> {
    // SAFETY: passed on to the caller.
    unsafe {
        let count = later_bytes(name, pointer)?;
        pointer.write(value);
        pointer.add(1).cast::<u8>().write_bytes(0, count);
        pointer.cast::<usize>().write(size_of::<T>() + count);
    }
    Ok(())
}

/// Hands over a new handle, or null if there is none.
///
/// # Safety
/// `handle` is null, or may be written.
pub unsafe fn create<T>(handle: *mut *mut T, make: impl FnOnce() -> Result<T>) -> rustencil_status {
    guard(|| {
        // SAFETY: passed on to the caller.
        let handle = unsafe { handle.as_mut() }.ok_or_else(|| null("the place for the new handle"))?;
        *handle = std::ptr::null_mut();
        *handle = Box::into_raw(make()?.into());
        Ok(())
    })
}

/// # Safety
/// `handle` is null, or came from [`create`] and is not used again.
pub unsafe fn destroy<T>(handle: *mut T) {
    guard(|| {
        // SAFETY: passed on to the caller.
        drop((!handle.is_null()).then(|| unsafe { Box::from_raw(handle) }));
        Ok(())
    });
}

/// The choice that a constant stands for.
pub fn choose<T: Copy>(name: &str, number: impl Into<i64>, choices: &[(u32, T)]) -> Result<T> {
    let number = number.into();
    let found = choices.iter().find(|choice| i64::from(choice.0) == number);
    found.map(|choice| choice.1).ok_or_else(|| invalid!("{name} is {number}, which is none of its constants"))
}

/// Refuses a field that is set and that means nothing to this kind, so that a later release may give it a meaning.
///
/// Each field comes with its name, whether it is set, and whether the kind uses it.
pub fn check_used(kind: u32, fields: &[(&str, bool, bool)]) -> Result<()> {
    match fields.iter().find(|&&(_, is_set, is_used)| is_set && !is_used) {
        Some((name, ..)) => Err(invalid!("kind {kind} has no use for {name}; leave it at zero")),
        None => Ok(()),
    }
}

/// One value for all of a window's axes, or one for each. With a count of 0, the option has its default.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct rustencil_integers {
    pub count: u32,
    pub values: [i64; 3],
}

/// The same of real numbers.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct rustencil_reals {
    pub count: u32,
    pub values: [f64; 3],
}

fn list<'a, T>(name: &str, count: u32, values: &'a [T; 3]) -> Result<Option<&'a [T]>> {
    let values =
        values.get(..count as usize).ok_or_else(|| invalid!("{name} has a count of {count}; the limit is 3"))?;
    Ok(Some(values).filter(|values| !values.is_empty()))
}

impl rustencil_integers {
    pub(crate) fn get<T: TryFrom<i64>>(&self, name: &str) -> Result<Option<Vec<T>>> {
        let fit = |&value: &i64| T::try_from(value).map_err(|_| invalid!("{name} cannot be {value}"));
        list(name, self.count, &self.values)?.map(|values| values.iter().map(fit).collect()).transpose()
    }
}

impl rustencil_reals {
    pub(crate) fn get(&self, name: &str) -> Result<Option<&[f64]>> {
        list(name, self.count, &self.values)
    }
}

/// The cells of a window of these sizes.
///
/// # Safety
/// The pointer is null, or to that many.
pub unsafe fn cells<'a, T>(name: &str, pointer: *const T, sizes: &[usize]) -> Result<&'a [T]> {
    let count = sizes.iter().try_fold(1usize, |count, &size| count.checked_mul(size)).filter(|&count| count < 1 << 31);
    let count = count.ok_or_else(|| invalid!("{name} of size {sizes:?} would have more than 2^31 cells"))?;
    // SAFETY: passed on to the caller.
    if pointer.is_null() { Err(null(name)) } else { Ok(unsafe { std::slice::from_raw_parts(pointer, count) }) }
}
