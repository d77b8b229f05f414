//! A replicated service.
