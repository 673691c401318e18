//! Joins stores. Each run names all that it needs, so runs from anywhere can stand side by side.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;
use spectrace_model::run::Verdict;

use crate::recency::oldest_first;
use crate::references::ReferencedContent;
use crate::{ShardGap, ShardMark, Store, StoreError, StoreProblem, TestResult};

/// What a merge has made of one recording.
#[derive(Debug)]
pub struct Merged {
    pub recording: String,
    pub tests: usize,
    /// Tests that had left the suite by the time that all its shards ran.
    pub dropped: usize,
    pub has_probes: bool,
    pub gap: Option<ShardGap>,
}

impl Store {
    /// Takes the wanted recordings of the sources. Of two runs of one test, the later stays.
    pub fn merge(&self, sources: &[Store], is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Merged>, StoreError> {
        let mut holders = BTreeMap::<String, Vec<&Store>>::new();
        for source in sources {
            for name in source.mergeable_names()?.into_iter().filter(|name| is_wanted(name)) {
                holders.entry(name).or_default().push(source);
            }
        }
        let order = oldest_first(self, sources, is_wanted)?;
        let merged = holders.iter().map(|(name, sources)| self.merge_recording(name, sources));
        let merged = merged.collect::<Result<_, _>>()?;
        self.reorder(&order).map(|()| merged)
    }

    /// Replaces a recording with the sources' runs, whatever the clocks of their machines say. The sources must have
    /// just recorded all the `tests`.
    pub fn replace(&self, recording: &str, sources: &[Store], tests: Vec<&str>) -> Result<(), StoreError> {
        for source in sources {
            self.take_runs(source, recording, &source.suites_of(recording)?, &mut HashMap::new())?;
        }
        self.writer(recording, &[])?.finish(tests)?;
        self.mark_complete(recording)
    }

    fn merge_recording(&self, name: &str, sources: &[&Store]) -> Result<Merged, StoreError> {
        let (mut given, mut suites, mut marks) = (Vec::new(), Vec::new(), Vec::new());
        let mut origins = HashMap::new();
        for &source in sources {
            given.extend(source.tests_of(name)?);
            add_new(&mut suites, source.suites_of(name)?);
            for mark in source.shard_marks(name)? {
                origins.entry(mark.plan).or_insert(source);
                marks.push(mark);
            }
        }
        let mut listed = HashSet::new();
        given.sort_by_key(|test| test.position);
        let last = given.iter().map(|test| test.recorded).max();
        given.retain(|test| listed.insert(test.name.clone()));

        // All the shards together have listed their suites whole, so any other test that is older has left them.
        let (own_suites, is_whole) = (self.suites_of(name)?, !marks.is_empty() && ShardGap::among(&marks).is_none());
        let is_superseded = is_whole && own_suites.iter().all(|suite| suites.contains(suite));
        let own = self.tests_of(name)?;
        let mut known = own.iter().map(|test| (test.name.clone(), test.recorded)).collect();
        let others = own.into_iter().filter(|test| !listed.contains(&test.name));
        let (dropped, kept): (Vec<TestResult>, Vec<TestResult>) =
            others.partition(|test| is_superseded && Some(test.recorded) < last);
        // The next `test` lists the remembered suites, and forgets every test that they lack.
        add_new(&mut suites, if kept.is_empty() { Vec::new() } else { own_suites });

        for source in sources {
            self.take_runs(source, name, &suites, &mut known)?;
        }
        if is_whole {
            self.writer(name, &[])?.finish(given.iter().chain(&kept).map(|test| test.name.as_str()))?;
        }
        let gap = self.join_marks(name, marks, &origins)?;
        let tests = given.len() + kept.len();
        Ok(Merged { recording: name.into(), tests, dropped: dropped.len(), has_probes: self.has_probes(name)?, gap })
    }

    /// Lists the recordings, and the names that have only a shard's mark, as a shard without tests leaves.
    fn mergeable_names(&self) -> Result<Vec<String>, StoreError> {
        self.access(|connection| {
            let mut select = connection.prepare("SELECT name FROM recordings UNION SELECT recording FROM shards")?;
            Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
    }

    /// Reads a recording's suites as JSON, so that a kind of suite from a later release passes through.
    fn suites_of(&self, recording: &str) -> Result<Vec<Value>, StoreError> {
        self.access(|connection| {
            let select = "SELECT coalesce((SELECT suites FROM recordings WHERE name = ?), '[]')";
            let json: String = connection.query_row(select, [recording], |row| row.get(0))?;
            serde_json::from_str(&json).map_err(|_| StoreProblem::Damaged)
        })
    }

    fn has_probes(&self, recording: &str) -> Result<bool, StoreError> {
        let Some(recording) = self.recording_if_any(recording)? else { return Ok(false) };
        let probed = recording.runs()?.find(|named| !matches!(named, Ok((_, run)) if run.images.is_empty()));
        Ok(probed.transpose()?.is_some())
    }

    /// Copies the source's runs that are later than the times in `known`, and updates those times.
    fn take_runs(
        &self,
        source: &Store,
        name: &str,
        suites: &[Value],
        known: &mut HashMap<String, i64>,
    ) -> Result<(), StoreError> {
        let Some(recording) = source.recording_if_any(name)? else { return Ok(()) };
        let (mut writer, mut referenced) =
            (self.writer_with(name, Value::from(suites).to_string())?, ReferencedContent::default());
        let mut later = recording.tests()?;
        later.retain(|test| known.get(&test.name).is_none_or(|&own| own < test.recorded));
        let mut failures = Vec::new();
        for test in later {
            let Some(run) = recording.run(&test.name)? else { continue };
            let mut last_pass = None;
            if run.verdict == Verdict::Failed {
                last_pass = recording.failure(&test.name)?.last_pass;
                failures.push((test.name.clone(), recording.packed_failure(&test.name)?));
            }
            for run in last_pass.iter().chain([&run]) {
                let content = referenced.add(source, run)?;
                content.into_iter().try_for_each(|(table, digest)| writer.content.copy(source, table, digest))?;
            }
            writer.add_run_at(test.position, &test.name, &run, test.recorded)?;
            known.insert(test.name, test.recorded);
        }
        writer.add_failures(failures.iter().map(|(test, (pass, output))| (&**test, pass.as_deref(), &**output)))?;
        writer.close_with(|_| Ok(()))
    }

    /// Joins the shards' marks with those that were merged earlier, and says what is still missing. `origins` has a
    /// source for each plan, whose weights made that plan.
    fn join_marks(
        &self,
        recording: &str,
        mut marks: Vec<ShardMark>,
        origins: &HashMap<u32, &Store>,
    ) -> Result<Option<ShardGap>, StoreError> {
        marks.extend(self.shard_marks(recording)?.into_iter().filter(|mark| origins.contains_key(&mark.plan)));
        let gap = ShardGap::among(&marks);
        match gap {
            Some(ShardGap::Missing { plan, .. }) => {
                marks.retain(|mark| mark.plan == plan);
                self.keep_partial_shards(recording, &marks, origins[&plan])?;
            }
            _ => self.mark_complete(recording)?,
        }
        Ok(gap)
    }
}

fn add_new(suites: &mut Vec<Value>, others: Vec<Value>) {
    for suite in others {
        suites.extend((!suites.contains(&suite)).then_some(suite));
    }
}
