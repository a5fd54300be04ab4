//! Numbers as text.

use super::{Cause, download};
use crate::error::{ensure, invalid};
use crate::{Result, Scalar, View, Weights};
use rustencil_gpu::with_dtype;
use std::io::Write;

/// An integer stays an integer, as in NumPy, so `2` and `2.0` can give different result types.
pub fn parse_number(text: &str) -> Result<Scalar> {
    let text = text.trim();
    let number = text.parse().map(Scalar::Int).ok().filter(|number| number.whole().is_some());
    number.or_else(|| text.parse().map(Scalar::Float).ok()).ok_or_else(|| invalid!("{text:?} is not a number"))
}

/// Weights such as `1,2,1;2,4,2`. Commas or spaces part the numbers, and semicolons or line breaks the rows.
pub fn parse_rows(text: &str) -> Result<Weights> {
    let rows: Vec<&str> = text.trim_start_matches('\u{feff}').trim_end().split_terminator([';', '\n']).collect();
    let (mut values, mut columns) = (Vec::new(), 0);
    for (done, row) in rows.iter().enumerate() {
        let cells: Vec<&str> =
            if row.contains(',') { row.split(',').collect() } else { row.split_whitespace().collect() };
        ensure!(
            done == 0 || cells.len() == columns,
            "row {} has {} numbers, and the first has {columns}",
            done + 1,
            cells.len()
        );
        columns = cells.len();
        ensure!(columns > 0, "row {} is empty", done + 1);
        for (column, cell) in (1..).zip(cells) {
            let number = parse_number(cell).map_err(|error| invalid!("row {}, column {column}: {error}", done + 1));
            values.push(number?.cast());
        }
    }
    Ok(if rows.len() > 1 && columns > 1 { Weights::new(values, &[rows.len(), columns]) } else { values.into() })
}

/// Calls `take` with each cell in its shortest form that reads back exactly, or with `None` for NaN.
pub fn each_cell(
    cells: View,
    mut take: impl FnMut(Option<std::fmt::Arguments>) -> Result<(), Cause>,
) -> Result<(), Cause> {
    use rustencil_gpu::number::Number;
    with_dtype!(cells.dtype(), T => download::<T>(cells, |piece| {
        piece.iter().try_for_each(|&cell| if Number::is_nan(cell) { take(None) } else { take(Some(format_args!("{cell:?}"))) })
    }))
}

/// One line per row. NaN is spelt out, because a line with nothing on it would be lost.
pub fn write_grid(cells: View, out: &mut dyn Write) -> Result<(), Cause> {
    let shape = cells.shape();
    ensure!(
        shape.len() <= 2,
        "text holds at most 2 axes, and the result has shape {shape:?}; write it with -o FILE.npy"
    );
    let (columns, mut written) = (shape.get(1).copied().unwrap_or(1), 0);
    each_cell(cells, |cell| {
        written += 1;
        Ok(write!(out, "{}{}", cell.unwrap_or(format_args!("nan")), if written % columns == 0 { '\n' } else { ',' })?)
    })
}
