//! Exact mean values by convolution, in a form that only ever adds positive terms.
//!
//! G is the product of the stations' generating functions F. A class's throughput is G(N − 1)/G(N), and a visit to a
//! station is stretched by H/G at the population that it finds, where H is G with that station's F replaced by F′.

mod lattice;
mod real;
mod recursion;

use statrs::function::factorial::ln_factorial;

use self::lattice::Lattice;
use self::real::{Real, Wide};
use super::queue::{Queue, can_queue, delay, visitors};
use super::{Method, Solution};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::network::{Network, Servers};
use crate::watch::Watch;

/// The most combinations of users, which bounds memory.
const MOST_STATES: f64 = 5e6;
const MOST_WORK: f64 = 1e12;
/// A multiply-add of [`Wide`] numbers, in those of doubles.
const WIDE_COST: f64 = 5.0;

fn states(population: &[u64]) -> f64 {
    population.iter().map(|users| (users + 1) as f64).product()
}

/// Whether doubles hold every term, which once scaled lies between 1/ΠNᵣ! and (number of classes)^N.
fn fits_doubles(population: &[u64]) -> bool {
    const LOG_RANGE: f64 = 600.0;
    population.iter().map(|users| ln_factorial(*users)).sum::<f64>() < LOG_RANGE
}

/// The only class with users, if there is one and no station has several servers to queue for.
fn simple_class(network: &Network, population: &[u64]) -> Option<usize> {
    let is_single = |station: usize| {
        network.stations[station].servers == Servers::Count(1) || !can_queue(network, station, population)
    };
    let mut classes = (0..population.len()).filter(|class| population[*class] > 0);
    classes.next().filter(|_| classes.next().is_none() && (0..network.stations.len()).all(is_single))
}

/// The sweeps over all combinations of users.
fn sweeps(network: &Network, population: &[u64]) -> f64 {
    let queues = (0..network.stations.len()).filter(|station| can_queue(network, *station, population));
    let terms = |station: usize| {
        let servers = u64::from(network.stations[station].servers.count().unwrap_or(1));
        servers.min(visitors(network, station, population) + 2) as f64
    };
    let (pools, singles): (Vec<f64>, Vec<f64>) = queues.map(terms).partition(|terms| *terms > 1.0);
    2.0 * singles.len() as f64 + pools.iter().sum::<f64>() * (2.0 + (pools.len().max(1) as f64).log2())
}

/// The multiply-adds that an exact answer takes; infinite where it would not fit in memory.
pub fn work(network: &Network, population: &[u64]) -> f64 {
    if states(population) > MOST_STATES {
        return f64::INFINITY;
    }
    let classes = population.iter().filter(|users| **users > 0).count() as f64;
    let each = if fits_doubles(population) || simple_class(network, population).is_some() { 1.0 } else { WIDE_COST };
    states(population) * (classes + 1.0) * each * sweeps(network, population)
}

pub fn solve(network: &Network, populations: &[&[u64]], watch: &Watch) -> Result<Vec<Solution>> {
    if populations.is_empty() {
        return Ok(vec![]);
    }
    let most = |class: usize| populations.iter().map(|population| population[class]).max().unwrap_or(0);
    let largest: Vec<u64> = (0..network.classes.len()).map(most).collect();
    if work(network, &largest) > MOST_WORK {
        let limit = if states(&largest) > MOST_STATES {
            format!("{MOST_STATES} combinations of users")
        } else {
            format!("{MOST_WORK:e} steps of arithmetic")
        };
        return Err(Diagnostic::error("this network is too large to solve exactly")
            .help(format!("it is over the limit of {limit}; leave `method` out to get the approximation")));
    }
    let queues = Queue::all(network, &largest);
    let mut solutions: Vec<Solution> =
        populations.iter().map(|own| Solution::without_waiting(network, own, Method::Exact)).collect();
    if let Some(class) = simple_class(network, &largest) {
        recursion::solve(network, &queues, class, &mut solutions, watch)?;
        return Ok(solutions);
    }
    let progress = watch.progress("solving exactly", sweeps(network, &largest) as u64);
    let (lattice, cycles) = (Lattice::new(&largest, &progress), lone_cycles(network, &queues));
    let mut convolution = Convolution { network, lattice, cycles, solutions };
    if fits_doubles(&largest) { convolution.run::<f64>(&queues) } else { convolution.run::<Wide>(&queues) }?;
    Ok(convolution.solutions)
}

struct Convolution<'a> {
    network: &'a Network,
    lattice: Lattice<'a>,
    /// The cycle time of each class with no other user about. Demands are counted in it, to keep terms near 1.
    cycles: Vec<f64>,
    solutions: Vec<Solution>,
}

fn lone_cycles(network: &Network, queues: &[Option<Queue>]) -> Vec<f64> {
    let cycles = network.classes.iter().map(|class| {
        let stretches = queues.iter().map(|queue| queue.as_ref().map_or(1.0, |queue| queue.stretch(0)));
        class.think() + class.demands.iter().zip(stretches).map(|(demand, stretch)| demand * stretch).sum::<f64>()
    });
    cycles.collect()
}

impl Convolution<'_> {
    fn weights(&self, station: usize) -> Vec<f64> {
        self.network.classes.iter().zip(&self.cycles).map(|(class, cycle)| class.demands[station] / cycle).collect()
    }

    fn run<T: Real>(&mut self, queues: &[Option<Queue>]) -> Result<()> {
        let delays = self.network.classes.iter().zip(&self.cycles).map(|(class, cycle)| delay(class, queues) / cycle);
        let mut denominators: Vec<T> = self.lattice.exponential(&delays.collect::<Vec<f64>>());
        let queues: Vec<(usize, &Queue)> =
            queues.iter().enumerate().filter_map(|(station, queue)| Some((station, queue.as_ref()?))).collect();
        for (station, queue) in &queues {
            self.lattice.divide(&mut denominators, &self.weights(*station), queue.slowness)?;
        }
        let (pools, singles): (Vec<_>, Vec<_>) = queues.into_iter().partition(|(_, queue)| queue.terms.len() > 1);
        let whole = self.with_numerators(denominators.clone(), &pools)?;
        for solution in &mut self.solutions {
            let place = self.lattice.place(&solution.population);
            for class in (0..self.cycles.len()).filter(|class| solution.population[*class] > 0) {
                let fewer = whole[place - self.lattice.stride(class)];
                solution.throughput[class] = fewer.over(whole[place]) / self.cycles[class];
            }
        }
        for (station, queue) in singles {
            self.stretch(station, queue, None, &whole)?;
        }
        self.stretch_pools(denominators, &pools, &whole)
    }

    fn with_numerators<T: Real>(&self, series: Vec<T>, pools: &[(usize, &Queue)]) -> Result<Vec<T>> {
        pools.iter().try_fold(series, |series, (station, queue)| {
            self.lattice.multiply(&series, &self.weights(*station), &queue.terms)
        })
    }

    /// `without` is G less the numerators of `pools`. Halving finds G less each one without ever subtracting.
    fn stretch_pools<T: Real>(&mut self, without: Vec<T>, pools: &[(usize, &Queue)], whole: &[T]) -> Result<()> {
        match *pools {
            [] => Ok(()),
            [(station, queue)] => {
                let idle = self.lattice.multiply(&without, &self.weights(station), &queue.terms[1..])?;
                self.stretch(station, queue, Some(&idle), whole)
            }
            _ => {
                let (first, second) = pools.split_at(pools.len() / 2);
                self.stretch_pools(self.with_numerators(without.clone(), second)?, first, whole)?;
                self.stretch_pools(self.with_numerators(without, first)?, second, whole)
            }
        }
    }

    /// Stretches the times at a station. Of the two parts of H, `idle` has the derivative of the numerator.
    fn stretch<T: Real>(&mut self, station: usize, queue: &Queue, idle: Option<&[T]>, whole: &[T]) -> Result<()> {
        let mut present = whole.to_vec();
        self.lattice.divide(&mut present, &self.weights(station), queue.slowness)?;
        for solution in &mut self.solutions {
            let place = self.lattice.place(&solution.population);
            for (class, times) in solution.residence.iter_mut().enumerate() {
                let found = if solution.population[class] > 0 { place - self.lattice.stride(class) } else { place };
                let idle = idle.map_or(0.0, |idle| idle[found].over(whole[found]));
                times[station] *= (present[found].over(whole[found]) * queue.slowness + idle).max(1.0);
            }
        }
        Ok(())
    }
}
