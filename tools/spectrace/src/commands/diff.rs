//! `spectrace diff`: compares the runs of two recordings.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use serde_json::json;
use spectrace_analyzer::Place;
use spectrace_analyzer::spectra::{Divergence, RunDifference, SpectrumKind};
use spectrace_engine::workflows::diff::{self, DiffCounts};
use spectrace_model::run::Run;
use spectrace_model::{Result, counted};
use spectrace_report::{Format, Out};

use crate::flags::{StoreFlags, one_of};
use crate::output::{self, note};

/// Say which spectra differ for each test of two recordings, and where the runs first part
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct DiffArgs {
    /// A recording's name, as given to `record --as`
    old: String,
    /// Another recording's name
    new: String,
    /// Exit with 1 if anything differs
    #[arg(long)]
    exit_code: bool,
    #[arg(long, value_parser = one_of::<Format>(), ignore_case = true, default_value = "text")]
    format: Format,
    #[command(flatten)]
    store: StoreFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace record --commands tests.txt --as before
  make CC=spectrace-cc    # after a change
  spectrace record --as after
  spectrace diff before after";

const COLUMNS: &[&str] = &["test", "bhs", "bcs", "phs", "pcs", "cps", "ets", "frs", "parting", "change", "recording"];
/// CSV has only the verdicts.
const FLAT_COLUMNS: usize = 8;

impl DiffArgs {
    pub fn run(self) -> Result<ExitCode> {
        let store = self.store.open()?;
        let mut table =
            output::table(self.format, if self.format == Format::Csv { &COLUMNS[..FLAT_COLUMNS] } else { COLUMNS });
        let counts = diff::run(&store, [&self.old, &self.new], |name, difference, [before, after]| {
            let verdicts = SpectrumKind::ALL.map(|kind| difference.differs(kind).into());
            let soundness = before.soundness().max(after.soundness());
            let places = [json!(difference.divergence), json!(difference.change), json!(soundness)].map(Into::into);
            let cells = [name.into()].into_iter().chain(verdicts).chain(places);
            Ok(table.row_or_text(cells, |out| describe(out, name, difference, [before, after]))?)
        })?;
        table.finish()?;
        self.summarize(&counts);
        let has_difference = counts.differing + counts.only_old + counts.only_new > 0;
        Ok(ExitCode::from(u8::from(self.exit_code && has_difference)))
    }

    fn summarize(&self, counts: &DiffCounts) {
        let by_kind = || SpectrumKind::ALL.into_iter().zip(counts.by_kind);
        let parts: Vec<String> = by_kind().filter_map(|(kind, count)| Some(format!("{kind} {}", count?))).collect();
        note(&format!("{} of {} differ: {}", counts.differing, counted(counts.compared, "test"), parts.join(", ")));
        for (count, caveat) in [
            (counts.cut_off, "cut off in a recording, so compared approximately"),
            (counts.unsound, "with no probes or a lost recording, so compared by frs alone"),
            (
                counts.untraced,
                "without a trace. For all spectra, and where runs part, build with SPECTRACE_PROBES=trace",
            ),
        ] {
            if count > 0 {
                note(&format!("{} {caveat}", counted(count, "test")));
            }
        }
        for (count, recording) in [(counts.only_old, &self.old), (counts.only_new, &self.new)] {
            if count > 0 {
                note(&format!("left out {} that only `{recording}` has", counted(count, "test")));
            }
        }
    }
}

fn differing_kinds(difference: &RunDifference) -> impl Iterator<Item = &'static str> {
    SpectrumKind::ALL.into_iter().filter(|&kind| difference.differs(kind) == Some(true)).map(SpectrumKind::name)
}

fn describe(out: &mut Out, name: &str, difference: &RunDifference, runs: [&Run; 2]) -> io::Result<()> {
    let kinds: Vec<&str> = differing_kinds(difference).collect();
    if kinds.is_empty() {
        return Ok(());
    }
    let [is_old_cut_off, is_new_cut_off] = runs.map(Run::is_cut_off);
    let caveat = if is_old_cut_off || is_new_cut_off { " (cut off, so approximate)" } else { "" };
    writeln!(out, "{name}{caveat}\n  differs in {}", kinds.join(" "))?;
    if let Some(change) = &difference.change {
        writeln!(out, "  reaches {change}")?;
    }
    match &difference.divergence {
        // The edges since a cut-off run's last event are unknown, so the runs may have gone on together.
        Some(Divergence { old: Some(place), new: None }) if is_new_cut_off => describe_cut(out, place, "new"),
        Some(Divergence { old: None, new: Some(place) }) if is_old_cut_off => describe_cut(out, place, "old"),
        Some(divergence) => writeln!(out, "  first parts {divergence}"),
        None => Ok(()),
    }
}

fn describe_cut(out: &mut Out, Place { location, function, .. }: &Place, run: &str) -> io::Result<()> {
    writeln!(out, "  first parts at or after {location}, in {function}, where the {run} run's trace ends")
}
