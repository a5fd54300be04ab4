//! Sums with about twice the precision of f64.

use crate::Scalar;

/// A running sum, as a leading part and the rounding errors that it has shed.
#[derive(Default)]
pub struct WideSum {
    leading: f64,
    errors: f64,
}

impl WideSum {
    fn add(&mut self, term: f64) {
        let sum = self.leading + term;
        let absorbed = sum - self.leading;
        self.errors += (self.leading - (sum - absorbed)) + (term - absorbed);
        self.leading = sum;
    }

    pub fn add_product(&mut self, weight: f64, cell: Scalar) {
        let parts = match cell {
            Scalar::Int(value) => [value as f64, (value - value as f64 as i128) as f64],
            Scalar::Float(value) => [value, 0.0],
        };
        for part in parts {
            let product = weight * part;
            self.add(product);
            self.errors += weight.mul_add(part, -product);
        }
    }

    pub fn value(&self) -> f64 {
        if self.leading.is_finite() { self.leading + self.errors } else { self.leading }
    }
}
