//! An array that Python lends for one call: a DLPack capsule, an object with the buffer protocol, or bare bytes.

use crate::devices::Place;
use pyo3::buffer::{ElementType, PyUntypedBuffer};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};
use rustencil::{DType, Device, Error, Result, View, ViewMut};
use std::ffi::c_void;

pub const MOST_AXES: usize = 8;
const TYPES: &str = "the types are bool, integers, float32 and float64";

/// DLPack's `DLTensor`, with which its `DLManagedTensor` starts.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    rank: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// Null for a row-major array.
    strides: *const i64,
    byte_offset: u64,
}

/// All that a plan depends on. Strides count cells.
#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    pub dtype: DType,
    rank: usize,
    shape: [usize; MOST_AXES],
    strides: [isize; MOST_AXES],
}

pub struct Lent {
    pub place: Place,
    pub layout: Layout,
    /// It is read and written as u8.
    pub is_bool: bool,
    address: usize,
    read_only: bool,
    /// Either keeps the memory. A capsule that is not renamed goes on owning its tensor.
    _owner: (Option<PyUntypedBuffer>, Option<Py<PyAny>>),
}

pub fn dtype(kind: char, bits: usize) -> PyResult<DType> {
    let found = DType::ALL.iter().find(|dtype| dtype.name().starts_with(kind) && dtype.bytes() * 8 == bits);
    found
        .copied()
        .ok_or_else(|| PyTypeError::new_err(format!("this array's type of {bits} bits is not supported; {TYPES}")))
}

impl Layout {
    fn new(dtype: DType, rank: usize, axis: impl Fn(usize) -> (usize, Option<isize>)) -> PyResult<Self> {
        if rank > MOST_AXES {
            return Err(PyValueError::new_err(format!("the array has {rank} axes; the limit is {MOST_AXES}")));
        }
        let (mut layout, mut cells) = (Self { dtype, rank, shape: [0; _], strides: [0; _] }, 1isize);
        for index in (0..rank).rev() {
            let (len, stride) = axis(index);
            (layout.shape[index], layout.strides[index]) = (len, stride.unwrap_or(cells));
            cells = cells.saturating_mul(len as isize);
        }
        Ok(layout)
    }
}

impl Lent {
    fn of_capsule(capsule: &Bound<PyCapsule>) -> PyResult<Self> {
        // SAFETY: a capsule of this name holds a `DLManagedTensor`, which lives as long as it does.
        let tensor = unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast::<Tensor>().as_ref() };
        let place = match tensor.device_type {
            // The CPU's memory, and that which CUDA has pinned.
            1 | 3 => Place::Host,
            // CUDA's device memory, and its managed memory.
            2 | 13 => Place::Gpu(tensor.device_id as u32),
            other => {
                return Err(PyTypeError::new_err(format!("DLPack device type {other} is neither the CPU nor CUDA")));
            }
        };
        let kind = match (tensor.type_code, tensor.lanes) {
            (0, 1) => 'i',
            (1 | 6, 1) => 'u',
            (2, 1) => 'f',
            _ => '?',
        };
        let dtype = dtype(kind, tensor.bits.into())?;
        // SAFETY: the shape, and the strides unless they are null, have an entry for each axis.
        let axis = |axis| unsafe {
            (
                *tensor.shape.add(axis) as usize,
                (!tensor.strides.is_null()).then(|| stride(*tensor.strides.add(axis), dtype)),
            )
        };
        Ok(Self {
            place,
            layout: Layout::new(dtype, tensor.rank as usize, axis)?,
            is_bool: tensor.type_code == 6,
            address: tensor.data.expose_provenance().wrapping_add(tensor.byte_offset as usize),
            read_only: false,
            _owner: (None, Some(capsule.clone().into_any().unbind())),
        })
    }

    /// The package has seen to it that the cells are aligned, and in the host's byte order.
    fn of_buffer(object: &Bound<PyAny>) -> PyResult<Self> {
        let buffer = PyUntypedBuffer::get(object)?;
        let element = ElementType::from_format(buffer.format());
        let kind = match element {
            ElementType::SignedInteger { .. } => 'i',
            ElementType::UnsignedInteger { .. } | ElementType::Bool => 'u',
            ElementType::Float { .. } => 'f',
            _ => '?',
        };
        let dtype = dtype(kind, 8 * buffer.item_size())?;
        let axis = |axis: usize| (buffer.shape()[axis], Some(buffer.strides()[axis] / dtype.bytes() as isize));
        Ok(Self {
            place: Place::Host,
            layout: Layout::new(dtype, buffer.dimensions(), axis)?,
            is_bool: element == ElementType::Bool,
            address: buffer.buf_ptr().expose_provenance(),
            read_only: buffer.readonly(),
            _owner: (Some(buffer), None),
        })
    }

    fn of_bytes((ordinal, address, bytes, owner): (u32, usize, usize, Py<PyAny>)) -> PyResult<Self> {
        let (place, layout) = (Place::Gpu(ordinal), Layout::new(DType::U8, 1, |_| (bytes, None))?);
        Ok(Self { place, layout, is_bool: false, address, read_only: false, _owner: (None, Some(owner)) })
    }

    fn check_place(&self, device: &Device) -> Result<()> {
        match device.gpu().map_or(Place::Host, |gpu| Place::Gpu(gpu.ordinal)) == self.place {
            true => Ok(()),
            false => Err(Error::Invalid(format!("the work is on {device}, and one of its arrays is not"))),
        }
    }

    pub fn view<'a>(&'a self, device: &'a Device) -> Result<View<'a>> {
        self.check_place(device)?;
        let Layout { dtype, rank, shape, strides } = &self.layout;
        // SAFETY: the owner keeps the cells for the call, and its library frees them in the order of the stream.
        unsafe { View::from_raw_parts(device, self.address as _, *dtype, &shape[..*rank], &strides[..*rank]) }
    }

    pub fn view_mut<'a>(&'a self, device: &'a Device) -> Result<ViewMut<'a>> {
        self.check_place(device)?;
        if self.read_only {
            return Err(Error::Invalid("the output is read-only".into()));
        }
        let Layout { dtype, rank, shape, strides } = &self.layout;
        // SAFETY: as above. As in NumPy, it is for Python's threads not to use one array at once.
        unsafe { ViewMut::from_raw_parts(device, self.address as _, *dtype, &shape[..*rank], &strides[..*rank]) }
    }
}

/// Some versions of CuPy divide a negative stride's bytes as an unsigned number. Multiplying back undoes that, and changes
/// no other stride.
fn stride(cells: i64, dtype: DType) -> isize {
    (cells.wrapping_mul(dtype.bytes() as i64) / dtype.bytes() as i64) as isize
}

impl FromPyObject<'_, '_> for Lent {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        match object.cast::<PyCapsule>() {
            Ok(capsule) => Self::of_capsule(&capsule),
            Err(_) if object.is_instance_of::<PyTuple>() => Self::of_bytes(object.extract()?),
            Err(_) => Self::of_buffer(&object),
        }
    }
}
