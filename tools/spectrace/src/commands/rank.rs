//! `spectrace rank`: ranks the code that may hold a fault.

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::Args;
use spectrace_analyzer::Place;
use spectrace_analyzer::ranking::{Formula, Granularity, Suspect, Tie, VerdictCounts, rank};
use spectrace_engine::coverage::CoverageRequest;
use spectrace_engine::workflows;
use spectrace_model::{Result, counted};
use spectrace_report::{Cell, Format, cells, ranking};
use spectrace_store::DEFAULT_RECORDING;

use crate::flags::{FileFlags, StoreFlags, VerdictFlags, note_outside, one_of, parse_count};
use crate::output::{self, note};

/// Rank lines, branches, paths or functions by how closely running them goes with failing
///
/// What failing tests ran, and has changed since they last passed, comes first.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct RankArgs {
    /// What to rank. Paths need `path` or `trace` probes
    #[arg(long, default_value = "lines", ignore_case = true, value_parser = one_of::<Granularity>())]
    by: Granularity,
    #[arg(long, default_value = "ochiai", ignore_case = true, value_parser = one_of::<Formula>())]
    formula: Formula,
    /// Order by the formula alone, whatever has changed
    #[arg(long)]
    formula_only: bool,
    /// Only the first N places, and all that tie with them. Text has N rows, and sums up the rest of a tie [default: 20 as
    /// text, or else all]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    top: Option<NonZeroUsize>,
    /// The recording to read
    #[arg(long, value_name = "NAME", default_value = DEFAULT_RECORDING)]
    recording: String,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    verdicts: VerdictFlags,
    #[arg(long, value_parser = one_of::<Format>(), ignore_case = true, default_value = "text")]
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
    &["rank", "last_rank", "score", "file", "line", "function", "label", "failed", "passed", "guessed", "changed"];
const TEXT_TOP: usize = 20;

impl RankArgs {
    pub fn run(self) -> Result<ExitCode> {
        let source = (&self.store.open()?, self.recording.as_str());
        let request = CoverageRequest::new(source, &[], &self.verdicts.options(), self.files.files()?)?;
        let list = workflows::rank::run((&request, &self.recording), self.by, self.formula_only)?;
        let top = self.top.map_or(if self.format == Format::Text { TEXT_TOP } else { usize::MAX }, NonZeroUsize::get);
        let ties = rank(&list.suspects, list.tests, self.formula);
        let rows = ties
            .iter()
            .take_while(|tie| tie.first <= top)
            .flat_map(|tie| tie.suspects.iter().map(move |&it| (tie, it)));
        let mut table = output::table(self.format, COLUMNS);
        match self.format {
            Format::Text => table.heading(&ranking::text(ranking::rows(&ties, &list.lines), top))?,
            _ => rows.map(row).try_for_each(|cells| table.row(cells))?,
        }
        table.finish()?;
        let (VerdictCounts { failed, passed }, count) = (list.tests, list.suspects.len());
        note(&format!("ranked {count} {}, from {failed} failing and {passed} passing tests", <&str>::from(self.by)));
        note_outside(list.outside);
        if list.unsound > 0 {
            note(&format!("left out {} with no probes or a lost recording", counted(list.unsound, "test")));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn row((tie, Suspect { place, counts, is_guessed, is_changed, .. }): (&Tie, &Suspect)) -> [Cell; 11] {
    let (Place { location, function, label }, VerdictCounts { failed, passed }) = (place, counts);
    // JSON has no infinity, and R and pandas both read this one.
    let score = if tie.score.is_finite() { Cell::from(tie.score) } else { "Inf".into() };
    cells![
        tie.first,
        tie.last(),
        score,
        &location.file,
        location.line,
        function,
        label,
        failed,
        passed,
        is_guessed,
        is_changed
    ]
}
