//! Starts a project, or maintains `gpu/prebuilt`. Run it from the workspace root: `cargo run -p rustencil-builder -- COMMAND`.

mod new_project;

use rustencil_builder::{Compiler, Kernels};
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

const USAGE: &str = "commands:
  new DIR      write a project with a rule of its own into a new folder
  refresh      rebuild the shipped kernels
  check        fail if a rebuild differs from them
  lint         run clippy for the GPU target
  unpack DIR   write each shipped kernel to DIR/NAME.ptx";

fn run(arguments: &[&str]) -> Result<(), Box<dyn Error>> {
    let (root, shipped, work) =
        (Path::new("gpu"), Path::new("gpu/prebuilt"), env::current_dir()?.join("target/kernels"));
    let fresh =
        || Ok::<_, Box<dyn Error>>(Kernels::fresh(root, shipped)?.ok_or("gpu/prebuilt is stale; run `refresh`")?);
    match arguments {
        ["new", folder] => new_project::write(Path::new(folder))?,
        ["refresh"] => drop(Kernels::build(&Compiler::new(&work)?, root, shipped)?),
        ["lint"] => Compiler::new(&work)?.lint(root)?,
        ["check"] => {
            let (old, new) =
                (fresh()?.texts()?, Kernels::build(&Compiler::new(&work)?, root, &work.join("check"))?.texts()?);
            if let Some(name) = old.keys().chain(new.keys()).find(|&name| old.get(name) != new.get(name)) {
                return Err(format!("the shipped {name} differs from a rebuild; run `refresh`").into());
            }
        }
        ["unpack", folder] => {
            fs::create_dir_all(folder)?;
            for (name, text) in fresh()?.texts()? {
                fs::write(Path::new(folder).join(name + ".ptx"), text)?;
            }
        }
        _ => return Err(USAGE.into()),
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let result = run(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
    result.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
