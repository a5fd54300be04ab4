//! A domain checked against a field: which cells there are, which are held, and where they lie in memory.

use super::domain::Equation;
use super::{Boundary, Domain, End};
use crate::array::Layout;
use crate::error::ensure;
use crate::plan::Region;
use crate::{Array, DType, Device, Part, Result, Slab, View};
use rustencil_gpu::args::{QUAD, Span};
use std::ops::Range;

/// Indices are `i32`, with room for a halo at each end.
const LONGEST_AXIS: usize = 2_000_000_000;
const LONGEST_RADIUS: usize = 1 << 24;
/// Long rows start on a cache line.
const LINE_CELLS: usize = 32;

/// Refuses the place of `what`, such as "the probe", unless it is a cell of a grid of this shape.
pub(crate) fn check_cell(what: &str, cell: &[usize], shape: &[usize]) -> Result<()> {
    ensure!(is_cell_of(cell, shape), "{what} at {cell:?} is not a cell of a grid of shape {shape:?}");
    Ok(())
}

fn is_cell_of(cell: &[usize], shape: &[usize]) -> bool {
    cell.len() == shape.len() && cell.iter().zip(shape).all(|(index, len)| index < len)
}

/// Cells along a side that do not follow the plain equation, with their depth.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Margin {
    Rim(usize),
    Layer(usize),
}

impl Margin {
    /// Its name and its effect, in words for a user.
    pub fn describe(self) -> String {
        let (name, depth, effect) = match self {
            Self::Rim(depth) => ("fixed rim", depth, "never changes"),
            Self::Layer(depth) => ("absorbing layer", depth, "damps waves"),
        };
        let plural = if depth == 1 { "" } else { "s" };
        format!("the {name}, which is {depth} cell{plural} deep and {effect}")
    }
}

pub(crate) struct Mesh {
    pub device: Device,
    pub dtype: DType,
    /// Of the cells at hand.
    pub shape: Vec<usize>,
    pub spacing: Vec<f64>,
    /// In the order in which they claim the corners.
    pub sides: Vec<(usize, End, Boundary)>,
    /// For each axis, the depth of a fixed side's rim. A rule may look further, with weights of zero.
    pub rim_depths: Vec<usize>,
    /// Those of single fields, which come later.
    pub field_sides: Vec<(usize, (usize, End, Boundary))>,
    /// The grid's axes are the last of these.
    pub spans: [Span; 3],
    /// Of the rule. A step looks a span's radius further for each.
    pub stages: usize,
    /// The cells that are advanced here.
    pub owned: Region,
    /// Where the cells at hand are one rank's share.
    pub slab: Option<Slab>,
    /// The cells of an array, padding included, and how many come before the first at hand.
    pub array_cells: usize,
    pub first: usize,
}

impl Mesh {
    /// `radii` has the rule's reach along each axis, and coefficient arrays get `padding` cells around them.
    pub fn new(field: View, dtype: DType, domain: &Domain, radii: &[usize], padding: usize) -> Result<Self> {
        let (shape, axes) = (field.shape(), field.shape().len());
        ensure!((1..=3).contains(&axes), "a field has 1 to 3 axes, and this one has shape {shape:?}");
        ensure!(!shape.contains(&0), "a field of shape {shape:?} has no cells");
        let spacing = &domain.spacing.0;
        ensure!([1, axes].contains(&spacing.len()), "there are {} spacings for {axes} axes", spacing.len());
        for step in spacing {
            ensure!((1e-100..=1e100).contains(step), "the spacing is {step:?}; it must be from 1e-100 to 1e100");
        }
        for &(axis, ..) in &domain.sides {
            ensure!(axis < axes, "there is no side on axis {axis}: the field has {axes} axes, counted from 0");
        }
        if let Some(slab) = domain.slab {
            ensure!(
                shape == slab.shape(),
                "the field has shape {shape:?}, and this rank's slab has {:?}",
                slab.shape()
            );
        }
        let whole = Part::new(shape, &vec![0; axes], &shape.iter().map(|&len| 0..len).collect::<Vec<_>>());
        let part = domain.part.as_ref().unwrap_or(&whole);
        let ranks = [part.global_shape.len(), part.input_start.len(), part.output.len()];
        ensure!(ranks == [axes; 3], "the part's shape, start and output have {ranks:?} axes, and the field has {axes}");

        let unused = Span {
            stride: 0,
            len: 1,
            wraps: false,
            free: [0, 1],
            origin: 0,
            global_len: 1,
            radius: 0,
            flips: [0; 2],
            holds: [0; 2],
        };
        let mut mesh = Self {
            device: field.device.clone(),
            dtype,
            shape: shape.into(),
            spacing: spacing.iter().copied().cycle().take(axes).collect(),
            sides: domain.all_sides(axes),
            field_sides: domain.field_sides.clone(),
            rim_depths: radii[..axes].into(),
            spans: [unused; 3],
            stages: 1,
            owned: [0..1, 0..1, 0..1],
            slab: domain.slab.cloned(),
            array_cells: 0,
            first: 0,
        };
        for (axis, &radius) in radii.iter().enumerate().take(axes) {
            (mesh.spans[3 - axes + axis], mesh.owned[3 - axes + axis]) = mesh.check_axis(axis, part, radius)?;
        }
        mesh.lay_out(padding)?;
        mesh.with_stages(1)
    }

    /// Refuses a part whose halo is too thin for a step of so many stages.
    pub fn with_stages(mut self, stages: usize) -> Result<Self> {
        self.stages = stages;
        for (axis, (span, owned)) in self.axes().iter().zip(&self.owned[3 - self.shape.len()..]).enumerate() {
            let reach = self.reach(span);
            for halo in self.halos(axis, span, owned) {
                ensure!(
                    halo >= reach,
                    "on axis {axis}, the piece has a halo of {halo} cells, and a step needs {reach}"
                );
            }
        }
        Ok(self)
    }

    /// How far a step looks along an axis.
    pub fn reach(&self, span: &Span) -> i32 {
        span.radius * self.stages as i32
    }

    fn check_axis(&self, axis: usize, part: &Part, radius: usize) -> Result<(Span, Range<i32>)> {
        let (len, global, output) = (self.shape[axis], part.global_shape[axis], &part.output[axis]);
        ensure!(
            len.max(global) <= LONGEST_AXIS,
            "axis {axis} has {} cells; the limit is {LONGEST_AXIS}",
            len.max(global)
        );
        ensure!(radius <= LONGEST_RADIUS, "the radius on axis {axis} is {radius}; the limit is {LONGEST_RADIUS}");
        let ends = [End::Low, End::High].map(|end| self.boundary(axis, end));
        let periodic = ends[0] == Boundary::Periodic;
        ensure!(periodic == (ends[1] == Boundary::Periodic), "axis {axis} is periodic at one end only");

        let (start, overhang) =
            (part.input_start[axis] as i128, if periodic { global.min(LONGEST_RADIUS) as i128 } else { 0 });
        let (piece, wanted) = (start..start + len as i128, output.start as i128..output.end as i128);
        let fits = -overhang <= piece.start && piece.end <= global as i128 + overhang;
        ensure!(fits, "on axis {axis}, the piece {piece:?} reaches too far outside the grid's {global} cells");
        ensure!(
            !output.is_empty() && output.end <= global && piece.start <= wanted.start && wanted.end <= piece.end,
            "on axis {axis}, the output {output:?} must be some cells of the grid inside the piece {piece:?}"
        );
        let wraps = periodic && piece == wanted && len == global;
        let touches = [piece.start == 0, piece.end == global as i128];
        let flips = [0, 1].map(|end| if touches[end] && ends[end].flips() { u32::MAX } else { 0 });
        let local = |index: i128| (index - start).clamp(0, len as i128) as i32;
        let low = if ends[0].has_rim() { local(radius as i128) } else { 0 };
        let high = if ends[1].has_rim() { local(global as i128 - radius as i128) } else { len as i32 };
        let (len, origin, global_len, radius) = (len as i32, start as i32, global as i32, radius as i32);
        let span = Span { stride: 1, len, wraps, free: [low, high], origin, global_len, radius, flips, holds: [0; 2] };
        Ok((span, local(wanted.start)..local(wanted.end)))
    }

    /// The cells beyond the owned ones, at each end of an axis at which a step needs another part's cells.
    fn halos(&self, axis: usize, span: &Span, owned: &Range<i32>) -> impl Iterator<Item = i32> + use<> {
        let (periodic, wraps) = (self.boundary(axis, End::Low) == Boundary::Periodic, span.wraps);
        let ends = [(owned.start, span.origin == 0), (span.len - owned.end, span.origin + span.len == span.global_len)];
        ends.into_iter().filter(move |&(_, at_side)| !if periodic { wraps } else { at_side }).map(|(halo, _)| halo)
    }

    /// The gap after a row also pads the start of the next. A kernel may read the quad before or after any row.
    fn lay_out(&mut self, padding: usize) -> Result<()> {
        let (axes, columns) = (self.shape.len(), self.spans[2].len as usize);
        let (unit, margin) =
            (if columns >= 8 * LINE_CELLS { LINE_CELLS } else { QUAD }, padding.next_multiple_of(QUAD));
        let mut padded: Vec<usize> = self.shape.iter().map(|len| len + 2 * padding).collect();
        padded[axes - 1] = (columns + 2 * margin).next_multiple_of(unit);
        let layout = Layout::dense(&padded, self.dtype)?;
        let plane = if axes == 3 { padded[1] * padded[2] * self.dtype.bytes() } else { 0 };
        ensure!(plane <= u32::MAX as usize, "a plane of the volume takes {plane} bytes; the limit is 4 GiB");
        self.first = margin.max(QUAD).next_multiple_of(unit);
        self.array_cells = (self.first + layout.len() + QUAD).next_multiple_of(LINE_CELLS);
        for (span, &stride) in self.spans[3 - axes..].iter_mut().zip(&layout.strides()[..axes - 1]) {
            span.stride = stride as i64;
            self.first += padding * stride as usize;
        }
        Ok(())
    }

    pub fn boundary(&self, axis: usize, end: End) -> Boundary {
        self.sides.iter().find(|side| (side.0, side.1) == (axis, end)).map_or(Boundary::Fixed, |side| side.2)
    }

    /// What a cell of the whole grid lies in, if it is one and is not in the open. A rim comes before a layer.
    pub fn margin_at(&self, cell: &[usize]) -> Option<Margin> {
        if !is_cell_of(cell, &self.global_shape()) {
            return None;
        }
        let ends = self.axes().iter().zip(cell).enumerate().flat_map(|(axis, (span, &index))| {
            let depths = [(End::Low, index), (End::High, span.global_len as usize - 1 - index)];
            depths.map(|(end, depth)| (self.boundary(axis, end), depth, self.rim_depths[axis]))
        });
        let margins = ends.filter_map(|(boundary, depth, radius)| match boundary {
            _ if !boundary.has_rim() => None,
            _ if depth < radius => Some(Margin::Rim(radius)),
            Boundary::Absorbing(cells) | Boundary::Pml(cells) if depth < cells => Some(Margin::Layer(cells)),
            _ => None,
        });
        margins.min()
    }

    /// Refuses the boundaries of other equations than this one, and those whose numbers make no sense.
    pub fn for_equation(self, equation: Option<Equation>) -> Result<Self> {
        for &(.., boundary) in &self.sides {
            let foreign = boundary.is_for().filter(|&own| Some(own) != equation);
            ensure!(
                foreign != Some(Equation::Waves),
                "only waves can have an absorbing boundary; choose another, such as fixed, insulated or periodic"
            );
            ensure!(foreign.is_none(), "only heat and poisson can have a side such as {boundary}");
            let is_sound = match boundary {
                Boundary::Flux(flux) => flux.is_finite(),
                Boundary::Convective { coefficient, ambient } => {
                    coefficient.is_normal() && coefficient > 0.0 && ambient.is_finite()
                }
                _ => true,
            };
            ensure!(is_sound, "the side {boundary} needs finite numbers, and any coefficient above 0");
        }
        Ok(self)
    }

    /// Whether the cells at hand reach a side of the whole grid.
    pub fn touches(&self, axis: usize, end: End) -> bool {
        let span = &self.axes()[axis];
        if end == End::Low { span.origin == 0 } else { span.origin + span.len == span.global_len }
    }

    /// An axis of the whole grid, for finding the cells past its ends.
    pub fn global_span(&self, axis: usize) -> Span {
        let (own, ends) = (self.axes()[axis], [End::Low, End::High].map(|end| self.boundary(axis, end)));
        let flips = ends.map(|end| if end.flips() { u32::MAX } else { 0 });
        Span { len: own.global_len, origin: 0, wraps: ends[0] == Boundary::Periodic, flips, ..own }
    }

    pub fn finest_spacing(&self) -> f64 {
        self.spacing.iter().copied().fold(f64::INFINITY, f64::min)
    }

    /// The cells of a region that no side holds.
    pub fn free_among(&self, region: &Region) -> Region {
        std::array::from_fn(|axis| {
            let [low, high] = self.spans[axis].free;
            region[axis].start.max(low)..region[axis].end.min(high)
        })
    }

    /// The spans of the grid's own axes.
    pub fn axes(&self) -> &[Span] {
        &self.spans[3 - self.shape.len()..]
    }

    /// Of the whole grid.
    pub fn global_shape(&self) -> Vec<usize> {
        self.axes().iter().map(|span| span.global_len as usize).collect()
    }

    pub fn is_part(&self) -> bool {
        self.spans.iter().zip(&self.owned).any(|(span, owned)| span.len != span.global_len || *owned != (0..span.len))
    }

    /// Whether it is a part whose caller, and not the ranks, must see to all that concerns the whole grid.
    pub fn is_lone_part(&self) -> bool {
        self.is_part() && self.slab.is_none()
    }

    /// The owned indices along the grid's first axis.
    pub fn owned_rows(&self) -> Range<i32> {
        self.owned[3 - self.shape.len()].clone()
    }

    /// Some indices along the first axis of one array, as one run of cells with the zeros that pad them.
    pub fn flat_rows<'a>(&self, arrays: &'a Array, index: usize, rows: Range<i32>) -> Result<View<'a>> {
        let place = |row: i32| self.first + row as usize * self.axes()[0].stride as usize;
        arrays.view().slice(0, index..index + 1)?.slice(1, place(rows.start)..place(rows.end))
    }

    /// The most steps that the halo lasts for.
    pub fn halo_steps(&self) -> u64 {
        let axes = self.axes().iter().zip(&self.owned[3 - self.shape.len()..]).enumerate();
        let halos =
            axes.flat_map(|(axis, (span, owned))| self.halos(axis, span, owned).map(|halo| (halo, self.reach(span))));
        halos.filter_map(|(halo, reach)| halo.checked_div(reach)).min().map_or(u64::MAX, |steps| steps as u64)
    }

    /// The owned cells whose next `steps` steps owe nothing to the halo.
    pub fn interior(&self, steps: usize) -> Region {
        std::array::from_fn(|axis| {
            let (span, Range { start, end }) = (&self.spans[axis], self.owned[axis].clone());
            let depth = |has_halo: bool| if has_halo { steps as i32 * self.reach(span) } else { 0 };
            start + depth(start > 0)..end - depth(end < span.len)
        })
    }

    /// Zeros for `count` arrays.
    pub fn allocate(&self, count: usize, dtype: DType) -> Result<Array> {
        self.device.zeros(&[count, self.array_cells], dtype)
    }

    /// The cells at hand in one array of an allocation.
    pub fn view<'a>(&self, arrays: &'a Array, index: usize) -> View<'a> {
        self.window(arrays, index, &self.axes().iter().map(|span| 0..span.len).collect::<Vec<_>>())
    }

    /// Some cells of one array, which may lie in its padding.
    pub fn window<'a>(&self, arrays: &'a Array, index: usize, ranges: &[Range<i32>]) -> View<'a> {
        let (mut view, mut offset) = (arrays.view(), (index * self.array_cells + self.first) as i64);
        let shape: Vec<usize> = ranges.iter().map(Range::len).collect();
        view.layout = Layout::dense(&shape, arrays.dtype()).expect("it is smaller than its allocation");
        for (axis, (span, range)) in self.axes().iter().zip(ranges).enumerate() {
            view.layout = view.layout.with_stride(axis, span.stride as isize);
            offset += i64::from(range.start) * span.stride;
        }
        View { address: view.address + offset as u64 * arrays.dtype().bytes() as u64, ..view }
    }
}
