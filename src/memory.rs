//! The limit on memory. Inputs that are each within their own limits can together need more than any machine has.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::io::Write;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use mimalloc::MiMalloc;

use crate::diagnostic::{Diagnostic, Result};
use crate::units::Quantity;

/// The environment variable that sets another limit.
pub const SETTING: &str = "LOADLINE_MEMORY";
/// Each thread reports its changes in lots of this many bytes, so that threads seldom contend.
const LOT: i64 = 1 << 20;

static MOST: AtomicI64 = AtomicI64::new(8_000_000_000);
static HELD: AtomicI64 = AtomicI64::new(0);

thread_local! {
    static UNREPORTED: Cell<i64> = const { Cell::new(0) };
}

pub fn set_limit(bytes: f64) {
    MOST.store(bytes.min(1e18) as i64, Relaxed);
}

/// Fails while more than the limit is held. Work that checks this ends with an error, and frees what it took.
#[inline]
pub fn check() -> Result<()> {
    if HELD.load(Relaxed) <= MOST.load(Relaxed) { Ok(()) } else { Err(refusal()) }
}

#[cold]
fn refusal() -> Diagnostic {
    Diagnostic::error(format!(
        "this needs more than the limit of {} of memory",
        Quantity::bytes(MOST.load(Relaxed) as f64)
    ))
    .help(format!("if the machine has more, raise the limit, as in `{SETTING}=32GB`"))
}

/// An allocation cannot fail with an error, and to say why it failed must not allocate.
#[cold]
fn stop(message: std::fmt::Arguments) -> ! {
    std::io::stderr().write_fmt(message).ok();
    std::process::exit(2)
}

#[inline]
fn count(change: i64) {
    let own = UNREPORTED.get().saturating_add(change);
    UNREPORTED.set(if own.abs() < LOT { own } else { report(own) });
}

/// Ends the program at half as much again as the limit, for work that grows too fast to be checked on.
#[cold]
fn report(change: i64) -> i64 {
    let (held, most) = (HELD.fetch_add(change, Relaxed).saturating_add(change), MOST.load(Relaxed));
    if change > 0 && held > most + most / 2 {
        let gigabytes = most as f64 / 1e9;
        stop(format_args!("error: this needs more than the limit of {gigabytes}GB of memory; `{SETTING}` raises it\n"));
    }
    0
}

#[inline]
fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        stop(format_args!("error: this needs more memory than the system's limit allows\n"));
    }
    block
}

/// The program's allocator: mimalloc, with a count of the bytes held. A program that makes it its
/// `#[global_allocator]` gets the limit on memory too, and ends with status 2 if it cannot be kept.
pub struct Allocator;

// SAFETY: every call goes to mimalloc unchanged, and nothing else here allocates or unwinds.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as i64);
        granted(unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as i64);
        granted(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as i64 - layout.size() as i64);
        granted(unsafe { MiMalloc.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as i64));
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}
