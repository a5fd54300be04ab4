//! Reads the files that a command names, and passes on what was assumed about them.

use super::args::Run;
use super::{Failure, tell, usage};
use crate::io::{self, Input, Meter, Piece, Reading, Stored, table};
use crate::{Array, Device, Weights};
use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub fn is_folder(input: &Path) -> bool {
    !io::is_standard_stream(input) && input.is_dir()
}

/// Works on several inputs, by their indices. One that fails is reported, and does not stop the others.
pub fn each_input(inputs: &[PathBuf], mut work: impl FnMut(usize) -> Result<(), Failure>) -> Result<(), Failure> {
    let mut failed = 0;
    for (index, input) in inputs.iter().enumerate() {
        if let Err(failure) = work(index) {
            let (text, name) = (failure.to_string(), format!("{}: ", input.display()));
            tell(format_args!("error: {name}{}", text.strip_prefix(&name).unwrap_or(&text)));
            failed += 1;
        }
    }
    match failed {
        0 => Ok(()),
        _ => Err(Failure::Failed(format!("{failed} of the {} inputs failed, and the others are done", inputs.len()))),
    }
}

/// A no-data value of 0 does no harm, since a weight, source or mask of 0 already stands for none.
fn without_missing_cells(input: Input, path: &Path) -> Result<Input, Failure> {
    match input.about.nodata().filter(|value| value.cast::<f64>() != 0.0) {
        Some(value) => Err(Failure::Failed(format!(
            "{} has cells of its no-data value {value}, and here every cell needs a number",
            path.display()
        ))),
        None => Ok(input),
    }
}

pub struct Reader {
    pub device: Device,
    reading: Reading,
    /// Whether a table has been read, and a file that `--array` applies to.
    seen: Cell<[bool; 2]>,
}

impl Reader {
    pub fn new(run: &Run, device: Device) -> Result<Self, Failure> {
        Ok(Self { device, reading: Reading { nodata: run.nodata, ..run.files.reading()? }, seen: Cell::default() })
    }

    /// Where no column is named, it takes all that hold numbers.
    pub fn of_every_column(mut self) -> Self {
        self.reading.table.every_column = true;
        self
    }

    /// A file, and the time that went into uploading it.
    pub fn timed(&self, path: &Path) -> Result<(Input, Duration), Failure> {
        let meter = Meter::new(format!("Reading {}", path.display()));
        let (input, uploading) = (Input::read(path, &self.reading, &self.device, &meter)?, meter.uploading());
        drop(meter);
        input.about.notes.iter().for_each(|note| tell(format_args!("note: {}: {note}", path.display())));
        let has_arrays = matches!(input.about.format, io::Format::Npz | io::Format::Tiff);
        self.seen.update(|[table, arrays]| [table || input.about.table().is_some(), arrays || has_arrays]);
        Ok((input, uploading))
    }

    /// The files that an input stands for: itself, or those that can be read if it is a folder.
    pub fn files(&self, input: &Path) -> Result<Vec<PathBuf>, Failure> {
        if !is_folder(input) {
            return Ok(vec![input.into()]);
        }
        let (files, notes) = io::folder::readable_files(input, &self.reading)?;
        notes.iter().for_each(|note| tell(format_args!("note: {}: {note}", input.display())));
        Ok(files)
    }

    /// An NPY or raw file, of which no cell is read yet.
    pub fn stored(&self, path: &Path) -> Result<Option<Stored>, Failure> {
        Ok(Stored::open(path, &self.reading)?)
    }

    pub fn operand(&self, path: &Path) -> Result<Input, Failure> {
        Ok(self.timed(path)?.0)
    }

    /// A file of which every cell is used as a number.
    pub fn complete(&self, path: &Path) -> Result<Array, Failure> {
        without_missing_cells(self.operand(path)?, path).map(|input| input.array)
    }

    /// Refuses an option that none of the files so far has had a use for.
    pub fn check_used(&self, path: &Path) -> Result<(), Failure> {
        let (path, [table, arrays]) = (path.display(), self.seen.get());
        if !table && !self.reading.table.columns.is_empty() {
            return Err(usage!("--column is for tables, and {path} is an array"));
        }
        if !arrays && self.reading.array.is_some() {
            return Err(usage!("--array is for NPZ and OME-TIFF files, and {path} is neither"));
        }
        Ok(())
    }

    /// The value of an option that is numbers, or a file of them.
    pub fn numbers(&self, option: &str, text: &str) -> Result<Weights, Failure> {
        let path = Path::new(text);
        match io::parse_rows(text) {
            Ok(weights) => Ok(weights),
            Err(error) if !path.exists() => Err(usage!("--{option} is neither numbers nor a file: {error}")),
            Err(_) => self.numbers_in(path, false),
        }
    }

    /// With `every_column`, a table may name its columns.
    pub fn numbers_in(&self, path: &Path, every_column: bool) -> Result<Weights, Failure> {
        let table::Options { delimiter, decimal, .. } = self.reading.table;
        let table = table::Options { delimiter, decimal, every_column, ..Default::default() };
        let reading = Reading { table, ..Default::default() };
        let input = Input::read(path, &reading, &Device::cpu(), &Meter::hidden())?;
        let Input { array, about } = without_missing_cells(input, path)?;
        let cells = Piece::of(array.view())?;
        let values: Vec<f64> = (0..cells.len()).map(|index| cells.get(index)).collect();
        // As on the command line, one row of text is a list.
        Ok(if about.table().is_some() && array.shape()[0] == 1 {
            values.into()
        } else {
            Weights::new(values, array.shape())
        })
    }
}
