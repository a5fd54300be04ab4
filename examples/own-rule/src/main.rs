//! `cargo run -- life|gray-scott [FRAMES]|perona-malik|channel|cavity|elastic|bench|bench-models`

#![forbid(unsafe_code)]

mod animation;
mod bench;
mod models;

use animation::Animation;
use example_rules::{GrayScott, Life, PeronaMalik};
use rustencil::rule::Rule;
use rustencil::{Boundary, Device, Domain, Field, Ranks, Stencil};
use rustencil_link as _;
use std::process::ExitCode;

rustencil::include_rules!(Kernels = "example-rules");

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const CORAL: GrayScott = GrayScott { diffusivities: [0.16, 0.08], feed: 0.0545, kill: 0.062 };

/// A number in 0..1 that looks random.
fn noise([y, x]: [usize; 2]) -> f32 {
    let bits = ((y as u64) << 32 | x as u64).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((bits ^ bits >> 31).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 40) as f32 / (1 << 24) as f32
}

fn life(device: &Device) -> Outcome {
    let glider = Field::from_fn(device, [6, 12], |at| u8::from(matches!(at, [0, 1] | [1, 2] | [2, 0..=2])))?;
    let mut game = Stencil::new(Kernels, Life).start(&glider, [], &Domain::new(Boundary::Periodic))?;
    for _ in 0..3 {
        println!("Generation {}", game.step());
        for row in game.field().to_vec::<u8>()?.chunks(12) {
            println!("{}", row.iter().map(|&cell| if cell == 1 { '#' } else { '.' }).collect::<String>());
        }
        game.advance(4)?;
    }
    Ok(())
}

/// On several ranks, each advances its own rows, and the first draws them all.
fn gray_scott(ranks: &Ranks, device: &Device) -> Outcome {
    let frames = std::env::args().nth(2).map_or(Ok(60u32), |word| word.parse());
    let frames = frames.map_err(|_| "only a number of frames may follow gray-scott")?;
    let (shape, torus) = ([256, 384], Domain::new(Boundary::Periodic));
    let slab = ranks.split(&shape, GrayScott::RADIUS, &torus)?;
    let seeded = |[y, x]: [usize; 2]| noise([y / 8, x / 8]) < 0.01;
    let u = slab.field(device, |at| if seeded(at) { 0.5 } else { 1.0 })?;
    let v = slab.field(device, |at| if seeded(at) { 0.25 + 0.1 * noise(at) } else { 0.0 })?;
    let mut dish = Stencil::new(Kernels, CORAL).start([&u, &v], [], &torus.slab(&slab))?;
    let mut animation = (ranks.rank() == 0).then(|| Animation::create("gray-scott.gif", shape, 0.45)).transpose()?;
    for _ in 0..frames {
        dish.advance(150)?;
        let mut frame = Vec::new();
        slab.gather(dish.arrays()[1], |band| band.to_vec::<f32>().map(|cells| frame.extend(cells)))?;
        animation.iter_mut().try_for_each(|animation| animation.add(&frame, 6))?;
    }
    dish.check()?;
    animation.map_or(Ok(()), Animation::finish)
}

fn perona_malik(device: &Device) -> Outcome {
    let (shape, walls) = ([256, 384], Domain::new(Boundary::Insulated));
    let disk = |[y, x]: [usize; 2]| y.abs_diff(128).pow(2) + x.abs_diff(192).pow(2) < 80 * 80;
    let noisy = Field::from_fn(device, shape, |at| if disk(at) { 0.7 } else { 0.1 } + 0.2 * noise(at))?;
    let smoothing = Stencil::new(Kernels, PeronaMalik { edge: 0.15, rate: 0.2 });
    let once = smoothing.apply(&noisy, [], &walls)?;
    let mut stepper = smoothing.start(&noisy, [], &walls)?;
    stepper.advance(50)?;

    let mut animation = Animation::create("perona-malik.gif", shape, 1.0)?;
    for image in [noisy.to_vec()?, once.to_vec()?, stepper.field().to_vec()?] {
        animation.add(&image, 100)?;
    }
    animation.finish()
}

fn tell(findings: Vec<models::Finding>) -> Outcome {
    for models::Finding { what, measured, exact } in findings {
        println!("{what}: {measured:.6}, and {exact:.6} in theory");
    }
    Ok(())
}

fn main() -> ExitCode {
    let example: fn(&Ranks, &Device) -> Outcome = match std::env::args().nth(1).as_deref() {
        Some("life") => |_, device| life(device),
        Some("gray-scott") => gray_scott,
        Some("perona-malik") => |_, device| perona_malik(device),
        Some("channel") => |_, device| tell(models::channel_flow(device)?),
        Some("cavity") => |_, device| tell(models::cavity_frequency(device)?),
        Some("elastic") => |_, device| tell(models::arrival_times(device)?),
        Some("bench-models") => |_, device| bench::run_models(device),
        Some("bench") => |_, device| bench::run(device),
        _ => {
            eprintln!(
                "name an example: life, gray-scott, perona-malik, channel, cavity, elastic, bench or bench-models"
            );
            return ExitCode::from(2);
        }
    };
    Ranks::run(|ranks| {
        let device = ranks.device();
        if ranks.rank() == 0 {
            eprintln!("On {device}.");
        }
        example(ranks, &device)
    })
}
