//! Spark's scheduler: each task goes to the core that frees first.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::diagnostic::Result;
use crate::watch::Watch;

const TASKS_BETWEEN_CHECKS: usize = 1 << 16;

/// One stage as it would run on a given cluster.
#[derive(Clone, Debug)]
pub struct Load<'a> {
    pub after: Cow<'a, [usize]>,
    pub pause: f64,
    pub job: usize,
    pub pool: usize,
    pub warmup: f64,
    /// Whether its tasks go where earlier ones ran, because their data is cached there.
    pub local: bool,
    /// A task takes its entry here times `scale`, plus `extra`; so most sizes need no copy of the times.
    pub times: Cow<'a, [f64]>,
    pub scale: f64,
    pub extra: f64,
}

impl Load<'_> {
    /// A stage that is only its tasks.
    pub fn plain(times: Vec<f64>, after: Vec<usize>) -> Self {
        let (times, after) = (times.into(), after.into());
        Self { after, pause: 0.0, job: 0, pool: 0, warmup: 0.0, local: false, times, scale: 1.0, extra: 0.0 }
    }

    #[inline]
    fn time(&self, task: usize) -> f64 {
        (self.times[task] * self.scale + self.extra).max(0.0)
    }

    /// Each task's time without warm-up, in launch order.
    pub fn task_times(&self) -> impl ExactSizeIterator<Item = f64> {
        (0..self.times.len()).map(|task| self.time(task))
    }
}

/// The cores, as places for one task each.
#[derive(Clone, Debug)]
pub struct Slots<'a> {
    pub count: usize,
    pub per_executor: usize,
    /// When executors become ready; stretched over however many there are.
    pub arrivals: &'a [f64],
    /// What the first tasks of an executor wait for.
    pub boot: f64,
}

impl Slots<'_> {
    /// Slots that are all there from the start, and need no warming up.
    pub fn plain(count: usize) -> Self {
        Self { count, per_executor: count, arrivals: &[], boot: 0.0 }
    }
}

/// When a stage ran.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span {
    pub ready: f64,
    pub start: f64,
    pub end: f64,
    /// The time of its tasks, and the part of that spent warming up.
    pub busy: f64,
    pub warming: f64,
}

pub fn end_of(spans: &[Span]) -> f64 {
    spans.iter().map(|span| span.end).fold(0.0, f64::max)
}

/// The running tasks' ends, as a tournament tree, which finds the earliest without a branch to mispredict.
struct Ends(Vec<u128>);

impl Ends {
    const IDLE: f64 = f64::INFINITY;

    fn new(slots: usize) -> Self {
        Self(vec![Self::key(Self::IDLE, 0); 2 * slots])
    }

    /// The bits of a non-negative number sort as the number does. Ties go to the lower slot.
    fn key(time: f64, slot: usize) -> u128 {
        u128::from(time.to_bits()) << 64 | slot as u128
    }

    #[inline]
    fn set(&mut self, slot: usize, time: f64) {
        let (mut node, mut key) = (self.0.len() / 2 + slot, Self::key(time, slot));
        while node > 1 {
            self.0[node] = key;
            key = key.min(self.0[node ^ 1]);
            node /= 2;
        }
        self.0[1] = key;
    }

    #[inline]
    fn first(&self) -> (f64, usize) {
        (f64::from_bits((self.0[1] >> 64) as u64), self.0[1] as u64 as usize)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Stage(usize),
    Executor(usize),
}

#[derive(Clone, Default)]
struct Pool {
    running: usize,
    /// Stages with tasks to launch, by their job's rank and then their own place.
    ready: BinaryHeap<Reverse<(usize, usize)>>,
}

#[derive(Clone, Default)]
struct Progress {
    parents: usize,
    launched: usize,
    running: usize,
    /// For each executor, the stage that the entry is about and when it is warm there. Reused by later stages.
    warm: Vec<(usize, f64)>,
}

struct Scheduler<'a> {
    loads: &'a [Load<'a>],
    boot: f64,
    spans: Vec<Span>,
    progress: Vec<Progress>,
    /// Pairs of a stage and one that waits for it, sorted.
    edges: Vec<(usize, usize)>,
    timers: BinaryHeap<Reverse<(u64, Timer)>>,
    pools: Vec<Pool>,
    ranks: Vec<Option<usize>>,
    jobs_started: usize,
    ends: Ends,
    /// Each slot's executor and current stage.
    slots: Vec<(usize, usize)>,
    /// The slot that has been idle longest is first.
    free: VecDeque<usize>,
    booted: Vec<Option<f64>>,
    per_executor: usize,
    /// The executors that have run nothing, and how nearly it is the turn of one of them.
    unused: usize,
    turn: f64,
    spare: Vec<Vec<(usize, f64)>>,
}

/// Runs the stages, and tells when each began and ended.
pub fn replay(loads: &[Load], slots: &Slots, watch: &Watch) -> Result<Vec<Span>> {
    let tasks: usize = loads.iter().map(|load| load.times.len()).sum();
    let (count, per_executor) = (slots.count.max(1), slots.per_executor.max(1));
    // More executors than tasks change nothing.
    let all_executors = count.div_ceil(per_executor);
    let executors = all_executors.min(tasks.max(1));
    let per_executor = per_executor.min(tasks.max(1));
    let count = count.min(executors * per_executor);
    let slots_of = |executor: usize| executor * per_executor..count.min((executor + 1) * per_executor);

    let mut scheduler = Scheduler::new(loads, slots.boot, count, per_executor);
    let arrival = |executor: usize| slots.arrivals.get(executor * slots.arrivals.len() / all_executors).copied();
    let early = (0..executors).take_while(|executor| arrival(*executor).is_none_or(|time| time <= 0.0)).count();
    // Spark deals tasks round the executors that it has, and fills a late one as it registers.
    for place in 0..per_executor {
        scheduler.free.extend((0..early).filter_map(|executor| slots_of(executor).nth(place)));
    }
    for executor in early..executors {
        scheduler.set_timer(arrival(executor).unwrap_or(0.0), Timer::Executor(executor));
    }

    for step in 0usize.. {
        if step % TASKS_BETWEEN_CHECKS == 0 {
            watch.check()?;
        }
        let timer = scheduler.timers.peek().map_or(Ends::IDLE, |next| f64::from_bits(next.0.0));
        let (end, slot) = scheduler.ends.first();
        if end < timer && scheduler.goes_on(slot) {
            scheduler.start_task(scheduler.slots[slot].1, slot, end);
            continue;
        }
        let now = end.min(timer);
        if !now.is_finite() {
            break;
        }
        while let (end, slot) = scheduler.ends.first()
            && end <= now
        {
            scheduler.end_task(slot, now);
        }
        while let Some(&Reverse((time, timer))) = scheduler.timers.peek()
            && f64::from_bits(time) <= now
        {
            scheduler.timers.pop();
            match timer {
                Timer::Stage(stage) => scheduler.submit(stage, now),
                Timer::Executor(executor) => scheduler.free.extend(slots_of(executor)),
            }
        }
        scheduler.dispatch(now);
    }
    Ok(scheduler.spans)
}

impl<'a> Scheduler<'a> {
    fn new(loads: &'a [Load<'a>], boot: f64, slots: usize, per_executor: usize) -> Self {
        let edges = loads.iter().enumerate().flat_map(|(child, load)| load.after.iter().map(move |own| (*own, child)));
        let how_many = |of: fn(&Load) -> usize| loads.iter().map(of).max().map_or(0, |last| last + 1);
        let mut scheduler = Self {
            loads,
            boot,
            spans: vec![Span::default(); loads.len()],
            progress: loads.iter().map(|load| Progress { parents: load.after.len(), ..Progress::default() }).collect(),
            edges: edges.collect(),
            timers: BinaryHeap::new(),
            pools: vec![Pool::default(); how_many(|load| load.pool)],
            ranks: vec![None; how_many(|load| load.job)],
            jobs_started: 0,
            ends: Ends::new(slots),
            slots: (0..slots).map(|slot| (slot / per_executor, 0)).collect(),
            free: VecDeque::with_capacity(slots),
            booted: vec![None; slots.div_ceil(per_executor)],
            per_executor,
            unused: slots.div_ceil(per_executor),
            turn: 0.5,
            spare: vec![],
        };
        scheduler.edges.sort_unstable();
        for (stage, load) in loads.iter().enumerate().filter(|(_, load)| load.after.is_empty()) {
            scheduler.set_timer(load.pause, Timer::Stage(stage));
        }
        scheduler
    }

    fn set_timer(&mut self, time: f64, timer: Timer) {
        self.timers.push(Reverse(((time + 0.0).to_bits(), timer)));
    }

    /// Whether a slot simply takes the next task of the stage that it has, which is by far the commonest step.
    #[inline]
    fn goes_on(&self, slot: usize) -> bool {
        let stage = self.slots[slot].1;
        matches!(&self.pools[..], [pool] if pool.ready.peek().is_some_and(|first| first.0.1 == stage))
            && self.progress[stage].launched + 1 < self.loads[stage].times.len()
    }

    fn submit(&mut self, stage: usize, now: f64) {
        let load = &self.loads[stage];
        self.spans[stage] = Span { ready: now, start: now, ..Span::default() };
        if load.times.is_empty() {
            return self.complete(stage, now);
        }
        self.jobs_started += 1;
        let rank = *self.ranks[load.job].get_or_insert(self.jobs_started);
        self.pools[load.pool].ready.push(Reverse((rank, stage)));
    }

    fn dispatch(&mut self, now: f64) {
        while !self.free.is_empty() {
            let waiting = self.pools.iter_mut().filter_map(|pool| Some((pool.ready.peek()?.0, pool)));
            let Some(((_, stage), pool)) = waiting.min_by_key(|(first, pool)| (pool.running, *first)) else { return };
            let (load, progress) = (&self.loads[stage], &mut self.progress[stage]);
            // Spark offers executors in random order, so an unused one gets a task in proportion to its cores.
            let unused = (self.unused * self.per_executor) as f64 / self.free.len() as f64;
            self.turn += if load.local {
                0.0
            } else if self.unused == 0 {
                1.0
            } else {
                unused.min(1.0)
            };
            let spread = self.turn >= 1.0;
            self.turn -= f64::from(u8::from(spread));
            let Some(slot) = (if spread { self.free.pop_front() } else { self.free.pop_back() }) else { return };
            if progress.launched == 0 {
                self.spans[stage].start = now;
                progress.warm = self.spare.pop().unwrap_or_else(|| vec![(usize::MAX, 0.0); self.booted.len()]);
            }
            if progress.launched + 1 == load.times.len() {
                pool.ready.pop();
            }
            pool.running += 1;
            progress.running += 1;
            self.slots[slot].1 = stage;
            self.start_task(stage, slot, now);
        }
    }

    #[inline]
    fn start_task(&mut self, stage: usize, slot: usize, now: f64) {
        let (load, progress, executor) = (&self.loads[stage], &mut self.progress[stage], self.slots[slot].0);
        let warm = &mut progress.warm[executor];
        if warm.0 != stage {
            self.unused -= usize::from(self.booted[executor].is_none());
            *warm = (stage, self.booted[executor].get_or_insert(now + self.boot).max(now) + load.warmup);
        }
        let (begins, time) = (warm.1.max(now), load.time(progress.launched));
        progress.launched += 1;
        self.spans[stage].warming += begins - now;
        self.spans[stage].busy += begins - now + time;
        self.ends.set(slot, begins + time);
    }

    fn end_task(&mut self, slot: usize, now: f64) {
        let stage = self.slots[slot].1;
        let (load, progress) = (&self.loads[stage], &mut self.progress[stage]);
        self.ends.set(slot, Ends::IDLE);
        self.free.push_back(slot);
        self.pools[load.pool].running -= 1;
        progress.running -= 1;
        if progress.running == 0 && progress.launched == load.times.len() {
            self.spare.push(std::mem::take(&mut progress.warm));
            self.complete(stage, now);
        }
    }

    fn complete(&mut self, stage: usize, now: f64) {
        self.spans[stage].end = now;
        let mut edge = self.edges.partition_point(|(parent, _)| *parent < stage);
        while let Some(&(_, child)) = self.edges.get(edge).filter(|(parent, _)| *parent == stage) {
            self.progress[child].parents -= 1;
            if self.progress[child].parents == 0 {
                self.set_timer(now + self.loads[child].pause, Timer::Stage(child));
            }
            edge += 1;
        }
    }
}

#[cfg(test)]
mod tests;
