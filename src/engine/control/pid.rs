//! A PID controller whose output is a change in the number of replicas.

use std::collections::VecDeque;

use super::{Control, Controller, Decision, Deployment, Observation};
use crate::diagnostic::Result;
use crate::units::Quantity;

/// A figure that falls when replicas are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Latency,
    P95,
    P99,
    Utilization,
    /// CPU use as a share of the request.
    Cpu,
    /// Waiting requests for each ready replica.
    Queue,
    /// Requests in flight for each ready replica.
    InFlight,
    /// Arrivals a second for each ready replica.
    Rate,
}

impl Metric {
    pub const NAMES: &[&str] = &["latency", "p95", "p99", "utilization", "cpu", "queue", "in_flight", "rate"];

    pub fn named(name: &str) -> Option<Self> {
        use Metric::*;
        let all = [Latency, P95, P99, Utilization, Cpu, Queue, InFlight, Rate];
        Self::NAMES.iter().position(|own| *own == name).map(|place| all[place])
    }

    fn read(self, now: &Observation, deployment: &Deployment) -> Option<f64> {
        let each = |total: Option<f64>| total.map(|total| total / f64::from(now.ready.max(1)));
        match self {
            Self::Latency => now.latency,
            Self::P95 => now.p95,
            Self::P99 => now.p99,
            Self::Utilization => now.utilization,
            Self::Cpu => each(now.cpu).map(|cores| cores / deployment.cpu_request),
            Self::Queue => each(now.queue),
            Self::InFlight => each(now.in_flight),
            Self::Rate => each(now.rate),
        }
    }

    pub fn quantity(self, value: f64) -> Quantity {
        match self {
            Self::Latency | Self::P95 | Self::P99 => Quantity::seconds(value),
            Self::Utilization | Self::Cpu => Quantity::share(value),
            Self::Queue | Self::InFlight => Quantity::number(value),
            Self::Rate => Quantity::rate(value),
        }
    }

    /// Gains count errors in milliseconds and in percentage points.
    fn error_scale(self) -> f64 {
        match self {
            Self::Latency | Self::P95 | Self::P99 => 1000.0,
            Self::Utilization | Self::Cpu => 100.0,
            Self::Queue | Self::InFlight | Self::Rate => 1.0,
        }
    }
}

/// Replicas for each unit of error; the unit of time is one period.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gains {
    pub kp: f64,
    pub ki: f64,
    pub kd: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Pid {
    pub metric: Metric,
    pub setpoint: f64,
    /// With none, the error and the change are both relative, so one setting suits any size and speed.
    pub gains: Option<Gains>,
    pub period: f64,
    /// The seconds that the metric is averaged over.
    pub window: f64,
}

impl Controller for Pid {
    fn period(&self) -> f64 {
        self.period
    }

    fn start(&self, deployment: &Deployment) -> Result<Box<dyn Control>> {
        let (pid, deployment) = (*self, *deployment);
        Ok(Box::new(Loop { pid, deployment, samples: VecDeque::new(), size: 0.0, integral: 0.0, last_error: None }))
    }
}

struct Loop {
    pid: Pid,
    deployment: Deployment,
    /// The time and value of each reading in the window.
    samples: VecDeque<(f64, f64)>,
    /// The replica count, kept fractional so that small changes add up.
    size: f64,
    integral: f64,
    last_error: Option<f64>,
}

impl Loop {
    fn change(&mut self, signal: f64) -> f64 {
        let Pid { metric, setpoint, gains, period, window } = self.pid;
        let error = match gains {
            Some(_) => (signal - setpoint) * metric.error_scale(),
            None => (signal / setpoint).ln().clamp(-1.0, 1.0),
        };
        let trend = error - self.last_error.replace(error).unwrap_or(error);
        let Some(Gains { kp, ki, kd }) = gains else {
            let lag = window / 2.0 + self.deployment.startup + period;
            return self.size.max(1.0) * (0.2 * error * period / lag + 0.1 * trend).exp_m1();
        };
        let pushing_a_limit = error > 0.0 && self.size >= f64::from(self.deployment.max_replicas)
            || error < 0.0 && self.size <= f64::from(self.deployment.min_replicas);
        if !pushing_a_limit {
            self.integral += error;
        }
        kp * error + ki * self.integral + kd * trend
    }
}

impl Control for Loop {
    fn decide(&mut self, now: &Observation) -> Result<Decision> {
        let Pid { metric, setpoint, window, .. } = self.pid;
        if self.size.round() != f64::from(now.replicas) {
            self.size = f64::from(now.replicas);
        }
        if now.replicas == 0 && now.in_flight.or(now.rate).is_some_and(|requests| requests > 0.0) {
            return Ok(Decision { replicas: 1, reason: "requests are waiting and there is no replica".into() });
        }
        self.samples.retain(|(time, _)| now.time - time < window);
        self.samples.extend(metric.read(now, &self.deployment).map(|value| (now.time, value)));
        if self.samples.is_empty() {
            return Ok(Decision { replicas: now.replicas, reason: "nothing was measured".into() });
        }
        let signal = self.samples.iter().map(|(_, value)| value).sum::<f64>() / self.samples.len() as f64;
        let (least, most) = (self.deployment.min_replicas, self.deployment.max_replicas);
        self.size = (self.size + self.change(signal)).clamp(f64::from(least), f64::from(most));
        let side = if signal > setpoint { "above" } else { "below" };
        let reason = format!("{} is {side} the setpoint of {}", metric.quantity(signal), metric.quantity(setpoint));
        Ok(Decision { replicas: self.size.round() as u32, reason })
    }
}
