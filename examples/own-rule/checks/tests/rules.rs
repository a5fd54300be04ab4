//! Users' rules of every kind, on every engine, against plain loops. `RUSTENCIL_REQUIRE_GPU=1` insists on a GPU.

mod common;

use check_rules::*;
use checks::Kernels;
use common::{gpu, noise};
use rustencil::rule::{Rule, State};
use rustencil::*;
use rustencil_link as _;
use std::array::from_fn;
use std::fmt::Debug;

/// Each engine, and by how much to stretch a grid so that it takes the streaming kernels.
fn engines() -> Vec<(Device, usize)> {
    let emulator = Device::emulator_with(Limits { multiprocessors: 1, ..Limits::default() });
    let gpu = gpu().map(|device| (device.gpu().unwrap().multiprocessors as usize, device));
    [(Device::cpu(), 1), (emulator, 1)].into_iter().chain(gpu.map(|(busy, device)| (device, busy))).collect()
}

/// A grid on the host, which is periodic on its last axis and insulated on the others.
struct Grid<const AXES: usize>([usize; AXES]);

impl<const AXES: usize> Grid<AXES> {
    fn domain(&self) -> Domain<'static> {
        Domain::new(Boundary::Insulated).side(AXES - 1, End::Low, Boundary::Periodic).side(
            AXES - 1,
            End::High,
            Boundary::Periodic,
        )
    }

    fn map<T>(&self, cell: impl Fn([usize; AXES]) -> T) -> Vec<T> {
        let index = |at: usize| from_fn(|axis| at / self.0[axis + 1..].iter().product::<usize>() % self.0[axis]);
        (0..self.0.iter().product()).map(|at| cell(index(at))).collect()
    }

    fn at(&self, index: [usize; AXES], away: [i32; AXES]) -> usize {
        (0..AXES).fold(0, |position, axis| {
            let len = self.0[axis];
            let turned = (index[axis] as i64 + i64::from(away[axis])).rem_euclid(2 * len as i64) as usize;
            position * len + if axis == AXES - 1 { turned % len } else { turned.min(2 * len - 1 - turned) }
        })
    }
}

fn launched(stepper: &Stepper, device: &Device, schedule: &str) -> Result<()> {
    let kernels = stepper.kernels()?;
    assert!(
        device.to_string() == "cpu" || kernels.iter().any(|name| name.starts_with(schedule)),
        "{kernels:?} on {device}"
    );
    Ok(())
}

/// Checks 14 steps of a rule of one field. `next` gets a cell's index, and its neighbours by their offsets.
fn one_field<R, T, const AXES: usize>(
    rule: R,
    (shape, schedule): ([usize; AXES], &str),
    first: impl Fn(u32) -> T,
    next: impl Fn([usize; AXES], &dyn Fn([i32; AXES]) -> T) -> T,
) -> Result<()>
where
    R: Rule<AXES, State = T>,
    T: State<Cell = T> + Element + PartialEq + Debug,
    Kernels: Compiled<R, AXES>,
{
    for (device, stretch) in engines() {
        let grid = Grid(from_fn(|axis| shape[axis] * if axis == 0 { stretch } else { 1 }));
        let mut cells = grid.map(|index| first(noise(1, index)));
        let mut stepper =
            Stencil::new(Kernels, rule).start(&Field::upload(&device, &cells, grid.0)?, [], &grid.domain())?;
        launched(&stepper, &device, schedule)?;
        stepper.advance(14)?;
        for _ in 0..14 {
            cells = grid.map(|index| next(index, &|away| cells[grid.at(index, away)]));
        }
        assert!(stepper.field().to_vec::<T>()? == cells, "on {device}");
    }
    Ok(())
}

fn hash<const AXES: usize>(shape: [usize; AXES], schedule: &str) -> Result<()>
where
    Kernels: Compiled<Hash, AXES>,
{
    let along = |axis: usize, distance: i32| from_fn(|other| if other == axis { distance } else { 0 });
    for (device, stretch) in engines() {
        let grid = Grid(from_fn(|axis| shape[axis] * if axis == 0 { stretch } else { 1 }));
        let [mut u, mut v, a, b] = [1, 2, 3, 4].map(|salt| grid.map(|index| noise(salt, index)));
        let [fu, fv, fa, fb] = [&u, &v, &a, &b].map(|cells| Field::upload(&device, cells, grid.0).unwrap());
        let mut stepper =
            Stencil::new(Kernels, Hash { odd: true, factors: [7, 9] }).start([&fu, &fv], [&fa, &fb], &grid.domain())?;
        launched(&stepper, &device, schedule)?;
        stepper.advance(9)?;
        let mut before = [u.clone(), v.clone()];
        for step in 0..9 {
            let next_u = grid.map(|index| {
                let hash = (0..AXES).fold(mix(before[1][grid.at(index, [0; AXES])], step), |hash, axis| {
                    let [low, high] = [-1, 1].map(|distance| grid.at(index, along(axis, distance)));
                    [u[low], v[high], index[axis] as u32, b[high]].into_iter().fold(hash, mix)
                });
                hash.wrapping_mul(7) ^ 1
            });
            let next_v = u.iter().zip(&a).map(|(&u, &a)| mix(u, a) ^ 9).collect();
            (before, u, v) = ([u, v], next_u, next_v);
        }
        for (found, expected) in stepper.arrays().iter().zip([&u, &v, &before[0], &before[1]]) {
            assert!(found.to_vec::<u32>()? == *expected, "on {device}");
        }
    }
    Ok(())
}

#[test]
fn levels_fields_coefficients_position_and_step_on_any_axes() -> Result<()> {
    hash([4301], "line").and(hash([50, 141], "sheet")).and(hash([3, 31, 70], "slab"))
}

#[test]
fn boxes_wide_rules_and_local_ones() -> Result<()> {
    let cube = |_, at: &dyn Fn([i32; 3]) -> u16| at([-1, 1, -1]).wrapping_mul(3).wrapping_add(at([1, 0, 1]));
    one_field(Cube, ([13, 6, 39], "column"), |bits| bits as u16, cube)?;
    one_field(Wide, ([777], "tile"), i64::from, |_, at| at([-20]).wrapping_mul(3).wrapping_sub(at([19])))?;
    for grid in [([45, 7], "direct"), ([47, 45], "column")] {
        one_field(Wide, grid, i64::from, |_, at| at([-20, -20]).wrapping_mul(3).wrapping_sub(at([19, 0])))?;
    }
    one_field(
        Local,
        ([9, 70], "tile"),
        |bits| bits as i8,
        |[_, x], at| at([0, 0]).wrapping_mul(3).wrapping_add(x as i8),
    )
}

#[test]
fn a_linear_rule_adds_its_rows_in_order() -> Result<()> {
    one_field(
        Rows,
        ([62, 141], "full_sheet"),
        |bits| bits as u8,
        |_, at| (-2..=2).fold(0, |sum: u8, y| sum.wrapping_mul(3).wrapping_add(at([y, y])).wrapping_add(at([y, 1]))),
    )?;
    let rows = [[-2, 0], [-1, 0], [0, -2], [0, -1], [0, 0], [0, 1], [0, 2], [1, 0], [2, 0]];
    let star = |_, at: &dyn Fn([i32; 3]) -> u8| {
        let row = |[z, y]: [i32; 2]| if z | y == 0 { at([0, 0, -2]) ^ at([0, 0, 1]) } else { at([z, y, 0]) };
        rows.into_iter().map(row).fold(0, |sum: u8, row| sum.wrapping_mul(3).wrapping_add(row))
    };
    one_field(Rows, ([5, 35, 71], "quad_column"), |bits| bits as u8, star)
}

#[test]
fn the_lowest_i16_is_its_own_opposite() -> Result<()> {
    let first = |bits: u32| if bits.is_multiple_of(3) { i16::MIN } else { (bits >> 8) as i16 };
    let next =
        |_, at: &dyn Fn([i32; 3]) -> i16| of_signs([at([0, 0, 3]), at([-3, 0, 0]), at([0, 2, 0]) ^ at([0, 0, -1])]);
    one_field(Signs, ([7, 35, 69], "quad_column"), first, next)
}

#[test]
fn functions_are_accurate_and_the_same_everywhere() -> Result<()> {
    // The large ones take the long way to reduce an angle.
    let inputs: Vec<f32> = (1..200).map(|i| i as f32 * 0.0731).chain([1e-20, 3e9, 1e30]).collect();
    let results = engines().into_iter().map(|(device, _)| {
        let wide = Field::from_fn(&device, [inputs.len()], |[i]| f64::from(inputs[i]))?;
        let wide = Stencil::<_, 1>::new(Kernels, Functions).apply([&wide; 8], [], &Grid([1]).domain())?;
        let narrow = Field::upload(&device, &inputs, [1, inputs.len()])?;
        let narrow = Stencil::<_, 2>::new(Kernels, Functions).apply([&narrow; 8], [], &Grid([1, 1]).domain())?;
        Ok((wide.map(|field| field.to_vec().unwrap()), narrow.map(|field| field.to_vec().unwrap())))
    });
    let results = results.collect::<Result<Vec<_>>>()?;
    assert!(results.iter().all(|result| *result == results[0]));
    let (wide, narrow) = &results[0];
    for (i, &x) in inputs.iter().enumerate() {
        let exact = |x: f64, power: f64| [x, x.sqrt(), (-x).exp(), x.ln(), x.sin(), x.cos(), x.powf(power)];
        assert_eq!((wide[7][i], narrow[7][i]), (f64::from(x) % wide[1][i], x % narrow[1][i]));
        for field in 0..7 {
            let (expected, found) = (exact(x.into(), wide[5][i])[field], wide[field][i]);
            assert!((found - expected).abs() <= 2.0 * f64::EPSILON * expected.abs(), "f64 function {field} of {x}");
            let (expected, found) = (exact(x.into(), narrow[5][i].into())[field] as f32, narrow[field][i]);
            assert!((found - expected).abs() <= 2.0 * f32::EPSILON * expected.abs(), "f32 function {field} of {x}");
        }
    }
    Ok(())
}

/// A streaming kernel would divide by the zeros that its stages start with.
#[test]
fn a_rule_that_can_panic_sees_only_real_cells() -> Result<()> {
    one_field(Divide, ([62, 141], "tile"), |bits| 1 + bits % 50, |_, at| 1 + 1000 / at([-1, 0]))
}

fn divide_by_zero(device: &Device) -> (Error, Stepper) {
    let field = Field::from_fn(device, [9, 9], |at| u32::from(at != [4, 4])).unwrap();
    let mut stepper = Stencil::new(Kernels, Divide).start(&field, [], &Domain::default()).unwrap();
    (stepper.advance(3).and_then(|()| stepper.check()).unwrap_err(), stepper)
}

#[test]
fn a_panic_is_an_error_that_leaves_the_fields_whole() -> Result<()> {
    for device in [Device::cpu(), Device::emulator()] {
        let (error, stepper) = divide_by_zero(&device);
        assert_eq!(error.to_string(), "a rule panicked: attempt to divide by zero");
        assert_eq!((stepper.step(), stepper.field().to_vec::<u32>()?.iter().sum()), (0, 80));
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU, and a process of its own, whose CUDA context it ends"]
fn a_panic_on_the_gpu_is_an_error() {
    let device = Device::cuda(0).unwrap();
    let (error, stepper) = divide_by_zero(&device);
    assert!(matches!(error, Error::Panicked { .. }), "{error}");
    assert!(matches!(device.upload(&[1u8], &[1]), Err(Error::Panicked { .. })));
    assert!(matches!(stepper.field().to_vec::<u32>(), Err(Error::Panicked { .. })));
}

#[test]
#[ignore = "needs a GPU"]
fn a_free_form_kernel_loads_with_cust() {
    use cust::prelude::*;
    let _context = cust::quick_init().unwrap();
    let (module, stream) =
        (Module::from_ptx(checks::PTX, &[]).unwrap(), Stream::new(StreamFlags::DEFAULT, None).unwrap());
    let cells = DeviceBuffer::from_slice(&from_fn::<_, 128, _>(|i| i as f32)).unwrap();
    // SAFETY: two blocks of 64 threads have a cell each.
    unsafe { launch!(module.reverse<<<2, 64, 0, stream>>>(cells.as_device_ptr(), 2.0f32)).unwrap() };
    stream.synchronize().unwrap();
    assert_eq!(cells.as_host_vec().unwrap(), from_fn::<_, 128, _>(|i| 2.0 * (i ^ 63) as f32));
}

#[test]
fn a_free_form_module_holds_only_its_own_kernel() {
    assert_eq!(checks::PTX.matches(".entry").count(), 1);
    assert!(checks::PTX.contains(".entry reverse(") && checks::PTX.contains("\n.maxntid 64"));
}
