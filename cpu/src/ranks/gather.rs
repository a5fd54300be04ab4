//! Passes rows of all the ranks through rank 0, which holds one band of them at a time.

use super::{Call, Message, Ranks};
use crate::{Array, Device, Error, Result, View};
use std::ops::Range;

/// Enough to hide the cost of a message's start. A band is never less than one row.
const BAND_BYTES: usize = 8 << 20;
/// Halos have the tags below.
const TAG: i32 = 2;

impl Ranks {
    /// Each rank gives any number of rows, also none, of one type and size.
    ///
    /// After a failure the bands still travel, and are thrown away. The vote at the end tells every rank of it, so a
    /// file that is kept only on success never holds a false band.
    pub(crate) fn gather<E: From<Error>>(
        &self,
        rows: View,
        mut take: impl FnMut(View) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.count() == 1 {
            return take(rows);
        }
        let (dtype, (&len, row_shape)) = (rows.dtype(), rows.shape().split_first().unwrap_or((&0, &[])));
        let lens = self.poll(Call::Gather, (dtype.name(), row_shape), [len as u64, 0])?;
        let row_bytes = row_shape.iter().product::<usize>() * dtype.bytes();
        let band_rows = (BAND_BYTES / row_bytes.max(1)).max(1);
        let bands = |len: usize| (0..len).step_by(band_rows).map(move |start| start..len.min(start + band_rows));

        let mut outcome = Ok(());
        if self.rank() > 0 {
            for band in bands(len) {
                let bytes = rows.slice(0, band.clone()).and_then(View::to_bytes).unwrap_or_else(|error| {
                    outcome = Err(error.into());
                    vec![0; band.len() * row_bytes]
                });
                self.exchange(&[Message { rank: 0, tag: TAG, bytes: &bytes }], &mut [], || ());
            }
            return self.agree(outcome);
        }
        outcome = bands(len).try_for_each(|band| take(rows.slice(0, band)?));
        let (host, mut bytes) = (Device::cpu(), Vec::new());
        let mut deliver = |band: Range<usize>, bytes: &[u8]| {
            let mut cells = Array::unwritten(&host, &[&[band.len()], row_shape].concat(), dtype)?;
            cells.view_mut().write_bytes(bytes)?;
            take(cells.view())
        };
        for (rank, &[len, _]) in lens.iter().enumerate().skip(1) {
            for band in bands(len as usize) {
                bytes.resize(band.len() * row_bytes, 0);
                self.exchange(&[], &mut [Message { rank, tag: TAG, bytes: &mut bytes }], || ());
                outcome = outcome.and_then(|()| deliver(band, &bytes));
            }
        }
        self.agree(outcome)
    }
}
