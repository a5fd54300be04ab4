//! Runs a launch on the device crate's emulator, allowing it only the memory that the plan gave it.

use super::Loaded;
use crate::plan::{Grid, Limits};
use crate::{Error, Result, View};
use rustencil_gpu::args::{Buffers, LOSS_SLOT_WORDS, LOSS_SLOTS};
use rustencil_gpu::simt::emulator::{self, Region, Shape};

/// # Safety
/// As for `Engine::run`.
pub unsafe fn launch(
    loaded: &Loaded,
    index: usize,
    buffers: &Buffers,
    inputs: &[View],
    output: View,
    limits: &Limits,
) -> Result<()> {
    let (program, launch) = (&loaded.program, &loaded.program.launches[index]);
    let failure = |log: String| Error::Kernel { kernel: launch.entry.name.into(), log };
    let Grid { blocks, threads, shared_bytes } = launch.grid;
    if blocks.contains(&0) || blocks[0] > limits.blocks || shared_bytes > limits.shared_bytes {
        return Err(failure(format!("{:?} is outside {limits:?}", launch.grid)));
    }

    let array = |view: &View, writable| Region { bytes: view.layout.extent(view.address), writable };
    let buffer = |start: u64, bytes: usize, writable| Region { bytes: start..start + bytes as u64, writable };
    let mut regions: Vec<Region> = inputs.iter().map(|view| array(view, false)).collect();
    regions.extend([
        array(&output, true),
        buffer(loaded.workspace.address(), program.workspace_bytes, true),
        buffer(loaded.constants.address(), program.constants.len(), false),
        buffer(buffers.losses, if buffers.losses == 0 { 0 } else { LOSS_SLOTS * LOSS_SLOT_WORDS * 8 }, true),
    ]);
    // SAFETY: a launch's arguments are of its entry's type, and the emulator checks every access.
    let kernel = || unsafe { (launch.entry.emulate)(buffers, launch.args()) };
    // SAFETY: the regions are the caller's arrays and the program's own memory.
    let result = unsafe { emulator::launch(Shape { grid: blocks, block: threads, shared_bytes }, &regions, &kernel) };
    result.map(drop).map_err(|fault| failure(fault.to_string()))
}
