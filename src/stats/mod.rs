//! Distributions, intervals and estimators.

pub mod distribution;
pub mod hurst;
pub mod interval;
pub mod random;
pub mod stretch;
