//! A capacity planner for Spark jobs, queueing networks and autoscaled services.

pub mod cli;
pub mod diagnostic;
pub mod engine;
pub mod ingest;
pub mod lang;
pub mod library;
pub mod live;
pub mod model;
pub mod report;
pub mod script;
pub mod stats;
pub mod units;
pub mod watch;
pub mod workspace;
