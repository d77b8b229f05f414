//! What a controller sees.

/// The interval since the last observation. A figure is `None` where the source lacks it, and a latency is also
/// `None` when no request ended. Times are in seconds and rates per second. A retry counts as a request.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Observation {
    /// The end of the interval, counted from the start of the run.
    pub time: f64,
    pub interval: f64,
    /// The replicas asked for, those still starting included.
    pub replicas: u32,
    pub ready: u32,
    /// Requests that arrived.
    pub rate: Option<f64>,
    /// Requests that were answered.
    pub throughput: Option<f64>,
    /// Requests that timed out, were refused or were lost.
    pub failures: Option<f64>,
    /// The mean number of busy workers, over all replicas.
    pub busy: Option<f64>,
    /// The share of the serving replicas' workers that were busy.
    pub utilization: Option<f64>,
    /// The mean cores in use, over all serving replicas.
    pub cpu: Option<f64>,
    /// Requests waiting for a worker at the end of the interval.
    pub queue: Option<f64>,
    /// Requests waiting or being served at the end of the interval.
    pub in_flight: Option<f64>,
    /// The mean latency.
    pub latency: Option<f64>,
    pub p50: Option<f64>,
    pub p95: Option<f64>,
    pub p99: Option<f64>,
    /// The share of the requests that ended which were answered inside the SLO's time.
    pub within: Option<f64>,
}
