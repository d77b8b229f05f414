//! Workloads.

mod combine;
mod shapes;

use super::readers::Reader;
use super::{COUNT, Field, Function, Model, RATE, Record, TIME, Type, fields};
use crate::model::workload::{NANOS_PER_SECOND, Workload};

pub const FUNCTIONS: &[&Function] = &[
    &shapes::CONSTANT,
    &shapes::STEPS,
    &shapes::RAMP,
    &shapes::DAILY,
    &shapes::SPIKE,
    &shapes::USERS,
    &combine::SCALE,
    &combine::SLICE,
    &combine::CONCAT,
    &combine::REPEAT,
    &combine::SUM,
];
pub const READERS: &[Reader] = &[];

pub const WORKLOAD_TYPE: Type = Type::Thing(Workload::KIND);
const WORKLOAD: Field = Field::new("workload", WORKLOAD_TYPE, "The workload.");

/// The highest rate over a minute, or over a hundredth of a short workload.
fn peak_rate(workload: &Workload) -> f64 {
    const MOST_WINDOWS: u64 = 200_000;
    let seconds = (workload.duration / 100 / NANOS_PER_SECOND).clamp(1, 60);
    let window = (seconds * NANOS_PER_SECOND).max(workload.duration / MOST_WINDOWS).min(workload.duration);
    let rates =
        (0..workload.duration / window).map(|index| workload.rate_between(index * window, (index + 1) * window, 0.0));
    rates.fold(0.0, f64::max)
}

fields! {
    const FACTS, fn facts(workload: &Workload, open: bool) {
        duration: TIME => workload.seconds(), "How long it lasts.";
        requests: COUNT => open.then(|| workload.requests().round()), "The requests expected.";
        mean_rate: RATE => open.then(|| workload.requests() / workload.seconds()), "The mean rate.";
        peak_rate: RATE => open.then(|| peak_rate(workload)), "The rate of its busiest minute.";
    }
}

impl Model for Workload {
    const KIND: &'static str = "workload";

    fn facts(&self) -> Record {
        facts(self, self.crowds.is_empty())
    }
}
