//! The command line.

mod check;
mod console;
mod files;
mod fmt;
mod functions;
mod output;
mod predict;
mod progress;
mod run;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::console::{Console, Status};

/// Plans capacity for Spark jobs, queueing networks and autoscaled services.
#[derive(Parser)]
#[command(name = "loadline", version, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Check(check::Check),
    Fmt(fmt::Fmt),
    Predict(predict::Predict),
    Inspect(files::Inspect),
    Import(files::Import),
    Functions(functions::Functions),
}

/// Runs the `loadline` program on the process's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let console = Console::new();
    let result = match cli.command {
        Command::Run(command) => command.run(&console),
        Command::Check(command) => command.run(&console),
        Command::Fmt(command) => command.run(&console),
        Command::Predict(command) => command.run(&console),
        Command::Inspect(command) => command.run(&console),
        Command::Import(command) => command.run(&console),
        Command::Functions(command) => command.run(&console),
    };
    if let Err(problem) = result {
        console.problem(problem);
    }
    ExitCode::from(console.status() as u8)
}
