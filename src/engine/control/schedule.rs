//! Sizes set by the clock.

use super::{Control, Controller, Decision, Deployment, Observation, Overrides};
use crate::diagnostic::Result;
use crate::units::Quantity;

/// A size that is asked for between two times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    pub from: f64,
    /// Infinite for one that never ends.
    pub to: f64,
    pub replicas: u32,
}

/// Asks for the largest size of any slot that is open, and otherwise for the minimum.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub slots: Vec<Slot>,
    /// The time after which it repeats.
    pub every: Option<f64>,
    pub period: f64,
}

impl Schedule {
    fn open_at(&self, time: f64) -> Option<&Slot> {
        let time = self.every.map_or(time, |every| time % every);
        // A slot may run on into the next round, as one from 22h to 26h does.
        let times = [Some(time), self.every.map(|every| time + every)];
        let is_open = |slot: &&Slot| times.iter().flatten().any(|time| (slot.from..slot.to).contains(time));
        self.slots.iter().filter(is_open).max_by_key(|slot| slot.replicas)
    }
}

impl Controller for Schedule {
    fn period(&self) -> f64 {
        self.period
    }

    fn overrides(&self) -> Overrides {
        Overrides { start_replicas: self.open_at(0.0).map(|slot| slot.replicas), ..Overrides::default() }
    }

    fn start(&self, deployment: &Deployment) -> Result<Box<dyn Control>> {
        Ok(Box::new(Running { schedule: self.clone(), idle: deployment.min_replicas }))
    }
}

struct Running {
    schedule: Schedule,
    idle: u32,
}

impl Control for Running {
    fn decide(&mut self, now: &Observation) -> Result<Decision> {
        Ok(match self.schedule.open_at(now.time) {
            Some(&Slot { from, replicas, .. }) => Decision {
                replicas,
                reason: format!("the schedule asks for {replicas} from {}", Quantity::seconds(from)),
            },
            None => Decision { replicas: self.idle, reason: "nothing is scheduled".into() },
        })
    }
}
