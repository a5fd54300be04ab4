//! Cuts text into records and fields.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};
use std::ops::Range;

/// The delimiter of a table of one column. Text never holds it.
pub const NO_DELIMITER: u8 = 0;
/// Stands for any run of spaces and tabs.
pub const SPACE: u8 = b' ';

/// The text ends inside quotes, in the record that starts at this offset.
pub struct OpenQuote(pub usize);

pub struct Records<'a> {
    bytes: &'a [u8],
    delimiter: u8,
    /// The record's text, without its line break.
    pub span: Range<usize>,
    /// Where the next one starts.
    pub next: usize,
    /// Offsets in `bytes`, or in `unquoted` if the record has quotes.
    fields: Vec<Range<usize>>,
    quoted: bool,
    /// Built at the first quote.
    reader: Option<Reader>,
    unquoted: Vec<u8>,
    ends: Vec<usize>,
}

/// The length of the line break at the start of `bytes`. Python on Windows easily writes two CRs.
fn break_len(bytes: &[u8]) -> usize {
    match bytes {
        [b'\r', b'\r', b'\n', ..] => 3,
        [b'\r', b'\n', ..] => 2,
        [] => 0,
        _ => 1,
    }
}

pub fn count_breaks(bytes: &[u8]) -> usize {
    let is_last_byte = |&at: &usize| bytes[at] == b'\n' || break_len(&bytes[at..]) == 1;
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(is_last_byte).count()
}

impl<'a> Records<'a> {
    pub fn new(bytes: &'a [u8], delimiter: u8) -> Self {
        let (fields, unquoted, ends) = Default::default();
        Self { bytes, delimiter, span: 0..0, next: 0, fields, quoted: false, reader: None, unquoted, ends }
    }

    /// Moves to the next record, if there is one. A blank line is a record too.
    pub fn advance(&mut self) -> Result<bool, OpenQuote> {
        let (start, rest) = (self.next, &self.bytes[self.next..]);
        if rest.is_empty() {
            return Ok(false);
        }
        // A quote in a comment means nothing.
        let stop = match rest.starts_with(b"# ") {
            true => memchr::memchr2(b'\n', b'\r', rest),
            false => memchr::memchr3(b'\n', b'\r', b'"', rest),
        };
        self.fields.clear();
        self.quoted = stop.is_some_and(|at| rest[at] == b'"');
        let len = if self.quoted { self.unquote(rest).ok_or(OpenQuote(start))? } else { stop.unwrap_or(rest.len()) };
        (self.span, self.next) = (start..start + len, start + len + break_len(&rest[len..]));
        if !self.quoted {
            let other = if self.delimiter == SPACE { b'\t' } else { self.delimiter };
            let mut from = start;
            for end in memchr::memchr2_iter(self.delimiter, other, &rest[..len]).chain([len]) {
                self.fields.push(from..start + end);
                from = start + end + 1;
            }
        }
        if self.delimiter == SPACE {
            self.fields.retain(|field| !field.is_empty());
        }
        Ok(true)
    }

    /// Reads the fields of a record that has quotes, and gives its length.
    fn unquote(&mut self, text: &[u8]) -> Option<usize> {
        let reader = self.reader.get_or_insert_with(|| ReaderBuilder::new().delimiter(self.delimiter).build());
        reader.reset();
        let (mut read, mut written, mut count) = (0, 0, 0);
        loop {
            // The last record may lack its line break.
            let input = if read < text.len() { &text[read..] } else { b"\n" };
            let (result, more_read, more_written, more) =
                reader.read_record(input, &mut self.unquoted[written..], &mut self.ends[count..]);
            (read, written, count) = (read + more_read, written + more_written, count + more);
            match result {
                ReadRecordResult::Record => break,
                ReadRecordResult::OutputFull => self.unquoted.resize(2 * written + 256, 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * count + 16, 0),
                _ if read > text.len() => return None,
                _ => {}
            }
        }
        let ends = &self.ends[..count];
        self.fields.extend([&0].into_iter().chain(ends).zip(ends).map(|(&start, &end)| start..end));
        Some(read - 1)
    }

    pub fn text(&self) -> &'a [u8] {
        &self.bytes[self.span.clone()]
    }

    pub fn ending(&self) -> &'a [u8] {
        &self.bytes[self.span.end..self.next]
    }

    pub fn count(&self) -> usize {
        self.fields.len()
    }

    /// Without the spaces around it. A field past the last is empty.
    #[inline]
    pub fn field(&self, index: usize) -> &[u8] {
        let text = if self.quoted { &self.unquoted[..] } else { self.bytes };
        self.fields.get(index).map_or(&[], |field| text[field.clone()].trim_ascii())
    }

    pub fn fields(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.count()).map(|index| self.field(index))
    }

    /// It has no delimiter and nothing to see. Old programs end a file with Ctrl-Z.
    pub fn is_blank(&self) -> bool {
        self.count() <= 1 && matches!(self.text().trim_ascii(), b"" | b"\x1a")
    }
}
