//! Says how a study was made, for its report and for the metadata of its Parquet files.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use spectrace_model::quoted;

use crate::study::StudyOptions;
use crate::study::context::Study;
use crate::study::subject::Version;
use crate::versions::Layer;

/// The key of the list of versions, which is too long for a page.
pub const VERSIONS: &str = "versions";

/// Gives keys and values. What was not set has an empty one, and a list is JSON.
pub fn of(study: &Study, compilers: BTreeSet<String>) -> Vec<(String, String)> {
    let (StudyOptions { running, sampling, suite_files, merged, compares_criteria, .. }, subject) =
        (study.options, study.subject);
    let commit = |version: &Version| {
        version
            .layers
            .iter()
            .find_map(|layer| if let Layer::Commit { id, .. } = layer { Some(json!(id)) } else { None })
    };
    let versions = subject.versions().map(|version| (version.name.clone(), commit(version).unwrap_or_default()));
    let settings = [
        ("spectrace", env!("CARGO_PKG_VERSION").into()),
        ("subject", subject.name.clone()),
        ("compilers", json!(compilers).to_string()),
        ("cflags", quoted(&[&subject.flags[0][..], &subject.flags[1], &running.flags].concat())),
        ("probes", running.mode.to_string()),
        ("verdicts", <&str>::from(subject.oracle).into()),
        ("universe", running.universe.as_ref().map(|path| path.display().to_string()).unwrap_or_default()),
        ("timeout", running.timeout.map(|limit| limit.as_secs_f64().to_string()).unwrap_or_default()),
        ("reuse", running.reuses.to_string()),
        ("seed", sampling.seed.to_string()),
        ("suites", sampling.suites.to_string()),
        ("suite_size", sampling.size.map(|size| size.to_string()).unwrap_or_default()),
        ("suite_files", suite_files.clone().unwrap_or_default()),
        ("intervals", merged.to_string()),
        ("compare_suites", compares_criteria.to_string()),
        (VERSIONS, Value::from(Map::from_iter(versions)).to_string()),
    ];
    settings.map(|(key, value)| (key.into(), value)).into()
}
