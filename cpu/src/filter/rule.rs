//! Checks the options of a filter that is a rule of the user's own.

use super::{Filter, Nan, geometry::Geometry};
use crate::array::Layout;
use crate::error::{ensure, invalid};
use crate::plan::{FilterRule, RuleJob};
use crate::{Mode, Result};
use std::sync::Arc;

/// Both arrays have the rule's type.
pub(super) fn job(
    filter: &Filter,
    rule: &Arc<FilterRule>,
    geometry: Geometry,
    arrays: [&Layout; 2],
) -> Result<RuleJob> {
    let refused = "a rule of your own cannot leave cells out, so it refuses";
    ensure!(
        !geometry.crosses(Mode::Shrink),
        "{refused} mode shrink, which is also the default for a trailing window; choose a mode such as nearest or valid"
    );
    ensure!(filter.nan == Nan::Propagate && filter.min_count.is_none(), "{refused} nan omit and keep, and min_count");
    let (dtype, cval) = (rule.traits.dtype, if geometry.crosses(Mode::Constant) { filter.cval } else { 0.into() });
    let cval = cval.as_cell(dtype).ok_or_else(|| invalid!("cval {cval} is not a value of the rule's type, {dtype}"))?;
    Ok(RuleJob {
        rule: rule.clone(),
        axes: geometry.axes(arrays[0], arrays[1]),
        window_axes: geometry.window_axes,
        cval,
    })
}
