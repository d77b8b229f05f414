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

/// The terms of each station's numerator: one for a single server, and more for a pool.
fn numerators(network: &Network, population: &[u64]) -> Vec<u64> {
    let queues = (0..network.stations.len()).filter(|station| can_queue(network, *station, population));
    let terms = |station: usize| {
        let servers = u64::from(network.stations[station].servers.count().unwrap_or(1));
        servers.min(visitors(network, station, population) + 2)
    };
    queues.map(terms).collect()
}

/// How a pass goes through the combinations of users.
struct Route {
    /// The fewest users of each class for which numerators are multiplied in.
    origin: Vec<u64>,
    sweeps: f64,
    /// The terms that all the sweeps visit.
    terms: f64,
}

impl Route {
    fn everywhere(network: &Network, largest: &[u64]) -> Self {
        let (pools, singles): (Vec<u64>, Vec<u64>) =
            numerators(network, largest).into_iter().partition(|terms| *terms > 1);
        let halvings = (pools.len().max(1) as f64).log2();
        let sweeps = 2.0 * singles.len() as f64 + pools.iter().sum::<u64>() as f64 * (2.0 + halvings);
        Self { origin: vec![0; largest.len()], sweeps, terms: sweeps * states(largest) }
    }

    /// A numerator of c terms reaches back only c − 1 users, so answers for `smallest` to `largest` need the
    /// numerators in just that corner. In return, each station's own G needs all of them once more.
    fn shortest(network: &Network, smallest: &[u64], largest: &[u64]) -> Self {
        let (everywhere, numerators) = (Self::everywhere(network, largest), numerators(network, largest));
        let (stations, reach) = (numerators.len() as f64, numerators.iter().map(|terms| terms - 1).sum::<u64>());
        let origin: Vec<u64> = smallest.iter().map(|users| users.saturating_sub(reach + 1)).collect();
        let corner: Vec<u64> = largest.iter().zip(&origin).map(|(most, least)| most - least).collect();
        let near = everywhere.sweeps + stations * reach as f64;
        let terms = 3.0 * stations * states(largest) + near * states(&corner);
        if terms < everywhere.terms { Self { origin, sweeps: near + stations, terms } } else { everywhere }
    }

    /// In multiply-adds; infinite where it would not fit in memory.
    fn work(&self, network: &Network, largest: &[u64]) -> f64 {
        if states(largest) > MOST_STATES {
            return f64::INFINITY;
        }
        let classes = largest.iter().filter(|users| **users > 0).count() as f64;
        let each = if fits_doubles(largest) || simple_class(network, largest).is_some() { 1.0 } else { WIDE_COST };
        self.terms * (classes + 1.0) * each
    }
}

/// The multiply-adds that exact answers for a whole curve up to `population` take.
pub fn work(network: &Network, population: &[u64]) -> f64 {
    Route::everywhere(network, population).work(network, population)
}

/// Those that the answer for `population` alone takes.
pub fn work_for_one(network: &Network, population: &[u64]) -> f64 {
    Route::shortest(network, population, population).work(network, population)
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
    let least = |class: usize| populations.iter().map(|population| population[class]).min().unwrap_or(0);
    let route = Route::shortest(network, &(0..largest.len()).map(least).collect::<Vec<_>>(), &largest);
    let progress = watch.progress("solving exactly", route.sweeps as u64);
    let (pools, singles) = (queues.iter().enumerate())
        .filter_map(|(station, queue)| Some((station, queue.as_ref()?)))
        .partition(|(_, queue)| queue.terms.len() > 1);
    let convolution = Convolution {
        network,
        everywhere: Lattice::new(&vec![0; largest.len()], &largest, &progress),
        lattice: Lattice::new(&route.origin, &largest, &progress),
        cycles: lone_cycles(network, &queues),
        pools,
        singles,
    };
    if fits_doubles(&largest) {
        convolution.run::<f64>(&queues, &mut solutions)?;
    } else {
        convolution.run::<Wide>(&queues, &mut solutions)?;
    }
    Ok(solutions)
}

struct Convolution<'a> {
    network: &'a Network,
    everywhere: Lattice<'a>,
    /// Where numerators are multiplied in. If that is a corner, terms near its lower edges are wrong and never read.
    lattice: Lattice<'a>,
    /// The cycle time of each class with no other user about. Demands are counted in it, to keep terms near 1.
    cycles: Vec<f64>,
    pools: Vec<(usize, &'a Queue)>,
    singles: Vec<(usize, &'a Queue)>,
}

/// G.
struct Series<T> {
    whole: Vec<T>,
    /// Without the numerators and over all combinations of users, where `whole` is only a corner.
    denominators: Option<Vec<T>>,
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

    fn run<T: Real>(&self, queues: &[Option<Queue>], solutions: &mut [Solution]) -> Result<()> {
        let delays = self.network.classes.iter().zip(&self.cycles).map(|(class, cycle)| delay(class, queues) / cycle);
        let mut denominators: Vec<T> = self.everywhere.exponential(&delays.collect::<Vec<f64>>());
        for (station, queue) in self.singles.iter().chain(&self.pools) {
            self.everywhere.divide(&mut denominators, &self.weights(*station), queue.slowness)?;
        }
        let (near, denominators) = if self.lattice.is_corner() {
            (self.lattice.crop(&self.everywhere, &denominators), Some(denominators))
        } else {
            (denominators, None)
        };
        let series = Series { whole: self.with_numerators(near.clone(), &self.pools)?, denominators };
        for solution in solutions.iter_mut() {
            let place = self.lattice.place(&solution.population);
            for class in (0..self.cycles.len()).filter(|class| solution.population[*class] > 0) {
                let fewer = series.whole[place - self.lattice.stride(class)];
                solution.throughput[class] = fewer.over(series.whole[place]) / self.cycles[class];
            }
        }
        for (station, queue) in &self.singles {
            self.stretch(*station, queue, None, &series, solutions)?;
        }
        self.stretch_pools(near, &self.pools, &series, solutions)
    }

    fn with_numerators<T: Real>(&self, series: Vec<T>, pools: &[(usize, &Queue)]) -> Result<Vec<T>> {
        pools.iter().try_fold(series, |series, (station, queue)| {
            self.lattice.multiply(&series, &self.weights(*station), &queue.terms)
        })
    }

    /// `without` is G less the numerators of `pools`. Halving finds G less each one without ever subtracting.
    fn stretch_pools<T: Real>(
        &self,
        without: Vec<T>,
        pools: &[(usize, &Queue)],
        series: &Series<T>,
        solutions: &mut [Solution],
    ) -> Result<()> {
        match *pools {
            [] => Ok(()),
            [(station, queue)] => {
                let idle = self.lattice.multiply(&without, &self.weights(station), &queue.terms[1..])?;
                self.stretch(station, queue, Some(&idle), series, solutions)
            }
            _ => {
                let (first, second) = pools.split_at(pools.len() / 2);
                self.stretch_pools(self.with_numerators(without.clone(), second)?, first, series, solutions)?;
                self.stretch_pools(self.with_numerators(without, first)?, second, series, solutions)
            }
        }
    }

    /// Stretches the times at a station. Of the two parts of H, `idle` has the derivative of the numerator.
    fn stretch<T: Real>(
        &self,
        station: usize,
        queue: &Queue,
        idle: Option<&[T]>,
        series: &Series<T>,
        solutions: &mut [Solution],
    ) -> Result<()> {
        let whole = &series.whole;
        // A division reaches back to no users at all, so it cannot be done in a corner.
        let mut present = series.denominators.as_ref().unwrap_or(whole).clone();
        self.everywhere.divide(&mut present, &self.weights(station), queue.slowness)?;
        if series.denominators.is_some() {
            present = self.with_numerators(self.lattice.crop(&self.everywhere, &present), &self.pools)?;
        }
        for solution in solutions {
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
