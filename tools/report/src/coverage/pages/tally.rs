//! Notes which tests ran each line, and how they ended.

use bitvec::prelude::*;
use spectrace_analyzer::ranking::{Granularity, SuspectCounts};
use spectrace_analyzer::run_masks::RunMask;
use spectrace_analyzer::source_map::{LineId, SourceMap};
use spectrace_engine::coverage::{CoveredBatch, CoveredTest};
use spectrace_model::IdVec;

/// Holds what the pages say about tests.
pub struct TestTally<'a> {
    /// It is empty for a line that no test ran.
    pub reached_by: IdVec<LineId, BitVec<u8>>,
    pub counts: SuspectCounts<'a>,
    tests: usize,
}

impl<'a> TestTally<'a> {
    pub fn new(source_map: &'a SourceMap, tests: usize) -> Self {
        Self {
            reached_by: IdVec::from(vec![BitVec::new(); source_map.lines.len()]),
            counts: SuspectCounts::new(source_map, Granularity::Lines),
            tests,
        }
    }

    pub fn add_test(&mut self, CoveredTest { counted, has_failed, counts, lines }: &CoveredTest) {
        lines.iter().for_each(|&(line, _)| self.tests_of(line).set(counted.index, true));
        has_failed
            .inspect(|&has_failed| self.counts.add_counted(counts, (&counted.spectrum, &counted.stops), has_failed));
    }

    pub fn add_batch(&mut self, CoveredBatch { tests, lines }: &CoveredBatch) {
        // Tests of one build mostly follow each other, and each such stretch is stored at once.
        let mut done = 0;
        for stretch in tests.chunk_by(|one, next| one.0 + 1 == next.0) {
            for (line, runs) in lines.iter_enumerated().filter(|(_, runs)| **runs != 0) {
                self.tests_of(line)[stretch[0].0..][..stretch.len()].store_le(runs >> done);
            }
            done += stretch.len();
        }
        let mask = |verdict| tests.iter().rfold(0, |runs, test| runs << 1 | RunMask::from(test.1 == Some(verdict)));
        self.counts.add_runs(lines, [true, false].map(mask));
    }

    fn tests_of(&mut self, line: LineId) -> &mut BitVec<u8> {
        if self.reached_by[line].is_empty() {
            self.reached_by[line].resize(self.tests, false);
        }
        &mut self.reached_by[line]
    }
}
