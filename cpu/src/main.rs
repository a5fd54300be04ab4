//! The `stencil` program.

#[cfg(feature = "cuda")]
use rustencil_link as _;

fn main() -> std::process::ExitCode {
    rustencil::cli::run(std::env::args_os()).into()
}
