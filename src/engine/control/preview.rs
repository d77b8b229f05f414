//! A controller's decisions over recorded observations.

use std::collections::VecDeque;

use super::{Controller, Decision, Deployment, Observation};
use crate::diagnostic::Result;
use crate::watch::Watch;

/// What the controller was shown, and what it decided.
#[derive(Clone, Debug)]
pub struct Previewed {
    pub observation: Observation,
    pub decision: Decision,
}

/// One decision for each observation. With `closed_loop`, the recorded load meets the replicas that the controller
/// itself has asked for.
pub fn preview(
    controller: &dyn Controller,
    deployment: &Deployment,
    observations: &[Observation],
    closed_loop: bool,
    watch: &Watch,
) -> Result<Vec<Previewed>> {
    let mut control = controller.start(deployment)?;
    let mut fleet = observations.first().filter(|_| closed_loop).map(|first| {
        let ready = first.replicas.clamp(deployment.min_replicas, deployment.max_replicas);
        Fleet { ready, wanted: ready, starting: VecDeque::new() }
    });
    let decide = |recorded: &Observation| {
        watch.check()?;
        let observation = fleet.as_mut().map_or(*recorded, |fleet| fleet.facing(recorded));
        let decision = control.decide(&observation)?;
        // A workload that someone has scaled to zero is not brought back by the limits alone.
        let stopped = observation.replicas == 0 && decision.replicas == 0;
        let decision = if stopped { decision } else { deployment.limit(decision) };
        fleet.iter_mut().for_each(|fleet| fleet.resize(decision.replicas, recorded.time + deployment.startup));
        Ok(Previewed { observation, decision })
    };
    observations.iter().map(decide).collect()
}

struct Fleet {
    wanted: u32,
    ready: u32,
    /// When each batch will be ready, and its size.
    starting: VecDeque<(f64, u32)>,
}

impl Fleet {
    fn facing(&mut self, recorded: &Observation) -> Observation {
        while let Some((_, count)) = self.starting.pop_front_if(|(due, _)| *due <= recorded.time) {
            self.ready += count;
        }
        let spread = f64::from(recorded.ready) / f64::from(self.ready.max(1));
        let utilization = recorded.utilization.filter(|_| recorded.ready > 0).map(|share| (share * spread).min(1.0));
        Observation { replicas: self.wanted, ready: self.ready, utilization, ..*recorded }
    }

    fn resize(&mut self, wanted: u32, ready_at: f64) {
        if wanted > self.wanted {
            self.starting.push_back((ready_at, wanted - self.wanted));
        }
        self.wanted = wanted;
        self.ready = self.ready.min(wanted);
        let mut room = wanted - self.ready;
        self.starting.retain_mut(|(_, count)| {
            *count = room.min(*count);
            room -= *count;
            *count > 0
        });
    }
}
