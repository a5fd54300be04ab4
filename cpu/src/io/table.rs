//! CSV tables. The file's bytes are kept, so every input column comes back exactly as it was.

use super::{Cause, Output, text};
use crate::Result;
use crate::error::{ensure, invalid};
use csv::{ByteRecord, ReaderBuilder};
use std::io::{Read, Write};
use std::ops::Range;

/// Spellings of a missing value, in any case. `NaN` reads as a number.
const MISSING: &[&str] = &["", "na", "n/a", "#n/a", "null", "none"];

pub struct Table {
    bytes: Vec<u8>,
    /// Where the header line ends, its names, and which of them was read.
    header: Option<(usize, Vec<String>, usize)>,
    /// Where each row ends, before its line break.
    row_ends: Vec<usize>,
}

fn number(field: &[u8]) -> Option<f64> {
    let text = str::from_utf8(field).ok()?.trim();
    text.parse().ok().or_else(|| MISSING.iter().any(|word| word.eq_ignore_ascii_case(text)).then_some(f64::NAN))
}

/// The offsets at which the line breaks in a range start.
fn line_breaks(bytes: &[u8], range: Range<usize>) -> impl Iterator<Item = usize> {
    range.filter(|&at| bytes[at] == b'\r' || (bytes[at] == b'\n' && (at == 0 || bytes[at - 1] != b'\r')))
}

fn reader<R: Read>(text: R) -> csv::Reader<R> {
    ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text)
}

/// The reader takes the rest of the file for a field whose quote stays open, and would take one more line as well.
fn ends_in_quotes(record: &[u8]) -> bool {
    reader(record.chain(&b"\nx"[..])).byte_records().count() == 1
}

/// Reads records, and tells where each lies in the file.
struct Records<'a> {
    bytes: &'a [u8],
    reader: csv::Reader<&'a [u8]>,
    record: ByteRecord,
    /// The record's text, without line breaks around it.
    span: Range<usize>,
}

impl Records<'_> {
    /// Moves to the next line that is not blank.
    fn advance(&mut self) -> Result<bool> {
        loop {
            let start = self.reader.position().byte() as usize;
            if !self.reader.read_byte_record(&mut self.record).map_err(|error| invalid!("{error}"))? {
                return Ok(false);
            }
            let text = &self.bytes[start..self.reader.position().byte() as usize];
            if !text.trim_ascii().is_empty() {
                let is_text = |byte: &u8| !b"\r\n".contains(byte);
                self.span = start + text.iter().position(is_text).unwrap_or(0)
                    ..start + text.iter().rposition(is_text).map_or(0, |at| at + 1);
                let last = start + text.len() == self.bytes.len();
                ensure!(!(last && ends_in_quotes(text)), "line {}: a quote is never closed", self.line());
                return Ok(true);
            }
        }
    }

    fn line(&self) -> usize {
        line_breaks(self.bytes, 0..self.span.start).count() + 1
    }
}

impl Table {
    /// The table, and the values of one column.
    pub fn parse(bytes: Vec<u8>, column: Option<&str>) -> Result<(Self, Vec<f64>)> {
        ensure!(!bytes.contains(&0), "this is neither NPY nor UTF-8 text: it contains zero bytes");
        let reader = reader(&bytes[..]);
        let mut records = Records { bytes: &bytes, reader, record: ByteRecord::new(), span: 0..0 };
        ensure!(records.advance()?, "the file is empty");
        let names: Vec<String> =
            records.record.iter().map(|name| String::from_utf8_lossy(name).trim().into()).collect();
        let is_header = column.is_some() || records.record.iter().any(|field| number(field).is_none());
        let index = choose(&names, column, is_header)?;
        let label = if is_header { format!("{:?}", names[index]) } else { "1".into() };
        let header_end = records.span.end;

        let (mut values, mut row_ends) = (Vec::new(), Vec::new());
        let mut more = !is_header || records.advance()?;
        let mut previous = is_header.then_some(header_end);
        while more {
            let (fields, wanted) = (records.record.len(), names.len());
            ensure!(fields == wanted, "line {} has {fields} fields, and the first line has {wanted}", records.line());
            // With one column, an empty cell and a blank line look the same.
            for end in previous
                .filter(|_| wanted == 1)
                .iter()
                .flat_map(|&end| line_breaks(&bytes, end..records.span.start).skip(1))
            {
                values.push(f64::NAN);
                row_ends.push(end);
            }
            let field = &records.record[index];
            let text = || String::from_utf8_lossy(field).chars().take(40).collect::<String>();
            values
                .push(number(field).ok_or_else(|| {
                    invalid!("line {}, column {label}: {:?} is not a number", records.line(), text())
                })?);
            row_ends.push(records.span.end);
            previous = Some(records.span.end);
            more = records.advance()?;
        }
        Ok((Self { header: is_header.then_some((header_end, names, index)), bytes, row_ends }, values))
    }

    /// What was assumed about the first line, if a reader might assume otherwise.
    pub fn doubt(&self) -> Option<String> {
        match &self.header {
            None => Some("the first line is read as data; if it is a header, name it with --column".into()),
            Some((_, names, index)) => names[*index]
                .starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first))
                .then(|| format!("the first line, {:?}, is read as a header", names[*index])),
        }
    }

    /// Writes the table with the result as its last column. Rows that have no result get an empty cell.
    pub fn write(&self, result: &Output, out: &mut dyn Write) -> Result<(), Cause> {
        let (shape, rows) = (result.cells.shape(), self.row_ends.len());
        let fits = matches!(*shape, [len] if len == 0 || result.first_row + len <= rows);
        ensure!(fits, "a result of shape {shape:?} is no column for {rows} rows; write it with -o FILE.npy");
        let mut done = 0;
        let mut append = |end: usize, cell: Option<std::fmt::Arguments>| {
            out.write_all(&self.bytes[std::mem::replace(&mut done, end)..end])?;
            Ok::<_, Cause>(write!(out, ",{}", cell.unwrap_or(format_args!("")))?)
        };
        if let Some((end, names, index)) = &self.header {
            append(
                *end,
                Some(format_args!("{}", new_name(names, &format!("{}_{}", names[*index], result.operation)))),
            )?;
        }
        let mut ends = self.row_ends.iter().copied();
        ends.by_ref().take(result.first_row).try_for_each(|end| append(end, None))?;
        text::each_cell(result.cells, |cell| ends.next().map_or(Ok(()), |end| append(end, cell)))?;
        ends.try_for_each(|end| append(end, None))?;

        let first_break = line_breaks(&self.bytes, 0..self.bytes.len()).next();
        let crlf = first_break.is_some_and(|at| self.bytes[at..].starts_with(b"\r\n"));
        Ok(out.write_all(if crlf { b"\r\n" } else { b"\n" })?)
    }
}

fn choose(names: &[String], column: Option<&str>, is_header: bool) -> Result<usize> {
    let Some(column) = column else {
        ensure!(names.len() == 1 || is_header, "the table has {} columns and no header line to name them", names.len());
        ensure!(names.len() == 1, "the table has the columns {names:?}; choose one with --column");
        return Ok(0);
    };
    let mut matches = (0..names.len()).filter(|&index| names[index] == column.trim());
    let index =
        matches.next().ok_or_else(|| invalid!("there is no column {column:?}; the first line has {names:?}"))?;
    ensure!(matches.next().is_none(), "more than one column is named {column:?}");
    Ok(index)
}

/// A name that no column has yet, quoted if it must be.
fn new_name(names: &[String], wanted: &str) -> String {
    let mut candidates = std::iter::once(wanted.to_string()).chain((2..).map(|n| format!("{wanted}_{n}")));
    let name = candidates.find(|name| !names.contains(name)).unwrap_or_default();
    if name.contains([',', '"', '\r', '\n']) { format!("\"{}\"", name.replace('"', "\"\"")) } else { name }
}
