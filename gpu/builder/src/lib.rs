//! Compiles a device crate to PTX, one small module per kernel.
//!
//! This plays the part of `cuda_builder`, with rustc's own NVPTX back end. It never downloads anything.

mod compiler;
mod modules;
mod shipped;

pub use compiler::Compiler;
pub use shipped::Kernels;

use std::path::{Path, PathBuf};

/// Why kernels could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: std::io::Error },
    #[error(
        "compiling kernels needs the source of Rust's core library, which is not at {}. Run `rustup component add \
         rust-src`, or set RUSTENCIL_RUSTC to a rustc that has it (conda-forge's packages are `rust` and `rust-src`)",
        .0.display()
    )]
    NoRustSource(PathBuf),
    #[error("rustc failed:\n{0}")]
    Rustc(String),
    #[error("kernel {kernel} calls `{symbol}`, which does not exist on the GPU")]
    Unresolved { kernel: String, symbol: String },
}

/// Names the file in an I/O error.
fn at<T>(path: &Path, result: std::io::Result<T>) -> Result<T, Error> {
    result.map_err(|source| Error::Io { path: path.into(), source })
}
