//! How each kind of stage responds to more cores and more data.

use indexmap::IndexMap;

use super::knob;
use crate::engine::batch::layout::Target;
use crate::model::app::{Run, Split, Stage, Trace};

/// A task that only moves data slows down as the number of such tasks to this power: doubling them adds a quarter.
const CONTENTION_OF_PURE_IO: f64 = 0.3;
/// Bytes a second for one task, to tell how much of its time went on moving data. Reading input is sequential;
/// shuffled and written bytes cross the network and land on disks that other tasks are using.
const INPUT_RATE: f64 = 200e6;
const EXCHANGE_RATE: f64 = 20e6;
/// How far a stage's exponent may be from that estimate, and how much its work varies between like runs. Their
/// ratio sets how soon measurements outweigh the estimate.
const CONTENTION_DOUBT: f64 = 0.15;
const WORK_NOISE: f64 = 0.07;
/// Inputs within this ratio count as one size.
const SAME_DATA: f64 = 1.25;

/// The stages of one shape in one run.
#[derive(Clone, Copy, Default)]
struct Sample {
    data: f64,
    slots: f64,
    stages: f64,
    tasks: f64,
    work: f64,
    /// Sums weighted by work: of the logarithm of tasks running at once, and of the estimated exponent.
    crowd: f64,
    contention: f64,
}

impl Sample {
    fn crowd(&self) -> f64 {
        self.crowd / self.work
    }

    fn work_per_stage(&self) -> f64 {
        self.work / self.stages
    }
}

fn estimated_contention(trace: &Trace, cached: bool) -> f64 {
    let (traffic, work) = (trace.traffic, trace.work().max(f64::MIN_POSITIVE));
    let exchanged = traffic.shuffle_read + traffic.shuffle_written * knob("SW", 1.0) + traffic.output + traffic.spilled;
    // Reading a cached block is logged as input, but moves nothing.
    let input = if cached { 0.0 } else { traffic.input };
    let moving = traffic.blocked + input / knob("IR", INPUT_RATE) + exchanged / knob("ER", EXCHANGE_RATE);
    knob("G0", 0.0) + knob("G", CONTENTION_OF_PURE_IO) * (moving.min(work - traffic.cpu) / work).max(0.0)
}

/// The work that depends on the data and on other tasks.
fn variable_work(stage: &Stage) -> f64 {
    (stage.tasks.work() - stage.overhead * stage.tasks.count() as f64).max(0.0)
}

/// Pairs of samples with the same amount of data.
fn like_pairs(samples: &[Sample]) -> impl Iterator<Item = (&Sample, &Sample)> {
    let pairs = samples.iter().enumerate().flat_map(|(at, one)| samples[..at].iter().map(move |other| (one, other)));
    pairs.filter(|(one, other)| (one.data / other.data).ln().abs() < SAME_DATA.ln())
}

/// What to add to the estimated exponent: a ridge regression of work on crowding.
fn contention_shift(samples: &[Sample]) -> f64 {
    let (mut covariance, mut variance) = (0.0, 0.0);
    for (one, other) in like_pairs(samples) {
        let crowding = one.crowd() - other.crowd();
        let slowdown = (one.work_per_stage() / one.data * other.data / other.work_per_stage()).ln();
        let estimated = (one.contention / one.work + other.contention / other.work) / 2.0;
        covariance += crowding * (slowdown - estimated * crowding);
        variance += crowding * crowding;
    }
    covariance / (variance + samples.len() as f64 * (knob("WN", WORK_NOISE) / CONTENTION_DOUBT).powi(2))
}

/// The fixed work and the work per unit of data, by least squares, if the samples differ enough in data.
fn growth_line(samples: &[Sample], contention: f64) -> Option<(f64, f64)> {
    let data = || samples.iter().map(|sample| sample.data);
    if data().fold(0.0, f64::max) < SAME_DATA * data().fold(f64::INFINITY, f64::min) {
        return None;
    }
    let alone = |sample: &Sample| sample.work_per_stage() / (contention * sample.crowd()).exp();
    let count = samples.len() as f64;
    let (mean_data, mean_work) = (data().sum::<f64>() / count, samples.iter().map(alone).sum::<f64>() / count);
    let covariance: f64 = samples.iter().map(|sample| (sample.data - mean_data) * alone(sample)).sum();
    let slope = (covariance / data().map(|data| (data - mean_data).powi(2)).sum::<f64>()).max(0.0);
    Some(((mean_work - slope * mean_data).max(0.0), slope))
}

/// What runs on different clusters show of the task count, where they agree.
fn shown_split(samples: &[Sample]) -> Option<Split> {
    let mut verdicts = like_pairs(samples).filter(|(one, other)| one.slots != other.slots).map(|(one, other)| {
        let more_tasks = one.tasks / one.stages * other.stages / other.tasks;
        let follows = (more_tasks * other.slots / one.slots - 1.0).abs() < 0.01;
        if follows { Some(Split::Cores) } else { (more_tasks == 1.0).then_some(Split::Fixed) }
    });
    let first = verdicts.next()?;
    first.filter(|_| verdicts.all(|verdict| verdict == first))
}

/// Sets each stage's contention, and corrects its growth and split where the runs show them.
pub(super) fn fit(runs: &mut [Run]) {
    let mut shapes: IndexMap<u64, Vec<Sample>> = IndexMap::new();
    for run in runs.iter_mut() {
        let (data, slots) = (run.data, run.slots().unwrap_or(1) as f64);
        let mut own: IndexMap<u64, Sample> = IndexMap::new();
        for stage in &mut run.stages {
            let Some(trace) = &stage.trace else { continue };
            stage.contention = estimated_contention(trace, stage.rebuild.is_some());
            let (work, tasks) = (variable_work(stage), stage.tasks.count() as f64);
            let sample = own.entry(trace.shape).or_insert(Sample { data, slots, ..Sample::default() });
            sample.stages += 1.0;
            sample.tasks += tasks;
            sample.work += work;
            sample.crowd += work * tasks.clamp(1.0, slots).ln();
            sample.contention += work * stage.contention;
        }
        // Rebuilding evicted blocks would pass for an effect of the cores or the data.
        if Target::of(run).is_none_or(|target| target.evicted(run) == 0.0) {
            for (shape, sample) in own.into_iter().filter(|(_, sample)| sample.work > 0.0) {
                shapes.entry(shape).or_default().push(sample);
            }
        }
    }
    let fitted = |samples: &[Sample]| {
        let shift = contention_shift(samples);
        let estimated = samples.iter().map(|one| one.contention / one.work).sum::<f64>() / samples.len() as f64;
        (shift, growth_line(samples, (estimated + shift).clamp(0.0, 1.0)), shown_split(samples))
    };
    let fits: IndexMap<u64, _> = shapes.iter().map(|(shape, samples)| (*shape, fitted(samples))).collect();
    for run in runs {
        for stage in &mut run.stages {
            let Some((shift, line, split)) = stage.trace.as_ref().and_then(|trace| fits.get(&trace.shape)) else {
                continue;
            };
            stage.contention = (stage.contention + shift).clamp(0.0, 1.0);
            if let Some((fixed, slope)) = line {
                stage.growth = slope * run.data / (fixed + slope * run.data);
            }
            // The other splits come from Spark's own rules, and already say when they follow the cores.
            match (stage.split, split) {
                (Split::Fixed | Split::Cores, Some(shown)) => stage.split = *shown,
                (Split::Blocks { .. }, Some(Split::Cores)) => stage.split = Split::Cores,
                _ => {}
            }
        }
    }
}
