//! The simulations against what physics and analysis say.

use crate::steps::download;
use crate::{Outcome, Test, tests};
use rustencil::reference::index_of;
use rustencil::*;
use std::f64::consts::PI;

/// Short enough for the emulator.
pub const QUICK: &[Test] = tests![
    a_plate_settles_to_the_mean_of_its_sides,
    poisson_gives_the_known_centre,
    the_later_side_wins_a_corner,
    a_source_can_change_between_calls,
    a_uniform_field_stays_uniform,
    a_limit_is_accepted_and_more_is_refused,
    a_blow_up_is_reported_with_its_step,
    edited_arrays_are_kept_by_held_cells,
    bad_requests_name_their_cause,
];

pub const LONG: &[Test] = tests![
    heat_converges_at_second_order,
    heat_is_conserved_between_insulated_walls,
    layers_conduct_in_series,
    waves_converge_at_their_order,
    a_point_source_radiates_as_analysis_says,
    a_layer_of_20_cells_reflects_under_1_percent,
    layers_are_stable_at_the_limit,
    poisson_converges_at_second_order,
    poisson_takes_few_steps_on_any_grid,
    poisson_with_nothing_fixed_needs_a_balanced_source,
    poisson_reports_what_it_cannot_reach,
];

fn cells(shape: &[usize], cell: impl Fn(&[usize]) -> f64) -> Vec<f64> {
    (0..shape.iter().product()).map(|at| cell(&index_of(at, shape))).collect()
}

fn field(device: &Device, shape: &[usize], cell: impl Fn(&[usize]) -> f64) -> Result<Array> {
    device.upload(&cells(shape, cell), shape)
}

fn worst(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}

fn after(mut stepper: Stepper, steps: u64) -> Outcome<Vec<f64>> {
    stepper.advance(steps)?;
    download(stepper.field())
}

#[track_caller]
fn assert_order(error: impl Fn(usize) -> Outcome<f64>, coarse: usize, order: f64) -> Outcome {
    let found = (error(coarse)? / error(2 * coarse)?).log2();
    assert!((found - order).abs() < 0.15, "the order is {found}, not {order}");
    Ok(())
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

fn a_plate_settles_to_the_mean_of_its_sides(device: &Device) -> Outcome {
    let (plate, domain) =
        (device.zeros(&[21, 21], DType::F64)?, Domain::default().side(0, End::Low, Boundary::FixedAt(100.0)));
    let mut stepper = Heat::new(1).start(&plate, &domain)?;
    assert_refused(stepper.settle(1e-10, 30), "did not converge by step 30");
    stepper.settle(1e-10, 100_000)?;
    assert!((download(stepper.field())?[220] - 25.0).abs() < 1e-7);
    Ok(())
}

fn poisson_gives_the_known_centre(device: &Device) -> Outcome {
    let edges = device.zeros(&[21, 21], DType::F64)?;
    let found = Poisson::new(1).solve(&edges, &Domain::default().spacing(0.05))?.field.to_vec::<f64>()?;
    assert!((found[220] - 0.0735267).abs() < 5e-8, "{}", found[220]);
    Ok(())
}

pub fn poisson_matches_the_cpu(device: &Device) -> Outcome {
    let solve = |device: &Device| {
        let (shape, periodic) = (&[7, 10, 13], Boundary::Periodic);
        let first = field(device, shape, |index| (index[0] * index[1] + index[2]) as f64)?;
        let mask = field(device, shape, |index| f64::from(index[1] * index[2] == 12))?;
        let domain = Domain::new(periodic).side(0, End::Low, Boundary::Fixed).side(0, End::High, Boundary::Insulated);
        Poisson::new(&first).solve(&first, &domain.spacing([1.0, 0.4, 1.1]).hold(&mask))?.field.to_vec::<f64>()
    };
    assert_eq!(solve(device)?, solve(&Device::cpu())?);
    Ok(())
}

fn the_later_side_wins_a_corner(device: &Device) -> Outcome {
    let domain = Domain::new(Boundary::FixedAt(1.0)).side(1, End::High, Boundary::FixedAt(2.0)).side(
        0,
        End::Low,
        Boundary::FixedAt(3.0),
    );
    let domain = domain.side(0, End::High, Boundary::Fixed);
    let stepper = Heat::new(1).start(&device.upload(&[9u8; 9], &[3, 3])?, &domain)?;
    assert_eq!(stepper.field().to_vec::<f32>()?, [3.0, 3.0, 3.0, 1.0, 9.0, 2.0, 9.0, 9.0, 9.0]);
    Ok(())
}

fn a_source_can_change_between_calls(device: &Device) -> Outcome {
    let (zeros, domain) = (device.zeros(&[3], DType::F64)?, Domain::new(Boundary::Insulated));
    let mut heat = Heat::new(0).source(1).dt(0.5).start(&zeros, &domain)?;
    heat.advance(4)?;
    heat.set_source(&device.upload(&[0.0, 2.0, -2.0], &[3])?)?;
    heat.advance(3)?;
    assert_refused(heat.set_source(f64::NAN), "finite");
    heat.advance(1)?;
    heat.set_source(-1)?;
    assert_eq!(after(heat, 2)?, [1.0, 5.0, -3.0]);

    // With no speed, a cell under a steady push falls like a stone, and then coasts.
    let mut wave = Wave::new(0).source(2).dt(1.0).start(&zeros, &domain)?;
    wave.advance(3)?;
    assert_eq!(download(wave.field())?, [0.0, 9.0, 0.0]);
    wave.set_source(0)?;
    assert_eq!(after(wave, 2)?, [0.0, 19.0, 0.0]);
    Ok(())
}

fn a_uniform_field_stays_uniform(device: &Device) -> Outcome {
    let (level, domain) =
        (device.upload(&[293.15f32; 63], &[7, 9])?, Domain::new(Boundary::Periodic).spacing([0.3, 0.7]));
    for stepper in [Heat::new(0.1).start(&level, &domain)?, Wave::new(0.1).order(8).start(&level, &domain)?] {
        assert_eq!(after(stepper, 40)?, [f64::from(293.15f32); 63]);
    }
    Ok(())
}

fn a_limit_is_accepted_and_more_is_refused(device: &Device) -> Outcome {
    let (grid, domain) = (device.zeros(&[9, 9], DType::F32)?, Domain::default().spacing(0.1));
    assert_eq!(Heat::new(1).dt(0.0025).start(&grid, &domain)?.dt(), 0.0025);
    assert!((Heat::new(1).start(&grid, &domain)?.dt() - 0.00225).abs() < 1e-17);
    assert_refused(Heat::new(1).dt(0.002501).start(&grid, &domain), "dt 0.002501 is unstable; the limit is 0.0025 ");
    // The limits of the four orders in one dimension, from their differences' largest eigenvalues.
    for (order, eigenvalue) in [(2, 4.0f64), (4, 16.0 / 3.0), (6, 272.0 / 45.0), (8, 2048.0 / 315.0)] {
        let (wave, limit) = (Wave::new(2).order(order), 0.1 / (2.0 * eigenvalue).sqrt());
        wave.clone().dt(limit).start(&grid, &domain)?;
        assert_refused(wave.dt(limit * 1.000001).start(&grid, &domain), "unstable");
    }
    Ok(())
}

fn a_blow_up_is_reported_with_its_step(device: &Device) -> Outcome {
    let mut stepper = Stepper::iterate([1e10], &device.upload(&[1f32; 5], &[5])?, &Domain::default())?;
    stepper.advance(3)?;
    stepper.check()?;
    stepper.advance(1)?;
    assert_refused(stepper.check(), "NaN or infinity by step 4");
    Ok(())
}

fn edited_arrays_are_kept_by_held_cells(device: &Device) -> Outcome {
    let mut stepper =
        Stepper::iterate([1.0, 0.0, 0.0], &device.upload(&[1.0, 2.0, 3.0, 4.0], &[4])?, &Domain::default())?;
    (0..3).try_for_each(|_| stepper.advance(1))?;
    stepper.arrays_mut().remove(0).write(&[5.0, 6.0, 7.0, 8.0])?;
    for expected in [[5.0, 5.0, 6.0, 8.0], [5.0, 5.0, 5.0, 8.0], [5.0, 5.0, 5.0, 8.0]] {
        stepper.advance(1)?;
        assert_eq!(download(stepper.field())?, expected);
    }
    Ok(())
}

fn bad_requests_name_their_cause(device: &Device) -> Outcome {
    let (grid, line, fixed) =
        (device.zeros(&[9, 9], DType::F32)?, device.upload(&[1.0, f64::NAN], &[2])?, Domain::default());
    let heat = |domain: Domain| Heat::new(1).start(&grid, &domain);
    assert_refused(Heat::new(1).start(&line, &fixed), "1 cells that are NaN");
    assert_refused(Heat::new(1).start(&device.zeros(&[2; 4], DType::F32)?, &fixed), "1 to 3 axes");
    assert_refused(Heat::new(1).start(&device.zeros(&[2, 0], DType::F32)?, &fixed), "no cells");
    assert_refused(Heat::new(-1).start(&grid, &fixed), "negative");
    assert_refused(Heat::new(0).start(&grid, &fixed), "no dt follows");
    assert_refused(Heat::new(&line).start(&grid, &fixed), "shape [2]");
    assert_refused(Heat::new(1).source(1e300).start(&grid, &fixed), "f32 cannot hold");
    assert_refused(heat(Domain::default().spacing([1.0; 3])), "3 spacings for 2 axes");
    assert_refused(heat(Domain::default().spacing(0.0)), "spacing is 0");
    assert_refused(heat(Domain::default().side(2, End::Low, Boundary::Fixed)), "no side on axis 2");
    assert_refused(heat(Domain::default().side(1, End::Low, Boundary::Periodic)), "periodic at one end only");
    assert_refused(heat(Domain::new(Boundary::Absorbing(3))), "only waves");
    assert_refused(heat(Domain::default().part(Part::new(&[20, 9], &[4, 0], &[4..10, 0..9]))), "halo of 0 cells");
    assert_refused(Wave::new(1).order(3).start(&grid, &fixed), "2, 4, 6 or 8");
    assert_refused(Wave::new(1).at(&[9, 0]).start(&grid, &fixed), "not a cell");
    assert_refused(Wave::new(1).source(1).at(&[0, 4]).start(&grid, &fixed), "held cell");
    assert_refused(Wave::new(1).ricker(5.0).start(&grid, &fixed), "too high");
    assert_refused(Wave::new(1).start(&grid, &Domain::new(Boundary::Absorbing(5))), "fill all the 9");
    assert_refused(Stepper::iterate([1.0], &grid, &fixed), "weights have 1 axes");

    let mut part = heat(Domain::default().part(Part::new(&[20, 9], &[4, 0], &[6..11, 0..9])))?;
    assert_refused(part.advance(3), "the limit is 2");
    assert_refused(part.finish(), "no steps have been begun");
    part.begin(2)?;
    assert_refused(part.advance(1), "call `finish`");
    Ok(())
}

/// A product of sines decays at the sum of its squared wave numbers.
fn heat_converges_at_second_order(device: &Device) -> Outcome {
    for axes in 1..=3 {
        let error = |n: usize| {
            let (shape, spacing) = (&[n + 1, 2 * n + 1, n + 1][..axes], [1.0, 0.5, 1.0].map(|step| step / n as f64));
            let mode = |index: &[usize]| {
                index.iter().zip(spacing).map(|(&i, step)| (PI * i as f64 * step).sin()).product::<f64>()
            };
            let (steps, time) = (n * n, 0.04);
            let heat = Heat::new(0.5).dt(time / steps as f64);
            let stepper = heat.start(&field(device, shape, mode)?, &Domain::default().spacing(&spacing[..axes]))?;
            let decay = (-0.5 * axes as f64 * PI * PI * time).exp();
            Ok(worst(&after(stepper, steps as u64)?, &cells(shape, |index| decay * mode(index))))
        };
        assert_order(error, 12, 2.0)?;
    }
    Ok(())
}

fn heat_is_conserved_between_insulated_walls(device: &Device) -> Outcome {
    for shape in [&[301][..], &[41, 53], &[11, 13, 17]] {
        let rough = |index: &[usize], salt: usize| (index.iter().fold(salt, |sum, i| sum * 31 + i * i) % 17) as f64;
        let (first, diffusivity) =
            (field(device, shape, |index| rough(index, 1))?, field(device, shape, |index| rough(index, 5))?);
        for heat in [Heat::new(0.7), Heat::new(&diffusivity)] {
            let (before, last) =
                (first.to_vec::<f64>()?, after(heat.start(&first, &Domain::new(Boundary::Insulated))?, 500)?);
            assert!((last.iter().sum::<f64>() / before.iter().sum::<f64>() - 1.0).abs() < 1e-13);
            assert!(worst(&before, &last) > 4.0, "nothing has spread");
        }
    }
    Ok(())
}

/// The same flux passes both halves, so the one that conducts a quarter as well takes four times the drop.
fn layers_conduct_in_series(device: &Device) -> Outcome {
    let diffusivity = field(device, &[12], |index| if index[0] < 6 { 1.0 } else { 0.25 })?;
    let domain = Domain::default().side(0, End::High, Boundary::FixedAt(27.5));
    let mut stepper = Heat::new(&diffusivity).start(&device.zeros(&[12], DType::F64)?, &domain)?;
    stepper.settle(1e-13, 100_000)?;
    assert!(
        worst(&download(stepper.field())?, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 7.5, 11.5, 15.5, 19.5, 23.5, 27.5]) < 1e-10
    );
    Ok(())
}

/// A standing wave on a torus. Leapfrog steps of the exact Laplacian turn its phase at a known rate, which leaves the
/// error in space alone.
fn waves_converge_at_their_order(device: &Device) -> Outcome {
    let error = |n: usize, axes: usize, order: u32, steps: u64, exact_time: bool| {
        let (shape, dt) = (&[n; 3][..axes], 0.2 / steps as f64);
        let mode =
            |index: &[usize]| index.iter().map(|&i| (2.0 * PI * i as f64 / n as f64 + 0.3).cos()).product::<f64>();
        let domain = Domain::new(Boundary::Periodic).spacing(1.0 / n as f64);
        let stepper = Wave::new(0.8).order(order).dt(dt).start(&field(device, shape, mode)?, &domain)?;
        let turn = 0.8 * 2.0 * PI * (axes as f64).sqrt() * dt;
        let phase = steps as f64 * if exact_time { turn } else { 2.0 * (turn / 2.0).asin() };
        Ok(worst(&after(stepper, steps)?, &cells(shape, |index| phase.cos() * mode(index))))
    };
    for (axes, order) in (1..=3).flat_map(|axes| [2, 4, 6, 8].map(|order| (axes, order))) {
        assert_order(|n| error(n, axes, order, 20, false), 20, order.into())?;
    }
    assert_order(|steps| error(32, 1, 8, steps as u64, true), 10, 2.0)
}

/// In three dimensions, the source's signal arrives whole, divided by 4π c² r.
fn a_point_source_radiates_as_analysis_says(device: &Device) -> Outcome {
    let (speed, frequency, distance) = (2.0, 0.25, 6.0);
    let domain = Domain::new(Boundary::Absorbing(12)).spacing(0.5);
    let wave = Wave::new(speed).order(8).dt(0.05).ricker(frequency).at(&[30, 30, 24]);
    let mut stepper = wave.start(&device.zeros(&[61, 61, 61], DType::F32)?, &domain)?;
    for _ in 0..25 {
        stepper.advance(8)?;
        let phase = (PI * (frequency * (stepper.step() as f64 * 0.05 - distance / speed) - 1.5)).powi(2);
        let found = download(stepper.field().slice(0, 30..31)?.slice(1, 30..31)?.slice(2, 36..37)?)?[0];
        let error = found * 4.0 * PI * speed * speed * distance - (1.0 - 2.0 * phase) * (-phase).exp();
        assert!(error.abs() < 0.01, "{error} at step {}", stepper.step());
    }
    Ok(())
}

/// A plane pulse leaves along each axis, and is compared with the same one on a grid too long for it to return.
fn a_layer_of_20_cells_reflects_under_1_percent(device: &Device) -> Outcome {
    for (order, wavelength, axis) in [(2, 10.0, 0), (2, 60.0, 1), (4, 20.0, 0), (8, 8.0, 1), (8, 60.0, 0)] {
        let trace = |margin: usize| {
            let mut shape = [3; 2];
            shape[axis] = 2 * (margin + 150) + 1;
            let phase = |index: &[usize]| (PI * (index[axis] as f64 - (margin + 150) as f64) / wavelength).powi(2);
            let pulse = field(device, &shape, |index| (1.0 - 2.0 * phase(index)) * (-phase(index)).exp())?;
            let layers = [End::Low, End::High].map(|end| (end, Boundary::Absorbing(20)));
            let domain = layers
                .into_iter()
                .fold(Domain::new(Boundary::Periodic), |domain, (end, layer)| domain.side(axis, end, layer));
            let (mut stepper, mut seen) = (Wave::new(1).order(order).start(&pulse, &domain)?, Vec::new());
            while stepper.step() as f64 * stepper.dt() < 400.0 {
                stepper.advance(25)?;
                seen.extend(download(stepper.field().slice(axis, margin + 20..margin + 281)?)?);
            }
            Ok::<_, Box<dyn std::error::Error>>(seen)
        };
        // Each half of the pulse is 0.5 high.
        let echo = worst(&trace(0)?, &trace(400)?) / 0.5;
        assert!(echo < 0.003, "order {order}, wavelength {wavelength}: {echo}");
    }
    Ok(())
}

fn layers_are_stable_at_the_limit(device: &Device) -> Outcome {
    for (shape, order) in [(&[60][..], 2), (&[45, 47], 2), (&[45, 47], 8), (&[19, 20, 21], 2), (&[19, 20, 21], 6)] {
        let rough = |index: &[usize]| (index.iter().fold(3, |sum, i| sum * 31 + i * i) % 17) as f64 / 16.0;
        let domain = Domain::new(Boundary::Absorbing(if shape.len() == 3 { 6 } else { 20 }));
        let inner = |index: &[usize]| index.iter().zip(shape).all(|(&i, len)| (4..len - 4).contains(&i));
        let (noise, speed) = (
            field(device, shape, |i| if inner(i) { rough(i) - 0.5 } else { 0.0 })?,
            field(device, shape, |i| 0.9 + 0.1 * rough(i))?,
        );
        for wave in [Wave::new(1).order(order), Wave::new(&speed).order(order)] {
            let limit = wave.start(&noise, &domain)?.dt() / 0.9;
            let last = after(wave.dt(limit).start(&noise, &domain)?, 4000)?;
            assert!(
                last.iter().all(|cell| cell.abs() < 0.5),
                "{shape:?}, order {order}: {}",
                worst(&last, &vec![0.0; last.len()])
            );
        }
    }
    Ok(())
}

fn poisson_converges_at_second_order(device: &Device) -> Outcome {
    for axes in 1..=3 {
        let error = |n: usize| {
            let shape = &[n + 1; 3][..axes];
            let exact = |index: &[usize]| index.iter().map(|&i| (i as f64 / n as f64).exp()).product::<f64>();
            let edges =
                field(device, shape, |index| if index.iter().any(|i| i % n == 0) { exact(index) } else { 0.0 })?;
            let source = field(device, shape, |index| -(axes as f64) * exact(index))?;
            let solution =
                Poisson::new(&source).tolerance(1e-12).solve(&edges, &Domain::default().spacing(1.0 / n as f64))?;
            Ok(worst(&solution.field.to_vec::<f64>()?, &cells(shape, exact)))
        };
        assert_order(error, 15, 2.0)?;
    }
    Ok(())
}

/// A solution is also a steady state of heat with the same source, which checks it by other code.
fn poisson_takes_few_steps_on_any_grid(device: &Device) -> Outcome {
    use Boundary::*;
    let grids: [(&[usize], &[f64], Boundary, usize); 10] = [
        (&[997], &[1.0], Fixed, 0),
        (&[3], &[1.0], Fixed, 0),
        (&[257, 130], &[1.0], Fixed, 0),
        (&[131, 67], &[1.0, 40.0], FixedAt(2.0), 0),
        (&[3, 401], &[3.0, 1.0], Fixed, 0),
        (&[101, 103], &[1.0], Insulated, 9001),
        (&[127, 90], &[1.0], Periodic, 37),
        (&[1, 2, 77], &[1.0], Periodic, 50),
        (&[23, 31, 18], &[1.0, 2.0, 0.1], Fixed, 0),
        (&[33, 33, 33], &[1.0], Insulated, 5003),
    ];
    for (shape, spacing, boundary, holes) in grids {
        let count = shape.iter().product();
        let mask =
            device.upload(&(1..=count).map(|at| u8::from(holes > 0 && at % holes == 0)).collect::<Vec<_>>(), shape)?;
        let (domain, first) = (Domain::new(boundary).spacing(spacing).hold(&mask), device.zeros(shape, DType::F64)?);
        let source = field(device, shape, |index| (index.iter().fold(3, |sum, i| sum * 31 + i * i) % 17) as f64 - 4.0)?;
        let solution = Poisson::new(&source).solve(&first, &domain)?;
        assert!(solution.steps <= 30 && solution.residual <= 1e-8, "{shape:?}: {solution:?}");
        let change = |field: &Array| {
            let stepper = Heat::new(1).source(&source).start(field, &domain)?;
            let before = download(stepper.field())?;
            Ok::<_, Box<dyn std::error::Error>>(
                before.iter().zip(after(stepper, 1)?).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt(),
            )
        };
        assert!(change(&solution.field)? <= 1e-8 * change(&first)?, "{shape:?}");
    }
    Ok(())
}

fn poisson_with_nothing_fixed_needs_a_balanced_source(device: &Device) -> Outcome {
    let (guess, domain) = (device.upload(&[7f32; 50 * 31], &[50, 31])?, Domain::new(Boundary::Periodic));
    assert_refused(Poisson::new(1).solve(&guess, &domain), "unbalanced");
    let wave = |index: &[usize]| (2.0 * PI * index[0] as f64 / 50.0).sin();
    let solution = Poisson::new(&field(device, &[50, 31], wave)?).tolerance(1e-11).solve(&guess, &domain)?;
    let expected = cells(&[50, 31], |index| 7.0 + wave(index) / (2.0 * (PI / 50.0).sin()).powi(2));
    assert_eq!(solution.field.dtype(), DType::F32);
    assert!(worst(&download(solution.field.view())?, &expected) < 70.0 * f64::from(f32::EPSILON));
    Ok(())
}

fn poisson_reports_what_it_cannot_reach(device: &Device) -> Outcome {
    let (edges, domain) = (device.zeros(&[60, 60], DType::F64)?, Domain::default());
    assert_refused(Poisson::new(1).most_steps(2).solve(&edges, &domain), "did not converge by step 2");
    assert_refused(Poisson::new(1).tolerance(1e-30).solve(&edges, &domain), "rounding in f64 holds");
    assert_eq!(Poisson::new(0).solve(&edges, &domain)?.steps, 0);
    for size in [1e-200, 1e200] {
        let centre =
            |size: f64| Ok::<_, Error>(Poisson::new(size).solve(&edges, &domain)?.field.to_vec::<f64>()?[1830] / size);
        assert!((centre(size)? / centre(1.0)? - 1.0).abs() < 1e-7);
    }
    Ok(())
}
