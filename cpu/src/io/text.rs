//! Numbers and names as they are typed on the command line.

use crate::error::{ensure, invalid};
use crate::{Result, Scalar, Weights};

/// An integer stays an integer, as in NumPy, so `2` and `2.0` can give different result types.
pub fn parse_number(text: &str) -> Result<Scalar> {
    let text = text.trim();
    let number = text.parse().map(Scalar::Int).ok().filter(|number| number.whole().is_some());
    number.or_else(|| text.parse().map(Scalar::Float).ok()).ok_or_else(|| invalid!("{text:?} is not a number"))
}

/// Weights such as `1,2,1;2,4,2`. Commas or spaces part the numbers, and semicolons or line breaks the rows.
pub fn parse_rows(text: &str) -> Result<Weights> {
    let rows: Vec<&str> = text.trim_end().split_terminator([';', '\n']).collect();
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

/// A hint at the name that was probably meant, to follow an error's text. It is empty if none is close.
pub fn closest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    /// Clap's own threshold for its suggestions.
    const CLOSE: f64 = 0.7;
    let scored = names.into_iter().map(|name| (strsim::jaro(&typed.to_lowercase(), &name.to_lowercase()), name));
    let best = scored.filter(|scored| scored.0 > CLOSE).reduce(|best, next| if next.0 > best.0 { next } else { best });
    best.map_or(String::new(), |(_, name)| format!(" (did you mean {name:?}?)"))
}
