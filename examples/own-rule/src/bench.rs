//! Prints the rules' rates as JSON. `benches/reaction.py` sets those on images beside PyTorch and JAX.

use crate::{CORAL, Kernels, Outcome, models, noise};
use example_rules::{Heat, Life, PeronaMalik};
use rustencil::{Boundary, Device, Domain, Field, Stencil, Stepper, Summary};
use std::time::Instant;

/// GCells/s: the median of five runs on the host's clock, after one that loads the kernels.
fn rate(stepper: &mut Stepper) -> Outcome<f64> {
    let (steps, mut seconds) = (if stepper.field().shape().len() < 3 { 1000 } else { 50 }, Vec::new());
    for _ in 0..6 {
        let start = Instant::now();
        stepper.advance(steps)?;
        // Reading a cell waits for the steps.
        Summary::of(stepper.field().slice(0, 0..1)?.slice(1, 0..1)?)?;
        seconds.push(start.elapsed().as_secs_f64());
    }
    stepper.check()?;
    seconds[1..].sort_by(f64::total_cmp);
    Ok(stepper.field().shape().iter().product::<usize>() as f64 * steps as f64 / seconds[3] / 1e9)
}

pub fn run(device: &Device) -> Outcome {
    let side = if device.gpu().is_some() { 8192 } else { 256 };
    let (fixed, torus) = (Domain::default(), Domain::new(Boundary::Periodic));

    let plate = Field::from_fn(device, [2 * side; 2], |at| f64::from(noise(at)))?;
    let mut own = Stencil::new(Kernels, Heat { rate: 0.2 }).start(&plate, [], &fixed)?;
    let mut built_in = rustencil::Heat::new(1).dt(0.2).start(&plate, &fixed)?;
    let (own_heat, built_in_heat) = (rate(&mut own)?, rate(&mut built_in)?);
    if Summary::of(&rustencil::Arithmetic::sub().apply(own.field(), built_in.field())?)?.linf > 1e-12 {
        return Err("the two heat rules disagree".into());
    }

    // Stripes that Python can make too. It compares the mean of v after 100 steps.
    let u = Field::from_fn(device, [side; 2], |[y, x]| 1.0 - ((y + 2 * x) % 32) as f32 / 64.0)?;
    let v = Field::from_fn(device, [side; 2], |[y, x]| ((3 * y + x) % 64) as f32 / 256.0)?;
    let mut dish = Stencil::new(Kernels, CORAL).start([&u, &v], [], &torus)?;
    dish.advance(100)?;
    let mean_v = Summary::of(dish.arrays()[1])?.l1 / (side * side) as f64;
    let gray_scott = rate(&mut dish)?;

    let soup = Field::from_fn(device, [side; 2], |at| u8::from(noise(at) < 0.3))?;
    let life = rate(&mut Stencil::new(Kernels, Life).start(&soup, [], &torus)?)?;
    let smoothing = Stencil::new(Kernels, PeronaMalik { edge: 0.15, rate: 0.2 });
    let perona_malik = rate(&mut smoothing.start(&u, [], &Domain::new(Boundary::Insulated))?)?;
    println!(
        "{{\"side\": {side}, \"own_heat\": {own_heat}, \"built_in_heat\": {built_in_heat}, \"gray_scott\": {gray_scott}, \
         \"mean_v\": {mean_v}, \"life\": {life}, \"perona_malik\": {perona_malik}}}"
    );
    Ok(())
}

pub fn run_models(device: &Device) -> Outcome {
    let side = if device.gpu().is_some() { 400 } else { 48 };
    let channel = rate(&mut models::channel(device, [side; 3])?)?;
    let cavity = rate(&mut models::cavity(device, [side; 3])?)?;
    let shaking = |_, [z, y, x]: [f64; 3]| f64::from(noise([z as usize * side + y as usize, x as usize]));
    let elastic = rate(&mut models::ground(device, [side; 3], |at| at[0] > side / 2, shaking)?)?;
    println!("{{\"side\": {side}, \"channel\": {channel}, \"cavity\": {cavity}, \"elastic\": {elastic}}}");
    Ok(())
}
