//! The part of a profile that was asked for.

use std::collections::HashMap;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;
use spectrace_analyzer::profile::{BranchOutcome, Hotspot, HotspotDetail, Profile, ProfileLine};
use spectrace_model::run::{Outcome, Run};

use super::text;
use crate::output::{Format, Out, Table, seconds};

const COLUMNS: &[&str] =
    &["kind", "function", "file", "line", "count", "instructions", "count_before", "instructions_before", "detail"];

#[derive(Serialize)]
pub struct Report<'a> {
    pub command: &'a str,
    pub status: String,
    pub seconds: f64,
    pub exact: bool,
    pub instructions: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions_before: Option<u64>,
    pub spots: Vec<&'a Hotspot>,
}

impl<'a> Report<'a> {
    /// Keeps the first `top` spots of each kind, or all if that is 0.
    pub fn new(
        command: &'a str,
        run: &Run,
        exact: bool,
        profile: &'a Profile,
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
            exact,
            instructions: profile.instructions,
            instructions_before: profile.instructions_before,
            spots: wanted.filter(is_among_top).collect(),
        }
    }

    pub fn write(&self, mut out: Out, format: Format) -> io::Result<()> {
        match format {
            Format::Text => text::write(&mut out, self)?,
            Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(self)?)?,
            Format::Csv => return self.write_rows(Table::writing_to(out, format, COLUMNS)),
        }
        out.flush()
    }

    fn write_rows(&self, mut table: Table) -> io::Result<()> {
        for Hotspot { function, location, weight, before, detail } in &self.spots {
            let cells = [
                json!(detail.kind()),
                json!(function),
                json!(location.file),
                json!(location.line),
                json!(weight.count),
                json!(weight.instructions),
                json!(before.map(|before| before.count)),
                json!(before.map(|before| before.instructions)),
                json!(summary(detail)),
            ];
            table.row(&cells, |_| Ok(()))?;
        }
        table.finish()
    }
}

fn summary(detail: &HotspotDetail) -> String {
    let line = |ProfileLine { location, ways }: &ProfileLine| {
        ways.iter().fold(location.line.to_string(), |text, way| format!("{text}:{}", way.label))
    };
    let parts: Vec<String> = match detail {
        HotspotDetail::Function { callers } => {
            callers.iter().map(|call| format!("{}={}", call.location, call.count)).collect()
        }
        HotspotDetail::Path { lines } | HotspotDetail::Block { lines } => lines.iter().map(line).collect(),
        HotspotDetail::Branch { ways } => {
            ways.iter().map(|BranchOutcome { label, count, .. }| format!("{label}={count}")).collect()
        }
    };
    parts.join(" ")
}
