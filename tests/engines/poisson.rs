//! The Poisson solver against analysis, and on awkward grids.

use crate::physics::{after, assert_order, assert_refused, cells, field, worst};
use crate::steps::download;
use crate::{Outcome, Test, tests};
use rustencil::*;
use std::f64::consts::PI;

/// Short enough for the emulator.
pub const QUICK: &[Test] = tests![poisson_gives_the_known_centre];

pub const LONG: &[Test] = tests![
    poisson_converges_at_second_order,
    poisson_takes_few_steps_on_any_grid,
    poisson_with_nothing_fixed_needs_a_balanced_source,
    poisson_reports_what_it_cannot_reach
];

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
