//! Status codes and their messages. No panic passes here.

use rustencil::{Error, Result};
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// RUSTENCIL_OK, or why a call failed. Later releases may add causes.
pub type rustencil_status = i32;

pub const RUSTENCIL_OK: rustencil_status = 0;
/// The request or its memory was refused, and nothing was launched.
pub const RUSTENCIL_INVALID: rustencil_status = 1;
/// There is no driver, or no GPU that is new enough.
pub const RUSTENCIL_NO_GPU: rustencil_status = 2;
/// An allocation failed. The device stays usable.
pub const RUSTENCIL_OUT_OF_MEMORY: rustencil_status = 3;
/// Some results are NaN, and the output holds integers. Those cells are 0, and the rest are right.
pub const RUSTENCIL_NAN_IN_INTEGERS: rustencil_status = 4;
/// A simulation has reached NaN or infinity.
pub const RUSTENCIL_NOT_FINITE: rustencil_status = 5;
/// A call to the CUDA driver failed, perhaps because of another kernel in the context.
pub const RUSTENCIL_DRIVER: rustencil_status = 6;
/// A fault in the library.
pub const RUSTENCIL_INTERNAL: rustencil_status = 7;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

fn status(error: &Error) -> rustencil_status {
    match error {
        Error::Invalid(_) => RUSTENCIL_INVALID,
        Error::NoGpu(_) => RUSTENCIL_NO_GPU,
        Error::OutOfMemory { .. } => RUSTENCIL_OUT_OF_MEMORY,
        Error::NanInIntegers { .. } => RUSTENCIL_NAN_IN_INTEGERS,
        Error::NotFinite { .. } => RUSTENCIL_NOT_FINITE,
        Error::Driver { .. } | Error::Kernel { .. } | Error::Panicked { .. } => RUSTENCIL_DRIVER,
        _ => RUSTENCIL_INTERNAL,
    }
}

/// Runs the body of an exported function.
pub fn guard(body: impl FnOnce() -> Result<()>) -> rustencil_status {
    let (status, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return RUSTENCIL_OK,
        Ok(Err(error)) => (status(&error), error.to_string()),
        Err(payload) => {
            let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
            (RUSTENCIL_INTERNAL, format!("a fault in rustencil: {}", text.unwrap_or("no message")))
        }
    };
    // A thread that is ending has no place for it.
    let _ = LAST_ERROR.try_with(|last| last.replace(CString::new(message.replace('\0', " ")).unwrap_or_default()));
    status
}

/// Why this thread's last failed call failed. The text lives until its next one does.
#[unsafe(no_mangle)]
pub extern "C" fn rustencil_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn rustencil_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guard(|| panic!("planted")), RUSTENCIL_INTERNAL);
        LAST_ERROR.with_borrow(|last| assert_eq!(last.to_str(), Ok("a fault in rustencil: planted")));
    }
}
