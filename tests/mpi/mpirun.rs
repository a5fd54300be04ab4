//! Open MPI's launcher, set up for tests. Those of `examples/own-rule` use it too.

use std::path::Path;
use std::process::Command;

/// A launcher that stays on this machine, says nothing of its own, and ends a job that hangs.
pub fn mpirun(folder: &Path) -> Command {
    let mut command = Command::new("mpirun");
    command.args(["--oversubscribe", "--bind-to", "none", "--timeout", "300"]).current_dir(folder);
    // Launchers that start at once race for a shared folder of sessions.
    command.env("TMPDIR", folder).envs([
        ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
        ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
        ("OMPI_MCA_orte_execute_quiet", "1"),
        ("OMPI_MCA_pml", "ob1"),
        ("OMPI_MCA_btl", "self,vader"),
        ("OMPI_MCA_btl_vader_single_copy_mechanism", "none"),
        ("OMPI_MCA_oob_tcp_if_include", "lo"),
        ("OMPI_MCA_mpi_yield_when_idle", "1"),
        ("OMPI_MCA_odls_base_sigkill_timeout", "0"),
        ("RAYON_NUM_THREADS", "2"),
    ]);
    command
}
