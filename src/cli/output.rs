//! The output flags, and where a run's findings go.

use std::sync::{Arc, Mutex, PoisonError};

use super::{Console, Status};
use crate::diagnostic::{Diagnostic, Result};
use crate::library::{Finding, FindingKind, Listener, Value};
use crate::report::json::{self, Json};
use crate::report::{diagnostic, terminal};

#[derive(clap::Args, Clone, Default)]
pub struct OutputFlags {
    /// Print JSON, with quantities in base units
    #[arg(long)]
    pub json: bool,
}

impl OutputFlags {
    /// Prints the one value that a command gives.
    pub fn print_value(&self, value: &Value, console: &Console) -> Result<()> {
        console.print(&if self.json { json::text(&Json(value)) } else { terminal::value(value, console.style()) })
    }
}

/// Prints findings as they come where the format allows, and keeps them for the formats that need all.
pub struct Output {
    flags: OutputFlags,
    console: Console,
    findings: Mutex<Vec<Finding>>,
}

impl Output {
    pub fn new(flags: &OutputFlags, console: &Console) -> Arc<Self> {
        Arc::new(Self { flags: flags.clone(), console: console.clone(), findings: Mutex::default() })
    }

    pub fn finish(&self) -> Result<()> {
        let findings = self.findings.lock().unwrap_or_else(PoisonError::into_inner);
        if self.flags.json { self.console.print(&json::text(&Json(&*findings))) } else { Ok(()) }
    }
}

/// Whether a finding takes several lines, and so has an empty line on either side.
fn is_block(finding: &Finding) -> bool {
    matches!(finding.kind, FindingKind::Shown(Value::Record(_) | Value::Table(_) | Value::Thing(_)))
}

impl Listener for Output {
    fn finding(&self, finding: Finding) -> Result<()> {
        let mut findings = self.findings.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.flags.json {
            let gap = if findings.last().is_some_and(|last| is_block(last) || is_block(&finding)) { "\n" } else { "" };
            self.console.print(&format!("{gap}{}", terminal::finding(&finding, self.console.style())))?;
        }
        if let Some(failure) = diagnostic::failure(&finding) {
            self.console.tell(&failure);
            self.console.raise(Status::Missed);
        }
        findings.push(finding);
        Ok(())
    }

    fn problem(&self, problem: Diagnostic) {
        self.console.problem(problem);
    }
}
