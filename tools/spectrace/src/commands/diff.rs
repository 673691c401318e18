use std::collections::HashSet;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use serde_json::{Value, json};
use spectrace_analyzer::Place;
use spectrace_analyzer::spectra::{Divergence, RunDifference, SpectrumKind};
use spectrace_engine::{ModelCache, RunComparer};
use spectrace_model::Result;
use spectrace_model::run::{Run, Soundness};

use crate::failure::note;
use crate::flags::StoreFlags;
use crate::output::{Format, Out, Table, counted};

/// Say which spectra differ for each test of two recordings, and where the runs first part
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct Diff {
    /// A recording's name, as given to `record --as`
    old: String,
    /// Another recording's name
    new: String,
    /// Exit with 1 if anything differs
    #[arg(long)]
    exit_code: bool,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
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

impl Diff {
    pub fn run(self) -> Result<ExitCode> {
        let store = self.store.open()?;
        let (old, new) = (store.recording(&self.old)?, store.recording(&self.new)?);
        let models = ModelCache::new(&store);
        let mut differ = RunComparer::new(&models);
        let columns = if self.format == Format::Csv { &COLUMNS[..FLAT_COLUMNS] } else { COLUMNS };
        let mut table = Table::new(self.format, columns);
        let mut only_new: HashSet<String> = new.tests()?.into_iter().map(|test| test.name).collect();
        let mut tally = Tally::default();
        for named in old.runs()? {
            let (name, before) = named?;
            only_new.remove(&name);
            let Some(after) = new.run(&name)? else {
                tally.only_old += 1;
                continue;
            };
            let difference = differ.difference(&before, &after)?;
            let soundness = before.soundness().max(after.soundness());
            tally.add(&difference, soundness);
            let verdicts = SpectrumKind::ALL.map(|kind| json!(difference.differs(kind)));
            let places = [json!(difference.parting), json!(difference.change), json!(soundness)];
            let cells: Vec<Value> = [json!(name)].into_iter().chain(verdicts).chain(places).collect();
            table.row(&cells[..columns.len()], |out| describe(out, &name, &difference, [&before, &after]))?;
        }
        table.finish()?;
        tally.only_new = only_new.len();
        self.summarize(&tally);
        let has_difference = tally.differing + tally.only_old + tally.only_new > 0;
        Ok(ExitCode::from(u8::from(self.exit_code && has_difference)))
    }

    fn summarize(&self, tally: &Tally) {
        let told = || SpectrumKind::ALL.into_iter().zip(tally.by_kind);
        let counts: Vec<String> = told().filter_map(|(kind, count)| Some(format!("{kind} {}", count?))).collect();
        note(&format!("{} of {} differ: {}", tally.differing, counted(tally.compared, "test"), counts.join(", ")));
        for (count, caveat) in [
            (tally.cut_off, "cut off in a recording, so compared approximately"),
            (tally.unsound, "with no probes or a lost recording, so compared by frs alone"),
            (
                tally.untraced,
                "without a trace. For all spectra, and where runs part, build with SPECTRACE_PROBES=trace",
            ),
        ] {
            if count > 0 {
                note(&format!("{} {caveat}", counted(count, "test")));
            }
        }
        for (count, recording) in [(tally.only_old, &self.old), (tally.only_new, &self.new)] {
            if count > 0 {
                note(&format!("left out {} that only `{recording}` has", counted(count, "test")));
            }
        }
    }
}

#[derive(Default)]
struct Tally {
    compared: usize,
    differing: usize,
    /// `None` for a spectrum that no test's probes could tell.
    by_kind: [Option<usize>; SpectrumKind::ALL.len()],
    cut_off: usize,
    unsound: usize,
    untraced: usize,
    only_old: usize,
    only_new: usize,
}

impl Tally {
    fn add(&mut self, difference: &RunDifference, soundness: Soundness) {
        self.compared += 1;
        self.cut_off += usize::from(soundness == Soundness::Approximate);
        match (difference.differs(SpectrumKind::Bhs), difference.differs(SpectrumKind::Cps)) {
            (None, _) => self.unsound += 1,
            (_, None) => self.untraced += 1,
            _ => {}
        }
        self.differing += usize::from(differing_kinds(difference).next().is_some());
        for (count, kind) in self.by_kind.iter_mut().zip(SpectrumKind::ALL) {
            if let Some(differs) = difference.differs(kind) {
                *count.get_or_insert(0) += usize::from(differs);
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
    match &difference.parting {
        // The edges since a cut-off run's last event are unknown, so the runs may have gone on together.
        Some(Divergence { old: Some(place), new: None }) if is_new_cut_off => describe_cut(out, place, "new"),
        Some(Divergence { old: None, new: Some(place) }) if is_old_cut_off => describe_cut(out, place, "old"),
        Some(parting) => writeln!(out, "  first parts {parting}"),
        None => Ok(()),
    }
}

fn describe_cut(out: &mut Out, Place { location, function, .. }: &Place, run: &str) -> io::Result<()> {
    writeln!(out, "  first parts at or after {location}, in {function}, where the {run} run's trace ends")
}
