//! What the commands that run tests say while they do, and afterwards.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use spectrace_recorder::Summary;

/// Draws only if standard error is a terminal.
pub fn bar(activity: &str, tests: usize) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{activity} {{wide_bar}} {{pos}}/{{len}} tests, {{elapsed}}"));
    let bar = ProgressBar::new(tests as u64).with_style(style.expect("the template is valid"));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

pub fn results(summary: &Summary) -> String {
    let Summary { passed, failed, timed_out, skipped, flaky, .. } = summary;
    let mut line = format!("{passed} passed, {failed} failed, {timed_out} timed out");
    let rare = [(skipped, "skipped"), (flaky, "flaky")].into_iter().filter(|(count, _)| **count > 0);
    line.extend(rare.map(|(count, word)| format!(", {count} {word}")));
    line
}

/// The recordings that will not let their tests be skipped.
pub fn caveats(summary: &Summary) -> impl Iterator<Item = String> {
    let doubts = summary.doubts.iter().map(|(doubt, count)| format!("{count} doubtful because {doubt}"));
    doubts.chain(summary.unwatched.iter().map(|(why, count)| format!("{count} with unknown files because {why}")))
}
