//! Gives each of a package's rules its kernels, and writes the code through which the host finds them.

use crate::package::Package;
use crate::{Error, at, modules};
use regex_lite::Regex;
use std::fmt::Write;
use std::fs;

/// For 1, 2 and 3 axes: the schedules that only ever run a rule on the cells that it would see step by step...
const EXACT: [&[&str]; 3] = [&["direct", "tile"], &["direct", "tile"], &["direct"]];
/// ...and the faster ones, which also run it on stale cells and throw those results away.
const EAGER: [&[&str]; 3] = [&["line"], &["sheet", "full_sheet"], &["slab"]];

/// A rule whose deepest kernel has more lines than this is bound by its arithmetic, and would only lose by it.
const LONGEST_DEEP_KERNEL: usize = 8000;

/// Compiles rules to kernels, from a program's `build.rs`. `rustencil::include_rules!` then brings them in.
///
/// ```no_run
/// rustencil_builder::Rules::new("my-rules").rule("Life", 2).build();
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Rules {
    package: String,
    rules: Vec<(String, usize)>,
}

impl Rules {
    /// `package` is a `no_std` library that the program depends on under that name. It is built with its default features.
    pub fn new(package: impl Into<String>) -> Self {
        Self { package: package.into(), rules: Vec::new() }
    }

    /// Adds a public type that implements `Rule<AXES>`, by its path in the package, such as `"Life"` or `"heat::Plate"`.
    pub fn rule(mut self, path: impl Into<String>, axes: usize) -> Self {
        self.rules.push((path.into(), axes));
        self
    }

    /// Compiles the rules. If that fails, it prints the compiler's messages and ends the build script.
    pub fn build(self) {
        crate::or_exit(self.try_build());
    }

    /// As [`Self::build`], and returns the failure.
    pub fn try_build(self) -> Result<(), Error> {
        if let Some((rule, axes)) = self.rules.iter().find(|rule| !(1..=3).contains(&rule.1)) {
            return Err(Error::Axes { rule: rule.clone(), axes: *axes });
        }
        let package = Package::build(&self.package)?;
        let typed = |path: &str| format!("::{}::{path}", package.crate_name);
        let name = |schedule: &str, number: usize| {
            format!(
                "{schedule}_{}_{number}",
                self.rules[number].0.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
            )
        };
        let mut device = String::from("#![no_std]\n#![feature(abi_ptx)]\nextern crate rustencil_gpu;\n");
        for (number, (path, axes)) in self.rules.iter().enumerate() {
            for schedule in [EXACT[axes - 1], EAGER[axes - 1]].concat() {
                let _ = writeln!(
                    device,
                    "rustencil_gpu::__sweep_kernel!({}, {axes}, {schedule}, {:?});",
                    typed(path),
                    name(schedule, number)
                );
            }
        }
        let kernels = modules::split(&package.link(&device)?)?;

        let (mut host, args) = (String::new(), Regex::new(r"_param_1\[(\d+)\]").expect("the pattern is a constant"));
        for (number, (path, axes)) in self.rules.iter().enumerate() {
            let ptx = |schedule: &str| kernels.get(&name(schedule, number)).map_or("", String::as_str);
            let mut eager = EAGER[axes - 1].to_vec();
            if eager.iter().any(|schedule| ptx(schedule).contains("trap;")) {
                println!(
                    "cargo::warning=the rule {path} can panic, so it gets slower kernels; see docs/own-rules.md, Panics"
                );
                eager.clear();
            }
            eager.retain(|&schedule| schedule != "full_sheet" || is_light(ptx(schedule)));
            let mut listed = String::new();
            for schedule in [EXACT[axes - 1], &eager].concat() {
                let (name, file) = (name(schedule, number), package.out.join(name(schedule, number) + ".ptx"));
                at(&file, fs::write(&file, ptx(schedule)))?;
                let _ = writeln!(listed, "    ({schedule}, {name:?}, Some(include_str!(\"{name}.ptx\"))),");
            }
            let (rule, bytes) =
                (typed(path), args.captures(ptx("direct")).map_or("0".into(), |found| found[1].to_string()));
            let _ = writeln!(host, "gpu::__compiled!(Owner, {rule}, {axes}, [\n{listed}]);");
            let differs =
                format!("{path} has another size on the GPU; its fields may not depend on features or the target");
            let _ =
                writeln!(host, "assert!(size_of::<gpu::args::SweepArgs<{rule}>>() == {bytes}, \"{{}}\", {differs:?});");
        }
        package.watch();
        let file = package.out.join("rules.rs");
        at(&file, fs::write(&file, format!("{{\n{host}}}\n")))
    }
}

fn is_light(ptx: &str) -> bool {
    ptx.lines().count() <= LONGEST_DEEP_KERNEL && !ptx.contains(".func")
}
