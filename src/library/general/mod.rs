//! What works on any value: operators, fields, lists and `vary`.

mod access;
mod lists;
mod operators;
mod vary;

pub use access::{bounded, field, field_names, index};
pub use operators::{Operator, logical, negate, not};

use super::Function;

pub const FUNCTIONS: &[&Function] = &[
    &vary::VARY,
    &lists::LEN,
    &lists::MIN,
    &lists::LESSER,
    &lists::MAX,
    &lists::GREATER,
    &lists::SUM,
    &lists::MEAN,
    &lists::ANY,
    &lists::ALL,
    &lists::RANGE,
    &lists::CONCAT,
    &lists::ADD,
    &lists::CEIL,
    &lists::FLOOR,
    &lists::ROUND,
    &lists::ABS,
];
