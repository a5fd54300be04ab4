//! Cuts a table's text into blocks of whole records, which threads can work on side by side.

use super::records::{Records, count_breaks};
use crate::error::{ensure, invalid};
use crate::io::Cause;
use crate::io::source::Source;

const BLOCK_BYTES: usize = 1 << 20;
/// A row of a million numbers is far below this.
pub const MOST_LINE_BYTES: usize = 64 << 20;

/// Enough blocks to keep every thread busy, and few enough to take little memory.
pub fn batch_len() -> usize {
    (4 * rayon::current_num_threads()).min(64)
}

/// Where a block's text is, and how to know it again.
pub struct Block {
    pub start: u64,
    pub len: usize,
    pub checksum: u32,
    pub first_row: usize,
    pub rows: usize,
}

impl Block {
    pub fn read_again(&self, source: &mut Source) -> Result<Vec<u8>, Cause> {
        let text = source.bytes(self.start, self.len)?;
        ensure!(crc32fast::hash(&text) == self.checksum, "the input changed while it was being filtered");
        Ok(text)
    }
}

/// The whole records from `start` on, to about a block's size.
pub fn read_block(source: &mut Source, start: u64, delimiter: u8) -> Result<Vec<u8>, Cause> {
    let mut text = Vec::new();
    while text.len() < MOST_LINE_BYTES {
        source.append(start + text.len() as u64, text.len().max(BLOCK_BYTES), &mut text)?;
        let len = if start + text.len() as u64 == source.len { text.len() } else { whole_records(&text, delimiter) };
        if len > 0 {
            text.truncate(len);
            return Ok(text);
        }
    }
    let (line, limit) = (line_at(source, start)?, MOST_LINE_BYTES >> 20);
    Err(invalid!("line {line} is longer than the limit of {limit} MiB, or a quote in it is never closed").into())
}

/// The length of the records that surely end in `text`, which the file goes on after.
fn whole_records(text: &[u8], delimiter: u8) -> usize {
    if let (None, Some(last)) = (memchr::memchr(b'"', text), memchr::memrchr(b'\n', text)) {
        return last + 1;
    }
    let (mut records, mut len) = (Records::new(text, delimiter), 0);
    // A line break is up to 3 bytes, so one near the end may be unfinished.
    while matches!(records.advance(), Ok(true)) && records.span.end + 3 <= text.len() {
        len = records.next;
    }
    len
}

/// The number of the line that starts at an offset, from 1.
pub fn line_at(source: &mut Source, offset: u64) -> Result<usize, Cause> {
    let (mut line, mut start) = (1, 0);
    while start < offset {
        let mut text = source.bytes(start, (offset - start).min(BLOCK_BYTES as u64) as usize)?;
        // A CR is counted with what follows it.
        if let Some(last) =
            text.iter().rposition(|&byte| byte != b'\r').filter(|_| start + (text.len() as u64) < offset)
        {
            text.truncate(last + 1);
        }
        (line, start) = (line + count_breaks(&text), start + text.len() as u64);
    }
    Ok(line)
}
