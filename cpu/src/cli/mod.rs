//! The `stencil` program. It only translates: words to requests, and results to files and messages.

mod args;
mod bench;
mod demo;
mod devices;
mod info;
mod job;
mod request;
mod simulate;

use crate::io::{Cause, FileError};
use args::{Arguments, Command};
use clap::Parser;
use std::ffi::OsString;
use std::io::{self, Write};

/// Why the program stops.
#[derive(Debug, thiserror::Error)]
enum Failure {
    /// The command is wrong.
    #[error("{0}")]
    Usage(String),
    /// The command is right, and could not be carried out.
    #[error("{0}")]
    Failed(String),
    #[error("standard output: {0}")]
    Stdout(#[from] io::Error),
}

impl From<crate::Error> for Failure {
    fn from(error: crate::Error) -> Self {
        match error {
            crate::Error::Invalid(message) => Self::Usage(message),
            other => Self::Failed(other.to_string()),
        }
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        match cause {
            Cause::Io(error) => error.into(),
            Cause::Library(error) => error.into(),
        }
    }
}

/// Tells the user something. Unlike `eprintln!`, it does not panic when nobody listens.
fn tell(message: std::fmt::Arguments) {
    let _ = writeln!(io::stderr(), "{message}");
}

/// Runs the program, and returns its exit code: 0 when done, 1 on a failure and 2 on wrong usage.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        Err(error) => {
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    let mut out = io::BufWriter::new(io::stdout().lock());
    let result = dispatch(&arguments, &mut out);
    match out.flush().map_err(Failure::from).and(result) {
        Ok(()) => 0,
        // The reader has all that it wants.
        Err(Failure::Stdout(error)) if error.kind() == io::ErrorKind::BrokenPipe => 0,
        Err(failure) => {
            tell(format_args!("error: {failure}"));
            if matches!(failure, Failure::Usage(_)) { 2 } else { 1 }
        }
    }
}

fn dispatch(Arguments { command, run }: &Arguments, out: &mut dyn Write) -> Result<(), Failure> {
    let for_files = run.output.is_some() || run.column.is_some() || run.nodata.is_some();
    match command {
        Some(Command::Operation(operation)) => job::run(operation, run, out),
        Some(Command::Simulation(simulation)) => simulate::run(simulation, run, out),
        Some(Command::Info { input }) => info::print(input, run, out),
        _ if for_files => {
            Err(Failure::Usage("-o, --column and --nodata need an operation, such as `mean FILE`".into()))
        }
        Some(Command::Devices) => devices::list(out),
        Some(Command::Demo { name }) => demo::run(*name, &devices::open(run.device)?, out),
        Some(Command::Bench(options)) => bench::run(options, &devices::open(run.device)?, out),
        None => {
            demo::run(demo::Name::Stencil, &devices::open(run.device)?, out)?;
            Ok(writeln!(
                out,
                "\nNow try a file: stencil mean data.csv --column NAME --size 7. `stencil --help` lists the rest."
            )?)
        }
    }
}
