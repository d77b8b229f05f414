//! Writing files.

use std::io::{self, Write};
use std::path::Path;

use super::{csv, json, markdown};
use crate::diagnostic::{Diagnostic, Result};
use crate::library::Value;

/// Writes a file whole or not at all: an earlier file of that name stays until the new one is complete.
pub fn write_whole(path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let target = path.canonicalize().unwrap_or_else(|_| path.to_path_buf());
        let existing = target.metadata().ok();
        if existing.as_ref().is_some_and(|file| !file.is_file()) {
            return std::fs::write(&target, content);
        }
        let folder = Path::new(".").join(target.parent().unwrap_or(Path::new("")));
        // Created as any other file is, and not with a temporary file's private permissions.
        let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        file.write_all(content)?;
        existing.map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()))?;
        file.as_file().sync_all()?;
        file.persist(&target)?;
        Ok(())
    };
    write().map_err(|cause| Diagnostic::error(format!("cannot write `{}`: {}", path.display(), cause.kind())))
}

/// Writes a value in the format that the file's extension names.
pub fn save(value: &Value, path: &Path) -> Result<()> {
    let text = match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "csv" => csv::value(value),
        "json" => json::text(&json::Json(value)),
        "md" => markdown::value(value),
        _ => {
            return Err(Diagnostic::error(format!("cannot tell what format `{}` should be in", path.display()))
                .help("end the name with .csv, .json or .md"));
        }
    };
    write_whole(path, text.as_bytes())
}
