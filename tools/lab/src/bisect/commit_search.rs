//! Searches a history for the commit that broke each test.

use spectrace_model::run::Outcome;
use spectrace_model::{Error, Result};

use crate::bisect::history_search::HistorySearch;
use crate::bisect::oracle::Oracle;
use crate::bisect::state::BisectState;
use crate::bisect::tester::{NamedTree, Tester};
use crate::bisect::{ResultClass, VersionResult, history};
use crate::versions::Commit;

/// Runs tests on the commits of a history, with the fixes that have been reflected.
pub struct CommitSearch<'a, 'b> {
    pub tester: &'b mut Tester<'a>,
    pub state: &'b BisectState,
}

/// The search for one test's fault.
pub struct TestSearch {
    pub test: String,
    pub oracle: Oracle,
    pub steps: Vec<VersionResult>,
    /// From the last correct commit to the first that shows the fault, once the search is over.
    pub span: Vec<Commit>,
}

impl CommitSearch<'_, '_> {
    /// Gives the commit's tree with every reflected fix, or `None` if it is left out.
    pub fn tree(&self, commit: &Commit) -> Result<Option<String>> {
        self.state.tree_of(&self.tester.builds.repository, commit)
    }

    /// Starts a test's search, by running it on the good and the bad revision. The inner error says why it cannot be
    /// searched for, and the next step.
    pub fn open(&mut self, test: &str, ancestry: &[Commit]) -> Result<Result<TestSearch, String>> {
        let (options, ends) = (self.tester.options, [&ancestry[0], &ancestry[ancestry.len() - 1]]);
        let (mut oracle, mut sampled) = (None, Vec::new());
        for (commit, end) in ends.into_iter().zip(["good", "bad"]) {
            let title = format!("the {end} revision {}", commit.short_id());
            let left_out =
                format!("`reflect` has left out {title}\nName another, or run `spectrace reflect --forget`.");
            let tree = self.tree(commit)?.ok_or(Error::input(left_out))?;
            let version = NamedTree { tree: &tree, title: &title };
            if let Err(problem) = self.tester.builds.activate(&tree, &title)? {
                let log = self.tester.builds.log(&tree);
                return Err(Error::input(format!(
                    "{title} does not build: {problem}\nSee {}. --build runs in a fresh checkout, so it must also configure.",
                    log.display()
                )));
            }
            let Ok(prepared) = self.tester.prepare(version, test)? else {
                return Ok(Err(format!(
                    "{title} has no test `{test}`\nName a revision that has it, or give --test a command."
                )));
            };
            // An output that varies would otherwise look like a fault.
            let times = options.repeat.get().max(if oracle.is_none() { 2 } else { 1 });
            let runs = self.tester.run(version, &prepared, times, oracle.as_ref().map(Oracle::limit), |_| false)?;
            if oracle.is_none() {
                oracle = Oracle::new(&runs, options.trusts_verdicts);
                if let Some(problem) = unusable(runs[0].outcome, oracle.is_some(), options.trusts_verdicts) {
                    return Ok(Err(format!("on {title}, `{test}` {problem}")));
                }
            }
            sampled.push((tree, runs));
        }
        let mut oracle = oracle.expect("the good revision gave one");
        if !oracle.learn_fault(&sampled[1].1) {
            let advice = match test.contains(&*self.tester.builds.repository.root.to_string_lossy()) {
                true => "Its result is that of the good one. A path into the work tree is the same for every version.",
                false => "Its result is that of the good one. Commit the change, or give --repeat if it is flaky.",
            };
            return Ok(Err(format!("`{test}` does not fail at the bad revision {}\n{advice}", ends[1].short_id())));
        }
        for (tree, runs) in sampled {
            self.tester.save_observation(&tree, test, &oracle, runs)?;
        }
        let mut case = TestSearch { test: test.into(), oracle, steps: Vec::new(), span: Vec::new() };
        ends.into_iter().try_for_each(|commit| self.classify(&mut case, commit).map(drop))?;
        Ok(Ok(case))
    }

    /// Searches for each test's fault. All walk the ancestry together, so that each version is activated once.
    pub fn search(&mut self, cases: &mut [TestSearch], ancestry: &[Commit]) -> Result<()> {
        let mut searches: Vec<HistorySearch> =
            cases.iter().map(|_| HistorySearch::new(ancestry.len(), self.tester.options.is_binary)).collect();
        while let Some(version) = searches.iter().filter_map(HistorySearch::next).max() {
            for (case, search) in
                cases.iter_mut().zip(&mut searches).filter(|(_, search)| search.next() == Some(version))
            {
                search.learn(version, self.classify(case, &ancestry[version])?);
            }
        }
        for (case, search) in cases.iter_mut().zip(searches) {
            // A branch may have had the fault from its start, and then the merge is what brought it.
            if let Some(last_good) = search.last_good {
                case.span = ancestry[last_good..=search.first_bad].into();
                self.enter_merge(case)?;
            }
        }
        Ok(())
    }

    /// Goes on into the branch that brought the fault, if the search has ended at a merge.
    fn enter_merge(&mut self, case: &mut TestSearch) -> Result<()> {
        let (main, merge) = (case.span[0].clone(), case.span[case.span.len() - 1].clone());
        for parent in merge.parents.iter().filter(|_| merge.parents.len() > 1) {
            let ancestry = history::branch(&self.tester.builds.repository, parent, &main.id)?;
            let is_searched = case.span.iter().any(|commit| commit.id == *parent);
            if !is_searched
                && ancestry.len() > 1
                && self.classify(case, &ancestry[ancestry.len() - 1])? == ResultClass::WrongSameWay
            {
                return self.search(std::slice::from_mut(case), &ancestry);
            }
        }
        Ok(())
    }

    fn classify(&mut self, case: &mut TestSearch, commit: &Commit) -> Result<ResultClass> {
        if let Some(step) = case.steps.iter().find(|step| step.commit == *commit) {
            return Ok(step.class);
        }
        let (class, note, is_mended) = match self.tree(commit)? {
            None => (ResultClass::NoOutput, Some("left out by `reflect`".into()), false),
            Some(tree) => {
                let title = format!("{} {}", commit.short_id(), commit.subject);
                let seen =
                    self.tester.observe(NamedTree { tree: &tree, title: &title }, &case.test, &case.oracle, false)?;
                let inferred = |title| format!("as on {title}: the test reaches nothing that differs between the two");
                let how = seen.run.map(|run| run.outcome.to_string()).or(seen.inferred_from.map(inferred));
                (seen.class, seen.problem.or(how), tree != commit.tree)
            }
        };
        case.steps.push(VersionResult { commit: commit.clone(), class, note, is_mended });
        Ok(class)
    }
}

/// Why the good revision's runs cannot say what is correct.
fn unusable(outcome: Outcome, has_oracle: bool, trusts_verdicts: bool) -> Option<String> {
    match outcome {
        Outcome::Exit(126 | 127) => Some(
            "cannot start\nIt runs in a fresh checkout, so give an absolute path to what git does not track.".into(),
        ),
        Outcome::TimedOut => Some("does not end\nName another revision, or raise --timeout.".into()),
        _ if has_oracle => None,
        _ if trusts_verdicts => {
            Some(format!("fails too ({outcome})\nName an earlier revision, or give --repeat if it is flaky."))
        }
        _ => Some(
            "gives another result each time\nGive --status to go by the exit status alone, or --repeat if it is flaky."
                .into(),
        ),
    }
}
