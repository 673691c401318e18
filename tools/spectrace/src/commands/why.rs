//! `spectrace why`: says why a test is chosen or skipped.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use spectrace_engine::{find_test, workflows};
use spectrace_model::Result;
use spectrace_report::{Format, changed_lines_text};

use super::select;
use crate::flags::{SelectionFlags, text_or_json};
use crate::output;

/// Say why a test is chosen or skipped
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct WhyArgs {
    /// The test's name, or a part that only its name has
    test: String,
    #[command(flatten)]
    flags: SelectionFlags,
    #[arg(long, value_parser = text_or_json(), ignore_case = true, default_value = "text")]
    format: Format,
}

const EXAMPLE: &str = "\
Example:
  spectrace why Parser.RejectsEmptyInput";

impl WhyArgs {
    pub fn run(self) -> Result<ExitCode> {
        let (tests, selection) = self.flags.select()?;
        let index = find_test(&tests.iter().map(|test| test.name.as_str()).collect::<Vec<_>>(), &self.test)?;
        let (test, choice) = (&tests.raw[index], &selection.choices.raw[index]);
        let changed = workflows::why::changed_lines((&self.flags.store.open()?, &self.flags.recording), &test.name)?;
        if self.format == Format::Json {
            let mut object = select::object(test, choice);
            object["chosen"] = choice.reason().is_some().into();
            object["changed_lines"] = serde_json::json!(changed);
            output::print_json(&object)?;
            return Ok(ExitCode::SUCCESS);
        }
        let verdict = match choice.reason() {
            Some(reason) => format!("chosen: {reason}"),
            None if !self.flags.technique().is_safe() => {
                format!("skipped: `{}` does not take it", self.flags.technique())
            }
            None => "skipped: neither the code that it runs nor its inputs have changed".into(),
        };
        writeln!(io::stdout(), "{}\n  {verdict}", test.name)?;
        if !changed.is_empty() {
            let lines = changed_lines_text(&changed, usize::MAX, None).join("\n    ");
            writeln!(
                io::stdout(),
                "  when it failed, it ran these lines, which had changed since it last passed:\n    {lines}"
            )?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
