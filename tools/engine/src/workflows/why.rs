//! What `spectrace why` adds for a test that fails.

use spectrace_analyzer::changes::ChangedLine;
use spectrace_model::Result;
use spectrace_store::Store;

use crate::coverage::SourcePaths;
use crate::{CauseFinder, ModelCache};

/// Lists the lines that a test ran when it last failed, and that had changed since it last passed.
pub fn changed_lines((store, name): (&Store, &str), test: &str) -> Result<Vec<ChangedLine>> {
    let (recording, models) = (store.recording(name)?, ModelCache::new(store));
    let Some((passing, failing)) = recording.failure(test)?.last_pass.zip(recording.run(test)?) else {
        return Ok(Vec::new());
    };
    let paths = SourcePaths::new(&std::env::current_dir()?);
    CauseFinder::new([&models; 2], &paths).changed_lines(&passing, &failing)
}
