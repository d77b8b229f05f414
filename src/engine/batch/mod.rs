//! Run times of batch jobs.

pub mod condense;
pub mod fit;
pub mod layout;
pub mod lundstrom;
mod paper;
pub mod predict;
pub mod replay;
pub mod risks;
