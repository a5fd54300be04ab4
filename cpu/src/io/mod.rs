//! Files in and out. Arrays stream through in pieces, so the host never holds a second copy of one.

mod atomic;
mod npy;
pub mod npz;
pub mod picture;
mod table;
mod text;

pub use text::{parse_number, parse_rows};

use crate::{Array, Device, View};
use std::io::Write;
use std::path::{Path, PathBuf};
use table::Table;

/// Why a file could not be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct FileError {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Library(#[from] crate::Error),
}

/// Names the file in any error of `work`.
pub fn naming<T>(path: &Path, work: impl FnOnce() -> Result<T, Cause>) -> Result<T, FileError> {
    work().map_err(|cause| FileError { path: path.into(), cause })
}

/// Fails now if a file could not be saved there later.
pub fn check_writable(path: &Path) -> Result<(), FileError> {
    naming(path, || atomic::rehearse(path))
}

pub fn save_npy(path: &Path, cells: View) -> Result<(), FileError> {
    naming(path, || atomic::replace(path, |out| npy::write(cells, out)))
}

/// The CRC-32 of an array's cells, in row-major order and the host's byte order.
pub fn checksum(cells: View) -> Result<u32, Cause> {
    let mut hasher = crc32fast::Hasher::new();
    rustencil_gpu::with_dtype!(cells.dtype(), T => download::<T>(cells, |piece| {
        hasher.update(bytemuck::cast_slice(piece));
        Ok(())
    }))?;
    Ok(hasher.finalize())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Npy,
    Csv,
}

impl Format {
    /// The format that a file's name asks for.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "npy" => Some(Self::Npy),
            "csv" | "txt" => Some(Self::Csv),
            _ => None,
        }
    }
}

/// An array, and the table whose column it is, if any.
pub struct Input {
    pub array: Array,
    table: Option<Table>,
}

impl From<Array> for Input {
    fn from(array: Array) -> Self {
        Self { array, table: None }
    }
}

impl Input {
    /// Reads NPY or CSV, as the file's first bytes tell.
    pub fn read(path: &Path, column: Option<&str>, device: &Device) -> Result<Self, FileError> {
        use std::io::Read;
        naming(path, || {
            let mut file = std::fs::File::open(path)?;
            let mut bytes = Vec::new();
            (&mut file).take(npy::MAGIC.len() as u64).read_to_end(&mut bytes)?;
            if bytes == npy::MAGIC || Format::of(path) == Some(Format::Npy) {
                let metadata = file.metadata()?;
                let len = metadata.is_file().then_some(metadata.len());
                return Ok(Self { array: npy::read(bytes.chain(file), len, device)?, table: None });
            }
            file.read_to_end(&mut bytes)?;
            let (table, values) = Table::parse(bytes, column)?;
            Ok(Self { array: device.upload(&values, &[values.len()])?, table: Some(table) })
        })
    }

    /// A guess about the file that the user should hear of.
    pub fn doubt(&self) -> Option<String> {
        self.table.as_ref()?.doubt()
    }

    pub fn is_table(&self) -> bool {
        self.table.is_some()
    }

    /// Writes a result as text: a table comes back with one more column.
    pub fn write_text(&self, result: &Output, out: &mut dyn Write) -> Result<(), Cause> {
        match &self.table {
            Some(table) => table.write(result, out),
            None => text::write_grid(result.cells, out),
        }
    }

    /// Replaces the file at `path` only once the new one is complete.
    pub fn save(&self, result: &Output, path: &Path, format: Format) -> Result<(), FileError> {
        naming(path, || {
            atomic::replace(path, |out| match format {
                Format::Npy => npy::write(result.cells, out),
                Format::Csv => self.write_text(result, out),
            })
        })
    }
}

/// A result, and what a table needs to know to take it as a column.
pub struct Output<'a> {
    pub cells: View<'a>,
    pub operation: &'a str,
    /// The row to which the first cell belongs. It is not 0 where a `valid` window made the result shorter.
    pub first_row: usize,
}

/// Enough to hide the cost of a transfer's start.
const PIECE_BYTES: usize = 8 << 20;

/// The ranges in which `cells` of `T` are moved.
fn pieces<T>(cells: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let step = PIECE_BYTES / size_of::<T>();
    (0..cells).step_by(step).map(move |start| start..cells.min(start + step))
}

/// Downloads an array piece by piece, in row-major order.
fn download<T: crate::Element>(cells: View, mut take: impl FnMut(&[T]) -> Result<(), Cause>) -> Result<(), Cause> {
    let len = cells.layout.len();
    if let Ok(flat) = cells.reshape(&[len]) {
        return pieces::<T>(len).try_for_each(|range| take(&flat.slice(0, range)?.to_vec()?));
    }
    // An array with gaps goes by whole slices across its first axis.
    let slices = cells.shape()[0];
    let step = (PIECE_BYTES / size_of::<T>() / (len / slices)).max(1);
    (0..slices).step_by(step).try_for_each(|start| take(&cells.slice(0, start..slices.min(start + step))?.to_vec()?))
}
