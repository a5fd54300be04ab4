//! Work on a simulation's arrays that is no rule: it changes the next values of some cells in place, after their sweep.

use crate::args::{Banks, QUAD, Sweep, Zone};
use crate::rule::Real;

/// The way to the arrays at some addresses.
pub trait Memory {
    /// # Safety
    /// The array has this cell, and no other thread is writing it.
    unsafe fn read<T: Copy>(address: u64, offset: i64) -> T;
    /// # Safety
    /// The array has this cell, and no other thread is using it.
    unsafe fn write<T: Copy>(address: u64, offset: i64, value: T);
}

/// What happens at each index of some zones. The sweep has one field, of `T`.
pub trait CellWork: Copy + Send + Sync + 'static {
    /// # Safety
    /// The arrays are those that the work and the sweep describe, and no other thread has this index.
    unsafe fn apply<T: Real, M: Memory>(&self, sweep: &Sweep, zone: &Zone, index: [i32; 3]);
}

/// # Safety
/// The cell is at hand.
#[inline(always)]
unsafe fn is_masked<M: Memory>(banks: &Banks, offset: i64) -> bool {
    // SAFETY: passed on to the caller.
    banks.masked && unsafe { M::read::<u8>(banks.mask, offset) } != 0
}

/// The first step of a wave starts from a velocity, and so has only half a step's acceleration.
#[inline(always)]
fn share_of_acceleration<T: Real>(sweep: &Sweep) -> T {
    T::from_f32(if sweep.step == 0 { 0.5 } else { 1.0 })
}

/// Gives the held cells their values back, after a filter has taken the step.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Hold(pub core::marker::PhantomData<()>);

impl CellWork for Hold {
    #[inline(always)]
    unsafe fn apply<T: Real, M: Memory>(&self, sweep: &Sweep, _: &Zone, index: [i32; 3]) {
        let offset = sweep.offset(index);
        // SAFETY: passed on to the caller.
        unsafe {
            if !sweep.is_free(index) || is_masked::<M>(&sweep.banks, offset) {
                M::write(sweep.banks.next, offset, M::read::<T>(sweep.banks.current, offset));
            }
        }
    }
}

/// The widest radius of a wave.
pub const LAYER_TAPS: usize = 4;
/// The numbers that a cell of a layer remembers.
pub const LAYER_MEMORIES: usize = 3;

/// The perfectly matched layers at the ends of one axis, which are the two zones. Along the rows, the zones' indices count
/// quads, and no quad is in both.
///
/// They stretch that axis by `s = 1 + σ / (α + ∂t)`, so that `u''` becomes `(u'' - σ' L u') / s²`. Here `L` is
/// `1 / (α + σ + ∂t)`, and `1 / s` is `1 - σ L`. Each of the three `L` is a recursion in time by the trapezoid rule, with
/// one number for each cell. The sweep has added the plain `u''`, and this adds the difference.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MatchedLayers {
    /// 1 on the axis, and 0 on the others.
    pub along: [i32; 3],
    pub radius: i32,
    /// The start and the end of each zone's cells along the rows. The other cells of their quads keep their values.
    pub columns: [[i32; 2]; 2],
    /// The weights of the first and of the second differences over 1 to 4 cells. Then for each index along the axis, up to
    /// the end of the last quad at hand: `σ`, `σ'`, and the recursion's factors of its input and of its output.
    pub profile: u64,
    /// Three arrays of `quads`. Each has the first zone's quads in row-major order, and then the second's.
    pub memories: u64,
    pub quads: i64,
    pub first_zone_quads: i64,
}

impl MatchedLayers {
    /// The first and the second derivative at a quad. `around` gives the quads that lie `tap + 1` before and after it.
    ///
    /// # Safety
    /// The profile is as described.
    #[inline(always)]
    unsafe fn derivatives<T: Real, M: Memory>(
        &self,
        centre: [T; QUAD],
        around: impl Fn(usize) -> [[T; QUAD]; 2],
    ) -> [[T; QUAD]; 2] {
        // SAFETY: passed on to the caller.
        let [firsts, seconds]: [[T; LAYER_TAPS]; 2] = unsafe { M::read(self.profile, 0) };
        let (mut slopes, mut bends) = ([T::ZERO; QUAD], [T::ZERO; QUAD]);
        for tap in 0..LAYER_TAPS {
            let [before, after] = around(tap);
            for i in 0..QUAD {
                slopes[i] = firsts[tap].fused(after[i] - before[i], slopes[i]);
                bends[i] = seconds[tap].fused(centre[i].fused(T::from_i64(-2), before[i] + after[i]), bends[i]);
            }
        }
        [slopes, bends]
    }
}

impl CellWork for MatchedLayers {
    #[inline(always)]
    unsafe fn apply<T: Real, M: Memory>(&self, sweep: &Sweep, zone: &Zone, in_zone @ [z, y, quad]: [i32; 3]) {
        let (banks, index, is_second) = (&sweep.banks, [z, y, quad * QUAD as i32], zone.first_block != 0);
        // Rows start on a quad, so these count quads too.
        let [offset, stride] = [index, self.along].map(|index| sweep.offset(index) >> QUAD.ilog2());
        let place: i32 = (0..3).map(|axis| index[axis] * self.along[axis]).sum();
        let inside = (0..3).fold(0, |before, axis| {
            before * i64::from(zone.end[axis] - zone.start[axis]) + i64::from(in_zone[axis] - zone.start[axis])
        });
        let own = inside + if is_second { self.first_zone_quads } else { 0 };
        let [start, end] = if is_second { self.columns[1] } else { self.columns[0] };
        // SAFETY: passed on to the caller. A layer is a radius from the ends of its axis, and a row has a quad on each side.
        unsafe {
            let current = |away: i64| M::read::<[T; QUAD]>(banks.current, offset + away);
            let (centre, mut next, mut memories) = (current(0), [T::ZERO; QUAD], [[T::ZERO; QUAD]; LAYER_MEMORIES]);
            let [plain, travel]: [[T; QUAD]; 2] = [M::read(banks.next, offset), M::read(banks.coefficients[0], offset)];
            for number in 0..LAYER_MEMORIES {
                memories[number] = M::read(self.memories, own + number as i64 * self.quads);
            }
            let mask: [u8; QUAD] = if banks.masked { M::read(banks.mask, offset) } else { [0; QUAD] };
            // Past the radius, the weights are zero, and the cells may be stale or missing.
            let [slopes, bends] = if self.along[2] == 1 {
                let row = [current(-1), centre, current(1)];
                let shifted = |first: usize| core::array::from_fn(|i| row[(first + i) / QUAD][(first + i) % QUAD]);
                self.derivatives::<T, M>(centre, |tap| match (tap as i32) < self.radius {
                    true => [shifted(QUAD - 1 - tap), shifted(QUAD + 1 + tap)],
                    false => [centre; 2],
                })
            } else {
                self.derivatives::<T, M>(centre, |tap| {
                    let away = stride * i64::from(self.radius.min(tap as i32 + 1));
                    [current(-away), current(away)]
                })
            };
            for i in 0..QUAD {
                let x = index[2] + i as i32;
                let is_taken = (start <= x) & (x < end) & sweep.is_free([z, y, x]) & (mask[i] == 0);
                let [damping, steepness, of_input, of_output]: [T; 4] =
                    M::read(self.profile, 2 + i64::from(place + i as i32 * self.along[2]));
                let (mut input, mut stretched) = (slopes[i], bends[i]);
                for number in 0..LAYER_MEMORIES {
                    let (memory, output) = (memories[number][i], of_input.fused(input, memories[number][i]));
                    memories[number][i] = if is_taken { of_output.fused(output, of_input * input) } else { memory };
                    stretched = (-if number == 0 { steepness } else { damping }).fused(output, stretched);
                    input = stretched;
                }
                let factor = travel[i] * travel[i] * share_of_acceleration(sweep);
                next[i] = if is_taken { factor.fused(stretched - bends[i], plain[i]) } else { plain[i] };
            }
            for number in 0..LAYER_MEMORIES {
                M::write(self.memories, own + number as i64 * self.quads, memories[number]);
            }
            M::write(banks.next, offset, next);
        }
    }
}

/// Weighted sums of scattered cells, one for each index along the last axis. A wave's receivers read the field with them,
/// and its sources add to it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PointSums {
    /// Arrays of `i64`: where each sum's terms start, with the end of the last, and each sum's place in the output.
    pub starts: u64,
    pub targets: u64,
    /// For each term: its place in the input as an `i64`, and its weight.
    pub places: u64,
    pub weights: u64,
    pub input: u64,
    /// It is 0 if all terms take the input's first cell.
    pub input_stride: i64,
    pub output: u64,
    /// The output is the field, to whose free cells the sums are an acceleration.
    pub accelerates: bool,
}

impl CellWork for PointSums {
    #[inline(always)]
    unsafe fn apply<T: Real, M: Memory>(&self, sweep: &Sweep, _: &Zone, [_, _, number]: [i32; 3]) {
        // SAFETY: passed on to the caller. No two sums have the same target.
        unsafe {
            let [mut term, end, target]: [i64; 3] = [
                M::read(self.starts, number.into()),
                M::read(self.starts, i64::from(number) + 1),
                M::read(self.targets, number.into()),
            ];
            let mut sum = T::ZERO;
            while term < end {
                let cell = M::read(self.input, M::read::<i64>(self.places, term) * self.input_stride);
                (sum, term) = (M::read::<T>(self.weights, term).fused(cell, sum), term + 1);
            }
            if !self.accelerates {
                M::write(self.output, target, sum);
            } else if !is_masked::<M>(&sweep.banks, target) {
                M::write(self.output, target, sum.fused(share_of_acceleration(sweep), M::read(self.output, target)));
            }
        }
    }
}
