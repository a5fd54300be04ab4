//! Steps joined by `then`, and `peaks`.

use crate::desk::{Desk, Dice, npy};

fn line(cells: &[u8]) -> Vec<u8> {
    npy("'|u1'", "False", &format!("({},)", cells.len()), cells)
}

#[test]
fn a_chain_rounds_once() {
    let desk = Desk::new(&[("a.npy", &line(&[0, 1, 0, 1, 8]))]);
    for device in ["auto", "cpu", "emulator"] {
        for (words, expected) in [
            ("mean a.npy --size 2 then mul --with 2", "0 1 1 1 9"),
            ("mean a.npy --size 2 --dtype u8 then mul --with 2", "0 0 0 0 8"),
            ("median a.npy --size 2 then sum --size 2", "0 0 1 1 5"),
            ("mean a.npy --size 2 then max --size 1 --dtype f32", "0.0 0.5 0.5 0.5 4.5"),
            ("mean a.npy --size 2 then threshold --above 0.25 then sum --size 3", "1 2 3 3 3"),
            ("mean a.npy --size 2 then sub --with @input", "0 0 0 0 0"),
            ("mean a.npy --size 2 then sub --with @input --dtype f32", "0.0 -0.5 0.5 -0.5 -3.5"),
            ("max a.npy --size 3 then sub --with @input", "1 0 1 7 0"),
            (
                "max a.npy --size 3 then iterate --weights 0,0,1 --steps 1 --boundary periodic then div --with 2",
                "0.5 0.5 4.0 4.0 0.5",
            ),
            ("div a.npy --with 8 then mul --with 20 --dtype u8", "0 2 0 2 20"),
            ("max a.npy --size 1 then div --with 257 --dtype u8", "0 0 0 0 0"),
            ("min a.npy --size 3 then sub --with @input --nodata 99", "0 255 0 255 249"),
            ("threshold a.npy --above 0 then sum --size 3 --nodata -9", "1 1 2 2 3"),
            // A result that equals the no-data value is not missing for the next step.
            ("sub a.npy --with 7 then add --with 2 --dtype f32 --nodata 1", "-5.0 nan -5.0 nan 3.0"),
            ("add a.npy --with 1 then add --with 2 --nodata 1", "3 1 3 1 11"),
            ("max a.npy --size 1 then add --with @input --nodata 8", "0 2 0 2 8"),
        ] {
            assert_eq!(desk.ok(&format!("{words} --device {device}")).trim().replace('\n', " "), expected, "{words}");
        }
    }
    assert!(
        desk.run("mean a.npy --size 2 then sub --with @input")
            .2
            .contains("sub: 1 of the values did not fit u8 and were clipped")
    );
}

#[test]
fn exact_steps_stay_exact_in_64_bits() {
    let cells = [u64::MAX, u64::MAX - 2, u64::MAX - 1].map(u64::to_le_bytes);
    let desk = Desk::new(&[("a.npy", &npy("'<u8'", "False", "(3,)", cells.as_flattened()))]);
    assert_eq!(desk.ok("median a.npy --size 3 then sub --with @input"), "0\n1\n0\n");
    assert_eq!(desk.ok("peaks a.npy --size 3 --above 18446744073709551614"), format!("row,value\n0,{}\n", u64::MAX));
}

#[test]
fn the_runs_options_may_stand_anywhere_in_a_chain() {
    let desk = Desk::new(&[("t.csv", b"then,b\n1,0\n2,0\n4,0\n8,0\n9,0\n")]);
    let expected = "then,b,then_max\n1,0,\n2,0,\n4,0,21.0\n8,0,\n9,0,\n";
    desk.ok("-oout.csv sum t.csv --size 3 --mode valid then --column then max --size 3 --mode valid --device=cpu");
    assert_eq!(desk.text("out.csv"), expected);
    for (words, cause) in [
        ("max t.csv --size 3 then", "Usage: stencil ... then"),
        ("max t.csv --size 3 then gausian --sigma 1", "'gaussian'"),
        ("max t.csv --size 3 then min t.csv --size 3", "takes no input"),
        ("max --size 3", "needs an input"),
        ("peaks t.csv --size 3 then max --size 3", "last step"),
        ("max t.csv --size 3 -o a.csv then min --size 3 -o b.csv", "multiple times"),
        ("info t.csv then max --size 3", "need an operation"),
        ("max t.csv --size 3 -o", "a value is required"),
    ] {
        desk.fails(words, 2, cause);
    }
}

#[test]
fn peaks_gives_the_first_cell_of_each_plateau() {
    const SIDE: usize = 24;
    let mut dice = Dice::new(8);
    let cells: Vec<u8> = (0..SIDE * SIDE).map(|_| dice.pick(&[0, 0, 0, 0, 0, 0, 1, 2, 2, 3])).collect();
    let around = |at: usize| {
        (0..SIDE * SIDE)
            .filter(move |other| (other / SIDE).abs_diff(at / SIDE) < 2 && (other % SIDE).abs_diff(at % SIDE) < 2)
    };
    let is_peak = |at: usize| cells[at] > 1 && around(at).all(|other| cells[other] <= cells[at]);
    let (mut seen, mut expected) = (vec![false; cells.len()], String::from("row,column,value\n"));
    for first in (0..cells.len()).filter(|&at| is_peak(at)) {
        if !seen[first] {
            expected += &format!("{},{},{}\n", first / SIDE, first % SIDE, cells[first]);
        }
        let mut open = vec![first];
        while let Some(at) = open.pop() {
            open.extend(around(at).filter(|&other| is_peak(other) && !std::mem::replace(&mut seen[other], true)));
        }
    }
    assert!(expected.lines().count() > 20 && expected.lines().count() < seen.iter().filter(|&&seen| seen).count());
    let desk = Desk::new(&[("a.npy", &npy("'|u1'", "False", "(24, 24)", &cells)), ("b.csv", b"1 5 1 9\n1 5 1 1\n")]);
    for device in ["auto", "emulator"] {
        assert_eq!(desk.ok(&format!("peaks a.npy --size 3 --above 1 --device {device}")), expected);
    }
    // Rows that the window does not span are apart, and places count from the input's first cell.
    assert_eq!(desk.ok("peaks b.csv --size 3 --axes 1 --mode valid"), "row column value\n0 1 5.0\n1 1 5.0\n");
    desk.fails("peaks a.npy --size 3 -o p.npy", 2, "gives a table");
}

#[test]
fn the_sample_has_sixty_spots() {
    let desk = Desk::new(&[]);
    desk.ok("sample cells -o cells.tif");
    let spots = desk
        .ok("median cells.tif --size 3 then tophat --size 15 then gaussian --sigma 1 then peaks --size 7 --above 500");
    assert_eq!(spots.lines().count(), 1 + 60);
}
