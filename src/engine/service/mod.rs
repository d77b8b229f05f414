//! Request-level simulation of a service.
