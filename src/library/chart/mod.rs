//! Charts: one description that every output draws, and `plot`, which makes one from any table.

mod columns;
mod description;
mod plot;
mod tabular;

pub use self::columns::{Column, Columns};
pub use self::description::{Axis, Block, Chart, Dot, Ink, Mark, Panel, Point, Shape, Spacing};
pub use self::plot::Plot;
pub use self::tabular::{MOST_CELLS_A_SIDE, MOST_SERIES, bars, curves, heat_map};
use super::Function;

pub const FUNCTIONS: &[&Function] = &[&plot::PLOT];
