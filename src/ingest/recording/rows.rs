//! A recording as a table with one row for each observation.

use std::path::Path;

use super::{COLUMNS, Column, MOST_ROWS, Measure, Recording, writer};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::control::Observation;
use crate::ingest::files;
use crate::ingest::sheet::{Decimal, Row, Sheet, name_and_unit};
use crate::ingest::traffic::{DateOrder, parse_time};
use crate::units::human_number;
use crate::watch::Watch;

const TIME: &[&str] = &["time", "time_s", "timestamp", "seconds"];
/// A time above this counts from 1970.
const LEAST_EPOCH: f64 = 1e8;

pub fn looks_like_recording(head: &[u8]) -> bool {
    let has_all = |sheet: Sheet| [TIME, &["replicas"], &["ready"]].iter().all(|names| sheet.column(names).is_some());
    Sheet::new(Path::new(""), files::decode(head)).is_ok_and(has_all)
}

/// How many of `unit` make one base unit.
fn per_base_unit(measure: Measure, unit: &str) -> Option<f64> {
    Some(match (measure, unit.to_lowercase().as_str()) {
        (_, "") | (Measure::Replicas, "pods" | "count") | (Measure::Time, "s" | "sec" | "seconds") => 1.0,
        (Measure::Rate, "/s" | "rps" | "req/s") | (Measure::Cores, "cpu" | "cores") => 1.0,
        (Measure::Time, "ms") | (Measure::Cores, "m" | "mcpu" | "millicores") => 1000.0,
        (Measure::Time, "min") => 1.0 / 60.0,
        (Measure::Rate, "/min" | "rpm") => 60.0,
        (Measure::Share, "%") => 100.0,
        _ => return None,
    })
}

fn figure(row: &Row, place: usize, measure: Measure, title_unit: &str) -> Result<Option<f64>> {
    let Some((number, unit)) = row.measure(place)? else { return Ok(None) };
    let unit = if unit.is_empty() { title_unit } else { unit };
    let scale = per_base_unit(measure, unit).ok_or_else(|| {
        let problem = row.fault(place, &format!("counts in `{unit}`, which does not fit this figure"));
        if measure == Measure::Cores { problem.help("give the cores in use over all pods together") } else { problem }
    })?;
    Ok(Some(number / scale))
}

fn time(row: &Row, place: usize, title_unit: &str) -> Result<f64> {
    let text = row.text(place);
    if let Ok(Some(number)) = figure(row, place, Measure::Time, title_unit).as_ref() {
        // Exports count from 1970 in seconds or in milliseconds.
        return Ok(if *number > 1000.0 * LEAST_EPOCH { number / 1000.0 } else { *number });
    }
    if row.is_ambiguous(place) {
        row.number(place)?;
    }
    let stamp =
        [DateOrder::DayFirst, DateOrder::MonthFirst].into_iter().find_map(|order| parse_time(text, order, None));
    stamp.map(|nanos| (nanos / 1000) as f64 / 1e6).ok_or_else(|| row.fault(place, "is not a time"))
}

pub fn read_sheet(path: &Path, sheet: Sheet, decimal: Option<Decimal>, watch: &Watch) -> Result<Recording> {
    let is_our_own = sheet.header().iter().eq(writer::titles());
    let mut sheet = sheet.with_decimal(if is_our_own { Decimal::from_mark(".") } else { decimal });
    let located = |names| sheet.column(names).map(|place| (place, name_and_unit(&sheet.header()[place]).1.to_owned()));
    let (time_place, time_unit) = located(TIME).ok_or_else(|| {
        Diagnostic::unreadable(path, "it has no `time` column")
            .help("start it with the header `time,replicas,ready,cpu`")
    })?;
    let columns: Vec<(&Column, (usize, String))> =
        COLUMNS.iter().filter_map(|column| Some((column, located(column.names)?))).collect();

    let (mut observations, mut rising) = (Vec::<Observation>::new(), None);
    while let Some(row) = sheet.next_row()? {
        watch.check()?;
        let mut own = Observation { time: time(row, time_place, &time_unit)?, ..Observation::default() };
        if let Some(last) = observations.last()
            && (own.time == last.time || *rising.get_or_insert(own.time > last.time) != (own.time > last.time))
        {
            return Err(row.fault(time_place, "is out of order").help("give one row for each time, for one workload"));
        }
        for (column, (place, unit)) in &columns {
            match figure(row, *place, column.measure, unit)?.map(|value| (value, column.fault(value))) {
                Some((_, Some(fault))) => return Err(row.fault(*place, &fault)),
                Some((value, None)) => (column.set)(&mut own, value),
                None if column.measure == Measure::Replicas || column.name() == "interval" => {
                    return Err(row.fault(*place, "needs a number"));
                }
                None => {}
            }
        }
        observations.push(own);
        if observations.len() > MOST_ROWS {
            let limit = human_number(MOST_ROWS as f64);
            return Err(Diagnostic::unreadable(path, format!("it is over the limit of {limit} rows")));
        }
    }
    if rising == Some(false) {
        observations.reverse();
    }
    if let Some(start) = observations.first().map(|first| first.time).filter(|start| *start > LEAST_EPOCH) {
        observations.iter_mut().for_each(|own| own.time = ((own.time - start) * 1e3).round() / 1e3);
    }
    Recording::new(path, observations, columns.iter().map(|(column, _)| column.name()).collect())
}
