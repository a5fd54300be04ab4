//! `stencil info`: what an array holds.

use super::{Failure, args::Run, devices};
use crate::io::Input;
use crate::{Scalar, Summary};
use std::io::Write;
use std::path::Path;

pub fn print(path: &Path, run: &Run, out: &mut dyn Write) -> Result<(), Failure> {
    if run.output.is_some() {
        return Err(Failure::Usage("info prints to standard output, and takes no -o".into()));
    }
    let array = Input::read(path, run.column.as_deref(), &devices::open(run.device)?)?.array;
    let summary = run.nodata.map_or_else(|| Summary::of(&array), |nodata| Summary::with_nodata(&array, nodata))?;
    let [min, max] = [summary.min, summary.max].map(|end| end.unwrap_or(Scalar::Float(f64::NAN)));
    let mean = summary.sum.cast::<f64>() / summary.count as f64;
    writeln!(out, "shape      {:?}\ntype       {}", array.shape(), array.dtype())?;
    writeln!(out, "min        {min}\nmax        {max}\nmean       {mean:?}\nsum        {}", summary.sum)?;
    writeln!(out, "L1 norm    {:?}\nL2 norm    {:?}\nmax norm   {:?}", summary.l1, summary.l2, summary.linf)?;
    Ok(writeln!(out, "NaN count  {}", summary.nan_count)?)
}
