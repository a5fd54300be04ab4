//! NumPy's NPY format.

use super::{Cause, download, pieces};
use crate::array::Layout;
use crate::error::{ensure, invalid};
use crate::{Arithmetic, Array, DType, Device, View};
use ndarray_npy::npy::header::{Header, Layout as Order};
use py_literal::Value;
use rustencil_gpu::with_dtype;
use std::io::{self, Read, Write};

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit. The header of a plain array is under 200 bytes.
const MOST_HEADER_BYTES: usize = 10_000;

const NATIVE: char = if cfg!(target_endian = "little") { '<' } else { '>' };

/// NumPy's code for a type, such as `f4`.
fn code(dtype: DType) -> String {
    format!("{}{}", &dtype.name()[..1], dtype.bytes())
}

fn read_exact(reader: &mut impl Read, bytes: &mut [u8], part: &str) -> Result<(), Cause> {
    match reader.read_exact(bytes) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            Err(invalid!("the file ends inside its {part}").into())
        }
        other => Ok(other?),
    }
}

/// The header and its length. The parser trusts both the length and the nesting, so they are checked first.
fn header(reader: &mut impl Read) -> Result<(Header, usize), Cause> {
    let mut bytes = vec![0; 12];
    read_exact(reader, &mut bytes, "NPY header")?;
    ensure!(bytes.starts_with(MAGIC), "not an NPY file: it does not start with NumPy's signature");
    let len = match bytes[6] {
        1 => 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]])),
        _ => 12 + u32::from_le_bytes([bytes[8], bytes[9], bytes[10], bytes[11]]) as usize,
    };
    ensure!(
        (12..=MOST_HEADER_BYTES).contains(&len),
        "the NPY header claims {len} bytes; the limit is {MOST_HEADER_BYTES}"
    );
    bytes.resize(len, 0);
    read_exact(reader, &mut bytes[12..], "NPY header")?;
    let text = &bytes[if bytes[6] == 1 { 10 } else { 12 }..];
    ensure!(!text.contains(&b'['), "this is a structured array; only arrays of plain numbers are read");
    ensure!(
        text.iter().filter(|byte| b"({".contains(byte)).count() <= 2,
        "the NPY header is damaged: it nests too deeply"
    );
    let header =
        Header::from_reader(&mut &bytes[..]).map_err(|error| invalid!("the NPY header is damaged: {error}"))?;
    Ok((header, len))
}

/// The type, and whether its bytes are in the other order.
fn dtype(descriptor: &Value) -> Result<(DType, bool), Cause> {
    let text = descriptor.as_string().map_or("", String::as_str);
    let bare = text.trim_start_matches(['<', '>', '|', '=']);
    ensure!(!bare.starts_with('O'), "this is an object array; only arrays of plain numbers are read");
    // A mask's bytes are 0 and 1.
    let bare = if bare == "b1" { "u1" } else { bare };
    let dtype = DType::ALL.iter().find(|&&dtype| code(dtype) == bare);
    let dtype = dtype
        .ok_or_else(|| invalid!("NPY type {descriptor} is not supported; the types are bool, integers, f32 and f64"))?;
    Ok((*dtype, text.starts_with(['<', '>']) && !text.starts_with(NATIVE)))
}

/// Reads a row-major array. `file_bytes` lets a file that is too short be refused before anything is allocated.
pub fn read(mut reader: impl Read, file_bytes: Option<u64>, device: &Device) -> Result<Array, Cause> {
    let (Header { type_descriptor, layout: order, mut shape }, header_bytes) = header(&mut reader)?;
    let (dtype, swapped) = dtype(&type_descriptor)?;
    let cells = Layout::dense(&shape, dtype)?.len();
    let (needed, held) =
        ((cells * dtype.bytes()) as u64, file_bytes.map_or(u64::MAX, |len| len.saturating_sub(header_bytes as u64)));
    ensure!(
        needed <= held,
        "the file is cut short: {dtype} of shape {shape:?} needs {needed} bytes, and it holds {held}"
    );

    if order.is_fortran() {
        shape.reverse();
    }
    let mut array = Array::unwritten(device, &shape, dtype)?;
    with_dtype!(dtype, T => {
        let mut piece = Vec::new();
        for range in pieces::<T>(cells) {
            piece.resize(range.len(), T::default());
            let bytes = bytemuck::cast_slice_mut::<T, u8>(&mut piece);
            read_exact(&mut reader, bytes, "data")?;
            if swapped {
                bytes.chunks_mut(size_of::<T>()).for_each(<[u8]>::reverse);
            }
            array.view_mut().reshape(&[cells])?.slice(0, range)?.write(&piece)?;
        }
    });
    if order.is_fortran() {
        let reversed: Vec<usize> = (0..shape.len()).rev().collect();
        return Ok(Arithmetic::copy().apply(array.view().permute(&reversed)?, 0)?);
    }
    Ok(array)
}

pub fn write(cells: View, out: &mut dyn Write) -> Result<(), Cause> {
    let order = if cells.dtype().bytes() == 1 { '|' } else { NATIVE };
    let type_descriptor = Value::String(format!("{order}{}", code(cells.dtype())));
    let header = Header { type_descriptor, layout: Order::Standard, shape: cells.shape().into() };
    out.write_all(&header.to_bytes().map_err(io::Error::other)?)?;
    with_dtype!(cells.dtype(), T => download::<T>(cells, |piece| Ok(out.write_all(bytemuck::cast_slice(piece))?)))
}
