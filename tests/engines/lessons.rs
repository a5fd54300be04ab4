//! The simple kernels, on ragged sizes and uneven data, where the demos' own inputs would hide a mistake.

use crate::{Case, Outcome, Test, tests};
use rustencil::{DType, Device, Element, Lanes, Vector, lessons};
use std::sync::Arc;

#[derive(Debug)]
struct Lesson(Test);

impl Case for Lesson {
    fn kernels(&self, _: &Device) -> Vec<&'static str> {
        vec![self.0.0]
    }

    fn check(&self, device: &Device) -> Outcome {
        self.0.1(device)
    }
}

/// Each is named for the kernel that it runs.
const LESSONS: &[Test] = &[
    ("lesson_stencil", stencil),
    ("lesson_add2d_flat", |device| add2d(device.zeros(&[19, 35], DType::I32)?)),
    ("lesson_add2d_pitched", |device| add2d(device.zeros_pitched(19, 35, DType::I32)?)),
    ("lesson_add_f64", add::<f64>),
    ("lesson_add_i32", add::<i32>),
    ("lesson_add_u32", add::<u32>),
    ("lesson_lanes_2", lanes::<2>),
    ("lesson_lanes_4", lanes::<4>),
    ("lesson_lanes_8", lanes::<8>),
    ("lesson_lanes_16", lanes::<16>),
];

pub const ON_CPU: &[Test] = tests![all];

fn all(device: &Device) -> Outcome {
    LESSONS.iter().try_for_each(|lesson| lesson.1(device))
}

pub fn cases() -> impl Iterator<Item = Arc<dyn Case>> {
    LESSONS.iter().map(|&lesson| Arc::new(Lesson(lesson)) as Arc<dyn Case>)
}

fn uneven(len: usize, factor: usize) -> Vec<u16> {
    (0..len).map(|i| (i * i * factor % 1009) as u16).collect()
}

fn stencil(device: &Device) -> Outcome {
    for len in [7, 31, 32, 33, 70, 102] {
        let cells: Vec<u32> = uneven(len, 3).into_iter().map(u32::from).collect();
        let sums = |cells: &[u32]| cells.windows(7).map(|window| window.iter().sum()).collect::<Vec<u32>>();
        let input = device.upload(&cells, &[len])?;
        assert_eq!(lessons::stencil(&input, true)?.to_vec::<u32>()?, sums(&cells));
        assert_eq!(lessons::stencil(&input, false)?.to_vec::<u32>()?, sums(&[&[0; 3], &cells[..], &[0; 3]].concat()));
    }
    Ok(())
}

fn add2d(mut array: rustencil::Array) -> Outcome {
    array.view_mut().write(&(0..19 * 35).collect::<Vec<i32>>())?;
    lessons::add2d(&mut array, 2)?;
    assert_eq!(array.to_vec::<i32>()?, (2..19 * 35 + 2).collect::<Vec<_>>());
    Ok(())
}

fn add<T: Element + From<u16> + PartialEq + std::fmt::Debug>(device: &Device) -> Outcome {
    let (a, b) = (uneven(777, 3), uneven(777, 5));
    let upload = |cells: &[u16]| device.upload(&cells.iter().map(|&cell| T::from(cell)).collect::<Vec<_>>(), &[777]);
    let mut sum = device.zeros(&[777], T::DTYPE)?;
    lessons::add(&upload(&a)?, &upload(&b)?, &mut sum)?;
    assert_eq!(sum.to_vec::<T>()?, a.iter().zip(&b).map(|(a, b)| T::from(a + b)).collect::<Vec<_>>());
    Ok(())
}

fn lanes<const N: usize>(device: &Device) -> Outcome
where
    u32: Lanes<N>,
    Vector<u32, N>: lessons::LanesKernel,
{
    let vectors = |factor: u32| {
        (0..300).map(|i| Vector::new(std::array::from_fn(|lane| factor * (100 * i + lane as u32)))).collect::<Vec<_>>()
    };
    let bias = Vector::new(std::array::from_fn(|lane| 1 << lane));
    let mut sum = device.zeros(&[300, N], DType::U32)?;
    lessons::add_lanes(&device.upload(&vectors(2), &[300])?, &device.upload(&vectors(3), &[300])?, bias, &mut sum)?;
    let mut expected = vectors(5);
    expected.iter_mut().for_each(|vector| vector.iter_mut().zip(*bias).for_each(|(lane, bias)| *lane += bias));
    assert_eq!(sum.to_vec::<Vector<u32, N>>()?, expected);
    Ok(())
}
