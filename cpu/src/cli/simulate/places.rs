//! The places of a wave's sources and receivers, as the command line gives them.

use crate::cli::reader::Reader;
use crate::cli::{Failure, usage};
use std::path::Path;

/// More would not fit in memory with their weights.
const MOST_IN_A_LINE: usize = 10_000_000;

fn place(text: &str) -> Option<Vec<f64>> {
    text.split(',').map(|number| number.trim().parse().ok()).collect()
}

/// `FIRST:LAST:COUNT`, evenly spaced.
fn line(text: &str) -> Option<Vec<Vec<f64>>> {
    let [first, last, count] = Vec::from_iter(text.split(':'))[..] else { return None };
    let (first, last) = (place(first)?, place(last)?);
    let count = count.parse().ok().filter(|count| (2..=MOST_IN_A_LINE).contains(count) && first.len() == last.len())?;
    // In this order, places that should be whole are.
    let between =
        |number: usize, (first, last): (&f64, &f64)| first + (last - first) * number as f64 / (count - 1) as f64;
    Some((0..count).map(|number| first.iter().zip(&last).map(|ends| between(number, ends)).collect()).collect())
}

/// Each text is a place, a line of places, or a file with a row for each.
pub fn read(option: &str, texts: &[String], axes: usize, reader: &Reader) -> Result<Vec<Vec<f64>>, Failure> {
    let mut places = Vec::new();
    for text in texts {
        if let Some(given) = place(text).map(|place| vec![place]).or_else(|| line(text)) {
            places.extend(given);
            continue;
        }
        if !Path::new(text).exists() {
            return Err(usage!(
                "--{option} {text} is no place such as 10,20.5, no line of 2 to {MOST_IN_A_LINE} places such as \
                 5,0:5,99:34, and no file"
            ));
        }
        let table = reader.numbers_in(Path::new(text), true)?;
        let is_list = table.shape.len() == 1 && (axes == 1 || table.shape == [axes]);
        if !is_list && table.shape[table.shape.len().min(1)..] != [axes] {
            return Err(usage!("{text} has shape {:?}; it needs a row of {axes} numbers for each place", table.shape));
        }
        places.extend(table.values.chunks(axes).map(Vec::from));
    }
    Ok(places)
}

/// The cell, if there is just one place and it is the middle of one.
pub fn only_cell(places: &[Vec<f64>]) -> Option<Vec<usize>> {
    let [place] = places else { return None };
    place.iter().map(|&at| (at >= 0.0 && at.fract() == 0.0).then_some(at as usize)).collect()
}
