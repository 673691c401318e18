use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use serde_json::{Value, json};
use spectrace_engine::{Choice, Reason, Selection};
use spectrace_exec::runners::{Test, filters};
use spectrace_model::Result;

use crate::output::{self, Format, Table, seconds};
use crate::selecting::{self, Subject};

/// Print the tests that the changes since their recording can affect
///
/// It reads the binaries as they are now, so build first. The reasons are summed up on standard error.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct Select {
    #[command(flatten)]
    subject: Subject,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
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

impl Select {
    pub fn run(self) -> Result<ExitCode> {
        let (tests, selection) = self.subject.select()?;
        let chosen: Vec<usize> = (0..tests.len()).filter(|&index| selection.has(index)).collect();
        if self.filters {
            print_filters(&tests, &chosen)?;
        } else if self.format == Format::Json {
            output::print_json(&self.report(&tests, &chosen, &selection))?;
        } else {
            let mut table = Table::new(self.format, COLUMNS);
            for (test, choice) in chosen.iter().map(|&index| (&tests[index], &selection.choices[index])) {
                table.row(&cells(test, choice), |out| writeln!(out, "{}", test.name))?;
            }
            table.finish()?;
        }
        selecting::summarize(&selection);
        Ok(ExitCode::SUCCESS)
    }

    fn report(&self, tests: &[Test], chosen: &[usize], selection: &Selection) -> Value {
        let technique = self.subject.technique();
        let causes = selection.causes().into_iter().map(|(cause, tests)| json!({"cause": cause, "tests": tests}));
        json!({
            "technique": technique.to_string(),
            "safe": technique.is_safe(),
            "total": tests.len(),
            "expected_seconds": selecting::recorded_seconds(selection, true),
            "skipped_seconds": selecting::recorded_seconds(selection, false),
            "chosen": chosen.iter().map(|&index| object(&tests[index], &selection.choices[index])).collect::<Value>(),
            "causes": causes.collect::<Value>(),
            "unreached": selection.unreached,
            "filters": filters(tests, chosen),
        })
    }
}

fn cells(test: &Test, choice: &Choice) -> [Value; 6] {
    let reason = choice.reason.as_ref();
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

fn print_filters(tests: &[Test], chosen: &[usize]) -> io::Result<()> {
    let mut out = output::stdout();
    for filter in filters(tests, chosen) {
        let words = filter.program.iter().chain(&filter.arguments).map(String::as_str);
        let kind = json!(filter.kind);
        writeln!(out, "{}\t{}", kind.as_str().unwrap_or_default(), shlex::try_join(words).map_err(io::Error::other)?)?;
    }
    out.flush()
}
