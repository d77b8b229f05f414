//! Load-test results.
