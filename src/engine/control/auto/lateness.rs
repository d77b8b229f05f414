//! The share of requests that waiting makes late, at a given load and size.
//!
//! How much a service gains from pooling its replicas, and how long its waits run, depend on its balancer and its
//! service times. Neither is known, so a family of queueing curves is scored against what happens.

use super::knob;
use crate::engine::control::Observation;
use crate::model::service::Slo;

/// The power of the replica count that acts as one queue: 0 for random routing, 1 for a shared queue.
const POOLINGS: [f64; 4] = [0.0, 0.35, 0.7, 1.0];
/// How much faster than in M/M/c the chance of a long wait falls.
const DECAYS: [f64; 12] = [0.02, 0.05, 0.1, 0.17, 0.27, 0.4, 0.6, 0.85, 1.2, 1.7, 2.4, 3.4];
/// The seconds over which evidence fades.
const MEMORY: f64 = 6.0 * 3600.0;

#[derive(Clone, Copy)]
struct Curve {
    pooling: f64,
    decay: f64,
    /// The misses that it predicted, and its log-likelihood.
    score: f64,
}

pub(super) struct Lateness {
    slo: Slo,
    workers: f64,
    lag: f64,
    curves: Vec<Curve>,
    best: Curve,
    /// The misses and requests of calm times, whose ratio no size can improve on.
    calm: (f64, f64),
    /// The rate and ready replicas, averaged over about the time that a queue remembers.
    recent: Option<(f64, f64)>,
    overloaded: bool,
}

impl Lateness {
    pub fn new(slo: Slo, workers: u32, lag: f64) -> Self {
        let curve = |pooling: f64, decay: f64| Curve { pooling, decay, score: 0.0 };
        let curves = POOLINGS.iter().flat_map(|pooling| DECAYS.map(|decay| curve(*pooling, decay))).collect();
        let (workers, best) = (f64::from(workers), curve(0.0, 0.6));
        Self { slo, workers, lag, curves, best, calm: (0.0, 0.0), recent: None, overloaded: false }
    }

    /// How long a request can wait and still be in time, in service times.
    fn slack(&self, service_time: f64) -> f64 {
        (self.slo.within / service_time - 1.0).max(0.2)
    }

    /// The longest queue that makes no request late.
    pub fn tolerable_queue(&self, replicas: f64, service_time: f64) -> f64 {
        replicas * self.workers * self.slack(service_time) * knob("tolerable", 0.5)
    }

    fn share_on(&self, curve: &Curve, load: f64, replicas: f64, service_time: f64) -> f64 {
        let (servers, slack) = (self.workers * replicas.powf(curve.pooling), self.slack(service_time));
        let utilization = load / (replicas * self.workers);
        // Sakasegawa's approximation of the chance to wait, and the exponential tail of the wait.
        let waits = utilization.min(1.0).powf((2.0 * (servers + 1.0)).sqrt() - 1.0);
        let steady = waits * (-curve.decay * servers * (1.0 - utilization).max(0.0) * slack).exp();
        // Near and past full load, the queue has only until new replicas come to grow.
        let time = self.lag.max(15.0) * knob("grow", 1.0) / service_time;
        let (drift, noise) = ((utilization - 1.0) * time, (2.0 * time / (curve.decay * servers)).sqrt());
        let reached = 1.0 / (1.0 + (1.7 * (slack - drift) / (noise + knob("soft", 0.5) * slack)).min(50.0).exp());
        steady.min(reached * knob("twice", 1.0))
    }

    /// `load` counts busy workers.
    pub fn share(&self, load: f64, replicas: f64, service_time: f64) -> f64 {
        self.share_on(&self.best, load, replicas, service_time)
    }

    pub fn observe(&mut self, now: &Observation, missed: f64, service_time: f64) {
        let (rate, ready) = (now.rate.unwrap_or(0.0), f64::from(now.ready));
        let pace = -(-now.interval / (50.0 * service_time).max(10.0)).exp_m1();
        let (mean_rate, mean_ready) = self.recent.get_or_insert((rate, ready));
        *mean_rate += (rate - *mean_rate) * pace;
        *mean_ready += (ready - *mean_ready) * pace;
        let (load, replicas) = (*mean_rate * service_time, *mean_ready);
        // What is left of an overload says nothing about the load that follows it.
        let is_full = load.max(0.9 * rate * service_time) >= 0.98 * replicas.min(ready) * self.workers;
        self.overloaded = is_full || (self.overloaded && missed > 0.5 * (1.0 - self.slo.share));
        let requests = now.ended().unwrap_or(0.0) * now.interval;
        if self.overloaded || requests == 0.0 || now.within.or(now.p99).is_none() {
            return;
        }
        let kept = (-now.interval / MEMORY).exp();
        let doubt =
            1.0 / (1.0 + 1e3 * self.share(load, replicas, service_time) / (1.0 - self.slo.share).max(1e-6)).sqrt();
        self.calm = (self.calm.0 * kept + doubt * missed * requests, self.calm.1 * kept + doubt * requests);
        let unavoidable = ((self.calm.0 + 0.1) / (self.calm.1 + 100.0)).min(0.99);
        let mut curves = std::mem::take(&mut self.curves);
        for curve in &mut curves {
            let share = self.share_on(curve, load, replicas, service_time).min(0.99);
            let share = unavoidable + (1.0 - unavoidable) * share;
            // Misses come in runs, so an interval counts for far fewer requests than it holds.
            let evidence = requests.min(now.interval / service_time);
            curve.score = curve.score * kept + evidence * (missed * share.ln() + (1.0 - missed) * (-share).ln_1p());
        }
        let standing = |curve: &&Curve| curve.score - curve.pooling - (curve.decay / 0.6).ln().abs();
        self.best =
            curves.iter().max_by(|one, other| standing(one).total_cmp(&standing(other))).map_or(self.best, |c| *c);
        self.curves = curves;
    }
}
