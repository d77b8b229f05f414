//! Controllers.

use serde_json::Value;

use crate::support::{assert_near, plan};

fn mean_between(timeline: &Value, column: &str, from: f64, to: f64) -> Value {
    let rows = timeline.as_array().unwrap().iter().filter(|row| (from..to).contains(&row["time"].as_f64().unwrap()));
    let values: Vec<f64> = rows.map(|row| row[column].as_f64().unwrap()).collect();
    (values.iter().sum::<f64>() / values.len() as f64).into()
}

#[test]
fn pas_settles_at_its_setpoint_after_a_step_in_load() {
    // Random routing makes M/M/1 queues, which answer in twice the service time when they are half busy.
    for controller in ["pas(setpoint: 100ms)", "pas(setpoint: 100ms, kp: 0.004, ki: 0.00001, kd: 0.01)"] {
        let shown = plan(&format!(
            "service api {{ time: exponential(mean: 50ms), balance: \"random\", startup: 10s }}
             show simulate(api, steps([200/s, 300/s], each: 1h), {controller}).timeline"
        ))
        .shown();
        for (from, replicas) in [(1800.0, 20.0), (5400.0, 30.0)] {
            assert_near(&mean_between(&shown[0], "mean", from, from + 1800.0), 0.1, 0.05);
            assert_near(&mean_between(&shown[0], "ready", from, from + 1800.0), replicas, 0.05);
        }
    }
}
