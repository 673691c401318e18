//! `spectrace spectra`: prints what each test ran.

use std::io::Write;
use std::process::ExitCode;

use clap::Args;
use serde_json::json;
use spectrace_analyzer::spectra::{self, SpectrumKind};
use spectrace_analyzer::{Execution, Place, RunError, TraceStep};
use spectrace_engine::{MissingProbes, ModelCache, named_tests};
use spectrace_model::run::Run;
use spectrace_model::{Error, Result, counted};
use spectrace_report::{Format, Table, cells};
use spectrace_store::DEFAULT_RECORDING;

use crate::flags::{StoreFlags, one_of};
use crate::output::{self, note};

/// Print what each test ran
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct SpectraArgs {
    /// Branch hits (bhs) or counts (bcs), path hits (phs) or counts (pcs), the complete path (cps), the execution
    /// trace (ets), or the output and status (frs)
    #[arg(long, default_value = "bhs")]
    kind: SpectrumKind,
    /// Only this test, by its name or a part that only its name has. May be repeated
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    test: Vec<String>,
    /// For cps and ets, print each edge in order in place of a digest
    #[arg(long)]
    full: bool,
    /// Only the functions whose names hold this text
    #[arg(long, value_name = "TEXT")]
    function: Option<String>,
    /// With --full, only this thread. They are numbered from 1, over all of a test's processes
    #[arg(long, value_name = "N", requires = "full")]
    thread: Option<usize>,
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
  spectrace spectra --kind bcs --format csv
  spectrace spectra --kind cps --full --test './app 1' --function parse";

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Elements,
    Digests,
    Steps,
}

impl SpectraArgs {
    pub fn run(self) -> Result<ExitCode> {
        let shape = self.shape()?;
        let store = self.store.open()?;
        let recording = store.recording(&self.recording)?;
        let names = Vec::from_iter(named_tests(recording, &self.test)?.into_iter().map(|test| test.name));
        let models = ModelCache::new(&store);
        let mut table = output::table(
            self.format,
            match shape {
                Shape::Elements => &["test", "function", "file", "line", "id", "count", "label", "recording"],
                Shape::Digests => &["test", "digest", "status", "recording"],
                Shape::Steps => &["test", "thread", "function", "file", "line", "id", "label"],
            },
        );
        let mut too_weak = Vec::new();
        for name in &names {
            let Some(run) = recording.run(name)? else { continue };
            let Err(error) = self.print(&mut table, shape, name, &run, &models) else { continue };
            if error.cause::<RunError>().is_some() {
                return Err(Error::new(error.kind, format!("`{name}`: {error}")));
            }
            too_weak.push((name, error.cause::<MissingProbes>().cloned().ok_or(error)?));
        }
        match too_weak.first() {
            Some(_) if table.is_empty() => return Err(too_weak.swap_remove(0).1.into()),
            Some((name, why)) => {
                note(&format!("left out {}, such as `{name}`: {why}", counted(too_weak.len(), "test")))
            }
            None if table.is_empty() && (self.function.is_some() || self.thread.is_some()) => {
                note("No such function or thread ran.");
            }
            None => {}
        }
        table.finish()?;
        Ok(ExitCode::SUCCESS)
    }

    fn shape(&self) -> Result<Shape> {
        match (self.kind, self.full) {
            (SpectrumKind::Cps | SpectrumKind::Ets, true) => Ok(Shape::Steps),
            (_, true) => Err(Error::input("only a sequence can be printed in full\nAdd --kind cps.")),
            (SpectrumKind::Cps | SpectrumKind::Ets | SpectrumKind::Frs, _) if self.function.is_some() => Err(
                Error::input("a digest covers all functions\nLeave out --function or, for cps and ets, add --full."),
            ),
            (SpectrumKind::Cps | SpectrumKind::Ets | SpectrumKind::Frs, _) => Ok(Shape::Digests),
            _ => Ok(Shape::Elements),
        }
    }

    fn print(&self, table: &mut Table, shape: Shape, name: &str, run: &Run, models: &ModelCache) -> Result<()> {
        let soundness = run.soundness();
        let print_digest = |table: &mut Table, digest: String| {
            let cells = cells![name, &digest, run.outcome.to_string(), json!(soundness)];
            table.row_or_text(cells, |out| writeln!(out, "{digest}  {:<9}  {name}", run.outcome.to_string()))
        };
        if self.kind == SpectrumKind::Frs {
            return Ok(print_digest(table, spectra::result_digest(run).to_string())?);
        }
        if let Some(doubt) = &run.doubt {
            note(&format!("`{name}` is left out: {doubt}"));
            return Ok(());
        }
        let execution = models.execution(run)?;
        let counts = execution.counts()?;
        MissingProbes::check_spectrum(self.kind, execution.mode(&counts))?;
        if shape == Shape::Digests {
            return Ok(print_digest(table, spectra::digest(&execution, self.kind)?.to_string())?);
        }
        table.heading(&if run.is_cut_off() { format!("{name} (cut off, so approximate)") } else { name.into() })?;
        if shape == Shape::Steps {
            return self.print_steps(table, name, &execution);
        }
        for element in spectra::elements(&execution, &counts, self.kind)
            .iter()
            .filter(|element| self.shows(&element.place.function))
        {
            let spectra::SpectrumElement { place: Place { function, location, label }, id, count } = element;
            let cells = cells![name, function, &location.file, location.line, id, count, label, json!(soundness)];
            table.row_or_text(cells, |out| writeln!(out, "{count:>10}  {location}  {function}  {label}"))?;
        }
        Ok(())
    }

    fn print_steps(&self, table: &mut Table, name: &str, execution: &Execution) -> Result<()> {
        let threads = (1..).zip(&execution.run.sequences);
        for (thread, sequence) in threads.filter(|(thread, _)| self.thread.is_none_or(|wanted| wanted == *thread)) {
            table.heading(&format!("  thread {thread}"))?;
            for step in execution.steps(sequence) {
                let TraceStep { image, body, edge } = step?;
                let program = &execution.programs[image];
                let function = program.name(body);
                if self.shows(function) {
                    let (location, label) = (program.edge_location(body, edge), program.label(body, edge).to_string());
                    let cells = cells![name, thread, function, &location.file, location.line, edge.0, &label];
                    table.row_or_text(cells, |out| writeln!(out, "    {location}  {function}  {label}"))?;
                }
            }
        }
        Ok(())
    }

    fn shows(&self, function: &str) -> bool {
        self.function.as_ref().is_none_or(|text| function.contains(text))
    }
}
