//! Timetables go by the wall clock, and controllers by their own period, whatever the recording's.

use serde_json::json;

use crate::support::Folder;

const MORNINGS: &str = "controller mornings = schedule([{ from: 8h, to: 11h, replicas: 12 }], every: 1d)
                        service api { time: 1ms }\n";

#[test]
fn a_daily_schedule_opens_at_its_hour_whenever_the_traffic_starts() {
    let hours: String = (6..12).map(|hour| format!("2025-03-04T{hour:02}:00:00Z,60\n")).collect();
    let folder = Folder::with("day.csv", format!("time,requests\n{hours}"));
    for (workload, opens_after) in [
        ("trace(\"day.csv\")", 2),
        ("trace(\"day.csv\", zone: \"Etc/GMT-1\")", 1),
        ("slice(constant(1/min, duration: 1d), from: 5h)", 3),
    ] {
        let plan = format!("{MORNINGS}show simulate(api, {workload}, mornings).decisions.time / 1h");
        assert_eq!(folder.plan(&plan).shown()[0], json!([opens_after, opens_after + 3]), "{workload}");
    }
}

#[test]
fn a_preview_knows_the_hour_and_the_weekday() {
    let folder = Folder::with("a.csv", "time,replicas,ready\n2025-03-04 07:59:45,1,1\n2025-03-04 08:00:00,1,1\n");
    let plan = format!(
        "{MORNINGS}let tuesdays = schedule([{{ from: 1d + 8h, to: 2d, replicas: 5 }}], every: 7d)
         show preview(mornings, \"a.csv\").replicas
         show preview(tuesdays, \"a.csv\").replicas"
    );
    assert_eq!(folder.plan(&plan).shown(), [json!([1, 12]), json!([1, 5])]);
}

#[test]
fn a_closed_loop_scales_as_fast_on_any_step() {
    // With no `behavior`, the HPA at most doubles every 15 s: eight times in two minutes.
    for step in [5, 15, 60] {
        let row = |time: usize| format!("{time},4,4,{}\n", if time == 0 { "0.4" } else { "9000.5" });
        let rows: String = (0..=120).step_by(step).map(row).collect();
        let plan = "show preview(hpa(cpu: 100mcpu, max_replicas: 5000), \"a.csv\", closed_loop: true).replicas[-1]";
        let last = &Folder::with("a.csv", format!("time,replicas,ready,cpu\n{rows}")).plan(plan).shown()[0];
        assert_eq!(*last, 4 << 8, "a row every {step} s");
    }
}
