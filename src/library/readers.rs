//! The kinds of input file, for `loadline inspect` and `loadline import`.

use std::path::{Path, PathBuf};

use super::{Context, Record, batch, control, queueing, traffic};
use crate::diagnostic::Result;

/// One kind of input file.
pub struct Reader {
    /// What users call such a file, with its article.
    pub description: &'static str,
    /// Whether the file or folder at a path, whose text starts with these bytes, is of this kind. The bytes are
    /// unpacked from gzip or zstd, at most 64 KiB, and empty for a folder.
    pub recognises: fn(&Path, &[u8]) -> bool,
    /// What loadline reads in it, starting with a `kind` field.
    pub inspect: fn(&Path, &Context) -> Result<Record>,
    /// A small, editable plan that stands in for the files.
    pub import: fn(&[PathBuf], &Context) -> Result<String>,
}

/// The readers in the order that they are asked; traffic comes last, as it takes the widest range of text.
pub fn readers() -> impl Iterator<Item = &'static Reader> {
    [batch::READERS, control::READERS, queueing::READERS, traffic::READERS].into_iter().flatten()
}
