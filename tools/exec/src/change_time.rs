//! Tells by a file's time of change whether what was read from it still holds.

use std::collections::HashMap;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

/// The kernel's coarse clock moves at least every 10 ms.
const FINE_TICK: Duration = Duration::from_millis(20);
/// Some file systems keep whole seconds, and FAT only even ones.
pub const COARSE_TICK: Duration = Duration::from_secs(2);

/// A file's `ctime`, since 1970. Unlike the time of modification, no program can set it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ChangeTime(Duration);

impl ChangeTime {
    pub fn of(metadata: &Metadata) -> Self {
        Self(Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32))
    }

    /// Says whether any write from now on would give the file another time. One within the same tick of the file
    /// system's clock would not.
    pub fn is_settled(self) -> bool {
        SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| self.is_settled_at(now))
    }

    fn is_settled_at(self, now: Duration) -> bool {
        now > self.0 + if self.0.subsec_nanos() == 0 { COARSE_TICK } else { FINE_TICK }
    }
}

/// Remembers something that was read from each file, for as long as the file is not written to.
pub struct FileMemo<T>(Mutex<HashMap<(u64, u64), (ChangeTime, T)>>);

impl<T> Default for FileMemo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> FileMemo<T> {
    pub fn get(&self, metadata: &Metadata, read: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (file, changed) = ((metadata.dev(), metadata.ino()), ChangeTime::of(metadata));
        if let Some((_, value)) = known().get(&file).filter(|(then, _)| *then == changed) {
            return Ok(value.clone());
        }
        // This is asked first, since a write may come while the file is read.
        let is_settled = changed.is_settled();
        let value = read()?;
        if is_settled {
            known().insert(file, (changed, value.clone()));
        }
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_in_whole_seconds_takes_two_to_settle_and_one_in_the_future_does_not() {
        let is_settled =
            |changed, now| ChangeTime(Duration::from_millis(changed)).is_settled_at(Duration::from_millis(now));
        assert_eq!([is_settled(5_001, 5_011), is_settled(5_001, 5_100)], [false, true]);
        assert_eq!(
            [is_settled(5_000, 5_100), is_settled(5_000, 6_900), is_settled(5_000, 7_100)],
            [false, false, true]
        );
        assert!(!is_settled(9_001, 5_000));
    }
}
