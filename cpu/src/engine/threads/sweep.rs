//! Fused steps on the CPU: a thread copies a tile and its halo, advances it inside the cache, and copies it back.

use super::rule::{Advance, FreeCells};
use crate::plan::{Region, cells};
use rayon::prelude::*;
use rustencil_gpu::args::{Span, Sweep};
use rustencil_gpu::rule::{State, Traits, has_field};
use rustencil_gpu::with_dtype;
use std::array::from_fn;
use std::ops::Range;

/// By the number of axes: the owned cells of a tile, whose three copies in f64 take under 1 MB, and its halo.
const TILES: [([i32; 3], i32); 3] = [([1, 1, 8192], 64), ([1, 48, 512], 8), ([16, 16, 64], 2)];

fn tiling(spans: &[Span; 3]) -> ([i32; 3], i32) {
    TILES[2 - spans[..2].iter().position(|span| span.len > 1).unwrap_or(2)]
}

/// The most steps that a sweep should take.
pub fn depth(spans: &[Span; 3], stages: usize) -> usize {
    // An axis of one cell still has a halo, which the tiling does not allow for.
    let axes = spans.iter().filter(|span| span.radius > 0).count().max(1);
    let halo = tiling(spans).1.min(TILES[axes - 1].1);
    (halo / spans.iter().fold(1, |most, span| span.radius.max(most)) / stages as i32).max(1) as usize
}

/// Consecutive places along a tile's axis that stand for consecutive cells, and are treated alike.
struct Stretch {
    places: Range<usize>,
    /// The cell that the first stands for.
    index: i32,
    /// Beyond a reflecting edge, where its mirror image is. Such a stretch has one place.
    image: Option<usize>,
    free: bool,
    /// The fields that have the opposite sign, and those that a side holds.
    flips: u32,
    holds: u32,
}

/// Cuts the owned cells and their halo into stretches. Without `join`, each has one place.
fn stretches(span: &Span, owned: &Range<i32>, halo: i32, join: bool) -> Vec<Stretch> {
    let (first, mut all) = (owned.start - halo, Vec::<Stretch>::new());
    for (place, wanted) in (first..owned.end + halo).enumerate() {
        let (index, flips) = span.signed_source(wanted);
        let holds = span.held_fields(index);
        let (image, free) = ((index != wanted && !span.wraps).then(|| (index - first) as usize), span.is_free(index));
        let follows = index > 0 && span.position(index) > 0 && image.is_none();
        match all.last_mut() {
            Some(last) if join && follows && (last.image, last.free, last.holds) == (None, free, holds) => {
                last.places.end += 1
            }
            _ => all.push(Stretch { places: place..place + 1, index, image, free, flips, holds }),
        }
    }
    all
}

/// A sweep of one rule.
pub struct HostSweep<'a> {
    /// The start of a `SweepArgs` of that rule.
    pub sweep: &'a Sweep,
    pub args: u64,
    pub rule: Traits,
    pub advance: Advance,
}

/// Three copies of a tile, which take turns as the current, the next and the previous values.
struct SweepTile<'a> {
    host: &'a HostSweep<'a>,
    copies: &'a mut [Vec<u64>; 3],
    axes: [Vec<Stretch>; 3],
    sizes: [usize; 3],
}

impl HostSweep<'_> {
    /// # Safety
    /// The banks are host memory with the layout that the sweep states, and no other thread is using them.
    pub unsafe fn run(&self, region: &Region) {
        let (sweep, (tile, _)) = (self.sweep, tiling(&self.sweep.spans));
        let counts: [usize; 3] = from_fn(|axis| region[axis].len().div_ceil(tile[axis] as usize));
        let jobs = if cells(region) == 0 { 0 } else { counts.iter().product() };
        (0..jobs).into_par_iter().for_each_init(Default::default, |copies, job| {
            let number = [job / counts[2] / counts[1], job / counts[2] % counts[1], job % counts[2]];
            let owned: Region = from_fn(|axis| {
                let start = region[axis].start + number[axis] as i32 * tile[axis];
                start..region[axis].end.min(start + tile[axis])
            });
            let stages = sweep.depth * self.rule.stages as i32;
            let halos = sweep.spans.map(|span| stages * span.radius);
            let axes = from_fn(|axis| stretches(&sweep.spans[axis], &owned[axis], halos[axis], axis == 2));
            let sizes = from_fn(|axis| owned[axis].len() + 2 * halos[axis] as usize);
            let mut tile = SweepTile { host: self, copies, axes, sizes };
            // SAFETY: passed on to the caller. Each job writes only the cells that it owns.
            unsafe {
                tile.load();
                (0..stages).for_each(|done| tile.take_stage(done as usize));
                tile.store(&owned, halos);
            }
        });
    }
}

impl SweepTile<'_> {
    fn strides(&self) -> [usize; 3] {
        [self.sizes.iter().product(), self.sizes[1] * self.sizes[2], self.sizes[2]]
    }

    /// For each field, the bytes of some places in a copy.
    fn bytes(&self, place: usize, len: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let (size, stride) = (self.host.rule.dtype.bytes(), self.strides()[0]);
        (0..self.host.rule.fields)
            .map(move |field| (field * stride + place) * size..(field * stride + place + len) * size)
    }

    fn address(&self, bank: u64, field: usize, index: [i32; 3]) -> *mut u8 {
        let offset = field as i64 * self.host.sweep.banks.field_stride + self.host.sweep.offset(index);
        (bank + offset as u64 * self.host.rule.dtype.bytes() as u64) as *mut u8
    }

    unsafe fn load(&mut self) {
        let (rule, banks, [cells, planes, rows]) = (self.host.rule, &self.host.sweep.banks, self.strides());
        self.copies.iter_mut().for_each(|copy| copy.resize((cells * rule.fields * rule.dtype.bytes()).div_ceil(8), 0));
        for (copy, bank) in [(0, banks.current), (2, banks.previous)].into_iter().take(rule.levels) {
            for (z, y) in self.axes[0].iter().flat_map(|z| self.axes[1].iter().map(move |y| (z, y))) {
                for x in &self.axes[2] {
                    let place = z.places.start * planes + y.places.start * rows + x.places.start;
                    for (field, bytes) in self.bytes(place, x.places.len()).enumerate() {
                        let source = self.address(bank, field, [z.index, y.index, x.index]);
                        let target = &mut bytemuck::cast_slice_mut::<u64, u8>(&mut self.copies[copy])[bytes];
                        // SAFETY: a stretch is consecutive cells at hand, in a bank that the sweep only reads.
                        unsafe { source.copy_to_nonoverlapping(target.as_mut_ptr(), target.len()) }
                    }
                    if let flips @ 1.. = z.flips ^ y.flips ^ x.flips {
                        let mut cells = std::mem::take(&mut self.copies[copy]);
                        self.flip(&mut cells, flips, place, x.places.len());
                        self.copies[copy] = cells;
                    }
                }
            }
        }
    }

    /// Advances the places that are still a radius inside the fresh ones, after so many stages of the sweep's steps.
    unsafe fn take_stage(&mut self, done: usize) {
        let (sweep, strides @ [_, planes, rows]) = (self.host.sweep, self.strides());
        let margins = sweep.spans.map(|span| (done + 1) * span.radius as usize);
        let fresh = |axis: usize| {
            let inside = margins[axis]..self.sizes[axis] - margins[axis];
            let clip = move |x: &Stretch| x.places.start.max(inside.start)..x.places.end.min(inside.end);
            self.axes[axis].iter().map(move |x| (x, clip(x))).filter(|(_, places)| !places.is_empty())
        };
        let lines = || fresh(0).flat_map(|(z, _)| fresh(1).map(move |(y, _)| (z, y)));
        let [current, mut next, previous] = std::mem::take(self.copies);
        for (z, y) in lines().filter(|(z, y)| z.image.or(y.image).is_none()) {
            let row = z.places.start * planes + y.places.start * rows;
            for (x, places) in fresh(2).filter(|(x, _)| x.image.is_none()) {
                let index = [z.index, y.index, x.index + (places.start - x.places.start) as i32];
                let run = FreeCells {
                    index,
                    place: row + places.start,
                    len: places.len(),
                    strides,
                    step: sweep.step + (done / self.host.rule.stages) as u64,
                    stage: done % self.host.rule.stages,
                };
                if !(z.free && y.free && x.free) {
                    self.keep(&current, &mut next, u32::MAX, run.place, run.len);
                    continue;
                }
                // SAFETY: the run is a radius inside the tile, and its cells are at hand, also in the mask.
                unsafe {
                    (self.host.advance)(self.host.args as *const (), &run, [&current, &previous], &mut next);
                    if sweep.banks.masked {
                        let mask = std::slice::from_raw_parts(
                            (sweep.banks.mask + sweep.offset(index) as u64) as *const u8,
                            run.len,
                        );
                        for (i, _) in mask.iter().enumerate().filter(|cell| *cell.1 != 0) {
                            self.keep(&current, &mut next, u32::MAX, run.place + i, 1);
                        }
                    }
                }
                if let holds @ 1.. = z.holds | y.holds | x.holds {
                    self.keep(&current, &mut next, holds, run.place, run.len);
                }
            }
            for (image, flips, place) in fresh(2).filter_map(|(x, places)| Some((x.image?, x.flips, places.start))) {
                self.mirror(&mut next, (row + image, flips), row + place, 1);
            }
        }
        for (z, y) in lines().filter(|(z, y)| z.image.or(y.image).is_some()) {
            let image = z.image.unwrap_or(z.places.start) * planes + y.image.unwrap_or(y.places.start) * rows;
            self.mirror(&mut next, (image, z.flips ^ y.flips), z.places.start * planes + y.places.start * rows, rows);
        }
        *self.copies = [next, previous, current];
    }

    /// As [`Self::bytes`], for the fields that have a bit.
    fn bytes_of(&self, fields: u32, place: usize, len: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        self.bytes(place, len).enumerate().filter(move |&(field, _)| has_field(fields, field)).map(|own| own.1)
    }

    fn flip(&self, copy: &mut [u64], fields: u32, place: usize, len: usize) {
        for bytes in self.bytes_of(fields, place, len) {
            let bytes = &mut bytemuck::cast_slice_mut::<u64, u8>(copy)[bytes];
            with_dtype!(self.host.rule.dtype, T => {
                bytemuck::cast_slice_mut::<u8, T>(bytes).iter_mut().for_each(|cell| *cell = cell.flipped(1))
            });
        }
    }

    fn keep(&self, current: &[u64], next: &mut [u64], fields: u32, place: usize, len: usize) {
        for bytes in self.bytes_of(fields, place, len) {
            bytemuck::cast_slice_mut::<u64, u8>(next)[bytes.clone()]
                .copy_from_slice(&bytemuck::cast_slice(current)[bytes]);
        }
    }

    fn mirror(&self, copy: &mut [u64], (image, flips): (usize, u32), place: usize, len: usize) {
        for (source, target) in self.bytes(image, len).zip(self.bytes(place, len)) {
            bytemuck::cast_slice_mut::<u64, u8>(copy).copy_within(source, target.start);
        }
        if flips != 0 {
            self.flip(copy, flips, place, len);
        }
    }

    unsafe fn store(&self, owned: &Region, halos: [i32; 3]) {
        let (banks, [_, planes, rows]) = (&self.host.sweep.banks, self.strides());
        for (copy, bank) in
            [(0, banks.next), (2, banks.before_next)].into_iter().take(1 + usize::from(banks.writes_before))
        {
            for index in owned[0].clone().flat_map(|z| owned[1].clone().map(move |y| [z, y, owned[2].start])) {
                let [z, y, x] = from_fn(|axis| (index[axis] - owned[axis].start + halos[axis]) as usize);
                for (field, bytes) in self.bytes(z * planes + y * rows + x, owned[2].len()).enumerate() {
                    let source = &bytemuck::cast_slice::<u64, u8>(&self.copies[copy])[bytes];
                    // SAFETY: the row is at hand, and this tile's alone.
                    unsafe { self.address(bank, field, index).copy_from_nonoverlapping(source.as_ptr(), source.len()) }
                }
            }
        }
    }
}
