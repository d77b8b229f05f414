//! Estimators of the Hurst exponent.
