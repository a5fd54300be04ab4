//! The `stencil` program. It only translates: words to requests, and results to files and messages.

mod args;
mod bench;
mod compare;
mod demo;
mod devices;
mod examples;
mod grammar;
mod info;
mod job;
mod operations;
mod preview;
mod reader;
mod sample;
mod simulate;

use crate::io::{Cause, FileError};
use args::{Command, Run, Step};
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

macro_rules! usage {
    ($($message:tt)*) => {
        $crate::cli::Failure::Usage(format!($($message)*))
    };
}
use usage;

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
        match error.is_closed_pipe() {
            true => Self::Stdout(io::ErrorKind::BrokenPipe.into()),
            false => Self::Failed(error.to_string()),
        }
    }
}

impl From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        match cause {
            Cause::Io(error) => error.into(),
            Cause::Library(error) => Self::Failed(error.to_string()),
        }
    }
}

/// Tells the user something. Unlike `eprintln!`, it does not panic when nobody listens.
fn tell(message: std::fmt::Arguments) {
    let _ = writeln!(io::stderr(), "{message}");
}

/// Runs the program, and returns its exit code: 0 when done, 1 on a failure and 2 on wrong usage.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let (arguments, later) = match grammar::parse(words) {
        Ok(parsed) => parsed,
        Err(error) => {
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let result = dispatch(arguments.command, later, &arguments.run, &mut out);
    match result.and(out.flush().map_err(Failure::from)) {
        Ok(()) => 0,
        // The reader has all that it wants.
        Err(Failure::Stdout(error)) if error.kind() == io::ErrorKind::BrokenPipe => 0,
        Err(failure) => {
            tell(format_args!("error: {failure}"));
            if matches!(failure, Failure::Usage(_)) { 2 } else { 1 }
        }
    }
}

/// `later` holds the steps after `then`.
fn dispatch(command: Option<Command>, mut later: Vec<Step>, run: &Run, out: &mut dyn Write) -> Result<(), Failure> {
    let writes = run.output.is_some() || run.format.is_some();
    let reads = !run.files.column.is_empty() || run.files.array.is_some() || run.nodata.is_some();
    match command {
        Some(Command::Step(first)) => {
            later.insert(0, first);
            job::run(&later, run, out)
        }
        _ if !later.is_empty() || run.preview.is_some() || run.memory_limit.is_some() => {
            Err(usage!("`then`, --preview and --memory-limit need an operation, such as `mean FILE`"))
        }
        Some(Command::Sample { name }) if !reads => sample::write(name, run, out),
        Some(Command::Info { input }) if !writes => info::print(&input, run, out),
        Some(Command::Compare(options)) if !writes => compare::run(&options, run, out),
        _ if reads || writes => {
            Err(usage!("-o, --format, --column, --array and --nodata need an operation, such as `mean FILE`"))
        }
        Some(Command::Devices) => devices::list(out),
        Some(Command::Demo { name }) => demo::run(name, &devices::open(run.device)?, out),
        Some(Command::Bench(options)) => bench::run(&options, &devices::open(run.device)?, out),
        Some(Command::Completions { shell }) => {
            // The generator panics if it cannot write.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut grammar::command(), "stencil", &mut script);
            Ok(out.write_all(&script)?)
        }
        _ => {
            demo::run(demo::Name::Stencil, &devices::open(run.device)?, out)?;
            Ok(writeln!(
                out,
                "\nNow try a file: stencil mean data.csv --column NAME --size 7. `stencil --help` lists the rest."
            )?)
        }
    }
}
