//! `spectrace reflect`: applies a fix to earlier versions.

use std::io::Write;
use std::process::ExitCode;

use clap::Args;
use serde_json::json;
use spectrace_lab::bisect::{ReflectOptions, ReflectOutcome};
use spectrace_model::{Result, counted, printable};
use spectrace_report::{Format, cells};

use crate::flags::{BuildFlags, current_repository, one_of};
use crate::output::{self, note};

/// Apply a fix to the earlier versions, so that the next bisect sees past its fault
///
/// No commit is changed. Versions on which the fix does not apply or build are left out of later searches.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct ReflectArgs {
    /// A commit or a patch file [default: the changes that are not committed]
    #[arg(long, value_name = "REV|FILE")]
    fix: Option<String>,
    /// Try every version since this one [default: those since the fault that the last search found]
    #[arg(long, value_name = "REV")]
    good: Option<String>,
    #[command(flatten)]
    build_flags: BuildFlags,
    /// Drop all the fixes that were reflected
    #[arg(long)]
    forget: bool,
    #[arg(long, value_parser = one_of::<Format>(), ignore_case = true, default_value = "text")]
    format: Format,
}

const EXAMPLE: &str = "\
Example:
  spectrace bisect --good v1.2 --build make --test ./check
  spectrace reflect    # after fixing the line that it shows
  spectrace bisect --good v1.2 --build make --test ./check";

impl ReflectArgs {
    pub fn run(self) -> Result<ExitCode> {
        let repository = current_repository()?;
        if self.forget {
            note(&format!("forgot {}", counted(spectrace_lab::bisect::forget(&repository)?, "reflection")));
            return Ok(ExitCode::SUCCESS);
        }
        let options = ReflectOptions { fix: self.fix, good: self.good, recipe: self.build_flags.recipe(&repository)? };
        let outcomes = self
            .build_flags
            .with_environment(|environment| spectrace_lab::bisect::reflect(repository, options, environment))?;
        let mut table = output::table(self.format, &["commit", "subject", "fate"]);
        for (commit, outcome) in &outcomes {
            table.row_or_text(cells![&commit.id, &commit.subject, json!(outcome)], |out| {
                let words = match outcome {
                    ReflectOutcome::Unaffected => return Ok(()),
                    ReflectOutcome::Mended => "mended",
                    ReflectOutcome::DoesNotApply => "does not apply",
                    ReflectOutcome::DoesNotBuild => "does not build",
                };
                writeln!(out, "{words:<14}  {} {}", commit.short_id(), printable(&commit.subject))
            })?;
        }
        table.finish()?;
        let [mended, unaffected] = [ReflectOutcome::Mended, ReflectOutcome::Unaffected]
            .map(|outcome| outcomes.iter().filter(|one| one.1 == outcome).count());
        note(&format!("mended {}, and left out {}", counted(mended, "version"), outcomes.len() - mended - unaffected));
        Ok(ExitCode::SUCCESS)
    }
}
