//! The one [`Neighbourhood`]. A schedule gives it ways to fetch cells, and it keeps the rule inside its footprint.

use super::{Cell, Neighbourhood, Rule, State, Traits};

/// Schedules work on three axes, of which a smaller grid has the last.
#[inline(always)]
pub fn last_axes<const AXES: usize>(all: [i32; 3]) -> [i32; AXES] {
    let mut last = [0; AXES];
    for axis in 0..AXES {
        last[axis] = all[3 - AXES + axis];
    }
    last
}

/// A cell's surroundings. The functions take offsets on three axes, and are called only inside the footprint.
#[doc(hidden)]
pub struct Around<S, Cells, Coefficients, Table> {
    previous: S,
    position: [i32; 3],
    step: u64,
    stage: usize,
    cells: Cells,
    coefficients: Coefficients,
    table: Table,
}

impl<S: State, Cells, Coefficients, Table> Around<S, Cells, Coefficients, Table>
where
    Cells: Fn([i32; 3]) -> S,
    Coefficients: Fn(usize, [i32; 3]) -> S::Cell,
    Table: Fn(u64) -> S::Cell,
{
    #[inline(always)]
    pub fn new(
        previous: S,
        position: [i32; 3],
        step: u64,
        cells: Cells,
        coefficients: Coefficients,
        table: Table,
    ) -> Self {
        Self { previous, position, step, stage: 0, cells, coefficients, table }
    }

    /// For a later stage than the first. Its number must be known when the rule is compiled, or the rule is slow.
    #[inline(always)]
    pub fn at_stage(self, stage: usize) -> Self {
        Self { stage, ..self }
    }
}

pub trait Sealed {}

impl<S, Cells, Coefficients, Table> Sealed for Around<S, Cells, Coefficients, Table> {}

/// An offset along all three axes, if the rule may look there. The check costs nothing where the offset is a constant.
#[inline(always)]
#[track_caller]
pub fn checked<R: Rule<AXES>, const AXES: usize>(offset: [i32; AXES]) -> [i32; 3] {
    assert!(const { Traits::of::<R, AXES>() }.covers(offset), "the rule looks outside its radius or footprint");
    let mut all = [0; 3];
    for axis in 0..AXES {
        all[3 - AXES + axis] = offset[axis];
    }
    all
}

impl<R: Rule<AXES>, const AXES: usize, Cells, Coefficients, Table> Neighbourhood<R, AXES>
    for Around<R::State, Cells, Coefficients, Table>
where
    Cells: Fn([i32; 3]) -> R::State,
    Coefficients: Fn(usize, [i32; 3]) -> Cell<R, AXES>,
    Table: Fn(u64) -> Cell<R, AXES>,
{
    #[inline(always)]
    #[track_caller]
    fn get(&self, offset: [i32; AXES]) -> R::State {
        let values = (self.cells)(checked::<R, AXES>(offset));
        if R::SCRATCH == 0 {
            return values;
        }
        let traits = const { Traits::of::<R, AXES>() };
        values.with_fields_of(State::zero(), traits.scratch_fields() & !traits.fields_before(self.stage))
    }

    #[inline(always)]
    fn previous(&self) -> R::State {
        const { assert!(R::LEVELS == 2, "a rule that calls `previous` must declare `const LEVELS: usize = 2`") };
        self.previous
    }

    #[inline(always)]
    #[track_caller]
    fn coefficient(&self, array: usize, offset: [i32; AXES]) -> Cell<R, AXES> {
        assert!(array < R::COEFFICIENTS, "the rule reads a coefficient array that it does not declare");
        (self.coefficients)(array, checked::<R, AXES>(offset))
    }

    #[inline(always)]
    fn position(&self) -> [i32; AXES] {
        last_axes(self.position)
    }

    #[inline(always)]
    fn step(&self) -> u64 {
        self.step
    }

    #[inline(always)]
    fn stage(&self) -> usize {
        self.stage
    }

    #[inline(always)]
    fn table(&self, index: u64) -> Cell<R, AXES> {
        (self.table)(index)
    }
}
