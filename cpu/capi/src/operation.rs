//! The description of an operation.

use crate::crossing::{cells, check_used, choose, invalid, rustencil_integers, rustencil_reals};
use rustencil::{Align, Arithmetic, Filter, Mode, Nan, Result, Weights, Window};

/// The operations that take a `size`.
pub const RUSTENCIL_SUM: u32 = 1;
pub const RUSTENCIL_MEAN: u32 = 2;
pub const RUSTENCIL_MIN: u32 = 3;
pub const RUSTENCIL_MAX: u32 = 4;
pub const RUSTENCIL_VAR: u32 = 5;
pub const RUSTENCIL_STD: u32 = 6;
pub const RUSTENCIL_MEDIAN: u32 = 7;
pub const RUSTENCIL_MEDIAN_OUTLIERS: u32 = 8;
pub const RUSTENCIL_PERCENTILE: u32 = 9;
pub const RUSTENCIL_OPEN: u32 = 10;
pub const RUSTENCIL_CLOSE: u32 = 11;
pub const RUSTENCIL_TOPHAT: u32 = 12;
pub const RUSTENCIL_CORRELATE: u32 = 13;
pub const RUSTENCIL_CONVOLVE: u32 = 14;
/// The other filters.
pub const RUSTENCIL_GAUSSIAN: u32 = 15;
pub const RUSTENCIL_SOBEL: u32 = 16;
pub const RUSTENCIL_LAPLACE: u32 = 17;
pub const RUSTENCIL_THRESHOLD: u32 = 18;
/// Arithmetic, cell by cell, with a second array or with `number`.
pub const RUSTENCIL_ADD: u32 = 19;
pub const RUSTENCIL_SUB: u32 = 20;
pub const RUSTENCIL_MUL: u32 = 21;
pub const RUSTENCIL_DIV: u32 = 22;

/// How an axis continues past its ends.
pub const RUSTENCIL_MODE_REFLECT: u32 = 0;
pub const RUSTENCIL_MODE_MIRROR: u32 = 1;
pub const RUSTENCIL_MODE_NEAREST: u32 = 2;
pub const RUSTENCIL_MODE_WRAP: u32 = 3;
pub const RUSTENCIL_MODE_CONSTANT: u32 = 4;
pub const RUSTENCIL_MODE_VALID: u32 = 5;
pub const RUSTENCIL_MODE_SHRINK: u32 = 6;

const MODES: &[(u32, Mode)] = &[
    (RUSTENCIL_MODE_REFLECT, Mode::Reflect),
    (RUSTENCIL_MODE_MIRROR, Mode::Mirror),
    (RUSTENCIL_MODE_NEAREST, Mode::Nearest),
    (RUSTENCIL_MODE_WRAP, Mode::Wrap),
    (RUSTENCIL_MODE_CONSTANT, Mode::Constant),
    (RUSTENCIL_MODE_VALID, Mode::Valid),
    (RUSTENCIL_MODE_SHRINK, Mode::Shrink),
];

/// The window is the disk, ball or ellipsoid inside its box.
pub const RUSTENCIL_ELLIPSOID: u32 = 1;
/// The window ends on its output, and never looks ahead.
pub const RUSTENCIL_TRAILING: u32 = 2;
/// Missing cells are left out of their windows, and do not spoil them.
pub const RUSTENCIL_OMIT_NAN: u32 = 4;
/// `nodata` counts.
pub const RUSTENCIL_NODATA: u32 = 8;
/// The plan allocates no workspace, and is run with the caller's by rustencil_plan_run_with.
pub const RUSTENCIL_CALLERS_WORKSPACE: u32 = 16;

const KNOWN_FLAGS: u32 = 31;

/// A filter or some arithmetic. docs/operations.md says what each means. The result's type is the output's. A field
/// that the kind has no use for must be zero.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct rustencil_operation {
    pub struct_bytes: usize,
    /// Such as RUSTENCIL_MEAN.
    pub kind: u32,
    /// Any of RUSTENCIL_ELLIPSOID to RUSTENCIL_CALLERS_WORKSPACE, joined by `|`.
    pub flags: u32,
    /// The window's cells along each axis. For `weights` and `mask` it is their shape, with a value for each axis.
    pub size: rustencil_integers,
    /// In host memory, in row-major order.
    pub weights: *const f64,
    /// The same, or null for a whole box. The cells that are not 0 are inside the window.
    pub mask: *const u8,
    /// A Gaussian's width, its derivative, and how far it reaches if that is not 4 sigma.
    pub sigma: rustencil_reals,
    pub order: rustencil_integers,
    pub radius: rustencil_integers,
    /// The `q` of a percentile, the `ddof` of a variance, the tolerance for outliers, the axis of Sobel's slope, the value
    /// to be above for a threshold, or the right operand of arithmetic.
    pub number: f64,
    /// The axes that the window spans. The default is all.
    pub axes: rustencil_integers,
    /// Such as RUSTENCIL_MODE_NEAREST. The default is to reflect.
    pub mode: rustencil_integers,
    pub origin: rustencil_integers,
    /// The value past a constant edge.
    pub cval: f64,
    /// With fewer cells left in a window, the result is NaN.
    pub min_count: u64,
    /// Input cells of this value count as NaN, and NaN becomes this value in an integer result.
    pub nodata: f64,
}

pub(crate) enum Request {
    Filter(Box<Filter>),
    Arithmetic(Arithmetic),
}

impl rustencil_operation {
    pub(crate) fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    fn whole<T: TryFrom<i64>>(&self, name: &str) -> Result<T> {
        let whole =
            Some(self.number).filter(|number| number.fract() == 0.0).and_then(|number| (number as i64).try_into().ok());
        whole.ok_or_else(|| invalid!("number is {name} here, which cannot be {}", self.number))
    }

    fn check_used(&self) -> Result<()> {
        let kind = self.kind;
        if !(RUSTENCIL_SUM..=RUSTENCIL_DIV).contains(&kind) {
            return Ok(());
        }
        let (is_filter, is_gaussian) = (kind < RUSTENCIL_ADD, kind == RUSTENCIL_GAUSSIAN);
        let (has_window, has_size) = (kind <= RUSTENCIL_TOPHAT, kind <= RUSTENCIL_CONVOLVE);
        let takes_number = kind >= RUSTENCIL_THRESHOLD
            || [RUSTENCIL_VAR, RUSTENCIL_STD, RUSTENCIL_MEDIAN_OUTLIERS, RUSTENCIL_PERCENTILE, RUSTENCIL_SOBEL]
                .contains(&kind);
        let fields = [
            ("size", self.size.count > 0, has_size),
            ("weights", !self.weights.is_null(), has_size && !has_window),
            ("mask", !self.mask.is_null(), has_window),
            ("RUSTENCIL_ELLIPSOID", self.has(RUSTENCIL_ELLIPSOID), has_window),
            ("sigma", self.sigma.count > 0, is_gaussian),
            ("order", self.order.count > 0, is_gaussian),
            ("radius", self.radius.count > 0, is_gaussian),
            ("number", self.number != 0.0, takes_number),
            ("axes", self.axes.count > 0, is_filter),
            ("mode", self.mode.count > 0, is_filter),
            ("origin", self.origin.count > 0, is_filter),
            ("cval", self.cval != 0.0, is_filter),
            ("min_count", self.min_count > 0, is_filter),
            ("RUSTENCIL_TRAILING", self.has(RUSTENCIL_TRAILING), is_filter),
            ("RUSTENCIL_OMIT_NAN", self.has(RUSTENCIL_OMIT_NAN), is_filter),
            ("nodata without RUSTENCIL_NODATA", self.nodata != 0.0, self.has(RUSTENCIL_NODATA)),
        ];
        check_used(kind, &fields)
    }

    /// # Safety
    /// `weights` and `mask` are null, or have the cells that `size` says.
    pub(crate) unsafe fn request(&self) -> Result<Request> {
        if self.has(!KNOWN_FLAGS) {
            return Err(invalid!("flags is {:#x}, which has bits that this release does not know", self.flags));
        }
        self.check_used()?;
        let nodata = self.has(RUSTENCIL_NODATA).then_some(self.nodata);
        let sizes = || self.size.get::<usize>("size")?.ok_or_else(|| invalid!("this operation needs a size"));
        let window = || match (self.mask.is_null(), self.has(RUSTENCIL_ELLIPSOID)) {
            (true, false) => sizes().map(Window::from),
            (true, true) => sizes().map(Window::ellipsoid),
            (false, true) => Err(invalid!("a window is an ellipsoid or a mask, and not both")),
            (false, false) => {
                // SAFETY: passed on to the caller.
                let mask = unsafe { cells("mask", self.mask, &sizes()?)? };
                Ok(Window::mask(mask.iter().map(|&cell| cell != 0).collect::<Vec<_>>(), &sizes()?))
            }
        };
        // SAFETY: as above.
        let weights =
            || sizes().and_then(|sizes| Ok(Weights::new(unsafe { cells("weights", self.weights, &sizes)? }, &sizes)));
        let arithmetic = |arithmetic| Ok(Request::Arithmetic(nodata.into_iter().fold(arithmetic, Arithmetic::nodata)));
        let mut filter = match self.kind {
            RUSTENCIL_SUM => Filter::sum(window()?),
            RUSTENCIL_MEAN => Filter::mean(window()?),
            RUSTENCIL_MIN => Filter::min(window()?),
            RUSTENCIL_MAX => Filter::max(window()?),
            RUSTENCIL_VAR => Filter::var(window()?, self.whole("ddof")?),
            RUSTENCIL_STD => Filter::std(window()?, self.whole("ddof")?),
            RUSTENCIL_MEDIAN => Filter::median(window()?),
            RUSTENCIL_MEDIAN_OUTLIERS => Filter::median_outliers(window()?, self.number),
            RUSTENCIL_PERCENTILE => Filter::percentile(window()?, self.number),
            RUSTENCIL_OPEN => Filter::open(window()?),
            RUSTENCIL_CLOSE => Filter::close(window()?),
            RUSTENCIL_TOPHAT => Filter::tophat(window()?),
            RUSTENCIL_CORRELATE => Filter::correlate(weights()?),
            RUSTENCIL_CONVOLVE => Filter::convolve(weights()?),
            RUSTENCIL_GAUSSIAN => {
                let sigma = self.sigma.get("sigma")?.ok_or_else(|| invalid!("a Gaussian needs a sigma"))?;
                Filter::gaussian_derivative(sigma, self.order.get::<u32>("order")?.unwrap_or(vec![0]))
            }
            RUSTENCIL_SOBEL => Filter::sobel(self.whole("the axis")?),
            RUSTENCIL_LAPLACE => Filter::laplace(),
            RUSTENCIL_THRESHOLD => Filter::threshold(self.number),
            RUSTENCIL_ADD => return arithmetic(Arithmetic::add()),
            RUSTENCIL_SUB => return arithmetic(Arithmetic::sub()),
            RUSTENCIL_MUL => return arithmetic(Arithmetic::mul()),
            RUSTENCIL_DIV => return arithmetic(Arithmetic::div()),
            other => return Err(invalid!("kind is {other}, which is none of its constants")),
        };
        if let Some(modes) = self.mode.get::<i64>("mode")? {
            filter =
                filter.mode(modes.into_iter().map(|mode| choose("mode", mode, MODES)).collect::<Result<Vec<_>>>()?);
        }
        filter = self.axes.get::<isize>("axes")?.into_iter().fold(filter, Filter::axes);
        filter = self.origin.get::<isize>("origin")?.into_iter().fold(filter, Filter::origin);
        filter = self.radius.get::<usize>("radius")?.into_iter().fold(filter, Filter::radius);
        filter = Some(self.min_count).filter(|&count| count > 0).into_iter().fold(filter, Filter::min_count);
        filter = nodata.into_iter().fold(filter, Filter::nodata).cval(self.cval);
        filter = filter.align(if self.has(RUSTENCIL_TRAILING) { Align::Trailing } else { Align::Center });
        Ok(Request::Filter(filter.nan(if self.has(RUSTENCIL_OMIT_NAN) { Nan::Omit } else { Nan::Propagate }).into()))
    }
}
