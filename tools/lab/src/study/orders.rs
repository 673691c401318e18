//! Puts a release's suites in the orders that a study scores.

use spectrace_analyzer::experiments::{SampledSuite, Trial};
use spectrace_analyzer::invariants::Grammar;
use spectrace_analyzer::suites::{Criteria, Criterion, Strategy};
use spectrace_engine::{LoadedPool, ModelCache};
use spectrace_model::Result;
use spectrace_store::Recording;

use crate::study::results::{OrderScores, SuiteKind};

/// To order a suite costs far more than to select from it.
const MAX_SUITES: usize = 100;
const KINDS: [SuiteKind; 3] = [SuiteKind::EdgeAdequate, SuiteKind::Given, SuiteKind::Pool];

/// The suites of one kind, in each order that does not depend on the next version.
pub struct OrderedSuites {
    kind: SuiteKind,
    recorded: Vec<SampledSuite>,
    by_coverage: Vec<(String, Vec<SampledSuite>)>,
}

/// Orders suites as `spectrace suite order` does. `names` are those of the tests that the suites have indices of.
pub fn prepare(
    suites: &[(SuiteKind, Vec<SampledSuite>)],
    names: Vec<String>,
    (recording, models): (Recording, &ModelCache),
) -> Result<Vec<OrderedSuites>> {
    let wanted = [Criterion::Statement, Criterion::Branch, Criterion::Path];
    let (loaded, grammar) = (LoadedPool::load(names, &[recording], models, &wanted)?, Grammar::default());
    let mut all = Vec::new();
    for &(kind, ref suites) in suites.iter().filter(|(kind, _)| KINDS.contains(kind)) {
        let mut recorded = Vec::from_iter(suites.iter().take(MAX_SUITES).cloned());
        // An adequate suite is drawn with the tests that add coverage first, which would decide the ties.
        recorded.iter_mut().for_each(|suite| suite.sort_unstable());
        let mut by_coverage = Vec::new();
        for criteria in loaded.criteria.iter().map(|&criterion| Criteria(vec![criterion])) {
            for strategy in [Strategy::Total, Strategy::Additional] {
                let ordered = recorded.iter().map(|suite| loaded.view(&grammar).order(&criteria, strategy, suite, 0));
                by_coverage.push((format!("{}-{criteria}", <&str>::from(strategy)), ordered.collect()));
            }
        }
        all.push(OrderedSuites { kind, recorded, by_coverage });
    }
    Ok(all)
}

impl OrderedSuites {
    /// Scores each order. `places` has each test's place in the order of `spectrace test`.
    pub fn score(&self, trial: &Trial, places: &[usize]) -> impl Iterator<Item = OrderScores> {
        let as_test_does = self.recorded.iter().cloned().map(|mut suite| {
            suite.sort_by_key(|&test| places[test]);
            suite
        });
        let others = [
            ("recorded", trial.score_orders(&self.recorded)),
            ("random", trial.score_random_orders(&self.recorded)),
            ("test", trial.score_orders(as_test_does)),
        ];
        let by_coverage = self.by_coverage.iter().map(|(name, suites)| (name.as_str(), trial.score_orders(suites)));
        others.into_iter().chain(by_coverage).map(|(order, rate)| OrderScores {
            suites: self.kind,
            order: order.into(),
            rate,
        })
    }
}
