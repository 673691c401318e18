//! `spectrace invariants`: prints what held in each function.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use spectrace_analyzer::invariants::InvariantText;
use spectrace_engine::workflows::invariants::{FoundInvariant, Samples, changes};
use spectrace_model::{Result, counted};
use spectrace_report::{Format, cells};
use spectrace_store::DEFAULT_RECORDING;

use crate::flags::{GrammarFlags, StoreFlags, one_of};
use crate::log;
use crate::output::{self, note};

/// Print what held at the entry and the exits of each function, over all tests
///
/// It needs a recording of a build with SPECTRACE_PROBES=values.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct InvariantsArgs {
    /// Only the functions whose names hold this text
    #[arg(long, value_name = "TEXT")]
    function: Option<String>,
    /// Only this test, by its name or a part that only its name has. May be repeated
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    test: Vec<String>,
    /// Print only what differs from this earlier recording
    #[arg(long, value_name = "NAME")]
    against: Option<String>,
    /// With --against, exit with 1 if anything differs
    #[arg(long)]
    exit_code: bool,
    /// Write the samples for Daikon instead, as PATH.decls and PATH.dtrace
    #[arg(long, value_name = "PATH", conflicts_with = "against")]
    daikon: Option<PathBuf>,
    #[command(flatten)]
    grammar: GrammarFlags,
    /// The recording to read
    #[arg(long, value_name = "NAME", default_value = DEFAULT_RECORDING)]
    recording: String,
    #[arg(long, value_parser = one_of::<Format>(), ignore_case = true, default_value = "text")]
    format: Format,
    #[command(flatten)]
    store: StoreFlags,
}

const EXAMPLE: &str = "\
Example:
  SPECTRACE_PROBES=values make CC=spectrace-cc
  spectrace record --commands tests.txt
  spectrace invariants --function parse";

const COLUMNS: &[&str] = &["function", "file", "line", "point", "invariant", "samples", "change"];

impl InvariantsArgs {
    pub fn run(self) -> Result<ExitCode> {
        let store = self.store.open()?;
        let samples =
            Samples { store: &store, tests: &self.test, function: self.function.as_deref().unwrap_or_default() };
        let (grammar, progress) = (self.grammar.grammar(), &mut log::printer(None));
        if let Some(path) = &self.daikon {
            return samples.export_for_daikon(&self.recording, path, progress).map(|()| ExitCode::SUCCESS);
        }
        let mut found = samples.infer(&self.recording, &grammar, progress)?;
        if let Some(old) = &self.against {
            found = changes(samples.infer(old, &grammar, progress)?, found);
        }
        found.sort_by(|one, other| (&one.location.file, &one.function).cmp(&(&other.location.file, &other.function)));
        let (mut table, mut last) = (output::table(self.format, COLUMNS), None);
        for FoundInvariant {
            function,
            location,
            statement: InvariantText { point, expression, .. },
            samples,
            change,
        } in &found
        {
            let cells = cells![function, &location.file, location.line, point, expression, samples, change];
            table.row_or_text(cells, |out| {
                if last.replace((function, &location.file)) != Some((function, &location.file)) {
                    writeln!(out, "{function}  {location}")?;
                }
                let sign = change.map_or("", |change| if change == "gained" { "+ " } else { "- " });
                writeln!(out, "  {sign}{point:<4}  {expression}")
            })?;
        }
        table.finish()?;
        note(&format!(
            "{}{}",
            counted(found.len(), "invariant"),
            if self.against.is_some() { " gained or lost" } else { "" }
        ));
        Ok(ExitCode::from(u8::from(self.exit_code && self.against.is_some() && !found.is_empty())))
    }
}
