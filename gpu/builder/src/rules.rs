//! Gives each of a package's rules its kernels, and writes the code through which the host finds them.

use crate::package::Package;
use crate::schedules::Facts;
use crate::{Error, at, modules, warnings};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// The start of a crate of entry points.
const HEADER: &str = "#![no_std]\n#![feature(abi_ptx, asm_experimental_arch)]\nextern crate rustencil_gpu as gpu;\n";

/// For 1, 2 and 3 axes: the schedules that only ever run a rule on the cells that it would see step by step...
const EXACT: [&[&str]; 3] = [&["filter", "direct", "tile"], &["filter", "direct", "tile"], &["filter", "direct"]];
/// ...and the faster ones, which also run it on stale cells and throw those results away.
const EAGER: [&[&str]; 3] =
    [&["column", "line"], &["column", "sheet", "full_sheet"], &["column", "quad_column", "slab"]];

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
    explains: bool,
}

impl Rules {
    /// `package` is a `no_std` library that the program depends on under that name. It is built with its default features.
    pub fn new(package: impl Into<String>) -> Self {
        Self { package: package.into(), rules: Vec::new(), explains: false }
    }

    /// Adds a public type that implements `Rule<AXES>`, by its path in the package, such as `"Life"` or `"heat::Plate"`.
    pub fn rule(mut self, path: impl Into<String>, axes: usize) -> Self {
        self.rules.push((path.into(), axes));
        self
    }

    /// Shows which schedule each rule gets on a large grid, and why. Cargo shows a build script's words only as warnings.
    /// Without this, they appear under `cargo build -vv`, and only a rule that gets a slow schedule is warned of.
    pub fn explain(mut self) -> Self {
        self.explains = true;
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
        let rule = |(number, (path, axes)): (usize, &(String, usize))| Rule {
            typed: format!("::{}::{path}", package.crate_name),
            label: format!("{}_{number}", path.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")),
            path: path.clone(),
            axes: *axes,
        };
        let rules: Vec<Rule> = self.rules.iter().enumerate().map(rule).collect();
        let source = |item: fn(&Rule) -> String| HEADER.to_string() + &rules.iter().map(item).collect::<String>();

        // One copy of each rule goes first, so that rustc reports each mistake once.
        let probes = package.link(&source(Rule::probe))?;
        if package.has_float_remainder()? {
            return Err(Error::FloatRemainder);
        }
        let probe_kernels = modules::split(&probes)?;
        let mut host = rules.iter().map(|rule| rule.examine(&probes, &probe_kernels)).collect::<Result<String, _>>()?;
        let kernels = modules::split(&package.link(&source(Rule::sweeps))?)?;
        for rule in &rules {
            let facts = Facts::read(rule.comment(&probes, "facts"));
            let schedules = rule.schedules(&kernels, &facts);
            match facts.choice(&schedules) {
                (words, is_slow) if is_slow || self.explains => {
                    warnings::warn(&format!("the rule {} {words}", rule.path))
                }
                (words, _) => println!("the rule {} {words}", rule.path),
            }
            host += &rule.list(&schedules, &kernels, &package.out)?;
        }
        package.watch();
        let file = package.out.join("rules.rs");
        at(&file, fs::write(&file, format!("{{\n{host}}}\n")))
    }
}

struct Rule {
    /// In its package, and from outside.
    path: String,
    typed: String,
    /// The end of its kernels' names.
    label: String,
    axes: usize,
}

impl Rule {
    fn kernel(&self, schedule: &str) -> String {
        let Self { typed, axes, label, .. } = self;
        format!("gpu::__sweep_kernel!({typed}, {axes}, {schedule}, \"{schedule}_{label}\");\n")
    }

    fn fingerprint(&self) -> String {
        format!("gpu::rule::Traits::of::<{0}, {1}>().fingerprint(size_of::<{0}>())", self.typed, self.axes)
    }

    fn probe(&self) -> String {
        let comment = |name: &str, values: &[String]| {
            let (places, values) = (vec!["{}"; values.len()].join(" "), values.join(", const "));
            format!("core::arch::global_asm!(\"// {name} {} = {places};\", const {values});\n", self.label)
        };
        let facts = Facts::expressions(&format!("gpu::rule::Traits::of::<{}, {}>()", self.typed, self.axes));
        self.kernel("probe") + &comment("fingerprint", &[self.fingerprint()]) + &comment("facts", &facts)
    }

    /// The values that [`Self::probe`] has left in the PTX under this name.
    fn comment<'a>(&self, probes: &'a str, name: &str) -> &'a str {
        let after = probes.split_once(&format!("// {name} {} = ", self.label)).map_or("", |found| found.1);
        after.split_once(';').map_or("0", |found| found.0)
    }

    fn sweeps(&self) -> String {
        EXACT[self.axes - 1].iter().chain(EAGER[self.axes - 1]).map(|schedule| self.kernel(schedule)).collect()
    }

    /// Refuses a rule that cannot work. Returns the host's check that it has compiled the same rule as the GPU.
    fn examine(&self, probes: &str, kernels: &BTreeMap<String, String>) -> Result<String, Error> {
        if !kernels.get(&format!("probe_{}", self.label)).is_some_and(|ptx| ptx.contains("st.global")) {
            return Err(Error::AlwaysPanics(self.path.clone()));
        }
        let found = self.comment(probes, "fingerprint");
        let differs = format!("the rule {} differs on the GPU; it may not depend on features or the target", self.path);
        Ok(format!("assert!({} == {found}, \"{{}}\", {differs:?});\n", self.fingerprint()))
    }

    fn ptx<'a>(&self, kernels: &'a BTreeMap<String, String>, schedule: &str) -> &'a str {
        kernels.get(&format!("{schedule}_{}", self.label)).map_or("", String::as_str)
    }

    /// Those that the rule should use.
    fn schedules(&self, kernels: &BTreeMap<String, String>, facts: &Facts) -> Vec<&'static str> {
        let mut eager = EAGER[self.axes - 1].to_vec();
        let traps = |schedule: &str| self.ptx(kernels, schedule).contains("trap;");
        // That one has checks of its own, which stay if the rule's offsets are not constants.
        let can_panic = eager.iter().any(|&schedule| schedule != "quad_column" && traps(schedule));
        eager.retain(|&schedule| match (schedule, self.ptx(kernels, schedule)) {
            _ if can_panic || traps(schedule) => false,
            ("full_sheet", ptx) => is_light(ptx),
            ("quad_column", ptx) => {
                facts.fits_quad_column(ptx.matches("ld.global").count()) && modules::local_bytes(ptx).is_none()
            }
            _ => true,
        });
        [EXACT[self.axes - 1], &eager].concat()
    }

    /// Writes their modules into `out`, and returns the host's list of them.
    fn list(&self, schedules: &[&str], kernels: &BTreeMap<String, String>, out: &Path) -> Result<String, Error> {
        let (name, ptx) =
            (|schedule: &str| format!("{schedule}_{}", self.label), |schedule| self.ptx(kernels, schedule));
        warnings::of_local_memory(&format!("the rule {}", self.path), schedules.iter().map(|schedule| ptx(schedule)));
        let mut listed = String::new();
        for schedule in schedules {
            let (name, file) = (name(schedule), out.join(name(schedule) + ".ptx"));
            at(&file, fs::write(&file, ptx(schedule)))?;
            listed += &format!("    ({schedule}, {name:?}, Some(include_str!(\"{name}.ptx\"))),\n");
        }
        Ok(format!("gpu::__compiled!(Owner, {}, {}, [\n{listed}]);\n", self.typed, self.axes))
    }
}

fn is_light(ptx: &str) -> bool {
    ptx.lines().count() <= LONGEST_DEEP_KERNEL && !ptx.contains(".func")
}
