//! The time on the wall, which timetables go by.

use jiff::Timestamp;
use jiff::tz::TimeZone;

const DAY: i64 = 86_400_000_000_000;
/// Times of day and seconds from a start have no date, and are kept as the first days of 1970.
const UNDATED_DAYS: i64 = 1200;
/// The first Monday of 1970.
const MONDAY: i64 = 4 * DAY;

#[derive(Clone, Debug)]
pub struct WallClock {
    /// In nanoseconds since 1970.
    began: i64,
    zone: TimeZone,
}

impl Default for WallClock {
    fn default() -> Self {
        Self { began: MONDAY, zone: TimeZone::UTC }
    }
}

impl WallClock {
    /// For a run that `began` so many nanoseconds after 1970 did. One with no date begins on a Monday.
    pub fn new(began: i64, zone: Option<TimeZone>) -> Self {
        if began < UNDATED_DAYS * DAY {
            return Self::default().later(began.rem_euclid(DAY));
        }
        Self { began, zone: zone.unwrap_or(TimeZone::UTC) }
    }

    /// The same for a run that begins so many nanoseconds later.
    pub fn later(&self, by: i64) -> Self {
        Self { began: self.began.saturating_add(by), zone: self.zone.clone() }
    }

    /// What it shows `time` seconds into the run, in seconds from the Monday midnight before the start.
    pub fn at(&self, time: f64) -> f64 {
        let offset = |at: i64| {
            let at = Timestamp::from_nanosecond(at.into()).unwrap_or_default();
            i64::from(self.zone.to_offset(at).seconds()) * 1_000_000_000
        };
        let (first, now) = (offset(self.began), offset(self.began.saturating_add((time * 1e9) as i64)));
        let start = self.began.saturating_add(first - MONDAY).rem_euclid(7 * DAY);
        (start + now - first) as f64 / 1e9 + time
    }
}
