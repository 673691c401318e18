//! Makes an input smaller, while it still shows the same difference.

use std::time::{Duration, Instant};

use spectrace_analyzer::reduction::reduce;
use spectrace_model::Result;

use crate::difftest::GeneratedInput;

const MAX_TRIES: usize = 400;
/// Only inputs that make a program hang come near this.
const MAX_TIME: Duration = Duration::from_secs(3);

/// Removes arguments, lines, words and bytes from an input, for as long as `holds` says that it may.
pub fn shrink(
    mut input: GeneratedInput,
    mut holds: impl FnMut(&GeneratedInput) -> Result<bool>,
) -> Result<GeneratedInput> {
    let (started, mut tries) = (Instant::now(), 0);
    let mut holds = |input: GeneratedInput| {
        tries += 1;
        (tries <= MAX_TRIES && started.elapsed() < MAX_TIME).then(|| holds(&input)).transpose()
    };
    input.arguments = fewest(input.arguments.clone(), |arguments| {
        holds(GeneratedInput { arguments: arguments.into(), ..input.clone() })
    })?;
    let cuts: [fn(&u8) -> bool; 3] = [|byte| *byte == b'\n', |byte| !byte.is_ascii_alphanumeric(), |_| true];
    for ends in cuts {
        let pieces = input.content.split_inclusive(ends).collect();
        input.content =
            fewest(pieces, |pieces| holds(GeneratedInput { content: pieces.concat(), ..input.clone() }))?.concat();
    }
    Ok(input)
}

fn fewest<T: Clone>(items: Vec<T>, mut holds: impl FnMut(&[T]) -> Result<Option<bool>>) -> Result<Vec<T>> {
    if items.is_empty() || holds(&[])? == Some(true) { Ok(Vec::new()) } else { reduce(items, holds) }
}
