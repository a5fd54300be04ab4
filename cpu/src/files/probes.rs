//! A CSV file of some cells' values over time.

use crate::error::{ensure, invalid};
use crate::io::{AppendedFile, Cause, Piece};
use crate::steps::check_cell;
use crate::{DType, Error, Result, Slab, Stepper};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

/// A CSV file of some cells' values over time, with a row for each call of [`Self::record`].
///
/// ```
/// # use rustencil_link as _;
/// # use rustencil::*;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("probes.csv");
/// let rod = Device::auto().upload(&[1.0, 0.0, 4.0, 0.0, 0.0], &[5])?;
/// let mut stepper = Heat::new(1.0).dt(0.25).start(&rod, &Domain::default())?;
/// let mut probes = files::Probes::create(&path, &stepper, &[[1], [2]])?;
/// for _ in 0..2 {
///     stepper.advance(1)?;
///     probes.record(&stepper)?;
/// }
/// probes.flush()?;
/// assert_eq!(std::fs::read_to_string(&path)?, "step,time,u_1,u_2\n1,0.25,1.25,2.0\n2,0.5,1.375,1.5625\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// With several fields, each cell has a column for each, such as `field0_1` and `field1_1`. If the stepper is on a
/// [`Slab`], every rank makes the same calls with indices in the whole grid, and rank 0 writes.
#[derive(Debug)]
pub struct Probes {
    cells: Vec<Vec<usize>>,
    /// Only rank 0 has it.
    pub(crate) file: Option<AppendedFile>,
}

impl Probes {
    /// Starts a file. Each of the `cells` is an index along every axis.
    ///
    /// Any old file is replaced at the first [`Self::flush`], or when this is dropped. A write that fails before then
    /// leaves the old file as it was.
    pub fn create(path: impl AsRef<Path>, stepper: &Stepper, cells: &[impl AsRef<[usize]>]) -> Result<Self> {
        Self::open(path.as_ref(), stepper, cells.iter().map(|cell| cell.as_ref().into()).collect(), false)
    }

    /// Goes on with the file of a run that a [`Checkpoint`](super::Checkpoint) has restored, or starts one if there is none.
    ///
    /// It keeps the rows up to the stepper's step, and drops the later ones. A file of other cells is refused.
    pub fn resume(path: impl AsRef<Path>, stepper: &Stepper, cells: &[impl AsRef<[usize]>]) -> Result<Self> {
        Self::open(path.as_ref(), stepper, cells.iter().map(|cell| cell.as_ref().into()).collect(), true)
    }

    fn open(path: &Path, stepper: &Stepper, cells: Vec<Vec<usize>>, resumes: bool) -> Result<Self> {
        let slab = Self::check(stepper, &cells)?;
        let fields = match stepper.field_count() {
            1 => vec![",u".to_string()],
            count => (0..count).map(|field| format!(",field{field}")).collect(),
        };
        let name = |(cell, field): (&Vec<usize>, &String)| {
            cell.iter().fold(field.clone(), |name, index| format!("{name}_{index}"))
        };
        let columns = cells.iter().flat_map(|cell| fields.iter().map(move |field| (cell, field)));
        let header = format!("step,time{}\n", columns.map(name).collect::<String>());
        let open = || {
            let keep = |old: &File| if resumes { rows_until(old, &header, stepper.step()) } else { Ok(0) };
            let mut file = AppendedFile::open(path, keep)?;
            file.append(if file.len() == 0 { header.as_bytes() } else { &[] }).map(|()| file)
        };
        Ok(Self { cells, file: (slab.ranks().rank() == 0).then(open).transpose()? })
    }

    /// Refuses cells that are not in the stepper's grid, and gives this rank's share of that.
    pub(crate) fn check(stepper: &Stepper, cells: &[Vec<usize>]) -> Result<Slab> {
        let slab = stepper.slab();
        cells.iter().try_for_each(|cell| check_cell("the probe", cell, slab.global_shape()))?;
        Ok(slab)
    }

    /// Waits for the stepper, and adds a row: its step, the time, and the cells' values.
    pub fn record(&mut self, stepper: &Stepper) -> Result<()> {
        let slab = Self::check(stepper, &self.cells)?;
        let mut row = format!("{},{:?}", stepper.step(), stepper.step() as f64 * stepper.dt());
        let fields = &stepper.arrays()[..stepper.field_count()];
        for (index, &field) in self.cells.iter().flat_map(|index| fields.iter().map(move |field| (index, field))) {
            // The one rank that owns the cell gives it, and the others give no row.
            let line = slab.own_among(field, index[0]..index[0] + 1)?;
            let cell =
                index.iter().enumerate().skip(1).try_fold(line, |view, (axis, &i)| view.slice(axis, i..i + 1))?;
            slab.ranks().gather(cell, |cell| {
                let cell = Piece::of(cell)?;
                row += &match cell.dtype {
                    DType::F32 => format!(",{:?}", cell.get::<f32>(0)),
                    _ => format!(",{}", cell.scalar(0)),
                };
                Ok::<_, Error>(())
            })?;
        }
        self.file.iter_mut().try_for_each(|file| file.append(format!("{row}\n").as_bytes()))
    }

    /// Puts the rows so far on the disk. Call it before saving a checkpoint, and at the end: dropping hides any error.
    pub fn flush(&mut self) -> Result<()> {
        self.file.iter_mut().try_for_each(AppendedFile::commit)
    }
}

/// The bytes of the header and of the whole rows up to a step.
fn rows_until(file: &File, header: &str, last: u64) -> Result<u64, Cause> {
    let (mut reader, mut line) = (BufReader::new(file), Vec::new());
    let mut kept = (&mut reader).take(header.len() as u64).read_to_end(&mut line)?;
    ensure!(line == header.as_bytes(), "it holds other probes than these; give them a file of their own");
    // A crash can leave anything after the rows that a checkpoint needs, but nothing among them.
    let (commas, mut damaged) = (header.matches(',').count(), None);
    for number in 2u64.. {
        line.clear();
        if reader.read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let row = str::from_utf8(&line).ok().filter(|row| row.ends_with('\n') && row.matches(',').count() == commas);
        match (row.and_then(|row| row.split_once(',')?.0.parse::<u64>().ok()), damaged) {
            (None, _) => damaged = damaged.or(Some(number)),
            (Some(step), _) if step > last => break,
            (Some(_), None) => kept += line.len(),
            (Some(_), Some(line)) => Err(invalid!("line {line} is damaged; mend it, or give the probes a new file"))?,
        }
    }
    Ok(kept as u64)
}
