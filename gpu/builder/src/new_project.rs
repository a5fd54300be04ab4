//! Writes a project that has a rule of its own, and depends on this checkout.

use std::error::Error;
use std::fs;
use std::path::Path;

/// Cargo would take a folder with a `Cargo.toml` for a package, so the templates have other names.
const FILES: [(&str, &str); 6] = [
    ("Cargo.toml", include_str!("../template/program.toml")),
    ("build.rs", include_str!("../template/build.rs.in")),
    ("src/main.rs", include_str!("../template/main.rs.in")),
    ("rules/Cargo.toml", include_str!("../template/rules.toml")),
    ("rules/src/lib.rs", include_str!("../template/rules.rs.in")),
    (".gitignore", "/target\n"),
];

pub fn write(folder: &Path) -> Result<(), Box<dyn Error>> {
    let at = |path: &Path, error: std::io::Error| format!("{}: {error}", path.display());
    let checkout =
        Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).filter(|root| root.join("cpu/link").is_dir());
    let checkout = checkout.ok_or("run this in a checkout of rustencil, which the project will depend on")?;
    // Only once it exists does a name such as `missing/..` show which folder it stands for.
    let mut entries =
        fs::create_dir_all(folder).and_then(|()| fs::read_dir(folder)).map_err(|error| at(folder, error))?;
    if entries.next().is_some() {
        return Err(format!("{} is not empty; name a new folder", folder.display()).into());
    }
    // A string of JSON is also one of TOML.
    let quoted = serde_json::to_string(checkout)?;
    let own = FILES.map(|(name, text)| (name, text.replace("\"RUSTENCIL", &quoted[..quoted.len() - 1])));
    // The same compiler, and the versions of the dependencies that are tested.
    let copy = |name| {
        fs::read_to_string(checkout.join(name))
            .map(|text| (name, text))
            .map_err(|error| at(&checkout.join(name), error))
    };
    for (name, text) in own.into_iter().chain([copy("rust-toolchain.toml")?, copy("Cargo.lock")?]) {
        let path = folder.join(name);
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&path, text))
            .map_err(|error| at(&path, error))?;
    }
    println!("Wrote {}. Its rule is in rules/src/lib.rs. In that folder, try: cargo run", folder.display());
    Ok(())
}
