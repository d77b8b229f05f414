//! The few properties that bear on a prediction. No other is kept, since they may hold secrets.

use super::scan::{Scan, key};

#[derive(Clone, Copy, Default)]
pub(super) struct Settings {
    pub fair: bool,
    pub dynamic: bool,
    pub task_cores: Option<u32>,
    pub parallelism: Option<u32>,
    pub adaptive: Option<bool>,
    pub coalescing: Option<bool>,
    pub parallelism_first: Option<bool>,
    pub shuffle_partitions: Option<u32>,
    pub advised_bytes: Option<f64>,
    pub least_bytes: Option<f64>,
    pub split_bytes: Option<f64>,
}

/// A size as Spark reads it: a number of bytes, or of the binary unit that follows.
fn bytes(text: &str) -> Option<f64> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let power = ["", "k", "m", "g", "t"].iter().position(|prefix| *prefix == unit.trim_end_matches('b'))?;
    Some(number.parse::<u64>().ok().filter(|number| *number > 0)? as f64 * 1024f64.powi(power as i32))
}

impl Settings {
    /// Those that a session can change from one query to the next.
    pub fn of_query(properties: Scan) -> Self {
        let property = |key| { properties }.text(key);
        let flag = |key| property(key).map(|text| text.trim().eq_ignore_ascii_case("true"));
        let size = |key| bytes(&property(key)?);
        Self {
            adaptive: flag(key!("spark.sql.adaptive.enabled")),
            coalescing: flag(key!("spark.sql.adaptive.coalescePartitions.enabled")),
            parallelism_first: flag(key!("spark.sql.adaptive.coalescePartitions.parallelismFirst")),
            shuffle_partitions: property(key!("spark.sql.shuffle.partitions")).and_then(|text| text.parse().ok()),
            advised_bytes: size(key!("spark.sql.adaptive.advisoryPartitionSizeInBytes")),
            least_bytes: size(key!("spark.sql.adaptive.coalescePartitions.minPartitionSize")),
            split_bytes: size(key!("spark.sql.files.maxPartitionBytes")),
            ..Self::default()
        }
    }

    pub fn of_environment(properties: Scan) -> Self {
        let is = |key, word| { properties }.text(key).is_some_and(|text| text.trim().eq_ignore_ascii_case(word));
        let count = |key| { properties }.text(key)?.trim().parse().ok().filter(|count| *count > 0);
        Self {
            fair: is(key!("spark.scheduler.mode"), "fair"),
            dynamic: is(key!("spark.dynamicAllocation.enabled"), "true"),
            task_cores: count(key!("spark.task.cpus")),
            parallelism: count(key!("spark.default.parallelism")),
            ..Self::of_query(properties)
        }
    }

    /// These, with a query's own on top.
    pub fn under(self, query: Self) -> Self {
        Self {
            adaptive: query.adaptive.or(self.adaptive),
            coalescing: query.coalescing.or(self.coalescing),
            parallelism_first: query.parallelism_first.or(self.parallelism_first),
            shuffle_partitions: query.shuffle_partitions.or(self.shuffle_partitions),
            advised_bytes: query.advised_bytes.or(self.advised_bytes),
            least_bytes: query.least_bytes.or(self.least_bytes),
            split_bytes: query.split_bytes.or(self.split_bytes),
            ..self
        }
    }
}
