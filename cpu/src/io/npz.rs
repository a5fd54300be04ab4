//! NumPy's NPZ format: a ZIP archive of NPY files.

use super::raw::{BIG_ENDIAN_HOST, StoredLayout};
use super::source::{DEFLATE_RATIO, Source, Stream};
use super::{Cause, Encoding, Meter, closest, npy};
use crate::error::{ensure, invalid};
use crate::{Array, DType, Device, Result, View};
use crc32fast::Hasher;
use std::io::{self, Read, Write};
use std::path::Path;
use zip::read::ZipFile;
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
    write_with(arrays, out, |array, out| npy::write(*array, out, meter))
}

/// The same, where `write_npy` writes each member.
pub fn write_with<A>(
    arrays: &[(String, A)],
    out: &mut dyn Write,
    write_npy: impl Fn(&A, &mut dyn Write) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    let mut archive = ZipWriter::new_stream(FirstErrorOnly { out, failed: false });
    for (name, array) in arrays {
        archive.start_file(format!("{name}.npy"), options)?;
        write_npy(array, &mut archive)?;
    }
    Ok(archive.finish().map(drop)?)
}

/// Reports only the first failure. A `ZipWriter` that is dropped after one writes again, and prints any other.
struct FirstErrorOnly<'a> {
    out: &'a mut dyn Write,
    failed: bool,
}

impl Write for FirstErrorOnly<'_> {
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

    /// An array's NPY file, and the most bytes that it can hold.
    fn member(&mut self, name: &str) -> Result<(ZipFile<'_, Box<dyn Stream>>, u64), Cause> {
        let member = match self.zip.by_name(&format!("{name}.npy")) {
            Err(ZipError::FileNotFound) => {
                let hint = closest(name, self.names.iter().map(String::as_str));
                Err(invalid!("it has no array named {name}{hint}; its arrays are {:?}", self.names))?
            }
            member => member?,
        };
        let ratio = if member.compression() == CompressionMethod::Stored { 1 } else { DEFLATE_RATIO };
        let bytes = member.size().min(member.compressed_size().min(self.bytes).saturating_mul(ratio));
        Ok((member, bytes))
    }

    pub fn read(&mut self, name: &str, device: &Device, meter: &Meter) -> Result<Array, Cause> {
        let (mut member, bytes) = self.member(name)?;
        let array = npy::read(&mut member, bytes, device, meter)?;
        // The checksum is compared at the member's end.
        io::copy(&mut member, &mut io::sink())?;
        Ok(array)
    }

    /// An array's type and shape, from its header alone.
    pub fn describe(&mut self, name: &str) -> Result<(DType, Vec<usize>), Cause> {
        let (mut member, bytes) = self.member(name)?;
        npy::contents(&mut member, bytes).map(|contents| (contents.encoding.dtype, contents.shape))
    }

    /// Where an array's cells lie in the archive, the hash of its header, and the checksum of both.
    pub(super) fn locate(&mut self, name: &str) -> Result<(StoredLayout, Hasher, u32), Cause> {
        let (mut contents, mut header) =
            (self.member(name).and_then(|(mut npy, bytes)| npy::contents(&mut npy, bytes))?, Vec::new());
        let (mut member, _) = self.member(name)?;
        let Encoding { big_endian, half, .. } = contents.encoding;
        let is_plain = !(contents.is_fortran || half) && big_endian == BIG_ENDIAN_HOST;
        let start = member.data_start().filter(|_| is_plain && member.compression() == CompressionMethod::Stored);
        let start = start.ok_or_else(|| {
            invalid!(
                "its array {name} is compressed or reordered, so ranks cannot read rows of it; save it with numpy.savez"
            )
        })?;
        (&mut member).take(contents.offset_bytes).read_to_end(&mut header)?;
        contents.offset_bytes += start;
        let mut hasher = Hasher::new();
        hasher.update(&header);
        Ok((contents, hasher, member.crc32()))
    }
}
