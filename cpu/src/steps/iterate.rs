//! Repeated correlation, and the choice of its rule.

use super::correlation::Correlation;
use super::erased_rule::ErasedRule;
use super::mesh::Mesh;
use super::sources::Physics;
use super::sweeper::Sweeper;
use super::{Domain, Stepper, inputs, with_mesh};
use crate::error::ensure;
use crate::filter::check_window;
use crate::scalar::float_for;
use crate::{Array, Result, View, Weights};
use rustencil_gpu::number::Number;
use rustencil_gpu::physics::{AnyWeights, SMALL_WEIGHTS, SmallWeights};
use rustencil_gpu::rule::Real;

impl Stepper {
    /// Each step correlates the field with `weights`, which have as many axes as it has. Integer fields become f32,
    /// or f64 above 16 bits.
    pub fn iterate<'a>(weights: impl Into<Weights>, field: impl Into<View<'a>>, domain: &Domain) -> Result<Self> {
        let (weights, field) = (weights.into(), field.into());
        let Weights { values, shape } = &weights;
        let cells = shape.iter().try_fold(1usize, |cells, &len| cells.checked_mul(len));
        ensure!(cells == Some(values.len()), "{} weights do not fill the shape {shape:?}", values.len());
        ensure!(!values.is_empty(), "there are no weights");
        check_window(shape, "give fewer weights")?;
        let axes = field.shape().len();
        ensure!(shape.len() == axes, "the weights have {} axes, and the field has {axes}", shape.len());
        let radii: Vec<usize> = shape.iter().map(|len| len / 2).collect();
        let mut mesh = Mesh::new(field, float_for(field.dtype()), domain, &radii, 0)?.for_equation(None)?;
        mesh.check("the field", field.into())?;
        for (index, &weight) in values.iter().enumerate() {
            mesh.check_fits(&format!("weight {index}"), weight)?;
        }

        let table = Array::unwritten(&mesh.device, &[values.len()], mesh.dtype)?;
        inputs::copy(mesh.device.upload(values, &[values.len()])?.view(), table.view())?;
        let sizes = std::array::from_fn(|axis| (axis + axes).checked_sub(3).map_or(1, |axis| shape[axis] as i32));
        let radius = radii.iter().fold(1, |most, &radius| radius.max(most));
        let even = radii.iter().all(|&own| own == radius);
        // The two largest rules beat a filter only where the weights reach equally far along every axis.
        let suits = |padded: &PaddedWeights| even || !matches!((axes, radius, padded.is_box), (2, 3, _) | (3, _, true));
        let tuned = PaddedWeights::new(&weights, radius).filter(suits).and_then(|padded| padded.erased_rule(&mesh));
        // A filter has no mirror that flips the sign.
        let is_filtered = tuned.is_none() && !mesh.sides.iter().any(|side| side.2.flips());
        // A part's halo may be too thin for a rule that looks further than the weights do. The general rule rounds alike.
        let tuned = tuned.filter(|_| even || !mesh.is_part());
        if tuned.is_some() {
            mesh.spans[3 - axes..].iter_mut().for_each(|span| span.radius = radius as i32);
        }
        let general =
            || with_mesh!(mesh, T, _AXES => ErasedRule::new(AnyWeights::<T> { sizes, cell: Default::default() }));
        let rule = tuned.unwrap_or_else(general);
        let mut sweeper = Sweeper::new(mesh, rule, &[field], domain.held)?;
        sweeper.table = table;
        sweeper.correlation = is_filtered.then(|| Correlation::new(weights, &sweeper.mesh));
        Self::new(sweeper, Physics::Sourceless, 1.0)
    }
}

/// Weights in the middle of a small cube of zeros.
struct PaddedWeights {
    values: [f64; SMALL_WEIGHTS],
    radius: usize,
    is_box: bool,
}

impl PaddedWeights {
    fn new(Weights { values, shape }: &Weights, radius: usize) -> Option<Self> {
        let side = 2 * radius + 1;
        side.checked_pow(shape.len() as u32).filter(|&cells| cells <= SMALL_WEIGHTS)?;
        let mut padded = Self { values: [0.0; _], radius, is_box: false };
        for (mut rest, &weight) in values.iter().enumerate() {
            let (mut place, mut stride, mut off_centre) = (0, 1, 0);
            for len in shape.iter().rev() {
                let index = rest % len + radius - len / 2;
                (place, stride, rest) = (place + index * stride, stride * side, rest / len);
                off_centre += usize::from(index != radius);
            }
            padded.values[place] = weight;
            padded.is_box |= off_centre > 1 && weight != 0.0;
        }
        Some(padded)
    }

    fn rule<T: Real, const AXES: usize, const RADIUS: usize, const BOX: bool>(
        &self,
    ) -> SmallWeights<T, AXES, RADIUS, BOX> {
        SmallWeights(self.values.map(Number::cast))
    }

    fn erased_rule(&self, mesh: &Mesh) -> Option<ErasedRule> {
        with_mesh!(mesh, T, AXES => Some(match (AXES, self.radius, self.is_box) {
            (1, 1, _) => ErasedRule::new(self.rule::<T, 1, 1, false>()),
            (1, 2, _) => ErasedRule::new(self.rule::<T, 1, 2, false>()),
            (1, 3, _) => ErasedRule::new(self.rule::<T, 1, 3, false>()),
            (2, 1, false) => ErasedRule::new(self.rule::<T, 2, 1, false>()),
            (2, 1, true) => ErasedRule::new(self.rule::<T, 2, 1, true>()),
            (2, 2, false) => ErasedRule::new(self.rule::<T, 2, 2, false>()),
            (2, 2, true) => ErasedRule::new(self.rule::<T, 2, 2, true>()),
            (2, 3, false) => ErasedRule::new(self.rule::<T, 2, 3, false>()),
            (2, 3, true) => ErasedRule::new(self.rule::<T, 2, 3, true>()),
            (3, 1, false) => ErasedRule::new(self.rule::<T, 3, 1, false>()),
            (3, 1, true) => ErasedRule::new(self.rule::<T, 3, 1, true>()),
            _ => return None,
        }))
    }
}
