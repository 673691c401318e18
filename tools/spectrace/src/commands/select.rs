//! `spectrace select`: prints the tests that the changes can affect.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use serde_json::{Value, json};
use spectrace_analyzer::selection::{Choice, Reason, Selection};
use spectrace_exec::runners::{Test, TestList, filters};
use spectrace_model::run::seconds;
use spectrace_model::{Result, TestId};
use spectrace_report::Format;

use crate::flags::{SelectionFlags, one_of};
use crate::{log, output};

/// Print the tests that the changes since their recording can affect
///
/// It reads the binaries as they are now, so build first. The reasons are summed up on standard error.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct SelectArgs {
    #[command(flatten)]
    flags: SelectionFlags,
    #[arg(long, value_parser = one_of::<Format>(), ignore_case = true, default_value = "text")]
    format: Format,
    /// Print the arguments that make each runner run the chosen tests, one runner or binary a line
    #[arg(long, conflicts_with = "format")]
    filters: bool,
}

const EXAMPLE: &str = "\
Example:
  spectrace select
  spectrace select --technique pythia --format json";

const COLUMNS: &[&str] = &["test", "kind", "reason", "file", "line", "seconds"];

impl SelectArgs {
    pub fn run(self) -> Result<ExitCode> {
        let (tests, selection) = self.flags.select()?;
        let chosen: Vec<TestId> = tests.keys().filter(|&id| selection.has(id)).collect();
        if self.filters {
            print_filters(&tests, &chosen)?;
        } else if self.format == Format::Json {
            output::print_json(&self.report(&tests, &chosen, &selection))?;
        } else {
            let mut table = output::table(self.format, COLUMNS);
            for (test, choice) in chosen.iter().map(|&id| (&tests[id], &selection.choices[id])) {
                table.row_or_text(cells(test, choice).map(Into::into), |out| writeln!(out, "{}", test.name))?;
            }
            table.finish()?;
        }
        log::summarize(&selection);
        Ok(ExitCode::SUCCESS)
    }

    fn report(&self, tests: &TestList, chosen: &[TestId], selection: &Selection) -> Value {
        let technique = self.flags.technique();
        let causes = selection.causes().into_iter().map(|(cause, tests)| json!({"cause": cause, "tests": tests}));
        json!({
            "technique": technique.to_string(),
            "safe": technique.is_safe(),
            "total": tests.len(),
            "expected_seconds": selection.recorded_seconds(true),
            "skipped_seconds": selection.recorded_seconds(false),
            "chosen": chosen.iter().map(|&id| object(&tests[id], &selection.choices[id])).collect::<Value>(),
            "causes": causes.collect::<Value>(),
            "unreached": selection.unreached,
            "filters": filters(tests, chosen),
        })
    }
}

fn cells(test: &Test, choice: &Choice) -> [Value; 6] {
    let reason = choice.reason();
    let location = match reason {
        Some(Reason::Reaches { change, .. }) => Some(&change.location),
        _ => None,
    };
    [
        json!(test.name),
        json!(reason.map(Reason::code)),
        json!(reason.map(Reason::to_string)),
        json!(location.map(|location| &location.file)),
        json!(location.map(|location| location.line)),
        json!(choice.micros.map(seconds)),
    ]
}

pub fn object(test: &Test, choice: &Choice) -> Value {
    COLUMNS.iter().copied().zip(cells(test, choice)).collect()
}

fn print_filters(tests: &TestList, chosen: &[TestId]) -> io::Result<()> {
    let mut out = output::stdout();
    for filter in filters(tests, chosen) {
        let words = filter.program.iter().chain(&filter.arguments).map(String::as_str);
        let kind = json!(filter.kind);
        writeln!(out, "{}\t{}", kind.as_str().unwrap_or_default(), shlex::try_join(words).map_err(io::Error::other)?)?;
    }
    out.flush()
}
