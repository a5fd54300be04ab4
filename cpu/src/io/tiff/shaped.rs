//! The description that Python's `tifffile` writes, and we too: JSON with the array's shape, and perhaps its axes.

use super::page::Page;
use crate::io::Axes;
use serde_json::{Value, json};

/// The shape and axes, if the description fits `count` such pages.
pub fn read(description: &str, page: &Page, count: usize) -> Option<(Vec<usize>, Axes)> {
    let facts: Value = serde_json::from_str(description).ok()?;
    let mut shape: Vec<usize> = serde_json::from_value(facts["shape"].clone()).ok()?;
    let cells = |shape: &[usize]| shape.iter().try_fold(1usize, |cells, &len| cells.checked_mul(len));
    if cells(&shape)? != cells(&page.size)?.checked_mul(count)? {
        return None;
    }
    let stated = facts["axes"].as_str().filter(|text| text.len() == shape.len() && text.is_ascii());
    let own = &page.size[..if page.size[2] > 1 { 3 } else { 2 }];
    // Separate samples are stated before the rows, and we read them after the columns.
    if let (true, Some(start)) = (page.planar, shape.len().checked_sub(3)) {
        shape[start..].rotate_left(1);
    }
    let letters = match shape.strip_suffix(own) {
        Some(stack) => {
            let before = stated.map_or("Q".repeat(stack.len()), |text| text[..stack.len()].into());
            before + &"YXS"[..own.len()]
        }
        None if page.size[2] > 1 => return None,
        None => stated.unwrap_or_default().into(),
    };
    Some((shape, Axes { letters, alpha: page.has_alpha() }))
}

pub fn write(shape: &[usize], axes: &Axes) -> String {
    match &axes.letters[..] {
        "" => json!({ "shape": shape }),
        letters => json!({ "shape": shape, "axes": letters }),
    }
    .to_string()
}
