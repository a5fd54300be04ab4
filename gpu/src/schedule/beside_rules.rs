//! Work beside a rule, with a thread for each index of its zones.

use crate::args::{Buffers, SweepArgs};
use crate::formula::beside_rules::{CellWork, Memory};
use crate::rule::Real;
use crate::simt::Global;

struct Device;

impl Memory for Device {
    #[inline(always)]
    unsafe fn read<T: Copy>(address: u64, offset: i64) -> T {
        // SAFETY: passed on to the caller.
        unsafe { Global::at(address).offset(offset).read() }
    }

    #[inline(always)]
    unsafe fn write<T: Copy>(address: u64, offset: i64, value: T) {
        // SAFETY: passed on to the caller.
        unsafe { Global::at(address).offset(offset).write(value) }
    }
}

pub unsafe fn run<T: Real, W: CellWork>(_: &Buffers, args: &SweepArgs<W>) {
    // SAFETY: these are the kernel's arguments, and each index has one thread.
    unsafe {
        let zone = args.zone_of_block();
        if let Some(index) = zone.index_of_thread() {
            args.rule.apply::<T, Device>(&args.sweep, &zone, index);
        }
    }
}
