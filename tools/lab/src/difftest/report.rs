//! What the two directions found together. The field names are those of the JSON.

use std::collections::{BTreeMap, HashSet};
use std::env;
use std::path::{Path, PathBuf};

use serde::Serialize;
use spectrace_analyzer::changes::Change;
use spectrace_analyzer::spectra::Divergence;
use spectrace_model::Result;

use crate::difftest::explorer::{DifferenceCause, Example, Exploration};
use crate::difftest::{OutputFolder, ProgramUnderTest};

const SHOWN_OUTPUT: usize = 1000;

/// The tests of both programs, by what they did on the other.
#[derive(Default, Serialize)]
pub struct DifftestReport {
    /// Tests of either program that pass on the other.
    pub preserved: Vec<CrossTest>,
    /// Tests of the old program that do not pass on the new one.
    pub regressed: Vec<CrossTest>,
    /// Tests of the new program that do not pass on the old one.
    pub progressed: Vec<CrossTest>,
    pub groups: Vec<DifferenceGroup>,
    pub tried: u64,
    pub unstable: u64,
    pub over_limits: u64,
    /// The commands file that has the differences.
    pub saved: Option<PathBuf>,
}

/// A test of one program that was run on the other.
#[derive(Serialize)]
pub struct CrossTest {
    pub test: String,
    /// What it did on the other program.
    pub result: CrossResult,
    /// An index into the groups.
    pub group: Option<usize>,
}

/// What a test of one program did on the other.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CrossResult {
    Pass,
    Fail,
    /// It crashed, or broke a limit.
    Error,
}

/// The differences that have one cause.
#[derive(Serialize)]
pub struct DifferenceGroup {
    #[serde(rename = "parting")]
    pub divergence: Option<Divergence>,
    pub change: Option<Change>,
    /// The command of the smallest test that shows it.
    pub test: String,
    pub old: Behaviour,
    pub new: Behaviour,
    /// `old`, `new` or `both`: whose tests have shown it.
    pub found_by: &'static str,
}

/// What one program did in a test.
#[derive(Serialize)]
pub struct Behaviour {
    pub status: String,
    /// The end of both streams.
    pub output: String,
}

impl DifftestReport {
    pub(crate) fn new(directions: Vec<Exploration>, program: &ProgramUnderTest, folder: &OutputFolder) -> Result<Self> {
        let (mut report, mut listed) = (Self::default(), HashSet::new());
        let mut groups: BTreeMap<DifferenceCause, Vec<(usize, Example)>> = BTreeMap::new();
        for exploration in directions {
            let origin = exploration.origin;
            report.tried += exploration.tried;
            report.unstable += exploration.unstable;
            report.over_limits += exploration.over_limits;
            for case in exploration.preserved.into_iter().filter(|case| listed.insert(case.clone())) {
                report.preserved.push(CrossTest {
                    test: folder.line(program, &case)?,
                    result: CrossResult::Pass,
                    group: None,
                });
            }
            for (cause, examples) in exploration.groups {
                groups.entry(cause).or_default().extend(examples.into_iter().map(|example| (origin, example)));
            }
        }
        for (cause, examples) in groups {
            report.add_group(cause, examples, program, folder)?;
        }
        let differing = report.regressed.iter().chain(&report.progressed).map(|tested| tested.test.as_str());
        report.saved =
            folder.add("differences.txt", report.groups.iter().map(|group| group.test.as_str()).chain(differing))?;
        folder.add("preserved.txt", report.preserved.iter().map(|tested| tested.test.as_str()))?;
        Ok(report)
    }

    fn add_group(
        &mut self,
        (mut divergence, mut change): DifferenceCause,
        mut examples: Vec<(usize, Example)>,
        program: &ProgramUnderTest,
        folder: &OutputFolder,
    ) -> Result<()> {
        examples.sort_by_key(|(_, example)| example.case.len());
        let mut listed = HashSet::new();
        for (origin, Example { case, results }) in &examples {
            // An input on which a program has no result can only be a test of the other.
            let has_result = results.each_ref().map(|ran| ran.run.outcome.is_orderly());
            let owner = if has_result[*origin] { *origin } else { 1 - origin };
            if listed.insert((owner, case)) {
                let result = if has_result[1 - owner] { CrossResult::Fail } else { CrossResult::Error };
                let tested = CrossTest { test: folder.line(program, case)?, result, group: Some(self.groups.len()) };
                if owner == 0 { &mut self.regressed } else { &mut self.progressed }.push(tested);
            }
        }
        let Example { case, results } = &examples[0].1;
        let [old, new] = results.each_ref().map(|ran| Behaviour {
            status: ran.run.outcome.to_string(),
            output: String::from_utf8_lossy(&ran.output[ran.output.len().saturating_sub(SHOWN_OUTPUT)..]).into(),
        });
        // The runs' root was a scratch folder, and the user's is the working one.
        let places = divergence.iter_mut().flat_map(|divergence| divergence.old.iter_mut().chain(&mut divergence.new));
        for location in
            places.map(|place| &mut place.location).chain(change.as_mut().map(|change| &mut change.location))
        {
            if let Ok(inside) = Path::new(&location.file).strip_prefix(env::current_dir().unwrap_or_default()) {
                location.file = inside.to_string_lossy().into();
            }
        }
        let found_by = match [0, 1].map(|wanted| examples.iter().any(|&(origin, _)| origin == wanted)) {
            [true, true] => "both",
            [true, false] => "old",
            _ => "new",
        };
        self.groups.push(DifferenceGroup { divergence, change, test: folder.line(program, case)?, old, new, found_by });
        Ok(())
    }
}
