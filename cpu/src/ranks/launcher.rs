//! What the environment says of the launcher. Starting MPI to ask would slow every run that has none.

use std::env::{var, var_os};

/// The number of ranks, if a launcher has started this process as one of several.
pub fn launched() -> Option<usize> {
    let number = |name: &str| var(name).ok()?.parse::<usize>().ok();
    // Without a process manager, the tasks of `srun` are strangers to each other.
    let slurm = || var_os("PMIX_RANK").and_then(|_| number("SLURM_STEP_NUM_TASKS"));
    number("OMPI_COMM_WORLD_SIZE").or_else(|| number("PMI_SIZE")).or_else(slurm).filter(|&count| count > 1)
}
