//! The mirror that flips the sign, the sides of single fields, and the sides through which heat flows.

use crate::physics::{after, assert_order, assert_refused, cells, field, worst};
use crate::steps::download;
use crate::{Outcome, Test, tests};
use rustencil::*;
use rustencil_gpu::{entry::Shipped, physics::GrayScott};
use std::f64::consts::PI;

pub const QUICK: &[Test] =
    tests![each_field_takes_its_own_sides, parameters_change_between_calls, sides_that_do_not_suit_are_refused];

pub const LONG: &[Test] = tests![
    a_free_surface_keeps_the_order_of_a_wave,
    heat_converges_with_flux_and_convection,
    poisson_converges_with_a_map_and_every_wall,
    poisson_conducts_through_layers_in_series,
];

/// With `v` at zero, and no feed, the two fields spread as heat does and never meet.
fn each_field_takes_its_own_sides(device: &Device) -> Outcome {
    let (shape, rule) = ([37, 45], GrayScott { diffusivities: [0.125, 0.125], feed: 0.0, kill: 0.0 });
    let hill = |at: [usize; 2]| ((at[0] * 7 + at[1] * 3) % 11) as f32;
    let (start, zeros) = (Field::from_fn(device, shape, hill)?, Field::from_fn(device, shape, |_| 0.0f32)?);
    let own = [
        (0, End::Low, Boundary::Antisymmetric),
        (1, End::High, Boundary::FixedAt(3.0)),
        (1, End::Low, Boundary::Insulated),
    ];
    for (number, others) in [(0, Boundary::Insulated), (1, Boundary::Fixed)] {
        let common = || Domain::new(others);
        let mixed = own.iter().fold(common(), |domain, &(axis, end, side)| domain.field_side(number, axis, end, side));
        let alone = own.iter().fold(common(), |domain, &(axis, end, side)| domain.side(axis, end, side));
        let fields = if number == 0 { [&start, &zeros] } else { [&zeros, &start] };
        let mut stepper = Stencil::new(Shipped, rule).start(fields, [], &mixed)?;
        stepper.advance(23)?;
        let expected = after(Heat::new(1).dt(0.125).start(&start, &alone)?, 23)?;
        assert!(worst(&download(stepper.arrays()[number])?, &expected) < 2e-5);
        assert!(download(stepper.arrays()[1 - number])?.iter().all(|&cell| cell == 0.0));
    }
    Ok(())
}

fn parameters_change_between_calls(device: &Device) -> Outcome {
    let feeding = |feed| Stencil::new(Shipped, GrayScott { diffusivities: [0.0; 2], feed, kill: 0.0 });
    let zeros = Field::from_fn(device, [3, 4], |_| 0.0f32)?;
    let mut stepper = feeding(0.5).start([&zeros, &zeros], [], &Domain::new(Boundary::Periodic))?;
    stepper.advance(1)?;
    stepper.set_rule(&feeding(0.25))?;
    assert_refused(stepper.set_coefficients(0, &zeros), "the rule has 0");
    assert_eq!(after(stepper, 1)?, [0.625; 12]);
    assert_refused(Heat::new(1).start(&zeros, &Domain::default())?.set_rule(&feeding(0.0)), "was not started by");
    Ok(())
}

fn sides_that_do_not_suit_are_refused(device: &Device) -> Outcome {
    let grid = Field::from_fn(device, [30, 30], |_| 0.0f32)?;
    let heat = |boundary| Heat::new(1).start(&grid, &Domain::new(boundary));
    assert_refused(heat(Boundary::Pml(8)), "only waves");
    assert_refused(heat(Boundary::Flux(f64::NAN)), "finite numbers");
    assert_refused(heat(Boundary::Convective { coefficient: -1.0, ambient: 0.0 }), "above 0");
    assert_refused(Wave::new(1).start(&grid, &Domain::new(Boundary::Flux(1.0))), "only heat and poisson");
    assert_refused(Wave::new(1).order(8).start(&grid, &Domain::new(Boundary::Pml(7))), "it needs 8");
    assert_refused(Wave::new(1).start(&grid, &Domain::new(Boundary::Pml(15))), "fill all the 30");
    assert_refused(Poisson::new(1).diffusivity(0).solve(&grid, &Domain::default()), "diffusivity has the value 0");
    assert_refused(Poisson::new(0).solve(&grid, &Domain::new(Boundary::Flux(1.0))), "unbalanced");
    let own = |field, side| Domain::new(Boundary::Insulated).field_side(field, 0, End::Low, side);
    assert_refused(Heat::new(1).start(&grid, &own(0, Boundary::Fixed)), "only one field");
    let stencil = Stencil::new(Shipped, GrayScott { diffusivities: [0.0; 2], feed: 0.0, kill: 0.0 });
    assert_refused(stencil.start([&grid, &grid], [], &own(2, Boundary::Fixed)), "no field 2");
    assert_refused(stencil.start([&grid, &grid], [], &own(1, Boundary::Periodic)), "fixed, insulated or antisymmetric");
    Ok(())
}

/// The middle of a cell of `len` on the unit interval.
fn middle(index: usize, len: usize) -> f64 {
    (index as f64 + 0.5) / len as f64
}

/// A standing wave is zero at one wall and level at the other. The exact one has the leapfrog's own error in time.
fn a_free_surface_keeps_the_order_of_a_wave(device: &Device) -> Outcome {
    for order in [2, 4, 6, 8] {
        let error = |len: usize| {
            let (number, dt, steps) = (2.5 * PI, 0.001, 150);
            let mode = |at: &[usize]| (number * middle(at[0], len)).sin();
            let domain = Domain::new(Boundary::Insulated).side(0, End::Low, Boundary::Antisymmetric);
            let wave = Wave::new(1).order(order).dt(dt);
            let found = after(wave.start(&field(device, &[len], mode)?, &domain.spacing(1.0 / len as f64))?, steps)?;
            let swing = (steps as f64 * 2.0 * (number * dt / 2.0).asin()).cos();
            Ok(worst(&found, &cells(&[len], |at| swing * mode(at))))
        };
        assert_order(error, 20, order.into())?;
    }
    Ok(())
}

/// `u = 3 + 2 (1 - x) + 2 / h + exp(-k² t) cos(k x)` takes a flux of 2 at 0, and convects at 1, if `h` is `k tan k`.
fn heat_converges_with_flux_and_convection(device: &Device) -> Outcome {
    let (number, time) = (1.1f64, 0.1);
    let coefficient = number * number.tan();
    let exact =
        |x: f64, t: f64| 3.0 + 2.0 * (1.0 - x) + 2.0 / coefficient + (-number * number * t).exp() * (number * x).cos();
    for (axis, [first, last]) in [(0, [End::Low, End::High]), (1, [End::High, End::Low])] {
        let error = |len: usize| {
            let (shape, steps) = ([len; 2], (len * len) as u64);
            let x = |at: &[usize]| if axis == 0 { middle(at[0], len) } else { 1.0 - middle(at[1], len) };
            let domain =
                Domain::new(Boundary::Insulated).spacing(1.0 / len as f64).side(axis, first, Boundary::Flux(2.0));
            let domain = domain.side(axis, last, Boundary::Convective { coefficient, ambient: 3.0 });
            let stepper =
                Heat::new(1).dt(time / steps as f64).start(&field(device, &shape, |at| exact(x(at), 0.0))?, &domain)?;
            Ok(worst(&after(stepper, steps)?, &cells(&shape, |at| exact(x(at), time))))
        };
        assert_order(error, 16, 2.0)?;
    }
    Ok(())
}

/// `u = sin x`, with the diffusivity `exp x`, is zero at 0 and loses a known flux at 1, which two kinds of side can give.
fn poisson_converges_with_a_map_and_every_wall(device: &Device) -> Outcome {
    let inflow = 1f64.exp() * 1f64.cos();
    for last in [Boundary::Flux(inflow), Boundary::Convective { coefficient: 2.0, ambient: 1f64.sin() + inflow / 2.0 }]
    {
        let error = |len: usize| {
            let (shape, x) = ([3, len, 5], |at: &[usize]| middle(at[1], len));
            let map = field(device, &shape, |at| x(at).exp())?;
            let source = field(device, &shape, |at| x(at).exp() * (x(at).sin() - x(at).cos()))?;
            let domain =
                Domain::new(Boundary::Periodic).side(1, End::Low, Boundary::Antisymmetric).side(1, End::High, last);
            let solver = Poisson::new(&source).diffusivity(&map).tolerance(1e-11);
            let solution = solver.solve(&device.zeros(&shape, DType::F64)?, &domain.spacing(1.0 / len as f64))?;
            Ok(worst(&solution.field.to_vec()?, &cells(&shape, |at| x(at).sin())))
        };
        assert_order(error, 24, 2.0)?;
    }
    Ok(())
}

fn poisson_conducts_through_layers_in_series(device: &Device) -> Outcome {
    let (shape, diffusivity) = ([90, 70], |row: usize| if (row / 13).is_multiple_of(2) { 1.0 } else { 1e4 });
    let map = field(device, &shape, |at| diffusivity(at[0]))?;
    let domain = Domain::new(Boundary::Insulated).side(0, End::Low, Boundary::Antisymmetric);
    let solver = Poisson::new(0).diffusivity(&map);
    let solution = solver.solve(&device.zeros(&shape, DType::F64)?, &domain.side(0, End::High, Boundary::Flux(1.0)))?;
    let resistance = |row: usize| (0..row).map(|row| 1.0 / diffusivity(row)).sum::<f64>() + 0.5 / diffusivity(row);
    assert!(worst(&solution.field.to_vec()?, &cells(&shape, |at| resistance(at[0]))) < 1e-6);
    assert!(solution.steps < 60, "{} iterations", solution.steps);
    Ok(())
}
