//! The error budget, and the price that it puts on a missed request.

use super::knob;
use crate::engine::control::Observation;
use crate::model::service::Slo;

/// The seconds over which the usual rate is averaged.
const MEMORY: f64 = 6.0 * 3600.0;

pub(super) struct Budget {
    slo: Slo,
    /// The share of requests that may miss.
    allowed: f64,
    lag: f64,
    /// The misses that were allowed and have not been spent; negative in debt.
    balance: f64,
    earned: f64,
    usual_rate: f64,
    seconds: f64,
}

impl Budget {
    pub fn new(slo: Slo, lag: f64) -> Self {
        let allowed = (1.0 - slo.share).max(1e-6);
        Self { slo, allowed, lag, balance: 0.0, earned: 0.0, usual_rate: 0.0, seconds: 0.0 }
    }

    /// The share of an interval's requests that missed, judged from their latencies where it is not stated.
    fn missed(&self, now: &Observation) -> f64 {
        let is_late = |latency: Option<f64>| latency.is_some_and(|latency| latency > self.slo.within);
        let known = [(now.p50.or(now.latency), 0.7), (now.p95, 0.15), (now.p99, 0.02)];
        let guess = || known.into_iter().find(|(latency, _)| is_late(*latency)).map_or(0.0, |(_, share)| share);
        now.within.map_or_else(guess, |within| 1.0 - within)
    }

    /// The misses of one surprise: a surge that is not met until new replicas are ready.
    fn surprise(&self) -> f64 {
        (self.usual_rate * self.lag.max(knob("leastlag", 15.0))).max(10.0)
    }

    /// Books an interval, and gives the share of its requests that missed.
    pub fn observe(&mut self, now: &Observation) -> f64 {
        let (rate, missed) = (now.ended().unwrap_or(0.0), self.missed(now));
        self.seconds = (self.seconds + now.interval).min(MEMORY);
        self.usual_rate += (rate - self.usual_rate) * (now.interval / self.seconds).min(1.0);
        // Without latencies there is no telling what has been spent, so nothing is saved up.
        if now.within.or(now.p99).is_some() {
            self.earned += rate * now.interval * self.allowed;
            self.balance += rate * now.interval * (self.allowed - missed);
        }
        // An outage is not paid for without end, and a quiet week buys no bad day.
        self.balance = self.balance.clamp(-knob("debt", 10.0) * self.surprise(), knob("most", 12.0) * self.surprise());
        missed
    }

    /// The share of the budget so far that is unspent.
    pub fn left(&self) -> f64 {
        if self.earned > 0.0 { (self.balance / self.earned).clamp(0.0, 1.0) } else { 1.0 }
    }

    /// The workers that it is worth keeping to save one worker's requests from missing.
    pub fn price(&self) -> f64 {
        let reserve = self.balance / self.surprise();
        knob("price", 1.0) * (-reserve * knob("slope", 0.7)).clamp(knob("low", -5.0), knob("high", 1.0)).exp()
            / self.allowed
    }
}
