//! Autoscalers. The same controller runs in a simulation, over a recording and live.

mod aggregator;
mod fixed;
mod interface;
mod observation;
mod pid;

pub use aggregator::{Aggregator, Readings};
pub use fixed::Fixed;
pub use interface::{Control, Controller, Decision, Deployment, Overrides};
pub use observation::Observation;
pub use pid::{Gains, Metric, Pid};
