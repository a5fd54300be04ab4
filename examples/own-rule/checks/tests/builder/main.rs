//! The builder in a project of its own, whose rule is edited as a user would edit it.

mod kernels;
mod project;

use project::{Project, RULE};
use std::fs;

#[test]
fn it_rebuilds_only_on_change_and_works_under_clippy() {
    let project = Project::new(1);
    project.body("at!(cell, 0, 1)");
    assert!(project.runs_the_builder("build"));
    let for_gpu = project::target_folder().join("rustencil/nvptx64-nvidia-cuda/gpu");
    assert!(for_gpu.join("build/my-rules").exists(), "Cargo did not use its newer layout");
    project.write("src/main.rs", "fn main() {\n    println!();\n}\n");
    assert!(!project.runs_the_builder("build"));
    project.body("math::exp(at!(cell, 1, 0))");
    assert!(project.runs_the_builder("build"));
    project.body("at!(cell, -1, 0)");
    assert!(project.runs_the_builder("clippy"));

    // rust-analyzer builds through a wrapper that skips most crates. This one refuses those for the GPU.
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let wrapper = project.0.path().join("wrapper");
        project.write("wrapper", "#!/bin/sh\ncase \"$*\" in *nvptx*) exit 1 ;; esac\nexec \"$@\"\n");
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
        project.body("cell.get([0, cell.step() as i32])");
        let (succeeded, log) = project.cargo("check", &[("RUSTC_WRAPPER", &wrapper)]);
        assert!(succeeded && log.contains("the rule Mine can panic"), "{log}");
    }
}

#[test]
fn misuse_does_not_compile_and_rustc_says_where() {
    let project = Project::new(2);
    for (body, pieces) in [
        ("at!(cell, 2, 0)", &["outside the rule's radius or footprint", "lib.rs:9"][..]),
        ("at!(cell, 1, 1)", &["outside the rule's radius or footprint", "lib.rs:9"]),
        ("at!(cell, 1)", &["error[E0277]", "lib.rs:9"]),
        ("cell.previous()", &["must declare `const LEVELS: usize = 2`"]),
        ("cell.get([-2, 0])", &["Mine always panics"]),
        ("(-2..3).map(|x| cell.get([0, x])).sum()", &["Mine always panics"]),
        ("cell.coefficient(0, [0, 0])", &["Mine always panics"]),
        ("cell.centre() % 0.1", &["use `math::rem`"]),
        ("cell.centre().exp()", &["no method named `exp`", "lib.rs:9"]),
    ] {
        project.body(body);
        project.fails_with(pieces);
    }
    project.write("rules/src/lib.rs", &RULE.replace("BODY", "0.0").replace("#![no_std]", ""));
    project.fails_with(&["start the crate with `#![no_std]`"]);
    project.body("cell.centre()");
    for (call, piece) in [
        (r#"Rules::new("my-rules").rule("Mine", 3)"#, "Rule<3>"),
        (r#"Rules::new("my-rules").rule("Mine", 4)"#, "1, 2 or 3"),
        (r#"Rules::new("my-rules").rule("Yours", 2)"#, "`Yours`"),
        (r#"Rules::new("our-rules").rule("Mine", 2)"#, "our-rules"),
        (r#"Module::new("my-rules")"#, "ptx-kernel"),
    ] {
        project.rules(call);
        project.fails_with(&[piece]);
    }
}

/// The program stands in for `include_rules!`, so that the whole library need not be built.
#[test]
fn a_rule_that_differs_between_the_host_and_the_gpu_does_not_compile() {
    let project = Project::new(4);
    let include = r#"include!(concat!(env!("OUT_DIR"), "/rustencil/my-rules/rules.rs"))"#;
    project.write(
        "src/main.rs",
        &format!("use my_rules::gpu;\nstruct Owner;\nconst _: () = {include};\nfn main() {{}}\n"),
    );
    let rule = RULE.replace("BODY", "cell.centre()") + "pub use rustencil_gpu as gpu;\n";
    project.write("rules/src/lib.rs", &rule);
    assert!(project.runs_the_builder("check"));
    project.write("rules/src/lib.rs", &rule.replace("= 1;", r#"= if cfg!(target_arch = "nvptx64") { 2 } else { 1 };"#));
    project.fails_with(&["the rule Mine differs on the GPU"]);
}

#[test]
#[cfg(unix)]
fn without_rust_src_it_says_how_to_get_it() {
    use std::os::unix::fs::PermissionsExt;
    let (project, bare) = (Project::new(3), "#!/bin/sh\necho /a/toolchain/without/sources\n");
    let rustc = project.0.path().join("rustc");
    project.body("cell.centre()");
    project.write("rustc", bare);
    fs::set_permissions(&rustc, fs::Permissions::from_mode(0o755)).unwrap();
    let (succeeded, log) = project.cargo("check", &[("RUSTENCIL_RUSTC", &rustc)]);
    assert!(!succeeded && log.contains("rustup component add rust-src"), "{log}");
}

const EVERY_CELL: &str = "{
    let mut sums = [0.0; 8];
    for tap in 0..15 {
        let values = cell.along(tap / 5, tap as i32 % 5 - 2);
        for field in 0..8 { sums[field] += values[field] + values[7 - field]; }
    }
    sums
}";

#[test]
fn it_says_which_schedule_a_rule_gets_and_why() {
    let project = Project::new(8);
    project.rules(r#"Rules::new("my-rules").rule("Mine", 3).explain()"#);
    let rule = RULE.replace("2>", "3>").replace("BODY", "at!(cell, 0, 1, 0)");
    let staged = rule
        .replace("f32", "[f32; 2]")
        .replace("= 1;", "= 2; const STAGES: &[core::ops::Range<usize>] = &[0..1, 1..2];");
    for (rule, words) in [
        (rule.clone(), "gets the schedule `slab`: 3 steps in each pass over memory"),
        (
            rule.replace("Star", "Box"),
            "`column`: one pass over memory for each step. On three axes, only the steps of a star",
        ),
        (
            rule.replace("= 1;", "= 3;"),
            "`quad_column`: one pass over memory for each step. On three axes, steps are fused",
        ),
        (staged.clone(), "`quad_column`: a pass over memory for each of its 2 stages"),
        // It looks at too many cells of its fields to keep them.
        (
            staged.replace("2]", "8]").replace("at!(cell, 0, 1, 0)", EVERY_CELL),
            "`column`: a pass over memory for each of its 2 stages",
        ),
        (
            rule.replace("at!(cell, 0, 1, 0)", "cell.along(0, cell.step() as i32)"),
            "can panic, so it gets a slow schedule, `direct`",
        ),
    ] {
        project.write("rules/src/lib.rs", &rule);
        let warnings = project.warnings();
        assert!(warnings.iter().any(|warning| warning.contains(words)), "{warnings:?}");
    }
    for (stages, words) in [
        ("0..2, 1..2", "in two of the STAGES"),
        ("1..2", "in none of the STAGES"),
        ("0..1, 1..3", "a range of the rule's"),
    ] {
        project.write("rules/src/lib.rs", &staged.replace("0..1, 1..2", stages));
        project.fails_with(&[words]);
    }
}
