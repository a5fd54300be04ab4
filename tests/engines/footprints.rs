//! Draws ranks and extremes over footprints at the sizes of their own kernels, and checks how those are planned.

use crate::arrays::{self, Cells};
use crate::ordinary::H100;
use crate::requests::{self, FilterCase, Geometry, Kind, Outline};
use crate::{Outcome, Test, one_case_in, property, seed, tests};
use proptest::prelude::*;
use proptest::sample::select;
use rustencil::{DType, Device, Filter, Limits, Mode, Scalar, Window};

pub const TESTS: &[Test] = tests![
    small_ranks,
    square_medians,
    large_ranks,
    long_ranks,
    extremes,
    masks_as_bits,
    masks_as_bytes,
    extremes_with_heights,
    ranks_of_ordered_and_equal_cells,
    the_largest_windows,
    a_rank_with_no_workspace_is_the_same,
];
pub const PLANNED: &[Test] = tests![
    long_jobs_are_split_into_launches,
    sorted_cells_take_a_bounded_workspace,
    ranks_are_tuned_up_to_the_documented_sizes
];

const RANKS: &[Kind] = &[Kind::Median, Kind::Median, Kind::Percentile, Kind::Outliers];
const OUTLINES: &[Outline] = &[Outline::Box, Outline::Ellipsoid, Outline::Mask];

/// An array with a window over all of its axes. Each has a range of lengths, and one of sizes.
fn spanned(axes: &[[std::ops::Range<usize>; 2]]) -> impl Strategy<Value = Geometry> + use<> {
    let (lens, sizes): (Vec<_>, Vec<_>) = axes.iter().cloned().map(|[len, size]| (len, size)).unzip();
    (lens, sizes).prop_map(|(shape, sizes)| (shape, sizes.into_iter().enumerate().collect()))
}

/// Sometimes in a batch, and sometimes with channels.
fn among_others(geometry: impl Strategy<Value = Geometry>) -> impl Strategy<Value = Geometry> {
    (geometry, 0..6).prop_map(|((shape, window), others)| match others {
        0 => ([&[2], &shape[..]].concat(), window.into_iter().map(|(axis, size)| (axis + 1, size)).collect()),
        1 => ([&shape[..], &[3]].concat(), window),
        _ => (shape, window),
    })
}

fn small() -> impl Strategy<Value = FilterCase> {
    let geometry = prop_oneof![
        spanned(&[[1..5000, 1..51]]),
        (1..90usize, 1..90usize, 2..51usize).prop_map(|(len, lines, size)| (vec![len, lines], vec![(0, size)])),
        spanned(&[[1..50, 2..9], [1..150, 2..9]]),
        spanned(&[[1..12, 2..5], [1..20, 2..5], [1..40, 2..5]]),
    ];
    requests::of(select(RANKS), select(OUTLINES), among_others(geometry))
}

/// Some are large enough for a tile that crosses no edge.
fn square() -> impl Strategy<Value = FilterCase> {
    let geometry = (4..80usize, 24..300usize, select(&[3, 5, 7][..]))
        .prop_map(|(rows, columns, side)| (vec![rows, columns], vec![(0, side), (1, side)]));
    requests::of(select(RANKS), Just(Outline::Box), among_others(geometry))
}

fn large() -> impl Strategy<Value = FilterCase> {
    let geometry = prop_oneof![
        spanned(&[[1..3000, 50..3000]]),
        (1..200usize, 1..20usize, 50..300usize).prop_map(|(len, lines, size)| (vec![len, lines], vec![(0, size)])),
        spanned(&[[1..40, 5..40], [1..70, 5..40]]),
        spanned(&[[1..10, 3..10], [1..12, 3..10], [1..36, 3..10]]),
    ];
    requests::of(select(RANKS), select(OUTLINES), among_others(geometry))
}

fn long() -> impl Strategy<Value = FilterCase> {
    requests::of(select(RANKS), Just(Outline::Box), among_others(spanned(&[[1..2500, 10_000..12_000]])))
}

fn extreme() -> impl Strategy<Value = FilterCase> {
    let geometry = prop_oneof![
        2 => spanned(&[[1..80, 2..40], [24..150, 2..40]]),
        1 => spanned(&[[1..70, 40..140], [24..50, 40..140]]),
        2 => spanned(&[[1..10, 2..12], [1..40, 2..12], [24..40, 2..12]]),
        1 => spanned(&[[3..10, 2..4], [3..40, 2..5], [24..40, 2..4]]),
    ];
    let outlines = select(&[Outline::Ellipsoid, Outline::Ellipsoid, Outline::Mask][..]);
    requests::of(select(&[Kind::Min, Kind::Max][..]), outlines, among_others(geometry))
}

fn small_mask() -> impl Strategy<Value = FilterCase> {
    let geometry = prop_oneof![
        spanned(&[[1..12, 2..7], [200..700, 2..7]]),
        spanned(&[[1..5, 2..4], [1..6, 2..4], [200..260, 2..4]]),
    ];
    let outlines = select(&[Outline::Ellipsoid, Outline::Mask][..]);
    let extremes = requests::of(select(&[Kind::Min, Kind::Max][..]), outlines, among_others(geometry));
    extremes.prop_map(|case| case.of_mask().plain())
}

fn with_heights() -> impl Strategy<Value = FilterCase> {
    let geometry = prop_oneof![
        spanned(&[[1..300, 1..40]]),
        spanned(&[[1..50, 1..20], [1..150, 1..20]]),
        spanned(&[[1..8, 1..5], [1..20, 1..5], [1..40, 1..5]]),
    ];
    requests::of(Just(Kind::Raised), Just(Outline::Mask), among_others(geometry))
}

/// Cases for the kernels that requests of ordinary sizes do not reach. The arrays are tiny, since the windows are vast.
pub fn rare() -> impl Strategy<Value = FilterCase> {
    let (sorted, bisected) =
        (spanned(&[[1..9, 82..92], [1..9, 82..92]]), spanned(&[[1..3, 230..232], [1..3, 230..232]]));
    let vast = requests::of(select(RANKS), Just(Outline::Box), prop_oneof![sorted, bisected]);
    let masks = prop_oneof![extreme().prop_map(FilterCase::of_mask), small_mask()];
    prop_oneof![vast, long(), masks, with_heights(), square(), extreme().prop_map(FilterCase::plain)]
}

/// Ranks whose sorted cells do not fit in registers on an H100.
pub fn longest_sorted() -> impl Strategy<Value = FilterCase> {
    requests::of(select(RANKS), Just(Outline::Box), spanned(&[[2..9, 150..170], [2..9, 150..170]]))
}

fn run(cases: u32, strategy: impl Strategy<Value = FilterCase>, device: &Device) -> Outcome {
    property(cases.div_ceil(one_case_in(device) as u32), 0, strategy, device)
}

fn small_ranks(device: &Device) -> Outcome {
    run(150, small(), device)
}

fn square_medians(device: &Device) -> Outcome {
    run(200, square(), device)
}

fn large_ranks(device: &Device) -> Outcome {
    run(60, large(), device)
}

fn long_ranks(device: &Device) -> Outcome {
    run(10, long(), device)
}

fn extremes(device: &Device) -> Outcome {
    run(80, extreme(), device)
}

fn masks_as_bits(device: &Device) -> Outcome {
    run(40, extreme().prop_map(FilterCase::of_mask), device)
}

fn masks_as_bytes(device: &Device) -> Outcome {
    run(200, small_mask(), device)
}

fn extremes_with_heights(device: &Device) -> Outcome {
    run(100, with_heights(), device)
}

/// Compares a filter with the CPU engine, and returns the names of its kernels.
fn same_as_cpu(filter: &Filter, cells: &Cells, device: &Device) -> Outcome<Vec<&'static str>> {
    let input = cells.upload(device)?;
    let output = filter.apply(&input)?;
    let right = filter.apply(&cells.upload(&Device::cpu())?)?;
    Cells::download(output.view())?.expect_same(&Cells::download(right.view())?, "the CPU's")?;
    Ok(filter.prepare(&input, &output)?.kernels())
}

fn cells(shape: &[usize], dtype: DType, cell: impl FnMut(usize) -> Scalar) -> Cells {
    Cells { shape: shape.into(), dtype, values: (0..shape.iter().product()).map(cell).collect() }
}

fn ranks_of_ordered_and_equal_cells(device: &Device) -> Outcome {
    let ends = |at: usize| if at % 7 < 3 { i32::MIN } else { i32::MAX };
    let patterns: [&dyn Fn(usize) -> i32; 4] = [&|_| i32::MAX, &|at| at as i32, &|at| -(at as i32), &ends];
    for pattern in patterns {
        let image = cells(&[33, 40], DType::I32, |at| pattern(at).into());
        for (side, q) in [(3, 50.0), (4, 0.0), (5, 100.0), (12, 0.0), (13, 50.0), (13, 100.0)] {
            same_as_cpu(&Filter::percentile(side, q), &image, device)?;
        }
        same_as_cpu(&Filter::min(Window::ellipsoid(9)), &image, device)?;
    }
    // Unsigned cells take the keys of signed ones.
    for (dtype, top, keys) in [(DType::U32, u32::MAX.into(), "_i32"), (DType::U64, u64::MAX, "_i64")] {
        let image = cells(&[33, 40], dtype, |at| [0, 1, top / 2, top / 2 + 1, top - 1, top][at * at / 7 % 6].into());
        let disks =
            [3, 9].map(Window::ellipsoid).into_iter().flat_map(|disk| [Filter::min(disk.clone()), Filter::max(disk)]);
        for filter in disks.chain([3, 4, 13].map(|side| Filter::percentile(side, 50.0))) {
            let kernels = same_as_cpu(&filter.mode(Mode::Constant).cval(top - 1), &image, device)?;
            assert!(kernels[0].ends_with(keys), "{kernels:?}");
        }
    }
    Ok(())
}

fn the_largest_windows(device: &Device) -> Outcome {
    let roomy = Device::emulator_with(Limits { multiprocessors: 1, ..H100 });
    let (device, mut rng) = (if device.gpu().is_some() { device } else { &roomy }, arrays::rng(seed()));
    let mut noise = |shape: &[usize]| cells(shape, DType::U16, |_| rng.random::<u16>().into());
    let jobs = [
        (Filter::median(201), noise(&[30, 40]), "long_sort_max_i32"),
        (Filter::median(21), noise(&[8, 9, 16]), "long_sort_max_i32"),
        // The line takes two matrices, of which the second is shorter.
        (Filter::median(100_001).mode(Mode::Wrap), noise(&[100_003]), "wavelet_keys_max_i32"),
        (Filter::max(Window::ellipsoid(201)), noise(&[130, 140]), "runs_max_i32"),
    ];
    for (filter, cells, kernel) in jobs {
        let kernels = same_as_cpu(&filter, &cells, device)?;
        // A GPU may have less shared memory than these need.
        assert!(kernels[0] == kernel || device.gpu().is_some(), "{kernels:?}");
    }
    Ok(())
}

/// Released programs may run a rank with no workspace.
fn a_rank_with_no_workspace_is_the_same(device: &Device) -> Outcome {
    let mut rng = arrays::rng(seed());
    let input = cells(&[20, 30], DType::U8, |_| u8::from(rng.random_bool(0.4)).into()).upload(device)?;
    for filter in [Filter::median(9), Filter::max(Window::ellipsoid(9)).of_mask(true)] {
        let mut output = device.zeros(&[20, 30], DType::U8)?;
        let plan = filter.prepare_without_workspace(&input, &output)?;
        assert!(plan.workspace_bytes() > 0);
        plan.run_with(&[input.view()], &mut output, None)?;
        assert_eq!(output.to_vec::<u8>()?, filter.apply(&input)?.to_vec::<u8>()?);
    }
    Ok(())
}

fn planned(filter: Filter, side: usize, device: &Device) -> Outcome<rustencil::Plan> {
    let cell = device.zeros(&[1], DType::F32)?;
    // SAFETY: preparing looks only at the layouts.
    let view = unsafe {
        rustencil::View::from_raw_parts(
            device,
            cell.view().as_ptr().cast(),
            DType::F32,
            &[side; 2],
            &[side as isize, 1],
        )?
    };
    Ok(filter.prepare_without_workspace(view, view)?)
}

fn long_jobs_are_split_into_launches(device: &Device) -> Outcome {
    let filters = [
        (Filter::median(6), "network_max_f32"),
        (Filter::max(Window::ellipsoid(201)), "runs_max_f32"),
        (Filter::median(301), "rank_max_f32"),
    ];
    for (filter, name) in filters {
        let (short, long) =
            (planned(filter.clone(), 64, device)?.kernels(), planned(filter, 100_000, device)?.kernels());
        assert_eq!(short, [name]);
        assert!(long.len() > 4 && long.iter().all(|&kernel| kernel == name), "{} launches of {}", long.len(), long[0]);
    }
    Ok(())
}

fn sorted_cells_take_a_bounded_workspace(device: &Device) -> Outcome {
    for filter in [Filter::median(51), Filter::median(201), Filter::median(100_001).axes(1)] {
        assert!(planned(filter, 40_000, device)?.workspace_bytes() <= 300 << 20);
    }
    // A long window down a few columns takes the matrices too, by way of a copy.
    let (input, output) = (device.zeros(&[300_000, 4], DType::U64)?, device.zeros(&[300_000, 4], DType::U64)?);
    let plan = Filter::median(50_001).axes(0).prepare_without_workspace(&input, &output)?;
    assert!(plan.kernels().contains(&"wavelet_keys_max_i64") && plan.workspace_bytes() <= 300 << 20, "{plan:?}");
    Ok(())
}

fn ranks_are_tuned_up_to_the_documented_sizes(h100: &Device) -> Outcome {
    let largest = |device: &Device, shape: &[usize]| -> Outcome<usize> {
        let array = device.zeros(shape, DType::F32)?;
        let is_tuned = |side: &usize| {
            let plan = Filter::median(*side).prepare_without_workspace(&array, &array).unwrap();
            plan.explain().iter().all(|kernel| kernel.general_because().is_none())
        };
        Ok((1..).take_while(is_tuned).count())
    };
    let (turing, image, volume) = (Device::emulator(), [300, 300], [40, 40, 40]);
    assert_eq!(
        [largest(h100, &image)?, largest(h100, &volume)?, largest(&turing, &image)?, largest(&turing, &volume)?],
        [201, 28, 92, 15]
    );
    Ok(())
}
