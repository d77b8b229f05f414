//! Request-level simulation of a service under a workload and a controller.

mod arrivals;
mod balancer;
mod direct;
mod events;
pub mod fit;
mod fleet;
mod gauge;
mod histogram;
mod jobs;
mod nodes;
mod outcome;
mod requests;
mod scaling;
mod scorecard;
mod sharing;
mod simulation;
pub mod sizing;
mod smoothing;
mod tally;
#[cfg(test)]
mod tests;
mod tier;
mod timeline;
mod workers;

pub use arrivals::Arrivals;
pub use events::EventQueue;
pub use histogram::Histogram;
pub use outcome::{Change, Outcome, TierOutcome};
pub use scorecard::{Scorecard, Summary};
pub use sharing::SharedServer;
pub use simulation::{MOST_IN_FLIGHT, simulate};
pub use tally::Tally;
pub use timeline::Moment;

/// The separate random streams of one seed.
#[derive(Clone, Copy)]
enum Stream {
    Work = 1,
    Keys,
    Routing,
    Startup,
    Thinking,
    /// The first of many: one for each lane of the workload.
    Arrivals,
}
