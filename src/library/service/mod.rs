//! Services and their simulation.

use super::Function;

pub const FUNCTIONS: &[&Function] = &[];
