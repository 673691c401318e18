//! Checks that a runner's entry which names one case still runs just one.

use std::collections::HashMap;
use std::sync::Arc;

use super::run_as;
use crate::runners::framework::CaseList;
use crate::runners::{FilterKind, Test};

/// Checks entries against their binaries' lists. It lists each binary once, so it must not outlive a change to them.
#[derive(Default)]
pub struct SingleCaseCheck {
    /// For each binary, how many cases have each name. Catch2 and doctest match names in any case.
    counts: HashMap<Arc<[String]>, HashMap<String, usize>>,
}

impl SingleCaseCheck {
    /// Says whether no other case of the binary, as it is now, would run with this test.
    pub fn is_one_case(&mut self, test: &Test) -> bool {
        let Some(case) = &test.case else { return false };
        if case.whole.is_some() || case.framework.filter_kind() == FilterKind::Libtest {
            return true;
        }
        let count = || {
            let run = |arguments: &[String]| run_as(&test.entry, &[&case.base, arguments].concat());
            let mut counts = HashMap::new();
            if let Ok(CaseList::Several { cases, .. }) = case.framework.list(&test.entry, &[], &run) {
                cases.iter().for_each(|(name, _)| *counts.entry(name.to_lowercase()).or_default() += 1);
            }
            counts
        };
        self.counts.entry(case.base.clone()).or_insert_with(count).get(&case.name.to_lowercase()) == Some(&1)
    }
}
