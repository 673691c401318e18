use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use serde_json::json;
use spectrace_analyzer::invariants::{FunctionCatalog, InvariantText, OperationalAbstraction};
use spectrace_analyzer::{Execution, Location};
use spectrace_engine::{DaikonWriter, MissingProbes, ModelCache};
use spectrace_model::{AtPath, Error, Mode, Result};
use spectrace_store::{DEFAULT_RECORDING, Store};

use crate::failure::note;
use crate::flags::StoreFlags;
use crate::grammar::GrammarFlags;
use crate::naming::named;
use crate::output::{Format, Table, counted};

/// Print what held at the entry and the exits of each function, over all tests
///
/// It needs a recording of a build with SPECTRACE_PROBES=values.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct Invariants {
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
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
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

struct Found {
    function: String,
    location: Location,
    statement: InvariantText,
    samples: u64,
    change: Option<&'static str>,
}

impl Invariants {
    pub fn run(self) -> Result<ExitCode> {
        let store = self.store.open()?;
        if let Some(path) = &self.daikon {
            return self.export(&store, path).map(|()| ExitCode::SUCCESS);
        }
        let mut found = self.infer(&store, &self.recording)?;
        if let Some(old) = &self.against {
            found = changes(self.infer(&store, old)?, found);
        }
        found.sort_by(|one, other| (&one.location.file, &one.function).cmp(&(&other.location.file, &other.function)));
        let (mut table, mut last) = (Table::new(self.format, COLUMNS), None);
        for Found { function, location, statement: InvariantText { point, expression, .. }, samples, change } in &found
        {
            let cells = [
                json!(function),
                json!(location.file),
                json!(location.line),
                json!(point),
                json!(expression),
                json!(samples),
                json!(change),
            ];
            table.row(&cells, |out| {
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

    fn for_each_run(&self, store: &Store, name: &str, mut visit: impl FnMut(&Execution) -> Result<()>) -> Result<()> {
        let (recording, models) = (store.recording(name)?, ModelCache::new(store));
        let (tests, mut lack, mut read) = (named(recording, &self.test)?, None, 0);
        for test in &tests {
            let Some(run) = recording.run(test)?.filter(|run| run.doubt.is_none()) else { continue };
            let execution = models.execution(&run)?;
            match MissingProbes::of(&execution, Mode::Values) {
                None => read += visit(&execution).map(|()| 1)?,
                missing => lack = lack.or(missing),
            }
        }
        match (read, lack) {
            (0, Some(lack)) => return Err(lack.into()),
            (0, None) => {
                return Err(Error::input(format!(
                    "`{name}` has no sound run\nBuild with SPECTRACE_PROBES=values, and record again."
                ))
                .into());
            }
            _ if read < tests.len() => {
                note(&format!("left out {} without values", counted(tests.len() - read, "test")))
            }
            _ => {}
        }
        Ok(())
    }

    fn infer(&self, store: &Store, recording: &str) -> Result<Vec<Found>> {
        let (mut catalog, mut abstraction, grammar) =
            (FunctionCatalog::default(), OperationalAbstraction::default(), self.grammar.grammar());
        self.for_each_run(store, recording, |execution| {
            let summary = catalog.summarize(execution)?;
            abstraction.add(&catalog, &summary);
            Ok(())
        })?;
        let mut found = Vec::new();
        for (id, function) in catalog
            .functions
            .iter_enumerated()
            .filter(|(_, one)| self.function.as_ref().is_none_or(|text| one.name.contains(text)))
        {
            found.extend(abstraction.invariants(&catalog, id, &grammar).iter().map(|invariant| Found {
                function: function.name.clone(),
                location: function.location.clone(),
                statement: invariant.statement(function),
                samples: abstraction.samples(id, &invariant.point),
                change: None,
            }));
        }
        Ok(found)
    }

    fn export(&self, store: &Store, path: &Path) -> Result<()> {
        let create = |ending| File::create(path.with_added_extension(ending)).map(BufWriter::new);
        let mut daikon = None;
        self.for_each_run(store, &self.recording, |execution| {
            // Not before there is something to write, so that an earlier export outlives a mistake.
            let writer = daikon
                .take()
                .map_or_else(|| DaikonWriter::new(create("dtrace")?, self.function.as_deref().unwrap_or_default()), Ok)
                .at(path)?;
            daikon.insert(writer).add(execution).or_else(|error| match error.cause::<io::Error>() {
                Some(cause) => Err(io::Error::new(cause.kind(), cause.to_string())).at(path),
                None => Err(error),
            })
        })?;
        Ok(daikon.map_or(Ok(()), |daikon| daikon.finish(create("decls")?)).at(path)?)
    }
}

fn changes(old: Vec<Found>, new: Vec<Found>) -> Vec<Found> {
    let key = |one: &Found| (one.location.file.clone(), one.function.clone(), one.statement.key.clone());
    let [before, after]: [HashSet<_>; 2] = [&old, &new].map(|all| all.iter().map(key).collect());
    let lost =
        old.into_iter().filter(|one| !after.contains(&key(one))).map(|one| Found { change: Some("lost"), ..one });
    lost.chain(
        new.into_iter().filter(|one| !before.contains(&key(one))).map(|one| Found { change: Some("gained"), ..one }),
    )
    .collect()
}
