//! Batch jobs: apps, clusters and their run times.

mod cluster;

pub use self::cluster::CLUSTER_TYPE;
use super::Function;
use super::readers::Reader;

pub const FUNCTIONS: &[&Function] = &[&cluster::CLUSTER];
pub const READERS: &[Reader] = &[];
