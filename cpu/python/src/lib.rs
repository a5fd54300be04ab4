//! The compiled part of the Python package. `rustencil/_native.pyi` describes it, and the package's Python is its only
//! caller.

use rustencil_link as _;

mod chain;
mod devices;
mod lent;
mod request;
mod stepper;

use pyo3::exceptions::{PyFloatingPointError, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rustencil::Error;

fn raise(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Invalid(_) => PyValueError::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::NotFinite { .. } => PyFloatingPointError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{chain::Chain, chain::Overlap, stepper::Probes, stepper::Stepper, stepper::poisson};
    use super::{devices, lent::Lent, request::Number, request::Request};
    use pyo3::prelude::*;
    use rustencil::{Filter, Peaks};
    use std::ffi::OsString;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const MOST_AXES: usize = super::lent::MOST_AXES;

    /// Runs the `stencil` program, and returns its exit code.
    #[pyfunction]
    fn main(py: Python, words: Vec<OsString>) -> u8 {
        py.detach(|| rustencil::cli::run(words))
    }

    /// The bytes of each peak's index along every axis, as i64.
    #[pyfunction]
    fn peaks(
        py: Python,
        array: Lent,
        stream: usize,
        maximum: Request,
        above: Option<Number>,
        nodata: Option<Number>,
    ) -> PyResult<Vec<u8>> {
        let maximum = nodata.into_iter().fold(maximum.filter()?, Filter::nodata);
        devices::with(py, array.place, stream, |_, device| {
            let peaks = Peaks::find(array.view(device)?, &maximum, above.map(Into::into))?;
            Ok(peaks.places().flatten().flat_map(|&index| (index as i64).to_ne_bytes()).collect())
        })
    }

    /// Waits for a stream of the array's device.
    #[pyfunction]
    fn synchronize(py: Python, array: Lent, stream: usize) -> PyResult<()> {
        devices::with(py, array.place, stream, |_, device| device.synchronize())
    }
}
