//! Jobs that go from file to file in tiles.

use crate::desk::{Desk, Dice, npy};
use std::fs;

/// Seeded arrays of several types and orders, and operands that broadcast against them.
fn desk() -> Desk {
    let mut dice = Dice::new(80);
    let cells = 23 * 31 * 40;
    let floats: Vec<u8> = (0..cells).flat_map(|_| (dice.below(9000) as f32 / 7.0).to_be_bytes()).collect();
    let halves: Vec<u8> = (0..cells).flat_map(|_| (dice.below(0x7000) as u16).to_le_bytes()).collect();
    Desk::new(&[
        ("counts.npy", &npy("'<u2'", "False", "(23, 31, 40)", &dice.bytes(2 * cells))),
        ("bytes.npy", &npy("'|u1'", "True", "(23, 31, 40)", &dice.bytes(cells))),
        ("floats.npy", &npy("'>f4'", "True", "(23, 31, 40)", &floats)),
        ("halves.npy", &npy("'<f2'", "False", "(23, 31, 40)", &halves)),
        ("flat.npy", &npy("'|u1'", "False", "(31, 1)", &dice.bytes(31))),
        ("line.raw", &dice.bytes(2 * cells + 6)),
        ("gains.csv", (1..=40).map(|gain| gain.to_string()).collect::<Vec<_>>().join(",").as_bytes()),
        ("none.npy", &npy("'<u2'", "False", "(0, 5)", &[])),
    ])
}

/// The number of tiles that a verbose run tells of.
fn tiles(err: &str) -> usize {
    err.split(" tiles of shape").next().unwrap().rsplit(' ').next().unwrap().parse().expect(err)
}

#[test]
fn tiles_give_the_same_file() {
    let desk = desk();
    for job in [
        "gaussian counts.npy --sigma 0.6 --mode wrap then tophat --size 3 then threshold --above 900",
        "median bytes.npy --size 3 --mode mirror --nodata 7 then sub --with @input --dtype i16",
        "mean floats.npy --size 4,2,5 --mode valid then max --size 3 --mode wrap then div --with 3",
        "sub halves.npy --with floats.npy then mul --with flat.npy then sum --size 3 --mode wrap,shrink,constant",
        "mul counts.npy --with gains.csv then laplace --mode wrap",
        "add flat.npy --with counts.npy then min --size 3 --mode nearest",
        "mean line.raw --raw-shape 28520 --raw-type i16be --raw-offset 6 --size 301 --align trailing --format raw",
    ] {
        desk.ok(&format!("{job} -o whole.npy --device cpu"));
        for device in ["auto", "emulator"] {
            let (code, _, err) = desk.run(&format!("{job} -o tiled.npy --memory-limit 150KiB -v --device {device}"));
            assert!(code == 0 && tiles(&err) > 1, "{job}: {err}");
            assert!(desk.read("tiled.npy") == desk.read("whole.npy"), "{job} on {device}");
        }
    }
    desk.ok("max none.npy --size 3 --memory-limit 1 -o tiled.npy");
    assert_eq!(desk.array("tiled.npy"), ("u2".into(), vec![0, 5], vec![]));
}

#[test]
fn tiles_count_what_did_not_fit() {
    let desk = desk();
    let warning = |line: &str| desk.run(line).2.lines().find(|line| line.contains("did not fit")).unwrap().to_owned();
    let job = "sum bytes.npy --size 2,1,1 --dtype u8 -o out.npy";
    assert_eq!(warning(&format!("{job} --memory-limit 20KB")), warning(job));
    assert!(warning(&format!("{job} --memory-limit 20KB then max --size 3")).contains("sum: up to "));
}

#[test]
fn a_limit_that_cannot_be_kept_is_refused_and_loses_nothing() {
    let desk = desk();
    desk.write("out.npy", b"old");
    let files = || fs::read_dir(desk.0.path()).unwrap().count();
    let before = files();
    for (line, code, cause) in [
        ("mean counts.npy --size 9 -o out.npy --memory-limit 100", 2, "bytes of memory, and the limit is 100"),
        ("mean gains.csv --size 3 -o out.npy --memory-limit 1GiB", 2, "gains.csv is not an NPY or raw file"),
        ("mean counts.npy --size 3 -o out.tif --memory-limit 1GiB", 2, "does not go to an NPY or raw file"),
        ("mean flat.npy --size 3 --memory-limit 1GiB", 2, "does not go to an NPY or raw file"),
        ("mean flat.npy --size 3 -o out.npy --preview p.png --memory-limit 1GiB", 2, "--preview needs whole"),
        ("peaks counts.npy --size 3 --memory-limit 1GiB", 2, "peaks needs its whole array"),
        ("heat floats.npy --steps 1 -o out.npy --memory-limit 1GiB", 2, "heat needs its whole array"),
        ("mul counts.npy --with gains.csv -o out.npy --memory-limit 30", 2, "and the limit is 30"),
        ("mean counts.npy --size 3 -o counts.npy --memory-limit 1GiB", 2, "would overwrite counts.npy"),
        ("mean nope.npy --size 3 -o out.npy --memory-limit 1GiB", 1, "nope.npy: No such file"),
        ("info counts.npy --memory-limit 1GiB", 2, "need an operation"),
        ("mean counts.npy --size 3 -o out.npy --memory-limit lots", 2, "such as 4GiB"),
        (
            "div counts.npy --with 0 then mul --with 0 --dtype u8 -o out.npy --memory-limit 50KB",
            1,
            "28520 results are NaN",
        ),
    ] {
        desk.fails(line, code, cause);
    }
    assert_eq!((desk.read("out.npy"), files()), (b"old".into(), before));
}

/// Runs a job on a sparse file of zeros. It gives what the job told, and its peak memory.
#[cfg(target_os = "linux")]
fn watch(job: &str, bytes: u64) -> (String, u64) {
    let desk = Desk::new(&[]);
    fs::File::create(desk.0.path().join("big.raw")).unwrap().set_len(bytes).unwrap();
    let mut child =
        desk.command(job).env("RAYON_NUM_THREADS", "16").stderr(std::process::Stdio::piped()).spawn().unwrap();
    let mut peak_bytes = 0;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        // Some systems keep no high-water mark.
        let sizes = status.lines().filter(|line| line.starts_with("VmHWM") || line.starts_with("VmRSS"));
        let sizes = sizes.map(|line| line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() << 10);
        peak_bytes = sizes.fold(peak_bytes, u64::max);
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    let output = child.wait_with_output().unwrap();
    let err = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && peak_bytes > 0, "{err}");
    (err, peak_bytes)
}

#[cfg(target_os = "linux")]
#[test]
fn tiles_start_by_themselves_and_leave_nothing_when_interrupted() {
    use std::os::unix::process::ExitStatusExt;
    // No machine holds this sparse file.
    let (desk, job) = (Desk::new(&[]), "sum big.raw --raw-shape 4398046511104 --raw-type u8 --size 3");
    fs::File::create(desk.0.path().join("big.raw")).unwrap().set_len(1 << 42).unwrap();
    desk.fails(&format!("{job} -o out.npz"), 1, "cannot go in tiles, since the result does not go to an NPY");

    let mut child = desk.command(&format!("{job} -o out.npy")).spawn().unwrap();
    let files = || fs::read_dir(desk.0.path()).unwrap().flatten().filter(|file| file.file_name() != "big.raw");
    while !files().any(|file| file.metadata().is_ok_and(|facts| facts.len() > 1 << 20)) {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    assert!(
        std::process::Command::new("sh")
            .arg("-c")
            .arg(format!("kill -TERM {}", child.id()))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!((child.wait().unwrap().signal(), files().count()), (Some(15), 0));
}

#[cfg(target_os = "linux")]
#[test]
fn the_process_stays_within_its_limit() {
    for (job, mebibytes, limit) in [
        ("gaussian big.raw --raw-shape 256,512,512 --sigma 0.5 then tophat --size 3", 256, 32),
        // Its threads need large buffers.
        ("var big.raw --raw-shape 4096,4096 --size 101 --dtype f64", 64, 128),
    ] {
        let job = format!("{job} --raw-type f32 -o out.npy --device cpu --memory-limit {limit}MiB -v");
        let (err, peak_bytes) = watch(&job, mebibytes << 20);
        assert!(tiles(&err) > 2 && peak_bytes < (limit + 64) << 20, "{job}: {peak_bytes} bytes: {err}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_large_job_on_the_cpu_takes_no_more_than_its_input_and_result() {
    let bytes = 512 << 20;
    let job = "tophat big.raw --raw-shape 256,512,512 --raw-type f64 --size 3 -o out.npy --device cpu -v";
    let (err, peak_bytes) = watch(job, bytes);
    assert!(tiles(&err) > 1 && peak_bytes < bytes / 10 * 22, "{peak_bytes} bytes: {err}");
}

#[test]
fn the_memory_that_a_refusal_asks_for_is_enough() {
    let desk = Desk::new(&[("a.npy", &npy("'<f4'", "False", "(24, 63)", &[0; 24 * 63 * 4]))]);
    let job = "gaussian a.npy --sigma 0.7 --mode valid --dtype f64 then max --size 4,9 \
               then median --size 4,3 --mode wrap,nearest -o out.npy";
    for device in ["cpu", "emulator"] {
        let limited = |bytes: u64| format!("{job} --device {device} --memory-limit {bytes}");
        let least = desk.run(&limited(1)).2.split(' ').find_map(|word| word.parse::<u64>().ok()).unwrap();
        desk.ok(&limited(least));
        desk.ok(&limited(least * 5 / 4));
    }
}
