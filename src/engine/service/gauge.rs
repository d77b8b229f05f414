//! Levels whose averages over time are wanted.

use crate::model::workload::Nanos;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Gauge {
    pub level: f64,
    since: Nanos,
    area: f64,
}

impl Gauge {
    #[inline]
    pub fn change(&mut self, now: Nanos, by: f64) {
        self.area += self.level * (now - self.since) as i64 as f64;
        self.since = now;
        self.level += by;
    }

    /// The level times seconds, from the start of the run.
    pub fn total(&self, now: Nanos) -> f64 {
        (self.area + self.level * (now - self.since) as f64) / 1e9
    }
}
