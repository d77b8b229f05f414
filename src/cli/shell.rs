//! What an installation needs beside the program: completions and a manual page.

use clap::CommandFactory;

use super::{Cli, Console};
use crate::diagnostic::{Diagnostic, Result};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  loadline completions bash > ~/.local/share/bash-completion/completions/loadline")]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(&self, console: &Console) -> Result<()> {
        let mut script = vec![];
        clap_complete::generate(self.shell, &mut Cli::command(), "loadline", &mut script);
        console.print(&String::from_utf8_lossy(&script))
    }
}

/// Print the manual page, or that of one command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  loadline man run | man -l -")]
pub struct Man {
    command: Option<String>,
}

impl Man {
    pub fn run(&self, console: &Console) -> Result<()> {
        let mut program = Cli::command();
        program.build();
        let command = match &self.command {
            Some(name) => program.find_subcommand(name).ok_or_else(|| super::unknown_command(name))?.clone(),
            None => program,
        };
        let mut page = vec![];
        clap_mangen::Man::new(command).render(&mut page).map_err(|cause| Diagnostic::error(cause.to_string()))?;
        console.print(&String::from_utf8_lossy(&page))
    }
}
