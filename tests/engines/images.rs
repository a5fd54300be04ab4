//! More answers worked out by hand, for filters on images and those that are not sums.

use crate::examples::expect;
use crate::{Outcome, Test, tests};
use rustencil::{DType, Device, Filter, Mode, Nan, Weights, Window};

pub const TESTS: &[Test] = tests![
    lists_pair_with_axes_as_written_in_any_memory_order,
    an_empty_axis_gives_an_empty_result,
    extremes_propagate_or_omit_nan,
    medians_of_few_and_of_even_counts,
    spread_does_not_cancel_on_a_large_offset,
    separable_filters_equal_dense_ones_with_a_cval,
    gaussians_skip_renormalise_and_keep_their_sign,
    a_blur_stays_between_zero_and_one,
    windows_span_more_than_three_axes,
    a_few_taps_of_a_volume_each_find_their_own_cell,
    ellipsoids_have_the_usual_outlines,
    an_opening_never_exceeds_its_input,
    a_window_too_large_for_shared_memory,
    long_boxes_cost_the_sum_of_their_sides_and_not_the_product,
];

const NAN: f64 = f64::NAN;

fn lists_pair_with_axes_as_written_in_any_memory_order(device: &Device) -> Outcome {
    let stored = device.upload(&[1.0, 8.0, 2.0, 16.0, 4.0, 32.0], &[3, 2])?;
    let image = stored.view().permute(&[1, 0])?;
    for filter in [Filter::sum([1, 3]), Filter::sum([3, 1]).axes([1, 0])] {
        assert_eq!(filter.mode(Mode::Constant).apply(image)?.to_vec::<f64>()?, [3.0, 7.0, 6.0, 24.0, 56.0, 48.0]);
    }
    let weights = Weights::new([1.0, 100.0, 0.0, 0.0], &[2, 2]);
    assert_eq!(
        Filter::correlate(weights).axes([1, 0]).mode(Mode::Valid).apply(image)?.to_vec::<f64>()?,
        [801.0, 1602.0]
    );
    Ok(())
}

fn an_empty_axis_gives_an_empty_result(device: &Device) -> Outcome {
    for filter in [Filter::mean(3), Filter::median(3), Filter::tophat(3), Filter::gaussian(1.0)] {
        assert_eq!(filter.apply(&device.zeros(&[0, 5], DType::F32)?)?.shape(), [0, 5]);
    }
    Ok(())
}

fn extremes_propagate_or_omit_nan(device: &Device) -> Outcome {
    let input = [-1.0, NAN, -3.0, -2.0, f64::NEG_INFINITY];
    expect(device, Filter::max(3), &input, &[NAN, NAN, NAN, -2.0, -2.0])?;
    expect(device, Filter::max(3).nan(Nan::Omit), &input, &[-1.0, -1.0, -2.0, -2.0, -2.0])?;
    expect(device, Filter::min(2).nan(Nan::Omit), &input, &[-1.0, -1.0, -3.0, -3.0, f64::NEG_INFINITY])?;
    expect(device, Filter::min(2), &[u64::MAX, u64::MAX - 1], &[u64::MAX, u64::MAX - 1])?;
    expect(device, Filter::max(3).mode(Mode::Constant).cval(0.5), &[i64::MAX - 1], &[i64::MAX - 1])?;
    expect(device, Filter::threshold(1e300), &[f32::MAX, f32::INFINITY], &[0u8, 1])?;
    expect(device, Filter::threshold(-2.5), &input, &[1u8, 0, 0, 1, 0])
}

fn medians_of_few_and_of_even_counts(device: &Device) -> Outcome {
    expect(device, Filter::median(5), &[3.0], &[3.0])?;
    expect(device, Filter::median(3).mode(Mode::Shrink), &[2.0, 1.0, 8.0, 3.0], &[1.5, 2.0, 3.0, 5.5])?;
    expect(device, Filter::median(2).mode(Mode::Valid), &[255u8, 254, 1], &[254u8, 128])?;
    expect(device, Filter::median(2), &[f32::MAX; 2], &[f32::MAX; 2])?;
    expect(device, Filter::percentile(2, 50.0).mode(Mode::Valid), &[255u8, 254, 1], &[255u8, 254])?;
    expect(device, Filter::median_outliers(3, 2.0), &[5u8, 7, 5, 99, 6], &[5u8, 7, 5, 6, 6])
}

fn spread_does_not_cancel_on_a_large_offset(device: &Device) -> Outcome {
    let input: Vec<f64> = (0..200).map(|i| 1e15 + f64::from(i % 2)).collect();
    for size in [2, 100] {
        let spreads = Filter::std(size, 0).mode(Mode::Valid).apply(&device.upload(&input, &[200])?)?.to_vec::<f64>()?;
        assert!(spreads.iter().all(|spread| (spread - 0.5).abs() < 1e-14), "{spreads:?}");
    }
    expect(device, Filter::var(3, 1), &[0.1f32; 4], &[0f32; 4])
}

fn separable_filters_equal_dense_ones_with_a_cval(device: &Device) -> Outcome {
    let image = device.upload(&[7u8; 5 * 40], &[5, 40])?;
    let edged = |filter: Filter| filter.mode(Mode::Constant).cval(7).apply(&image);
    assert_eq!(edged(Filter::sobel(0))?.to_vec::<f32>()?, [0.0; 200]);
    assert_eq!(edged(Filter::sum([3, 5]))?.to_vec::<u64>()?, [105; 200]);
    assert_eq!(edged(Filter::gaussian(2.0))?.to_vec::<u8>()?, [7; 200]);
    Ok(())
}

fn gaussians_skip_renormalise_and_keep_their_sign(device: &Device) -> Outcome {
    expect(device, Filter::gaussian(0.0), &[1.0, NAN, 2.0], &[1.0, NAN, 2.0])?;
    expect(device, Filter::gaussian(1.5).nan(Nan::Omit).mode(Mode::Shrink), &[4.0, NAN, 4.0], &[4.0; 3])?;
    let ramp: Vec<f32> = (0..20u8).map(|i| 50.0 * f32::from(i)).collect();
    expect(device, Filter::gaussian_derivative(2.0, 1).mode(Mode::Valid).dtype(DType::I8), &ramp, &[50i8; 4])
}

fn a_blur_stays_between_zero_and_one(device: &Device) -> Outcome {
    // Each size is a kernel of its own on a GPU, and the weights are the same on every engine.
    let step = if device.to_string() == "cpu" { 1 } else { 37 };
    for sigma in (2..400).step_by(step).map(|quarters| f64::from(quarters) / 4.0) {
        let filter = Filter::gaussian([sigma, 1.3]);
        assert_eq!(filter.apply(&device.upload(&[1f32; 60], &[2, 30])?)?.to_vec::<f32>()?, [1.0; 60], "sigma {sigma}");
        assert_eq!(filter.apply(&device.upload(&[1f64; 60], &[2, 30])?)?.to_vec::<f64>()?, [1.0; 60], "sigma {sigma}");
        let mask: Vec<f32> = (0..60).map(|cell| if cell % 30 == 0 { 1.0 - f32::EPSILON } else { 1.0 }).collect();
        let blurred = filter.mode(Mode::Constant).cval(1).apply(&device.upload(&mask, &[2, 30])?)?.to_vec::<f32>()?;
        assert!(blurred.iter().all(|cell| (0.99..=1.0).contains(cell)), "sigma {sigma}: {blurred:?}");
    }
    Ok(())
}

fn windows_span_more_than_three_axes(device: &Device) -> Outcome {
    let counting = device.upload(&(0..32).collect::<Vec<u8>>(), &[2; 5])?;
    assert_eq!(Filter::sum(2).mode(Mode::Valid).apply(&counting)?.to_vec::<u64>()?, [496]);
    assert_eq!(Filter::max([2, 2, 1, 2, 2]).mode(Mode::Valid).apply(&counting)?.to_vec::<u8>()?, [27, 31]);
    // Far wider than the array, a periodic blur is its mean.
    let blurred = Filter::gaussian(3.0).mode(Mode::Wrap).dtype(DType::F32).apply(&counting)?.to_vec::<f32>()?;
    assert!(blurred.iter().all(|cell| (cell - 15.5).abs() < 0.01), "{blurred:?}");
    Ok(())
}

fn a_few_taps_of_a_volume_each_find_their_own_cell(device: &Device) -> Outcome {
    let ([planes, rows, columns], taps) = ([6, 21, 40], [[0, 0, 1], [0, 2, 2], [1, 0, 0], [1, 1, 2], [2, 1, 0]]);
    let cell = |z: usize, y: usize, x: usize| ((z * rows + y) * columns + x) as f64 * 7.0 % 31.0;
    let mut weights = [0.0; 27];
    for (number, [z, y, x]) in (0..).zip(taps) {
        weights[9 * z + 3 * y + x] = 32f64.powi(number);
    }
    let each = |lost: usize, value: &dyn Fn(usize, usize, usize) -> f64| {
        let (rows, columns) = (rows - lost, columns - lost);
        Vec::from_iter(
            (0..(planes - lost) * rows * columns)
                .map(|at| value(at / columns / rows, at / columns % rows, at % columns)),
        )
    };
    let volume = device.upload(&each(0, &cell), &[planes, rows, columns])?;
    let found = Filter::correlate(Weights::new(weights, &[3; 3])).mode(Mode::Valid).apply(&volume)?;
    let sum = |z, y, x| taps.iter().map(|&[a, b, c]| weights[9 * a + 3 * b + c] * cell(z + a, y + b, x + c)).sum();
    assert!(found.to_vec::<f64>()? == each(2, &sum));
    Ok(())
}

fn ellipsoids_have_the_usual_outlines(device: &Device) -> Outcome {
    for (shape, cells) in [(&[3, 3][..], 5), (&[11, 11], 81), (&[4, 4], 12), (&[3, 7], 9), (&[5, 5, 5], 33)] {
        let ones = device.upload(&vec![1u8; shape.iter().product()], shape)?;
        assert_eq!(Filter::sum(Window::ellipsoid(shape)).mode(Mode::Valid).apply(&ones)?.to_vec::<u64>()?, [cells]);
    }
    Ok(())
}

fn an_opening_never_exceeds_its_input(device: &Device) -> Outcome {
    let input = [-100i8, 100, -100, 9, 9, -100];
    expect(device, Filter::open(2), &input, &[-100i8, -100, -100, 9, 9, -100])?;
    expect(device, Filter::close(2).mode(Mode::Wrap), &input, &[-100i8, 100, 9, 9, 9, -100])?;
    let edged = Filter::tophat(3).mode(Mode::Constant).cval(300).dtype(DType::F32);
    expect(device, edged, &[0u8, 100, 0, 0], &[-300f32, 100.0, 0.0, -300.0])?;
    expect(device, Filter::tophat(2), &input, &[0i8, 127, 0, 0, 0, 0])?;
    expect(device, Filter::tophat(2).dtype(DType::U8), &input, &[0u8, 200, 0, 0, 0, 0])
}

fn a_window_too_large_for_shared_memory(device: &Device) -> Outcome {
    let image = device.upload(&[1.0, 2.0, 3.0, 10.0], &[2, 2])?;
    assert_eq!(Filter::median(200).mode(Mode::Wrap).apply(&image)?.to_vec::<f64>()?, [2.5; 4]);
    let weights = Weights::new(vec![1.0; 40_000], &[200, 200]);
    assert_eq!(Filter::correlate(weights).mode(Mode::Wrap).apply(&image)?.to_vec::<f64>()?, [160_000.0; 4]);
    Ok(())
}

fn long_boxes_cost_the_sum_of_their_sides_and_not_the_product(device: &Device) -> Outcome {
    let cube = device.upload(&[1u8, 2, 3, 4, 5, 6, 7, 12], &[2, 2, 2])?;
    for mode in [Mode::Reflect, Mode::Wrap, Mode::Shrink] {
        assert_eq!(Filter::mean(40_000).mode(mode).apply(&cube)?.to_vec::<u8>()?, [5; 8]);
    }
    assert_eq!(Filter::sum(40_000).mode(Mode::Constant).apply(&cube)?.to_vec::<u64>()?, [40; 8]);
    assert_eq!(Filter::min(40_000).mode(Mode::Constant).cval(9).apply(&cube)?.to_vec::<u8>()?, [1; 8]);
    Ok(())
}
