//! A stage of the Poisson solver, with a thread for each cell.

use crate::args::{Buffers, MultigridArgs};
use crate::formula::multigrid::Arrays;
use crate::simt::{Global, thread};

/// Only [`run`] makes one, and the stages read no cell outside their level.
struct Device;

impl Arrays for Device {
    #[inline(always)]
    fn number(&self, address: u64, offset: i64) -> f64 {
        // SAFETY: the cell is in bounds. A stage that works in place reads only its own cell of the output.
        unsafe { Global::at(address).offset(offset).read() }
    }

    #[inline(always)]
    fn byte(&self, address: u64, offset: i64) -> u8 {
        // SAFETY: the cell is in bounds, and no stage writes bytes.
        unsafe { Global::at(address).offset(offset).read_constant() }
    }
}

pub unsafe fn run(_: &Buffers, args: &MultigridArgs) {
    let [planes, rows, columns] = args.output_shape().map(|len| (len as u64).max(1));
    thread::grid_stride(planes * rows * columns, |cell| {
        let row = cell / columns;
        let value = args.cell(&Device, [row / rows, row % rows, cell % columns].map(|index| index as i32));
        // SAFETY: the output has this cell, which is this thread's alone.
        unsafe { Global::at(args.output).offset(cell as i64).write(value) }
    });
}
