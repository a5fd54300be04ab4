//! The bits of a result do not depend on the number of ranks. No number of them divides a first axis here.

use crate::grid;
use crate::launch::device;

const BOUNDARIES: [&str; 4] = [
    "--boundary fixed",
    "--boundary insulated",
    "--boundary periodic",
    "--boundary periodic --side 0:low=fixed:3 --side 0:high=insulated",
];

/// Each boundary meets each operation, and each number of ranks.
fn every_boundary(shape: &[usize], weights: &str) {
    let (desk, at) = (grid(shape), ["5", "5,6", "5,6,4"][shape.len() - 1]);
    let wave = format!("wave --speed map.npy --velocity late.npy --source ricker:0.1 --at {at}");
    let operations = [
        "heat --diffusivity map.npy --source late.npy --hold mask.npy".into(),
        format!("{wave} --order 4 --dtype f32"),
        format!("iterate --weights {weights}"),
    ];
    for (row, boundary) in BOUNDARIES.iter().enumerate() {
        for (column, operation) in operations.iter().enumerate() {
            let line = format!("{operation} u.npy {boundary} --steps 71 -o out.npy");
            desk.agrees(&[2 + (row + column + shape.len()) % 3], &line, &["out.npy"]);
        }
    }
    let walls = "--boundary flux:0.5 --side 0:low=convective:2:3 --side 0:high=antisymmetric";
    desk.agrees(&[3], &format!("{} u.npy {walls} --steps 71 -o out.npy", operations[0]), &["out.npy"]);
    let line = format!("{wave} u.npy --order 2 --boundary absorbing:4 --steps 50 -o out.npy");
    desk.agrees(&[1, 4], &line, &["out.npy"]);
}

#[test]
fn lines_agree_at_every_boundary() {
    every_boundary(&[301], "0.1,0.2,0.3,0.15,0.25");
}

#[test]
fn images_agree_at_every_boundary() {
    every_boundary(&[59, 37], "0.1,0.05,0.2;0.1,0.15,0.1;0.05,0.2,0.05");
}

#[test]
fn volumes_agree_at_every_boundary() {
    let folder = crate::Desk::new(&[("w.npy", &crate::noise(&[3, 3, 3], 5, |_, cell| cell / 14.0))]);
    every_boundary(&[23, 13, 10], folder.0.path().join("w.npy").to_str().unwrap());
}

/// Layers and the windows of points span several ranks, and the checkpoint moves to another number of them.
#[test]
fn surveys_agree() {
    let runs: [(&[usize], _, _); 2] = [
        (&[43, 37], "--at 10.6,18 --at 21.2,20.5 --receivers 0,12:42,25:29", "--order 8 --boundary pml:13"),
        (&[23, 15, 16], "--at 5.5,7,8 --receivers -0.5,6,7:22.4,8,9:17", "--boundary pml:5 --side 0=periodic"),
    ];
    for (shape, points, sides) in runs {
        let desk = grid(shape);
        let line = format!("wave u.npy --speed map.npy --source ricker:0.1 {points} {sides} --traces t.npy -o out.npy");
        desk.agrees(&[2, 3, 4], &format!("{line} --steps 20 --checkpoint c.npz"), &["out.npy", "t.npy", "c.npz"]);
        desk.ok(&format!("{line} --steps 20 --checkpoint half.npz --device cpu"));
        desk.agrees(&[4], &format!("{line} --steps 33 --resume half.npz"), &["out.npy", "t.npy"]);
    }
}

#[test]
fn slabs_as_thin_as_the_radius_agree() {
    let desk = grid(&[17, 9]);
    desk.agrees(&[4], "wave u.npy --order 8 --boundary periodic --steps 9 -o out.npy", &["out.npy"]);
    desk.agrees(&[3], "wave u.npy --order 8 --steps 9 -o out.npy", &["out.npy"]);
    // These look along only one axis, and the first needs no halo.
    desk.agrees(&[3], "iterate u.npy --weights 0.2,0.5,0.3;0,0,0 --steps 9 --boundary insulated", &[]);
    desk.write("row.npy", &crate::noise(&[1, 3], 5, |_, cell| cell));
    desk.agrees(&[2], "iterate u.npy --weights row.npy --steps 9 --boundary periodic", &[]);
    desk.agrees(&[2], "heat --shape 4 --side 0:low=fixed:8 --side 0:high=insulated --steps 30", &[]);
}

#[test]
fn a_run_to_a_tolerance_stops_at_the_same_step() {
    let desk = grid(&[23, 15]);
    desk.agrees(&[3], "heat u.npy --side 0:high=fixed:100 --tol 1e-6", &[]);
    desk.agrees(&[2], "heat --shape 101 --dtype f32 --fill 300 --source 1e-5 --tol 1e-9", &[]);
}

/// The emulator takes the GPU's order of launches and copies, and its kernels, on sizes that it can bear.
#[test]
fn the_kernels_agree() {
    let (engine, shapes): (_, [&[usize]; 3]) = match device() {
        "cpu" => ("--device emulator", [&[1501], &[59, 70], &[23, 13, 10]]),
        _ => ("", [&[3_000_001], &[1501, 1100], &[101, 130, 150]]),
    };
    for (shape, boundary) in shapes.into_iter().zip(["periodic", "periodic", "insulated"]) {
        let (desk, steps) = (grid(shape), [101, 31, 8][shape.len() - 1]);
        for operation in ["heat", "wave --speed map.npy --velocity late.npy --dtype f32"] {
            let line = format!("{operation} u.npy --boundary {boundary} --steps {steps} -o out.npy {engine}");
            desk.agrees(&[2], &line, &["out.npy"]);
        }
    }
}
