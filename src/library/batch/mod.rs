//! Batch jobs: apps, clusters and their run times.

mod app;
mod cluster;
mod import;
mod predict;
mod spark;
mod stage;

pub use self::app::APP_TYPE;
pub use self::cluster::CLUSTER_TYPE;
pub use self::predict::Forecast;
use super::Function;
use super::readers::Reader;

pub const FUNCTIONS: &[&Function] = &[
    &spark::SPARK,
    &app::APP,
    &stage::STAGE,
    &cluster::CLUSTER,
    &predict::ON_CLUSTER,
    &predict::ON_CORES,
    &predict::ON_SIZES,
    &predict::ON_CLUSTERS,
];

pub const READERS: &[Reader] = &[Reader {
    description: "a Spark event log",
    recognises: crate::ingest::spark::recognises,
    inspect: spark::inspect,
    import: import::import,
}];
