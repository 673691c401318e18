//! Writes a profile as text, JSON or CSV.

mod excerpt;
mod text;

use std::io::{self, Write};

use spectrace_analyzer::profile::{BranchOutcome, Hotspot, HotspotDetail, ProfileLine};

use crate::{Format, Out, Table, cells};

pub use excerpt::ProfileReport;

const COLUMNS: &[&str] =
    &["kind", "function", "file", "line", "count", "instructions", "count_before", "instructions_before", "detail"];

impl ProfileReport<'_> {
    pub fn write(&self, mut out: Out, format: Format) -> io::Result<()> {
        match format {
            Format::Text => text::write(&mut out, self)?,
            Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(self)?)?,
            Format::Csv => return self.write_rows(Table::new(out, format, COLUMNS)),
        }
        out.flush()
    }

    fn write_rows(&self, mut table: Table) -> io::Result<()> {
        for Hotspot { function, location, weight, before, detail } in &self.spots {
            let cells = cells![
                detail.kind(),
                function,
                &location.file,
                location.line,
                weight.count,
                weight.instructions,
                before.map(|before| before.count),
                before.map(|before| before.instructions),
                summary(detail)
            ];
            table.row(cells)?;
        }
        table.finish()
    }
}

fn summary(detail: &HotspotDetail) -> String {
    let line = |ProfileLine { location, outcomes }: &ProfileLine| {
        outcomes.iter().fold(location.line.to_string(), |text, outcome| format!("{text}:{}", outcome.label))
    };
    let parts: Vec<String> = match detail {
        HotspotDetail::Function { callers } => {
            callers.iter().map(|call| format!("{}={}", call.location, call.count)).collect()
        }
        HotspotDetail::Path { lines } | HotspotDetail::Block { lines } => lines.iter().map(line).collect(),
        HotspotDetail::Branch { outcomes } => {
            outcomes.iter().map(|BranchOutcome { label, count, .. }| format!("{label}={count}")).collect()
        }
    };
    parts.join(" ")
}
