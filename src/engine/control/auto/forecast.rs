//! The rate one start-up ahead, and how wrong such forecasts have been.

use std::collections::VecDeque;

use nalgebra::{SMatrix, SVector};

use super::knob;

/// The memories of the moving averages that the forecast is a blend of, in horizons.
const MEMORIES: [f64; 7] = [0.1, 0.25, 0.6, 1.5, 5.0, 15.0, 50.0];
/// The average that stands for the forecast until something has been learnt.
const BASE: usize = 2;
const SIZE: usize = MEMORIES.len();
const BINS: usize = 56;
const BIN_WIDTH: f64 = 0.25;
const LOWEST_ERROR: f64 = -3.0;

type Vector = SVector<f64, SIZE>;

/// A forecast that waits for its outcome.
struct Pending {
    time: f64,
    base: f64,
    features: Vector,
    predicted: f64,
    spread: f64,
}

/// It works on square roots of rates, on which chance variation is the same at any level.
pub(super) struct Forecast {
    startup: f64,
    /// The seconds after the start-up that the forecast rate is the mean of.
    span: f64,
    averages: [f64; SIZE],
    seconds: f64,
    /// The time of each recent observation, with the requests up to then.
    counts: VecDeque<(f64, f64)>,
    pending: VecDeque<Pending>,
    /// The normal equations of the blend.
    products: SMatrix<f64, SIZE, SIZE>,
    moments: Vector,
    weights: Vector,
    /// The mean size of recent errors, and of those over a longer time, with the seconds that they rest on.
    errors: [f64; 2],
    judged: f64,
    /// How often each size of error has been seen, counted in spreads.
    seen: [f64; BINS],
    predicted: f64,
}

fn bin_middle(bin: usize) -> f64 {
    LOWEST_ERROR + BIN_WIDTH * bin as f64
}

impl Forecast {
    pub fn new(startup: f64, period: f64) -> Self {
        Self {
            startup: startup * knob("ahead", 1.0),
            span: (startup * knob("span", 0.6)).max(15.0).max(period),
            averages: [0.0; SIZE],
            seconds: 0.0,
            counts: VecDeque::new(),
            pending: VecDeque::new(),
            products: SMatrix::zeros(),
            moments: Vector::zeros(),
            weights: Vector::zeros(),
            errors: [0.0; 2],
            judged: 0.0,
            seen: [0.0; BINS],
            predicted: 0.0,
        }
    }

    fn horizon(&self) -> f64 {
        self.startup + self.span
    }

    /// The usual size of an error. Until some have been seen, it is taken to be a tenth of the rate.
    fn spread(&self) -> f64 {
        let chance = 0.5 / self.span.sqrt();
        let doubt = self.horizon() / (self.horizon() + self.judged);
        let share = knob("fast", 0.5);
        let measured = 1.25 * (share * self.errors[0] + (1.0 - share) * self.errors[1]);
        (doubt * 0.05 * self.predicted + (1.0 - doubt) * measured).max(chance)
    }

    pub fn observe(&mut self, time: f64, interval: f64, rate: f64) {
        self.seconds += interval;
        let horizon = self.horizon();
        for (average, memory) in self.averages.iter_mut().zip(MEMORIES) {
            *average += (rate - *average) * (-(-interval / (memory * horizon)).exp_m1()).max(interval / self.seconds);
        }
        let total = self.counts.back().map_or(0.0, |(_, total)| *total) + rate * interval;
        self.counts.push_back((time, total));
        while self.counts.get(1).is_some_and(|(then, _)| *then <= time - self.span) {
            self.counts.pop_front();
        }
        let (since, before) = self.counts[0];
        let outcome = if time > since { (total - before) / (time - since) } else { rate };
        while let Some(due) = self.pending.pop_front_if(|made| made.time + horizon <= time) {
            self.learn(&due, outcome.max(0.0).sqrt(), interval);
        }

        let base = self.averages[BASE].sqrt();
        let features = Vector::from(self.averages.map(|average| average.sqrt() - base));
        // The blend was learnt on everyday changes, and must not carry a surge far past anything seen.
        let (least, most) = (base + features.min(), base + features.max());
        let reach = 0.25 * (most - least).min(most);
        self.predicted = (base + self.weights.dot(&features)).clamp(least - reach, most + reach).max(0.0);
        self.pending.push_back(Pending { time, base, features, predicted: self.predicted, spread: self.spread() });
    }

    fn learn(&mut self, made: &Pending, outcome: f64, interval: f64) {
        let horizons = interval / self.horizon();
        let error = (outcome - made.predicted) / made.spread;
        self.judged += interval;
        let size = error.abs().min(knob("clip", 5.0)) * made.spread;
        for (mean, memory) in self.errors.iter_mut().zip([knob("m0", 10.0), knob("m1", 100.0)]) {
            *mean += (size - *mean) * (horizons / memory).max(interval / self.judged).min(1.0);
        }
        let kept = (-horizons / knob("memory", 1000.0)).exp();
        self.seen.iter_mut().for_each(|seen| *seen *= kept);
        self.seen[(((error - LOWEST_ERROR) / BIN_WIDTH).round().max(0.0) as usize).min(BINS - 1)] += horizons;

        // Surprises, and the steps that follow them, count for no more than an ordinary change.
        let oddity = (error.abs() / 3.0).max(made.features.amax() / made.spread / 5.0).max(1.0);
        let weight = horizons / (made.spread * oddity).powi(2);
        self.products = self.products * kept + made.features * made.features.transpose() * weight;
        self.moments = self.moments * kept + made.features * ((outcome - made.base) * weight);
        if (self.judged / self.horizon()).fract() < horizons {
            let steadied = self.products + SMatrix::identity() * knob("ridge", 3.0);
            self.weights = steadied.cholesky().map_or(self.weights, |factors| factors.solve(&self.moments));
        }
    }

    /// The rate now.
    pub fn present(&self) -> f64 {
        self.averages[knob("now", 0.0) as usize]
    }

    pub fn expected(&self) -> f64 {
        self.predicted.powi(2)
    }

    /// The rates that may come, highest first, each with its chance.
    pub fn outcomes(&self) -> [(f64, f64); BINS] {
        // Student's t with 4 degrees of freedom stands in for the errors that have not been seen yet.
        let prior = knob("prior", 50.0);
        let assumed = |error: f64| {
            let base = 1.0 + error * error / 2.5;
            prior * BIN_WIDTH * 0.474 / (base * base * base.sqrt())
        };
        let (spread, total) = (self.spread(), prior + self.seen.iter().sum::<f64>());
        std::array::from_fn(|place| {
            let bin = BINS - 1 - place;
            let rate = (self.predicted + spread * bin_middle(bin)).max(0.0).powi(2);
            (rate, (self.seen[bin] + assumed(bin_middle(bin))) / total)
        })
    }
}
