//! Compiles Rust for NVIDIA GPUs from a build script: stencil [`Rules`], or a [`Module`] of free-form kernels.
//!
//! This plays the part of `cuda_builder`, with rustc's own NVPTX back end. It needs the `rust-src` component, or the
//! variable `RUSTENCIL_RUSTC` to name a rustc that has it. It never downloads anything.

mod compiler;
mod error;
mod messages;
mod modules;
mod package;
mod rules;
mod schedules;
mod shipped;
mod warnings;

pub use error::Error;
pub use rules::Rules;
#[doc(hidden)]
pub use {compiler::Compiler, shipped::Kernels};

use error::{at, or_exit};
use std::path::PathBuf;

/// Compiles a package of `extern "ptx-kernel"` functions, written against `rustencil_gpu::simt`, to one PTX module.
///
/// ```no_run
/// rustencil_builder::Module::new("my-kernels").build();
/// ```
///
/// The program then gives `include_str!(concat!(env!("OUT_DIR"), "/my-kernels.ptx"))` to `cust`'s `Module::from_ptx`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Module {
    package: String,
}

impl Module {
    /// `package` is a `no_std` library in the program's workspace, or one that it depends on. It is built with its
    /// default features.
    pub fn new(package: impl Into<String>) -> Self {
        Self { package: package.into() }
    }

    /// Writes `PACKAGE.ptx` in `OUT_DIR`. If that fails, it prints the compiler's messages and ends the build script.
    pub fn build(self) {
        or_exit(self.try_build());
    }

    /// As [`Self::build`], and returns the file's path or the failure.
    pub fn try_build(self) -> Result<PathBuf, Error> {
        let package = package::Package::build(&self.package)?;
        let source = format!("#![no_std]\nextern crate rustencil_gpu;\nextern crate {};\n", package.crate_name);
        let linked = package.link(&source)?;
        let (ptx, kernels) = modules::whole_and_split(&linked)?;
        if kernels.is_empty() {
            return Err(Error::NoKernels(self.package));
        }
        warnings::of_free_form_kernels(&package, &kernels)?;
        package.watch();
        let path = package::variable("OUT_DIR")?.join(self.package + ".ptx");
        at(&path, std::fs::write(&path, ptx)).map(|()| path)
    }
}
