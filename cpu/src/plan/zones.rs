//! Cuts a box of cells into tiles.

use super::regions::Region;
use rustencil_gpu::args::Zone;
use std::array::from_fn;

/// Tiles of at most `most` cells a side, as even as multiples of `step` along rows allow.
pub(super) fn zone(region: &Region, most: [usize; 3], step: usize) -> Zone {
    let tiles: [usize; 3] = from_fn(|axis| region[axis].len().div_ceil(most[axis]));
    let tile: [usize; 3] =
        from_fn(|axis| region[axis].len().div_ceil(tiles[axis]).next_multiple_of([1, 1, step][axis]));
    Zone {
        start: from_fn(|axis| region[axis].start),
        end: from_fn(|axis| region[axis].end),
        tile: tile.map(|len| len as i32),
        tiles: from_fn(|axis| region[axis].len().div_ceil(tile[axis]) as u32),
        first_block: 0,
    }
}

/// The tiles for blocks that walk through the planes, `at_once` at a time. A walk takes as long as `lead` more planes would.
///
/// A last wave of a few blocks would take as long as a full one. So the last rows of tiles share their last walk among more.
pub(super) fn walks_in_waves(region: &Region, most: [usize; 3], lead: usize, at_once: usize) -> Vec<Zone> {
    let with_walk = |walk: usize| {
        let whole = zone(region, [walk, most[1], most[2]], 1);
        let ([walks, rows, columns], walk) = (whole.tiles.map(|tiles| tiles as usize), whole.tile[0] as usize);
        let (waves, left) = (walks * rows * columns / at_once, walks * rows * columns % at_once);
        let last_rows = left.div_ceil(columns);
        let pieces = if (1..=rows).contains(&last_rows) { (at_once / (last_rows * columns)).max(1) } else { 1 };
        let time = waves * (walk + lead) + if left > 0 { walk.div_ceil(pieces) + lead } else { 0 };
        (time, whole, last_rows, pieces)
    };
    match (1..=most[0].min(region[0].len())).map(with_walk).min_by_key(|cut| cut.0) {
        Some((_, whole, last_rows, pieces @ 2..)) => with_shorter_end(whole, last_rows as u32, pieces as u32),
        cut => Vec::from_iter(cut.map(|cut| cut.1)),
    }
}

/// The same tiles, but those of the last walk's last `rows` are each cut into up to so many shorter walks.
fn with_shorter_end(whole: Zone, rows: u32, pieces: u32) -> Vec<Zone> {
    let split = |zone: Zone, axis: usize, last: u32| {
        let (mut before, mut after) = (zone, zone);
        (before.tiles[axis], after.tiles[axis]) = (zone.tiles[axis] - last, last);
        before.end[axis] = zone.start[axis] + before.tiles[axis] as i32 * zone.tile[axis];
        after.start[axis] = before.end[axis];
        (before, after)
    };
    let (first_walks, last_walk) = split(whole, 0, 1);
    let (first_rows, mut end) = split(last_walk, 1, rows);
    let planes = (end.end[0] - end.start[0]) as u32;
    end.tile[0] = planes.div_ceil(pieces) as i32;
    end.tiles[0] = planes.div_ceil(end.tile[0] as u32);
    [first_walks, first_rows, end].into_iter().filter(|zone| !zone.tiles.contains(&0)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_blocks_do_not_get_a_wave_of_their_own() {
        // Two walks of 136 tiles would leave 8 blocks for a third wave.
        let zones = walks_in_waves(&[1..403, 1..431, 1..455], [256, 26, 58], 8, 132);
        let cuts = Vec::from_iter(zones.iter().map(|zone| (zone.tiles, zone.tile[0])));
        assert_eq!(cuts, [([1, 17, 8], 201), ([1, 16, 8], 201), ([16, 1, 8], 13)]);
    }

    #[test]
    fn every_cell_has_one_block() {
        let cells = |[planes, rows, columns]: Region| {
            let row = move |z, y| columns.clone().map(move |x| [z, y, x]);
            Vec::from_iter(planes.flat_map(|z| rows.clone().map(move |y| (z, y))).flat_map(|(z, y)| row(z, y)))
        };
        for case in 0..2000 {
            let (region, at_once) = ([2..3 + case % 41, 1..2 + case % 13, 3..4 + case % 7], 1 + case as usize % 12);
            let mut covered = Vec::new();
            for zone in walks_in_waves(&region, [16, 2, 3], 2, at_once) {
                for tile in (0..zone.tiles.iter().product()).map(|block| zone.owned::<3>(block)) {
                    assert!(tile.iter().zip([16, 2, 3]).all(|(range, most)| (1..=most).contains(&range.len())));
                    covered.extend(cells(tile));
                }
            }
            covered.sort_unstable();
            assert_eq!(covered, cells(region));
        }
    }
}
