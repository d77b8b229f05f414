//! Charts that a plan or a script asks for.

use super::Function;

pub const FUNCTIONS: &[&Function] = &[];
