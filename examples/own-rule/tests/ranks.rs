//! The program under Open MPI's `mpirun`.

#[path = "../../../tests/mpi/mpirun.rs"]
mod mpirun;

use std::process::Command;

#[test]
fn three_ranks_draw_the_animation_of_one_process() {
    let (folder, program) = (tempfile::tempdir().unwrap(), env!("CARGO_BIN_EXE_own-rule"));
    let gif = folder.path().join("gray-scott.gif");
    let draw = |command: &mut Command| {
        assert!(command.args(["gray-scott", "3"]).current_dir(folder.path()).status().unwrap().success());
        let bytes = std::fs::read(&gif).unwrap();
        std::fs::remove_file(&gif).unwrap();
        bytes
    };
    assert!(draw(&mut Command::new(program)) == draw(mpirun::mpirun(folder.path()).args(["-n", "3", program])));
}
