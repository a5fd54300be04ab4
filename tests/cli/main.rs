//! The `stencil` program, run as a user runs it.

mod simulations;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// The program from this build, or the one beside a test binary that was copied elsewhere.
fn program() -> PathBuf {
    let built = Path::new(env!("CARGO_BIN_EXE_stencil"));
    if built.exists() {
        built.into()
    } else {
        std::env::current_exe().unwrap().with_file_name(built.file_name().unwrap())
    }
}

/// A folder to work in.
struct Desk(TempDir);

impl Desk {
    fn new(files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        Self(folder)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(program());
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// The exit code, standard output and standard error.
    fn run(&self, line: &str) -> (i32, String, String) {
        finish(self.command(line))
    }

    #[track_caller]
    fn ok(&self, line: &str) -> String {
        let (code, out, err) = self.run(line);
        assert_eq!(code, 0, "{line}: {err}");
        out
    }

    #[track_caller]
    fn fails(&self, line: &str, code: i32, cause: &str) {
        let (got, _, err) = self.run(line);
        assert!(got == code && err.contains(cause), "{line}: exit {got}: {err}");
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}

fn finish(mut command: Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8_lossy(&output.stdout).into(),
        String::from_utf8_lossy(&output.stderr).into(),
    )
}

fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{:<117}\n", format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}"));
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), data].concat()
}

#[test]
fn without_a_gpu_it_says_so_in_one_line_and_uses_the_cpu() {
    let desk = Desk::new(&[]);
    let hidden = |line| {
        let mut command = desk.command(line);
        command.env("CUDA_VISIBLE_DEVICES", "");
        finish(command)
    };
    let (code, out, err) = hidden("");
    assert!(code == 0 && out.contains("Computed on cpu") && out.contains("stencil mean"), "{out}");
    assert!(err.starts_with("Using the CPU: ") && err.lines().count() == 1, "{err}");
    let (code, _, err) = hidden("--device cuda");
    assert!(
        code == 1 && ["no NVIDIA driver", "no device", "no CUDA support"].iter().any(|cause| err.contains(cause)),
        "{err}"
    );
    assert!(hidden("devices").1.contains("cpu "));
}

#[test]
fn the_demos_print_their_results_on_every_engine() {
    let sums = format!("16 20 24 {}24 20 16\n", "28 ".repeat(55));
    let demos = [
        ("stencil", &*sums),
        ("add2d", "Before:\n0 0\n0 0\nAfter:\n2 2\n2 2\nPitched"),
        ("vector-add", "N = 1048576\nThreads per block = 256\nBlocks = 4096"),
        ("hello", "Hello OpenCL World! Hello OpenCL"),
        ("vector-widths", "\n   16     64 "),
    ];
    for device in ["auto", "cpu", "emulator"] {
        for (name, expected) in demos {
            let out = Desk::new(&[]).ok(&format!("demo {name} --device {device}"));
            assert!(out.contains(expected) && out.contains("match the reference"), "{out}");
        }
    }
}

#[test]
fn a_table_comes_back_unchanged_with_one_more_column() {
    let log = "\u{feff}day,\"level, m\",t\r\n001,\"a\r\nb\",1.50\r\n\r\n002,,\r\n003,x, 4.5e0\r\n\r\n";
    let desk = Desk::new(&[("log.csv", log.as_bytes())]);
    desk.ok("--column t mean log.csv --size 3 --mode shrink --nan omit --min-count 2 -o out.csv");
    let expected = "\u{feff}day,\"level, m\",t,t_mean\r\n001,\"a\r\nb\",1.50,\r\n\r\n002,,,3.0\r\n003,x, 4.5e0,\r\n";
    assert_eq!(String::from_utf8(desk.read("out.csv")).unwrap(), expected);
}

#[test]
fn a_single_column_needs_no_name_and_its_blank_lines_are_missing_values() {
    let desk = Desk::new(&[("named.csv", b"x\n1\n\n3\n\n\n"), ("bare.csv", b"1\r\n\r\n3")]);
    assert_eq!(desk.ok("mean named.csv --size 3 --nan omit"), "x,x_mean\n1,1.0\n,2.0\n3,3.0\n");
    assert_eq!(desk.ok("mul bare.csv --with -2"), "1,-2.0\r\n,\r\n3,-6.0\r\n");
    assert!(desk.run("mul bare.csv --with 2").2.contains("the first line is read as data"));
}

#[test]
fn a_valid_window_keeps_its_results_beside_their_rows() {
    let desk = Desk::new(&[("x.csv", b"x\n1\n2\n4\n8\n")]);
    assert_eq!(desk.ok("correlate x.csv --weights -1,0,1 --mode valid"), "x,x_correlate\n1,\n2,3.0\n4,6.0\n8,\n");
    assert_eq!(desk.ok("sum x.csv --size 3 --mode valid --align trailing --dtype u8"), "x,x_sum\n1,\n2,\n4,7\n8,14\n");
    assert_eq!(desk.ok("sum x.csv --size 9 --mode valid"), "x,x_sum\n1,\n2,\n4,\n8,\n");
}

#[test]
fn bad_tables_name_the_file_the_line_and_the_column() {
    let desk = Desk::new(&[
        ("word.csv", b"a,b\r\n1,2\r\n\r\n3,oops\r\n"),
        ("short.csv", b"a,b\n1,2\n3\n"),
        ("quote.csv", b"b,a\n1,\"x\n2,y\n3,z\n"),
        ("inch.csv", b"b,a,c\n1,5\" pipe,\"y\n3,z,q\n"),
        ("twice.csv", b"b,b\n1,2\n"),
        ("empty.csv", b""),
        ("binary.csv", b"\x89PNG\0\0"),
    ]);
    let causes = [
        ("word", "word.csv: line 4, column \"b\": \"oops\" is not a number"),
        ("short", "short.csv: line 3 has 1 fields, and the first line has 2"),
        ("quote", "quote.csv: line 2: a quote is never closed"),
        ("inch", "inch.csv: line 2: a quote is never closed"),
        ("twice", "more than one column"),
        ("empty", "the file is empty"),
        ("binary", "neither NPY nor UTF-8"),
        ("absent", "absent.csv: "),
    ];
    causes.iter().for_each(|(name, cause)| desk.fails(&format!("mean {name}.csv --column b --size 3"), 1, cause));
    desk.fails("mean word.csv --size 3", 1, "[\"a\", \"b\"]; choose one with --column");
    desk.fails("mean word.csv --size 3 --column c", 1, "there is no column \"c\"");
}

#[test]
fn npy_is_read_in_either_byte_order_and_axis_order() {
    let desk = Desk::new(&[
        ("big.npy", &npy("'>u2'", "False", "(2,)", &[1, 2, 0, 3])),
        ("f.npy", &npy("'|i1'", "True", "(2, 3)", &[1, 4, 2, 5, 3, 6])),
    ]);
    assert_eq!(desk.ok("sum f.npy --size 1,3 --mode constant"), "3,6,5\n9,15,11\n");
    desk.ok("sum big.npy --radius 0 --dtype u16 -o out.npy");
    let out = desk.read("out.npy");
    assert!(String::from_utf8_lossy(&out).contains("'<u2'") && out.ends_with(&[b'\n', 2, 1, 3, 0]));
    assert_eq!(desk.ok("add out.npy --with big.npy"), "516\n6\n");
    assert_eq!(desk.ok("convolve out.npy --weights big.npy --mode constant"), "1548.0\n9.0\n");
    assert_eq!(desk.ok("sub out.npy --with @input"), "0\n0\n");
}

#[test]
fn every_filter_has_its_words() {
    let image = npy("'|u1'", "False", "(3, 3)", &[1, 2, 3, 4, 90, 6, 7, 8, 9]);
    let desk =
        Desk::new(&[("a.npy", &image), ("corner.npy", &npy("'|b1'", "False", "(3, 3)", &[1, 0, 0, 0, 0, 0, 0, 0, 1]))]);
    for (words, expected) in [
        ("sum --footprint disk --radius 1", "110"),
        ("mean --footprint corner.npy", "5"),
        ("min --footprint 0,1,0;0,1,1;0,0,0", "2"),
        ("max --size 3", "90"),
        ("median --size 3", "6"),
        ("median --size 3 --outliers 100", "90"),
        ("percentile --size 3 --q 25", "3"),
        ("var --footprint corner.npy", "16.0"),
        ("std --footprint corner.npy --ddof 1 --dtype u8", "6"),
        ("correlate --weights 1,0,0;0,0,0;0,0,-1", "-8.0"),
        ("convolve --weights 1,0,0;0,0,0;0,0,-1", "8.0"),
        ("sobel --axis 0", "24.0"),
        ("sobel", "8.0"),
        ("laplace", "-340.0"),
        ("gaussian --sigma 0.3", "89"),
    ] {
        assert_eq!(desk.ok(&format!("{words} a.npy --mode valid")).trim(), expected, "{words}");
    }
    assert_eq!(desk.ok("open a.npy --size 1,3"), "1,2,2\n4,6,6\n7,8,8\n");
    assert_eq!(desk.ok("close a.npy --size 3 --axes 1"), "2,2,3\n90,90,90\n8,8,9\n");
    assert_eq!(desk.ok("tophat a.npy --size 1,3"), "0,0,1\n0,84,0\n0,0,1\n");
    assert_eq!(desk.ok("threshold a.npy --above 6.5"), "0,0,0\n0,1,0\n1,1,1\n");
    assert!(desk.ok("info a.npy --nodata 90").contains("max        9\nmean       5.0\nsum        40\n"));
    desk.fails("gaussian a.npy --sigma -1", 2, "sigma is -1");
    desk.fails("max a.npy --footprint disk", 2, "needs --size or --radius");
}

#[test]
fn bad_npy_files_are_refused_by_cause() {
    let files = [
        (npy("'<f8'", "False", "(1000000000000,)", &[0; 8]), "needs 8000000000000 bytes, and it holds 8"),
        (npy("'<f8'", "False", "(4294967296, 4294967296)", &[]), "more than 2^63 bytes"),
        (npy("'<c16'", "False", "(0,)", &[]), "'<c16' is not supported"),
        (npy("'|O'", "False", "(0,)", &[]), "object array"),
        (npy("[('a', '<f8')]", "False", "(0,)", &[]), "structured array"),
        (npy("'<f8'", "Maybe", "(0,)", &[]), "header is damaged"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "header claims"),
        (b"\x93NUMPY\x01".to_vec(), "ends inside its NPY header"),
        (b"1,2,3,4,5,6,7,8".to_vec(), "not an NPY file"),
    ];
    files.iter().for_each(|(bytes, cause)| Desk::new(&[("in.npy", bytes)]).fails("mean in.npy --size 3", 1, cause));
}

#[test]
fn a_failure_leaves_the_old_output_whole() {
    let desk = Desk::new(&[
        ("x.csv", b"x\n1\nNA\n"),
        ("out.csv", b"old"),
        ("cube.npy", &npy("'|u1'", "False", "(1, 1, 1)", &[1])),
    ]);
    desk.fails("sum x.csv --size 3 --origin 2 -o out.csv", 2, "origin 2 is outside");
    desk.fails("sum x.csv --size 1 --dtype u8 -o out.csv", 1, "1 results are NaN");
    desk.fails("sum cube.npy --size 1 -o out.csv", 1, "text holds at most 2 axes");
    desk.fails("sum x.csv --size 1 -o out.xyz", 2, ".npy or .csv");
    desk.fails("sum x.csv --size 1 -o nowhere/out.csv", 1, "nowhere/out.csv");
    desk.fails("sum x.csv --size -3", 2, "-3");
    desk.fails("correlate x.csv --weights 1,x", 2, "row 1, column 2: \"x\" is not a number");
    desk.fails("correlate x.csv --weights 1;;1", 2, "row 2 has 0 numbers");
    desk.fails("mul x.csv --with 1e-60 --dtype f32", 2, "operand 1e-60 is outside f32");
    assert_eq!((desk.read("out.csv"), fs::read_dir(desk.0.path()).unwrap().count()), (b"old".into(), 3));
}

#[test]
fn values_that_do_not_fit_are_counted() {
    let desk = Desk::new(&[("a.npy", &npy("'|u1'", "False", "(3,)", &[255, 254, 1]))]);
    let (code, out, err) = desk.run("add a.npy --with 2");
    assert!(
        code == 0 && out == "1\n0\n3\n" && err.contains("2 of the values did not fit u8 and wrapped"),
        "{out}{err}"
    );
    assert!(desk.run("sum a.npy --size 3 --dtype u8").2.contains("3 of the values did not fit u8 and were clipped"));
}

#[test]
fn every_benchmark_runs_and_checks_itself() {
    let desk = Desk::new(&[]);
    let rows: serde_json::Value = serde_json::from_str(&desk.ok("bench --all --json --shrink 256")).unwrap();
    assert!(rows.as_array().unwrap().iter().all(|row| row["ms"].as_f64() > Some(0.0)
        && row["share_of_copy"].as_f64().or(row["gcells_per_s"].as_f64()) > Some(0.0)));
    assert_eq!(rows[0]["name"], "add-f32");
    assert!(desk.ok("bench mean-r64 --shrink 256").contains("\nmean-r64 "));
    desk.fails("bench nonsense", 2, "no benchmark");
}
