//! The comparison of criteria for suites, in a study or by itself.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::{fs, io};

use spectrace_analyzer::invariants::Grammar;
use spectrace_analyzer::suites::{Criteria, CriteriaExperiment, CriteriaScore, Criterion};
use spectrace_engine::{LoadedPool, ModelCache};
use spectrace_model::Result;
use spectrace_report::ColumnType::{Integer, Real, Share, Text};
use spectrace_report::{Plot, PlotShape, SummaryTable, TableFolder, cells};

use crate::study::context::Study;
use crate::study::folder::ResultsKey;
use crate::study::results::VersionRole;

/// The criteria that are compared unless the user names some.
pub const ALL_CRITERIA: [Criterion; 5] =
    [Criterion::Statement, Criterion::Branch, Criterion::Path, Criterion::DefUse, Criterion::Operational];
/// How many suites of each criterion are drawn.
pub const SUITES: usize = 50;
/// How many candidates in a row may change nothing before a suite is done.
pub const STOP_AFTER: usize = 50;
const MAX_POINTS: usize = 24;

/// The score of each criterion on one version.
pub struct CriteriaComparison {
    pub version: String,
    pub scores: Vec<CriteriaScore>,
}

/// Compares the criteria on each release with a fault that some test reveals. Each such release is built once more,
/// with `values` probes.
pub(crate) fn compare(study: &Study, keys: &[ResultsKey]) -> Result<Vec<CriteriaComparison>> {
    let (mut failing, mut left_out) = (HashMap::<String, Vec<Vec<String>>>::new(), HashSet::new());
    for results in keys.iter().filter_map(|&key| study.folder.load(key)) {
        let tests = results.runs.iter().filter(|row| row.fails()).map(|row| row.test.clone());
        match (results.role, results.pairs.first(), Vec::from_iter(tests)) {
            (VersionRole::Fault, Some(pair), tests) if !tests.is_empty() => {
                failing.entry(pair.base.clone()).or_default().push(tests)
            }
            (VersionRole::Release, ..) => {
                let rows = results.runs.iter().filter(|row| row.is_unstable || row.is_excluded);
                left_out.extend(rows.map(|row| (results.name.clone(), row.test.clone())))
            }
            _ => {}
        }
    }
    let (store, mut comparisons) = (study.folder.store()?, Vec::new());
    for (release, faults) in
        study.subject.releases.iter().filter_map(|release| Some((release, failing.get(&release.version.name)?)))
    {
        let own = store.recording(&release.version.name)?;
        let recordings: Vec<_> =
            [own].into_iter().chain(store.recording_if_any(&study.record_values(&store, release)?)?).collect();
        let counts = |test: &String| !left_out.contains(&(release.version.name.clone(), test.clone()));
        let names = own.tests()?.into_iter().map(|test| test.name).filter(counts).collect();
        let loaded = LoadedPool::load(names, &recordings, &ModelCache::new(&store), &ALL_CRITERIA)?;
        let indices: HashMap<&String, usize> = loaded.names.iter().zip(0..).collect();
        let faults = faults.iter().map(|tests| tests.iter().filter_map(|test| indices.get(test).copied()).collect());
        let (faults, grammar): (Vec<Vec<usize>>, _) =
            (faults.filter(|tests: &Vec<usize>| !tests.is_empty()).collect(), Grammar::default());
        if !faults.is_empty() {
            let (pool, seed) = (loaded.view(&grammar), study.options.sampling.seed);
            let experiment = CriteriaExperiment {
                pool,
                faults: &faults,
                suites: SUITES,
                stop_after: STOP_AFTER,
                seed,
                size: None,
                minimizes: false,
            };
            comparisons.push(CriteriaComparison {
                version: release.version.name.clone(),
                scores: experiment.run(&Criteria::usual(&loaded.criteria)),
            });
        }
        spectrace_exec::interrupt::check()?;
    }
    Ok(comparisons)
}

pub(crate) fn table(comparisons: &[CriteriaComparison]) -> SummaryTable {
    let mut table = SummaryTable::new(&[
        ("version", Text),
        ("by", Text),
        ("size", Real),
        ("detection", Share),
        ("stacking", Real),
        ("area", Real),
        ("operational_coverage", Share),
        ("stacked_size", Integer),
    ]);
    for CriteriaComparison { version, scores } in comparisons {
        for one in scores {
            table.row(cells![
                version,
                &one.criteria,
                one.size,
                one.detection,
                one.stacking,
                one.area,
                one.operational_coverage,
                one.stacked_size
            ]);
        }
    }
    table
}

pub(crate) fn plot(CriteriaComparison { version, scores }: &CriteriaComparison) -> String {
    let len = scores[0].curve.len();
    let sizes = || (1..=len).filter(move |size| size % len.div_ceil(MAX_POINTS) == 0);
    let curve = |one: &CriteriaScore| {
        (one.criteria.replace("+operational", "+op."), sizes().map(|size| Some(one.curve[size - 1])).collect())
    };
    let (categories, shape) =
        (sizes().map(|size| size.to_string()).collect(), PlotShape::Curves(scores.iter().map(curve).collect()));
    Plot { title: format!("Stacked suites of {version:.30}"), axes: ["Tests", "Faults found"], categories, shape }.svg()
}

/// Writes the tables `criteria` and `curves`.
pub(crate) fn save_tables(comparisons: &[CriteriaComparison], out: TableFolder) -> io::Result<()> {
    let mut curves = SummaryTable::new(&[("version", Text), ("by", Text), ("size", Integer), ("detection", Share)]);
    for CriteriaComparison { version, scores } in comparisons {
        for one in scores {
            one.curve
                .iter()
                .zip(1_usize..)
                .for_each(|(&found, size)| curves.row(cells![version, &one.criteria, size, found]));
        }
    }
    table(comparisons).save(out, "criteria").and_then(|()| curves.save(out, "curves"))
}

impl CriteriaComparison {
    /// Writes its tables and its plot to a folder.
    pub fn save(&self, out: &Path, metadata: &[(String, String)]) -> io::Result<()> {
        fs::create_dir_all(out)?;
        save_tables(std::slice::from_ref(self), TableFolder { path: out, metadata })?;
        fs::write(out.join("curves.svg"), plot(self))
    }
}
