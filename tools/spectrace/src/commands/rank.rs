use std::io::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::Args;
use serde_json::json;
use spectrace_analyzer::Place;
use spectrace_analyzer::ranking::{Formula, Granularity, Suspect, Tie, VerdictCounts, rank};
use spectrace_engine::{ModelCache, SuspectList};
use spectrace_model::{Error, Result};
use spectrace_store::DEFAULT_RECORDING;

use crate::failure::note;
use crate::files::{FileFlags, note_outside};
use crate::flags::{StoreFlags, one_of, parse_count};
use crate::output::{Format, Table, counted};
use crate::verdicts::VerdictFlags;

/// Rank lines, branches or paths by how closely running them goes with failing
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct Rank {
    /// What to rank. Paths need `path` or `trace` probes
    #[arg(long, default_value = "lines", ignore_case = true, value_parser = one_of::<Granularity>())]
    by: Granularity,
    #[arg(long, default_value = "ochiai", ignore_case = true, value_parser = one_of::<Formula>())]
    formula: Formula,
    /// Only the first N places, and all that tie with them [default: 20 as text, or else all]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    top: Option<NonZeroUsize>,
    /// The recording to read
    #[arg(long, value_name = "NAME", default_value = DEFAULT_RECORDING)]
    recording: String,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    verdicts: VerdictFlags,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    #[command(flatten)]
    store: StoreFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace record --ctest build
  spectrace rank
  spectrace rank --oracle before --by branches --formula dstar --format csv";

const COLUMNS: &[&str] =
    &["rank", "last_rank", "score", "file", "line", "function", "label", "failed", "passed", "guessed"];
const TEXT_TOP: usize = 20;

impl Rank {
    pub fn run(self) -> Result<ExitCode> {
        let store = self.store.open()?;
        let recording = store.recording(&self.recording)?;
        let verdicts = self.verdicts.open(&store, recording)?;
        let mut judged = spectrace_engine::suspects(recording, &ModelCache::new(&store), self.by, |name, run| {
            verdicts.has_failed(name, run)
        })?;
        self.check(&judged)?;
        let kept =
            self.files.files()?.among(judged.suspects.iter().map(|suspect| suspect.place.location.file.as_str()))?;
        judged.suspects.retain(|suspect| kept.has(&suspect.place.location.file));
        let top = self.top.map_or(if self.format == Format::Text { TEXT_TOP } else { usize::MAX }, NonZeroUsize::get);
        let mut table = Table::new(self.format, COLUMNS);
        table.heading(&format!("{:>9}  {:>8}  {:>6}  {:>6}", "rank", "score", "failed", "passed"))?;
        for tie in rank(&judged.suspects, judged.tests, self.formula).iter().take_while(|tie| tie.first <= top) {
            tie.suspects.iter().try_for_each(|suspect| print(&mut table, tie, suspect))?;
        }
        table.finish()?;
        let VerdictCounts { failed, passed } = judged.tests;
        note(&format!(
            "ranked {} {}, from {failed} failing and {passed} passing tests",
            judged.suspects.len(),
            <&str>::from(self.by)
        ));
        note_outside(kept.outside);
        if judged.unsound > 0 {
            note(&format!("left out {} with no probes or a lost recording", counted(judged.unsound, "test")));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn check(&self, judged: &SuspectList) -> Result<()> {
        if judged.tests.failed == 0 {
            return Err(Error::input(format!(
                "no test with probes fails in `{}`\nIf a wrong output is a failure, give --oracle RECORDING or --verdicts FILE.",
                self.recording
            )));
        }
        if self.by == Granularity::Paths && judged.suspects.iter().all(Suspect::is_unfinished) {
            return Err(Error::input(
                "the recording has no paths\nBuild with SPECTRACE_PROBES=path, and record again.",
            ));
        }
        Ok(())
    }
}

fn print(table: &mut Table, tie: &Tie, suspect: &Suspect) -> std::io::Result<()> {
    let Suspect {
        place: Place { location, function, label }, tally: VerdictCounts { failed, passed }, is_guessed, ..
    } = suspect;
    // JSON has no infinity, and R and pandas both read this one.
    let score = if tie.score.is_finite() { json!(tie.score) } else { json!("Inf") };
    let (first, last) = (tie.first, tie.last());
    let cells = [
        json!(first),
        json!(last),
        score,
        json!(location.file),
        json!(location.line),
        json!(**function),
        json!(label),
        json!(failed),
        json!(passed),
        json!(is_guessed),
    ];
    table.row(&cells, |out| {
        let places = if first == last { first.to_string() } else { format!("{first}-{last}") };
        let line =
            format!("{places:>9}  {:>8.3}  {failed:>6}  {passed:>6}  {location}  {function}  {label}", tie.score);
        writeln!(out, "{}{}", line.trim_end(), if *is_guessed { "  (may have run before a crash)" } else { "" })
    })
}
