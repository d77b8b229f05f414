//! Sockets and child processes: log intake, scaling and load generation.
