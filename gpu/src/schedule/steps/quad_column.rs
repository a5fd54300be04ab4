//! One step on a volume, or one stage of it: a thread walks through the planes with a quad of one row.
//!
//! For a star, it keeps its quads of the planes before and after in registers, and finds the other neighbours in the
//! first-level cache. For a linear rule, it keeps the sums that are under way. The loads of cells that the rule does not use
//! are dropped, and so are their registers.
//!
//! No axis is shorter than the radius, and the rows are at least two quads long. No side within reach flips a sign, or holds
//! only some of the fields.

use super::quads::Quad;
use crate::args::{Buffers, QUAD, SweepArgs};
use crate::rule::{Around, Cell, Rule, State, Traits, has_field, in_stage};
use crate::simt::{Global, thread};
use crate::tuning::{QUAD_COLUMN_THREADS, quad_column_blocks, quad_column_prefetch, suits_quad_column};
use core::ops::Range;

/// A thread's cells or sums, from one radius before the plane that it works out to one radius after.
type Kept<S> = [Quad<S>; 2 * QUAD + 1];

/// A plane at hand, and the one that takes its place some turns later, if each array that is used is to be prefetched there.
#[derive(Clone, Copy)]
struct Plane {
    index: i32,
    later: Option<i32>,
}

/// A rule's cells, as one thread sees them in the launch of a stage.
///
/// With `PLAIN`, no free cell looks past a side, and only the ends of the rows can be held.
struct Cells<'a, R, const STAGE: usize, const PLAIN: bool> {
    args: &'a SweepArgs<R>,
    y: i32,
    x: i32,
    /// The same again, for finding the columns past a side.
    x_at_side: i32,
}

impl<R: Rule<3>> thread::Bounds for Cells<'_, R, 0, false> {
    const THREADS: u32 = QUAD_COLUMN_THREADS;
    const BLOCKS: u32 = quad_column_blocks(Traits::of::<R, 3>());
}

impl<R: Rule<3>, const STAGE: usize, const PLAIN: bool> Cells<'_, R, STAGE, PLAIN> {
    const TRAITS: Traits = Traits::of::<R, 3>();

    /// Of a cell at hand. Its place in the plane takes a single register.
    #[inline(always)]
    fn offset(&self, [z, y, x]: [i32; 3]) -> i64 {
        let [plane, row] = [0, 1].map(|axis| self.args.sweep.spans[axis].stride as u32);
        i64::from(z as u32) * i64::from(plane) + i64::from(y as u32 * row + x as u32)
    }

    /// Gives back the first cell of the thread's quad of one array. If the rule uses it, a later quad is prefetched.
    #[inline(always)]
    fn prefetching(&self, array: Global<Cell<R, 3>>, plane: Plane, cell: Cell<R, 3>) -> Cell<R, 3> {
        plane.later.map_or(cell, |z| array.offset(self.offset([z, self.y, self.x])).prefetch_if_used(cell))
    }

    /// Cell `i` of that quad.
    #[inline(always)]
    unsafe fn own(&self, array: Global<Cell<R, 3>>, plane: Plane, i: usize) -> Cell<R, 3> {
        // SAFETY: passed on to the caller.
        let cell = unsafe { array.offset(self.offset([plane.index, self.y, self.x])).lanes::<QUAD>().read_once()[i] };
        if i == 0 { self.prefetching(array, plane, cell) } else { cell }
    }

    /// A field as earlier launches have left it, `dy` rows and `dx` columns from the quad's first cell. Unless it
    /// `is_beside` the cell that looks at it, one past the row's end may have any value.
    #[inline]
    unsafe fn stored(&self, field: usize, plane: Plane, [dy, dx]: [i32; 2], is_beside: bool) -> Cell<R, 3> {
        let ([_, rows, columns], banks) = (&self.args.sweep.spans, &self.args.sweep.banks);
        let array = banks.latest(const { Self::TRAITS.fields_before(STAGE) }, field);
        let y = if PLAIN || dy == 0 { self.y + dy } else { rows.near_source(self.y + dy).0 };
        // Rows and columns are kept apart, in fewer registers than each cell's offset would take.
        let in_row = |x: i32| array.advance_once(self.offset([plane.index, y, 0])).offset((x as u32).into());
        let (last_quad, lane) = ((columns.len - 1) & -(QUAD as i32), dx as usize % QUAD);
        // SAFETY: each index is made to be one at hand, and the quads beside those are in the array or its padding.
        unsafe {
            match [dy, dx & -(QUAD as i32)] {
                _ if is_beside && !PLAIN => {
                    let cell =
                        in_row(if dx == 0 { self.x } else { columns.near_source(self.x_at_side + dx).0 }).read_once();
                    if dy | dx == 0 { self.prefetching(array, plane, cell) } else { cell }
                }
                [0, 0] => self.own(array, plane, lane),
                // A quad of padding would come from memory, with no prefetch. But a box has too many rows to test each.
                [0, away] if !Self::TRAITS.is_box() => {
                    in_row((self.x + away).min(last_quad).max(0)).lanes::<QUAD>().read_once()[lane]
                }
                [_, away] => {
                    array.offset(self.offset([plane.index, y, self.x]) + i64::from(away)).lanes::<QUAD>().read_once()
                        [lane]
                }
            }
        }
    }

    /// The same of every field.
    #[inline(always)]
    unsafe fn state(&self, plane: Plane, away: [i32; 2], is_beside: bool) -> R::State {
        State::from_fn(
            #[inline(always)]
            // SAFETY: passed on to the caller.
            |field| unsafe { self.stored(field, plane, away, is_beside) },
        )
    }

    /// Takes in the plane that lies a radius after the one that is worked out next.
    #[inline(always)]
    unsafe fn take_in(&self, kept: &mut Kept<R::State>, plane: Plane) {
        for age in 0..2 * R::RADIUS + 1 {
            for i in 0..QUAD {
                let (dz, is_new) = (R::RADIUS as i32 - age as i32, age == 2 * R::RADIUS);
                let moved = if is_new { State::zero() } else { kept[age + 1][i] };
                // SAFETY: passed on to the caller.
                kept[age][i] = unsafe {
                    if R::BY_ROWS {
                        self.with_plane(moved, plane, dz, i)
                    } else if is_new {
                        self.state(plane, [0, i as i32], false)
                    } else {
                        moved
                    }
                };
            }
        }
    }

    /// The sum of cell `i`, with a plane that lies `dz` from it.
    #[inline]
    unsafe fn with_plane(&self, mut sum: R::State, plane: Plane, dz: i32, i: usize) -> R::State {
        for row in 0..2 * R::RADIUS + 1 {
            let dy = row as i32 - R::RADIUS as i32;
            if Self::TRAITS.covers([dz, dy, 0]) {
                sum = self.args.rule.fold_row(
                    sum,
                    [dz, dy, 0],
                    #[inline(always)]
                    |dx| {
                        assert!(Self::TRAITS.covers([dz, dy, dx]));
                        // SAFETY: passed on to the caller.
                        unsafe { self.state(plane, [dy, i as i32 + dx], dx != 0 || Self::TRAITS.is_box()) }
                    },
                );
            }
        }
        sum
    }

    /// Cell `I` of the quad after the stage. `mask` has the quad's four bytes.
    ///
    /// Each cell has its own copy of the rule, whose offsets are then constants. That keeps it small enough to be inlined.
    #[inline(always)]
    unsafe fn after<const I: usize>(&self, plane: Plane, kept: &Kept<R::State>, mask: u32) -> R::State {
        let (SweepArgs { sweep, rule }, banks) = (self.args, &self.args.sweep.banks);
        let index @ [z, y, x] = [plane.index, self.y, self.x + I as i32];
        let is_free = if PLAIN { sweep.spans[2].is_free(x) } else { sweep.is_free(index) & (mask >> (8 * I) & 1 == 0) };
        let held = if is_free { 0 } else { u32::MAX };
        // SAFETY: the quad is at hand, and the coefficient arrays are padded around it.
        unsafe {
            if const { R::BY_ROWS } {
                return kept[0][I]
                    .with_fields_of(self.state(Plane { later: None, ..plane }, [0, I as i32], false), held);
            }
            macro_rules! cell {
                ($away:expr) => {{
                    let [dz, dy, dx]: [i32; 3] = $away;
                    let column = I as i32 + dx;
                    // Of several fields, some may be seen only in this plane, and those should take no registers.
                    let is_kept = R::State::FIELDS == 1 && dy == 0 && (dx == 0 || PLAIN && (column as usize) < QUAD);
                    if dz != 0 || is_kept {
                        kept[(R::RADIUS as i32 + dz) as usize][column as usize]
                    } else {
                        self.state(plane, [dy, column], dx != 0)
                    }
                }};
            }
            let previous = R::State::from_fn(
                #[inline(always)]
                |field| {
                    if R::LEVELS == 2 {
                        self.own(banks.cell(banks.previous, field, 0), plane, I)
                    } else {
                        State::zero()
                    }
                },
            );
            let around = Around::new(
                previous,
                sweep.position(index),
                sweep.step,
                #[inline(always)]
                |away| cell!(away),
                #[inline(always)]
                |array, [dz, dy, dx]| match dz | dy | dx {
                    0 => self.own(Global::at(banks.coefficients[array]), plane, I),
                    _ => banks.coefficient_by_quad(array, sweep.offset([z + dz, y + dy, self.x]), I as i32 + dx),
                },
                #[inline(always)]
                |item| banks.table_item(item),
            );
            rule.next(&around.at_stage(STAGE)).with_fields_of(cell!([0; 3]), held)
        }
    }

    /// Takes the stage in one plane, and writes those cells of the quad that lie in `columns`.
    #[inline(always)]
    unsafe fn advance(&self, plane: Plane, kept: &Kept<R::State>, columns: &Range<i32>) {
        let (banks, fields) = (&self.args.sweep.banks, const { Self::TRAITS.fields_of(STAGE) });
        let offset = self.offset([plane.index, self.y, self.x]);
        // SAFETY: passed on to the caller. Nothing writes the mask.
        unsafe {
            let mask =
                if !PLAIN && banks.masked { Global::<u8>::at(banks.mask).offset(offset).cast().read_once() } else { 0 };
            let [a, b] = [self.after::<0>(plane, kept, mask), self.after::<1>(plane, kept, mask)];
            let [c, d] = [self.after::<2>(plane, kept, mask), self.after::<3>(plane, kept, mask)];
            if (columns.start <= self.x) & (self.x + QUAD as i32 <= columns.end) {
                for field in 0..R::State::FIELDS {
                    if has_field(fields, field) {
                        let cells = [a.field(field), b.field(field), c.field(field), d.field(field)];
                        banks.latest::<Cell<R, 3>>(fields, field).offset(offset).lanes().write(cells);
                    }
                }
                return;
            }
            for i in 0..QUAD {
                if columns.contains(&(self.x + i as i32)) {
                    banks.write_fields(fields, offset + i as i64, [a, b, c, d][i]);
                }
            }
        }
    }

    /// The plane at hand that the turn of plane `z` takes in.
    #[inline(always)]
    fn newest(&self, z: i32) -> i32 {
        let wanted = z + R::RADIUS as i32;
        if PLAIN { wanted } else { self.args.sweep.spans[0].near_source(wanted).0 }
    }

    /// Prefetches what the turn of plane `z` reads of every array for the first time.
    #[inline(always)]
    fn prefetch(&self, z: i32) {
        let banks = &self.args.sweep.banks;
        banks.prefetch::<R::State>(banks.current, self.offset([self.newest(z), self.y, self.x]));
        banks.prefetch_others::<R::State>(R::LEVELS, R::COEFFICIENTS, self.offset([z, self.y, self.x]));
    }

    /// # Safety
    /// The quad's cells that lie in these planes and columns are at hand, and this thread's own.
    #[inline(always)]
    unsafe fn walk(&self, planes: Range<i32>, columns: Range<i32>) {
        let (distance, mut kept) = (const { quad_column_prefetch(Self::TRAITS) }, [[R::State::zero(); _]; _]);
        // One of several stages may use only some of the arrays.
        let uses_all = Self::TRAITS.stages == 1;
        let later = |z: i32| (!uses_all).then(|| (z + distance).min(planes.end - 1));
        let newest = |z: i32| Plane { index: self.newest(z), later: later(z).map(|z| self.newest(z)) };
        for ahead in 0..if uses_all { distance } else { 0 } {
            self.prefetch((planes.start + ahead).min(planes.end - 1));
        }
        // SAFETY: passed on to the caller.
        unsafe {
            for turn in 0..2 * R::RADIUS {
                self.take_in(&mut kept, newest(planes.start - 2 * R::RADIUS as i32 + turn as i32));
            }
            for z in planes.clone() {
                if uses_all && z + distance < planes.end {
                    self.prefetch(z + distance);
                }
                self.take_in(&mut kept, newest(z));
                // The widest rule has no registers for those columns, which LLVM would work out ahead of the loop.
                let x_at_side = if R::RADIUS == QUAD { thread::opaque(self.x as u32) as i32 } else { self.x };
                Self { x_at_side, ..*self }.advance(Plane { index: z, later: later(z) }, &kept, &columns);
            }
        }
    }
}

/// # Safety
/// As for [`Cells::walk`], in row `y` and the quad from `x` on.
#[inline(always)]
unsafe fn walk<R: Rule<3>, const STAGE: usize>(args: &SweepArgs<R>, owned: [Range<i32>; 3], [y, x]: [i32; 2]) {
    let ([planes, rows, columns], [deep, down, across]) = (owned, &args.sweep.spans);
    let is_far = |start: i32, end: i32, len: i32| (start >= R::RADIUS as i32) & (end + R::RADIUS as i32 <= len);
    // All the threads of a block take the same path.
    let is_plain = !args.sweep.banks.masked
        & is_far(planes.start, planes.end, deep.len)
        & is_far(rows.start, rows.end, down.len)
        & is_far(columns.start.max(across.free[0]), columns.end.min(across.free[1]), across.len);
    // SAFETY: passed on to the caller.
    unsafe {
        if is_plain {
            Cells::<R, STAGE, true> { args, y, x, x_at_side: x }.walk(planes, columns);
        } else {
            Cells::<R, STAGE, false> { args, y, x, x_at_side: x }.walk(planes, columns);
        }
    }
}

#[inline(always)]
pub unsafe fn run<R: Rule<3>, const AXES: usize>(_: &Buffers, args: &SweepArgs<R>) {
    thread::launch_bounds_of::<Cells<R, 0, false>>();
    if const { suits_quad_column(Traits::of::<R, 3>()) } {
        let (zone, id) = (&args.sweep.zones[0], thread::thread_idx_x() as i32);
        let (owned, quads) = (zone.owned::<3>(thread::block_idx_x()), zone.quads_across().max(1));
        let [y, x] = [owned[1].start + id / quads, (owned[2].start & -(QUAD as i32)) + id % quads * QUAD as i32];
        if (y < owned[1].end) & (x < owned[2].end) {
            // SAFETY: a zone's cells are at hand, and each of its columns has one thread.
            in_stage!(R, STAGE = args.sweep.stage => unsafe { walk::<R, STAGE>(args, owned, [y, x]) });
        }
    }
}
