//! Run times of batch jobs.

pub mod lundstrom;
