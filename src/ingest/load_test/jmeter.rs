//! JMeter's CSV results, with one row for each sample.

use super::samples::{Sample, Samples, instant, milliseconds};
use crate::diagnostic::Result;
use crate::ingest::sheet::Sheet;
use crate::watch::Watch;

/// How the row of a transaction controller starts its message.
const TRANSACTION: &str = "Number of samples in transaction";

pub struct Columns {
    start: usize,
    elapsed: usize,
    label: usize,
    message: Option<usize>,
    success: Option<usize>,
    thread: Option<usize>,
    threads: Option<usize>,
}

/// Whether `label` is that of a redirect or an embedded resource of `parent`, which JMeter numbers from 0.
fn is_part_of(label: &str, parent: &str) -> bool {
    let numbers = label.strip_prefix(parent).and_then(|rest| rest.strip_prefix('-'));
    numbers.is_some_and(|numbers| numbers.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-'))
}

impl Columns {
    pub fn of(sheet: &Sheet) -> Option<Self> {
        Some(Self {
            start: sheet.column(&["timeStamp"])?,
            elapsed: sheet.column(&["elapsed"])?,
            label: sheet.column(&["label"])?,
            message: sheet.column(&["responseMessage"]),
            success: sheet.column(&["success"]),
            thread: sheet.column(&["threadName"]),
            threads: sheet.column(&["allThreads"]),
        })
    }

    /// Each request counts once: not again in its transaction, nor in its parts.
    pub fn read(&self, mut sheet: Sheet, watch: &Watch) -> Result<Samples> {
        let (mut requests, mut transactions) = (Samples::default(), Samples::default());
        let (mut parent, mut parent_thread, mut parent_end) = (String::new(), String::new(), f64::NEG_INFINITY);
        while let Some(row) = sheet.next_row()? {
            let (start, response) = (instant(row, self.start)?, milliseconds(row, self.elapsed)?);
            let thread = self.thread.map_or("", |column| row.text(column));
            let is_within = (thread.is_empty() || thread == parent_thread) && start + response / 2.0 <= parent_end;
            if is_within && is_part_of(row.text(self.label), &parent) {
                continue;
            }
            row.text(self.label).clone_into(&mut parent);
            thread.clone_into(&mut parent_thread);
            parent_end = start + response;
            let sample = Sample {
                end: parent_end,
                response: response as f32,
                users: self.threads.map(|column| row.number(column)).transpose()?.flatten().unwrap_or(0.0) as u32,
                failed: self.success.is_some_and(|column| row.text(column).eq_ignore_ascii_case("false")),
            };
            let is_transaction = self.message.is_some_and(|column| row.text(column).starts_with(TRANSACTION));
            if is_transaction { &mut transactions } else { &mut requests }.push(sample, watch)?;
        }
        Ok(if requests.0.is_empty() { transactions } else { requests })
    }
}
