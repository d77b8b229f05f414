//! The controller that holds an SLO at the least cost.
//!
//! It forecasts the load one start-up ahead, works out the requests that each size would miss over the forecast's
//! own errors, and takes the size at which replicas plus misses cost least. The error budget sets a miss's price.

mod budget;
mod forecast;
mod lateness;

use self::budget::Budget;
use self::forecast::Forecast;
use self::lateness::Lateness;
use super::demand::Demand;
use super::{Control, Controller, Decision, Deployment, Observation};
use crate::diagnostic::{Diagnostic, Result};
use crate::units::Quantity;

pub fn knob(name: &str, usual: f64) -> f64 {
    static ALL: std::sync::LazyLock<Vec<(String, f64)>> = std::sync::LazyLock::new(|| {
        std::env::vars().filter_map(|(k, v)| Some((k.strip_prefix("K_")?.to_owned(), v.parse().ok()?))).collect()
    });
    ALL.iter().find(|(own, _)| own == name).map_or(usual, |own| own.1)
}

/// A service that may scale to zero does so after this many idle seconds.
const IDLE_TIME: f64 = 900.0;

#[derive(Clone, Copy, Debug)]
pub struct Auto {
    pub period: f64,
    /// Multiplies the price of a miss.
    pub caution: f64,
}

impl Controller for Auto {
    fn period(&self) -> f64 {
        self.period
    }

    fn needs(&self) -> Vec<&'static str> {
        vec!["rate", "busy"]
    }

    fn start(&self, deployment: &Deployment) -> Result<Box<dyn Control>> {
        let slo = deployment.slo.ok_or_else(|| {
            Diagnostic::error("`auto` needs a service with an SLO")
                .at(&["service"], "has no `slo`")
                .help("give the service one, such as `slo: { share: 99%, within: 500ms }`")
        })?;
        let lag = deployment.startup + self.period;
        Ok(Box::new(Running {
            deployment: *deployment,
            caution: self.caution,
            lag,
            demand: Demand::new(deployment),
            forecast: Forecast::new(deployment.startup, self.period),
            lateness: Lateness::new(slo, deployment.workers, lag),
            budget: Budget::new(slo, lag),
            active_at: 0.0,
        }))
    }
}

struct Running {
    deployment: Deployment,
    caution: f64,
    /// The seconds from a change in load to the replicas that answer it.
    lag: f64,
    demand: Demand,
    forecast: Forecast,
    lateness: Lateness,
    budget: Budget,
    active_at: f64,
}

impl Running {
    /// The sizes between which neither adding nor removing a replica pays.
    fn best_sizes(&self, service_time: f64, backlog: f64) -> (u32, u32) {
        let workers = f64::from(self.deployment.workers);
        let load = |rate: f64| (rate + backlog) * service_time;
        let price = self.caution * self.budget.price() / workers;
        let outcomes = self.forecast.outcomes();
        let present = load(self.forecast.present());
        let friction = knob("friction", 0.3);
        let mut size = (present.max(load(self.forecast.expected())) / workers * knob("floor", 1.0)).ceil().max(1.0);
        let mut best = [(f64::INFINITY, size); 2];
        let step = (size / 100.0).ceil();
        for tried in 0.. {
            let mut misses = 0.0;
            for &(rate, chance) in &outcomes {
                let share = self.lateness.share(load(rate), size, service_time);
                misses += chance * load(rate) * share;
                if share < 1e-7 {
                    break;
                }
            }
            let misses = misses.max(knob("present", 0.3) * present * self.lateness.share(present, size, service_time));
            for (best, rent) in best.iter_mut().zip([1.0 + friction, 1.0 - friction]) {
                let cost = rent * size + price * misses;
                *best = if cost < best.0 { (cost, size) } else { *best };
            }
            size += step * f64::from(1 + tried / 32).powi(2);
            if size * (1.0 - friction) >= best[1].0 || size > 2.0 * f64::from(self.deployment.max_replicas) {
                break;
            }
        }
        (best[0].1 as u32, best[1].1.max(best[0].1) as u32)
    }
}

impl Control for Running {
    fn decide(&mut self, now: &Observation) -> Result<Decision> {
        let hold = |replicas, reason: &str| Ok(Decision { replicas, reason: reason.into() });
        let Some(rate) = now.rate.filter(|_| now.interval > 0.0) else {
            return hold(now.replicas, "the rate of requests is not known");
        };
        let missed = self.budget.observe(now);
        self.demand.observe(now, missed < 0.05);
        self.forecast.observe(now.time, now.interval, rate);
        if rate > 0.0 || now.in_flight.is_some_and(|requests| requests > 0.0) {
            self.active_at = now.time;
        } else if now.time - self.active_at >= IDLE_TIME || now.replicas == 0 {
            return hold(self.deployment.min_replicas, "there is no traffic");
        }
        let Some(service_time) = self.demand.service_time() else {
            return hold(now.replicas.max(1), "no request has been measured yet");
        };
        self.lateness.observe(now, missed, service_time);

        let tolerable = self.lateness.tolerable_queue(f64::from(now.ready), service_time);
        let backlog = (now.queue.unwrap_or(0.0) - tolerable).max(0.0) / (self.lag.max(15.0) * knob("drain", 2.0));
        let (least, most) = self.best_sizes(service_time, backlog);
        let wanted = now.replicas.clamp(least, most);
        let mut reason = format!(
            "expects {} at {} each{}, with {} of the error budget left",
            Quantity::rate(self.forecast.expected()),
            Quantity::seconds(service_time),
            if backlog > 0.0 { " and a backlog" } else { "" },
            Quantity::share((self.budget.left() * 100.0).round() / 100.0),
        );
        let replicas = match self.demand.ceiling() {
            Some(ceiling) => {
                reason += &format!("; requests are slow, and no more than {ceiling} replicas are known to help");
                ceiling
            }
            None => wanted,
        };
        Ok(Decision { replicas, reason })
    }
}
