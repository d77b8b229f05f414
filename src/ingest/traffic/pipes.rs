//! Logs that come through a pipe, which gives its bytes only once.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::diagnostic::{Diagnostic, Result};
use crate::ingest::files;
use crate::watch::Watch;

/// The text of each pipe that will be read again, packed with zstd.
static KEPT: Mutex<BTreeMap<PathBuf, Arc<[u8]>>> = Mutex::new(BTreeMap::new());

pub(super) fn is_pipe(path: &Path) -> bool {
    files::is_standard_input(path) || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// The text of a file or a pipe. With `keep`, a pipe can be opened again.
pub(super) fn open(path: &Path, keep: bool, watch: &Watch) -> Result<Box<dyn Read>> {
    const CHUNK: u64 = 1 << 20;
    let failed = |cause| Diagnostic::unreadable(path, cause);
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if keep && is_pipe(path) && !kept.contains_key(path) {
        let (mut text, mut packer) = (files::open(path)?, zstd::Encoder::new(vec![], 1).map_err(failed)?);
        while io::copy(&mut text.by_ref().take(CHUNK), &mut packer).map_err(failed)? > 0 {
            watch.check()?;
        }
        kept.insert(path.to_path_buf(), packer.finish().map_err(failed)?.into());
    }
    Ok(match kept.get(path) {
        Some(packed) => Box::new(zstd::Decoder::new(Cursor::new(Arc::clone(packed))).map_err(failed)?),
        None => Box::new(files::open(path)?),
    })
}
