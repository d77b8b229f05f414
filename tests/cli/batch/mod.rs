//! End-to-end tests.

mod decisions;
mod log;
mod logs;
mod predictions;
mod written;
