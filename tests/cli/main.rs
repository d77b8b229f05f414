//! End-to-end tests of the built program.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod batch;
mod control;
mod live;
mod pictures;
mod queueing;
mod service;
pub mod support;
mod traffic;
