use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use spectrace_analyzer::spectra::result_digest;
use spectrace_analyzer::suites::{Criteria, CriteriaExperiment, CriteriaScore, Criterion};
use spectrace_lab::study::criteria::{ALL_CRITERIA, CriteriaComparison, STOP_AFTER, SUITES};
use spectrace_model::{AtPath, Error, Result};
use spectrace_store::Store;

use super::PoolFlags;
use crate::failure::note;
use crate::flags::parse_count;
use crate::output::{Format, Table, counted};

/// Compare the faults that each criterion's suites find, at equal sizes
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct Compare {
    /// Criteria, with commas between them [default: all that the probes allow]
    #[arg(long, value_name = "CRITERIA", value_delimiter = ',')]
    by: Vec<Criteria>,
    /// The recording of a faulty version. May be repeated [default: every other recording of the same tests]
    #[arg(long, value_name = "NAME", num_args = 1..)]
    faulty: Vec<String>,
    /// How many suites of each criterion to draw
    #[arg(long = "suites", value_name = "N", default_value_t = SUITES as u32, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    suite_count: u32,
    /// An operational suite is done once so many candidates in a row change nothing
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::new(STOP_AFTER).expect("it is not 0"), value_parser = parse_count)]
    stop_after: NonZeroUsize,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// A folder for the tables and the plot of the curves
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    #[command(flatten)]
    pool: PoolFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace suite compare --recording original --faulty v1 --faulty v2 --out curves";

const COLUMNS: &[&str] = &["by", "size", "detection", "stacking", "area", "operational_coverage"];

impl Compare {
    pub fn run(self) -> Result<()> {
        if let Some(mixed) = self.by.iter().find(|criteria| criteria.has(Criterion::Random) && criteria.0.len() > 1) {
            return Err(Error::input(format!(
                "`{mixed}` keeps every test\nLeave out `random`, which is always compared."
            ))
            .into());
        }
        let (store, grammar) = (self.pool.store.open()?, self.pool.grammar.grammar());
        let needed: Vec<_> = self.by.iter().flat_map(|criteria| criteria.0.clone()).collect();
        let loaded = self.pool.load(&store, &needed, if needed.is_empty() { &ALL_CRITERIA } else { &[] })?;
        let (faults, suites, stop_after) =
            (&self.faults(&store, &loaded.names)?, self.suite_count as usize, self.stop_after.get());
        let experiment =
            CriteriaExperiment { pool: loaded.view(&grammar), faults, suites, stop_after, seed: self.seed };
        let standings = experiment.run(&if needed.is_empty() { Criteria::usual(&loaded.criteria) } else { self.by });

        let mut table = Table::new(self.format, COLUMNS);
        table.heading(&format!(
            "{:<20}{:>8}{:>11}{:>10}{:>7}{:>13}",
            "by", "size", "detection", "stacking", "area", "operational"
        ))?;
        for CriteriaScore { criteria, size, detection, operational_coverage, stacking, area, .. } in &standings {
            let cells = [
                json!(criteria),
                json!(size),
                json!(detection),
                json!(stacking),
                json!(area),
                json!(operational_coverage),
            ];
            let size = size.map_or(String::new(), |size| format!("{size:.1}"));
            let [found, close] = [detection, operational_coverage]
                .map(|share| share.map_or(String::new(), |share| format!("{:.1}%", share * 100.0)));
            table.row(&cells, |out| {
                writeln!(
                    out,
                    "{}",
                    format!("{criteria:<20}{size:>8}{found:>11}{stacking:>10.2}{area:>7.2}{close:>13}").trim_end()
                )
            })?;
        }
        table.finish()?;
        note(&format!("over {} that some test reveals", counted(faults.len(), "fault")));
        let comparison = CriteriaComparison { version: self.pool.recording[0].clone(), standings };
        Ok(self.out.map_or(Ok(()), |out| comparison.save(&out).at(out))?)
    }

    /// For each faulty version that has any, the tests whose result is not the pool's.
    fn faults(&self, store: &Store, tests: &[String]) -> Result<Vec<Vec<usize>>> {
        let results = |name: &String| -> Result<Option<Vec<_>>> {
            let recording = store.recording(name)?;
            let results = tests.iter().map(|test| Ok(recording.run(test)?.map(|run| result_digest(&run))));
            results.collect()
        };
        let (expected, mut faults) = (results(&self.pool.recording[0])?.unwrap_or_default(), Vec::new());
        let others = store.recording_names()?.into_iter().filter(|name| !self.pool.recording.contains(name));
        for name in if self.faulty.is_empty() { others.collect() } else { self.faulty.clone() } {
            match results(&name)? {
                Some(found) => {
                    faults.push((0..tests.len()).filter(|&test| found[test] != expected[test]).collect::<Vec<_>>())
                }
                None if self.faulty.is_empty() => {}
                None => {
                    return Err(Error::input(format!(
                        "`{name}` lacks some of the pool's tests\nRecord all of them on that version."
                    ))
                    .into());
                }
            }
        }
        faults.retain(|revealing| !revealing.is_empty());
        match faults.is_empty() {
            true => Err(Error::input("no test reveals a fault\nRecord the pool on each faulty version too, with `spectrace record --as NAME`.").into()),
            false => Ok(faults),
        }
    }
}
