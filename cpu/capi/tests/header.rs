//! The header is what cbindgen makes of the source. `RUSTENCIL_REFRESH=1` writes it anew.

use std::path::Path;

#[test]
fn the_header_is_fresh() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let (path, mut fresh) = (root.join("include/rustencil.h"), Vec::new());
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(root.join("src/lib.rs"))
        .generate()
        .unwrap()
        .write(&mut fresh);
    if std::env::var_os("RUSTENCIL_REFRESH").is_some() {
        std::fs::write(&path, &fresh).unwrap();
    }
    assert!(std::fs::read(path).unwrap() == fresh, "run `RUSTENCIL_REFRESH=1 cargo test --test header`");
}
