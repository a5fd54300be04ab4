//! Chains and their element-wise steps, against values that are worked out here.

use crate::arrays::{self, Cells, Placed};
use crate::{Outcome, Test, runner, tests};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use rustencil::{Arithmetic, Chain, DType, Device, Element, Filter, Mode, Scalar};
use rustencil_gpu::{number::Number, with_dtype};

pub const TESTS: &[Test] = tests![
    element_wise_steps_are_right_in_every_type,
    two_element_wise_steps_in_one_launch_give_the_bits_of_two,
    hypot_neither_overflows_nor_vanishes,
    results_are_fitted_after_the_step,
    a_chain_rounds_once_and_keeps_missing_cells_apart,
    arrays_take_turns_in_the_workspace,
    a_very_long_chain_runs,
    the_halo_adds_up,
    mistakes_are_refused,
];

fn line<T: Element, U: Element>(device: &Device, chain: Chain, cells: &[T]) -> Outcome<Vec<U>> {
    Ok(chain.apply(&[device.upload(cells, &[cells.len()])?.view()])?.to_vec()?)
}

fn real(value: Scalar) -> f64 {
    match value {
        Scalar::Int(value) => value as f64,
        Scalar::Float(value) => value,
        _ => unreachable!(),
    }
}

fn element_wise_steps_are_right_in_every_type(device: &Device) -> Outcome {
    let (mut runner, a, b) = (runner(0, 0), Chain::input(0), Chain::input(1));
    // Long rows take the tuned kernel, and short ones that are broadcast the general one.
    for (&dtype, shapes) in DType::ALL.iter().flat_map(|dtype| [[&[4200][..]; 2], [&[50, 3], &[3]]].map(|s| (dtype, s)))
    {
        let mut draw = |shape: &[usize]| -> Outcome<_> {
            let (data, placement) = (arrays::data(), arrays::placement()).new_tree(&mut runner).unwrap().current();
            let mut cells = data.cells(shape, dtype);
            cells.values[1] = with_dtype!(dtype, T => T::LOWEST.into());
            Ok((Placed::new(device, &placement, shape, dtype, &cells.values)?, cells.values))
        };
        let ((left, lefts), (right, rights)) = (draw(shapes[0])?, draw(shapes[1])?);
        let (low, high): (i128, i128) = with_dtype!(dtype, T => (T::LOWEST.cast(), T::HIGHEST.cast()));
        let root = |x: f64, dtype| if dtype == DType::F32 { f64::from((x as f32).sqrt()) } else { x.sqrt() };
        type Rule<'a, T> = &'a dyn Fn(T, T) -> T;
        let steps: [(Chain, Rule<i128>, Rule<f64>); 5] = [
            (a.minimum(&b), &i128::min, &|x, y| if x.total_cmp(&y).is_le() { x } else { y }),
            (a.maximum(&b), &i128::max, &|x, y| if x.total_cmp(&y).is_ge() { x } else { y }),
            (a.saturating_sub(&b), &|x, y| (x - y).clamp(low, high), &|x, y| x - y),
            (a.abs(), &|x, _| x.abs().min(high), &|x, _| x.abs()),
            (a.clip(-5, 20), &|x, _| x.clamp(-5, 20), &|x, _| x.clamp(-5.0, 20.0)),
        ];
        let pairs = || lefts.iter().copied().zip(rights.iter().copied().cycle());
        let run = |chain: &Chain| Cells::download(chain.apply(&[left.view(), right.view()])?.view());
        for (index, (chain, of_integers, of_floats)) in steps.iter().enumerate() {
            let cell = |pair| match pair {
                (Scalar::Int(x), Scalar::Int(y)) => Scalar::Int(of_integers(x, y)),
                (x, y) if real(x).is_nan() || (index < 3 && real(y).is_nan()) => f64::NAN.into(),
                (x, y) if dtype == DType::F32 => (of_floats(real(x), real(y)) as f32).into(),
                (x, y) => of_floats(real(x), real(y)).into(),
            };
            let right = Cells { shape: shapes[0].into(), dtype, values: pairs().map(cell).collect() };
            run(chain)?.expect_same(&right, &format!("the definition of {chain:?} in {dtype}"))?;
        }
        let (roots, lengths) = (run(&a.sqrt())?, run(&a.hypot(&b))?);
        let values = lefts.iter().map(|&x| root(real(x), roots.dtype).into()).collect();
        roots.expect_same(&Cells { values, ..roots.clone() }, "the root")?;
        assert_eq!(lengths.dtype, if dtype.bytes() <= 2 || dtype == DType::F32 { DType::F32 } else { DType::F64 });
        for ((x, y), &got) in pairs().zip(&lengths.values) {
            expect_length(real(x), real(y), real(got), lengths.dtype);
        }
    }
    Ok(())
}

/// To within 1.25 units in the last place, and the one of the host's own function.
fn expect_length(x: f64, y: f64, got: f64, dtype: DType) {
    let right = if x.is_nan() || y.is_nan() { f64::NAN } else { x.hypot(y) };
    let (rounded, bound) = match dtype {
        DType::F32 => (f64::from(right as f32), 1.25 * f64::from((right as f32).next_up() - right as f32)),
        _ => (right, 2.25 * (right.next_up() - right)),
    };
    assert!(got == rounded || (got - right).abs() <= bound || (got.is_nan() && right.is_nan()), "{x} {y} {got}");
}

fn two_element_wise_steps_in_one_launch_give_the_bits_of_two(device: &Device) -> Outcome {
    let (mut runner, [a, b, c], cpu) = (runner(0, 0), [0, 1, 2].map(Chain::input), Device::cpu());
    let sum = &a + &b;
    for (number, &dtype) in DType::ALL.iter().enumerate() {
        let mut chains = vec![
            (c.minimum(a.maximum(&b)), 1),
            ((&a * &b).saturating_sub(&c), 1),
            (&c - (&a + 3), 1),
            ((&a - &b).abs().clip(2, 90), 2),
            // The sum is read twice, so it is stored.
            (sum.minimum(&c) * &sum, 2),
        ];
        if dtype.is_float() {
            chains.extend([((&a / &b).sqrt(), 1), (&c / a.hypot(&b), 1)]);
        }
        // Whole tiles, a partial one, and for every other type a start that is not aligned.
        let (len, start) = (17_003, number % 2);
        let cells = [(); 3].map(|()| arrays::data().new_tree(&mut runner).unwrap().current().cells(&[len], dtype));
        for (index, (chain, launches)) in chains.iter().enumerate() {
            let run = |device: &Device| -> Outcome<_> {
                let arrays = cells.iter().map(|cells| cells.upload(device)).collect::<Outcome<Vec<_>>>()?;
                let inputs =
                    arrays.iter().map(|array| array.view().slice(0, start..len)).collect::<Result<Vec<_>, _>>()?;
                let mut output = device.zeros(&[len - start], dtype)?;
                let mut plan = chain.prepare(&inputs, &output)?;
                assert!(plan.kernels().len() != 1 || plan.workspace_bytes() == 0, "chain {index} has a workspace");
                plan.run(&inputs, &mut output)?;
                Ok((plan.finish()?, plan.kernels().len(), Cells::download(output.view())?))
            };
            let ((report, kernels, found), (cpu_report, _, expected)) = (run(device)?, run(&cpu)?);
            assert!(kernels == *launches || device.to_string() == "cpu", "chain {index} of {dtype} takes {kernels}");
            assert_eq!(report, cpu_report, "chain {index} of {dtype}");
            found.expect_same(&expected, &format!("the CPU's, in chain {index}"))?;
        }
    }
    Ok(())
}

fn hypot_neither_overflows_nor_vanishes(device: &Device) -> Outcome {
    let mut rng = arrays::rng(crate::seed());
    for (dtype, exponents) in [(DType::F32, -149..128), (DType::F64, -1074..1024)] {
        let mut pairs = Vec::new();
        for exponent in exponents {
            let mut near = |gap| rng.random_range(-2.0..2.0) * 2f64.powf(f64::from(exponent - gap));
            pairs.extend([[near(0), near(0)], [near(0), near(12)], [near(30), near(0)], [near(0), 0.0]]);
        }
        let side = |i: usize| {
            Cells { shape: vec![pairs.len()], dtype, values: pairs.iter().map(|pair| pair[i].into()).collect() }
                .upload(device)
        };
        let (left, right) = (side(0)?, side(1)?);
        let length =
            |a, b| Cells::download(Chain::input(a).hypot(Chain::input(b)).apply(&[left.view(), right.view()])?.view());
        let (lengths, xs, ys) = (length(0, 1)?, Cells::download(left.view())?, Cells::download(right.view())?);
        lengths.expect_same(&length(1, 0)?, "the swapped operands")?;
        for ((&x, &y), &got) in xs.values.iter().zip(&ys.values).zip(&lengths.values) {
            expect_length(real(x), real(y), real(got), dtype);
        }
    }
    Ok(())
}

fn results_are_fitted_after_the_step(device: &Device) -> Outcome {
    let (cells, x) = ([-300i16, -2, 9, 400], Chain::input(0));
    let bytes = |chain: Chain| line::<_, u8>(device, chain.dtype(DType::U8), &cells);
    assert_eq!(bytes(x.clone())?, [0, 0, 9, 255]);
    assert_eq!(bytes(x.abs())?, [255, 2, 9, 255]);
    assert_eq!(bytes(x.clip(1, 200))?, [1, 1, 9, 200]);
    assert_eq!(bytes(x.minimum(255))?, [0, 0, 9, 255]);
    assert_eq!(bytes(x.saturating_sub(-5))?, [0, 3, 14, 255]);
    assert_eq!(bytes(x.abs().sqrt())?, [17, 1, 3, 20]);
    assert_eq!(bytes(&x * 0.5)?, [0, 0, 4, 200]);
    assert_eq!(line::<_, f32>(device, (&x - x.minimum(1.7e9)).dtype(DType::F32), &[1.7e9 + 5.0])?, [5.0]);
    assert_eq!(line::<_, i64>(device, x.nodata(-1).maximum(x.nodata(-1.0)), &[i64::MAX - 1, -1])?, [i64::MAX - 1, -1]);
    for (cell, right) in [(300i32, 255u8), (-1, 0), (7, 7)] {
        let single = x.nodata(7).dtype(DType::U8).apply(&[device.upload(&[cell], &[])?.view()])?;
        assert_eq!(single.to_vec::<u8>()?, [right]);
    }
    assert_eq!((&x + 300).output(&[(&[4], DType::U8)])?, (vec![4], DType::U8));
    // Arithmetic's own type converts the operands, as it does outside a chain.
    assert_eq!(line::<_, u8>(device, x.combine(Arithmetic::mul().dtype(DType::U8), 0.5), &[1.6f32])?, [0]);
    assert_eq!(line::<_, u8>(device, x.clip(f64::NEG_INFINITY, 1000), &[0u8, 255])?, [0, 255]);
    assert_eq!(line::<_, f64>(device, x.clip(0.5, 9), &[0u8, 255])?, [0.5, 9.0]);
    assert_eq!(line::<_, u64>(device, x.abs().dtype(DType::U64), &[1 - i64::MAX])?, [i64::MAX as u64 - 1]);
    Ok(())
}

fn a_chain_rounds_once_and_keeps_missing_cells_apart(device: &Device) -> Outcome {
    let (cells, x) = ([0u8, 1, 0, 1, 8], Chain::input(0));
    let mean = x.then(Filter::mean(2));
    assert_eq!(line::<_, u8>(device, &mean * 2, &cells)?, [0, 1, 1, 1, 9]);
    assert_eq!(line::<_, u8>(device, mean.dtype(DType::U8) * 2, &cells)?, [0, 0, 0, 0, 8]);
    // A difference that is not yet rounded saturates all the same.
    assert_eq!(line::<_, u8>(device, mean.saturating_sub(&x) * 2 + 10, &cells)?, [10, 10, 11, 10, 10]);
    // The sum's 1 is not missing, and the input's is.
    assert_eq!(line::<_, u8>(device, x.nodata(1) + 1 + 2, &cells)?, [3, 1, 3, 1, 11]);
    assert_eq!(line::<_, u8>(device, x.then(Filter::max(1).nodata(8)) + &x, &cells)?, [0, 2, 0, 2, 8]);
    Ok(())
}

fn arrays_take_turns_in_the_workspace(device: &Device) -> Outcome {
    let (input, output) = (device.zeros(&[64, 64], DType::F32)?, device.zeros(&[64, 64], DType::F32)?);
    let arrays =
        |chain: &Chain| Ok::<_, rustencil::Error>(chain.prepare(&[input.view()], &output)?.workspace_bytes() >> 14);
    let steps = |count| (0..count).fold(Chain::input(0), |chain, _| chain.then(Filter::max(3)));
    assert_eq!([arrays(&steps(1))?, arrays(&steps(2))?, arrays(&steps(3))?, arrays(&steps(30))?], [0, 1, 2, 2]);
    // A result that is used twice is computed once.
    let doubled = (0..40).fold(Chain::input(0), |chain, _| &chain + &chain);
    assert_eq!((arrays(&doubled)?, line::<_, f32>(device, doubled, &[1f32])?), (2, vec![2f32.powi(40)]));
    Ok(())
}

fn a_very_long_chain_runs(device: &Device) -> Outcome {
    let steps = if device.to_string() == "cpu" { 100_000 } else { 300 };
    let chain = (0..steps).fold(Chain::input(0), |chain, _| chain + 1);
    assert_eq!(line::<_, i32>(device, chain, &[5])?, [5 + steps]);
    Ok(())
}

fn the_halo_adds_up(_: &Device) -> Outcome {
    let (image, row) = (Chain::input(0), Chain::input(1));
    let chain = image.then(Filter::mean([3, 4])).then(Filter::max(3).origin([1, 0])) + row.then(Filter::gaussian(1.0));
    let checked = chain.check(&[(&[50, 60], DType::U8), (&[60], DType::F64), (&[7], DType::U8)])?;
    assert_eq!((checked.shape(), checked.dtype(), checked.halo()), (&[50, 60][..], DType::F64, vec![[3, 1], [4, 4]]));
    let [image, row, unused] = checked.needs(&[10..12, 20..21])?.try_into().unwrap();
    assert_eq!((image, &row[0], &unused[0]), (vec![7..13, 17..23], &(16..25), &(0..0)));
    let wrapped = Chain::from(Filter::tophat(3).mode(Mode::Wrap)).check(&[(&[50, 1], DType::U8)])?;
    assert_eq!(wrapped.needs(&[0..5, 0..1])?, [[-2..7, 0..1]]);
    Ok(())
}

fn mistakes_are_refused(device: &Device) -> Outcome {
    let (image, x) = (device.zeros(&[4, 5], DType::U8)?, Chain::input(0));
    let cropped = x.then(Filter::max(3).mode(Mode::Valid));
    for (chain, cause) in [
        (&x + Chain::input(1), "uses input 1, counted from 0, and was given 1 arrays"),
        (&x - &cropped, "do not broadcast"),
        (x.clip(3, 2), "3 to 2; give its lower end first"),
        (x.clip(300, 400), "operand 300 is outside u8's range"),
        (x.maximum(f64::NAN), "cannot be compared with NaN"),
        (x.then(Filter::mean(0)).abs(), "size [0, 0] is empty"),
    ] {
        let message = chain.apply(&[image.view()]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let refusal = |result: rustencil::Result<rustencil::Plan>| result.unwrap_err().to_string();
    assert!(refusal(cropped.prepare(&[image.view()], &image)).contains("but the result has [2, 3]"));
    assert!(refusal(x.abs().dtype(DType::F32).prepare(&[image.view()], &image)).contains("dtype is f32"));
    let checked = cropped.check(&[(&[40, 50], DType::U8)])?;
    assert!(
        refusal(checked.prepare_part(&[0..4, 0..5], &[image.view()], &image))
            .contains("input 0 holds u8 of shape [4, 5]")
    );
    assert!(refusal(checked.prepare_part(&[0..4, 0..49], &[image.view()], &image)).contains("whose shape is [38, 48]"));
    Ok(())
}
