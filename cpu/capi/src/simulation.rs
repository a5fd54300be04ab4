//! The description of a simulation.

use crate::array::{self, rustencil_array};
use crate::crossing::{cells, check_used, choose, invalid, rustencil_integers, rustencil_reals};
use rustencil::{Boundary, Device, Domain, End, Heat, Operand, Result, Stepper, View, Wave, Weights};

/// The kinds of simulation.
pub const RUSTENCIL_HEAT: u32 = 1;
pub const RUSTENCIL_WAVE: u32 = 2;
pub const RUSTENCIL_ITERATE: u32 = 3;

/// A rim one radius deep keeps its first values.
pub const RUSTENCIL_SIDE_FIXED: u32 = 0;
/// That rim is set to `value`, and keeps it.
pub const RUSTENCIL_SIDE_FIXED_AT: u32 = 1;
pub const RUSTENCIL_SIDE_INSULATED: u32 = 2;
pub const RUSTENCIL_SIDE_PERIODIC: u32 = 3;
/// For waves: a layer of `cells` swallows them.
pub const RUSTENCIL_SIDE_ABSORBING: u32 = 4;
/// For waves: a perfectly matched layer of `cells`.
pub const RUSTENCIL_SIDE_PML: u32 = 5;
/// The field is zero half a cell outside the grid. For a wave, this is a free surface.
pub const RUSTENCIL_SIDE_ANTISYMMETRIC: u32 = 6;
/// For heat: `value` flows in, through a unit of area in a unit of time.
pub const RUSTENCIL_SIDE_FLUX: u32 = 7;

/// What happens at one side of the grid.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct rustencil_side {
    /// Such as RUSTENCIL_SIDE_INSULATED.
    pub kind: u32,
    pub cells: u32,
    pub value: f64,
}

/// The same number in every cell, or else an array on the device, which is copied.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct rustencil_values {
    pub number: f64,
    pub array: *const rustencil_array,
}

/// docs/simulations.md says what each field means. One that the kind has no use for must be zero.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct rustencil_simulation {
    pub struct_bytes: usize,
    /// Such as RUSTENCIL_HEAT.
    pub kind: u32,
    /// A wave's order in space. The default is 2.
    pub order: u32,
    /// The diffusivity, or a wave's speed. It has no default: with 0, nothing spreads.
    pub medium: rustencil_values,
    /// What a cell gains per unit of time, or the strength of a wave's source: a constant, or its value at each step.
    pub source: rustencil_values,
    /// A wave's du/dt at the start.
    pub velocity: rustencil_values,
    /// Unless it is 0, a wave's source is a Ricker wavelet of this peak frequency.
    pub ricker: f64,
    /// That source's cell. The default is the middle one.
    pub at: rustencil_integers,
    /// For RUSTENCIL_ITERATE: the weights' shape, and they in host memory, in row-major order.
    pub size: rustencil_integers,
    pub weights: *const f64,
    /// The default is 0.9 of the stability limit.
    pub dt: f64,
    /// The distance between cells. The default is 1.
    pub spacing: rustencil_reals,
    /// For each axis, its low side and its high one. A later one wins a corner.
    pub sides: [[rustencil_side; 2]; 3],
    /// Null, or an array that is above 0 at the cells which keep their first values.
    pub hold: *const rustencil_array,
}

impl rustencil_values {
    fn is_set(&self) -> bool {
        self.number != 0.0 || !self.array.is_null()
    }

    /// # Safety
    /// The array meets the header's contract.
    pub(crate) unsafe fn operand<'a>(&self, name: &str, device: &'a Device) -> Result<Operand<'a>> {
        if self.array.is_null() {
            return Ok(self.number.into());
        }
        // SAFETY: passed on to the caller.
        unsafe { array::view(name, self.array, device) }.map(Operand::from)
    }
}

impl rustencil_side {
    fn boundary(self) -> Result<Boundary> {
        let choices = [
            (RUSTENCIL_SIDE_FIXED, Boundary::Fixed),
            (RUSTENCIL_SIDE_FIXED_AT, Boundary::FixedAt(self.value)),
            (RUSTENCIL_SIDE_INSULATED, Boundary::Insulated),
            (RUSTENCIL_SIDE_PERIODIC, Boundary::Periodic),
            (RUSTENCIL_SIDE_ABSORBING, Boundary::Absorbing(self.cells as usize)),
            (RUSTENCIL_SIDE_PML, Boundary::Pml(self.cells as usize)),
            (RUSTENCIL_SIDE_ANTISYMMETRIC, Boundary::Antisymmetric),
            (RUSTENCIL_SIDE_FLUX, Boundary::Flux(self.value)),
        ];
        choose("a side's kind", self.kind, &choices)
    }
}

impl rustencil_simulation {
    fn check_used(&self) -> Result<()> {
        if !(RUSTENCIL_HEAT..=RUSTENCIL_ITERATE).contains(&self.kind) {
            return Ok(());
        }
        let (is_wave, iterates) = (self.kind == RUSTENCIL_WAVE, self.kind == RUSTENCIL_ITERATE);
        let fields = [
            ("order", self.order != 0, is_wave),
            ("medium", self.medium.is_set(), !iterates),
            ("source", self.source.is_set(), !iterates),
            ("velocity", self.velocity.is_set(), is_wave),
            ("ricker", self.ricker != 0.0, is_wave),
            ("a source beside ricker", self.source.is_set(), self.ricker == 0.0),
            ("at", self.at.count > 0, is_wave),
            ("size", self.size.count > 0, iterates),
            ("weights", !self.weights.is_null(), iterates),
            ("dt", self.dt != 0.0, !iterates),
            ("spacing", self.spacing.count > 0, !iterates),
        ];
        check_used(self.kind, &fields)
    }

    /// # Safety
    /// Its pointers meet the header's contract.
    pub(crate) unsafe fn start(&self, field: View) -> Result<Stepper> {
        self.check_used()?;
        let (device, dt) = (field.device(), Some(self.dt).filter(|&dt| dt != 0.0));
        let mut domain = Domain::default().spacing(self.spacing.get("spacing")?.unwrap_or(&[1.0]));
        // The sides that keep their first values come first, so that they take no corner from one that has a value.
        for (axis, sides) in self.sides.iter().enumerate() {
            for (end, side) in
                [End::Low, End::High].into_iter().zip(sides).filter(|(_, side)| side.kind != RUSTENCIL_SIDE_FIXED)
            {
                domain = domain.side(axis, end, side.boundary()?);
            }
        }
        // SAFETY: passed on to the caller.
        unsafe {
            if !self.hold.is_null() {
                domain = domain.hold(array::view("hold", self.hold, device)?);
            }
            let (medium, source) =
                (self.medium.operand("the medium", device)?, self.source.operand("the source", device)?);
            match self.kind {
                RUSTENCIL_HEAT => dt.into_iter().fold(Heat::new(medium).source(source), Heat::dt).start(field, &domain),
                RUSTENCIL_WAVE => {
                    let wave = Wave::new(medium).velocity(self.velocity.operand("the velocity", device)?);
                    let wave = if self.ricker == 0.0 { wave.source(source) } else { wave.ricker(self.ricker) };
                    let wave = self.at.get::<usize>("at")?.into_iter().fold(wave, |wave, at| wave.at(&at));
                    let wave = wave.order(if self.order == 0 { 2 } else { self.order });
                    dt.into_iter().fold(wave, Wave::dt).start(field, &domain)
                }
                RUSTENCIL_ITERATE => {
                    let sizes = self.size.get::<usize>("size")?.ok_or_else(|| invalid!("the weights need a size"))?;
                    Stepper::iterate(Weights::new(cells("weights", self.weights, &sizes)?, &sizes), field, &domain)
                }
                other => Err(invalid!("kind is {other}, which is none of its constants")),
            }
        }
    }
}
