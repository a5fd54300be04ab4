//! Puts into words which schedule a rule gets on a large grid, and why.

/// What decides that. The GPU's compiler works it out, since only that sees the rule.
pub(crate) struct Facts {
    /// The most steps in one pass, without and with `full_sheet`.
    fused_steps: [usize; 2],
    column_passes: usize,
    /// The most loads in a kernel of `quad_column`, or 0 if that does not suit the rule.
    quad_column_loads: usize,
    axes: usize,
    stages: usize,
    radius: usize,
    is_box: bool,
}

impl Facts {
    /// Constant expressions for them, from one for the rule's `Traits`.
    pub fn expressions(traits: &str) -> Vec<String> {
        let tuned = ["fused_steps(@)[0]", "fused_steps(@)[1]", "column_passes(@)", "quad_column_loads(@)"]
            .map(|call| format!("gpu::tuning::{call}"));
        let own = ["@.axes", "@.stages", "@.radius", "@.is_box() as usize"].map(String::from);
        tuned.into_iter().chain(own).map(|text| text.replace('@', traits)).collect()
    }

    /// From the values of those expressions, parted by spaces.
    pub fn read(text: &str) -> Self {
        let mut values = text.split(' ').map(|word| word.parse().unwrap_or(0));
        let [any, full, column_passes, quad_column_loads, axes, stages, radius, is_box] =
            [(); _].map(|()| values.next().unwrap_or(0));
        Self { fused_steps: [any, full], column_passes, quad_column_loads, axes, stages, radius, is_box: is_box == 1 }
    }

    /// Whether a kernel of `quad_column` with so many loads is worth using.
    pub fn fits_quad_column(&self, loads: usize) -> bool {
        (1..=self.quad_column_loads).contains(&loads)
    }

    /// The end of a sentence about a rule that has kernels of these schedules, and whether it tells of a slow one.
    pub fn choice(&self, schedules: &[&str]) -> (String, bool) {
        if !schedules.contains(&"column") {
            let slow = if self.axes < 3 && self.stages == 1 { "`tile` or `direct`" } else { "`direct`" };
            let causes = "an index, an offset, an integer division, `clamp`, `unwrap` or `assert!`";
            return (format!("can panic, so it gets a slow schedule, {slow}; look for {causes}"), true);
        }
        let [any, full] = self.fused_steps;
        let fused = match self.axes {
            1 => ("line", any),
            2 if full > 0 && schedules.contains(&"full_sheet") => ("full_sheet", full),
            2 => ("sheet", any),
            _ => ("slab", any),
        };
        let unfused = if schedules.contains(&"quad_column") { "quad_column" } else { "column" };
        let (schedule, pace) = match fused {
            (_, 0) if self.column_passes > 1 => {
                (unfused, format!("a pass over memory for each of its {} stages", self.stages))
            }
            (_, 0) => (unfused, format!("one pass over memory for each step. {}", self.why_not_fused())),
            (schedule, 1) => {
                (schedule, "one pass over memory for each step. Its cells are too many to keep for a second".into())
            }
            (schedule, steps) => (schedule, format!("{steps} steps in each pass over memory")),
        };
        (format!("gets the schedule `{schedule}`: {pace}"), false)
    }

    fn why_not_fused(&self) -> &'static str {
        match self {
            Self { stages: 2.., .. } => "Steps that have stages are not fused",
            Self { axes: 3, is_box: true, .. } => "On three axes, only the steps of a star are fused",
            Self { radius: 0 | 5.., .. } => "Steps are fused only at a radius of 1 to 4",
            Self { axes: 3, radius: 2.., .. } => "On three axes, steps are fused only at a radius of 1",
            _ => "Its fields do not fit in the registers for several steps",
        }
    }
}
