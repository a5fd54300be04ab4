//! Rules with stages and scratch fields, on every engine and at every kind of side, against plain loops.

mod common;

use check_rules::{ThreeStages, TwoStages, staged};
use checks::Kernels;
use common::{gpu, noise};
use rustencil::rule::Rule;
use rustencil::*;
use rustencil_link as _;
use std::array::from_fn;

/// Each field has its own kind of side at each end of each axis.
struct Setting<const AXES: usize> {
    shape: [usize; AXES],
    sides: [[[Boundary; 3]; 2]; AXES],
    is_masked: bool,
}

impl<const AXES: usize> Setting<AXES> {
    fn drawn(shape: [usize; AXES], seed: u32) -> Self {
        use Boundary::*;
        let kinds = &[Fixed, Insulated, Antisymmetric][..2 + seed as usize % 2];
        let side = |axis: usize, end: usize, field: usize| match noise(seed, [axis, 7]) % 4 {
            0 => Periodic,
            1 => kinds[noise(seed, [axis, end, 9]) as usize % kinds.len()],
            _ => kinds[noise(seed, [axis, end, field]) as usize % kinds.len()],
        };
        Self {
            shape,
            sides: from_fn(|axis| from_fn(|end| from_fn(|field| side(axis, end, field)))),
            is_masked: seed % 3 == 2,
        }
    }

    fn indices(&self) -> impl Iterator<Item = [usize; AXES]> {
        let index =
            |at: usize| from_fn(|axis| at / self.shape[axis + 1..].iter().product::<usize>() % self.shape[axis]);
        (0..self.shape.iter().product()).map(index)
    }

    fn is_held(&self, index: [usize; AXES]) -> bool {
        self.is_masked && noise(5, index).is_multiple_of(7)
    }

    /// The number of the cell that stands at a distance along an axis, and each field's sign there.
    fn neighbour(&self, mut index: [usize; AXES], axis: usize, distance: i32) -> (usize, [i32; 3]) {
        let (len, mut at, mut signs) = (self.shape[axis] as i32, index[axis] as i32 + distance, [1; 3]);
        while !(0..len).contains(&at) {
            let sides = self.sides[axis][usize::from(at > 0)];
            signs = from_fn(|field| signs[field] * if sides[field] == Boundary::Antisymmetric { -1 } else { 1 });
            at = if sides[0] == Boundary::Periodic {
                at.rem_euclid(len)
            } else {
                (if at < 0 { -1 } else { 2 * len - 1 }) - at
            };
        }
        index[axis] = at as usize;
        ((0..AXES).fold(0, |number, axis| number * self.shape[axis] + index[axis]), signs)
    }

    fn step<R: Rule<AXES>>(&self, (salt, step): (i32, u64), cells: &mut Vec<[i32; 3]>, map: &[i32]) {
        cells.iter_mut().for_each(|cell| cell[2] = 0);
        for (stage, fields) in R::STAGES.iter().enumerate() {
            let next = |(number, index): (usize, [usize; AXES])| {
                let cell = |axis, distance| {
                    let (number, signs) = self.neighbour(index, axis, distance);
                    from_fn(|field| cells[number][field].wrapping_mul(signs[field]))
                };
                let coefficient = |axis, distance| map[self.neighbour(index, axis, distance).0];
                let numbers = [salt + stage as i32, R::RADIUS as i32];
                let result = staged(numbers, (step, index.map(|at| at as i32)), cell, coefficient);
                from_fn(|field| {
                    let in_rim = (0..AXES).any(|axis| {
                        let depths = [index[axis], self.shape[axis] - 1 - index[axis]];
                        (0..2).any(|end| depths[end] < R::RADIUS && self.sides[axis][end][field] == Boundary::Fixed)
                    });
                    if fields.contains(&field) && !in_rim && !self.is_held(index) {
                        result[field]
                    } else {
                        cells[number][field]
                    }
                })
            };
            *cells = self.indices().enumerate().map(next).collect();
        }
    }

    /// Takes some steps, resumes in another stepper, changes the parameters and the coefficients, and takes some more.
    fn check<R: Rule<AXES, State = [i32; 3]>>(&self, device: &Device, rule: fn(i32) -> R) -> Result<Vec<&'static str>>
    where
        Kernels: Compiled<R, AXES>,
    {
        let [u, v, first, later] =
            [1, 2, 3, 4].map(|salt| Field::from_fn(device, self.shape, |at| noise(salt, at) as i32));
        let (u, v, maps) = (u?, v?, [first?, later?]);
        let mask = Field::from_fn(device, self.shape, |at| u8::from(self.is_held(at)))?;
        let mut domain = if self.is_masked { Domain::default().hold(&mask) } else { Domain::default() };
        for (axis, ends) in self.sides.iter().enumerate() {
            for (end, sides) in [End::Low, End::High].into_iter().zip(ends) {
                domain = domain.side(axis, end, sides[0]);
                for field in (1..3).filter(|&field| sides[field] != sides[0]) {
                    domain = domain.field_side(field, axis, end, sides[field]);
                }
            }
        }
        let mut stepper = Stencil::new(Kernels, rule(10)).start(WithoutScratch([&u, &v]), [&maps[0]], &domain)?;
        stepper.advance(2)?;
        let [stored_u, stored_v] = [0, 1].map(|field| Field::try_from(stepper.arrays()[field]));
        stepper =
            Stencil::new(Kernels, rule(10)).start(WithoutScratch([&stored_u?, &stored_v?]), [&maps[0]], &domain)?;
        stepper.set_step(2)?;
        stepper.advance(1)?;
        stepper.set_rule(&Stencil::new(Kernels, rule(20)))?;
        stepper.set_coefficients(0, &maps[1])?;
        stepper.advance(2)?;

        let mut cells = Vec::from_iter(u.to_vec()?.into_iter().zip(v.to_vec()?).map(|(u, v)| [u, v, 0]));
        for (step, late) in (0..).zip([0, 0, 0, 1, 1]) {
            self.step::<R>(([10, 20][late], step), &mut cells, &maps[late].to_vec()?);
        }
        assert_eq!(stepper.arrays().len(), 2);
        for (field, found) in stepper.arrays().into_iter().enumerate() {
            let is_same = found.to_vec::<i32>()?.into_iter().eq(cells.iter().map(|cell| cell[field]));
            assert!(is_same, "field {field} of {:?} with {:?} on {device}", self.shape, self.sides);
        }
        stepper.kernels()
    }
}

fn both_rules<const AXES: usize>(shapes: [[usize; AXES]; 3]) -> Result<()>
where
    Kernels: Compiled<TwoStages, AXES> + Compiled<ThreeStages, AXES>,
{
    for device in [Device::cpu(), Device::emulator()].into_iter().chain(gpu()) {
        for seed in 0..18 {
            let setting = Setting::drawn(shapes[seed as usize / 6], seed);
            let two = setting.check(&device, |salt| TwoStages { salt })?;
            let three = setting.check(&device, |salt| ThreeStages { salt })?;
            if device.to_string() != "cpu" {
                // The list is of two sweeps. An axis that is shorter than the radius leaves only the general kernel.
                let general = setting.shape.contains(&1);
                assert!(two.len() == 2 && two[0].starts_with("column"), "{two:?}");
                let schedule = match setting.shape[..] {
                    _ if general => "direct",
                    [_, _, columns] if columns >= 8 => "quad_column",
                    _ => "column",
                };
                // Beside `quad_column`, each stage takes a launch for each side that flips or holds some fields.
                let launches = three.iter().filter(|name| name.starts_with(schedule)).count();
                assert!(launches == 6 && (three.len() == 6 || schedule == "quad_column"), "{three:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn on_lines() -> Result<()> {
    both_rules([[1], [3], [601]])
}

#[test]
fn on_images() -> Result<()> {
    both_rules([[1, 9], [5, 2], [19, 270]])
}

#[test]
fn on_volumes() -> Result<()> {
    both_rules([[6, 1, 5], [2, 3, 4], [11, 37, 67]])
}

#[test]
fn a_part_needs_a_halo_for_every_stage() -> Result<()> {
    let cells = Field::from_fn(&Device::cpu(), [15], |_| 0)?;
    let owned = 25..30;
    let domain = Domain::default().part(Part::new(&[100], &[20], &[owned]));
    let refusal = Stencil::new(Kernels, ThreeStages { salt: 0 })
        .start(WithoutScratch([&cells, &cells]), [&cells], &domain)
        .unwrap_err();
    assert_eq!(refusal.to_string(), "on axis 0, the piece has a halo of 5 cells, and a step needs 6");
    Ok(())
}
