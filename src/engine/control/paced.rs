//! A controller that is shown observations more often than it decides.

use super::{Control, Controller, Decision, Deployment, Observation};
use crate::diagnostic::Result;

/// Gathers observations until its period is over, and repeats its last decision until then.
pub(super) struct Paced {
    control: Box<dyn Control>,
    period: f64,
    /// What has been observed since its last decision.
    unseen: Option<Observation>,
    last: Option<Decision>,
}

impl Paced {
    pub fn start(controller: &dyn Controller, deployment: &Deployment) -> Result<Self> {
        Ok(Self { control: controller.start(deployment)?, period: controller.period(), unseen: None, last: None })
    }
}

impl Control for Paced {
    fn decide(&mut self, now: &Observation) -> Result<Decision> {
        let seen = self.unseen.take().map_or(*now, |earlier| earlier.followed_by(now));
        if seen.interval + now.interval / 2.0 >= self.period || now.interval == 0.0 {
            self.last = Some(self.control.decide(&seen)?);
        } else {
            self.unseen = Some(seen);
        }
        let waiting = || Decision { replicas: now.replicas, reason: "a controller has yet to decide".into() };
        Ok(self.last.clone().unwrap_or_else(waiting))
    }
}
