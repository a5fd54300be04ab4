//! A rule as a filter, against the library's own filter with the same weights. All sums are exact.

mod common;

use check_rules::{Divide, Local, Skewed, Wide, skewed_weight};
use checks::Kernels;
use common::{gpu, noise};
use rustencil::*;
use rustencil_link as _;
use std::array::from_fn;

const MODES: [Mode; 6] = [Mode::Reflect, Mode::Mirror, Mode::Nearest, Mode::Wrap, Mode::Constant, Mode::Valid];

fn engines() -> impl Iterator<Item = Device> {
    [Device::cpu(), Device::emulator()].into_iter().chain(gpu())
}

/// The rule, and the weights that do the same.
fn twins<const AXES: usize>() -> [Filter; 2]
where
    Kernels: Compiled<Skewed, AXES>,
{
    let offset = |number: i32| from_fn::<_, AXES, _>(|axis| number / 3i32.pow((AXES - 1 - axis) as u32) % 3 - 1);
    let weights = Vec::from_iter((0..3i32.pow(AXES as u32)).map(|number| f64::from(skewed_weight(offset(number)))));
    [Stencil::<_, AXES>::new(Kernels, Skewed).filter(), Filter::correlate(Weights::new(weights, &[3; AXES]))]
}

fn bytes(device: &Device, shape: &[usize]) -> Result<Array> {
    device.upload(&Vec::from_iter((0..shape.iter().product()).map(|at| noise(1, [at, 2]) as u8)), shape)
}

#[test]
fn any_axes_modes_origins_and_layouts() -> Result<()> {
    let cases: [(_, &[usize], &[isize]); 8] = [
        (twins::<1>(), &[2101], &[0]),
        (twins::<1>(), &[14, 5], &[0]),
        (twins::<2>(), &[1, 2], &[0, 1]),
        (twins::<2>(), &[13, 41], &[0, 1]),
        (twins::<2>(), &[13, 11, 3], &[1, 0]),
        (twins::<2>(), &[0, 4], &[0, 1]),
        (twins::<3>(), &[11, 5, 9], &[0, 1, 2]),
        (twins::<3>(), &[4, 2, 10, 3, 5], &[2, -1, 0]),
    ];
    for device in engines() {
        for (number, (twins, shape, axes)) in cases.iter().enumerate() {
            let cells = Arithmetic::add().dtype(DType::F32).apply(&bytes(&device, shape)?, 0)?;
            let last = shape.len() - 1;
            for (turn, input) in
                [cells.view(), cells.view().slice(last, 1..shape[last])?].into_iter().cycle().take(12).enumerate()
            {
                let modes = Vec::from_iter((0..axes.len()).map(|axis| MODES[(turn / 2 + axis * number) % 6]));
                let origin = if modes.contains(&Mode::Valid) { 0 } else { turn as isize % 3 - 1 };
                let [found, expected] = twins
                    .clone()
                    .map(|filter| filter.axes(axes.to_vec()).mode(modes.clone()).cval(7).origin(origin).apply(input));
                let (found, expected) = (found?, expected?);
                assert_eq!(found.shape(), expected.shape());
                assert!(
                    found.to_vec::<f32>()? == expected.to_vec::<f32>()?,
                    "{shape:?}, {modes:?}, turn {turn} on {device}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn other_types_missing_cells_chains_and_tiles() -> Result<()> {
    let host = Device::cpu();
    let chain = |filter: Filter| {
        let filtered = Chain::input(0).then(Filter::max(3)).then(filter.mode(Mode::Wrap).axes([1, 2]));
        (filtered - Chain::input(0)).dtype(DType::I16)
    };
    for device in engines() {
        let (image, twins) = (bytes(&device, &[3, 50, 40])?, twins::<2>());
        let [found, expected] =
            twins.clone().map(|filter| filter.axes([1, 2]).nodata(9).dtype(DType::U16).apply(&image));
        let found = found?.to_vec::<u16>()?;
        assert!(found.contains(&9) && found == expected?.to_vec::<u16>()?, "on {device}");

        let [rule, weights] = twins.map(chain);
        let expected = weights.apply(&[image.view()])?.to_vec::<i16>()?;
        assert!(rule.apply(&[image.view()])?.to_vec::<i16>()? == expected, "on {device}");
        let (image, mut tiled) = (bytes(&host, image.shape())?, host.zeros(image.shape(), DType::I16)?);
        Tiles::new(&device).memory_limit(24_000).apply_chain_into(&rule, &[image.view()], &mut tiled)?;
        assert!(tiled.to_vec::<i16>()? == expected, "in tiles on {device}");
    }
    Ok(())
}

#[test]
fn a_part_sees_positions_in_the_whole_array() -> Result<()> {
    for device in engines() {
        let part = Part::new(&[9, 50], &[4, 20], &[5..6, 21..24]);
        let found = Stencil::new(Kernels, Local).filter().part(part).apply(&device.zeros(&[3, 6], DType::I8)?)?;
        assert_eq!(found.to_vec::<i8>()?, [21, 22, 23]);
    }
    Ok(())
}

#[test]
fn what_a_rule_cannot_do_is_refused() -> Result<()> {
    let divide = Stencil::new(Kernels, Divide).filter();
    for device in [Device::cpu(), Device::emulator()] {
        let image = device.zeros(&[4, 5], DType::U32)?;
        for (filter, words) in [
            (divide.clone(), "a rule panicked: attempt to divide by zero"),
            (divide.clone().axes(0), "the rule is for 2 axes, but the window spans 1"),
            (divide.clone().mode(Mode::Shrink), "refuses mode shrink"),
            (divide.clone().nan(Nan::Keep), "refuses nan omit and keep"),
            (divide.clone().nodata(0), "a rule of u32 has no NaN"),
            (divide.clone().mode(Mode::Constant).cval(-1), "cval -1 is not a value of the rule's type, u32"),
        ] {
            let error = filter.apply(&image).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
    }
    Ok(())
}

#[test]
fn a_chain_keeps_every_bit_of_a_rule_of_integers() -> Result<()> {
    let (host, wide) = (Device::cpu(), Stencil::<_, 1>::new(Kernels, Wide).filter());
    let cells = host.upload(&[(1i64 << 60) + 256; 3], &[3])?;
    let blurred = Chain::input(0).then(Filter::gaussian(1.0));
    // The rule doubles a uniform line. Adding 1 between two of them leaves numbers that no float holds.
    let rounded = blurred.apply(&[cells.view()])?.to_vec::<i64>()?[1];
    let found = (blurred.then(wide.clone()) + 1).then(wide.clone()).apply(&[cells.view()])?;
    assert_eq!(found.to_vec::<i64>()?[1], 4 * rounded + 2);
    let with_gaps = Chain::input(0).then(Filter::mean(3).nodata(9)).then(wide);
    assert!(with_gaps.apply(&[cells.view()]).unwrap_err().to_string().contains("refuses nodata"));
    Ok(())
}
