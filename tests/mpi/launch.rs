//! Runs the program on ranks.

use crate::desk::{Desk, finish, program};
use crate::mpirun::mpirun;
use std::process::Command;

/// `RUSTENCIL_REQUIRE_GPU=1` moves every rank to the GPU.
pub fn device() -> &'static str {
    if std::env::var_os("RUSTENCIL_REQUIRE_GPU").is_some() { "cuda" } else { "cpu" }
}

/// The numbers of ranks to try. `RUSTENCIL_RANKS=N` makes it only that one.
pub fn counts(usual: &[usize]) -> Vec<usize> {
    std::env::var("RUSTENCIL_RANKS").map_or(usual.into(), |count| vec![count.parse().unwrap()])
}

impl Desk {
    pub fn command_on(&self, count: usize, line: &str) -> Command {
        let mut command = mpirun(self.0.path());
        command.args(["-n", &count.to_string()]).arg(program()).args(line.split_whitespace());
        if !line.contains("--device") {
            command.args(["--device", device()]);
        }
        command
    }

    /// Standard output and standard error.
    #[track_caller]
    pub fn ok_on(&self, count: usize, line: &str) -> (String, String) {
        let (code, out, err) = finish(self.command_on(count, line));
        assert_eq!(code, 0, "on {count} ranks, {line}: {err}");
        (out, err)
    }

    #[track_caller]
    pub fn fails_on(&self, count: usize, line: &str, code: i32, cause: &str) {
        assert_one_error(finish(self.command_on(count, line)), code, cause);
    }

    /// Runs a command in one process on the CPU, and then on ranks, which must write the same files and say the same.
    #[track_caller]
    pub fn agrees(&self, counts: &[usize], line: &str, files: &[&str]) {
        let take = |name: &&str| {
            let bytes = self.read(name);
            std::fs::remove_file(self.0.path().join(name)).unwrap();
            bytes
        };
        let (code, out, err) = self.run(&format!("{} --device cpu", line.replace("--device emulator", "")));
        assert_eq!(code, 0, "{line}: {err}");
        let expected: Vec<_> = files.iter().map(take).collect();
        for count in self::counts(counts) {
            assert_eq!(self.ok_on(count, line), (out.clone(), err.clone()), "on {count} ranks, {line}");
            for (name, expected) in files.iter().zip(&expected) {
                assert!(take(name) == *expected, "on {count} ranks, {name} differs: {line}");
            }
        }
    }
}

#[track_caller]
pub fn assert_one_error((found, _, err): (i32, String, String), code: i32, cause: &str) {
    assert!(found == code && err.contains(cause) && err.matches("error:").count() == 1, "exit {found}: {err}");
}
