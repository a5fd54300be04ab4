//! Tables and grids of numbers, as text.
//!
//! The text is read twice: once for the numbers, and again as it is copied to the result. So every column comes back
//! exactly as it was, and memory holds only the numbers.

mod blocks;
mod columns;
mod decimal;
mod dialect;
mod header;
mod number;
mod read;
mod records;
mod sample;
mod survey;
mod write;

pub use dialect::Dialect;
pub use number::{Mark, decode};
pub(super) use read::read;

use super::source::Source;
use blocks::Block;
use std::cell::RefCell;
use survey::Survey;

/// What the user has said about tables. The rest is worked out from their first lines.
#[derive(Clone, Default)]
pub struct Options {
    /// Names, or numbers from 1. One entry may list several, with commas.
    pub columns: Vec<String>,
    /// With no columns given, take all that hold numbers.
    pub every_column: bool,
    pub delimiter: Option<u8>,
    pub decimal: Option<Mark>,
    pub header: Option<Header>,
    /// Whether an empty row is a row of missing values, or is skipped.
    pub empty_is_missing: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Header {
    None,
    /// From 1.
    Line(usize),
}

pub struct Table {
    /// UTF-8, or any encoding that shares ASCII with it.
    source: RefCell<Source>,
    survey: Survey,
    /// The text from the first row to the last line that is not empty.
    blocks: Vec<Block>,
    rows: usize,
}

impl Table {
    /// `None` for a bare grid.
    pub fn chosen_names(&self) -> Option<Vec<String>> {
        let survey = &self.survey;
        (!survey.is_grid).then(|| survey.chosen.iter().map(|&column| survey.name(column)).collect())
    }

    /// The names of the columns that were not read.
    pub fn other_names(&self) -> Vec<String> {
        let others = (0..self.survey.least_fields).filter(|column| !self.survey.chosen.contains(column));
        if self.survey.is_grid { Vec::new() } else { others.map(|column| self.survey.name(column)).collect() }
    }

    pub fn dialect(&self) -> &Dialect {
        &self.survey.dialect
    }
}
