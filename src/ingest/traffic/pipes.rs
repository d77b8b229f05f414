//! Logs that come through a pipe, which gives its bytes only once.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::diagnostic::{Diagnostic, Result};
use crate::ingest::files;
use crate::watch::Watch;

/// A JSON reply may be one line.
const LONGEST_LINE: usize = 256_000_000;
const MOST_PACKED_BYTES: usize = 2_000_000_000;

/// The text of each pipe that will be read again, packed with zstd.
static KEPT: Mutex<BTreeMap<PathBuf, Arc<[u8]>>> = Mutex::new(BTreeMap::new());

/// The text of a file or a pipe. With `keep`, a pipe can be opened again.
pub(super) fn open(path: &Path, keep: bool, watch: &Watch) -> Result<Box<dyn Read>> {
    const CHUNK: u64 = 1 << 20;
    let failed = |cause| Diagnostic::unreadable(path, cause);
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if keep && files::is_pipe(path) && !kept.contains_key(path) {
        let (mut text, mut packer) = (files::open(path)?, zstd::Encoder::new(vec![], 1).map_err(failed)?);
        let (mut chunk, mut unbroken) = (vec![], 0);
        while text.by_ref().take(CHUNK).read_to_end(&mut chunk).map_err(failed)? > 0 {
            watch.check()?;
            unbroken = if memchr::memchr2(b'\n', b'\r', &chunk).is_some() { 0 } else { unbroken + chunk.len() };
            if unbroken > LONGEST_LINE || packer.get_ref().len() > MOST_PACKED_BYTES {
                return Err(Diagnostic::unreadable(path, "a pipe's limits are 256MB for a line and 2GB once packed")
                    .help("save it to a file"));
            }
            packer.write_all(&chunk).map_err(failed)?;
            chunk.clear();
        }
        kept.insert(path.to_path_buf(), packer.finish().map_err(failed)?.into());
    }
    Ok(match kept.get(path) {
        Some(packed) => Box::new(zstd::Decoder::new(Cursor::new(Arc::clone(packed))).map_err(failed)?),
        None => Box::new(files::open(path)?),
    })
}
