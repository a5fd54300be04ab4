//! A GIF of grey images.

use crate::Outcome;
use std::fs::File;
use std::io::{BufWriter, Write};

pub struct Animation {
    name: &'static str,
    encoder: gif::Encoder<BufWriter<File>>,
    size: [u16; 2],
    white: f32,
}

impl Animation {
    /// Zero is black, and `white` is white.
    pub fn create(name: &'static str, [rows, columns]: [usize; 2], white: f32) -> Outcome<Self> {
        let (size, greys) = ([rows.try_into()?, columns.try_into()?], (0..=255).flat_map(|grey| [grey; 3]));
        let mut encoder =
            gif::Encoder::new(BufWriter::new(File::create(name)?), size[1], size[0], &greys.collect::<Vec<_>>())?;
        encoder.set_repeat(gif::Repeat::Infinite)?;
        Ok(Self { name, encoder, size, white })
    }

    pub fn add(&mut self, cells: &[f32], centiseconds: u16) -> Outcome {
        let buffer = cells.iter().map(|cell| (cell / self.white * 255.0) as u8).collect();
        let [height, width] = self.size;
        Ok(self.encoder.write_frame(&gif::Frame {
            width,
            height,
            delay: centiseconds,
            buffer,
            ..Default::default()
        })?)
    }

    pub fn finish(self) -> Outcome {
        self.encoder.into_inner()?.flush()?;
        println!("Wrote {}.", self.name);
        Ok(())
    }
}
