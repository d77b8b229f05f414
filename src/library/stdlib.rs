//! The plans and scripts that are built into the program.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Result, Source};

/// Each module's name, language and text.
pub const MODULES: &[(&str, &str, &str)] = &[];

/// The module called `name`, such as `std.clouds`, that is written in `language`: `plan` or `rhai`.
pub fn source(name: &str, language: &str) -> Result<Arc<Source>> {
    let modules = || MODULES.iter().filter(|(_, own, _)| *own == language);
    match modules().find(|(own, ..)| *own == name) {
        Some((name, _, text)) => Ok(Source::inline(name, text)),
        None => Err(Diagnostic::error(format!("the standard library has no `{name}`")).suggest(
            name,
            "modules",
            modules().map(|(name, ..)| *name),
        )),
    }
}
