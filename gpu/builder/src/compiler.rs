//! Runs rustc for the NVPTX target.

use crate::{Error, at};
use sha2::{Digest, Sha256};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub(crate) const TARGET: &str = "nvptx64-nvidia-cuda";

/// The flags of every crate, `core` included.
pub(crate) const FLAGS: &[&str] = &[
    // Turing and later, as PTX 6.3, which every CUDA 12 or 13 driver loads.
    "-Ctarget-cpu=sm_75",
    "-Copt-level=3",
    // A panic is a trap, with no message to format.
    "-Zunstable-options",
    "-Cpanic=immediate-abort",
    // Merged functions become aliases, which a kernel cannot be.
    "-Zmerge-functions=disabled",
    // Their labels are numbered across kernels, so one new kernel would change every module.
    "-Cjump-tables=no",
    // A loop that stays rolled sends its register arrays to local memory.
    "-Cllvm-args=-unroll-threshold=100000",
    // So does a call. Unlike `inline(always)`, a hint lets LLVM tidy a function before its caller's loops copy it.
    "-Cllvm-args=-inlinehint-threshold=1000000",
];

/// The flags of every crate but `core`, which has no barriers, and whose iterators would no longer unroll.
///
/// All threads must meet at one copy of a barrier. rustc does not know that, and tells LLVM of no function that holds one.
/// So each would copy a barrier that lies between two branches on the same condition into both.
pub(crate) const BARRIER_FLAGS: &[&str] =
    &["-Zmir-enable-passes=-JumpThreading", "-Cllvm-args=-force-attribute=convergent"];

/// With these, the assembly of a static library is a whole PTX module and needs no linker.
pub(crate) const KERNEL_FLAGS: &[&str] = &["--crate-type=staticlib", "--emit=asm", "-Clto=fat", "-Ccodegen-units=1"];

/// Turns on the library's own entry points, which a user's module must not hold.
const SHIPPED: &str = "--cfg=shipped";
/// LLVM uses one core for a module, so those entry points are in parts that are compiled side by side.
const PARTS: [&str; 4] = ["lines", "images", "ranks", "sweeps"];

fn part_flag(part: &str) -> String {
    format!("{SHIPPED}={part:?}")
}

/// A rustc, and a `core` that it has built for the GPU.
pub struct Compiler {
    pub(crate) rustc: OsString,
    pub(crate) sysroot: PathBuf,
}

impl Compiler {
    /// The variable that names another rustc than Cargo's, for when that one lacks `rust-src`.
    pub const VARIABLE: &str = "RUSTENCIL_RUSTC";

    /// Finds rustc, and builds `core` under `cache` unless it is there.
    pub fn new(cache: &Path) -> Result<Self, Error> {
        let rustc = env::var_os(Self::VARIABLE).or_else(|| env::var_os("RUSTC")).unwrap_or_else(|| "rustc".into());
        let version = run(tool(&rustc).arg("-vV"))?;
        let key = hex(&Sha256::digest(version + &FLAGS.join(" "))[..8]);
        let compiler = Self { rustc, sysroot: cache.join(format!("sysroot-{key}")) };
        compiler.build_sysroot()?;
        Ok(compiler)
    }

    /// Cargo's `-Zbuild-std` would do this too, but it fetches the dependencies of `std` even to build `core`.
    fn build_sysroot(&self) -> Result<(), Error> {
        let libraries = self.sysroot.join("lib/rustlib").join(TARGET).join("lib");
        at(&libraries, fs::create_dir_all(&libraries))?;
        // Several build scripts may get here at once.
        let (_lock, complete) = (lock(&self.sysroot.join("lock"))?, self.sysroot.join("complete"));
        if complete.exists() {
            return Ok(());
        }
        let home = run(tool(&self.rustc).arg("--print=sysroot"))?;
        let core = Path::new(home.trim()).join("lib/rustlib/src/rust/library/core/src/lib.rs");
        if !core.exists() {
            return Err(Error::NoRustSource(core));
        }
        // rustc insists on this crate, but PTX links nothing, so its functions could never be called.
        let builtins = self.sysroot.join("compiler_builtins.rs");
        at(&builtins, fs::write(&builtins, "#![feature(compiler_builtins)]\n#![compiler_builtins]\n#![no_std]\n"))?;
        for (name, source) in [("core", &core), ("compiler_builtins", &builtins)] {
            let options = ["--crate-type=rlib", "--cap-lints=allow", "-Clinker-plugin-lto", "--crate-name", name];
            run(self.command(&self.rustc).args(options).arg(source).arg("--out-dir").arg(&libraries))?;
        }
        at(&complete, fs::write(&complete, ""))
    }

    fn command(&self, program: &OsString) -> Command {
        let mut command = tool(program);
        // The target needs unstable features. Only this inner build sees the variable.
        command
            .env("RUSTC_BOOTSTRAP", "1")
            .args(["--edition=2024", "--target", TARGET])
            .args(FLAGS)
            .arg("--sysroot")
            .arg(&self.sysroot);
        command
    }

    /// A rustc that compiles a crate, which is still to be named, to one PTX module.
    pub(crate) fn kernel_command(&self) -> Command {
        let mut command = self.command(&self.rustc);
        command.args(BARRIER_FLAGS).args(KERNEL_FLAGS).arg("--crate-name=kernels");
        command
    }

    /// Compiles the library's own kernels from the folder `root`, where they need no dependency, to one module.
    pub fn ptx(&self, root: &Path) -> Result<String, Error> {
        self.ptx_of(root, &PARTS)
    }

    /// The same kernels in several modules, which is quicker.
    pub(crate) fn ptx_in_parts(&self, root: &Path) -> Result<Vec<String>, Error> {
        std::thread::scope(|scope| {
            let threads = PARTS.map(|part| scope.spawn(move || self.ptx_of(root, &[part])));
            threads.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
        .into_iter()
        .collect()
    }

    fn ptx_of(&self, root: &Path, parts: &[&str]) -> Result<String, Error> {
        let flags = parts.iter().copied().map(part_flag);
        // rustc names its temporary file after this, and the parts share a folder.
        let identity = format!("-Cmetadata={}", parts.concat());
        // A relative path keeps the checkout's place out of the output.
        run(self.kernel_command().current_dir(root).args(flags).args([&identity, SHIPPED, "src/lib.rs", "-o", "-"]))
    }

    /// Runs clippy on the crate for the GPU target, with warnings denied.
    pub fn lint(&self, root: &Path) -> Result<(), Error> {
        let mut command = self.command(&Path::new(&self.rustc).with_file_name("clippy-driver").into());
        command.args(["--crate-type=lib", "--emit=metadata", "-Dwarnings", "-Dclippy::undocumented_unsafe_blocks"]);
        command.arg(SHIPPED).args(PARTS.map(part_flag));
        run(command.arg(root.join("src/lib.rs")).arg("--out-dir").arg(&self.sysroot)).map(drop)
    }
}

pub(crate) fn tool(program: &OsString) -> Command {
    let mut command = Command::new(program);
    if env::var_os(Compiler::VARIABLE).is_some() {
        // Cargo lists its own toolchain's libraries here, and the other rustc would load those and take their sysroot.
        command.env_remove("LD_LIBRARY_PATH");
    }
    command
}

pub(crate) fn run(command: &mut Command) -> Result<String, Error> {
    let output = command.output();
    let output = at(Path::new(command.get_program()), output)?;
    if !output.status.success() {
        return Err(Error::Rustc(String::from_utf8_lossy(&output.stderr).into()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// Waits for a lock, which ends with the file or with the process, however that ends.
pub(crate) fn lock(path: &Path) -> Result<std::fs::File, Error> {
    at(path, std::fs::File::create(path).and_then(|file| file.lock().map(|()| file)))
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
