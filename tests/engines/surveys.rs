//! Waves with many sources and receivers, a free surface and matched layers.

use crate::physics::{assert_order, assert_refused, field, worst};
use crate::steps::download;
use crate::{Outcome, Test, tests};
use rustencil::*;

pub const QUICK: &[Test] = tests![each_source_plays_its_own_column, places_outside_the_grid_are_refused];

pub const LONG: &[Test] = tests![
    receivers_interpolate_at_the_order_of_the_wave,
    sources_and_receivers_are_reciprocal,
    a_free_surface_gives_the_image_solution,
    a_matched_layer_swallows_slanting_waves,
    matched_layers_stay_bounded_for_100_000_steps,
];

fn traces(wave: Wave, shape: &[usize], domain: &Domain, steps: u64, device: &Device) -> Outcome<Vec<f64>> {
    let mut stepper = wave.start(&device.zeros(shape, DType::F64)?, domain)?;
    stepper.advance(steps)?;
    download(stepper.traces()?.view())
}

fn height(trace: &[f64]) -> f64 {
    trace.iter().fold(0.0, |most, value| value.abs().max(most))
}

/// Nothing travels, so each cell adds up its own accelerations twice.
fn each_source_plays_its_own_column(device: &Device) -> Outcome {
    let series = device.upload(&[2.0, 8.0, 1.0, 0.0], &[2, 2])?;
    let wave = Wave::new(0).dt(1.0).source(&series).sources(&[[1.0], [3.25]]).receivers(&[[1.0], [3.0], [4.0]]);
    let found = traces(wave, &[6], &Domain::default(), 4, device)?;
    assert_eq!(found, [0.0, 0.0, 0.0, 1.0, 3.0, 1.0, 3.0, 6.0, 2.0, 5.0, 9.0, 3.0]);
    Ok(())
}

fn places_outside_the_grid_are_refused(device: &Device) -> Outcome {
    let (grid, surface) =
        (device.zeros(&[20, 30], DType::F32)?, Domain::default().side(0, End::Low, Boundary::Antisymmetric));
    let start = |wave: Wave| wave.start(&grid, &surface);
    assert_refused(start(Wave::new(1).receivers(&[[5.0, 29.5]])), "the receiver at [5.0, 29.5] is not inside");
    assert_refused(start(Wave::new(1).receivers(&[[f64::NAN, 3.0]])), "is not inside");
    assert_refused(start(Wave::new(1).sources(&[[-0.6, 3.0]])), "the source at [-0.6, 3.0] is not inside");
    assert_refused(start(Wave::new(1).sources(&[[3.0]])), "is not inside");
    assert_refused(start(Wave::new(1).sources(&[[0.0; 2]; 0])), "is empty");
    assert_refused(start(Wave::new(1).ricker(0.1).sources(&[[5.0, 5.0], [5.0, 0.2]])), "[5, 0] is in a held cell");
    assert_refused(start(Wave::new(1).source(&grid).sources(&[[5.0, 5.0], [6.0, 6.0]])), "each of its 2 places");
    assert_refused(start(Wave::new(1))?.traces(), "no receivers");
    let stepper = start(Wave::new(1).receivers(&[[-0.5, 3.0], [19.0, 4.0], [7.0, 0.0]]))?;
    assert!(
        stepper
            .note_on_receivers()
            .is_some_and(|note| note.contains("[-0.5, 3] is on a free surface") && note.contains("2 more"))
    );
    assert_eq!(stepper.traces()?.shape(), [0, 3]);
    Ok(())
}

/// The place keeps its distance from the cells as the grid is refined, and its window crosses a periodic side.
fn receivers_interpolate_at_the_order_of_the_wave(device: &Device) -> Outcome {
    for order in [2, 4, 6, 8] {
        let error = |len: usize| {
            let exact = |y: f64, x: f64| (std::f64::consts::TAU * (y - 0.3 + x - 0.4) / len as f64).cos();
            let start = field(device, &[len; 2], |at| exact(at[0] as f64, at[1] as f64))?;
            let mut stepper =
                Wave::new(1).order(order).receivers(&[[0.3, 0.4]]).start(&start, &Domain::new(Boundary::Periodic))?;
            stepper.advance(1)?;
            Ok((stepper.traces()?.to_vec::<f64>()?[0] - 1.0).abs())
        };
        assert_order(error, 24, order.into())?;
    }
    Ok(())
}

fn sources_and_receivers_are_reciprocal(device: &Device) -> Outcome {
    let domain = Domain::new(Boundary::Insulated).side(0, End::Low, Boundary::Antisymmetric);
    let [there, back] = [[[0.7, 3.2, 9.0], [11.5, 0.1, 2.9]], [[11.5, 0.1, 2.9], [0.7, 3.2, 9.0]]].map(|[from, to]| {
        traces(Wave::new(1).order(6).ricker(0.1).sources(&[from]).receivers(&[to]), &[14, 12, 11], &domain, 120, device)
    });
    let (there, back) = (there?, back?);
    assert!(height(&there) > 1e-3 && worst(&there, &back) < 1e-12 * height(&there));
    Ok(())
}

/// The surface lies half a cell above the first row. In open ground, a source's image there has the opposite sign.
fn a_free_surface_gives_the_image_solution(device: &Device) -> Outcome {
    let wave = || Wave::new(1).order(8).ricker(0.08);
    let surface = Domain::default().side(0, End::Low, Boundary::Antisymmetric);
    let found = traces(wave().sources(&[[2.3, 30.0]]).receivers(&[[1.6, 45.5]]), &[40, 80], &surface, 150, device)?;
    let in_the_open = |row: f64| {
        traces(
            wave().sources(&[[40.0 + row, 30.0]]).receivers(&[[41.6, 45.5]]),
            &[80, 80],
            &Domain::default(),
            150,
            device,
        )
    };
    let expected =
        Vec::from_iter(in_the_open(2.3)?.iter().zip(in_the_open(-1.0 - 2.3)?).map(|(own, image)| own - image));
    assert!(height(&expected) > 1e-3 && worst(&found, &expected) < 1e-12 * height(&expected));
    Ok(())
}

/// The echo of one side, over a wave that has come as far in open ground. Each end of each axis has a turn.
fn a_matched_layer_swallows_slanting_waves(device: &Device) -> Outcome {
    let sides =
        [(0, End::Low, 0.0, 1e-4), (1, End::High, 45.0, 1e-4), (1, End::Low, 70.0, 2e-4), (0, End::High, 80.0, 5e-3)];
    for (axis, end, degrees, most) in sides {
        let (depth, spacing) = (15.0, if axis == 0 { [1.0, 1.25] } else { [1.25, 1.0] });
        let apart = 2.0 * depth * f64::to_radians(degrees).tan();
        let steps = (2.5 * apart.hypot(2.0 * depth + 40.0)) as u64 + 150;
        let run = |room: usize, towards_side: f64| {
            let (len, from_side) = (room + 130, 20.0 + room as f64 + depth);
            let place = |from_side: f64, along: f64| {
                let across = if end == End::Low { from_side } else { len as f64 - 1.0 - from_side };
                if axis == 0 { [across, along] } else { [along, across] }
            };
            let mut shape = [len, apart as usize + 160];
            shape.rotate_left(axis);
            let wave = Wave::new(1).order(8).dt(0.4).ricker(0.05).sources(&[place(from_side, 80.0)]);
            let wave = wave.receivers(&[place(from_side - towards_side, 80.0 + apart / 1.25)]);
            traces(wave, &shape, &Domain::new(Boundary::Pml(20)).spacing(spacing), steps, device)
        };
        let echo = worst(&run(0, 0.0)?, &run(110, 0.0)?) / height(&run(110, 2.0 * depth)?);
        assert!(echo < most, "the echo at {degrees} degrees is {echo}");
    }
    Ok(())
}

/// From noise that moves, in rough ground, with corners where layers meet, at the limit of stability.
fn matched_layers_stay_bounded_for_100_000_steps(device: &Device) -> Outcome {
    let runs: [(&[usize], _, _, f64); 3] =
        [(&[45], 4, 20, 4.0 / 3.0), (&[19, 21], 8, 8, 1.6 + 8.0 / 315.0), (&[11, 11, 12], 2, 5, 1.0)];
    for (shape, order, cells, stiffness) in runs {
        let noise =
            |at: &[usize]| (at.iter().fold(7, |hash, index| (hash * 31 + index) % 1009) * 613 % 101) as f64 / 100.0;
        let (start, speed) = (field(device, shape, noise)?, field(device, shape, |at| 1.0 - 0.6 * noise(at))?);
        let wave = Wave::new(&speed).order(order).velocity(0.1).dt(1.0 / (stiffness * shape.len() as f64).sqrt());
        let mut stepper = wave.start(&start, &Domain::new(Boundary::Pml(cells)))?;
        stepper.advance(100_000)?;
        // What is left is the steady field between the rims, which lie from 0 to 1.
        let left = height(&download(stepper.field())?);
        assert!(left < 1.5, "{left} on {shape:?}");
    }
    Ok(())
}
