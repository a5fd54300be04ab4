//! Medians and percentiles over a staged tile.
//!
//! Small windows go through a sorting network, many at a time in vector registers. Others are selected one by one.

use super::{Totals, rows, tile};
use crate::Result;
use crate::plan::{FilterJob, Footprint};
use multiversion::multiversion;
use rustencil_gpu::formula::{Fold, MOST_WIRES, Max, Network, Outcome, Rank, Sink};
use rustencil_gpu::number::Number;

/// The windows that go through the network together. All the wires stay in the first-level cache.
const LANES: usize = 64;

/// # Safety
/// The addresses are those of the job's arrays, and no other thread is using the output.
pub unsafe fn run<A: Number>(
    job: &FilterJob,
    footprint: &Footprint,
    rank: &Rank,
    [input, output]: [u64; 2],
) -> Result<Totals> {
    let cells = footprint.taps().count();
    let network = (cells <= MOST_WIRES).then(|| Network::new(cells, 1));
    // SAFETY: passed on to the caller.
    unsafe {
        tile::each::<Max<A>>(job, input, |tile| {
            let mut offsets = Vec::with_capacity(cells);
            offsets.extend(footprint.taps().map(|tap| tile.offset(footprint, &tap.0)));
            let window =
                Window { offsets: &offsets, centre: tile.offset(footprint, &footprint.centre), rank, sink: &job.sink };
            let mut outcomes = vec![Outcome::Missing; tile.spans[0].len];
            let (mut wires, mut keys) = (vec![[A::Key::ZERO; LANES]; cells.min(MOST_WIRES)], Vec::with_capacity(cells));
            Ok(tile.each_row(output, |cells, _, row| {
                match &network {
                    Some(network) => by_network(&window, network, cells, &mut wires, &mut outcomes),
                    None => (0..)
                        .zip(&mut outcomes)
                        .for_each(|(i, outcome)| *outcome = window.select(&cells[i..], &mut keys)),
                }
                rows::store_outcomes(&job.sink, &outcomes, row)
            }))
        })
    }
}

struct Window<'a> {
    offsets: &'a [usize],
    centre: usize,
    rank: &'a Rank,
    sink: &'a Sink,
}

impl Window<'_> {
    fn select<A: Number>(&self, cells: &[Max<A>], keys: &mut Vec<A::Key>) -> Outcome<A> {
        keys.clear();
        keys.extend(self.offsets.iter().map(|&offset| cells[offset].0).filter(|&key| key != Max::<A>::EMPTY.0));
        if keys.is_empty() || keys.contains(&A::Key::HIGHEST) {
            return Outcome::Missing;
        }
        let present = keys.len() as u32;
        let [first, second] = self.rank.places(present);
        let (below, &mut high, _) = keys.select_nth_unstable(second as usize);
        let low = if first == second { high } else { below.iter().copied().max().unwrap_or(high) };
        self.rank.outcome([low, high], present, cells[self.centre], self.sink)
    }
}

#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn by_network<A: Number>(
    window: &Window,
    network: &Network,
    cells: &[Max<A>],
    wires: &mut [[A::Key; LANES]],
    outcomes: &mut [Outcome<A>],
) {
    let (count, full) = (wires.len(), window.rank.places(wires.len() as u32));
    for (start, outcomes) in (0..).step_by(LANES).zip(outcomes.chunks_mut(LANES)) {
        for (wire, &offset) in wires.iter_mut().zip(window.offsets) {
            for (key, cell) in wire.iter_mut().zip(&cells[start + offset..][..outcomes.len()]) {
                *key = cell.0;
            }
        }
        for &(low, high) in network.pairs() {
            let (before, after) = wires.split_at_mut(high.into());
            for (low, high) in before[usize::from(low)].iter_mut().zip(&mut after[0]) {
                (*low, *high) = (low.lesser(*high), low.greater(*high));
            }
        }
        for (lane, outcome) in outcomes.iter_mut().enumerate() {
            let absent = wires.iter().take_while(|wire| wire[lane] == Max::<A>::EMPTY.0).count();
            let present = (count - absent) as u32;
            *outcome = Outcome::Missing;
            if present > 0 && wires[count - 1][lane] != A::Key::HIGHEST {
                let [first, second] = if absent == 0 { full } else { window.rank.places(present) };
                let keys = [wires[absent + first as usize][lane], wires[absent + second as usize][lane]];
                *outcome = window.rank.outcome(keys, present, cells[start + lane + window.centre], window.sink);
            }
        }
    }
}
