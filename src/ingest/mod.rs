//! Files to models.

pub mod files;
pub mod kubernetes;
pub mod load_test;
mod pipes;
pub mod recording;
pub mod sheet;
pub mod spark;
pub mod stamps;
pub mod traffic;
