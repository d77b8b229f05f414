//! Machines to run on.
