//! NumPy's NPZ format: a ZIP archive of NPY files.

use super::source::{DEFLATE_RATIO, Source, Stream};
use super::{Cause, Meter, closest, npy};
use crate::error::{ensure, invalid};
use crate::{Array, Device, View};
use std::io::{self, Write};
use std::path::Path;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

impl From<ZipError> for Cause {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => error.into(),
            other => invalid!("not a whole NPZ file: {other}").into(),
        }
    }
}

/// Writes an uncompressed ZIP64 archive.
pub fn write(arrays: &[(String, View)], out: &mut dyn Write, meter: &Meter) -> Result<(), Cause> {
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    let mut archive = ZipWriter::new_stream(Forgiving { out, failed: false });
    for (name, array) in arrays {
        archive.start_file(format!("{name}.npy"), options)?;
        npy::write(*array, &mut archive, meter)?;
    }
    Ok(archive.finish().map(drop)?)
}

/// Reports only the first failure. A `ZipWriter` that is dropped after one writes again, and prints any other.
struct Forgiving<'a> {
    out: &'a mut dyn Write,
    failed: bool,
}

impl Write for Forgiving<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.failed {
            self.out.write_all(bytes).inspect_err(|_| self.failed = true)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.failed { Ok(()) } else { self.out.flush().inspect_err(|_| self.failed = true) }
    }
}

pub struct Archive {
    bytes: u64,
    zip: ZipArchive<Box<dyn Stream>>,
    /// Of the arrays.
    pub names: Vec<String>,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self, Cause> {
        Self::new(Source::open(path)?)
    }

    pub(super) fn new(source: Source) -> Result<Self, Cause> {
        let zip = ZipArchive::new(source.stream)?;
        let names = zip.file_names().filter_map(|name| Some(name.ok()?.strip_suffix(".npy")?.into())).collect();
        Ok(Self { bytes: source.len, zip, names })
    }

    /// The name that was asked for, or else the only one.
    pub(super) fn choose(&self, wanted: Option<&str>) -> Result<String, Cause> {
        let names = &self.names;
        ensure!(!names.is_empty(), "this ZIP archive holds no NPY arrays; if it is a spreadsheet, save it as CSV");
        ensure!(wanted.is_some() || names.len() == 1, "it holds the arrays {names:?}; choose one with --array");
        Ok(wanted.unwrap_or(&names[0]).into())
    }

    pub fn read(&mut self, name: &str, device: &Device, meter: &Meter) -> Result<Array, Cause> {
        let mut member = match self.zip.by_name(&format!("{name}.npy")) {
            Err(ZipError::FileNotFound) => {
                let hint = closest(name, self.names.iter().map(String::as_str));
                Err(invalid!("it has no array named {name}{hint}; its arrays are {:?}", self.names))?
            }
            member => member?,
        };
        let ratio = if member.compression() == CompressionMethod::Stored { 1 } else { DEFLATE_RATIO };
        let bytes = member.size().min(member.compressed_size().min(self.bytes).saturating_mul(ratio));
        let array = npy::read(&mut member, bytes, device, meter)?;
        // The checksum is compared at the member's end.
        io::copy(&mut member, &mut io::sink())?;
        Ok(array)
    }
}
