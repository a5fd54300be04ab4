//! The stages of multigrid by aggregation, which works at any size and around any held cells.

use crate::args::{MultigridArgs, Stage};
use crate::number::Number;

/// Reads cell `offset` of the array at an address.
pub trait Arrays {
    fn number(&self, address: u64, offset: i64) -> f64;
    fn byte(&self, address: u64, offset: i64) -> u8;
}

#[inline(always)]
fn offset([_, rows, columns]: [i32; 3], [z, y, x]: [i32; 3]) -> i64 {
    (i64::from(z) * i64::from(rows) + i64::from(y)) * i64::from(columns) + i64::from(x)
}

/// A cell's part in the network.
struct Node {
    leak: f64,
    /// To the next cell along each axis.
    onward: [f64; 3],
    diagonal: f64,
    /// `A x`, or for a residual `-∇²x`.
    outflow: f64,
    held: bool,
}

impl MultigridArgs {
    /// Everything about one cell of the level. With `x` of address zero, nothing flows.
    #[inline(always)]
    fn node(&self, arrays: &impl Arrays, index: [i32; 3]) -> Node {
        let (level, here) = (&self.level, offset(self.level.shape, index));
        let x = |at: i64| if self.x == 0 { 0.0 } else { arrays.number(self.x, at) };
        let is_held = |at: i64| level.held != 0 && arrays.byte(level.held, at) != 0;
        let leak = if level.network[0] == 0 { 0.0 } else { arrays.number(level.network[0], here) };
        let (mut node, centre) =
            (Node { leak, onward: [0.0; 3], diagonal: 0.0, outflow: 0.0, held: is_held(here) }, x(here));
        if node.held {
            return node;
        }
        let mut stride = 1;
        for axis in (0..3).rev() {
            let len = level.shape[axis];
            for side in [-1, 1] {
                let inside = ((index[axis] + side) as u32) < len as u32;
                if len == 1 || !(inside || level.wraps[axis]) {
                    continue;
                }
                let there = here + stride * i64::from(if inside { side } else { side * (1 - len) });
                let conductance = match level.network[1 + axis] == 0 {
                    true => level.conductances[axis],
                    false => arrays.number(level.network[1 + axis], if side < 0 { there } else { here }),
                };
                if is_held(there) && self.stage != Stage::Residual {
                    node.leak += conductance;
                    continue;
                }
                node.outflow = conductance.fused(centre - x(there), node.outflow);
                node.diagonal += conductance;
                if side > 0 {
                    node.onward[axis] = conductance;
                }
            }
            stride *= i64::from(len);
        }
        Node { outflow: node.leak.fused(centre, node.outflow), diagonal: node.diagonal + node.leak, ..node }
    }

    /// A cell of the coarser grid.
    #[inline(always)]
    fn joined(&self, arrays: &impl Arrays, coarse: [i32; 3]) -> f64 {
        let level = &self.level;
        let first = [0, 1, 2].map(|axis| coarse[axis] << u32::from(level.halved[axis]));
        let last = [0, 1, 2].map(|axis| (first[axis] + i32::from(level.halved[axis])).min(level.shape[axis] - 1));
        let (mut index, mut sum) = (first, 0.0);
        while index[0] <= last[0] {
            let node = self.node(arrays, index);
            // Across a face twice as far from the next cell's middle, half as much flows.
            let face = |axis: usize| match level.halved[axis] {
                true if index[axis] < last[axis] => 0.0,
                true => 0.5 * node.onward[axis],
                false => node.onward[axis],
            };
            sum += match self.stage {
                Stage::Leaks => node.leak,
                Stage::Conductances0 => face(0),
                Stage::Conductances1 => face(1),
                Stage::Conductances2 => face(2),
                _ => arrays.number(self.b, offset(level.shape, index)) - node.outflow,
            };
            index[2] += 1;
            for axis in [2, 1] {
                if index[axis] > last[axis] {
                    (index[axis], index[axis - 1]) = (first[axis], index[axis - 1] + 1);
                }
            }
        }
        sum
    }

    /// The output's cell at `index`.
    #[inline(always)]
    pub fn cell(&self, arrays: &impl Arrays, index: [i32; 3]) -> f64 {
        let (level, here) = (&self.level, offset(self.level.shape, index));
        let (x, b) = (|| if self.x == 0 { 0.0 } else { arrays.number(self.x, here) }, || arrays.number(self.b, here));
        match self.stage {
            Stage::Combine => self.factor.fused(b(), x()),
            Stage::Multiply => x() * b(),
            Stage::Prolong => {
                let covering = [0, 1, 2].map(|axis| index[axis] >> u32::from(level.halved[axis]));
                x() + arrays.number(self.b, offset(level.coarser_shape(), covering))
            }
            Stage::Residual | Stage::Apply | Stage::Relax => match (self.stage, self.node(arrays, index)) {
                (_, Node { held: true, .. }) | (Stage::Relax, Node { diagonal: 0.0, .. }) => 0.0,
                (Stage::Apply, node) => node.outflow,
                (Stage::Relax, node) => self.factor.fused((b() - node.outflow) / node.diagonal, x()),
                (_, node) => self.factor * (b() - node.outflow),
            },
            _ => self.joined(arrays, index),
        }
    }
}
