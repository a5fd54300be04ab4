//! One output of a rule that runs as a filter. `at` is the output's index along the rule's axes.

use crate::args::RuleFilterArgs;
use crate::boundary::Place;
use crate::layout::Axis;
use crate::rule::{Around, Cell, Rule, State};
use core::ops::Range;

/// The outputs along an axis for whose windows the input holds every cell.
#[inline(always)]
pub fn inner_outputs(axis: &Axis, radius: usize) -> Range<i64> {
    let first = axis.first - axis.edge.held_start;
    (-first).max(0)..(axis.edge.held_len - first - 2 * radius as i64).min(axis.len)
}

impl<R> RuleFilterArgs<R> {
    /// `cell` takes a distance from the output's own cell along each of the rule's axes.
    #[inline(always)]
    fn result<const AXES: usize>(&self, at: [i64; AXES], cell: impl Fn(&[i32]) -> Cell<R, AXES>) -> Cell<R, AXES>
    where
        R: Rule<AXES>,
    {
        let mut position = [0; 3];
        for axis in 0..AXES {
            let own = self.filter.window[axis].first.wrapping_add(at[axis]).wrapping_add(R::RADIUS as i64);
            position[3 - AXES + axis] = own as i32;
        }
        let around = Around::new(
            R::State::zero(),
            position,
            0,
            #[inline(always)]
            |away| {
                let value = cell(&away[3 - AXES..]);
                State::from_fn(|_| value)
            },
            |_, _| State::zero(),
            |_| State::zero(),
        );
        self.rule.next(&around).field(0)
    }

    /// For one of the [`inner_outputs`] of every axis. `read` takes an offset in the input.
    ///
    /// Nothing wraps, but a check for that would keep the CPU's loop from being vectorised.
    #[inline(always)]
    pub fn inner<const AXES: usize>(&self, at: [i64; AXES], read: impl Fn(i64) -> Cell<R, AXES>) -> Cell<R, AXES>
    where
        R: Rule<AXES>,
    {
        self.result(
            at,
            #[inline(always)]
            |away| {
                let mut offset = 0i64;
                for axis in 0..AXES {
                    let Axis { first, input_stride, edge, .. } = self.filter.window[axis];
                    let centre = first.wrapping_sub(edge.held_start).wrapping_add(R::RADIUS as i64);
                    let index = centre.wrapping_add(at[axis]).wrapping_add(away[axis].into());
                    offset = offset.wrapping_add(index.wrapping_mul(input_stride));
                }
                read(offset)
            },
        )
    }

    /// For any output.
    #[inline(always)]
    pub fn anywhere<const AXES: usize>(&self, at: [i64; AXES], read: impl Fn(i64) -> Cell<R, AXES>) -> Cell<R, AXES>
    where
        R: Rule<AXES>,
    {
        self.result(
            at,
            #[inline(always)]
            |away| {
                let mut place = Place::At(0);
                for axis in 0..AXES {
                    place =
                        place.and(self.filter.window[axis].place(at[axis] + R::RADIUS as i64 + i64::from(away[axis])));
                }
                if let Place::At(offset) = place { read(offset) } else { self.filter.cval.get() }
            },
        )
    }
}
