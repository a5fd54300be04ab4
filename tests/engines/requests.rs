//! Draws random filters that the plan accepts.

use crate::arrays::{self, Data, NODATA, Placement};
use proptest::prelude::*;
use proptest::sample::select;
use rustencil::{Align, DType, Filter, Mode, Nan, Scalar, Weights, Window};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Sum,
    Mean,
    Min,
    Max,
    Raised,
    Var,
    Std,
    Median,
    Outliers,
    Percentile,
    Open,
    Close,
    Tophat,
    Correlate,
    Convolve,
    Gaussian,
    Derivative,
    Sobel,
    Laplace,
    Threshold,
}
use Kind::*;

impl Kind {
    pub fn is_morphology(self) -> bool {
        matches!(self, Open | Close | Tophat)
    }

    fn needs_whole_windows(self) -> bool {
        matches!(self, Raised | Derivative | Sobel | Laplace)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outline {
    Box,
    Ellipsoid,
    Mask,
}

/// One axis of the window.
#[derive(Clone, Debug)]
pub struct Span {
    pub axis: usize,
    pub size: usize,
    pub mode: Mode,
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
    pub kind: Kind,
    outline: Outline,
    pub shape: Vec<usize>,
    pub spans: Vec<Span>,
    pub dtype: DType,
    options: Options,
    pub data: Data,
    pub placements: [Placement; 2],
    /// For the weights, the other parameters and the part.
    pub seed: u64,
}

/// Of a window that is taken an axis at a time. The others have at most three.
const MOST_AXES: usize = 5;

/// A shape, and each window axis with its size.
pub type Geometry = (Vec<usize>, Vec<(usize, usize)>);

/// A length near one of these edges of vectors, chunks, warps and tiles.
fn near(edges: &'static [usize]) -> impl Strategy<Value = usize> {
    (select(edges), 0..9usize).prop_map(|(edge, step)| edge + step - 4)
}

fn lines() -> impl Strategy<Value = Geometry> {
    let len = prop_oneof![1 => 0..70usize, 3 => near(&[48, 256, 512, 1024, 17 * 120, 2048, 17 * 128, 4096]), 1 => 70..9000usize];
    // Sizes on both sides of every change of method.
    let size = || prop_oneof![8 => 1..10usize, 3 => 10..33usize, 3 => 31..54usize, 3 => 54..700usize, 1 => 2190..2230usize, 2 => 700..6000usize];
    prop_oneof![
        12 => (len, size()).prop_map(|(len, size)| (vec![len], vec![(0, size)])),
        1 => (0..3000usize, 37_000..42_000usize).prop_map(|(len, size)| (vec![len], vec![(0, size)])),
        3 => (1..4usize, 1..4usize, 40..700usize, size()).prop_map(|(a, b, len, size)| (vec![a, b, len], vec![(2, size)])),
        3 => (1..3usize, 10..900usize, 2..6usize, size()).prop_map(|(a, len, channels, size)| (vec![a, len, channels], vec![(1, size)])),
    ]
}

/// Images and volumes, some in batches and some with interleaved channels.
fn images() -> impl Strategy<Value = Geometry> {
    let size = || prop_oneof![4 => 1..9usize, 2 => 9..35usize, 1 => 35..70usize];
    let square = select(&[3, 3, 5, 7][..]).prop_map(|side| vec![side; 2]);
    let flat = (prop_oneof![1..20usize, near(&[32, 64])], prop_oneof![20..70usize, near(&[128, 240, 256, 512])]);
    let flat =
        (flat.prop_map(|(rows, columns)| vec![rows, columns]), prop_oneof![square, prop::collection::vec(size(), 2)]);
    let deep =
        (1..12usize, 1..22usize, prop_oneof![4 => 22..70usize, 1 => near(&[256])]).prop_map(|(a, b, c)| vec![a, b, c]);
    let deep = (deep, prop_oneof![prop::collection::vec(2..4usize, 3), prop::collection::vec(1..9usize, 3)]);
    let extra = || prop::option::weighted(0.2, 2..5usize);
    (prop_oneof![5 => flat, 2 => deep], extra(), extra(), any::<bool>()).prop_map(
        |((shape, sizes), batch, channels, backwards)| {
            let batch = batch.filter(|_| channels.is_none() || shape.iter().product::<usize>() < 3000);
            let mut window: Vec<_> = (usize::from(batch.is_some())..).zip(sizes).collect();
            if backwards {
                window.reverse();
            }
            (batch.into_iter().chain(shape).chain(channels).collect(), window)
        },
    )
}

fn any_axes() -> impl Strategy<Value = Geometry> {
    let draw = |lens, rank, sizes| {
        (prop::collection::vec(lens, rank), prop::collection::vec(sizes, MOST_AXES)).prop_flat_map(
            |(shape, sizes): (Vec<usize>, Vec<usize>)| {
                let axes =
                    prop::sample::subsequence((0..shape.len()).collect::<Vec<_>>(), 1..=shape.len().min(MOST_AXES))
                        .prop_shuffle();
                axes.prop_map(move |axes| (shape.clone(), axes.into_iter().zip(sizes.clone()).collect()))
            },
        )
    };
    prop_oneof![3 => draw(1..90usize, 2..3, 1..45usize), 3 => draw(0..14usize, 2..5, 1..8usize), 1 => draw(1..4usize, 5..9, 1..5usize)]
}

fn options(input: DType) -> impl Strategy<Value = Options> {
    let dtype = prop_oneof![4 => Just(None), 3 => Just(Some(input)), 2 => arrays::dtype().prop_map(Some)];
    let odd: Vec<Scalar> = vec![NODATA.into(), (-300).into(), 2.5.into(), f64::NAN.into(), i64::MAX.into()];
    let cval = prop_oneof![select(vec![Scalar::from(0), 3.into()]), select(odd)];
    let nan = select(&[Nan::Propagate, Nan::Propagate, Nan::Propagate, Nan::Omit][..]);
    let flag = || prop::bool::weighted(0.15);
    (dtype, cval, nan, prop::option::weighted(0.2, 0..60u64), flag(), flag()).prop_map(
        |(dtype, cval, nan, min_count, nodata, trailing)| Options { dtype, cval, nan, min_count, nodata, trailing },
    )
}

pub fn case() -> impl Strategy<Value = FilterCase> {
    let common = select(&[Sum, Mean, Min, Max, Median, Correlate, Convolve, Gaussian][..]);
    let rare =
        select(&[Var, Std, Outliers, Percentile, Open, Close, Tophat, Derivative, Sobel, Laplace, Threshold][..]);
    let outline = select(&[Outline::Box, Outline::Box, Outline::Box, Outline::Ellipsoid, Outline::Mask][..]);
    let geometry = prop_oneof![3 => lines(), 4 => images(), 1 => any_axes()];
    drawn((prop_oneof![2 => common, 1 => rare], outline), geometry).prop_map(|case| case.affordable().accepted())
}

/// With any edges, types, options, data and layouts.
pub fn of(
    kind: impl Strategy<Value = Kind>,
    outline: impl Strategy<Value = Outline>,
    geometry: impl Strategy<Value = Geometry>,
) -> impl Strategy<Value = FilterCase> {
    drawn((kind, outline), geometry).prop_map(FilterCase::accepted)
}

fn drawn(
    kind: impl Strategy<Value = (Kind, Outline)>,
    geometry: impl Strategy<Value = Geometry>,
) -> impl Strategy<Value = FilterCase> {
    let edges = prop::collection::vec((select(Mode::ALL), prop::option::of(any::<usize>())), MOST_AXES);
    let typed = arrays::dtype().prop_flat_map(|dtype| (Just(dtype), options(dtype)));
    let placements = [arrays::placement(), arrays::placement()];
    (kind, geometry, edges, typed, arrays::data(), placements, any::<u64>()).prop_map(
        |((kind, outline), (shape, window), edges, (dtype, options), data, placements, seed)| {
            let spans = window
                .into_iter()
                .zip(edges)
                .map(|((axis, size), (mode, shift))| Span { axis, size, mode, shift })
                .collect();
            FilterCase { kind, outline, shape, spans, dtype, options, data, placements, seed }
        },
    )
}

impl FilterCase {
    fn each<T>(&self, field: impl Fn(&Span) -> T) -> Vec<T> {
        self.spans.iter().map(field).collect()
    }

    /// The same window over a mask, of which few cells win, so that not every window has one.
    pub fn of_mask(mut self) -> Self {
        let ones = (1.0 / self.window_cells() as f64).min(0.5);
        (self.dtype, self.data.ones) = (DType::U8, Some(if self.kind == Min { 1.0 - ones } else { ones }));
        (self.options.cval, self.options.nodata) = ((self.seed % 2).into(), false);
        self
    }

    /// The same with a result of the same type, in arrays that have no gaps, and no cell left out.
    pub fn plain(mut self) -> Self {
        (self.options.dtype, self.options.min_count, self.options.trailing) = (None, None, false);
        for span in self.spans.iter_mut().filter(|span| matches!(span.mode, Mode::Shrink | Mode::Valid)) {
            span.mode = Mode::Constant;
        }
        Self { placements: self.placements.map(Placement::without_gaps), ..self }
    }

    fn window_cells(&self) -> usize {
        self.spans.iter().map(|span| span.size).product()
    }

    /// The cells that the reference visits for one result.
    pub fn cost_per_cell(&self) -> usize {
        self.window_cells().pow(if self.kind.is_morphology() { 2 } else { 1 })
    }

    /// Shrinks the window until the emulator and the reference are quick.
    fn affordable(mut self) -> Self {
        let cells: usize = self.shape.iter().product();
        let most = match (self.kind, self.outline) {
            _ if self.kind.is_morphology() => 200,
            (Median | Outliers | Percentile, _) => (200_000 / cells.max(1)).clamp(49, 2000),
            (Gaussian | Derivative, _) => {
                if self.spans.len() == 1 {
                    200
                } else {
                    5000
                }
            }
            (Sum | Mean | Min | Max | Var | Std, Outline::Box) => usize::MAX,
            _ => (1_000_000 / cells.max(1)).clamp(49, 1500),
        };
        while self.window_cells() > most {
            let longest = self.spans.iter_mut().max_by_key(|span| span.size).unwrap();
            longest.size = longest.size * 2 / 3;
        }
        self
    }

    /// Drops the combinations that are refused.
    fn accepted(mut self) -> Self {
        let is_box = self.outline == Outline::Box && matches!(self.kind, Sum | Mean | Min | Max | Var | Std | Open);
        self.spans.truncate(if is_box || matches!(self.kind, Gaussian | Derivative) { MOST_AXES } else { 3 });
        let (kind, options) = (self.kind, &mut self.options);
        if kind.needs_whole_windows() {
            options.nan = Nan::Propagate;
        }
        options.trailing &= !kind.is_morphology();
        if kind.is_morphology() && matches!(self.dtype, DType::U64 | DType::I64) {
            // Between the two steps, such an array could not hold a missing result.
            options.min_count = None;
            options.nodata |=
                matches!(options.cval, Scalar::Float(cval) if cval.is_nan()) || self.outline != Outline::Box;
        }
        for span in &mut self.spans {
            let refused = match span.mode {
                Mode::Reflect | Mode::Mirror | Mode::Wrap => options.trailing,
                Mode::Shrink => kind.needs_whole_windows(),
                mode => mode == Mode::Valid && kind.is_morphology(),
            };
            span.mode = if refused { Mode::Nearest } else { span.mode };
            span.shift = span.shift.filter(|_| !options.trailing && span.mode != Mode::Valid);
            span.size = match kind {
                Gaussian => span.size | 1,
                Derivative => (span.size | 1).max(3),
                Sobel | Laplace => 3,
                Threshold => 1,
                _ => span.size,
            };
        }
        self
    }

    pub fn filter(&self) -> Filter {
        let (sizes, options, mut rng) = (self.each(|span| span.size), &self.options, arrays::rng(self.seed));
        let holes = if rng.random() { 0.0 } else { 0.3 };
        let weights: Vec<f64> = match (self.kind, self.outline) {
            (Raised | Correlate | Convolve, _) | (_, Outline::Mask) if !matches!(self.kind, Gaussian | Derivative) => {
                let sure = rng.random_range(0..self.window_cells());
                (0..self.window_cells())
                    .map(|i| if i != sure && rng.random_bool(holes) { 0.0 } else { rng.random_range(-1.0..2.0) })
                    .collect()
            }
            _ => Vec::new(),
        };
        // A number of cells that the window certainly has.
        let cells = match (self.kind, self.outline) {
            (Derivative | Sobel | Laplace, _) => 1,
            _ if !weights.is_empty() => weights.iter().filter(|&&weight| weight != 0.0).count() as u64,
            (Gaussian, _) | (_, Outline::Box) => self.window_cells() as u64,
            _ => 1,
        };
        let window = || match self.outline {
            Outline::Box => Window::from(&sizes[..]),
            Outline::Ellipsoid => Window::ellipsoid(&sizes[..]),
            Outline::Mask => Window::mask(weights.iter().map(|&weight| weight != 0.0).collect::<Vec<_>>(), &sizes),
        };
        let sigmas = self.each(|span| if span.size == 1 { 0.0 } else { (span.size / 2) as f64 / 4.0 + 0.0371 });
        let mut filter = match self.kind {
            Sum => Filter::sum(window()),
            Mean => Filter::mean(window()),
            Min => Filter::min(window()),
            Max => Filter::max(window()),
            Raised => {
                let height = |weight: f64| if weight == 0.0 { f64::NAN } else { 0.3 * (4.0 * weight).round() };
                Filter::raised_extreme(
                    Weights::new(Vec::from_iter(weights.into_iter().map(height)), &sizes),
                    rng.random(),
                )
            }
            Var => Filter::var(window(), rng.random_range(0..cells.min(3))),
            Std => Filter::std(window(), rng.random_range(0..cells.min(3))),
            Median => Filter::median(window()),
            Outliers => Filter::median_outliers(window(), [0.0, 5.01, 1e6][rng.random_range(0..3)]),
            Percentile => Filter::percentile(window(), [0.0, 20.0, 50.0, 99.9, 100.0, -25.0][rng.random_range(0..6)]),
            Open => Filter::open(window()),
            Close => Filter::close(window()),
            Tophat => Filter::tophat(window()),
            Correlate => Filter::correlate(Weights::new(weights, &sizes)),
            Convolve => Filter::convolve(Weights::new(weights, &sizes)),
            Gaussian => Filter::gaussian(sigmas),
            Derivative => Filter::gaussian_derivative(
                sigmas,
                (0..sizes.len()).map(|i| rng.random_range(u32::from(i == 0)..4)).collect::<Vec<_>>(),
            ),
            Sobel => Filter::sobel(self.spans[rng.random_range(0..sizes.len())].axis as isize),
            Laplace => Filter::laplace(),
            Threshold => Filter::threshold(
                [Scalar::from(10), 9.5.into(), (-1e30).into(), u64::MAX.into()][rng.random_range(0..4)],
            ),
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
        filter = filter.of_mask(self.data.ones.is_some());
        filter = options.dtype.into_iter().fold(filter, Filter::dtype);
        filter = options.min_count.into_iter().fold(filter, |filter, count| filter.min_count(count % (cells + 1)));
        if options.nodata { filter.nodata(NODATA) } else { filter }
    }
}
