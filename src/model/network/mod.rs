//! A queueing network.
