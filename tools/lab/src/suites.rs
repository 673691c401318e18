//! Reads what `spectrace suite` chooses from and compares by: a pool of tests, a suite among them, and faults.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use spectrace_analyzer::invariants::Grammar;
use spectrace_analyzer::spectra::result_digest;
use spectrace_analyzer::suites::{Criteria, Criterion, Strategy};
use spectrace_engine::{LoadedPool, ModelCache};
use spectrace_exec::runners::{content_lines, read_user_text};
use spectrace_model::{Error, Result};
use spectrace_store::Store;

/// Reads the tests of the `pool`'s recordings. The `optional` criteria are loaded if the probes allow.
pub fn load_pool(
    store: &Store,
    sources: &[String],
    needed: &[Criterion],
    optional: &[Criterion],
) -> Result<LoadedPool> {
    let recordings: Vec<_> = sources.iter().map(|name| store.recording(name)).collect::<Result<_, _>>()?;
    let names = recordings[0].tests()?.into_iter().map(|test| test.name).collect();
    let mut wanted = [needed, optional].concat();
    wanted.sort();
    wanted.dedup();
    let pool = LoadedPool::load(names, &recordings, &ModelCache::new(store), &wanted)?;
    if let Some((_, missing)) = pool.missing_probes.iter().find(|(criterion, _)| needed.contains(criterion)) {
        return Err(missing.clone().into());
    }
    if pool.criteria.is_empty() {
        return Err(Error::input(format!("`{}` has no sound run\nBuild with probes, and record again.", sources[0])));
    }
    Ok(pool)
}

/// Chooses suites from a pool of recorded tests. A suite is given as a file with one test's name a line.
pub struct SuiteChooser<'a> {
    pub pool: LoadedPool,
    pub grammar: Grammar,
    pub criteria: &'a Criteria,
    /// Shuffles the candidates. Without one they come as recorded, unless the criterion is `random`.
    pub seed: Option<u64>,
}

impl SuiteChooser<'_> {
    /// Adds tests to a suite, or to an empty one. Gives its names, and how many candidates were tried.
    pub fn augment(&self, suite: Option<&Path>, stop_after: usize, size: usize) -> Result<(Vec<String>, usize)> {
        let mut suite = suite.map(|path| read_test_names(path, &self.pool)).transpose()?.unwrap_or_default();
        let candidates = self.ordered((0..self.pool.names.len()).collect());
        let tried = self.pool.view(&self.grammar).augment(self.criteria, &mut suite, &candidates, stop_after, size);
        Ok((self.names(&suite), tried))
    }

    /// Minimizes a suite, or the whole pool. Gives the names that stay, and how many tests there were.
    pub fn minimize(&self, suite: Option<&Path>) -> Result<(Vec<String>, usize)> {
        let suite = self.suite_or_pool(suite)?;
        if self.criteria.has(Criterion::Random) {
            return Ok((self.names(&suite), suite.len()));
        }
        Ok((self.names(&self.pool.view(&self.grammar).minimize(self.criteria, &suite)), suite.len()))
    }

    /// Gives the names of a suite, or of the whole pool, in order of priority.
    pub fn order(&self, suite: Option<&Path>, strategy: Strategy) -> Result<Vec<String>> {
        let (pool, suite) = (self.pool.view(&self.grammar), self.suite_or_pool(suite)?);
        Ok(self.names(&pool.order(self.criteria, strategy, &suite, self.seed.unwrap_or(0))))
    }

    fn suite_or_pool(&self, suite: Option<&Path>) -> Result<Vec<usize>> {
        let all = || Ok((0..self.pool.names.len()).collect());
        Ok(self.ordered(suite.map_or_else(all, |path| read_test_names(path, &self.pool))?))
    }

    fn ordered(&self, mut tests: Vec<usize>) -> Vec<usize> {
        if let Some(seed) = self.seed.or(self.criteria.has(Criterion::Random).then_some(0)) {
            fastrand::Rng::with_seed(seed).shuffle(&mut tests);
        }
        tests
    }

    fn names(&self, tests: &[usize]) -> Vec<String> {
        tests.iter().map(|&index| self.pool.names[index].clone()).collect()
    }
}

/// Gives a suite's size, and how close its invariants are to the pool's, if that has any.
pub fn operational_coverage(pool: &LoadedPool, grammar: &Grammar, suite: &Path) -> Result<(usize, Option<f64>)> {
    let (view, suite) = (pool.view(grammar), read_test_names(suite, pool)?);
    let criteria = Criteria(vec![Criterion::Operational]);
    let whole = view.growing_suite(&criteria, 0..pool.names.len());
    Ok((suite.len(), view.growing_suite(&criteria, suite.iter().copied()).closeness_to(&whole)))
}

/// Reads a file of names, and gives the place of each in the pool, once and in the file's order.
fn read_test_names(path: &Path, pool: &LoadedPool) -> Result<Vec<usize>> {
    let unreadable = |cause| {
        Error::input(format!(
            "cannot read {}: {cause}\nGive a file of UTF-8 text, with one test's name a line.",
            path.display()
        ))
    };
    let text = read_user_text(path).map_err(unreadable)?;
    let (indices, mut seen): (HashMap<&str, usize>, _) =
        (pool.names.iter().map(String::as_str).zip(0..).collect(), HashSet::new());
    let mut suite = Vec::new();
    for (number, line) in content_lines(&text) {
        let advice = "Use the names that `spectrace spectra --kind frs` prints.";
        let index = indices
            .get(line)
            .ok_or_else(|| Error::at_line(path, number, format!("the recording has no test `{line}`\n{advice}")))?;
        suite.extend(seen.insert(index).then_some(index));
    }
    Ok(suite)
}

/// Finds, for each `faulty` recording that has any, the tests whose result is not as in the first of the `pool`'s.
/// If none is named, every other recording of the same tests counts.
pub fn faults(store: &Store, pool: &[String], faulty: &[String], tests: &[String]) -> Result<Vec<Vec<usize>>> {
    let results = |name: &String| -> Result<Option<Vec<_>>> {
        let recording = store.recording(name)?;
        let results = tests.iter().map(|test| Ok(recording.run(test)?.map(|run| result_digest(&run))));
        results.collect()
    };
    let (expected, mut faults) = (results(&pool[0])?.unwrap_or_default(), Vec::new());
    let others = store.recording_names()?.into_iter().filter(|name| !pool.contains(name));
    for name in if faulty.is_empty() { others.collect() } else { faulty.to_vec() } {
        match results(&name)? {
            Some(found) => {
                faults.push((0..tests.len()).filter(|&test| found[test] != expected[test]).collect::<Vec<_>>())
            }
            None if faulty.is_empty() => {}
            None => {
                return Err(Error::input(format!(
                    "`{name}` lacks some of the pool's tests\nRecord all of them on that version."
                )));
            }
        }
    }
    faults.retain(|revealing| !revealing.is_empty());
    match faults.is_empty() {
        true => Err(Error::input(
            "no test reveals a fault\nRecord the pool on each faulty version too, with `spectrace record --as NAME`.",
        )),
        false => Ok(faults),
    }
}
