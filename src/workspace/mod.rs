//! The names in scope for a run or a REPL.

use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Result, Source};
use crate::ingest::files;
use crate::lang::{self, Action, Dialect, Plan, Setting};
use crate::library::{Context, Listener};
use crate::watch::Watch;

#[derive(Clone)]
pub struct Workspace {
    pub context: Context,
    pub plan: Plan,
    listener: Arc<dyn Listener>,
}

pub fn read_source(path: &Path) -> Result<Arc<Source>> {
    let text = files::read_text(path)?;
    Ok(if files::is_standard_input(path) { Source::inline("standard input", &text) } else { Source::file(path, text) })
}

impl Workspace {
    pub fn new(watch: Watch, listener: Arc<dyn Listener>) -> Self {
        Self { context: Context::new(watch), plan: Plan::default(), listener }
    }

    /// Declares and checks a plan, and gives what it asks to show and expect.
    pub fn load_plan(&mut self, source: &Arc<Source>, settings: &[Setting]) -> Result<Vec<Action>> {
        let (actions, mut problems) = self.plan.add(source, lang::parse(source, Dialect::File));
        problems.extend(settings.iter().filter_map(|setting| self.plan.set(setting).err()));
        problems.extend(self.plan.check(&actions, &self.context));
        if problems.is_empty() {
            self.plan.unused_params(&actions).into_iter().for_each(|warning| self.context.warn(warning));
        }
        self.pass_on_warnings();
        Diagnostic::all(Diagnostic::in_reading_order(problems)).map(|()| actions)
    }

    pub fn check(&mut self, source: &Arc<Source>) -> Result<()> {
        self.load_plan(source, &[]).map(drop)
    }

    pub fn run(&mut self, source: &Arc<Source>, settings: &[Setting]) -> Result<()> {
        let actions = self.load_plan(source, settings)?;
        self.perform(&actions)
    }

    fn perform(&self, actions: &[Action]) -> Result<()> {
        actions.iter().try_for_each(|action| {
            let finding = self.plan.perform(action, &self.context);
            self.pass_on_warnings();
            self.listener.finding(finding?)
        })
    }

    pub fn pass_on_warnings(&self) {
        self.context.take_warnings().into_iter().for_each(|warning| self.listener.problem(warning));
    }
}
