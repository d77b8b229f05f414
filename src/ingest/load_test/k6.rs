//! k6's results: the CSV and JSON outputs, and the summary of a run.

use std::borrow::Cow;
use std::io::{BufRead, Read};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::samples::{Sample, Samples, instant, milliseconds};
use super::{LoadTest, Options};
use crate::diagnostic::{Diagnostic, Result};
use crate::ingest::sheet::Sheet;
use crate::model::network::LoadPoint;
use crate::watch::Watch;

const DURATIONS: [&str; 2] = ["http_req_duration", "grpc_req_duration"];
const USERS: &str = "vus";
/// Of one line, and of a whole summary.
const MOST_JSON_BYTES: u64 = 16_000_000;

/// Requests, and the count of users that k6 writes once a second.
#[derive(Default)]
struct Metrics {
    samples: Samples,
    users: Vec<(f64, u32)>,
}

impl Metrics {
    fn request(&mut self, end: f64, response: f64, expected: &str, watch: &Watch) -> Result<()> {
        let failed = expected.eq_ignore_ascii_case("false");
        self.samples.push(Sample { end, response: response as f32, users: 0, failed }, watch)
    }

    fn into_samples(mut self) -> Samples {
        self.users.sort_by(|a, b| a.0.total_cmp(&b.0));
        for sample in &mut self.samples.0 {
            let latest = self.users.partition_point(|(time, _)| *time <= sample.end).saturating_sub(1);
            sample.users = self.users.get(latest).map_or(0, |(_, users)| *users);
        }
        self.samples
    }
}

pub struct Columns {
    metric: usize,
    time: usize,
    value: usize,
    expected: Option<usize>,
}

impl Columns {
    pub fn of(sheet: &Sheet) -> Option<Self> {
        Some(Self {
            metric: sheet.column(&["metric_name"])?,
            time: sheet.column(&["timestamp"])?,
            value: sheet.column(&["metric_value"])?,
            expected: sheet.column(&["expected_response"]),
        })
    }

    pub fn read(&self, mut sheet: Sheet, watch: &Watch) -> Result<Samples> {
        let mut metrics = Metrics::default();
        while let Some(row) = sheet.next_row()? {
            watch.check()?;
            let metric = row.text(self.metric);
            if metric == USERS {
                metrics.users.push((instant(row, self.time)?, row.number(self.value)?.unwrap_or(0.0) as u32));
            } else if DURATIONS.contains(&metric) {
                let expected = self.expected.map_or("", |column| row.text(column));
                metrics.request(instant(row, self.time)?, milliseconds(row, self.value)?, expected, watch)?;
            }
        }
        Ok(metrics.into_samples())
    }
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    metric: Cow<'a, str>,
    #[serde(borrow)]
    data: Data<'a>,
}

/// A line that defines a metric has none of these.
#[derive(Deserialize)]
struct Data<'a> {
    time: Option<&'a str>,
    value: Option<f64>,
    #[serde(borrow)]
    tags: Option<Tags<'a>>,
}

#[derive(Deserialize)]
struct Tags<'a> {
    expected_response: Option<&'a str>,
}

fn has(text: &[u8], part: &str) -> bool {
    memchr::memmem::find(text, part.as_bytes()).is_some()
}

pub fn is_json(head: &[u8]) -> bool {
    let is_stream = has(head, "\"Metric\"") && has(head, "\"contains\"");
    is_stream || (has(head, "\"metrics\"") && DURATIONS.iter().any(|name| has(head, name)))
}

pub fn read_json(path: &Path, mut text: impl BufRead, options: Options, watch: &Watch) -> Result<LoadTest> {
    let unreadable = |cause: std::io::Error| Diagnostic::unreadable(path, cause);
    let (mut metrics, mut bytes) = (Metrics::default(), vec![]);
    for number in 1u64.. {
        watch.check()?;
        bytes.clear();
        if text.by_ref().take(MOST_JSON_BYTES).read_until(b'\n', &mut bytes).map_err(unreadable)? == 0 {
            break;
        }
        if bytes.len() as u64 == MOST_JSON_BYTES {
            return Err(Diagnostic::unreadable(path, format!("line {number} is over the limit of 16MB")));
        }
        if number > 1 && !has(&bytes, "_req_duration\"") && !has(&bytes, "\"vus\"") {
            continue;
        }
        let Line { metric, data } = match serde_json::from_slice(&bytes) {
            Ok(line) => line,
            Err(_) if number == 1 => {
                text.take(MOST_JSON_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
                return summary(path, &bytes, options);
            }
            // A run that was stopped leaves half a line.
            Err(cause) if cause.is_eof() && text.fill_buf().map_err(unreadable)?.is_empty() => break,
            Err(_) => return Err(Diagnostic::unreadable(path, format!("line {number} is not a k6 metric"))),
        };
        let (Some(time), Some(value)) = (data.time, data.value) else { continue };
        let time = time.parse::<jiff::Timestamp>().ok().filter(|_| (0.0..1e12).contains(&value));
        let time =
            time.ok_or_else(|| Diagnostic::unreadable(path, format!("line {number} has a bad time or value")))?;
        let time = time.as_duration().as_secs_f64();
        if metric == USERS {
            metrics.users.push((time, value as u32));
        } else if DURATIONS.contains(&&*metric) {
            metrics.request(
                time,
                value / 1e3,
                data.tags.and_then(|tags| tags.expected_response).unwrap_or(""),
                watch,
            )?;
        }
    }
    metrics.into_samples().into_test(path, "k6", options.users)
}

/// Reads `--summary-export`, and the data of `handleSummary`, which has each figure under `values`.
fn summary(path: &Path, bytes: &[u8], options: Options) -> Result<LoadTest> {
    let json: Value = serde_json::from_slice(bytes).map_err(|cause| Diagnostic::unreadable(path, cause))?;
    let figure = |metric: &str, name: &str| {
        let metric = &json["metrics"][metric];
        metric.get("values").unwrap_or(metric)[name].as_f64().filter(|figure| (1e-9..1e12).contains(figure))
    };
    let (Some(throughput), Some(response)) = (figure("http_reqs", "rate"), figure(DURATIONS[0], "avg")) else {
        return Err(Diagnostic::unreadable(path, "it is JSON, but not k6's output or a summary with HTTP requests"));
    };
    let steady = figure(USERS, "max").filter(|most| figure(USERS, "min").is_some_and(|least| least >= 0.9 * most));
    let Some(users) = options.users.or(steady.map(|users| users.ceil() as u64)) else {
        return Err(Diagnostic::unreadable(
            path,
            "its users were not steady, and a summary averages over the whole run",
        )
        .help("read the output of `k6 run --out csv=FILE`; or, if the ramps were short, give `users:` for each file"));
    };
    let failed = figure("http_req_failed", "rate").or(figure("http_req_failed", "value")).unwrap_or(0.0);
    let point = LoadPoint { users, throughput, response: Some(response / 1e3), utilization: vec![] };
    Ok(LoadTest::without_failures(path, "k6 summary", [(point, failed)]))
}
