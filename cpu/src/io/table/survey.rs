//! Works out from a table's first lines where its header and rows are, and how its numbers are spelt.

use super::number::{Mark, Sort, Style, decode};
use super::records::{NO_DELIMITER, Records};
use super::sample::{Line, Sample};
use super::{Dialect, Header, Options, columns};
use crate::Result;
use crate::error::{ensure, invalid};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub struct Survey {
    pub dialect: Dialect,
    pub style: Style,
    /// What the other columns say of the decimal mark.
    pub mark_elsewhere: Option<Mark>,
    /// All the text before the first row.
    pub prelude: Vec<u8>,
    /// The header line, and then any lines of units.
    pub headings: Vec<Line>,
    names: Vec<String>,
    pub chosen: Vec<usize>,
    /// It is one 2D array, and not some columns.
    pub is_grid: bool,
    /// The fields that a row may have, and how many of them may be filled.
    pub least_fields: usize,
    pub most_fields: usize,
    pub most_filled: usize,
    pub empty_is_missing: bool,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Cells,
    /// Nothing but delimiters.
    Empty,
    Blank,
    Comment,
}

impl Survey {
    pub fn new(head: &[u8], utf16: Option<bool>, options: &Options) -> Result<Self> {
        let start = if head.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let mut sample = Sample::best(head, start, options)?;
        if let (Some(line), true) = (sample.open_quote, sample.lines.is_empty()) {
            return Err(invalid!("line {line}: a quote is never closed"));
        }
        if let Some(Header::Line(wanted)) = options.header {
            let found = sample.lines.first().is_some_and(|line| line.number == wanted);
            ensure!(found, "--header {wanted} names a line that is blank, or is past the first 256 KiB or the end");
        }
        ensure!(sample.lines.iter().any(|line| !line.hashed), "the file is empty, or holds only comments");
        let numeric = numeric_columns(&sample);
        let mut notes = Vec::new();
        let (header, body) = find_header(&sample, &numeric, options, &mut notes)?;

        let names = header.map_or(Vec::new(), |index| sample.lines[index].names());
        let (width, filled) = (sample.width, sample.filled);
        if let Some(line) = header.map(|index| &sample.lines[index]) {
            ensure!(
                line.cells.len() >= filled,
                "the header in line {} has {} fields, and the rows have {filled}; if it is read wrongly, see --delimiter, \
                 --decimal and --header",
                line.number,
                line.cells.len()
            );
        }
        let least_fields = header.map_or(filled, |index| sample.lines[index].filled().max(filled));
        let all_numbers =
            (0..filled).all(|column| numeric[column] || sample.rows().all(|row| row.sorts[column] != Sort::Text));
        let is_grid = header.is_none() && options.columns.is_empty() && filled > 1 && all_numbers;
        let chosen = match () {
            _ if !options.columns.is_empty() => columns::choose(&options.columns, &names, least_fields)?,
            _ if is_grid || least_fields == 1 => (0..least_fields).collect(),
            _ if options.every_column && numeric.contains(&true) => {
                (0..width).filter(|&index| numeric[index]).collect()
            }
            _ if header.is_none() => Err(invalid!("the table has {filled} columns; choose by number with --column"))?,
            _ => Err(invalid!("the table has the columns {}; choose one with --column", columns::list(&names)))?,
        };

        let rows = sample.lines[body..].iter().filter(|line| line.has_numbers() && sample.fits(line));
        let cells = rows.flat_map(|row| (0..row.cells.len()).map(move |column| (row, column)));
        let is_chosen: Vec<bool> = (0..width).map(|column| is_grid || chosen.contains(&column)).collect();
        let (own, others): (Vec<_>, Vec<_>) = cells.partition(|&(_, column)| is_chosen.get(column) == Some(&true));
        let mark_elsewhere = sure_mark(others.iter().map(|&(row, column)| row.sorts[column]));
        let own: Vec<_> = own.iter().map(|&(row, column)| (row.number, &row.cells[column][..])).collect();
        let style =
            options.decimal.map_or_else(|| style(&own, mark_elsewhere, sample.delimiter), |mark| Ok(mark.settled()))?;

        let first = &sample.lines[0];
        let ending = Some(&head[first.span.end..first.next]).filter(|ending| !ending.is_empty()).unwrap_or(b"\n");
        // After a header, a blank line may be the first missing value.
        let prelude_len = if header.is_some() { sample.lines[body - 1].next } else { sample.lines[body].span.start };
        // Where every column is a value, a row of missing values has nothing else to show.
        let derived = |name: &String| name.starts_with(&format!("{}_", names[0]));
        let only_values = if header.is_some() { names[1..].iter().all(derived) } else { all_numbers };
        Ok(Self {
            dialect: Dialect { delimiter: sample.delimiter, mark: style.mark, ending: ending.into(), utf16 },
            style,
            mark_elsewhere,
            prelude: head[..prelude_len].into(),
            headings: header.map_or(Vec::new(), |index| sample.lines.drain(index..body).collect()),
            chosen,
            is_grid,
            least_fields,
            most_fields: width.max(names.len()),
            most_filled: if is_grid {
                filled
            } else if header.is_some() {
                names.len()
            } else {
                width
            },
            empty_is_missing: options.empty_is_missing.unwrap_or(only_values),
            names,
            notes,
        })
    }

    /// A column's name, or its number from 1.
    pub fn name(&self, column: usize) -> String {
        self.names.get(column).filter(|name| !name.is_empty()).cloned().unwrap_or_else(|| (column + 1).to_string())
    }

    #[inline]
    pub fn kind(&self, record: &Records) -> Kind {
        match record.text() {
            [b'#', b' ', ..] => Kind::Comment,
            // Otherwise it may be `#N/A`, or a label.
            [b'#', ..] if !(self.least_fields..=self.most_fields).contains(&record.count()) => Kind::Comment,
            [b'#', ..] if self.most_fields == 1 && Sort::of(record.field(0)) == Sort::Text => Kind::Comment,
            _ if record.is_blank() => Kind::Blank,
            _ if record.count() > 1 && record.fields().all(<[u8]>::is_empty) => Kind::Empty,
            _ => Kind::Cells,
        }
    }

    pub fn is_row(&self, kind: Kind) -> bool {
        match kind {
            Kind::Cells => true,
            Kind::Empty => self.empty_is_missing,
            // With one column, an empty cell and a blank line look the same.
            Kind::Blank => self.empty_is_missing && self.most_fields == 1,
            Kind::Comment => false,
        }
    }
}

/// The columns in which numbers are at least as common as text.
fn numeric_columns(sample: &Sample) -> Vec<bool> {
    let count = |column: usize, test: fn(Sort) -> bool| sample.rows().filter(|row| test(row.sorts[column])).count();
    (0..sample.width)
        .map(|column| count(column, Sort::is_number) >= count(column, |sort| sort == Sort::Text).max(1))
        .collect()
}

/// The indices of the header, if there is one, and of the first line of the rows.
fn find_header(
    sample: &Sample,
    numeric: &[bool],
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<(Option<usize>, usize)> {
    let lines = &sample.lines;
    let has_words = |line: &Line| line.sorts.iter().zip(numeric).any(|(&sort, &numeric)| numeric && sort == Sort::Text);
    let first_row = lines.iter().position(|line| line.has_numbers() && sample.fits(line) && !has_words(line));
    let above = &lines[..first_row.unwrap_or(1)];
    let last_above = |test: &dyn Fn(&Line) -> bool| above.iter().rposition(|line| sample.fits(line) && test(line));
    let stated = match options.header {
        Some(Header::Line(_)) => Some(Some(0)),
        Some(Header::None) => Some(None),
        None => sample.named_header(options).map(Some),
    };
    let header = stated.unwrap_or_else(|| {
        last_above(&|line| !line.hashed && line.is_wordy())
            .or_else(|| last_above(&|line| !line.hashed && line.sorts.contains(&Sort::Text)))
            .or_else(|| {
                last_above(&|line| line.is_wordy())
                    .filter(|index| index + 1 == above.len() && !options.columns.is_empty())
            })
    });

    let Some(header) = header else {
        // Numbers in a line of the wrong width are a fault, and no title.
        let is_title = |line: &Line| line.hashed || line.filled() == 0 || line.sorts.contains(&Sort::Text);
        let body = above.iter().position(|line| !is_title(line)).or(first_row).unwrap_or(0);
        let (first, number) = (&lines[body], lines[body].number);
        if options.header.is_none() {
            let labels = first.cells.iter().skip(usize::from(first.cells[0].is_empty()));
            let counts = labels.zip(0..).all(|(cell, index)| *cell == index.to_string().as_bytes());
            let fractions = sample.rows().any(|row| row.sorts.iter().any(|sort| matches!(sort, Sort::Sure(_))));
            ensure!(
                !(counts && fractions && first.cells.len() > 1),
                "line {number} counts from 0, as pandas names columns; settle it with --header {number} or --header none"
            );
            let which = if number == 1 { "the first line".into() } else { format!("line {number}") };
            notes.push(format!("{which} is read as data; if it is a header, give --header {number}"));
        }
        return Ok((None, body));
    };
    let (line, number) = (&lines[header], lines[header].number);
    let has_rival = lines[..header].iter().any(|rival| !rival.hashed && rival.filled() == line.filled());
    if stated.is_none() && (has_rival || !line.is_wordy()) {
        notes.push(format!("line {number} is read as the header; --header chooses another line, or none"));
    }
    // Where rows have labels, one with neither a label nor a number is no row.
    let is_bare = |line: &Line| !numeric[0] && line.filled() > 0 && line.cells[0].is_empty() && !line.has_numbers();
    let is_units =
        |line: &Line| sample.width > 1 && !line.hashed && (is_bare(line) || (line.is_wordy() && has_words(line)));
    let units = lines[header + 1..].iter().take(2).take_while(|line| is_units(line) && sample.fits(line)).count();
    notes.extend(lines[header + 1..][..units].iter().map(|line| format!("line {} is read as units", line.number)));
    Ok((Some(header), header + 1 + units))
}

fn sure_mark(mut sorts: impl Iterator<Item = Sort>) -> Option<Mark> {
    sorts.find_map(|sort| if let Sort::Sure(mark) = sort { Some(mark) } else { None })
}

/// The decimal mark, from some cells of the chosen columns and their lines' numbers.
pub fn style(cells: &[(usize, &[u8])], elsewhere: Option<Mark>, delimiter: u8) -> Result<Style> {
    let sorts = || cells.iter().map(|cell| Sort::of(cell.1));
    if let Some(mark) = sure_mark(sorts()) {
        return Ok(mark.settled());
    }
    let unsure = sorts()
        .zip(cells)
        .find_map(|(sort, cell)| if let Sort::Unsure(mark) = sort { Some((mark, cell)) } else { None });
    let Some((mark, &(line, cell))) = unsure else {
        return Ok(Style { mark: elsewhere.unwrap_or_default(), settled: false });
    };
    // A column with three decimals throughout has no whole numbers, and one of counts has.
    let like_counts = sorts().any(|sort| sort == Sort::Whole);
    let is_decimal = match (elsewhere, mark) {
        (Some(elsewhere), _) => elsewhere == mark,
        (None, Mark::Point) => !(delimiter == b';' && like_counts),
        (None, Mark::Comma) => delimiter == b';' || (delimiter != b',' && delimiter != NO_DELIMITER && !like_counts),
    };
    ensure!(
        is_decimal,
        "line {line}: the {} in {:?} may be a decimal mark or group thousands; settle it with --decimal point or \
         --decimal comma",
        mark.name(),
        decode(cell)
    );
    Ok(Style { mark, settled: false })
}
