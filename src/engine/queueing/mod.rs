//! Mean value analysis.
