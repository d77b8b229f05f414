//! Comparing and tuning controllers.

use super::Function;

pub const FUNCTIONS: &[&Function] = &[];
