//! A batch application.
