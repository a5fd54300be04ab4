//! Work on a simulation's arrays that is no rule: it changes the next values of some cells in place, after their sweep.

use crate::args::{Banks, Sweep, Zone};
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

/// # Safety
/// The cell is at hand.
#[inline(always)]
unsafe fn is_held<M: Memory>(sweep: &Sweep, index: [i32; 3]) -> bool {
    let is_free = |axis: usize| sweep.spans[axis].is_free(index[axis]);
    // SAFETY: passed on to the caller.
    !(is_free(0) & is_free(1) & is_free(2)) || unsafe { is_masked::<M>(&sweep.banks, sweep.offset(index)) }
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
        // SAFETY: passed on to the caller.
        unsafe {
            if is_held::<M>(sweep, index) {
                let offset = sweep.offset(index);
                M::write(sweep.banks.next, offset, M::read::<T>(sweep.banks.current, offset));
            }
        }
    }
}

/// The widest radius of a wave.
pub const LAYER_TAPS: usize = 4;
/// The numbers that a cell of a layer remembers.
pub const LAYER_MEMORIES: usize = 3;

/// The perfectly matched layers at the ends of one axis, which are the two zones.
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
    /// The weights of the first and of the second differences over 1 to 4 cells. Then for each index at hand along the
    /// axis: `σ`, `σ'`, and the recursion's factors of its input and of its output.
    pub profile: u64,
    /// Three arrays of `cells`. Each has the first zone's cells in row-major order, and then the second's.
    pub memories: u64,
    pub cells: i64,
    pub first_zone_cells: i64,
}

impl CellWork for MatchedLayers {
    #[inline(always)]
    unsafe fn apply<T: Real, M: Memory>(&self, sweep: &Sweep, zone: &Zone, index: [i32; 3]) {
        let (banks, offset, stride) = (&sweep.banks, sweep.offset(index), sweep.offset(self.along));
        let place: i32 = (0..3).map(|axis| index[axis] * self.along[axis]).sum();
        let inside = (0..3).fold(0, |before, axis| {
            before * i64::from(zone.end[axis] - zone.start[axis]) + i64::from(index[axis] - zone.start[axis])
        });
        let own = inside + if zone.first_block == 0 { 0 } else { self.first_zone_cells };
        // SAFETY: passed on to the caller. A free cell of a layer is a radius from the ends of the axis.
        unsafe {
            if is_held::<M>(sweep, index) {
                return;
            }
            let [firsts, seconds]: [[T; LAYER_TAPS]; 2] = M::read(self.profile, 0);
            let [damping, steepness, of_input, of_output]: [T; 4] = M::read(self.profile, 2 + i64::from(place));
            let (centre, next): (T, T) = (M::read(banks.current, offset), M::read(banks.next, offset));
            let (travel, mut memories): (T, _) = (M::read(banks.coefficients[0], offset), [T::ZERO; LAYER_MEMORIES]);
            for number in 0..LAYER_MEMORIES {
                memories[number] = M::read(self.memories, own + number as i64 * self.cells);
            }
            let (mut slope, mut bend) = (T::ZERO, T::ZERO);
            for tap in 0..LAYER_TAPS {
                // Past the radius, the weights are zero.
                let away = stride * i64::from(self.radius.min(tap as i32 + 1));
                let (before, after): (T, T) =
                    (M::read(banks.current, offset - away), M::read(banks.current, offset + away));
                slope = firsts[tap].fused(after - before, slope);
                bend = seconds[tap].fused(centre.fused(T::from_i64(-2), before + after), bend);
            }
            let (mut input, mut stretched) = (slope, bend);
            for number in 0..LAYER_MEMORIES {
                let output = of_input.fused(input, memories[number]);
                M::write(self.memories, own + number as i64 * self.cells, of_output.fused(output, of_input * input));
                stretched = (-if number == 0 { steepness } else { damping }).fused(output, stretched);
                input = stretched;
            }
            let factor = travel * travel * share_of_acceleration(sweep);
            M::write(banks.next, offset, factor.fused(stretched - bend, next));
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
