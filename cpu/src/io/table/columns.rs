//! Finds the columns that the user means.

use crate::Result;
use crate::error::{ensure, invalid};
use crate::io::closest;

/// More names than this would drown an error's message.
const MOST_LISTED: usize = 20;

pub fn list(names: &[String]) -> String {
    let more =
        if names.len() > MOST_LISTED { format!(" and {} more", names.len() - MOST_LISTED) } else { String::new() };
    format!("{:?}{more}", &names[..names.len().min(MOST_LISTED)])
}

/// A name that holds a comma is one name.
fn words<'a>(wanted: &'a [String], names: &'a [String]) -> impl Iterator<Item = &'a str> {
    let parts = move |text: &'a String| {
        let whole = names.iter().any(|name| name == text.trim()) && text.contains(char::is_alphabetic);
        text.split(move |c| c == ',' && !whole).map(str::trim)
    };
    wanted.iter().flat_map(parts)
}

fn position(word: &str, width: usize) -> Option<usize> {
    word.parse::<usize>().ok()?.checked_sub(1).filter(|&index| index < width)
}

/// The columns of this name, or failing that of this name in another case.
fn named(word: &str, names: &[String]) -> Vec<usize> {
    let find = |fold: fn(&str) -> String| {
        let words = [word, word.trim_start_matches('#').trim()].map(fold);
        Vec::from_iter((0..names.len()).filter(|&index| !words[1].is_empty() && words.contains(&fold(&names[index]))))
    };
    Some(find(str::to_owned)).filter(|found| !found.is_empty()).unwrap_or_else(|| find(str::to_lowercase))
}

/// Whether some column is asked for by name, and `names` has all such.
pub fn are_named(wanted: &[String], names: &[String], width: usize) -> bool {
    let mut words = words(wanted, names).filter(|word| position(word, width).is_none()).peekable();
    words.peek().is_some() && words.all(|word| !named(word, names).is_empty())
}

/// `names` is empty if the table has no header. A name wins over a number.
pub fn choose(wanted: &[String], names: &[String], width: usize) -> Result<Vec<usize>> {
    let mut chosen = Vec::new();
    for word in words(wanted, names) {
        let named = named(word, names);
        ensure!(
            named.len() <= 1,
            "more than one column is named {word:?}; choose by number, as in --column {}",
            named[1] + 1
        );
        let index = named.first().copied().or(position(word, width)).ok_or_else(|| match names {
            [] => invalid!(
                "there is no column {word:?}: no header line was found, and the columns are numbered 1 to {width}; \
                 --header LINE says where one is"
            ),
            _ => {
                let hint = closest(word, names.iter().map(String::as_str));
                invalid!("there is no column {word:?}{hint}; the columns are {}, or 1 to {width}", list(names))
            }
        })?;
        ensure!(!chosen.contains(&index), "column {word:?} is chosen twice");
        chosen.push(index);
    }
    Ok(chosen)
}
