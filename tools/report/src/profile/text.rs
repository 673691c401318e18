//! Writes a profile for a person, with the source beside it.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};

use indicatif::HumanCount;
use spectrace_analyzer::Location;
use spectrace_analyzer::profile::{BranchOutcome, Caller, Hotspot, HotspotDetail, ProfileLine};
use spectrace_model::printable;

use crate::Out;
use crate::profile::ProfileReport;

const SECTIONS: [(&str, &str); 4] =
    [("function", "Functions"), ("path", "Paths"), ("block", "Blocks"), ("branch", "Branches")];
const MAX_CALLERS: usize = 3;
const MAX_OUTCOMES: usize = 4;
const MAX_SOURCE_WIDTH: usize = 100;
const INDENT: &str = "        ";

/// The lines of each file that has been asked for. One that cannot be read has none.
#[derive(Default)]
struct Sources(HashMap<String, Vec<String>>);

pub fn write(out: &mut Out, report: &ProfileReport) -> io::Result<()> {
    let ProfileReport { command, status, seconds, exact, instructions, instructions_before, spots } = report;
    let total = amount(*instructions_before, *instructions);
    let caveat = if *exact { "" } else { " (cut off, so approximate)" };
    writeln!(out, "Profile of {command}: {status} after {seconds:.2} s, {total} instructions{caveat}")?;
    if spots.is_empty() {
        writeln!(out, "{}", if instructions_before.is_some() { "No count differs." } else { "No such function ran." })?;
    }
    let mut sources = Sources::default();
    for (kind, title) in SECTIONS {
        for (index, spot) in spots.iter().filter(|spot| spot.detail.kind() == kind).enumerate() {
            if index == 0 {
                writeln!(out, "\n{title}")?;
            }
            write_spot(out, spot, instructions_before.unwrap_or(*instructions), &mut sources)?;
        }
    }
    Ok(())
}

fn write_spot(out: &mut Out, spot: &Hotspot, total: u64, sources: &mut Sources) -> io::Result<()> {
    let Hotspot { function, location, weight, before, detail } = spot;
    let share = |instructions: u64| 100.0 * instructions as f64 / total.max(1) as f64;
    let share = match before {
        Some(before) => format!("{:+.1}%", share(weight.instructions) - share(before.instructions)),
        None => format!("{:.1}%", share(weight.instructions)),
    };
    let count = amount(before.map(|before| before.count), weight.count);
    let instructions = amount(before.map(|before| before.instructions), weight.instructions);
    // Its lines are those of the old version, which is no longer on disk.
    let is_gone = before.is_some() && weight.count == 0;
    match detail {
        HotspotDetail::Function { callers } => {
            writeln!(out, "{share:>7} {function}  {location}  calls {count}, instructions {instructions}")?;
            write_callers(out, callers, weight.count)
        }
        HotspotDetail::Path { lines } | HotspotDetail::Block { lines } => {
            writeln!(out, "{share:>7} {function}  {location}  runs {count}, instructions {instructions}")?;
            lines.iter().try_for_each(|ProfileLine { location: line, outcomes }| {
                let number = if line.file == location.file { line.line.to_string() } else { line.to_string() };
                write_line(out, &number, if is_gone { "" } else { sources.line(line) }, outcomes)
            })
        }
        HotspotDetail::Branch { outcomes } => {
            writeln!(out, "{INDENT}{function}  {location}  runs {count}")?;
            let mut outcomes = outcomes.clone();
            outcomes.sort_by_key(|outcome| Reverse(outcome.count));
            outcomes.truncate(MAX_OUTCOMES);
            write_line(out, &location.line.to_string(), if is_gone { "" } else { sources.line(location) }, &outcomes)
        }
    }
}

fn write_callers(out: &mut Out, callers: &[Caller], calls: u64) -> io::Result<()> {
    let shown = &callers[..callers.len().min(MAX_CALLERS)];
    for Caller { function, location, count } in shown.iter().filter(|_| calls > 0) {
        writeln!(out, "{INDENT}  {} from {function}  {location}", HumanCount(*count))?;
    }
    match shown.iter().fold(calls, |rest, caller| rest.saturating_sub(caller.count)) {
        rest if rest > 0 && rest < calls => writeln!(out, "{INDENT}  {} from elsewhere", HumanCount(rest)),
        _ => Ok(()),
    }
}

fn write_line(out: &mut Out, number: &str, source: &str, outcomes: &[BranchOutcome]) -> io::Result<()> {
    let outcomes: Vec<String> =
        outcomes.iter().map(|outcome| format!("{} {:.1}%", outcome.label, 100.0 * outcome.bias)).collect();
    let outcomes = if outcomes.is_empty() { String::new() } else { format!("  [{}]", outcomes.join(", ")) };
    writeln!(out, "{}", format!("{INDENT}{number:>6} | {source:.MAX_SOURCE_WIDTH$}{outcomes}").trim_end())
}

fn amount(before: Option<u64>, now: u64) -> String {
    before.map_or(String::new(), |before| format!("{} -> ", HumanCount(before))) + &HumanCount(now).to_string()
}

impl Sources {
    fn line(&mut self, location: &Location) -> &str {
        let lines = self.0.entry(location.file.clone()).or_insert_with_key(|path| {
            spectrace_engine::coverage::source_lines(path.as_ref()).iter().map(|line| printable(line)).collect()
        });
        lines.get((location.line as usize).wrapping_sub(1)).map_or("", String::as_str)
    }
}
