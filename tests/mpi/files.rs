//! What ranks read and write along the way.

use crate::launch::{assert_one_error, counts};
use crate::mpirun::mpirun;
use crate::{Desk, grid, npy};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const WAVE: &str =
    "wave u.npy --speed map.npy --hold mask.npy --order 4 --source ricker:0.1 --at 5,9 --side 0=periodic";

#[test]
fn records_are_those_of_one_process() {
    let (desk, probes) = (grid(&[31, 20]), "--probe 0,3 --probe 30,19 --probe 16,7 --probe-every 3 --probes p.csv");
    let line = format!("{WAVE} {probes} --steps 20 --every 10 --snapshots s/u.npy --checkpoint c.npz -o out.npz");
    desk.agrees(&[3], &line, &["p.csv", "s/u_00000010.npy", "s/u_00000020.npy", "c.npz", "out.npz"]);
    // The first two are thinned, and of the third one rank has the whole picture.
    for shape in [&[3001][..], &[2051, 7], &[11, 6, 5]] {
        grid(shape).agrees(&[4], "heat u.npy --steps 4 --every 2 --snapshots u.gif", &["u.gif"]);
    }
}

#[test]
fn raw_and_reordered_files_are_read_by_rows() {
    let cells: Vec<u8> = (0..=255).cycle().step_by(7).take(2 * 11 * 6).collect();
    let desk = Desk::new(&[("u.raw", &cells), ("u.npy", &npy("'>i2'", "True", "(11, 6)", &cells))]);
    desk.agrees(&[3], "heat u.raw --raw-shape 11,6 --raw-type u16be --steps 5 -o out.raw", &["out.raw"]);
    desk.agrees(&[2], "heat u.npy --boundary periodic --steps 5 -o out.tsv", &["out.tsv"]);
}

/// The grid takes 128 MiB. One process holds it four times over, and a rank as many copies of its quarter.
#[test]
#[cfg(target_os = "linux")]
fn no_rank_holds_the_whole_grid() {
    let desk = Desk::new(&[]);
    desk.ok("heat --shape 4096,4096 --side 1:low=fixed:1 --steps 0 -o u.npy --device cpu");
    let line = "heat u.npy --steps 2 --checkpoint c.npz -o out.npy --device cpu";
    let limited = |count: usize, line: &str| {
        let mut command = mpirun(desk.0.path());
        command.args(["-n", &count.to_string(), "sh", "-c", "ulimit -d 126000 && exec \"$@\"", "sh"]);
        command.arg(crate::desk::program()).args(line.split_whitespace());
        crate::desk::finish(command)
    };
    assert_one_error(limited(1, line), 1, "out of memory");
    for line in [line, "heat u.npy --steps 3 --resume c.npz -o out.npy --device cpu"] {
        let (code, _, err) = limited(8, line);
        assert_eq!(code, 0, "{err}");
    }
    desk.ok("heat u.npy --steps 3 -o whole.npy --device cpu");
    assert!(desk.read("out.npy") == desk.read("whole.npy"));
}

#[test]
fn a_checkpoint_resumes_on_another_number_of_ranks() {
    let (desk, counts) = (grid(&[31, 20]), counts(&[3, 4, 2]));
    desk.ok(&format!("{WAVE} --steps 50 --checkpoint unbroken.npz --device cpu"));
    desk.ok(&format!("{WAVE} --steps 7 --checkpoint c.npz --device cpu"));
    for (leg, count) in counts.into_iter().enumerate() {
        desk.ok_on(count, &format!("{WAVE} --steps {} --resume c.npz --checkpoint c.npz", 20 + 9 * leg));
    }
    desk.ok(&format!("{WAVE} --steps 50 --resume c.npz --checkpoint c.npz --device cpu"));
    assert!(desk.read("c.npz") == desk.read("unbroken.npz"));

    let mut damaged = desk.read("c.npz");
    let last_rows = damaged.len() - 1200;
    damaged[last_rows] ^= 1;
    desk.write("bad.npz", &damaged);
    desk.fails_on(2, &format!("{WAVE} --steps 60 --resume bad.npz"), 1, "bad.npz: its array field0_level1 is damaged");
    desk.fails_on(2, &format!("{} --steps 60 --resume c.npz", WAVE.replace("map", "late")), 2, "whose speed is");
}

#[test]
fn a_checkpoint_of_format_1_needs_no_shape() {
    let desk = Desk::new(&[("c.npz", include_bytes!("../cli/checkpoints/1-iterate.npz"))]);
    let rod = "iterate --weights 0.5,0.25,0 --side 0:low=fixed:1 --side 0:high=insulated --steps 30";
    assert_eq!(desk.ok_on(2, &format!("{rod} --resume c.npz")).0, desk.ok(&format!("{rod} --shape 6 --device cpu")));
}

#[test]
#[cfg(unix)]
fn a_signal_to_one_rank_makes_all_write_a_checkpoint() {
    let (desk, device) = (grid(&[31, 20]), crate::launch::device());
    let endless = format!("{WAVE} --steps 1000000000000 --snapshots s.npy --every 100 --device {device}");
    let mut command = mpirun(desk.0.path());
    command.args(["-n", "2", "sh", "-c", "echo $$ > pid$OMPI_COMM_WORLD_RANK && exec \"$@\"", "sh"]);
    let mut child =
        command.arg(crate::desk::program()).args(endless.split(' ')).stderr(Stdio::piped()).spawn().unwrap();
    let start = Instant::now();
    while !desk.0.path().join("s_00000100.npy").exists() {
        assert!(
            child.try_wait().unwrap().is_none() && start.elapsed() < Duration::from_secs(120),
            "it never got there"
        );
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(Command::new("sh").args(["-c", &format!("kill -TERM {}", desk.text("pid1"))]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_one_error((output.status.code().unwrap(), String::new(), said.clone()), 1, "--resume checkpoint-1.npz");
    let step: u64 = said.split("at step ").nth(1).unwrap().split(';').next().unwrap().parse().unwrap();
    let line = format!("{WAVE} --steps {} --device cpu", step + 5);
    assert_eq!(desk.ok(&format!("{line} --resume checkpoint-1.npz")), desk.ok(&line));
}
