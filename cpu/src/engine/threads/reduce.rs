//! The first level of a reduction, in the same order as on the GPU.

use super::rows::{self, Row};
use rayon::prelude::*;
use rustencil_gpu::formula::{Fold, Source};

/// The lanes that a task advances together.
const TASK_LANES: usize = 512;

/// Lane `i` is the fold of the cells `i`, `i + lanes`, and so on.
///
/// # Safety
/// `address` is that of `cells` contiguous cells of the source's type.
pub unsafe fn reduce<F: Fold>(source: &Source, address: u64, cells: usize, lanes: usize) -> Vec<F> {
    let mut folds = vec![F::EMPTY; lanes];
    folds.par_chunks_mut(TASK_LANES).enumerate().for_each(|(task, folds)| {
        let mut loaded = folds.to_vec();
        for start in (task * TASK_LANES..cells).step_by(lanes) {
            let loaded = &mut loaded[..folds.len().min(cells - start)];
            // SAFETY: these cells are among the caller's.
            unsafe { rows::load(source, Row { address, offset: start as i64, stride: 1 }, loaded) };
            folds.iter_mut().zip(loaded).for_each(|(fold, cell)| *fold = fold.merge(*cell));
        }
    });
    folds
}
