use std::path::PathBuf;

use super::Console;
use super::output::OutputFlags;
use crate::diagnostic::Result;
use crate::library::Value;
use crate::units::Quantity;

/// Predict a Spark application's run time on other numbers of cores, from its event logs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  loadline predict logs/nightly/* --cores 16,32,64 --data 2")]
pub struct Predict {
    /// Event logs of one application; `-` reads standard input
    #[arg(required = true)]
    logs: Vec<PathBuf>,
    /// The numbers of cores to predict for
    #[arg(long, required = true, value_delimiter = ',')]
    cores: Vec<u32>,
    /// The input, as a size (2TB) or a multiple of the first log's
    #[arg(long)]
    data: Option<Quantity>,
    #[command(flatten)]
    output: OutputFlags,
}

impl Predict {
    pub fn run(&self, console: &Console) -> Result<()> {
        let table = console.with_context(|context| {
            let app = context.call("spark", [("path", Value::list(self.logs.iter().map(PathBuf::as_path)))])?;
            context.call("predict", [("app", app), ("cores", self.cores.clone().into()), ("data", self.data.into())])
        })?;
        self.output.print_value(&table, console)
    }
}
