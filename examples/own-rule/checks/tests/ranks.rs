//! Users' rules on ranks, against the whole grid in one process. Each test starts itself under Open MPI's `mpirun`.

#[path = "../../../../tests/mpi/mpirun.rs"]
mod mpirun;
#[path = "../../../../tests/mpi/relaunch.rs"]
mod relaunch;

use check_rules::*;
use checks::Kernels;
use relaunch::on_ranks;
use rustencil::*;
use rustencil_link as _;

fn noise<const AXES: usize>(salt: u32) -> impl Fn([usize; AXES]) -> u32 {
    move |index| index.iter().fold(salt, |hash, &i| (hash ^ i as u32).wrapping_mul(0x9E37_79B1).rotate_left(13))
}

/// `Hash` sees all that a rule can, and one wrong cell changes all those that it reaches.
fn hash_agrees<const AXES: usize>(ranks: &Ranks, device: &Device, shape: [usize; AXES], steps: u64) -> Result<()>
where
    Kernels: Compiled<Hash, AXES>,
{
    let stencil = Stencil::new(Kernels, Hash { odd: true, factors: [7, 11] });
    for domain in [Boundary::Fixed, Boundary::Insulated, Boundary::Periodic].map(Domain::new) {
        let [a, b, c, d] = [1, 2, 3, 4].map(|salt| Field::from_fn(&Device::cpu(), shape, noise(salt)).unwrap());
        let mut whole = stencil.start([&a, &b], [&c, &d], &domain)?;
        let slab = ranks.split(&shape, 1, &domain)?;
        let [a, b, c, d] = [1, 2, 3, 4].map(|salt| slab.field(device, noise(salt)).unwrap());
        let mut shared = stencil.start([&a, &b], [&c, &d], &domain.slab(&slab))?;
        whole.advance(1 + steps).and(shared.advance(1)).and(shared.advance(steps))?;
        for (whole, shared) in whole.arrays().into_iter().zip(shared.arrays()) {
            let expected = whole.slice(0, slab.rows())?.to_vec::<u32>()?;
            assert!(slab.own(shared)?.to_vec::<u32>()? == expected, "{shape:?} on {device}, {ranks:?}");
        }
    }
    Ok(())
}

fn stages_agree<R, const AXES: usize>(ranks: &Ranks, device: &Device, shape: [usize; AXES], rule: R) -> Result<()>
where
    R: rule::Rule<AXES, State = [i32; 3]>,
    Kernels: Compiled<R, AXES>,
{
    let (stencil, cells) = (Stencil::new(Kernels, rule), |salt| move |index| noise(salt)(index) as i32);
    for domain in [Boundary::Fixed, Boundary::Antisymmetric, Boundary::Periodic].map(Domain::new) {
        let [a, b, c] = [1, 2, 3].map(|salt| Field::from_fn(&Device::cpu(), shape, cells(salt)).unwrap());
        let mut whole = stencil.start(WithoutScratch([&a, &b]), [&c], &domain)?;
        let slab = ranks.split(&shape, R::RADIUS * R::STAGES.len(), &domain)?;
        let [a, b, c] = [1, 2, 3].map(|salt| slab.field(device, cells(salt)).unwrap());
        let mut shared = stencil.start(WithoutScratch([&a, &b]), [&c], &domain.slab(&slab))?;
        whole.advance(5).and(shared.advance(1)).and(shared.advance(4))?;
        for (whole, shared) in whole.arrays().into_iter().zip(shared.arrays()) {
            let expected = whole.slice(0, slab.rows())?.to_vec::<i32>()?;
            assert!(slab.own(shared)?.to_vec::<i32>()? == expected, "{shape:?} on {device}, {ranks:?}");
        }
    }
    Ok(())
}

#[test]
fn a_rule_gives_the_bits_of_one_process() {
    for count in 1..=4 {
        let (code, _, said) = on_ranks(count, "a_rule_gives_the_bits_of_one_process", |ranks| {
            let gpu = std::env::var_os("RUSTENCIL_REQUIRE_GPU").map(|_| ranks.gpu()).transpose()?;
            // With so few multiprocessors, a small grid takes the streaming kernels.
            let emulator = Device::emulator_with(Limits { multiprocessors: 1, ..Limits::default() });
            for device in [Device::cpu(), emulator].iter().chain(&gpu) {
                hash_agrees(ranks, device, [13001], 27)?;
                hash_agrees(ranks, device, [131, 150], 7)?;
                hash_agrees(ranks, device, [17, 6, 9], 5)?;
                stages_agree(ranks, device, [301], ThreeStages { salt: 1 })?;
                stages_agree(ranks, device, [71, 20], TwoStages { salt: 2 })?;
                stages_agree(ranks, device, [59, 6, 7], ThreeStages { salt: 3 })?;
                stages_agree(ranks, device, [13, 5, 6], TwoStages { salt: 4 })?;
            }
            Ok(())
        });
        assert!(code == 0, "{said}");
    }
}

#[test]
fn a_rule_that_panics_on_one_rank_ends_all() {
    let (code, _, said) = on_ranks(3, "a_rule_that_panics_on_one_rank_ends_all", |ranks| {
        let slab = ranks.split(&[90, 9], 1, &Domain::default())?;
        let cells = slab.field(&Device::cpu(), |at| u32::from(at != [45, 4]))?;
        Stencil::new(Kernels, Divide).start(&cells, [], &Domain::default().slab(&slab))?.advance(1 << 40)
    });
    assert!(code != 0 && said.matches("error: ").count() == 1 && said.contains("error: a rule panicked"), "{said}");
}
