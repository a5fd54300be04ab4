//! Advances one rank's slab, and trades rows with its neighbours while the interior computes.

use super::sweeper::{Share, Sweeper};
use crate::array::Rows;
use crate::error::ensure;
use crate::ranks::{Call, Message};
use crate::{Array, DType, Device, Result, Slab, View};

/// A rank that has failed still trades rows until the next vote, so that none is left waiting.
const SWEEPS_PER_VOTE: usize = 64;

pub(super) struct Halos {
    slab: Slab,
    /// The steps that the halo lasts for, and at most as many as a vote has bits.
    most_steps: usize,
    /// The fields' device on a stream of its own, whose copies do not wait for the interior.
    beside: Device,
    neighbours: Vec<Neighbour>,
}

/// The way to one neighbour.
struct Neighbour {
    rank: usize,
    /// 0 before the owned rows, and 1 after them.
    side: usize,
    /// Page-locked bytes.
    outgoing: Array,
    incoming: Array,
}

/// The runs of cells that a sweep of `depth` steps trades at one side: the owned ones to send, and the halo's to fill.
fn runs(sweeper: &Sweeper, side: usize, depth: usize) -> Result<Vec<[View<'_>; 2]>> {
    let (mesh, traits, mut runs) = (&sweeper.mesh, sweeper.traits(), Vec::new());
    let (owned, reach) = (mesh.owned_rows(), mesh.reach(&mesh.axes()[0]));
    for level in 0..traits.levels {
        // A rule sees only its own cell of the level before, so that level reaches one step less far.
        let (bank, rows) = (sweeper.level(level), (depth - level) as i32 * reach);
        let [sent, filled] = [[owned.start, owned.start - rows], [owned.end - rows, owned.end]][side];
        for field in 0..traits.kept_fields() {
            runs.push([
                mesh.flat_rows(bank, field, sent..sent + rows)?,
                mesh.flat_rows(bank, field, filled..filled + rows)?,
            ]);
        }
    }
    Ok(runs)
}

/// The size of those runs together.
fn message_bytes(sweeper: &Sweeper, depth: usize) -> usize {
    let (mesh, traits, span) = (&sweeper.mesh, sweeper.traits(), sweeper.mesh.axes()[0]);
    let rows = (0..traits.levels).map(|level| (depth - level) * mesh.reach(&span) as usize).sum::<usize>();
    rows * span.stride as usize * traits.kept_fields() * mesh.dtype.bytes()
}

impl Halos {
    pub fn new(slab: &Slab, sweeper: &Sweeper) -> Result<Self> {
        let (mesh, rows) = (&sweeper.mesh, slab.halo_rows);
        let (device, reach) = (&mesh.device, mesh.reach(&mesh.axes()[0]) as usize);
        ensure!(reach <= rows, "a step looks {reach} cells along axis 0; split the grid with that radius");
        let most_steps = rows.checked_div(reach).unwrap_or(usize::MAX).min(u64::BITS as usize);
        let bytes = message_bytes(sweeper, most_steps);
        slab.ranks().poll(Call::Start, (bytes, reach, sweeper.traits().levels), [0; 2])?;
        let buffer = || device.pinned(&[bytes], DType::U8);
        let neighbours = slab.neighbours.iter().enumerate().filter_map(|(side, rank)| Some((side, (*rank)?)));
        let neighbour = |(side, rank)| Ok(Neighbour { rank, side, outgoing: buffer()?, incoming: buffer()? });
        let neighbours = neighbours.filter(|_| bytes > 0).map(neighbour).collect::<Result<_>>()?;
        Ok(Self { slab: slab.clone(), most_steps, beside: device.sibling()?, neighbours })
    }

    /// Takes `steps` steps together with the other ranks, and counts them in `step`.
    pub fn advance(&mut self, sweeper: &mut Sweeper, step: &mut u64, steps: u64) -> Result<()> {
        // Slabs and devices differ, so the ranks vote on the depths that suit them all. One step suits any.
        let (ranks, end) = (self.slab.ranks().clone(), *step + steps);
        let suitable = (1..=steps.min(self.most_steps as u64)).filter(|&depth| sweeper.depth(depth) as u64 == depth);
        let own = suitable.fold(1, |bits, depth| bits | 1 << (depth - 1));
        let votes = ranks.poll(Call::Advance, (*step, steps), [own, 0])?;
        let depths = votes.into_iter().fold(u64::MAX, |all, [bits, _]| all & bits);
        while *step < end {
            let (mut reached, mut outcome) = (*step, Ok(()));
            for _ in 0..SWEEPS_PER_VOTE {
                let fitting = (1..=(end - reached).min(u64::BITS.into())).rfind(|depth| depths >> (depth - 1) & 1 == 1);
                let Some(depth) = fitting else { break };
                outcome = self.sweep(sweeper, reached, depth as usize, outcome);
                reached += depth;
            }
            ranks.agree(outcome)?;
            *step = reached;
        }
        Ok(())
    }

    /// One sweep. If `outcome` is a failure, or becomes one, it only trades what the buffers hold.
    fn sweep(&mut self, sweeper: &mut Sweeper, step: u64, depth: usize, mut outcome: Result<()>) -> Result<()> {
        // A launch returns at once, so it goes before the copies. The CPU's sweep blocks, so it goes after the sends.
        let (launches, bytes) = (sweeper.mesh.device.engine().limits().is_some(), message_bytes(sweeper, depth));
        // The copies are on another stream, which would not wait for the sweep before.
        outcome = outcome.and_then(|()| sweeper.mesh.device.synchronize());
        if launches {
            outcome = outcome.and_then(|()| sweeper.sweep(Share::Interior, step, depth));
        }
        outcome = outcome.and_then(|()| self.download(sweeper, depth));

        let (mut out, mut back) = (Vec::new(), Vec::new());
        for Neighbour { rank, side, outgoing, incoming } in &mut self.neighbours {
            let (rank, side) = (*rank, *side as i32);
            out.push(Message { rank, tag: side, bytes: &host_bytes(outgoing)[..bytes] });
            back.push(Message { rank, tag: 1 - side, bytes: &mut host_bytes(incoming)[..bytes] });
        }
        self.slab.ranks().exchange(&out, &mut back, || {
            if !launches && outcome.is_ok() {
                outcome = sweeper.sweep(Share::Interior, step, depth);
            }
        });
        outcome?;

        // This waits for the copies, so the rim is launched after they have landed.
        self.upload(sweeper, depth)?;
        sweeper.sweep(Share::Rim, step, depth)?;
        sweeper.commit(step, depth)
    }

    fn download(&mut self, sweeper: &Sweeper, depth: usize) -> Result<()> {
        for neighbour in &mut self.neighbours {
            let mut rest = host_bytes(&mut neighbour.outgoing);
            for [run, _] in runs(sweeper, neighbour.side, depth)? {
                let (target, later) = rest.split_at_mut(run.layout.bytes());
                // SAFETY: the run has no gaps and is as long as the target. The sweep under way only reads its bank.
                unsafe { self.beside.engine().download(run.address, Rows::flat(target.len()), target.as_mut_ptr())? };
                rest = later;
            }
        }
        Ok(())
    }

    fn upload(&mut self, sweeper: &Sweeper, depth: usize) -> Result<()> {
        for neighbour in &mut self.neighbours {
            let mut rest = &*host_bytes(&mut neighbour.incoming);
            for [_, run] in runs(sweeper, neighbour.side, depth)? {
                let (source, later) = rest.split_at(run.layout.bytes());
                // SAFETY: the run has no gaps and is as long as the source. No result of the interior depends on it.
                unsafe { self.beside.engine().upload(source.as_ptr(), run.address, Rows::flat(source.len()))? };
                rest = later;
            }
        }
        Ok(())
    }
}

fn host_bytes(buffer: &mut Array) -> &mut [u8] {
    buffer.as_mut_slice().expect("a pinned array of bytes is on the host, and has no gaps")
}
