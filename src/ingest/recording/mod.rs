//! Recorded observations of a service.
