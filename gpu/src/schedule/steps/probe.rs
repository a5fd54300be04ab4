//! A kernel that is never launched. The builder compiles it first, and reads off what a rule does on the GPU.

use crate::args::{Buffers, SweepArgs};
use crate::rule::{Around, Rule, State, Traits, unrolled};

/// Runs each stage of the rule once. If no store is left of them, the rule panics whatever its cells hold.
#[inline(always)]
pub unsafe fn run<R: Rule<AXES>, const AXES: usize>(_: &Buffers, SweepArgs { sweep, rule }: &SweepArgs<R>) {
    let (banks, traits, mut next) = (&sweep.banks, const { Traits::of::<R, AXES>() }, R::State::zero());
    // SAFETY: nothing runs this.
    unsafe {
        let previous = banks.read_previous(R::LEVELS, 0);
        unrolled!(for stage in 0..Traits::of::<R, AXES>().stages => {
            let around = Around::new(
                previous,
                sweep.zones[0].start,
                sweep.step,
                |away| banks.read_latest(0, sweep.offset(away)),
                |array, away| banks.coefficient(array, sweep.offset(away)),
                |item| banks.table_item(item),
            );
            next = next.with_fields_of(rule.next(&around.at_stage(stage)), traits.fields_of(stage));
        });
        banks.write(R::LEVELS, 0, next, previous);
    }
}
