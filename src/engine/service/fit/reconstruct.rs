//! Takes the waiting out of each request, by following the replica that served it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::model::service::Served;

/// Logs round each time to a millisecond, and a request's end is the sum of several.
const ROUNDING: i64 = 3_000_000;
/// The share of requests that may contradict the model before it counts as wrong.
const MOST_CONTRADICTIONS: f64 = 0.005;

/// Two means differ if they are this many standard errors apart, and by this share.
const CLEARLY: (f64, f64) = (3.0, 0.03);
/// Fewer requests than this that waited show nothing.
const FEW_WAITS: f64 = 10.0;

#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    sum: f64,
    squares: f64,
}

impl Moments {
    fn add(&mut self, time: f64) {
        *self = Self { count: self.count + 1.0, sum: self.sum + time, squares: self.squares + time * time };
    }

    fn is_clearly_above(self, other: Self) -> bool {
        let mean = |own: Self| own.sum / own.count;
        let doubt = |own: Self| (own.squares / own.count - mean(own).powi(2)).max(0.0) / own.count;
        mean(self) - mean(other) > (CLEARLY.0 * (doubt(self) + doubt(other)).sqrt()).max(CLEARLY.1 * mean(self))
    }
}

#[derive(Default)]
pub struct Reconstruction {
    /// In seconds.
    pub times: Vec<f64>,
    /// The times of requests that found a worker free, then the times and the latencies of those that waited.
    prompt: Moments,
    waited: [Moments; 2],
    /// The requests that ended before a worker could have been free for them.
    pub contradictions: usize,
}

impl Reconstruction {
    pub fn is_consistent(&self) -> bool {
        self.contradictions as f64 <= MOST_CONTRADICTIONS * self.times.len() as f64
    }
}

/// The arrival and end of each request, in order of arrival, for each replica.
fn by_server(served: &[Served]) -> Vec<Vec<(i64, i64)>> {
    let mut servers: Vec<Vec<(i64, i64)>> = vec![];
    for request in served {
        let server = request.server.map_or(0, |server| server as usize + 1);
        servers.resize(servers.len().max(server + 1), vec![]);
        let micros = (f64::from(request.time) * 1e6).round() as i64;
        servers[server].push((request.arrived, request.arrived + micros * 1000));
    }
    // Of requests that came in the same instant, the one that ended first was first in line.
    servers.iter_mut().for_each(|requests| requests.sort());
    servers
}

/// A request starts when it arrives, or when the first of the workers is free.
fn first_come(requests: &[(i64, i64)], workers: u32, found: &mut Reconstruction) {
    let mut free_at = BinaryHeap::new();
    for &(arrived, ended) in requests {
        let free = if free_at.len() >= workers as usize { free_at.pop() } else { None };
        let started = free.map_or(arrived, |Reverse(free)| arrived.max(free));
        found.contradictions += usize::from(ended + ROUNDING < started);
        let time = (ended - started).max(0) as f64 / 1e9;
        found.times.push(time);
        if started > arrived + ROUNDING {
            found.waited[0].add(time);
            found.waited[1].add((ended - arrived) as f64 / 1e9);
        } else {
            found.prompt.add(time);
        }
        free_at.push(Reverse(ended.max(started)));
    }
}

/// A request is served at the speed that sharing leaves it, for as long as it is there.
fn sharing(requests: &[(i64, i64)], workers: u32, found: &mut Reconstruction) {
    let edges = requests.iter().enumerate().flat_map(|(index, own)| [(own.0, false, index), (own.1, true, index)]);
    let mut edges: Vec<(i64, bool, usize)> = edges.collect();
    edges.sort_unstable();
    let (mut served, mut present, mut since, mut at_arrival) = (0.0, 0.0f64, 0, vec![0.0; requests.len()]);
    for (time, is_end, index) in edges {
        if present > 0.0 {
            served += (time - since) as f64 / 1e9 * (f64::from(workers) / present).min(1.0);
        }
        since = time;
        present += if is_end { -1.0 } else { 1.0 };
        if is_end { found.times.push(served - at_arrival[index]) } else { at_arrival[index] = served }
    }
}

/// Needs exact times, and each request's replica unless there was only one.
pub fn reconstruct(served: &[Served], workers: u32, processor_sharing: bool) -> Reconstruction {
    let mut found = Reconstruction { times: Vec::with_capacity(served.len()), ..Reconstruction::default() };
    let follow = if processor_sharing { sharing } else { first_come };
    by_server(served).iter().for_each(|requests| follow(requests, workers, &mut found));
    found
}

/// What a log shows of the first-come-first-served workers of each replica.
pub struct Workers {
    pub count: u32,
    /// False if no replica was seen to be full, so that there may be any number more.
    pub is_certain: bool,
}

/// With too few workers, requests that were being served are taken to have waited, and so seem quicker than others.
pub fn workers(served: &[Served]) -> Workers {
    let (mut count, mut too_few, mut step) = (fewest_workers(served), 0, 1);
    let attempt = |count: u32| {
        let Reconstruction { prompt, waited: [times, latencies], .. } = reconstruct(served, count, false);
        let is_certain = latencies.count >= FEW_WAITS && latencies.is_clearly_above(prompt);
        (!prompt.is_clearly_above(times)).then_some(Workers { count, is_certain })
    };
    let mut found = loop {
        match attempt(count) {
            Some(found) => break found,
            None => (too_few, count, step) = (count, count + step, 2 * step),
        }
    };
    while too_few > 0 && found.count > too_few + 1 {
        let middle = too_few.midpoint(found.count);
        match attempt(middle) {
            Some(fewer) => found = fewer,
            None => too_few = middle,
        }
    }
    found
}

/// The fewest that explain how requests overtook each other.
fn fewest_workers(served: &[Served]) -> u32 {
    // A request that overtakes k others needs k + 1 workers.
    let mut overtaken: Vec<usize> = vec![];
    for requests in by_server(served) {
        let mut ends: Vec<i64> = vec![];
        for (arrived, ended) in requests {
            ends.drain(..ends.partition_point(|end| *end <= arrived));
            overtaken.push(ends.len() - ends.partition_point(|end| *end <= ended + ROUNDING));
            ends.insert(ends.partition_point(|end| *end <= ended), ended);
        }
    }
    overtaken.sort_unstable_by_key(|count| Reverse(*count));
    // A few may be slips of the clock or of the order in which connections were accepted.
    overtaken.get(overtaken.len() / 1000).map_or(1, |count| *count as u32 + 1)
}
