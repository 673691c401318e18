//! Retries a failed test, and decides which attempt counts.

use spectrace_model::run::Verdict;

/// Holds the attempt that counts.
#[derive(Debug, PartialEq)]
pub enum Settled<T> {
    Steady(T),
    /// It failed and then passed. This is the pass if the user asked for retries, and else the failure.
    Flaky(T),
}

/// Runs `attempt`, watched or not, until the test's result is known. A watched failure is tried once without the
/// watcher. That is the first retry if there are any, and else serves only for advice.
pub fn settle<T, E>(
    is_watched: bool,
    retries: u32,
    mut attempt: impl FnMut(bool) -> Result<(Verdict, T), E>,
) -> Result<Settled<T>, E> {
    let (verdict, first) = attempt(is_watched)?;
    if verdict != Verdict::Failed {
        return Ok(Settled::Steady(first));
    }
    if is_watched && let (Verdict::Passed, pass) = attempt(false)? {
        if retries == 0 {
            return Ok(Settled::Flaky(first));
        }
        // The test has passed. One more attempt may give it a recording with its files.
        return Ok(match attempt(true)? {
            (Verdict::Passed, watched) => Settled::Flaky(watched),
            _ => Settled::Flaky(pass),
        });
    }
    for _ in u32::from(is_watched)..retries {
        if let (Verdict::Passed, later) = attempt(is_watched)? {
            return Ok(Settled::Flaky(later));
        }
    }
    Ok(Settled::Steady(first))
}

#[cfg(test)]
mod tests {
    use super::Settled::*;
    use super::*;

    #[test]
    fn a_failure_stands_unless_a_retry_that_was_asked_for_passes() {
        // Each letter is an attempt that passes, fails or skips itself, and a capital is one that must be watched.
        let cases = [
            ("P", 0, Steady(0)),
            ("f", 0, Steady(0)),
            ("Ff", 0, Steady(0)),
            ("FfF", 2, Steady(0)),
            ("fff", 2, Steady(0)),
            ("Fp", 0, Flaky(0)),
            ("fs", 1, Steady(0)),
            ("FpF", 1, Flaky(1)),
            ("FpP", 1, Flaky(2)),
            ("FfP", 2, Flaky(2)),
            ("fp", 3, Flaky(1)),
        ];
        for (script, retries, expected) in cases {
            let mut attempts = script.chars().enumerate();
            let settled = settle(script.starts_with(char::is_uppercase), retries, |is_watched| {
                let (number, letter) = attempts.next().ok_or("too many attempts")?;
                assert_eq!(is_watched, letter.is_uppercase(), "{script}");
                let verdict = match letter {
                    'P' | 'p' => Verdict::Passed,
                    's' => Verdict::Skipped,
                    _ => Verdict::Failed,
                };
                Ok((verdict, number))
            });
            assert_eq!((settled, attempts.next()), (Ok::<_, &str>(expected), None), "{script}");
        }
    }
}
