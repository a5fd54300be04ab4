//! Gives the shared library the name under which `install` puts it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // Later releases only add to the interface, so its number stays.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,librustencil.so.1");
    }
}
