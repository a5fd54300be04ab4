//! NumPy's NPZ format: a ZIP archive of NPY files.

use super::{Cause, FileError, atomic, naming, npy};
use crate::error::invalid;
use crate::{Array, Device, View};
use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

impl From<ZipError> for Cause {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => error.into(),
            other => invalid!("not a whole, uncompressed NPZ file: {other}").into(),
        }
    }
}

/// Writes an uncompressed ZIP64 archive, and replaces the file at `path` only once it is complete.
pub fn save(path: &Path, arrays: &[(String, View)]) -> Result<(), FileError> {
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    naming(path, || {
        atomic::replace(path, |out| {
            let mut archive = ZipWriter::new_stream(out);
            for (name, array) in arrays {
                archive.start_file(format!("{name}.npy"), options)?;
                npy::write(*array, &mut archive)?;
            }
            Ok(archive.finish().map(drop)?)
        })
    })
}

pub struct Archive {
    path: PathBuf,
    bytes: u64,
    zip: ZipArchive<BufReader<File>>,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        naming(path, || {
            let file = File::open(path)?;
            Ok(Self { path: path.into(), bytes: file.metadata()?.len(), zip: ZipArchive::new(BufReader::new(file))? })
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.zip.index_for_name(&format!("{name}.npy")).is_some()
    }

    pub fn read(&mut self, name: &str, device: &Device) -> Result<Array, FileError> {
        naming(&self.path, || {
            let mut member = match self.zip.by_name(&format!("{name}.npy")) {
                Err(ZipError::FileNotFound) => Err(invalid!("it has no array named {name}"))?,
                member => member?,
            };
            let bytes = member.size().min(self.bytes);
            let array = npy::read(&mut member, Some(bytes), device)?;
            // The checksum is compared at the member's end.
            io::copy(&mut member, &mut io::sink())?;
            Ok(array)
        })
    }
}
