//! Says when to note that a test is still running, so that a log is never silent for minutes.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use spectrace_model::TestId;

const FIRST_NOTE: Duration = Duration::from_secs(30);
const LATER_NOTES: Duration = Duration::from_secs(60);

/// Times the tests that are running. `None` stands for the runner, while no test runs and it prints nothing.
pub struct SlowTests {
    /// When each started, and when it is next to be named.
    running: HashMap<Option<TestId>, (Instant, Instant)>,
}

impl SlowTests {
    pub fn new(now: Instant) -> Self {
        let mut new = Self { running: HashMap::new() };
        new.start(None, now);
        new
    }

    pub fn start(&mut self, test: Option<TestId>, now: Instant) {
        self.running.insert(test, (now, now + FIRST_NOTE));
    }

    pub fn end(&mut self, test: TestId, now: Instant) {
        self.running.remove(&Some(test));
        self.start(None, now);
    }

    /// Gives those that are to be named now, each with how long it has run.
    pub fn due(&mut self, now: Instant) -> Vec<(Option<TestId>, Duration)> {
        let has_tests = self.running.len() > 1;
        let waiting = self.running.iter_mut().filter(|(test, (_, next))| test.is_some() == has_tests && *next <= now);
        let mut due = Vec::from_iter(waiting.map(|(&test, (started, next))| {
            *next = now + LATER_NOTES;
            (test, now - *started)
        }));
        due.sort();
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_test_is_named_every_minute_and_then_a_silent_runner() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut slow = SlowTests::new(start);
        slow.start(Some(TestId(7)), at(1));
        let mut notes = Vec::new();
        for second in 1..200 {
            if second == 120 {
                slow.end(TestId(7), at(second));
            }
            notes.extend(slow.due(at(second)).into_iter().map(|(test, time)| (second, test, time.as_secs())));
        }
        assert_eq!(notes, [(31, Some(TestId(7)), 30), (91, Some(TestId(7)), 90), (150, None, 30)]);
    }
}
