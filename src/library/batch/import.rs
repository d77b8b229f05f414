//! Writes the app in some event logs as a plan that needs no logs.

use std::path::PathBuf;
use std::sync::Arc;

use super::spark;
use crate::diagnostic::{Diagnostic, Result, counted};
use crate::engine::batch::condense::{Condensed, condense};
use crate::engine::batch::layout::Target;
use crate::engine::batch::predict::{Method, predict};
use crate::ingest::spark::Cut;
use crate::library::{Context, Record, Thing, Value};
use crate::model::app::{App, MOST_CORES, Measurement, Run, Split, Stage};
use crate::units::Quantity;

/// How many task times to keep for the busiest stage: the first of these that is close enough.
const DETAILS: [usize; 3] = [12, 48, 192];
const CLOSE_ENOUGH: f64 = 0.025;
/// The multiples of the measured cores at which the plan is compared with the logs.
const TRIED: [f64; 9] = [0.125, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 4.0, 8.0];
const MOST_ARRIVALS: usize = 8;

type Fields = Vec<(&'static str, Value)>;

fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// To the millisecond and to four digits.
fn time(seconds: f64) -> Value {
    Quantity::seconds(rounded((seconds * 1e3).round() / 1e3, 4)).into()
}

fn bytes(bytes: f64) -> Value {
    Quantity::bytes(rounded(bytes, 4)).into()
}

fn share(share: f64) -> Value {
    Quantity::share(rounded(share, 3)).into()
}

fn record(fields: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    fields.into_iter().filter(|(_, value)| !matches!(value, Value::Nothing)).collect::<Record>().into()
}

/// The fields that say something.
fn given(fields: impl IntoIterator<Item = (&'static str, Value)>) -> Fields {
    let says = |(name, value): &(&str, Value)| match value {
        Value::Quantity(number) => number.value != 0.0 || ["tasks", "time", "growth", "rebuild"].contains(name),
        Value::List(items) => !items.is_empty(),
        Value::Bool(flag) => *flag,
        other => !matches!(other, Value::Nothing),
    };
    fields.into_iter().filter(says).collect()
}

/// `3 save at Job.scala:20` becomes `save_3`.
fn name(stage: &Stage) -> String {
    let mut words = stage.name.split(' ');
    let id = words.next().unwrap_or_default().replace('.', "_");
    let action = words.next().filter(|word| word.chars().all(|letter| letter.is_ascii_alphabetic()));
    format!("{}_{id}", action.unwrap_or("stage"))
}

fn split(split: Split) -> Value {
    match split {
        Split::Fixed => Value::Nothing,
        Split::Cores => "cores".into(),
        Split::Blocks { fill: 1.0 } => "data".into(),
        Split::Blocks { fill } => record([("fill", share(fill))]),
        Split::Sized { bytes: all, smallest, largest, most } => {
            let exact = |size| Quantity::bytes(size).into();
            record([
                ("bytes", bytes(all)),
                ("smallest", exact(smallest)),
                ("largest", exact(largest)),
                ("most", most.into()),
            ])
        }
    }
}

fn stage(run: &Run, stage: &Stage, most_times: usize, concurrent: bool) -> Fields {
    let Condensed { times, stragglers } = condense(&stage.tasks, most_times);
    let straggler = |(task, own): (usize, f64)| record([("task", task.into()), ("time", time(own))]);
    let pools = run.stages.iter().any(|other| other.pool > 0);
    given([
        ("name", name(stage).into()),
        ("after", Value::list(stage.after.iter().map(|parent| name(&run.stages[*parent])))),
        ("tasks", stage.tasks.count().into()),
        ("time", if times.len() > 1 { Value::list(times.into_iter().map(time)) } else { time(times.iter().sum()) }),
        ("stragglers", Value::list(stragglers.into_iter().map(straggler))),
        ("pause", time(stage.pause)),
        ("warmup", time(stage.warmup)),
        ("overhead", time(stage.overhead)),
        ("contention", ((stage.contention * 1e3).round() / 1e3).into()),
        ("growth", if stage.growth < 1.0 { share(stage.growth) } else { Value::Nothing }),
        ("split", split(stage.split)),
        ("rebuild", stage.rebuild.map(time).into()),
        ("job", concurrent.then_some(stage.job).into()),
        ("pool", pools.then(|| format!("pool {}", stage.pool)).into()),
    ])
}

/// Whether stages of different jobs ever wanted cores at the same time.
fn has_concurrent_jobs(run: &Run) -> bool {
    let traces = run.stages.iter().filter_map(|stage| Some((stage.job, stage.trace.as_ref()?)));
    let mut latest = (0, 0.0);
    { traces }.any(|(job, trace)| {
        let overlaps = job != latest.0 && trace.submitted < latest.1;
        if trace.completed > latest.1 {
            latest = (job, trace.completed);
        }
        overlaps
    })
}

fn written(run: &Run, measured: &[Measurement], detail: usize, context: &Context) -> Result<Thing> {
    let busiest = run.stages.iter().map(|stage| stage.tasks.work()).fold(f64::MIN_POSITIVE, f64::max);
    let concurrent = has_concurrent_jobs(run);
    let stages = run.stages.iter().map(|own| {
        let most_times = (detail as f64 * (own.tasks.work() / busiest).sqrt()).ceil() as usize;
        context.call("stage", stage(run, own, most_times.max(1), concurrent))
    });
    let arrivals = run.arrivals.len().min(MOST_ARRIVALS);
    let arrivals = (0..arrivals).map(|at| run.arrivals[(2 * at + 1) * run.arrivals.len() / (2 * arrivals)]);
    let late = run.arrivals.iter().any(|arrival| *arrival > 0.0);
    let measurement = |known: &Measurement| {
        let data = Some(rounded(known.data, 4)).filter(|data| *data != 1.0);
        record([("cores", known.cores.into()), ("time", time(known.time.max(1e-3))), ("data", data.into())])
    };
    let fields = given([
        ("stages", stages.collect::<Result<Vec<_>>>()?.into()),
        ("startup", time(run.startup)),
        ("shutdown", time(run.shutdown)),
        ("waiting", time(run.waiting)),
        ("executor_warmup", time(run.executor_warmup)),
        ("arrivals", Value::list(arrivals.filter(|_| late).map(time))),
        ("cores_per_task", Some(run.task_cores).filter(|cores| *cores > 1).into()),
        ("cores", run.rig.map(|rig| rig.cores).into()),
        ("cores_per_executor", run.rig.map(|rig| rig.executor_cores).into()),
        ("cores_per_node", run.rig.filter(|rig| rig.node_cores != rig.executor_cores).map(|rig| rig.node_cores).into()),
        ("storage", run.rig.and_then(|rig| rig.storage).filter(|_| run.cached > 0.0).map(bytes).into()),
        ("elastic", run.rig.is_some_and(|rig| rig.elastic).into()),
        ("input", bytes(run.input)),
        ("cached", bytes(run.cached)),
        ("measured", Value::list(measured.iter().map(measurement))),
    ]);
    Record::from_iter([("app", context.call("app", fields)?)]).field("app")
}

/// The size at which the plan is furthest from the logs, with the logs' time there and the relative difference.
fn furthest(plan: &Thing, expected: &[Measurement], context: &Context) -> Result<Option<(Measurement, f64)>> {
    let Some(app): Option<Arc<App>> = plan.model() else { return Ok(None) };
    let difference = |known: &Measurement| {
        let found = predict(&app, &Target::new(known.cores, known.data), Method::Replay, &context.watch)?;
        Ok((*known, (found.time - known.time).abs() / known.time.max(1e-3)))
    };
    let differences = expected.iter().map(difference).collect::<Result<Vec<_>>>()?;
    Ok(differences.into_iter().max_by(|one, other| one.1.total_cmp(&other.1)))
}

pub(super) fn import(paths: &[PathBuf], context: &Context) -> Result<String> {
    let app = spark::read(paths, &Cut::default(), None, context)?;
    let run = &app.runs[0];
    let sizes = app.measured.iter().flat_map(|known| TRIED.map(|times| (f64::from(known.cores) * times).ceil() as u32));
    let sizes: std::collections::BTreeSet<u32> = sizes.map(|cores| cores.clamp(run.task_cores, MOST_CORES)).collect();
    let expected = sizes.iter().map(|&cores| {
        let time = predict(&app, &Target::new(cores, 1.0), Method::Replay, &context.watch)?.time;
        Ok(Measurement { cores, data: 1.0, time })
    });
    let expected = expected.collect::<Result<Vec<_>>>()?;

    let mut tries = vec![];
    for detail in DETAILS {
        let plan = written(run, &app.measured, detail, context)?;
        let worst = furthest(&plan, &expected, context)?;
        tries.push((plan, worst));
        if worst.is_none_or(|(_, difference)| difference <= CLOSE_ENOUGH) {
            break;
        }
    }
    let difference = |worst: &Option<(Measurement, f64)>| worst.map_or(0.0, |(_, difference)| difference);
    let least = tries.iter().map(|(_, worst)| difference(worst)).fold(f64::INFINITY, f64::min);
    let Some((plan, worst)) = tries.iter().find(|(_, worst)| difference(worst) <= CLOSE_ENOUGH.max(1.2 * least)) else {
        return Err(Diagnostic::error("the logs cannot be written as a plan"));
    };
    let (fewest, most) = (sizes.first().unwrap_or(&1), sizes.last().unwrap_or(&1));
    let own = run.rig.map_or(1, |rig| rig.cores);
    let shown: Vec<String> =
        [own.div_ceil(2).max(run.task_cores), own, (own * 2).min(MOST_CORES)].map(|c| c.to_string()).into();
    let caveats: String =
        run.caveats.iter().map(|risk| format!("# {}\n", risk.message.replace(char::is_control, " "))).collect();
    Ok(format!(
        "# From {}. Between {fewest} and {most} cores it predicts within {} of what the logs do.\n{caveats}{}\n\n\
         show predict(job, cores: [{}])\n",
        counted(app.runs.len(), "Spark event log"),
        Quantity::share((difference(worst) * 1e3).ceil().max(1.0) / 1e3),
        plan.declaration("job"),
        shown.join(", "),
    ))
}
