//! The charts that fit each kind of result.
//!
//! A table keeps its detail when it is filtered or sorted, so its points come from its rows.

mod app;
mod network;
mod service;
mod stages;
mod sweep;
mod workload;

use crate::diagnostic::Result;
use crate::engine::queueing::fit::usl::Usl;
use crate::engine::service::Outcome;
use crate::library::batch::Forecast;
use crate::library::chart::{Chart, Column, Columns, Dot, Ink, Mark, Plot, Point, Shape};
use crate::library::control::Preview;
use crate::library::queueing::Solved;
use crate::library::traffic::Burstiness;
use crate::library::{Finding, FindingKind, Record, Swept, Table, Value};
use crate::model::workload::Workload;
use crate::watch::Watch;

#[derive(Clone, Copy)]
pub enum Depth<'a> {
    /// For a terminal: at most one chart unasked, from figures that are at hand.
    Glance,
    /// Every chart, with an engine run again where a result is one point of a curve.
    Full(&'a Watch),
}

impl Depth<'_> {
    fn is_full(self) -> bool {
        matches!(self, Self::Full(_))
    }
}

/// A shown value with all its charts.
pub struct Pictured<'a> {
    pub title: &'a str,
    pub value: &'a Value,
    pub charts: Vec<Chart>,
}

impl<'a> Pictured<'a> {
    pub fn new(title: &'a str, value: &'a Value, watch: &Watch) -> Result<Self> {
        watch.check()?;
        Ok(Self { title, value, charts: of(value, Depth::Full(&watch.quiet()))? })
    }

    pub fn all(findings: &'a [Finding], watch: &Watch) -> Result<Vec<Self>> {
        let shown = findings.iter().filter_map(|finding| match &finding.kind {
            FindingKind::Shown(value) => Some(Self::new(&finding.text, value, watch)),
            FindingKind::Expectation { .. } => None,
        });
        shown.collect()
    }
}

pub fn of(value: &Value, depth: Depth) -> Result<Vec<Chart>> {
    let mut charts = match value {
        Value::Record(record) => of_record(record, depth)?,
        Value::Table(table) if !table.rows().is_empty() => of_table(table, depth)?,
        Value::Thing(thing) => match (thing.model::<Plot>(), thing.model::<Workload>()) {
            (Some(plot), _) => plot.charts.clone(),
            (_, Some(traffic)) => {
                let hurst =
                    if let Depth::Full(watch) = depth { workload::hurst_of(thing, &traffic, watch)? } else { None };
                [workload::series(&traffic, depth)].into_iter().chain(hurst).collect()
            }
            _ => vec![],
        },
        _ => vec![],
    };
    charts.retain(|chart| !chart.panels.is_empty());
    if !depth.is_full() && !matches!(value, Value::Thing(_)) {
        charts.truncate(1);
    }
    Ok(charts)
}

fn of_record(record: &Record, depth: Depth) -> Result<Vec<Chart>> {
    if let Some(forecast) = record.detail::<Forecast>() {
        app::charts(forecast, std::slice::from_ref(record), depth)
    } else if let Some(solved) = record.detail::<Solved>() {
        network::at_one_load(solved, depth)
    } else if let Some(run) = record.detail::<Outcome>() {
        Ok(service::charts(run, depth))
    } else if let Some(found) = record.detail::<Burstiness>() {
        Ok(workload::burstiness(found))
    } else if let Some(traffic) = record.detail::<Workload>() {
        Ok(vec![workload::series(traffic, depth)])
    } else {
        Ok(record.detail::<Usl>().and_then(|law| network::scalability(law, record)).into_iter().collect())
    }
}

fn of_table(table: &Table, depth: Depth) -> Result<Vec<Chart>> {
    let columns = Columns(table.rows());
    if let Some(forecast) = table.detail::<Forecast>() {
        app::charts(forecast, table.rows(), depth)
    } else if let Some(solved) = table.detail::<Solved>() {
        Ok(network::over_users(solved, columns, depth))
    } else if let Some(swept) = table.detail::<Swept>() {
        Ok(sweep::charts(swept, columns, depth))
    } else if table.detail::<Preview>().is_some() {
        Ok(service::preview(columns, depth).into_iter().collect())
    } else {
        // These have no detail, and are known by their columns.
        Ok([network::backtest, app::backtest, service::sizes].iter().find_map(|of| of(columns)).into_iter().collect())
    }
}

/// By rising x.
fn points(x: &Column, y: &Column) -> Vec<Point> {
    let mut points: Vec<Point> = x.numbers().zip(y.numbers()).filter(|(x, _)| x.is_finite()).collect();
    points.sort_by(|one, other| one.0.total_cmp(&other.0));
    points
}

fn measured(points: impl IntoIterator<Item = Point>) -> Mark {
    Mark::new("measured", Ink::Strong, Shape::Dots(points.into_iter().map(Dot::at).collect()))
}

/// What an engine adds to a result is left out if it fails, since the result itself stands; but Ctrl-C still stops.
fn optional<T>(extra: Result<T>) -> Result<Option<T>> {
    match extra {
        Err(problem) if problem.is_cancelled() => Err(problem),
        other => Ok(other.ok()),
    }
}
