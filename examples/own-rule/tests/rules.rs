//! Each rule on the CPU, on the emulator, and on the GPU if there is one. `RUSTENCIL_REQUIRE_GPU=1` insists on that.

#![forbid(unsafe_code)]

#[path = "../checks/tests/common/gpu.rs"]
mod gpu;

use example_rules::{GrayScott, Heat, Life, PeronaMalik};
use rustencil::{Boundary, Device, Domain, Field, Result, Stencil};
use rustencil_link as _;

rustencil::include_rules!(Kernels = "example-rules");

fn on_every_engine(test: impl Fn(&Device) -> Result<()>) -> Result<()> {
    [Device::cpu(), Device::emulator()].iter().chain(&gpu::gpu()).try_for_each(test)
}

#[test]
fn a_glider_returns_to_its_place_on_a_torus() -> Result<()> {
    on_every_engine(|device| {
        // A glider moves one cell along both axes in four generations. The larger torus takes the streaming kernel.
        for side in if device.gpu().is_some() { vec![16, 1000] } else { vec![16] } {
            let glider = |shift: usize| {
                Field::from_fn(device, [side; 2], |at| {
                    u8::from(matches!(at.map(|i| (i + side - shift) % side), [0, 1] | [1, 2] | [2, 0..=2]))
                })
            };
            let mut game = Stencil::new(Kernels, Life).start(&glider(0)?, [], &Domain::new(Boundary::Periodic))?;
            game.advance(4 * (side as u64 - 2))?;
            assert!(game.field().to_vec::<u8>()? == glider(side - 2)?.to_vec()?, "on {device}");
            game.advance(8)?;
            assert!(game.field().to_vec::<u8>()? == glider(0)?.to_vec()?, "on {device}");
        }
        Ok(())
    })
}

#[test]
fn gray_scott_takes_the_step_that_its_equations_say() -> Result<()> {
    on_every_engine(|device| {
        let (u, v) = (Field::upload(device, &[1.0, 0.5], [1, 2])?, Field::upload(device, &[0.0, 0.5], [1, 2])?);
        let rule = GrayScott { diffusivities: [0.25, 0.125], feed: 0.0625, kill: 0.125 };
        let [u, v] = Stencil::new(Kernels, rule).apply([&u, &v], [], &Domain::new(Boundary::Insulated))?;
        assert_eq!((u.to_vec()?, v.to_vec()?), (vec![0.875, 0.53125], vec![0.0625, 0.46875]), "on {device}");
        Ok(())
    })
}

#[test]
fn perona_malik_smooths_noise_and_keeps_an_edge() -> Result<()> {
    on_every_engine(|device| {
        let clean = |x: usize| if x < 10 { 0.0 } else { 1.0 };
        let noisy = Field::from_fn(device, [12, 20], |[y, x]| clean(x) + [-0.03, 0.03][(x + y) % 2])?;
        let smoothing = Stencil::new(Kernels, PeronaMalik { edge: 0.15, rate: 0.2 });
        let mut stepper = smoothing.start(&noisy, [], &Domain::new(Boundary::Insulated))?;
        stepper.advance(30)?;
        let cells = stepper.field().to_vec::<f32>()?;
        assert!(cells.iter().enumerate().all(|(at, cell)| (cell - clean(at % 20)).abs() < 0.003), "on {device}");
        Ok(())
    })
}

#[test]
fn heat_agrees_with_the_built_in_rule() -> Result<()> {
    on_every_engine(|device| {
        let plate = Field::from_fn(device, [20, 31], |[y, x]| ((y * y + 3 * x) % 7) as f64)?;
        let mut own = Stencil::new(Kernels, Heat { rate: 0.2 }).start(&plate, [], &Domain::default())?;
        let mut built_in = rustencil::Heat::new(1).dt(0.2).start(&plate, &Domain::default())?;
        own.advance(25).and(built_in.advance(25))?;
        let pairs = own.field().to_vec::<f64>()?.into_iter().zip(built_in.field().to_vec::<f64>()?);
        assert!(pairs.map(|(own, built_in)| (own - built_in).abs()).all(|error| error < 1e-13), "on {device}");
        Ok(())
    })
}
