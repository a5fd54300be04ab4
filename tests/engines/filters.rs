//! Random filters. Each must match the reference, match the CPU engine to the bit, and give the same bits in parts.

use crate::arrays::{self, Cells, Data, NODATA, Placed, Placement, expect_right, verdict};
use crate::{Case, Outcome};
use proptest::prelude::*;
use proptest::sample::select;
use rustencil::reference::{FilterReference, Reference};
use rustencil::{Align, DType, Device, Filter, Mode, Nan, Part, Report, Scalar, Weights};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Sum,
    Mean,
    Correlate,
    Convolve,
}

/// One axis of the window.
#[derive(Clone, Debug)]
struct Span {
    axis: usize,
    size: usize,
    mode: Mode,
    /// Picks one of the origins that the size allows.
    shift: Option<usize>,
}

#[derive(Clone, Debug)]
struct Options {
    dtype: Option<DType>,
    cval: Scalar,
    nan: Nan,
    min_count: Option<u64>,
    nodata: bool,
    trailing: bool,
}

#[derive(Clone, Debug)]
pub struct FilterCase {
    kind: Kind,
    shape: Vec<usize>,
    spans: Vec<Span>,
    dtype: DType,
    options: Options,
    data: Data,
    placements: [Placement; 2],
    /// For the weights and the part.
    seed: u64,
}

/// Lengths around the edges of vectors, chunks, warps and tiles.
fn ragged() -> impl Strategy<Value = usize> {
    let edges = &[48, 256, 512, 1024, 17 * 120, 2048, 17 * 128, 4096][..];
    prop_oneof![1 => 0..70usize, 3 => (select(edges), 0..9usize).prop_map(|(edge, step)| edge + step - 4), 1 => 70..9000usize]
}

/// Sizes on both sides of every change of method.
fn size() -> impl Strategy<Value = usize> {
    prop_oneof![8 => 1..10usize, 3 => 10..33usize, 3 => 31..54usize, 3 => 54..700usize, 1 => 2190..2230usize, 2 => 700..6000usize]
}

/// A shape, and each window axis with its size.
fn geometry() -> impl Strategy<Value = (Vec<usize>, Vec<(usize, usize)>)> {
    let any_axes = |lens, rank, sizes| {
        (prop::collection::vec(lens, rank), prop::collection::vec(sizes, 3)).prop_flat_map(
            |(shape, sizes): (Vec<usize>, Vec<usize>)| {
                let axes = prop::sample::subsequence((0..shape.len()).collect::<Vec<_>>(), 1..=shape.len().min(3))
                    .prop_shuffle();
                axes.prop_map(move |axes| (shape.clone(), axes.into_iter().zip(sizes.clone()).collect()))
            },
        )
    };
    prop_oneof![
        12 => (ragged(), size()).prop_map(|(len, size)| (vec![len], vec![(0, size)])),
        1 => (0..3000usize, 37_000..42_000usize).prop_map(|(len, size)| (vec![len], vec![(0, size)])),
        3 => (1..4usize, 1..4usize, 40..700usize, size()).prop_map(|(a, b, len, size)| (vec![a, b, len], vec![(2, size)])),
        3 => (1..3usize, 10..900usize, 2..6usize, size()).prop_map(|(a, len, channels, size)| (vec![a, len, channels], vec![(1, size)])),
        3 => any_axes(1..90usize, 2..3, 1..45usize),
        3 => any_axes(0..14usize, 2..5, 1..8usize),
        1 => any_axes(1..4usize, 5..9, 1..5usize),
    ]
}

fn options(input: DType) -> impl Strategy<Value = Options> {
    let dtype = prop_oneof![4 => Just(None), 3 => Just(Some(input)), 2 => arrays::dtype().prop_map(Some)];
    let cvals: Vec<Scalar> =
        vec![0.into(), 3.into(), NODATA.into(), (-300).into(), 2.5.into(), f64::NAN.into(), i64::MAX.into()];
    let nan = select(&[Nan::Propagate, Nan::Propagate, Nan::Omit][..]);
    let flag = || prop::bool::weighted(0.1);
    (dtype, select(cvals), nan, prop::option::weighted(0.2, 0..60u64), flag(), flag()).prop_map(
        |(dtype, cval, nan, min_count, nodata, trailing)| Options { dtype, cval, nan, min_count, nodata, trailing },
    )
}

pub fn case() -> impl Strategy<Value = FilterCase> {
    let kind = select(&[Kind::Sum, Kind::Sum, Kind::Mean, Kind::Mean, Kind::Correlate, Kind::Convolve][..]);
    let edges = prop::collection::vec((select(Mode::ALL), prop::option::of(any::<usize>())), 3);
    let typed = arrays::dtype().prop_flat_map(|dtype| (Just(dtype), options(dtype)));
    let placements = [arrays::placement(), arrays::placement()];
    (kind, geometry(), edges, typed, arrays::data(), placements, any::<u64>()).prop_map(
        |(kind, (shape, window), edges, (dtype, options), data, placements, seed)| {
            let mut spans: Vec<_> = window
                .into_iter()
                .zip(edges)
                .map(|((axis, size), (mode, shift))| Span { axis, size, mode, shift })
                .collect();
            if matches!(kind, Kind::Correlate | Kind::Convolve) {
                spans.truncate(1);
                // Weights cost their number per cell, which the emulator would feel.
                spans[0].size %= 211;
                spans[0].size += usize::from(spans[0].size == 0);
            }
            for span in &mut spans {
                if options.trailing && matches!(span.mode, Mode::Reflect | Mode::Mirror | Mode::Wrap) {
                    span.mode = Mode::Nearest;
                }
                span.shift = span.shift.filter(|_| !options.trailing && span.mode != Mode::Valid);
            }
            FilterCase { kind, shape, spans, dtype, options, data, placements, seed }
        },
    )
}

impl FilterCase {
    fn each<T>(&self, field: impl Fn(&Span) -> T) -> Vec<T> {
        self.spans.iter().map(field).collect()
    }

    fn window_cells(&self) -> usize {
        self.spans.iter().map(|span| span.size).product()
    }

    fn filter(&self) -> Filter {
        let (sizes, options) = (self.each(|span| span.size), &self.options);
        let mut cells = self.window_cells();
        let mut weights = || {
            let mut rng = arrays::rng(self.seed);
            let values: Vec<f64> =
                (0..cells).map(|_| if rng.random_bool(0.2) { 0.0 } else { rng.random_range(-1.0..2.0) }).collect();
            cells = values.iter().filter(|&&weight| weight != 0.0).count();
            Weights::new(values, &sizes)
        };
        let mut filter = match self.kind {
            Kind::Sum => Filter::sum(&sizes[..]),
            Kind::Mean => Filter::mean(&sizes[..]),
            Kind::Correlate => Filter::correlate(weights()),
            Kind::Convolve => Filter::convolve(weights()),
        };
        let origin = |span: &Span| span.shift.map_or(0, |shift| (shift % span.size) as isize - span.size as isize / 2);
        filter = filter
            .axes(self.each(|span| span.axis as isize))
            .mode(self.each(|span| span.mode))
            .origin(self.each(origin));
        filter = filter.cval(options.cval).nan(options.nan).align(if options.trailing {
            Align::Trailing
        } else {
            Align::Center
        });
        filter = options.dtype.into_iter().fold(filter, Filter::dtype);
        filter =
            options.min_count.into_iter().fold(filter, |filter, count| filter.min_count(count % (cells as u64 + 1)));
        if options.nodata { filter.nodata(NODATA) } else { filter }
    }

    fn run(&self, filter: &Filter, cells: &Cells, device: &Device) -> Outcome<(Cells, Result<Report, u64>)> {
        let input = Placed::new(device, &self.placements[0], &cells.shape, cells.dtype, &cells.values)?;
        let (shape, dtype) = filter.output(input.view())?;
        let mut output = Placed::new(device, &self.placements[1], &shape, dtype, &[])?;
        let verdict = verdict(filter.apply_into(input.view(), output.view_mut()))?;
        Ok((output.cells()?, verdict))
    }

    /// Filters a random box of the result from a piece of the input.
    fn check_part(&self, input: &Cells, whole: &Cells, device: &Device) -> Outcome {
        let mut rng = arrays::rng(self.seed);
        let (mut wanted, mut starts, mut lens) = (Vec::new(), Vec::new(), Vec::new());
        for (axis, &len) in whole.shape.iter().enumerate() {
            let start = rng.random_range(0..len);
            let end = rng.random_range(start..len) + 1;
            let span = self.spans.iter().find(|span| span.axis == axis);
            let halo = span.map_or(rng.random_range(0..2), |span| span.size as i64) as isize;
            let (mut low, mut high) = (start as isize - halo, end as isize + halo);
            if span.is_none_or(|span| span.mode != Mode::Wrap) {
                (low, high) = (low.max(0), high.min(input.shape[axis] as isize));
            }
            wanted.push(start..end);
            starts.push(low);
            lens.push((high - low) as usize);
        }
        let (part, _) = self.run(
            &self.filter().part(Part::new(&input.shape, &starts, &wanted)),
            &input.cut(&starts, &lens),
            device,
        )?;
        let corner: Vec<isize> = wanted.iter().map(|range| range.start as isize).collect();
        part.expect_same(&whole.cut(&corner, &part.shape), &format!("the whole, of which this is {wanted:?}"))
    }
}

impl Case for FilterCase {
    fn kernels(&self, device: &Device) -> Vec<&'static str> {
        let (filter, input) = (self.filter(), Placed::blank(device, &self.placements[0], &self.shape, self.dtype));
        let (shape, dtype) = filter.output(input.view()).unwrap();
        filter
            .prepare(input.view(), Placed::blank(device, &self.placements[1], &shape, dtype).view())
            .unwrap()
            .kernels()
    }

    fn check(&self, device: &Device) -> Outcome {
        let (filter, input) = (self.filter(), self.data.cells(&self.shape, self.dtype));
        let (result, outcome) = self.run(&filter, &input, device)?;
        let reference = FilterReference::new(&filter, input.grid());
        // The reference walks an index back one reflection at a time, so a window far past its axis costs more.
        let turns = self.spans.iter().map(|span| span.size / self.shape[span.axis].max(1)).sum::<usize>() / 16 + 1;
        expect_right(&reference, &result, outcome, (200_000 / self.window_cells() / turns).max(4))?;

        let cpu = Device::cpu();
        let mut plain = cpu.zeros(&reference.shape(), reference.dtype())?;
        assert_eq!(verdict(filter.apply_into(&input.upload(&cpu)?, &mut plain))?, outcome, "the CPU engine's report");
        result.expect_same(&Cells::download(plain.view())?, "the CPU engine on a plain array")?;
        if result.values.is_empty() { Ok(()) } else { self.check_part(&input, &result, device) }
    }
}
