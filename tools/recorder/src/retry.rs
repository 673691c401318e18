//! Decides which attempt at a test stands.

use spectrace_model::run::Verdict;

/// What became of the attempts.
#[derive(Debug, PartialEq)]
pub enum Settled<T> {
    Steady(T),
    /// It both failed and passed when it was run in the same way.
    Flaky(T),
    /// It passes only without the file watcher, and this is that attempt.
    Disturbed(T),
}

/// `attempt` runs the test, watched or not. A watched failure is tried without the watcher, and that takes the place
/// of a retry if it fails too.
pub fn settle<T, E>(
    is_watched: bool,
    retries: u32,
    mut attempt: impl FnMut(bool) -> Result<(Verdict, T), E>,
) -> Result<Settled<T>, E> {
    let (verdict, first) = attempt(is_watched)?;
    if verdict != Verdict::Failed {
        return Ok(Settled::Steady(first));
    }
    let (mut tries, mut unwatched_pass) = (retries, None);
    if is_watched {
        match attempt(false)? {
            (Verdict::Failed, _) => tries = retries.saturating_sub(1),
            // One more watched attempt tells a test that the watcher disturbs from a flaky one.
            (_, pass) => (tries, unwatched_pass) = (1, Some(pass)),
        }
    }
    for _ in 0..tries {
        let (verdict, later) = attempt(is_watched)?;
        if verdict != Verdict::Failed {
            return Ok(Settled::Flaky(if retries > 0 { later } else { first }));
        }
    }
    Ok(unwatched_pass.map_or(Settled::Steady(first), Settled::Disturbed))
}

#[cfg(test)]
mod tests {
    use super::Settled::*;
    use super::*;

    #[test]
    fn a_failure_stands_unless_a_retry_or_the_watcher_explains_it() {
        // Each letter is an attempt that passes or fails, and a capital is one that must be watched.
        let cases = [
            ("P", 0, Steady(0)),
            ("f", 0, Steady(0)),
            ("Ff", 0, Steady(0)),
            ("FfF", 2, Steady(0)),
            ("fff", 2, Steady(0)),
            ("FpF", 0, Disturbed(1)),
            ("FpP", 0, Flaky(0)),
            ("FpP", 1, Flaky(2)),
            ("FfP", 2, Flaky(2)),
            ("fp", 3, Flaky(1)),
        ];
        for (script, retries, expected) in cases {
            let mut attempts = script.chars().enumerate();
            let settled = settle(script.starts_with(char::is_uppercase), retries, |is_watched| {
                let (number, letter) = attempts.next().ok_or("too many attempts")?;
                assert_eq!(is_watched, letter.is_uppercase(), "{script}");
                Ok((if "Pp".contains(letter) { Verdict::Passed } else { Verdict::Failed }, number))
            });
            assert_eq!((settled, attempts.next()), (Ok::<_, &str>(expected), None), "{script}");
        }
    }
}
