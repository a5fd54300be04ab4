//! A kernel that is never launched. The builder compiles it first, and reads off what a rule does on the GPU.

use crate::args::{Buffers, SweepArgs};
use crate::rule::{Around, Rule};

/// Runs the rule once. If no store is left of it, the rule panics whatever its cells hold.
pub unsafe fn run<R: Rule<AXES>, const AXES: usize>(_: &Buffers, SweepArgs { sweep, rule }: &SweepArgs<R>) {
    let banks = &sweep.banks;
    // SAFETY: nothing runs this.
    unsafe {
        let previous = banks.read_previous(R::LEVELS, 0);
        let next = rule.next(&Around::new(
            previous,
            sweep.zones[0].start,
            sweep.step,
            |away| banks.read(banks.current, sweep.offset(away)),
            |array, away| banks.coefficient(array, sweep.offset(away)),
            |item| banks.table_item(item),
        ));
        banks.write(R::LEVELS, 0, next, previous);
    }
}
