//! What the commands that run tests say while they do, and afterwards.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use spectrace_exec::recorder::RunSummary;

/// Makes a bar that is drawn only if standard error is a terminal. Its message follows the noun.
pub fn bar(activity: &str, len: usize, noun: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(&format!("{activity} {{wide_bar}} {{pos}}/{{len}} {noun}{{msg}}, {{elapsed}}"));
    ticking(ProgressBar::new(len as u64).with_style(style.expect("the template is valid")))
}

fn ticking(bar: ProgressBar) -> ProgressBar {
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

/// Spells out how many tests passed, failed and so on.
pub fn results(summary: &RunSummary) -> String {
    let RunSummary { passed, failed, timed_out, skipped, flaky, .. } = summary;
    let mut line = format!("{passed} passed, {failed} failed, {timed_out} timed out");
    let rare = [(skipped, "skipped"), (flaky, "flaky")].into_iter().filter(|(count, _)| **count > 0);
    line.extend(rare.map(|(count, word)| format!(", {count} {word}")));
    line
}

/// Describes the runs that will not let their tests be skipped.
pub fn caveats(summary: &RunSummary) -> impl Iterator<Item = String> {
    let doubts = summary.doubts.iter().map(|(doubt, count)| format!("{count} doubtful because {doubt}"));
    doubts.chain(summary.unwatched.iter().map(|(why, count)| format!("{count} with unknown files because {why}")))
}

/// Shows a spinner during work of unknown length, which a signal stops in order. It is given a function that shows what
/// it is doing.
pub fn while_spinning<T>(work: impl FnOnce(&(dyn Fn(String) + Sync)) -> T) -> T {
    spectrace_exec::interrupt::catch();
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("the template is valid");
    let spinner = ticking(ProgressBar::new_spinner().with_style(style));
    let result = work(&|message| spinner.set_message(spectrace_model::printable(&message)));
    spinner.finish_and_clear();
    result
}
