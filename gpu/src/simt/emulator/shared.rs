//! Shared memory that remembers who used each byte since the last barrier.

use super::Mistake;
use core::panic::Location;
use std::{vec, vec::Vec};

/// Arrays lie this far apart, so that running off one never lands in the next.
const SPACING: u32 = 1 << 24;

/// Who touched a byte, and between which barriers. Epochs count from 1.
#[derive(Clone, Copy, Default)]
struct Touch {
    epoch: u32,
    thread: u32,
}

#[derive(Clone, Copy, Default)]
struct Byte {
    value: u8,
    writer: Touch,
    /// Two different readers are enough: a writer cannot be both.
    readers: [Touch; 2],
}

pub struct SharedMemory {
    /// The dynamic array, then the static ones by their place in the source.
    arrays: Vec<(Option<&'static Location<'static>>, Vec<Byte>)>,
    epoch: u32,
}

impl SharedMemory {
    pub const DYNAMIC: u32 = SPACING;

    pub fn new(dynamic_bytes: u32) -> Self {
        Self { arrays: vec![(None, vec![Byte::default(); dynamic_bytes as usize])], epoch: 1 }
    }

    /// The address of the array that is declared at `place`.
    pub fn declare(&mut self, place: &'static Location<'static>, bytes: usize) -> u32 {
        let index = self.arrays.iter().position(|array| array.0 == Some(place)).unwrap_or_else(|| {
            self.arrays.push((Some(place), vec![Byte::default(); bytes]));
            self.arrays.len() - 1
        });
        (index as u32 + 1) * SPACING
    }

    pub fn pass_barrier(&mut self) {
        self.epoch += 1;
    }

    pub fn read(&mut self, thread: u32, address: u32, values: &mut [u8]) -> Result<(), Mistake> {
        let now = Touch { epoch: self.epoch, thread };
        for ((offset, byte), value) in self.bytes(address, values.len())?.zip(values) {
            if byte.writer.epoch == 0 {
                return Err(Mistake::Unwritten { offset });
            }
            check_race(now, byte.writer, offset)?;
            if byte.readers[0].thread != thread {
                byte.readers[1] = byte.readers[0];
            }
            byte.readers[0] = now;
            *value = byte.value;
        }
        Ok(())
    }

    pub fn write(&mut self, thread: u32, address: u32, values: &[u8]) -> Result<(), Mistake> {
        let now = Touch { epoch: self.epoch, thread };
        for ((offset, byte), &value) in self.bytes(address, values.len())?.zip(values) {
            for earlier in [byte.writer, byte.readers[0], byte.readers[1]] {
                check_race(now, earlier, offset)?;
            }
            (byte.value, byte.writer) = (value, now);
        }
        Ok(())
    }

    fn bytes(&mut self, address: u32, len: usize) -> Result<impl Iterator<Item = (usize, &mut Byte)>, Mistake> {
        let offset = (address % SPACING) as usize;
        let array = self.arrays.get_mut(((address / SPACING) as usize).wrapping_sub(1));
        match array.and_then(|array| array.1.get_mut(offset..offset + len)) {
            Some(bytes) => Ok((offset..).zip(bytes)),
            None => Err(Mistake::OutOfBounds { space: "shared", address: offset as u64, bytes: len }),
        }
    }
}

fn check_race(now: Touch, earlier: Touch, offset: usize) -> Result<(), Mistake> {
    if earlier.epoch == now.epoch && earlier.thread != now.thread {
        return Err(Mistake::Race { offset, other: earlier.thread });
    }
    Ok(())
}
