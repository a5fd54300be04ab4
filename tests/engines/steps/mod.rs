//! Random simulations. Each must match the reference, and give the same bits fused, step by step, in parts and on the CPU.

mod parts;

use crate::{Case, Outcome};
use parts::Piece;
use proptest::prelude::*;
use rustencil::reference::{Law, StepReference, index_of};
use rustencil::*;
use rustencil_gpu::{entry::Shipped, physics::GrayScott};

const REACTION: GrayScott = GrayScott { diffusivities: [0.125, 0.0625], feed: 0.03125, kill: 0.0625 };

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Star(usize),
    Box(usize),
    /// Weights of any sizes, some of them zero.
    Weights,
    Diffusion,
    Sources,
    /// With a map of sources, or not.
    Conduction(bool),
    Wave(u32),
    GrayScott,
}

#[derive(Clone, Debug)]
pub struct Simulation {
    kind: Kind,
    dtype: DType,
    shape: Vec<usize>,
    sides: Vec<[Boundary; 2]>,
    masked: bool,
    /// A wave has several sources and receivers, between its cells.
    has_points: bool,
    steps: u64,
    seed: u64,
}

/// A number in 0..1 that f32 holds.
fn uniform(seed: u64, index: usize) -> f64 {
    let mut bits = (seed ^ (index as u64) << 20).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    bits = (bits ^ bits >> 31).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    ((bits ^ bits >> 29).wrapping_mul(0x94D0_49BB_1331_11EB) >> 40) as f64 / f64::from(1 << 24)
}

fn pick<T: Copy>(seed: u64, index: usize, choices: &[T]) -> T {
    choices[(uniform(seed, index) * choices.len() as f64) as usize]
}

pub fn download(view: View) -> Outcome<Vec<f64>> {
    Ok(match view.dtype() {
        DType::F32 => view.to_vec::<f32>()?.into_iter().map(f64::from).collect(),
        _ => view.to_vec()?,
    })
}

fn write(mut view: ViewMut, cells: &[f64]) -> Outcome {
    match view.view().dtype() {
        DType::F32 => Ok(view.write(&cells.iter().map(|&cell| cell as f32).collect::<Vec<_>>())?),
        _ => Ok(view.write(cells)?),
    }
}

fn state(stepper: &Stepper) -> Outcome<Vec<Vec<f64>>> {
    stepper.arrays().into_iter().map(download).collect()
}

fn same_bits(found: &[Vec<f64>], expected: &[Vec<f64>], what: &str) -> Outcome {
    assert_eq!(found.len(), expected.len());
    for (array, (found, expected)) in found.iter().zip(expected).enumerate() {
        if let Some(at) = (0..expected.len()).find(|&at| found[at].to_bits() != expected[at].to_bits()) {
            return Err(format!("{what}: cell {at} of array {array} is {}, not {}", found[at], expected[at]).into());
        }
    }
    Ok(())
}

impl Simulation {
    fn new(kind: Kind, dtype: DType, shape: Vec<usize>, steps: u64, seed: u64) -> Self {
        let (masked, is_wave) = (pick(seed, 1, &[true, false, false]), matches!(kind, Kind::Wave(_)));
        let has_points = is_wave && shape.iter().all(|&len| len > 12) && uniform(seed, 7) < 0.3;
        let mut all = Self { kind, dtype, shape, sides: Vec::new(), masked, has_points, steps, seed };
        let shortest = all.shape.iter().fold(usize::MAX, |shortest, &len| len.min(shortest));
        let own = match kind {
            Kind::Wave(order) if shortest > order as usize + 8 && uniform(seed, 8) < 0.5 => {
                Boundary::Pml(order as usize / 2 + 4)
            }
            Kind::Wave(_) if shortest > 12 => Boundary::Absorbing(6),
            Kind::Sources => Boundary::Flux(0.5),
            Kind::Conduction(true) => {
                pick(seed, 8, &[Boundary::Flux(-0.25), Boundary::Convective { coefficient: 1.5, ambient: 0.625 }])
            }
            _ => Boundary::Fixed,
        };
        let mirror = pick(seed, 9, &[Boundary::Insulated, Boundary::Antisymmetric]);
        let ends = [Boundary::Fixed, Boundary::FixedAt(0.75), Boundary::Insulated, mirror, own];
        let sides = |axis: usize| match uniform(seed, 2 + axis) < 0.3 {
            true => [Boundary::Periodic; 2],
            false => [10, 20].map(|end| pick(seed, end + axis, &ends)),
        };
        all.sides = (0..all.shape.len()).map(sides).collect();
        all
    }

    /// The same, with another boundary in place of any that is chosen.
    fn replacing(mut self, is_chosen: impl Fn(Boundary) -> bool, other: Boundary) -> Self {
        self.sides.iter_mut().flatten().filter(|side| is_chosen(**side)).for_each(|side| *side = other);
        self
    }

    fn has_side(&self, is_chosen: impl Fn(&Boundary) -> bool) -> bool {
        self.sides.iter().flatten().any(is_chosen)
    }

    /// Some places in the grid, at least `margin` from the sides that have rims.
    fn places(&self, number: u64, margin: f64) -> Vec<Vec<f64>> {
        let along = |place: usize, axis: usize| {
            let is_open =
                |side: Boundary| matches!(side, Boundary::Insulated | Boundary::Periodic | Boundary::Antisymmetric);
            let [low, high] = self.sides[axis].map(|side| if is_open(side) { -0.5 } else { margin });
            low + uniform(self.seed + number, 3 * place + axis) * (self.shape[axis] as f64 - 1.0 - low - high)
        };
        (0..7).map(|place| (0..self.shape.len()).map(|axis| along(place, axis)).collect()).collect()
    }

    fn map(&self, number: u64, low: f64, high: f64) -> Vec<f64> {
        let cell = |at| f64::from((low + (high - low) * uniform(self.seed + number, at)) as f32);
        (0..self.shape.iter().product()).map(cell).collect()
    }

    fn reference(&self) -> StepReference {
        let (axes, seed) = (self.shape.len(), self.seed);
        let weights = |shape: Vec<usize>, inside: &dyn Fn(usize, Vec<usize>) -> bool| {
            let weight = |at| if inside(at, index_of(at, &shape)) { uniform(seed + 9, at) - 0.2 } else { 0.0 };
            let values: Vec<f64> = (0..shape.iter().product()).map(weight).collect();
            let total = values.iter().map(|value| value.abs()).sum::<f64>().max(0.1);
            Law::Weights { values: values.iter().map(|value| value / total).collect(), shape }
        };
        let heat = |diffusivity, source| Law::Heat { diffusivity, source, dt: 0.0625 };
        let law = match self.kind {
            Kind::Star(r) => weights(vec![2 * r + 1; axes], &|_, index| index.iter().filter(|&&i| i != r).count() < 2),
            Kind::Box(r) => weights(vec![2 * r + 1; axes], &|_, _| true),
            Kind::Weights => {
                let sizes = (0..axes).map(|axis| pick(seed, 30 + axis, &[1, 2, 3, 4, 5, 8][..8 - 2 * axes.min(2)]));
                weights(sizes.collect(), &|at, _| uniform(seed + 8, at) < 0.8)
            }
            Kind::Diffusion => heat(self.map(2, 0.75, 0.75), self.map(3, 0.5, 0.5)),
            Kind::Sources => heat(self.map(2, 0.75, 0.75), self.map(3, -1.0, 1.0)),
            Kind::Conduction(has_map) => {
                let source = if has_map { self.map(3, -1.0, 1.0) } else { self.map(3, 0.5, 0.5) };
                heat(self.map(2, -0.1, 1.0).iter().map(|k| k.max(0.0)).collect(), source)
            }
            Kind::Wave(order) => {
                let (at, signal) =
                    (self.shape.iter().map(|len| len / 2).collect(), (0..7).map(|i| uniform(seed, 40 + i)).collect());
                Law::Wave { speed: self.map(2, 0.3, 1.0), order, dt: 0.25, at, signal }
            }
            Kind::GrayScott => Law::GrayScott { diffusivities: [0.125, 0.0625], feed: 0.03125, kill: 0.0625 },
        };
        let spacing =
            (0..axes).map(|axis| if self.kind == Kind::GrayScott { 1.0 } else { [0.75, 1.0, 1.5][axis] }).collect();
        let held =
            if self.masked { self.map(4, 0.0, 1.0).iter().map(|&cell| cell < 0.1).collect() } else { Vec::new() };
        let mut reference = StepReference { shape: self.shape.clone(), spacing, sides: self.sides.clone(), held, law };
        let middle = self.shape.iter().fold(0, |position, len| position * len + len / 2);
        if let (true, Law::Wave { signal, .. }) = (reference.is_held(middle), &mut reference.law) {
            signal.fill(0.0);
        }
        reference
    }

    fn start(&self, device: &Device, piece: Option<&Piece>) -> Outcome<Stepper> {
        let (reference, shape) = (self.reference(), piece.map_or(self.shape.clone(), Piece::shape));
        let positions = piece.map(|piece| piece.cells(&self.shape));
        let upload = |cells: &[f64]| {
            let mut array = device.zeros(&shape, self.dtype)?;
            let own: Option<Vec<f64>> = positions.as_ref().map(|all| all.iter().map(|cell| cells[cell.0]).collect());
            write(array.view_mut(), own.as_deref().unwrap_or(cells)).map(|()| array)
        };
        let mask = self
            .masked
            .then(|| upload(&reference.held.iter().map(|&held| f64::from(u8::from(held)) * 0.25).collect::<Vec<_>>()))
            .transpose()?;
        let mut domain = mask.iter().fold(Domain::default().spacing(reference.spacing), Domain::hold);
        for (axis, [low, high]) in self.sides.iter().enumerate() {
            domain = domain.side(axis, End::Low, *low).side(axis, End::High, *high);
        }
        if let Some(Piece { held, owned }) = piece {
            domain =
                domain.part(Part::new(&self.shape, &held.iter().map(|range| range.start).collect::<Vec<_>>(), owned));
        }
        let field = upload(&self.map(0, 0.0, 1.0))?;
        Ok(match (reference.law, self.kind) {
            (Law::Weights { values, shape }, _) => Stepper::iterate(Weights::new(values, &shape), &field, &domain),
            (Law::Heat { dt, .. }, Kind::Diffusion) => Heat::new(0.75).source(0.5).dt(dt).start(&field, &domain),
            (Law::Heat { source, dt, .. }, Kind::Sources) => {
                Heat::new(0.75).source(&upload(&source)?).dt(dt).start(&field, &domain)
            }
            (Law::Heat { diffusivity, dt, .. }, Kind::Conduction(false)) => {
                Heat::new(&upload(&diffusivity)?).source(0.5).dt(dt).start(&field, &domain)
            }
            (Law::Heat { diffusivity, source, dt }, _) => {
                Heat::new(&upload(&diffusivity)?).source(&upload(&source)?).dt(dt).start(&field, &domain)
            }
            (Law::Wave { speed, order, dt, signal, .. }, _) => {
                let (speed, signal) = (upload(&speed)?, device.upload(&signal, &[signal.len()])?);
                let velocity = upload(&self.map(5, -1.0, 1.0))?;
                let mut wave = Wave::new(&speed).order(order).dt(dt).source(&signal).velocity(&velocity);
                if self.has_points {
                    // A source in a held cell is refused.
                    wave = if self.masked { wave } else { wave.sources(&self.places(11, 4.0)) };
                    wave = wave.receivers(&self.places(12, 0.0));
                }
                wave.start(&field, &domain)
            }
            (Law::GrayScott { .. }, _) => {
                let (u, v): (Field<f32, 2>, _) = (field.try_into()?, upload(&self.map(1, 0.0, 0.5))?.try_into()?);
                Stencil::new(Shipped, REACTION).start([&u, &v], [], &domain)
            }
        }?)
    }

    fn compare_with_reference(&self, first: Vec<Vec<f64>>, found: &[Vec<f64>]) -> Outcome {
        let reference = self.reference();
        let expected = (0..self.steps).fold(first, |arrays, step| reference.step(&arrays, step));
        let size = expected.iter().flatten().fold(1.0, |size: f64, cell| size.max(cell.abs()));
        let bound = reference.error_bound(
            self.steps,
            if self.dtype == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON },
            size,
        );
        for (at, (found, expected)) in found.iter().flatten().zip(expected.iter().flatten()).enumerate() {
            if found.is_nan() || (found - expected).abs() > bound {
                return Err(format!("cell {at} is {found}, and the reference has {expected} within {bound}").into());
            }
        }
        Ok(())
    }
}

impl Case for Simulation {
    fn kernels(&self, device: &Device) -> Vec<&'static str> {
        self.start(device, None).unwrap().kernels().unwrap()
    }

    fn check(&self, device: &Device) -> Outcome {
        let (mut fused, mut single) = (self.start(device, None)?, self.start(&Device::cpu(), None)?);
        let first = state(&fused)?;
        same_bits(&first, &state(&single)?, "at the start")?;
        let pause = (uniform(self.seed, 60) * 4.0) as u64 % (self.steps + 1);
        [pause, self.steps - pause].into_iter().try_for_each(|steps| fused.advance(steps))?;
        (0..self.steps).try_for_each(|_| single.advance(1))?;
        let found = state(&fused)?;
        same_bits(&found, &state(&single)?, "against single steps on the CPU")?;
        fused.check()?;
        if self.has_points {
            same_bits(&[download(fused.traces()?.view())?], &[download(single.traces()?.view())?], "the traces")?;
        }
        // The reference is slow, and has no layers and one source. The tests of physics cover those.
        let is_matched = self.has_side(|side| matches!(side, Boundary::Pml(_)));
        if first[0].len() <= 3000
            && !(self.has_points || is_matched || self.has_side(|side| matches!(side, Boundary::Absorbing(_))))
        {
            self.compare_with_reference(first.clone(), &found)?;
        }
        // Only ranks can split a matched layer in a map of speeds.
        match uniform(self.seed, 61) < 0.4 && first[0].len() < 3_000_000 && !is_matched {
            true => same_bits(&self.in_parts(device, first)?, &found, "in parts"),
            false => Ok(()),
        }
    }
}

/// Small grids, down to fewer cells than a radius.
pub fn case() -> impl Strategy<Value = Simulation> {
    use Kind::*;
    let kinds = [Star(1), Star(2), Star(3), Box(1), Box(2), Weights, Weights, Diffusion, Sources, GrayScott];
    let kind = prop::sample::select([&kinds[..], &[false, true].map(Conduction), &[2, 4, 6, 8].map(Wave)].concat());
    let len = |longest: usize| prop_oneof![1 => 1..5usize, 4 => 1..longest];
    let shape = prop_oneof![
        prop::collection::vec(len(400), 1),
        prop::collection::vec(len(50), 2),
        prop::collection::vec(len(16), 3)
    ];
    (kind, any::<bool>(), shape, 0..20u64, 0..1u64 << 20).prop_map(|(kind, wide, mut shape, steps, seed)| {
        if kind == GrayScott {
            shape.resize(2, 7);
        }
        let steps = if shape.len() == 3 { steps / 3 } else { steps };
        Simulation::new(kind, if wide && kind != GrayScott { DType::F64 } else { DType::F32 }, shape, steps, seed)
    })
}

/// Cases for a kernel of a rule, whose name says what reaches it. They span several tiles on every axis.
pub fn cases_for(kernel: &str, device: &Device) -> Option<Vec<Simulation>> {
    let (name, dtype) =
        kernel.strip_suffix("_f64").map_or((kernel.trim_end_matches("_f32"), DType::F32), |name| (name, DType::F64));
    let (schedule, rule) =
        name.trim_start_matches("full_").trim_start_matches("quad_").split_once('_').unwrap_or((name, name));
    let digits: Vec<usize> = rule.chars().filter_map(|digit| Some(digit.to_digit(10)? as usize)).collect();
    let (kind, axes) = match (rule.split(char::is_numeric).next()?, &digits[..]) {
        ("star", &[axes, radius]) => (Kind::Star(radius), axes),
        ("box", &[axes, radius]) => (Kind::Box(radius), axes),
        ("weights" | "hold", []) => (Kind::Box(4), 2),
        ("layers" | "points", []) => (Kind::Wave(if dtype == DType::F32 { 8 } else { 4 }), 2),
        ("diffusion", &[axes]) => (Kind::Diffusion, axes),
        ("sources", &[axes]) => (Kind::Sources, axes),
        ("conduction", &[axes]) => (Kind::Conduction(false), axes),
        ("conduction_sources", &[axes]) => (Kind::Conduction(true), axes),
        ("wave", &[axes, order]) => (Kind::Wave(order as u32), axes),
        ("gray_scott", []) => (Kind::GrayScott, 2),
        _ => return None,
    };
    let streams = matches!(schedule, "line" | "sheet");
    let busy = if streams { device.gpu().map_or(1, |gpu| gpu.multiprocessors as usize) } else { 1 };
    let case = |number: usize| {
        let (shape, steps) = match (axes, streams) {
            (1, true) => (vec![4500 * busy + number], 53),
            (1, false) => (vec![2301 + number], 67),
            (2, true) => (vec![28 + 34 * busy + number, 157 + number], 17),
            (2, false) => (vec![47 + number, 70 - number], 11),
            // Some of these tiles are far from every side.
            _ if schedule == "column" => (vec![11 + number, 47 + number, 75 - number], 2),
            _ => (vec![9 + number, 33 + number, 66 - number], 5),
        };
        let seed =
            kernel.bytes().fold(crate::seed() + number as u64, |seed, byte| (seed * 31 + u64::from(byte)) % 1_000_003);
        let mut case = Simulation::new(kind, dtype, shape, steps, seed);
        match schedule {
            "direct" => case.sides[number % axes] = [Boundary::Antisymmetric, Boundary::Fixed],
            // In the last case, the two layers share a quad.
            "layers" if number == 2 => case.sides[1] = [Boundary::Pml(33), Boundary::Pml(34)],
            "layers" => case.sides[number] = [Boundary::Pml(9), Boundary::Pml(11)],
            "points" => case.has_points = true,
            // These sides would leave the steps to other kernels, or unfused.
            _ if streams || schedule == "hold" || number == 0 => {
                let is_odd = |side| matches!(side, Boundary::Pml(_)) || (side == Boundary::Antisymmetric && !streams);
                case = Simulation { has_points: false, ..case.replacing(is_odd, Boundary::Insulated) };
            }
            _ => {}
        }
        let takes_masks = kernel.starts_with("sheet") && !matches!(kind, Kind::Star(_) | Kind::Box(_));
        Simulation { masked: if streams { takes_masks && number == 1 } else { case.masked }, ..case }
    };
    Some((0..if device.gpu().is_some() || schedule == "layers" { 3 } else { 2 }).map(case).collect())
}

/// The volumes have one tile more than the device has multiprocessors, so that `slab` shares out its last walks.
pub fn the_last_walks_of_a_volume_are_shared(device: &Device) -> Outcome {
    let multiprocessors = device.gpu().map_or(4, |gpu| gpu.multiprocessors);
    let emulator = Device::emulator_with(Limits { multiprocessors, ..Limits::default() });
    for (kind, planes, rows) in [(Kind::Wave(2), 96, 28), (Kind::Diffusion, 40, 26)] {
        let shape = vec![planes, rows * (multiprocessors as usize + 1) - 1, 5];
        let case = Simulation::new(kind, DType::F32, shape, 6, crate::seed());
        let is_odd = |side| matches!(side, Boundary::Pml(_) | Boundary::Antisymmetric);
        let case = Simulation { has_points: false, ..case.replacing(is_odd, Boundary::Insulated) };
        case.check(if device.gpu().is_some() { device } else { &emulator })?;
    }
    Ok(())
}

/// On an H100, `advance` takes shallower sweeps of some of these. A part must still take all that its halo allows.
pub fn small_images_can_fuse_8_steps(device: &Device) -> Outcome {
    for shape in [[256, 256], [256, 1000], [300, 1000], [512, 512]] {
        let stepper = Heat::new(1).start(&device.zeros(&shape, DType::F64)?, &Domain::default())?;
        assert_eq!(stepper.fused_steps(), 8, "{shape:?}");
    }
    Ok(())
}
