//! Opening, closing and the top-hat, as sequences of simpler plans.

use super::{Align, Filter, Kind, Outline, Statistic, Window};
use crate::array::Layout;
use crate::error::ensure;
use crate::scalar::promote;
use crate::{Arithmetic, DType, Mode, Plan, Result, View};

fn uses(filter: &Filter, mode: Mode) -> bool {
    filter.mode.as_ref().is_some_and(|modes| modes.0.contains(&mode))
}

/// The type between the two steps: the input's, unless that could not hold `cval` or a missing result. No type holds
/// those and every 64-bit integer.
fn between(filter: &Filter, window: &Window, input: DType) -> DType {
    let strange_edge = uses(filter, Mode::Constant) && filter.cval.as_cell(input).is_none();
    let can_lack_cells = filter.min_count > Some(1) || (uses(filter, Mode::Shrink) && window.outline != Outline::Box);
    if !input.is_float() && input.bytes() <= 4 && (strange_edge || can_lack_cells) { DType::F64 } else { input }
}

pub(super) fn prepare(
    filter: &Filter,
    statistic: Statistic,
    window: &Window,
    input: View,
    output: View,
) -> Result<Plan> {
    ensure!(!uses(filter, Mode::Valid), "open, close and tophat refuse mode valid; apply min and max in turn");
    ensure!(filter.align == Align::Center, "open, close and tophat look both ways, so their window cannot be trailing");
    ensure!(filter.part.is_none(), "open, close and tophat take no part; apply min and max in turn");

    let cells = between(filter, window, input.dtype());
    // A difference is taken in a type that holds both the cells and the results, and is then fitted to the output.
    let exact = promote(cells, output.dtype());
    let between = match statistic {
        Statistic::Tophat if exact == output.dtype() => vec![cells; 2],
        Statistic::Tophat => vec![cells, cells, exact],
        _ => vec![cells],
    };
    let between = between.into_iter().map(|dtype| Layout::dense(input.shape(), dtype)).collect::<Result<Vec<_>>>()?;
    // Preparing looks only at layouts.
    let arrays: Vec<View> =
        [input].into_iter().chain(between.iter().map(|&layout| View { layout, ..output })).chain([output]).collect();
    // An array in between may not hold the no-data value, and then has no cell that could be missing.
    let nodata = |link: usize| {
        filter.nodata.filter(|value| link + 2 == arrays.len() || value.as_cell(arrays[link + 1].dtype()).is_some())
    };

    let order =
        if statistic == Statistic::Close { [Statistic::Max, Statistic::Min] } else { [Statistic::Min, Statistic::Max] };
    let mut links = Vec::new();
    for (link, extreme) in order.into_iter().enumerate() {
        // The maximum's window is reversed, so that an opening never exceeds the input.
        let (kind, reversed) = (Kind::Window(extreme, window.clone()), extreme == Statistic::Max);
        let step = Filter { kind, reversed, dtype: None, nodata: nodata(link), ..filter.clone() };
        links.push((step.prepare_without_workspace(arrays[link], arrays[link + 1])?, vec![link]));
    }
    if statistic == Statistic::Tophat {
        links.push((
            Arithmetic { nodata: nodata(2), ..Arithmetic::excess() }.prepare(input, arrays[2], arrays[3])?,
            vec![0, 2],
        ));
    }
    if let Some(&output) = arrays.get(4) {
        // A difference that happens to equal the no-data value must not become NaN.
        let nodata = filter.nodata.filter(|_| !output.dtype().is_float());
        links.push((
            Filter { nodata, ..Filter::sum(1).axes(-1) }.prepare_without_workspace(arrays[3], output)?,
            vec![3],
        ));
    }
    Ok(Plan::sequence(links, &between, input, output))
}
