//! Simulated time, in whole nanoseconds so that ties are exact.

pub type Nanos = u64;

pub const NANOS_PER_SECOND: Nanos = 1_000_000_000;

/// Rounds to the nearest nanosecond. Times past about thirty years are cut there, so that sums do not overflow.
#[inline]
pub fn nanos(seconds: f64) -> Nanos {
    (seconds * 1e9 + 0.5).clamp(0.0, 1e18) as i64 as Nanos
}

#[inline]
pub fn seconds(time: Nanos) -> f64 {
    time as f64 / 1e9
}
