//! Controllers.

use super::Function;
use super::readers::Reader;

pub const FUNCTIONS: &[&Function] = &[];
pub const READERS: &[Reader] = &[];
