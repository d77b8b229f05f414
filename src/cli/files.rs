//! `inspect` and `import`, which take any kind of input file.

use std::path::PathBuf;

use super::Console;
use super::output::OutputFlags;
use crate::diagnostic::Result;
use crate::library::readers;

/// Show what loadline reads in an event log, an access log, a metrics export, a load test or a manifest
#[derive(clap::Args)]
#[command(after_help = "Example:\n  loadline inspect /var/log/haproxy.log")]
pub struct Inspect {
    /// A file, a folder or a glob; `-` reads standard input
    file: PathBuf,
    /// Print JSON, with quantities in base units
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(&self, console: &Console) -> Result<()> {
        let facts = console.with_context(|context| (readers::reader_for(&self.file)?.inspect)(&self.file, context))?;
        OutputFlags { json: self.json, ..OutputFlags::default() }.print_value(&facts.into(), console)
    }
}

/// Print a small, editable plan that stands in for input files
#[derive(clap::Args)]
#[command(after_help = "Example:\n  loadline import logs/nightly/* > nightly.plan")]
pub struct Import {
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

impl Import {
    pub fn run(&self, console: &Console) -> Result<()> {
        console.print(&console.with_context(|context| readers::import(&self.files, context))?)
    }
}
