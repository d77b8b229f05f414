//! Queueing networks and task graphs.

mod fits;
mod networks;
mod task_graphs;
