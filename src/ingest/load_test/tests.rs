use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const START: u64 = 1_700_000_000_000;
const STEPS: &str = "users,throughput,response,db_utilization\n10,9,0.1,0.25\n";
const SUMMARY: &str = r#"{
  "metrics": {"http_reqs": {"rate": 9}, "http_req_duration": {"avg": 100}, "vus": {"min": 10, "max": 10}}}"#;

fn parsed(text: &str) -> Result<LoadTest> {
    parse(Path::new("test"), text.as_bytes(), Options::default(), &Watch::default())
}

/// The end in milliseconds, and the users, of each request: a short ramp, then 10 users at 20/s and 40 at 50/s.
fn requests() -> impl Iterator<Item = (u64, u64)> {
    let ramp = (0..20).map(|index| (index * 50, 1 + index / 3));
    let steps = (20..600).map(|index| (index * 50, 10)).chain((0..1500).map(|index| (30_000 + index * 20, 40)));
    ramp.chain(steps).map(|(end, users)| (START + end, users))
}

fn jmeter() -> String {
    let rows = requests().map(|(end, users)| {
        let row = |label: &str, message: &str| {
            format!("{},{},{label},\"{message}\",true,{users}\n", end - users * 5, users * 5)
        };
        row("home", "OK")
            + &row("home-0", "Found")
            + &row("visit", "Number of samples in transaction : 1, number of failing samples : 0")
    });
    "timeStamp,elapsed,label,responseMessage,success,allThreads\n".to_owned() + &rows.collect::<String>()
}

fn k6(header: &str, line: impl Fn(&str, u64, u64) -> String) -> String {
    let lines = requests().map(|(end, users)| {
        let gauge = if end % 1000 == 0 { line("vus", end, users) } else { String::new() };
        gauge + &line("http_reqs", end, 1) + &line("http_req_duration", end, users * 5)
    });
    header.to_owned() + &lines.collect::<String>()
}

fn k6_json() -> String {
    k6(
        "{\"type\":\"Metric\",\"data\":{\"contains\":\"time\"},\"metric\":\"http_req_duration\"}\n",
        |metric, end, value| {
            let time = jiff::Timestamp::from_millisecond(end as i64).unwrap();
            format!(
                "{{\"metric\":\"{metric}\",\"type\":\"Point\",\"data\":{{\"time\":\"{time}\",\"value\":{value},\"tags\":null}}}}\n"
            )
        },
    )
}

#[test]
fn records_of_requests_give_their_steady_steps() {
    let csv = k6("metric_name,timestamp,metric_value\n", |metric, end, value| {
        format!("{metric},{},{value}.000000\n", end / 1000)
    });
    for text in [jmeter(), csv, k6_json()] {
        assert!(recognises(text.as_bytes()));
        let points = parsed(&text).unwrap().points;
        let rounded = |point: &LoadPoint| {
            (point.users, (point.throughput * 100.0).round(), (point.response.unwrap() * 1e4).round())
        };
        assert_eq!(points.iter().map(rounded).collect::<Vec<_>>(), [(10, 2000.0, 500.0), (40, 5000.0, 2000.0)]);
    }
}

#[test]
fn a_step_with_many_failures_is_left_out() {
    let test = parsed(&jmeter().replace("true,40", "false,40")).unwrap();
    assert_eq!(test.points.len(), 1);
    assert!(test.warnings[0].message.contains("at 40 users"));
}

#[test]
fn tables_are_read_in_the_units_that_they_state() {
    let expected =
        LoadPoint { users: 10, throughput: 9.0, response: Some(0.1), utilization: vec![("db".into(), 0.25)] };
    for text in [
        STEPS,
        "VUs;Throughput (/min);Avg latency (ms);DB Util %\n10;540;100;25\n",
        "users,throughput,response_ms,db_utilization\ncount,req/s,ms,%\n10,9,100,25\n",
        "users,rps,response_time,dbUtilisation\n10,9,100 ms,25%\n",
        "users,throughput,response,db_utilization\n10,9,100,25\n",
    ] {
        assert_eq!(parsed(text).unwrap().points, std::slice::from_ref(&expected), "{text}");
    }
    assert_eq!(parsed(SUMMARY).unwrap().points, [LoadPoint { utilization: vec![], ..expected }]);
}

#[test]
fn bad_files_are_refused_by_their_cause() {
    for (text, cause) in [
        ("", "empty"),
        ("users,speed\n1,2\n", "no `throughput` column"),
        ("users,throughput\n1.5,2\n", "whole number"),
        ("users,throughput,response_s\n10,9,100\n", "more requests in flight"),
        ("users,throughput,cpu_util\n10,9,380\n", "between 0% and 100%"),
        ("timeStamp,elapsed,label\n1700000000000,5,home\n", "how many users"),
        (&SUMMARY.replace("\"min\": 10", "\"min\": 1"), "not steady"),
    ] {
        let message = parsed(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn mangled_results_never_panic(kind in 0..4usize, place in 0..4000usize, cut in 0..9usize, noise in "[0-9e,.\"{}\n -]{0,6}") {
        let mut text = match kind { 0 => jmeter(), 1 => k6_json(), 2 => STEPS.to_owned(), _ => SUMMARY.to_owned() };
        text.truncate(20_000);
        let place = place % text.len();
        text.replace_range(place..(place + cut).min(text.len()), &noise);
        for point in parsed(&text).map(|test| test.points).unwrap_or_default() {
            prop_assert!(point.users > 0 && point.throughput > 0.0 && point.throughput.is_finite());
        }
    }
}
