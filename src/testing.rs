//! What the unit tests of several modules share.

/// Asserts that `found` is within a relative `tolerance` of `expected`.
#[track_caller]
pub fn assert_near(found: impl Into<Option<f64>>, expected: f64, tolerance: f64) {
    let found = found.into();
    let is_near = found.is_some_and(|found| (found - expected).abs() <= tolerance * expected.abs());
    assert!(is_near, "{found:?} is not within {tolerance} of {expected}");
}
