//! Mean value analysis of queueing networks and task graphs.

pub mod task_graph;
