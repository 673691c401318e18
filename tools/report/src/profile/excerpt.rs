//! The part of a profile that was asked for.

use std::collections::HashMap;

use serde::Serialize;
use spectrace_analyzer::profile::Hotspot;
use spectrace_engine::workflows::profile::ProfileRun;
use spectrace_model::run::{Outcome, seconds};

/// The hot spots of a profile that are to be shown. The field names are those of the JSON.
#[derive(Serialize)]
pub struct ProfileReport<'a> {
    pub command: &'a str,
    pub status: String,
    pub seconds: f64,
    pub exact: bool,
    pub instructions: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions_before: Option<u64>,
    pub spots: Vec<&'a Hotspot>,
}

impl<'a> ProfileReport<'a> {
    /// Keeps the first `top` spots of each kind, or all if that is 0.
    pub fn new(
        ProfileRun { command, run, profile, is_exact }: &'a ProfileRun,
        function: Option<&str>,
        top: usize,
    ) -> Self {
        let mut seen: HashMap<&str, usize> = HashMap::new();
        let is_among_top =
            |spot: &&Hotspot| top == 0 || *seen.entry(spot.detail.kind()).and_modify(|n| *n += 1).or_default() < top;
        let wanted = profile.spots.iter().filter(|spot| function.is_none_or(|text| spot.function.contains(text)));
        Self {
            command,
            status: if run.outcome == Outcome::TimedOut { "unfinished".into() } else { run.outcome.to_string() },
            seconds: seconds(run.micros),
            exact: *is_exact,
            instructions: profile.instructions,
            instructions_before: profile.instructions_before,
            spots: wanted.filter(is_among_top).collect(),
        }
    }
}
