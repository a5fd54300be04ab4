//! Whichever rank meets an error, all end, one says why, and nothing is lost.

use crate::launch::{assert_one_error, device};
use crate::mpirun::mpirun;
use crate::{Desk, grid, noise};

#[test]
fn an_error_on_one_rank_ends_all_with_one_message() {
    let desk = grid(&[31, 20]);
    desk.write("out.npy", b"old");
    // Only the last rank has the source's cell, or cells that blow up, and only the first has files.
    desk.fails_on(3, "wave u.npy --source 1 --at 30,5 --steps 9 -o out.npy", 2, "[30, 5] is in a held cell");
    desk.fails_on(3, "iterate late.npy --weights 0,0,0;9,9,9;0,0,0 --steps 999 -o out.npy", 1, "NaN or infinity");
    desk.fails_on(2, "heat u.npy --steps 9 -o nowhere/out.npy", 1, "nowhere/out.npy");
    std::fs::create_dir(desk.0.path().join("s_00000004.npy")).unwrap();
    desk.fails_on(3, "heat u.npy --steps 9 --every 4 --snapshots s.npy -o out.npy", 1, "s_00000004.npy");
    desk.write("nan.npy", &noise(&[31, 20], 1, |row, cell| if row == 16 { f64::NAN } else { cell }));
    desk.fails_on(2, "heat nan.npy --steps 9 -o out.npy", 2, "the field has 20 cells that are NaN");
    assert_eq!(desk.read("out.npy"), b"old");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_in_the_middle_of_the_result_leaves_no_rank_waiting() {
    let line = "heat --shape 3001,1000 --steps 1 -o /dev/full --format npy";
    Desk::new(&[]).fails_on(2, line, 1, "No space left");
}

/// Two ranks, each with a folder and a command of its own.
fn apart(ranks: [(&Desk, &str); 2]) -> (i32, String, String) {
    let mut command = mpirun(ranks[0].0.0.path());
    for ((desk, line), separator) in ranks.into_iter().zip([&[":"][..], &[]]) {
        command.args(["-n", "1", "--wdir"]).arg(desk.0.path()).arg(crate::desk::program());
        command.args(line.split(' ')).args(separator);
    }
    crate::desk::finish(command)
}

#[test]
fn a_file_that_one_rank_cannot_see_is_named() {
    let line = &*format!("heat u.npy --steps 1 --device {}", device());
    assert_one_error(apart([(&grid(&[9, 9]), line), (&Desk::new(&[]), line)]), 1, "u.npy: No such file");
}

#[test]
fn only_the_device_may_differ_between_the_commands() {
    let (desk, line) = (grid(&[31, 9]), "heat u.npy --steps 30 --device cpu");
    assert_one_error(apart([(&desk, line), (&desk, &format!("{line} --source 1"))]), 2, "rank 1 has another command");
    let other = line.replace("cpu", if device() == "cpu" { "emulator" } else { device() });
    let (code, out, err) = apart([(&desk, line), (&desk, &other)]);
    assert!(code == 0 && out == desk.ok(line), "{err}");
}

#[test]
fn what_ranks_cannot_do_is_refused_with_its_cause() {
    let desk = grid(&[9, 9]);
    desk.write("u.csv", b"1\n2\n3\n4\n");
    desk.write("small.npy", &noise(&[8, 9], 1, |_, cell| cell));
    for (line, cause) in [
        ("heat u.npy --stpes 1", "--stpes"),
        ("poisson u.npy", "without mpirun"),
        ("heat u.npy --steps 1 then mean --size 3", "no chain"),
        ("heat u.npy --steps 1 --preview p.png", "use --snapshots"),
        ("heat u.npy map.npy --steps 1 -o results/", "2 inputs"),
        ("heat u.csv --steps 1", "only NPY and raw"),
        ("heat u.npy --steps 1 -o out.tif", "cannot write tif"),
        ("heat u.npy --steps 1 -o u.npy", "would overwrite u.npy"),
        ("heat u.npy --steps 1 --source small.npy", "small.npy has shape [8, 9], and the field has [9, 9]"),
        ("wave u.npy --steps 1 --order 8", "the limit is 2 ranks"),
    ] {
        desk.fails_on(3, &format!("{line} --device cpu"), 2, cause);
    }
}
