//! Values as text for people and for programs.

pub mod cell;
pub mod csv;
pub mod diagnostic;
pub mod json;
pub mod markdown;
pub mod reference;
pub mod save;
pub mod terminal;
