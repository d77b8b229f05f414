//! What a function of the table may use beside its arguments.

use std::sync::{Arc, Mutex, PoisonError};

use super::Value;
use super::cache::Cache;
use crate::diagnostic::{Diagnostic, Result};
use crate::watch::Watch;

/// What lives above the library.
pub trait Host: Send + Sync {
    /// Makes a controller from a Rhai file or closure.
    fn policy(&self, source: &Value, params: &super::Record) -> Result<Value>;
}

#[derive(Clone, Default)]
pub struct Context {
    pub watch: Watch,
    pub host: Option<Arc<dyn Host>>,
    pub(super) cache: Arc<Cache>,
    warnings: Arc<Mutex<Vec<Diagnostic>>>,
    checking: bool,
}

impl Context {
    pub fn new(watch: Watch) -> Self {
        Self { watch, ..Self::default() }
    }

    /// A context in which costly functions are not run, and give stand-ins of their result types.
    pub fn for_checking(&self) -> Self {
        Self { checking: true, ..self.with_own_warnings() }
    }

    pub fn is_checking(&self) -> bool {
        self.checking
    }

    pub fn with_own_warnings(&self) -> Self {
        Self { warnings: Arc::default(), ..self.clone() }
    }

    /// Tells the user something, on standard error, without failing.
    pub fn warn(&self, warning: Diagnostic) {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning);
    }

    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
