//! ImageJ's description of a stack: lines of `key=value`.

use crate::Result;
use crate::error::{ensure, invalid};
use crate::io::Axes;

/// The keys of the axes, slowest first.
const AXES: [(char, &str); 3] = [('T', "frames"), ('Z', "slices"), ('C', "channels")];
/// The range of values to display, which a result does not share.
const STALE: [&str; 2] = ["min", "max"];

/// The axes before the rows, if ImageJ wrote this.
pub fn axes(description: &str) -> Result<Option<Vec<(char, usize)>>> {
    if !description.starts_with("ImageJ=") {
        return Ok(None);
    }
    let count = |key: &str| {
        let text = description.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        let count = text.unwrap_or("1").trim().parse::<usize>().ok().filter(|&count| count > 0);
        count.ok_or_else(|| invalid!("the ImageJ metadata is damaged: {key} is {:?}", text.unwrap_or_default()))
    };
    let axes = AXES.iter().map(|&(letter, key)| Ok((letter, count(key)?))).collect::<Result<Vec<_>>>()?;
    let (images, planes) = (count("images")?, axes.iter().fold(1usize, |planes, axis| planes.saturating_mul(axis.1)));
    ensure!(
        planes == 1 || images == 1 || planes == images,
        "the ImageJ metadata is damaged: it names {images} images, and axes that make {planes}"
    );
    Ok(Some(if planes == 1 { vec![('I', images)] } else { axes }))
}

/// The description for a result, which a `valid` window may have made smaller.
pub fn update(description: &str, shape: &[usize], axes: &Axes, images: usize) -> String {
    let line = |line: &str| {
        let key = line.split('=').next().unwrap_or_default();
        match AXES.iter().find(|axis| axis.1 == key).and_then(|axis| axes.find(axis.0)) {
            _ if STALE.contains(&key) => String::new(),
            _ if key == "images" => format!("images={images}\n"),
            Some(axis) => format!("{key}={}\n", shape[axis]),
            None => format!("{line}\n"),
        }
    };
    description.lines().map(line).collect()
}
