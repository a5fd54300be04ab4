//! What the tests of rules share.

mod gpu;

pub use gpu::gpu;

pub fn noise<const AXES: usize>(salt: u32, index: [usize; AXES]) -> u32 {
    index.iter().fold(salt, |hash, &i| (hash ^ i as u32).wrapping_mul(0x9E37_79B1).rotate_left(13))
}
