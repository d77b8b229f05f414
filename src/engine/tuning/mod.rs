//! Comparing and tuning controllers in simulation.
