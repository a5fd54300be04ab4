//! NPY, NPZ and raw files.

use crate::desk::{Desk, Dice, npy};
use crate::makers::{self, Cells};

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
fn random_arrays_come_back_from_every_format() {
    let (desk, mut dice) = (Desk::new(&[]), Dice::new(1));
    for case in 0..60 {
        let shape: Vec<usize> = (0..1 + dice.below(4)).map(|_| 1 + dice.below(5)).collect();
        let cells = Cells::random(dice.pick(makers::TYPES), &shape, &mut dice);
        let (big, sizes) = (dice.flip(), format!("{shape:?}").replace(['[', ']', ' '], ""));
        let raw = format!("--raw-shape {sizes} --raw-type {}", cells.name());
        let file = makers::npy_file(&cells, 1 + dice.below(3) as u8, big, dice.flip());
        let (name, bytes, options) = match case % 3 {
            0 => ("in.npy", file, String::new()),
            1 => ("in.npz", makers::npz(&[("other", b"junk"), ("mine", &file)], dice.flip()), "--array mine".into()),
            _ => (
                "in.dat",
                [b"head", &cells.stored(big)[..]].concat(),
                format!("{raw}{} --raw-offset 4", if big { "be" } else { "" }),
            ),
        };
        desk.write(name, &bytes);
        desk.ok(&format!("max {name} --size 1 --axes 0 {options} -o first.npy"));
        assert_eq!(desk.array("first.npy"), cells.expected(), "case {case}");
        for (ending, options) in [("npz", ""), ("tif", ""), ("raw", &*raw)] {
            desk.ok(&format!("mul first.npy --with 1 -o middle.{ending}"));
            desk.ok(&format!("mul middle.{ending} --with 1 {options} -o last.npy"));
            assert_eq!(desk.array("last.npy"), cells.expected(), "case {case} through {ending}");
        }
    }
}

#[test]
fn floats_come_back_from_text_to_the_bit() {
    let (desk, mut dice) = (Desk::new(&[]), Dice::new(2));
    let special = [0.0, -0.0, 5e-324, f64::MAX, f64::NEG_INFINITY, 1e21, 1e-7, 0.1].map(f64::to_le_bytes);
    for (code, dtype, ending) in [("f8", "f64", "csv"), ("f4", "f32", "tsv")] {
        let mut cells = Cells::random(code, &[500, 8], &mut dice);
        if code == "f8" {
            cells.bytes[..64].copy_from_slice(special.as_flattened());
        }
        desk.write("in.npy", &makers::npy_file(&cells, 1, false, false));
        desk.ok(&format!("mul in.npy --with 1 -o grid.{ending}"));
        desk.ok(&format!("mul grid.{ending} --with 1 --dtype {dtype} -o out.npy"));
        assert_eq!(desk.array("out.npy"), cells.expected());
    }
}

#[test]
fn halves_become_f32_and_masks_u8() {
    let desk = Desk::new(&[
        ("h.npy", &npy("'>f2'", "False", "(4,)", &[0x3e, 0, 0xc0, 0, 0, 1, 0x7b, 0xff])),
        ("b.npy", &npy("'|b1'", "False", "(2,)", &[1, 0])),
    ]);
    desk.ok("mul h.npy --with 1 -o out.npy");
    let values = [1.5f32, -2.0, 0.5f32.powi(24), 65504.0].map(f32::to_le_bytes);
    assert_eq!(desk.array("out.npy"), ("f4".into(), vec![4], values.concat()));
    assert!(desk.ok("info b.npy").contains("type       u8\nmin        0\nmax        1\n"));
}

#[test]
fn archives_and_raw_files_say_what_is_missing() {
    let one = npy("'|u1'", "False", "(1,)", &[7]);
    let desk = Desk::new(&[
        ("two.npz", &makers::npz(&[("image", &one), ("mask", &one)], true)),
        ("one.npz", &makers::npz(&[("image", &one)], true)),
        ("huge.npz", &makers::npz(&[("a", &npy("'<f8'", "False", "(1000000000000,)", &[0; 8]))], true)),
        ("a.raw", &[0; 12]),
        ("a.gz", b"\x1f\x8b\x08\0"),
    ]);
    assert_eq!(desk.ok("add one.npz --with 1"), "8\n");
    desk.fails("info two.npz", 1, "[\"image\", \"mask\"]; choose one with --array");
    desk.fails("info two.npz --array imge", 1, "did you mean \"image\"");
    desk.fails("info huge.npz", 1, "needs 8000000000000 bytes");
    desk.fails("info a.raw", 1, "needs --raw-shape and --raw-type");
    desk.fails("info a.raw --raw-shape 2,2", 2, "both --raw-shape and --raw-type");
    desk.fails("info a.raw --raw-shape 2,2 --raw-type u16", 1, "takes 8 bytes, and the file holds 12");
    desk.fails("info a.raw --raw-shape 999999,999999 --raw-type u8", 1, "the file holds 12");
    desk.fails("info a.gz", 1, "gzip");
}
