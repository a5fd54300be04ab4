//! `rustencil::files`, which must read and write what the program does.

use crate::desk::{Desk, npy};
use crate::makers;
use rustencil::files::{self, Checkpoint, Metadata, Probes, ReadOptions, RunState, WriteOptions};
use rustencil::{Array, DType, Device, Domain, Error, Filter, Heat, Mode, Result, Stencil, Stepper, Wave};
use rustencil_gpu::{entry::Shipped, physics::GrayScott};
use rustencil_link as _;
use std::path::PathBuf;

fn path(desk: &Desk, name: &str) -> PathBuf {
    desk.0.path().join(name)
}

fn read(desk: &Desk, name: &str, options: &ReadOptions) -> Result<(Array, Metadata)> {
    files::read(path(desk, name), &Device::auto(), options)
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, words: &str) {
    let message = result.err().map_or("no error".into(), |error| error.to_string());
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_result_has_the_bytes_of_the_programs() -> Result<()> {
    let line = npy("'<i2'", "False", "(3,)", &[1, 0, 9, 0, 2, 0]);
    let desk = Desk::new(&[
        ("t.csv", b"run 7\r\nday;a;b\r\nMon;1,5;2\r\n;;\r\nTue;4,5;1\r\nWed;2,5;0\r\n"),
        ("n.csv", b"1|2\n3|4\n0|9\n"),
        ("a.npz", &makers::npz(&[("x", &line), ("y", &line)], true)),
        ("r.raw", &[7, 1, 2, 3, 4, 0, 6]),
        ("p.jpg", &makers::jpeg(3, false).1),
    ]);
    desk.ok("sample cells -o c.tif");
    let new = ReadOptions::new;
    for (name, ending, flags, options, axes) in [
        ("c.tif", "tif", "", new(), "YX"),
        ("c.tif", "npz", "", new(), "YX"),
        ("p.jpg", "png", "", new(), "YXS"),
        ("a.npz", "npz", "--array y", new().array("y"), ""),
        (
            "r.raw",
            "raw",
            "--raw-shape 3 --raw-type u16be --raw-offset 1",
            new().raw_shape(&[3]).raw_type("u16be").raw_offset(1),
            "",
        ),
        ("n.csv", "csv", "--column 2 --delimiter | --header none", new().column("2").delimiter('|').header(None), ""),
        ("n.csv", "csv", "--column 2 --delimiter | --header 1", new().column("2").delimiter('|').header(Some(1)), ""),
        (
            "t.csv",
            "csv",
            "--column b,a --decimal comma --empty-rows missing",
            new().column("b").column("a").decimal(',').empty_rows_are_missing(true),
            "YC",
        ),
    ] {
        desk.ok(&format!("max {name} --size 2 --axes 0 --mode valid {flags} -o theirs.{ending}"));
        let (array, metadata) = read(&desk, name, &options)?;
        assert_eq!((metadata.axes(), metadata.has_alpha()), (axes, false), "{name}");
        let result = Filter::max(2).axes(0).mode(Mode::Valid).apply(&array)?;
        let [ours, theirs] = ["ours", "theirs"].map(|stem| format!("{stem}.{ending}"));
        files::write(path(&desk, &ours), &result, &WriteOptions::new().like(&metadata).name("max").start(&[1]))?;
        assert!(desk.read(&ours) == desk.read(&theirs), "{name} {flags}");
    }
    let (_, table) = read(&desk, "t.csv", &new().column("3").column("a"))?;
    assert_eq!(table.columns(), Some(vec!["b".into(), "a".into()]));
    assert!(table.notes().iter().any(|note| note.contains("empty rows")), "{:?}", table.notes());
    std::thread::scope(|scope| scope.spawn(|| table.columns()).join().map(drop)).unwrap();
    Ok(())
}

#[test]
fn a_view_of_any_strides_comes_back_from_every_format() -> Result<()> {
    let (desk, array) = (Desk::new(&[]), Device::auto().upload(&[1u16, 2, 300, 4, 5, 6], &[2, 3])?);
    for name in ["a.npy", "a.npz", "a.png", "a.tif", "a.csv", "a.tsv"] {
        files::write(path(&desk, name), array.view().permute(&[1, 0])?, &WriteOptions::new())?;
        let (back, _) = read(&desk, name, &ReadOptions::new().decimal('.'))?;
        let mut cells = back.device().zeros(&[3, 2], DType::U16)?;
        cells.view_mut().assign(&back)?;
        assert_eq!(cells.to_vec::<u16>()?, [1, 4, 2, 5, 300, 6], "{name}");
    }
    Ok(())
}

#[test]
fn wrong_options_and_files_are_errors() -> Result<()> {
    let desk = Desk::new(&[("t.csv", b"a,b\n1,2\n3,4\n"), ("p.jpg", &makers::jpeg(3, false).1), ("old.png", b"old")]);
    let new = ReadOptions::new;
    for (options, words) in [
        (new().column("c"), "t.csv: there is no column"),
        (new().delimiter('é'), "the delimiter is 'é'"),
        (new().delimiter('.'), "the delimiter is '.'"),
        (new().decimal(';'), "the decimal mark is ';'"),
        (new().header(Some(0)), "count from 1"),
        (new().raw_offset(4), "both raw_shape and raw_type"),
        (new().raw_shape(&[2]).raw_type("u7"), "raw_type is \"u7\""),
    ] {
        assert_fails(read(&desk, "t.csv", &options), words);
    }
    let missing = read(&desk, "none.npy", &new());
    assert!(matches!(missing, Err(Error::File { kind: Some(std::io::ErrorKind::NotFound), .. })));

    let ((_, table), (_, photo)) = (read(&desk, "t.csv", &new().column("a"))?, read(&desk, "p.jpg", &new())?);
    for (name, shape, dtype, like, words) in [
        ("a.dat", &[2][..], DType::U8, &table, "cannot tell a format"),
        ("a.jpg", &[2, 2, 3], DType::U8, &photo, "only read"),
        ("old.png", &[2, 2, 3], DType::F32, &photo, "PNG holds u8 or u16"),
        ("old.png", &[2, 2], DType::U8, &photo, "the axes YXS"),
        ("a.tif", &[2, 2, 2], DType::U8, &photo, "the axes YXS"),
        ("t.csv", &[3], DType::U8, &table, "no column for 2 rows"),
        ("t.csv", &[], DType::U8, &table, "no column for 2 rows"),
        ("none/a.npy", &[2], DType::U8, &table, "a.npy: No such file"),
    ] {
        let array = Device::cpu().zeros(shape, dtype)?;
        assert_fails(files::write(path(&desk, name), &array, &WriteOptions::new().like(like)), words);
    }
    assert_eq!((desk.text("old.png"), desk.text("t.csv")), ("old".into(), "a,b\n1,2\n3,4\n".into()));
    Ok(())
}

fn wave(shape: &[usize], dt: f64) -> Result<Stepper> {
    Wave::new(1.0).dt(dt).ricker(0.1).start(&Device::auto().zeros(shape, DType::F64)?, &Domain::default())
}

#[test]
fn checkpoints_and_probes_pass_between_the_program_and_the_library() -> Result<()> {
    let (desk, line) = (Desk::new(&[]), "wave --shape 9,8 --dt 0.5 --source ricker:0.1 --probe 4,3");
    desk.ok(&format!("{line} --steps 30 --probes unbroken.csv -o unbroken.npy"));
    desk.ok(&format!("{line} --steps 10 --probes p.csv --checkpoint c.npz"));
    desk.ok(&format!("{line} --steps 14 --probes p.csv --resume c.npz"));

    let checkpoint = Checkpoint::open(path(&desk, "c.npz"))?;
    assert_eq!((checkpoint.step(), checkpoint.shape(), checkpoint.dtype()), (10, &[9, 8][..], DType::F64));
    let (mut run, mut stepper) = (checkpoint.run().clone(), wave(&[9, 8], 0.5)?);
    assert!(run.finished && run.settings["operation"] == "wave");
    checkpoint.restore(&mut stepper, &run.settings)?;
    assert_fails(Probes::resume(path(&desk, "p.csv"), &stepper, &[[4, 4]]), "other probes");
    let mut probes = Probes::resume(path(&desk, "p.csv"), &stepper, &[[4, 3]])?;
    for _ in 0..10 {
        stepper.advance(1)?;
        probes.record(&stepper)?;
    }
    probes.flush()?;
    (run.finished, run.change) = (false, 0.25);
    Checkpoint::save(path(&desk, "d.npz"), &stepper, &run)?;
    assert_eq!(Checkpoint::open(path(&desk, "d.npz"))?.run(), &run);

    desk.ok(&format!("{line} --steps 30 --probes p.csv --resume d.npz -o resumed.npy"));
    assert!(desk.read("resumed.npy") == desk.read("unbroken.npy"));
    assert_eq!(desk.text("p.csv"), desk.text("unbroken.csv"));
    Ok(())
}

fn two_fields() -> Result<Stepper> {
    let [u, v] = [0.5f32, 0.25].map(|value| rustencil::Field::from_fn(&Device::cpu(), [4, 4], |_| value));
    let rule = GrayScott { diffusivities: [0.125; 2], feed: 0.03125, kill: 0.0625 };
    Stencil::new(Shipped, rule).start([&u?, &v?], [], &Domain::default())
}

/// The stored file must open in every later release.
#[test]
fn records_hold_every_field() -> Result<()> {
    let (desk, run) = (Desk::new(&[("stored.npz", include_bytes!("checkpoints/2-fields.npz"))]), RunState::default());
    let state =
        |stepper: &Stepper| stepper.arrays().iter().map(|field| field.to_vec()).collect::<Result<Vec<Vec<f32>>>>();
    let mut unbroken = two_fields()?;
    let mut probes = Probes::create(path(&desk, "p.csv"), &unbroken, &[[1, 2], [0, 0]])?;
    unbroken.advance(1)?;
    probes.record(&unbroken).and_then(|()| probes.flush())?;
    let rows = "step,time,field0_1_2,field1_1_2,field0_0_0,field1_0_0\n1,1.0,0.484375,0.2578125,0.5,0.25\n";
    assert_eq!(desk.text("p.csv"), rows);
    Checkpoint::save(path(&desk, "new.npz"), &unbroken, &run)?;
    unbroken.advance(5)?;
    for name in ["new.npz", "stored.npz"] {
        let mut resumed = two_fields()?;
        Checkpoint::open(path(&desk, name))?.restore(&mut resumed, &run.settings)?;
        resumed.advance(5)?;
        assert_eq!((resumed.step(), state(&resumed)?), (6, state(&unbroken)?));
    }
    let mut heat = Heat::new(0.1).dt(1.0).start(unbroken.field(), &Domain::default())?;
    assert_fails(Checkpoint::open(path(&desk, "new.npz"))?.restore(&mut heat, &run.settings), "number of fields is 2");
    Ok(())
}

#[test]
fn records_refuse_another_stepper() -> Result<()> {
    let (desk, mut run, mut saved) = (Desk::new(&[]), RunState::default(), wave(&[9], 0.5)?);
    let (file, csv) = (path(&desk, "c.npz"), path(&desk, "p.csv"));
    run.settings.insert("speed".into(), "1".into());
    saved.advance(3)?;
    Checkpoint::save(&file, &saved, &run)?;
    let heat = Heat::new(1.0).dt(0.5).start(saved.field(), &Domain::default())?;
    for (mut stepper, run, words) in [
        (wave(&[8], 0.5)?, &run, "field is f64 [9], and this one's is f64 [8]"),
        (wave(&[9], 0.25)?, &run, "dt is 0.5, and this one's is 0.25"),
        (wave(&[9], 0.5)?, &RunState::default(), "speed is 1, and this one's is not given"),
        (heat, &run, "time levels is 2"),
    ] {
        assert_fails(Checkpoint::open(&file)?.restore(&mut stepper, &run.settings), words);
        assert_eq!(stepper.step(), 0);
    }
    assert_fails(Probes::create(&csv, &saved, &[[9]]), "not a cell");
    assert_fails(Probes::create(&csv, &saved, &[[8]])?.record(&wave(&[8], 0.5)?), "not a cell");

    saved.arrays_mut()[0].write(&[f64::NAN; 9])?;
    saved.advance(1)?;
    assert_fails(Checkpoint::save(&file, &saved, &run), "NaN");
    assert_eq!(Checkpoint::open(&file)?.step(), 3);
    Ok(())
}
