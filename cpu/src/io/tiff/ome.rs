//! OME-XML, which maps a file's pages to the times, slices and channels of one or more images.

use super::Stack;
use super::page::Page;
use crate::error::{ensure, invalid};
use crate::io::Axes;
use crate::io::raw::BIG_ENDIAN_HOST;
use crate::{DType, Result};
use roxmltree::{Document, Node};

pub fn is_announced(description: &str) -> bool {
    description.trim_start_matches(['\u{feff}', ' ', '\n']).starts_with('<') && description.contains("OME>")
}

fn parse(xml: &str) -> Result<Document<'_>> {
    Document::parse(xml).map_err(|error| invalid!("the OME metadata is damaged: {error}"))
}

fn children<'a>(node: Node<'a, 'a>, name: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children().filter(move |child| child.tag_name().name() == name)
}

fn number(node: Node, name: &str) -> Option<usize> {
    node.attribute(name)?.trim().parse().ok()
}

/// The image that is wanted, or else the only one, and its number. There is none if all lie in other files.
pub fn stack(xml: &str, pages: &[Page], wanted: Option<&str>) -> Result<Option<(Stack, usize)>> {
    let document = parse(xml)?;
    let root = document.root_element();
    let mut whole: Vec<(Stack, usize, &str)> = (children(root, "Image").enumerate())
        .filter_map(|(index, image)| {
            let stack = planes(children(image, "Pixels").next()?, root.attribute("UUID"), pages)?;
            Some((stack, index, image.attribute("Name").unwrap_or_default()))
        })
        .collect();
    let list = whole.iter().map(|(_, index, name)| format!("{} {name:?}", index + 1)).collect::<Vec<_>>().join(", ");
    if let Some(wanted) = wanted {
        whole.retain(|&(_, index, name)| name == wanted || wanted.parse() == Ok(index + 1));
        ensure!(!whole.is_empty(), "it has no whole image {wanted:?}; its images are {list}");
    }
    ensure!(whole.len() <= 1, "it holds the images {list}; choose one with --array and its number");
    Ok(whole.pop().map(|(stack, index, _)| (stack, index)))
}

/// `own` is this file's UUID.
fn planes(pixels: Node, own: Option<&str>, pages: &[Page]) -> Option<Stack> {
    let is_here = |data: &Node| children(*data, "UUID").all(|uuid| own.is_none() || uuid.text().map(str::trim) == own);
    let runs: Vec<Node> = children(pixels, "TiffData").filter(is_here).collect();
    let samples = pages.get(number(*runs.first()?, "IFD").unwrap_or(0))?.size[2];
    let order = pixels.attribute("DimensionOrder")?.strip_prefix("XY")?;
    let len =
        |letter| Some(number(pixels, &format!("Size{letter}"))?.div_ceil(if letter == 'C' { samples } else { 1 }));
    let axes: Vec<(char, usize)> =
        order.chars().rev().map(|letter| Some((letter, len(letter)?))).collect::<Option<_>>()?;
    let count = axes.iter().try_fold(1usize, |count, axis| count.checked_mul(axis.1))?;
    if !(1..=pages.len()).contains(&count) || axes.len() != 3 || !"ZCT".chars().all(|letter| order.contains(letter)) {
        return None;
    }

    let mut found = vec![None; count];
    for run in runs {
        let first = axes.iter().try_fold(0, |plane, &(letter, len)| {
            let index = number(run, &format!("First{letter}")).unwrap_or(0);
            (index < len).then(|| plane * len + index)
        })?;
        // A run that names no page covers all of them, and one that does covers that page.
        let page = number(run, "IFD");
        let planes = number(run, "PlaneCount").or(number(run, "NumPlanes")).unwrap_or(page.map_or(count, |_| 1));
        for (slot, page) in found[first..].iter_mut().zip(page.unwrap_or(0)..pages.len()).take(planes) {
            *slot = Some(page);
        }
    }
    // Planes that share a page are in files that the UUIDs did not tell apart.
    let pages: Vec<usize> = found.into_iter().collect::<Option<_>>()?;
    (std::collections::BTreeSet::from_iter(&pages).len() == count).then_some(Stack { axes, pages })
}

/// The XML for a result: its image alone, with the result's type and sizes, and its planes in order in the new file.
pub fn update(xml: &str, image: usize, shape: &[usize], axes: &Axes, dtype: DType, planes: usize) -> Result<String> {
    let name = match dtype {
        DType::F32 => "float".into(),
        DType::F64 => "double".into(),
        _ if dtype.bytes() == 8 => {
            Err(invalid!("OME-TIFF cannot hold {dtype}; choose another --dtype, or -o FILE.npy"))?
        }
        _ => format!("{}int{}", if dtype.is_signed() { "" } else { "u" }, dtype.bytes() * 8),
    };
    let document = parse(xml)?;
    let root = document.root_element();
    // The UUID names the input's file.
    let mut edits: Vec<_> = root.attribute_node("UUID").map(|uuid| (uuid.range(), String::new())).into_iter().collect();
    for (index, node) in children(root, "Image").enumerate() {
        let Some(pixels) = children(node, "Pixels").next().filter(|_| index == image) else {
            edits.push((node.range(), String::new()));
            continue;
        };
        let sizes = "TZYX".chars().filter_map(|letter| Some((format!("Size{letter}"), shape[axes.find(letter)?])));
        let resized = sizes.clone().any(|(key, len)| number(pixels, &key) != Some(len));
        let facts = [
            ("Type", name.clone()),
            ("PixelType", name.clone()),
            ("SignificantBits", (dtype.bytes() * 8).to_string()),
            ("BigEndian", BIG_ENDIAN_HOST.to_string()),
        ];
        let facts = facts.into_iter().map(|(key, value)| (key.to_string(), value));
        for (key, value) in facts.chain(sizes.map(|(key, len)| (key, len.to_string()))) {
            edits.extend(pixels.attribute_node(&*key).map(|attribute| (attribute.range_value(), value)));
        }
        for (index, run) in children(pixels, "TiffData").enumerate() {
            let prefix = xml[run.range()].split("TiffData").next().unwrap_or("<");
            let all = format!("{prefix}TiffData IFD=\"0\" PlaneCount=\"{planes}\"/>");
            edits.push((run.range(), if index == 0 { all } else { String::new() }));
        }
        // The planes' own times and positions no longer fit their numbers.
        edits.extend(children(pixels, "Plane").filter(|_| resized).map(|plane| (plane.range(), String::new())));
    }
    edits.sort_by_key(|edit| edit.0.start);
    let (mut text, mut done) = (String::new(), 0);
    for (range, new) in edits {
        text.extend([&xml[done..range.start], &new]);
        done = range.end;
    }
    Ok(text + &xml[done..])
}
