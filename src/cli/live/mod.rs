//! The commands that work on a running service.

use super::Console;
use crate::diagnostic::Result;

#[derive(clap::Subcommand)]
pub enum Live {}

impl Live {
    pub fn run(&self, _: &Console) -> Result<()> {
        match *self {}
    }
}
