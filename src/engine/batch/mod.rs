//! Run times of batch jobs.
