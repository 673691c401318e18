//! The flags that several commands share. The doc comments on their fields are the text of `--help`.

mod builds;
mod cluster;
mod coverage;
mod generator;
mod invariants;
mod parsers;
mod run;
mod selection;
mod source_files;
mod store;
mod suites;
mod verdicts;

pub use builds::{BuildFlags, current_repository};
pub use cluster::{ShardFlags, SlurmFlags};
pub use coverage::{CoverageFlags, note_gaps};
pub use generator::GeneratorFlags;
pub use invariants::GrammarFlags;
pub use parsers::{one_of, parse_count, parse_seconds, parse_words, text_or_json};
pub use run::RunFlags;
pub use selection::{SelectionFlags, TechniqueFlags};
pub use source_files::{FileFlags, note_outside};
pub use store::StoreFlags;
pub use suites::SuiteFlags;
pub use verdicts::VerdictFlags;
