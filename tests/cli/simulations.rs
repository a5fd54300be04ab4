//! `iterate`, `heat`, `wave` and `poisson`.

use crate::{Desk, npy};
use std::fs;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

const WAVE: &str = "wave --shape 30,41 --source ricker:0.1 --at 9,12 --order 4 --side 1=absorbing:8 --dtype f32";
const RECORDS: &str = "--probe 3,4 --probe 15,20 --probe-every 3 --probes p.csv --snapshots out/u.gif --every 10";

fn numbers(text: &str) -> Vec<f64> {
    text.split([',', '\n']).filter_map(|cell| cell.parse().ok()).collect()
}

fn files(desk: &Desk, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(desk.0.path().join(folder)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn wait_until(child: &mut Child, ready: impl Fn() -> bool) {
    let start = Instant::now();
    while !ready() {
        assert!(
            child.try_wait().unwrap().is_none() && start.elapsed() < Duration::from_secs(120),
            "it never got there"
        );
        std::thread::yield_now();
    }
}

#[test]
fn the_four_operations_give_their_known_answers() {
    let desk = Desk::new(&[("rod.csv", b"x,u\n0,1\n1,0\n2,4\n3,0\n4,0\n")]);
    assert_eq!(
        desk.ok("heat rod.csv --column u --steps 2 --dt 0.25"),
        "x,u,u_heat\n0,1,1.0\n1,0,1.375\n2,4,1.5625\n3,0,1.0\n4,0,0.0\n"
    );
    desk.ok("iterate rod.csv --column u --weights 1,0,0 --steps 7 --boundary periodic -o shifted.npy");
    assert_eq!(numbers(&desk.ok("wave shifted.npy --steps 1 --dt 1 --boundary periodic")), [2.0, 0.5, 0.0, 2.5, 0.0]);
    let plate = numbers(&desk.ok("heat --shape 21,21 --side 0:low=fixed:100 --tol 1e-10"));
    assert!((plate[220] - 25.0).abs() < 1e-7 && plate[0] == 100.0);
    assert!((numbers(&desk.ok("poisson --shape 21,21 --source 1 --dx 0.05"))[220] - 0.0735267).abs() < 5e-8);
}

#[test]
fn masks_maps_and_signals_come_from_files() {
    let mask = npy("'|b1'", "False", "(5,)", &[0, 0, 1, 0, 0]);
    let desk = Desk::new(&[("mask.npy", &mask), ("map.csv", b"1\n2\n3\n4\n5\n"), ("signal.csv", b"2\n1\n")]);
    let still = "--shape 5 --fill -1 --boundary insulated --dt 1";
    assert_eq!(
        numbers(&desk.ok(&format!("heat {still} --diffusivity 0 --source map.csv --hold mask.npy --steps 2"))),
        [1.0, 3.0, -1.0, 7.0, 9.0]
    );
    assert_eq!(
        numbers(&desk.ok(&format!("wave {still} --speed 0 --source signal.csv --at 1 --steps 3"))),
        [-1.0, 4.0, -1.0, -1.0, -1.0]
    );
}

#[test]
fn failed_runs_exit_1_and_wrong_commands_exit_2() {
    let desk = Desk::new(&[("in.csv", b"1\n2\n3\n")]);
    desk.fails("iterate --shape 9 --fill 1 --weights 3,3,3 --steps 5000 -o u.npy", 1, "NaN or infinity by step");
    desk.fails(
        "heat --shape 9 --source 1 --boundary insulated --tol 1e-6 --steps 250 -o u.npy",
        1,
        "did not converge by step 250",
    );
    desk.fails(
        "heat --shape 9 --source 1 --boundary insulated --tol 1e-6 -o u.npy",
        1,
        "did not converge by step 100000",
    );
    desk.fails("poisson --shape 40,40 --source 1 --steps 1 -o u.npy", 1, "did not converge by step 1");
    desk.fails("heat --shape 9 --steps 1 -o nowhere/u.npy", 1, "nowhere/u.npy");
    for (line, cause) in [
        ("heat --shape 5 --steps 5 --dt 0.6", "the limit is 0.5"),
        ("poisson --shape 5,5 --source 1 --boundary insulated", "unbalanced"),
        ("heat --shape 5", "--steps or --tol"),
        ("heat --steps 1", "--shape"),
        ("heat --shape 3,3,3 --steps 1", "-o FILE.npy"),
        ("heat --shape 5 --steps 1 --side 0:top=fixed", "0:low=fixed:100"),
        ("heat --shape 5 --steps 1 --source nothing.npy", "neither a number nor a file"),
        ("wave --shape 5 --steps 1 --source ricker", "peak frequency"),
        ("heat --shape 5 --steps 1 --probe 5 --probes p.csv", "not a cell"),
        ("heat in.csv --steps 1 --probe 1 --probes ./in.csv", "would overwrite in.csv"),
        ("heat --shape 5 --steps 1 --snapshots u.mp4", ".npy, .png or .gif"),
        ("heat in.csv --steps 1 --checkpoint in.csv", ".npz"),
    ] {
        desk.fails(line, 2, cause);
    }
    assert_eq!(files(&desk, "."), ["in.csv"]);
}

#[test]
fn snapshots_and_probes_hold_the_steps_that_they_name() {
    let desk = Desk::new(&[]);
    let rod = "heat --shape 4 --side 0:low=fixed:8 --dt 0.5";
    assert_eq!(
        desk.ok(&format!(
            "{rod} --steps 5 --snapshots s/u.npy --every 2 --probe 1 --probe 2 --probes p.csv --probe-every 2"
        )),
        ""
    );
    assert_eq!(desk.read("p.csv"), b"step,time,u_1,u_2\n0,0.0,0.0,0.0\n2,1.0,4.0,2.0\n4,2.0,5.0,2.5\n");
    assert_eq!(files(&desk, "s"), ["u_00000000.npy", "u_00000002.npy", "u_00000004.npy"]);
    desk.ok(&format!("{rod} --steps 2 -o two.npy"));
    assert_eq!(desk.read("two.npy"), desk.read("s/u_00000002.npy"));
}

#[test]
fn pictures_share_one_scale() {
    let desk = Desk::new(&[]);
    let warming = "heat --shape 3,2 --boundary insulated --source 1 --dt 0.25 --steps 4 --every 2";
    let shade = |name: &str| {
        let mut reader = png::Decoder::new(std::io::Cursor::new(desk.read(name))).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut pixels).unwrap();
        assert_eq!((frame.height, frame.width), (384, 256));
        pixels[1000]
    };
    desk.ok(&format!("{warming} --snapshots a.png"));
    assert_eq!([0, 2, 4].map(|step| shade(&format!("a_0000000{step}.png"))), [0, 128, 255]);
    desk.ok(&format!("{warming} --snapshots b.png --range -1,0.5"));
    assert_eq!([0, 2, 4].map(|step| shade(&format!("b_0000000{step}.png"))), [170, 255, 255]);
    desk.ok(&format!("{warming} --snapshots c.gif"));
    let bytes = desk.read("c.gif");
    let frames = gif::DecodeOptions::new().read_info(&bytes[..]).unwrap().into_iter();
    assert_eq!(frames.map(|frame| frame.unwrap().buffer[1000]).collect::<Vec<_>>(), [0, 128, 255]);
    for shape in ["1", "3000", "5,4,3"] {
        desk.ok(&format!("wave --shape {shape} --steps 2 --snapshots d.gif"));
    }
    assert!(!files(&desk, ".").iter().any(|name| name.ends_with("frames")));
}

#[test]
fn a_resumed_run_leaves_the_files_of_an_unbroken_one() {
    let (unbroken, broken) = (Desk::new(&[]), Desk::new(&[]));
    unbroken.ok(&format!("{WAVE} {RECORDS} --steps 100 --checkpoint c.npz -o u.npy"));
    broken.ok(&format!("{WAVE} {RECORDS} --steps 37 --checkpoint early.npz"));
    // This run gets further than the checkpoint that the next one starts from, as a killed one does.
    broken.ok(&format!("{WAVE} {RECORDS} --steps 64 --resume early.npz"));
    broken.ok(&format!("{WAVE} {RECORDS} --steps 100 --resume early.npz --checkpoint c.npz -o u.npy"));
    for name in ["u.npy", "p.csv", "out/u.gif", "c.npz"] {
        assert!(broken.read(name) == unbroken.read(name), "{name} differs");
    }
}

#[test]
fn a_run_to_a_tolerance_resumes_where_it_would_have_stopped() {
    let (desk, plate) = (Desk::new(&[]), "heat --shape 21,21 --side 0:low=fixed:100 --tol 1e-6");
    let unbroken = desk.ok(plate);
    desk.fails(&format!("{plate} --steps 150 --checkpoint c.npz"), 1, "did not converge by step 150");
    desk.fails(&format!("{plate} --steps 150 --resume c.npz"), 1, "did not converge by step 150");
    desk.ok(&format!("{plate} --resume c.npz --checkpoint c.npz"));
    assert_eq!(desk.ok(&format!("{plate} --resume other.npz --resume c.npz")), unbroken);
}

#[test]
fn a_source_or_probe_in_a_rim_or_layer_is_pointed_out() {
    let desk = Desk::new(&[]);
    let warnings = |line: &str| {
        let (code, _, err) = desk.run(&format!("{line} --steps 1 --probes p.csv"));
        assert_eq!(code, 0, "{err}");
        err.lines().filter_map(|line| line.strip_prefix("warning: ")).map(String::from).collect::<Vec<_>>()
    };
    let wave = "wave --shape 20,30 --order 4 --side 1=absorbing:6 --source 1";
    assert_eq!(warnings(&format!("{wave} --at 2,6 --probe 17,23 --probe 2,6")), [""; 0]);
    assert_eq!(
        warnings(&format!("{wave} --at 2,5 --probe 17,24 --probe 18,24 --probe 9,1")),
        [
            "the source at [2, 5] is in the absorbing layer, which is 6 cells deep and damps waves",
            "the probe at [17, 24] is in the absorbing layer, which is 6 cells deep and damps waves",
            "the probe at [18, 24] is in the fixed rim, which is 2 cells deep and never changes",
            "the probe at [9, 1] is in the fixed rim, which is 2 cells deep and never changes",
        ]
    );
    assert_eq!(
        warnings("heat --shape 5,5,5 --side 0=periodic --side 1:low=insulated --probe 0,0,2 --probe 4,4,2"),
        ["the probe at [4, 4, 2] is in the fixed rim, which is 1 cell deep and never changes"]
    );
    assert_eq!(
        warnings(
            "wave --shape 20,20 --source 1 --at -0.5,5 --side 0:low=free-surface --receivers 7,0.4 --traces t.csv --probe 9,9"
        ),
        [
            "the source at [-0.5, 5] is on a free surface, where the field is always zero",
            "the receiver at [7, 0.4] uses cells of the fixed rim, which is 1 cell deep and never changes",
        ]
    );
    // The middle cell is in the layer, but nothing acts on it.
    assert_eq!(warnings("wave --shape 20 --side 0:low=absorbing:15 --probe 16"), [""; 0]);
    desk.fails(&format!("{wave} --at 1,10 --steps 1"), 2, "the source at [1, 10] is in a held cell");
}

#[test]
fn what_may_mislead_is_pointed_out() {
    let desk = Desk::new(&[]);
    desk.fails("heat --shape 101 --dtype f32 --fill 300 --source 1e-5 --tol 1e-9", 0, "may have stalled");
    desk.fails("heat --shape 1,9 --source 1 --steps 3", 0, "nothing will change");
    fs::create_dir(desk.0.path().join("a_00000005.png")).unwrap();
    desk.fails("heat --shape 9,9 --steps 5 --every 5 --snapshots a.png -o u.npy", 1, "a_00000005.png");
    assert!(files(&desk, ".").contains(&"u.npy".into()));
    desk.fails("heat --shape 9 --steps 5 --probe 1 --probes r.csv -o a_00000005.png/../r.csv", 2, "would overwrite");
}

#[test]
fn a_checkpoint_of_another_run_or_a_damaged_one_is_refused() {
    let desk = Desk::new(&[]);
    desk.ok("heat --shape 50,60 --diffusivity 2 --fill 1 --steps 9 --checkpoint c.npz");
    desk.fails("heat --resume c.npz --steps 20", 2, "diffusivity is 2.0, and this one's is 1.0");
    desk.fails("wave --resume c.npz --steps 20", 2, "operation is heat");
    desk.fails("heat --resume c.npz --steps 20 --diffusivity 2 --shape 5,5", 2, "f64 [50, 60]");
    desk.fails("heat --resume c.npz --steps 20 --diffusivity 2 --shape 50,60", 2, "input is --fill 1.0");
    desk.fails("heat --resume c.npz --steps 8 --diffusivity 2", 2, "at step 9");
    let whole = desk.read("c.npz");
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&flipped, &whole[..whole.len() - 30], &whole[..0]] {
        fs::write(desk.0.path().join("bad.npz"), damaged).unwrap();
        desk.fails("heat --resume bad.npz --steps 20 --diffusivity 2", 1, "bad.npz: ");
    }
}

/// These files were written by the first release, and must open in every later one.
#[test]
fn checkpoints_of_format_1_still_open() {
    let heat = "heat --shape 4,5 --diffusivity 0.5 --source map.npy --hold map.npy --side 0:low=fixed:3 --side 1=periodic --dx 1,2";
    let runs: [(&str, &[u8]); 3] = [
        (WAVE, include_bytes!("checkpoints/1-wave.npz")),
        (heat, include_bytes!("checkpoints/1-heat.npz")),
        (
            "iterate --shape 6 --weights 0.5,0.25,0 --side 0:low=fixed:1 --side 0:high=insulated",
            include_bytes!("checkpoints/1-iterate.npz"),
        ),
    ];
    let map = npy("'|u1'", "False", "(4, 5)", &[0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    for (line, stored) in runs {
        let desk = Desk::new(&[("c.npz", stored), ("map.npy", &map)]);
        assert_eq!(desk.ok(&format!("{line} --steps 30 --resume c.npz")), desk.ok(&format!("{line} --steps 30")));
    }
}

const SURVEY: &str = "wave --shape 14,19 --dtype f32 --order 4 --source ricker:0.2 --at 2.5,8 --at 4,7:4,11:2 \
    --receivers 0.5,6:0.5,12:3 --traces t.npy --boundary pml:6 --side 0:low=free-surface";

/// This file must open in every later release too.
#[test]
fn checkpoints_of_format_2_still_open() {
    let desk = Desk::new(&[("c.npz", include_bytes!("checkpoints/2-survey.npz"))]);
    let [resumed, unbroken] = ["--resume c.npz", ""].map(|resume| {
        desk.ok(&format!("{SURVEY} --steps 40 -o u.npy {resume}"));
        (desk.read("u.npy"), desk.read("t.npy"))
    });
    assert!(resumed == unbroken);
    desk.fails(&format!("{} --steps 40 --resume c.npz", SURVEY.replace("12:3", "12:4")), 2, "whose receivers is");
}

#[test]
fn places_come_one_by_one_in_lines_and_in_files() {
    let desk = Desk::new(&[("places.csv", b"y,x\n1,1\n1.5,2\n2,3\n"), ("three.csv", b"1,2,3\n4,5,6\n")]);
    let wave = "wave --shape 5,5 --fill 2 --boundary periodic --velocity 1 --dt 0.5 --steps 2 --traces t.csv";
    for receivers in ["places.csv", "1,1:2,3:3", "1,1 --receivers 1.5,2 --receivers 2,3"] {
        desk.ok(&format!("{wave} --receivers {receivers}"));
        assert_eq!(desk.read("t.csv"), b"2.0,2.0,2.0\n2.5,2.5,2.5\n");
    }
    desk.fails(&format!("{wave} --receivers 1,1:2,3"), 2, "is no place");
    desk.fails(&format!("{wave} --receivers three.csv"), 2, "a row of 2 numbers");
    desk.fails(&format!("{wave} --receivers 1,4.6"), 2, "the receiver at [1.0, 4.6] is not inside");
    desk.fails(&format!("{} --receivers 1,1", wave.replace("t.csv", "t.png")), 2, "must end in .npy or .csv");
    let warning = desk.run("wave --shape 30 --boundary pml:8 --receivers 3 --traces t.npy --steps 1").2;
    assert!(warning.contains("the receiver at [3] is in the absorbing layer"), "{warning}");
}

/// Goes on from a checkpoint for five steps past the one that it holds, beside a run that was never broken.
fn assert_resumes(desk: &Desk, line: &str, checkpoint: &str) {
    let refusal = desk.run(&format!("{line} --steps 0 --resume {checkpoint}")).2;
    let step: u64 = refusal.split("at step ").nth(1).expect(&refusal).split(',').next().unwrap().parse().unwrap();
    desk.ok(&format!("{line} --steps {} --resume {checkpoint} -o resumed.npy", step + 5));
    desk.ok(&format!("{line} --steps {} -o unbroken.npy", step + 5));
    assert!(desk.read("resumed.npy") == desk.read("unbroken.npy"));
}

#[test]
#[cfg(unix)]
fn ctrl_c_writes_a_checkpoint() {
    let desk = Desk::new(&[("checkpoint-1.npz", b"someone else's")]);
    let endless = format!("{WAVE} --steps 1000000000000 --snapshots u.npy --every 1000");
    let mut child = desk.command(&endless).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(&mut child, || desk.0.path().join("u_00001000.npy").exists());
    assert!(
        std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8_lossy(&output.stderr).contains("--resume checkpoint-2.npz")
    );
    desk.fails(&format!("{WAVE} --steps 5 --checkpoint checkpoint-2.npz"), 2, "holds an unfinished run");
    assert_resumes(&desk, WAVE, "checkpoint-2.npz");
}

#[test]
fn a_kill_in_the_middle_of_a_checkpoint_leaves_the_one_before() {
    let (desk, line) = (Desk::new(&[]), "wave --shape 900,1000 --source ricker:0.1");
    let half_written = || files(&desk, ".").iter().any(|name| name.starts_with(".stencil-"));
    // A kill can come just too late, when the new one is whole.
    for _ in 0..20 {
        let _ = fs::remove_file(desk.0.path().join("c.npz"));
        let mut child =
            desk.command(&format!("{line} --steps 1000000 --checkpoint c.npz --checkpoint-every 3")).spawn().unwrap();
        wait_until(&mut child, || desk.0.path().join("c.npz").exists() && half_written());
        child.kill().and_then(|()| child.wait()).unwrap();
        if half_written() {
            return assert_resumes(&desk, line, "c.npz");
        }
    }
    panic!("no kill came in the middle of a checkpoint");
}
