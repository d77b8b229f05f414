//! Several controllers, of which the one that wants most wins.

use std::sync::Arc;

use super::{Control, Controller, Decision, Deployment, Observation, Overrides};
use crate::diagnostic::Result;

/// Never empty.
pub struct MaxOf(pub Vec<Arc<dyn Controller>>);

impl Controller for MaxOf {
    /// The longest time that divides every member's period, so that each decides when it would alone.
    fn period(&self) -> f64 {
        fn common(one: u64, other: u64) -> u64 {
            if other == 0 { one } else { common(other, one % other) }
        }
        let tenths = self.0.iter().map(|member| (member.period() * 10.0).round() as u64);
        tenths.fold(0, common).max(1) as f64 / 10.0
    }

    fn overrides(&self) -> Overrides {
        let all = || self.0.iter().map(|member| member.overrides());
        // A member of one size, such as `fixed(4)`, is a floor for the others and no ceiling.
        let ranged = all().filter(|own| own.min_replicas != own.max_replicas);
        let min_replicas = all().filter_map(|own| own.min_replicas).max();
        Overrides {
            min_replicas,
            max_replicas: ranged
                .filter_map(|own| own.max_replicas.map(|most| most.max(min_replicas.unwrap_or(0))))
                .max(),
            cpu_request: all().find_map(|own| own.cpu_request),
            start_replicas: None,
        }
    }

    fn needs(&self) -> Vec<&'static str> {
        self.0.iter().flat_map(|member| member.needs()).collect()
    }

    fn start(&self, deployment: &Deployment) -> Result<Box<dyn Control>> {
        let member = |own: &Arc<dyn Controller>| {
            Ok(Member { control: own.start(deployment)?, period: own.period(), unseen: None, last: None })
        };
        Ok(Box::new(Running(self.0.iter().map(member).collect::<Result<_>>()?)))
    }
}

struct Member {
    control: Box<dyn Control>,
    period: f64,
    /// What has been observed since its last decision.
    unseen: Option<Observation>,
    last: Option<Decision>,
}

struct Running(Vec<Member>);

impl Control for Running {
    fn decide(&mut self, now: &Observation) -> Result<Decision> {
        for member in &mut self.0 {
            let seen = member.unseen.take().map_or(*now, |earlier| earlier.followed_by(now));
            if seen.interval + now.interval / 2.0 >= member.period || now.interval == 0.0 {
                member.last = Some(member.control.decide(&seen)?);
            } else {
                member.unseen = Some(seen);
            }
        }
        let waiting = Decision { replicas: now.replicas, reason: "a controller has yet to decide".into() };
        let decisions = self.0.iter().rev().map(|member| member.last.as_ref().unwrap_or(&waiting));
        Ok(decisions.max_by_key(|decision| decision.replicas).unwrap_or(&waiting).clone())
    }
}
