use std::path::PathBuf;

use super::Console;
use super::output::{Output, OutputFlags};
use crate::diagnostic::Result;
use crate::lang::Setting;
use crate::workspace::{Workspace, read_source};

/// Run a .plan or a .rhai file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  loadline run capacity.plan --set growth=1.5")]
pub struct Run {
    /// The plan or script; `-` reads a plan from standard input
    file: PathBuf,
    /// Give a `param` another value
    #[arg(long = "set", value_name = "NAME=VALUE")]
    settings: Vec<Setting>,
    #[command(flatten)]
    output: OutputFlags,
}

impl Run {
    pub fn run(&self, console: &Console) -> Result<()> {
        let output = Output::new(&self.output, console);
        Workspace::new(console.watch.clone(), output.clone()).run(&read_source(&self.file)?, &self.settings)?;
        output.finish()
    }
}
