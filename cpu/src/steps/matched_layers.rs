//! A wave's perfectly matched layers: their damping, and what their cells remember.

use super::mesh::Mesh;
use super::step_under_way::{StepUnderWay, upload_reals};
use super::{Boundary, End};
use crate::plan::{Region, cells};
use crate::{Array, Result};
use rustencil_gpu::args::QUAD;
use rustencil_gpu::entry::LAYERS;
use rustencil_gpu::formula::beside_rules::{LAYER_MEMORIES, LAYER_TAPS, MatchedLayers};
use std::array::from_fn;
use std::slice::from_ref;

/// For orders 2 to 8, the weights of the differences over 1, 2... cells in the first derivative.
const SLOPES: [&[f64]; 4] = [
    &[1.0 / 2.0],
    &[2.0 / 3.0, -1.0 / 12.0],
    &[3.0 / 4.0, -3.0 / 20.0, 1.0 / 60.0],
    &[4.0 / 5.0, -1.0 / 5.0, 4.0 / 105.0, -1.0 / 280.0],
];
/// Without a grid, the fastest wave would come back head-on at `exp(-DECAY)` of its height, and at an angle θ from the
/// normal at `exp(-DECAY cos θ)`.
const DECAY: f64 = 24.0;
/// The damping rises as this power of the depth. With a lower one, the layer's front echoes a hundred times as much.
const POWER: i32 = 3;
/// `α`, over the damping at the back. Thin layers blow up at a tenth of this, and at more, long waves are damped less.
const SHIFT: f64 = 1.0 / 56.0;
/// The fewest cells beside the fixed rim.
pub(super) const THINNEST: usize = 4;

/// The quads that hold a region's cells.
fn quads_of([planes, rows, columns]: &Region) -> Region {
    let (first, end) = (columns.start / QUAD as i32, (columns.end + QUAD as i32 - 1) / QUAD as i32);
    [planes.clone(), rows.clone(), first..if columns.is_empty() { first } else { end }]
}

/// The layers at the ends of one axis.
pub(super) struct Layers {
    axis: usize,
    /// The low and the high one's cells beside the rim, in the whole grid, and those of them that are owned here.
    #[cfg_attr(not(feature = "files"), expect(dead_code))]
    whole: [Region; 2],
    owned: [Region; 2],
    profile: Array,
    /// For the quads of those that are owned.
    memories: Array,
}

impl Layers {
    /// `bends` are the weights of the second derivative. The fastest wave goes `travel` in a step.
    pub fn of_every_axis(mesh: &Mesh, bends: &[f64], travel: f64) -> Result<Vec<Self>> {
        let depths = |axis| {
            [End::Low, End::High]
                .map(|end| if let Boundary::Pml(cells) = mesh.boundary(axis, end) { cells as i32 } else { 0 })
        };
        let axes = (0..mesh.shape.len()).filter(|&axis| depths(axis) != [0; 2]);
        axes.map(|axis| Self::new(mesh, axis, depths(axis), bends, travel / mesh.spacing[axis])).collect()
    }

    fn new(mesh: &Mesh, axis: usize, [low, high]: [i32; 2], bends: &[f64], cells_a_step: f64) -> Result<Self> {
        let (span, along) = (mesh.axes()[axis], 3 - mesh.shape.len() + axis);
        let (radius, len) = (span.radius, span.global_len);
        let whole = [radius..low.max(radius), (len - high).min(len - radius)..len - radius]
            .map(|layer| from_fn(|other| if other == along { layer.clone() } else { 0..mesh.spans[other].global_len }));
        let owned = whole.each_ref().map(|layer: &Region| {
            from_fn(|other| {
                let (own, origin) = (&mesh.owned[other], mesh.spans[other].origin);
                (layer[other].start - origin).clamp(own.start, own.end)
                    ..(layer[other].end - origin).clamp(own.start, own.end)
            })
        });

        let scale = (mesh.finest_spacing() / mesh.spacing[axis]).powi(2);
        let padded = |weights: &[f64]| from_fn::<_, LAYER_TAPS, _>(|tap| scale * weights.get(tap).unwrap_or(&0.0));
        let at = |index: i32| {
            let position = span.position(index);
            let (cells, depth, direction) =
                if position < low { (low, low - position, -1.0) } else { (high, position + 1 + high - len, 1.0) };
            // The damping is greatest at the rim's first cell.
            let thickness = f64::from((cells - radius).max(0) + 1);
            let (share, most) =
                (f64::from(depth.max(0)) / thickness, f64::from(POWER + 1) * DECAY / (2.0 * thickness) * cells_a_step);
            let (damping, steepness) = (most * share.powi(POWER), most * f64::from(POWER) * share.powi(POWER - 1));
            let half_loss = (damping + SHIFT * most) / 2.0;
            [damping, direction * steepness / thickness, 0.5 / (1.0 + half_loss), (1.0 - half_loss) / (1.0 + half_loss)]
        };
        let weights = [padded(SLOPES[radius as usize - 1]), padded(bends)];
        let places = 0..(span.len as usize).next_multiple_of(QUAD) as i32;
        let profile = Vec::from_iter(weights.into_iter().chain(places.map(at)).flatten());
        let quads: u64 = owned.iter().map(|layer| cells(&quads_of(layer))).sum();
        let memories = mesh.device.zeros(&[LAYER_MEMORIES, quads as usize * QUAD], mesh.dtype)?;
        Ok(Self { axis, whole, owned, profile: upload_reals(&mesh.device, &profile, mesh.dtype)?, memories })
    }

    pub fn complete(&self, step: &StepUnderWay) -> Result<()> {
        let along = 3 - step.mesh.shape.len() + self.axis;
        let (zones, memories) = (self.owned.each_ref().map(quads_of), self.memories.view().address);
        let [first_zone_quads, _] = zones.each_ref().map(|zone| cells(zone) as i64);
        let [low, high] = self.owned.each_ref().map(|layer| [layer[2].start, layer[2].end]);
        let both = MatchedLayers {
            along: from_fn(|axis| (axis == along).into()),
            radius: step.mesh.spans[along].radius,
            columns: [low, high],
            profile: self.profile.view().address,
            memories,
            quads: (self.memories.shape()[1] / QUAD) as i64,
            first_zone_quads,
        };
        let run = |work: MatchedLayers, zones: &[Region]| {
            // SAFETY: the profile has every index at hand, and the memories the quads of the zones, which share none.
            unsafe { step.run((&LAYERS, work), zones, &[(&self.profile, false), (&self.memories, true)]) }
        };
        if first_zone_quads > 0 && zones[0][along].end <= zones[1][along].start {
            return run(both, &zones);
        }
        let memories = memories + first_zone_quads as u64 * (QUAD * step.mesh.dtype.bytes()) as u64;
        run(both, from_ref(&zones[0]))?;
        run(MatchedLayers { columns: [high; 2], memories, ..both }, from_ref(&zones[1]))
    }

    /// What the cells remember, as arrays that are boxes of the grid, each with its name and this rank's share.
    #[cfg(feature = "files")]
    pub fn remembered(&self, mesh: &Mesh) -> Result<Vec<(String, crate::Slab, crate::View<'_>)>> {
        let (first, mut start, mut arrays) = (3 - mesh.shape.len(), 0, Vec::new());
        let shape = |region: &Region| Vec::from_iter(region[first..].iter().map(|range| range.len()));
        for ((whole, owned), end) in self.whole.iter().zip(&self.owned).zip(["low", "high"]) {
            let row = (owned[first].start + mesh.spans[first].origin).clamp(whole[first].start, whole[first].end);
            let row = (row - whole[first].start) as usize;
            let slab = match &mesh.slab {
                Some(slab) => slab.of_other_grid(&shape(whole), row..row + owned[first].len()),
                None => crate::Slab::whole(&shape(owned)),
            };
            let [planes, rows, quads] = quads_of(owned);
            let (skipped, len) = (owned[2].start as usize % QUAD * usize::from(!quads.is_empty()), owned[2].len());
            let stored = [planes, rows, 0..(quads.len() * QUAD) as i32];
            let own = start..start + cells(&stored) as usize;
            for number in (0..LAYER_MEMORIES).filter(|_| cells(whole) > 0) {
                let view = self.memories.view().slice(0, number..number + 1)?.slice(1, own.clone())?;
                let view = view.reshape(&shape(&stored))?.slice(2 - first, skipped..skipped + len)?;
                arrays.push((format!("layer{}_{end}_memory{number}", self.axis), slab.clone(), view));
            }
            start = own.end;
        }
        Ok(arrays)
    }
}
