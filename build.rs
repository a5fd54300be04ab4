//! Embeds the kernels: the shipped PTX if it matches the sources in `gpu/`, and otherwise a new build of them.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "cuda")]
    if let Err(error) = embed() {
        eprintln!("The kernels in gpu/ differ from the shipped ones and could not be compiled: {error}");
        std::process::exit(1);
    }
}

#[cfg(feature = "cuda")]
fn embed() -> Result<(), Box<dyn std::error::Error>> {
    use rustencil_builder::{Compiler, Kernels};
    use std::{env, fs, path::PathBuf};

    let (root, out) = (PathBuf::from(env::var("DEP_RUSTENCIL_GPU_ROOT")?), PathBuf::from(env::var("OUT_DIR")?));
    let (shipped, rebuilt) = (root.join("prebuilt"), out.join("kernels"));
    println!("cargo::rerun-if-changed={}", root.join("src").display());
    println!("cargo::rerun-if-changed={}", shipped.display());
    let kernels = match Kernels::fresh(&root, &shipped)?.or(Kernels::fresh(&root, &rebuilt)?) {
        Some(kernels) => kernels,
        None => Kernels::build(&Compiler::new(&out)?, &root, &rebuilt)?,
    };
    let rows: String =
        kernels.files()?.iter().map(|(name, path)| format!("({name:?}, include_bytes!({path:?})),\n")).collect();
    Ok(fs::write(out.join("kernels.rs"), format!("&[\n{rows}]\n"))?)
}
