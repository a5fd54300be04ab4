//! Compressed modules on disk, stamped with a hash of what they were built from.

use crate::compiler::{BARRIER_FLAGS, FLAGS, KERNEL_FLAGS, hex};
use crate::{Compiler, Error, at, modules};
use lzma_rust2::{XzOptions, XzReader, XzWriter};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

const STAMP: &str = "sources.sha256";
const SUFFIX: &str = ".ptx.xz";

/// A folder with one `NAME.ptx.xz` per kernel.
pub struct Kernels(PathBuf);

impl Kernels {
    /// The kernels in `folder`, if they were built from today's sources of the crate in `root`.
    pub fn fresh(root: &Path, folder: &Path) -> Result<Option<Self>, Error> {
        let hash = source_hash(root)?;
        Ok(fs::read_to_string(folder.join(STAMP)).is_ok_and(|stamp| stamp.trim() == hash).then(|| Self(folder.into())))
    }

    /// Compiles the crate in `root`, and replaces the kernels in `folder`.
    pub fn build(compiler: &Compiler, root: &Path, folder: &Path) -> Result<Self, Error> {
        let hash = source_hash(root)?;
        let parts =
            compiler.ptx_in_parts(root)?.iter().map(|ptx| modules::split(ptx)).collect::<Result<Vec<_>, _>>()?;
        Self::write(parts.into_iter().flatten().collect(), &hash, folder)
    }

    fn write(modules: BTreeMap<String, String>, hash: &str, folder: &Path) -> Result<Self, Error> {
        let (kernels, stamp) = (Self(folder.into()), folder.join(STAMP));
        at(folder, fs::create_dir_all(folder))?;
        // Until the last line, an interrupted build must not pass for a fresh one.
        at(&stamp, fs::write(&stamp, ""))?;
        for path in kernels.files()?.values() {
            at(path, fs::remove_file(path))?;
        }
        for (name, ptx) in modules {
            let path = folder.join(name + SUFFIX);
            at(&path, compress(&ptx).and_then(|bytes| fs::write(&path, bytes)))?;
        }
        at(&stamp, fs::write(&stamp, format!("{hash}\n")))?;
        Ok(kernels)
    }

    /// Each kernel's name and file.
    pub fn files(&self) -> Result<BTreeMap<String, PathBuf>, Error> {
        let named = |path: PathBuf| Some((path.file_name()?.to_str()?.strip_suffix(SUFFIX)?.into(), path));
        Ok(list(&self.0)?.into_iter().filter_map(named).collect())
    }

    /// Each kernel's name and PTX.
    pub fn texts(&self) -> Result<BTreeMap<String, String>, Error> {
        let read = |(name, path): (String, PathBuf)| {
            let mut text = String::new();
            at(&path, fs::File::open(&path).and_then(|file| XzReader::new(file, false).read_to_string(&mut text)))?;
            Ok((name, text))
        };
        self.files()?.into_iter().map(read).collect()
    }
}

fn compress(text: &str) -> std::io::Result<Vec<u8>> {
    let mut options = XzOptions::with_preset(6);
    // The reader allocates the whole dictionary, and no module is larger than this.
    options.lzma_options.dict_size = 1 << 20;
    let mut writer = XzWriter::new(Vec::new(), options)?;
    writer.write_all(text.as_bytes())?;
    writer.finish()
}

fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    at(folder, fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()))
}

/// Covers the flags and `src/`, but not the manifest, which packaging rewrites. Line endings do not count.
fn source_hash(root: &Path) -> Result<String, Error> {
    let mut files = BTreeMap::new();
    let mut folders = vec![(String::new(), root.join("src"))];
    while let Some((prefix, folder)) = folders.pop() {
        for path in list(&folder)? {
            let name = format!("{prefix}/{}", path.file_name().unwrap_or_default().to_string_lossy());
            if path.is_dir() {
                folders.push((name, path));
            } else if name.ends_with(".rs") {
                files.insert(name, at(&path, fs::read_to_string(&path))?.replace("\r\n", "\n"));
            }
        }
    }
    let mut hash = Sha256::new_with_prefix([FLAGS, BARRIER_FLAGS, KERNEL_FLAGS].concat().join(" "));
    for (name, text) in files {
        hash.update(format!("\0{name}\0{text}"));
    }
    Ok(hex(&hash.finalize()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_are_fresh_until_a_source_changes() {
        let root = tempfile::tempdir().unwrap();
        let (root, folder) = (root.path(), root.path().join("prebuilt"));
        fs::create_dir_all(root.join("src/deep")).unwrap();
        fs::write(root.join("src/deep/a.rs"), "fn a() {}\n").unwrap();
        assert!(Kernels::fresh(root, &folder).unwrap().is_none());

        let modules = BTreeMap::from([("a".to_string(), ".version 6.3\n".to_string())]);
        Kernels::write(modules.clone(), &source_hash(root).unwrap(), &folder).unwrap();
        fs::write(root.join("Cargo.toml"), "rewritten").unwrap();
        fs::write(root.join("src/deep/a.rs"), "fn a() {}\r\n").unwrap();
        assert_eq!(Kernels::fresh(root, &folder).unwrap().unwrap().texts().unwrap(), modules);

        fs::write(root.join("src/deep/a.rs"), "fn b() {}\n").unwrap();
        assert!(Kernels::fresh(root, &folder).unwrap().is_none());
    }
}
