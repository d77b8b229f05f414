//! The command line.

mod check;
mod console;
mod files;
mod fmt;
mod functions;
mod init;
mod live;
mod output;
mod predict;
mod progress;
mod repl;
mod run;
mod shell;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::console::{Console, Status};
use crate::diagnostic::{Diagnostic, Result};

const AFTER_HELP: &str = "\
With no command, loadline starts the REPL.

Examples:
  loadline init && loadline run capacity.plan
  loadline predict logs/nightly/* --cores 16,32,64
  loadline inspect access.log

Exit status: 0 on success, 1 if an `expect` fails or a deadline is missed, 2 on bad input.";

/// Plans capacity for Spark jobs, queueing networks and autoscaled services.
#[derive(Parser)]
#[command(name = "loadline", version, max_term_width = 120, args_conflicts_with_subcommands = true, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    repl: repl::Start,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Check(check::Check),
    Fmt(fmt::Fmt),
    Predict(predict::Predict),
    Inspect(files::Inspect),
    Import(files::Import),
    #[command(flatten)]
    Live(live::Live),
    Functions(functions::Functions),
    Init(init::Init),
    Completions(shell::Completions),
    Man(shell::Man),
}

impl Command {
    fn run(&self, console: &Console) -> Result<()> {
        match self {
            Self::Run(command) => command.run(console),
            Self::Check(command) => command.run(console),
            Self::Fmt(command) => command.run(console),
            Self::Predict(command) => command.run(console),
            Self::Inspect(command) => command.run(console),
            Self::Import(command) => command.run(console),
            Self::Live(command) => command.run(console),
            Self::Functions(command) => command.run(console),
            Self::Init(command) => command.run(console),
            Self::Completions(command) => command.run(console),
            Self::Man(command) => command.run(console),
        }
    }
}

fn unknown_command(name: &str) -> Diagnostic {
    let program = Cli::command();
    let commands = program.get_subcommands().map(clap::Command::get_name);
    Diagnostic::error(format!("there is no command or file `{name}`")).suggest(name, "commands", commands)
}

/// Runs the `loadline` program on the process's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let console = Console::new();
    let result = cli.command.map_or_else(|| cli.repl.run(&console), |command| command.run(&console));
    if let Err(problem) = result {
        console.problem(problem);
    }
    ExitCode::from(console.status() as u8)
}
