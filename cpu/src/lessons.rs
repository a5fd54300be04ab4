//! Launches the simple kernels behind `stencil demo`. The CPU engine has no kernels, and does the same work its own way.

use crate::error::ensure;
use crate::plan::{Grid, Launch, Slot, Slots};
use crate::{Arithmetic, Array, DType, Filter, Lanes, Mode, Result, Vector, View};
use rustencil_gpu::args::{Add2dLesson, LanesLesson, StencilLesson};
use rustencil_gpu::entry::{self, Table};
pub use rustencil_gpu::tuning::{LESSON_RADIUS, LESSON_THREADS};
use std::any::Any;
use std::time::Duration;

/// The threads in a block of the additions.
pub const ADD_THREADS: u32 = 256;

/// The most cells in a lesson's array. Their kernels count in 32 bits.
const MOST_CELLS: usize = 1 << 30;

/// One thread per job, in a line.
fn line(jobs: usize, threads: u32) -> Grid {
    Grid { blocks: [(jobs as u32).div_ceil(threads), 1], threads: [threads, 1], shared_bytes: 0 }
}

/// Checks that the arrays are what the simple kernels take for granted.
fn check(arrays: &[&Array], dtypes: &[DType], pitched: bool) -> Result<()> {
    let first = arrays[0];
    let (cells, rows) = (first.view().layout.len(), first.view().layout.rows());
    ensure!(dtypes.contains(&first.dtype()), "this lesson takes {dtypes:?}, not {}", first.dtype());
    ensure!((1..=MOST_CELLS).contains(&cells), "a lesson takes 1 to {MOST_CELLS} cells, not {cells}");
    ensure!(pitched || rows.is_some_and(|rows| rows.count == 1), "this lesson takes arrays with no gaps");
    let alike = |array: &&Array| {
        array.view().layout == first.view().layout && array.device().shares_memory_with(first.device())
    };
    ensure!(arrays.iter().all(alike), "a lesson's arrays have one layout and one device");
    Ok(())
}

/// Runs a lesson, by its kernel or else by `on_cpu`, and returns the device's time for the last of `runs` runs.
fn run<A: Any + Send + Sync>(
    (table, name, grid, args): (&Table<A>, &str, Grid, A),
    inputs: &[View],
    output: &mut Array,
    runs: u32,
    mut on_cpu: impl FnMut(&mut Array) -> Result<()>,
) -> Result<Duration> {
    let device = output.device().clone();
    let [input, second] = [0, 1].map(|i| if i < inputs.len() { Slot::Input(i) } else { Slot::None });
    let launch =
        Launch::required(table, name, grid, Slots { input, second, output: Slot::Output, weights: Slot::None }, args)?;
    let loaded = device.engine().limits().map(|_| device.engine().load(launch.into())).transpose()?;
    let mut once = || match &loaded {
        // SAFETY: each lesson checks its arrays and takes its arguments from them, and the output is borrowed alone.
        Some(loaded) => unsafe { device.engine().run(loaded, inputs, output.view(), 0, None) },
        None => on_cpu(output),
    };
    (1..runs).try_for_each(|_| once())?;
    device.engine().time(&mut once)
}

/// The textbook moving sum of u32. Past the ends it sees zeros, or with `own_halo` the input's outermost cells.
pub fn stencil(input: &Array, own_halo: bool) -> Result<Array> {
    check(&[input], &[DType::U32], false)?;
    let (cells, halo) = (input.view().layout.len(), if own_halo { LESSON_RADIUS } else { 0 });
    ensure!(cells > 2 * halo as usize, "{cells} cells leave none inside a halo of {halo}");
    let (view, outputs) = (input.view().reshape(&[cells])?, cells - 2 * halo as usize);
    let mut output = input.device().zeros(&[outputs], DType::U32)?;
    let args = StencilLesson { outputs: outputs as u32, halo };
    let sum = Filter::sum(2 * LESSON_RADIUS as usize + 1).mode(if own_halo { Mode::Valid } else { Mode::Constant });
    let kernel = (&entry::LESSON_STENCIL, "lesson_stencil", line(outputs, LESSON_THREADS), args);
    run(kernel, &[view], &mut output, 1, |output| sum.apply_into(view, output).map(drop))?;
    Ok(output)
}

/// Adds a number to a 2D array of i32, flat or pitched, from a 2D grid of 2D blocks.
pub fn add2d(array: &mut Array, addend: i32) -> Result<()> {
    check(&[array], &[DType::I32], true)?;
    let &[rows @ ..=0xFFFF, columns] = array.shape() else {
        return Err(crate::error::invalid!(
            "this lesson takes a 2D array of up to 65535 rows, not {:?}",
            array.shape()
        ));
    };
    let (rows, columns, pitch) = (rows as u32, columns as u32, array.strides()[0] as u32);
    let name = if pitch == columns { "lesson_add2d_flat" } else { "lesson_add2d_pitched" };
    let grid = Grid { blocks: [columns.div_ceil(16), rows.div_ceil(16)], threads: [16, 16], shared_bytes: 0 };
    let args = Add2dLesson { rows, columns, pitch_bytes: pitch.saturating_mul(4), addend };
    let on_cpu = |array: &mut Array| Arithmetic::add().apply_in_place(array, addend).map(drop);
    run((&entry::LESSON_ADD2D, name, grid, args), &[], array, 1, on_cpu).map(drop)
}

/// Adds two arrays of f64, i32 or u32, one cell per thread. The time is that of a warm run.
pub fn add(a: &Array, b: &Array, sum: &mut Array) -> Result<Duration> {
    check(&[a, b, sum], &[DType::F64, DType::I32, DType::U32], false)?;
    let cells = a.view().layout.len();
    let kernel = (&entry::LESSON_ADD, &*format!("lesson_add_{}", a.dtype()), line(cells, ADD_THREADS), cells as u32);
    run(kernel, &[a.view(), b.view()], sum, 2, |sum| Arithmetic::add().apply_into(a, b, sum).map(drop))
}

/// The vectors of u32 that [`add_lanes`] has a kernel for.
pub trait LanesKernel: Sized + 'static {
    /// That kernel's table.
    const TABLE: &Table<LanesLesson<Self>>;
}

macro_rules! lanes_kernels {
    ($($lanes:literal $table:ident),*) => {$(
        impl LanesKernel for Vector<u32, $lanes> {
            const TABLE: &Table<LanesLesson<Self>> = &entry::$table;
        }
    )*};
}
lanes_kernels!(2 LESSON_LANES_2, 4 LESSON_LANES_4, 8 LESSON_LANES_8, 16 LESSON_LANES_16);

/// Adds two arrays of u32 vectors, one vector per thread, and a `bias` that the kernel takes by value.
pub fn add_lanes<const N: usize>(a: &Array, b: &Array, bias: Vector<u32, N>, sum: &mut Array) -> Result<Duration>
where
    u32: Lanes<N>,
    Vector<u32, N>: LanesKernel,
{
    use rayon::prelude::*;
    check(&[a, b, sum], &[DType::U32], false)?;
    let cells = a.view().layout.len();
    ensure!(cells.is_multiple_of(N), "{cells} cells do not fill whole vectors of {N} lanes");
    let on_cpu = |sum: &mut Array| {
        let [a, b, sum] = [a, b, sum].map(|array| array.view().address as *mut Vector<u32, N>);
        // SAFETY: each array is that many vectors of host memory, aligned to 16 bytes, and the sum is borrowed alone.
        let (a, b, sum) = unsafe {
            use std::slice::{from_raw_parts, from_raw_parts_mut};
            (from_raw_parts(a, cells / N), from_raw_parts(b, cells / N), from_raw_parts_mut(sum, cells / N))
        };
        let add = |a: &[u32; N], b: &[u32; N]| std::array::from_fn(|i| a[i].wrapping_add(b[i]).wrapping_add(bias[i]));
        (sum, a, b).into_par_iter().for_each(|(sum, a, b)| **sum = add(a, b));
        Ok(())
    };
    let args = LanesLesson { bias, vectors: (cells / N) as u32 };
    let kernel = (Vector::<u32, N>::TABLE, &*format!("lesson_lanes_{N}"), line(cells / N, ADD_THREADS), args);
    run(kernel, &[a.view(), b.view()], sum, 2, on_cpu)
}
