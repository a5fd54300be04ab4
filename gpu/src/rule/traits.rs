//! A rule's constants as data, for tuning and planning.

use super::{Cell, Footprint, Rule, State};
use crate::{DType, Element};

const MOST_STAGES: usize = 8;

#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub dtype: DType,
    pub axes: usize,
    pub radius: usize,
    pub footprint: Footprint,
    pub fields: usize,
    pub levels: usize,
    pub coefficients: usize,
    pub by_rows: bool,
    pub stages: usize,
    /// For each stage, a bit for each field that it computes. A single stage has every bit.
    computed: [u32; MOST_STAGES],
    pub scratch: usize,
}

/// The lowest so many bits.
const fn low_bits(count: usize) -> u32 {
    ((1u64 << count) - 1) as u32
}

const fn computed_fields<R: Rule<AXES>, const AXES: usize>() -> [u32; MOST_STAGES] {
    let (stages, fields, mut computed) = (R::STAGES, R::State::FIELDS, [0; MOST_STAGES]);
    assert!(R::SCRATCH < fields, "a rule has at least one field that is not scratch");
    assert!(R::SCRATCH == 0 || stages.len() > 1, "scratch fields pass values between stages, so they need two STAGES");
    assert!(stages.len() <= MOST_STAGES, "a rule has at most 8 stages");
    assert!(stages.is_empty() || fields <= u32::BITS as usize, "a rule with stages has at most 32 fields");
    assert!(stages.len() < 2 || R::LEVELS == 1, "a rule with stages has one level; keep earlier values in a field");
    let (mut stage, mut all) = (0, 0);
    while stage < stages.len() {
        let (start, end) = (stages[stage].start, stages[stage].end);
        assert!(start < end && end <= fields, "each of the STAGES is a range of the rule's fields, and is not empty");
        computed[stage] = low_bits(end) & !low_bits(start);
        assert!(all & computed[stage] == 0, "a field is in two of the STAGES; give one of them a scratch field");
        (all, stage) = (all | computed[stage], stage + 1);
    }
    assert!(stages.is_empty() || all == low_bits(fields), "a field is in none of the STAGES");
    if stages.len() < 2 {
        computed[0] = u32::MAX;
    }
    computed
}

/// Evaluates `$body` with the constant `$STAGE` standing for the number of one of a rule's stages.
#[doc(hidden)]
#[macro_export]
macro_rules! __in_stage {
    ($rule:ident, $STAGE:ident = $stage:expr => $body:expr) => {
        $crate::__in_stage!(@ $rule, $STAGE, $stage, $body, 1 2 3 4 5 6 7)
    };
    (@ $rule:ident, $STAGE:ident, $stage:expr, $body:expr, $($number:literal)*) => {
        'done: {
            $(if const { $number < $rule::STAGES.len() } {
                if $stage == $number {
                    const $STAGE: usize = $number;
                    break 'done $body;
                }
            })*
            const $STAGE: usize = 0;
            $body
        }
    };
}

impl Traits {
    pub const fn of<R: Rule<AXES>, const AXES: usize>() -> Self {
        assert!(1 <= AXES && AXES <= 3, "a rule has 1, 2 or 3 axes");
        assert!(R::State::FIELDS > 0, "a rule has at least one field");
        assert!(R::LEVELS == 1 || R::LEVELS == 2, "a rule has 1 or 2 levels");
        Self {
            dtype: <Cell<R, AXES> as Element>::DTYPE,
            axes: AXES,
            radius: R::RADIUS,
            footprint: R::FOOTPRINT,
            fields: R::State::FIELDS,
            levels: R::LEVELS,
            coefficients: R::COEFFICIENTS,
            by_rows: R::BY_ROWS,
            stages: if R::STAGES.is_empty() { 1 } else { R::STAGES.len() },
            computed: computed_fields::<R, AXES>(),
            scratch: R::SCRATCH,
        }
    }

    /// All that the host and the GPU must agree on for a sweep to stay inside its arrays, as one number.
    pub const fn fingerprint(&self, parameter_bytes: usize) -> u64 {
        let Self { dtype, axes, radius, footprint, fields, levels, coefficients, by_rows, computed, scratch, .. } =
            *self;
        let [dtype, footprint, by_rows] = [dtype as usize, footprint as usize, by_rows as usize];
        let facts = [dtype, axes, radius, footprint, fields, levels, coefficients, by_rows, scratch];
        let (mut hash, mut index) = (parameter_bytes as u64, 0);
        while index < facts.len() + MOST_STAGES {
            let fact = if index < facts.len() { facts[index] as u64 } else { computed[index - facts.len()] as u64 };
            hash = hash.wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_add(fact);
            index += 1;
        }
        hash >> 1
    }

    #[inline(always)]
    pub const fn is_box(&self) -> bool {
        matches!(self.footprint, Footprint::Box)
    }

    /// Whether it can be a filter, which has one input.
    pub const fn can_filter(&self) -> bool {
        self.fields == 1 && self.levels == 1 && self.coefficients == 0
    }

    /// The fields that last from one step to the next. They come first.
    #[inline(always)]
    pub const fn kept_fields(&self) -> usize {
        self.fields - self.scratch
    }

    /// This and the next two give a bit for each field. The last bit stands for all later fields too.
    #[inline(always)]
    pub const fn scratch_fields(&self) -> u32 {
        if self.scratch == 0 { 0 } else { !low_bits(self.kept_fields()) }
    }

    #[inline(always)]
    pub const fn fields_of(&self, stage: usize) -> u32 {
        self.computed[stage % MOST_STAGES]
    }

    /// Those that the earlier stages of a step have computed.
    #[inline(always)]
    pub const fn fields_before(&self, mut stage: usize) -> u32 {
        let mut fields = 0;
        while stage > 0 {
            stage -= 1;
            fields |= self.fields_of(stage);
        }
        fields
    }

    /// The registers that hold one cell of every field.
    pub const fn words(&self) -> usize {
        self.fields * self.dtype.bytes().div_ceil(4)
    }

    /// Whether the rule may look there.
    #[inline(always)]
    pub const fn covers<const AXES: usize>(&self, offset: [i32; AXES]) -> bool {
        let (mut axis, mut moved) = (0, 0);
        while axis < AXES {
            if offset[axis].unsigned_abs() as usize > self.radius {
                return false;
            }
            moved += (offset[axis] != 0) as u32;
            axis += 1;
        }
        moved <= 1 || self.is_box()
    }
}
