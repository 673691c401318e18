//! The formats that show calls: a timeline, and the stacks of a flame graph. Both count instructions, and not time.

use std::io::Write;
use std::path::Path;

use rustc_hash::FxHashMap;
use serde_json::json;
use spectrace_analyzer::calls::{CallEvent, Callee};
use spectrace_engine::coverage::{CoverageRequest, CoverageSummary};
use spectrace_model::{Mode, Result};

use super::output::{create, one_line};
use crate::coverage::error::CoverageError;

/// This many make a file of about a gigabyte.
const MAX_EVENTS: u64 = 20_000_000;
/// Deeper calls count for the one at this depth, since the text of all stacks grows with its square.
const MAX_DEPTH: usize = 512;

/// Writes the JSON trace format that Perfetto and Chrome read, with a process for each test.
pub fn perfetto(request: &CoverageRequest, path: &Path) -> Result<CoverageSummary> {
    let mut events = 0;
    request.for_each_run(Mode::Trace, |_, execution| {
        events += execution.run.sequences.iter().map(|sequence| sequence.events).sum::<u64>();
        Ok(())
    })?;
    if events > MAX_EVENTS {
        return Err(CoverageError::LongTrace(events, MAX_EVENTS).into());
    }
    let (mut out, mut process, mut thread) = (create(path)?, 0, 0);
    write!(out, "{{\"traceEvents\":[")?;
    let summary = request.for_each_run(Mode::Trace, |name, execution| {
        let separator = if process == 0 { "" } else { "," };
        process += 1;
        write!(
            out,
            "{separator}\n{}",
            json!({"ph": "M", "pid": process, "name": "process_name", "args": {"name": name}})
        )?;
        let mut names: FxHashMap<Callee, String> = FxHashMap::default();
        for sequence in &execution.run.sequences {
            let mut now = 0;
            thread += 1;
            execution.walk_calls::<spectrace_model::Error>(sequence, |step| {
                let place = format_args!("\"pid\":{process},\"tid\":{thread},\"ts\":{now}");
                match step {
                    CallEvent::Enter(callee) | CallEvent::Leave(callee) => {
                        let phase = if step == CallEvent::Enter(callee) { 'B' } else { 'E' };
                        let name = names.entry(callee).or_insert_with(|| json!(execution.name_of(callee)).to_string());
                        write!(out, ",\n{{\"ph\":\"{phase}\",{place},\"name\":{name}}}")?;
                    }
                    CallEvent::Work(instructions) => now += instructions,
                }
                Ok(())
            })?;
        }
        Ok(())
    })?;
    writeln!(out, "\n]}}")?;
    out.flush()?;
    Ok(summary)
}

/// Writes folded stacks, for a flame graph. Without a trace there are no stacks, and each function stands alone.
pub fn folded(request: &CoverageRequest, path: &Path) -> Result<CoverageSummary> {
    let mut stacks = Stacks { nodes: vec![Stack::default()], children: FxHashMap::default() };
    let summary = request.for_each_run(Mode::Branch, |_, execution| {
        // A callee's name is looked up once for each test and stack.
        let mut known: FxHashMap<(usize, Callee), usize> = FxHashMap::default();
        let mut child = |stacks: &mut Stacks, parent, callee| {
            *known.entry((parent, callee)).or_insert_with(|| stacks.child(parent, execution.name_of(callee)))
        };
        if !execution.has_probes(Mode::Trace) {
            for (callee, instructions) in execution.instructions()? {
                let stack = child(&mut stacks, ROOT, callee);
                stacks.add(stack, instructions);
            }
            return Ok(());
        }
        for sequence in &execution.run.sequences {
            let (mut stack, mut depth) = (ROOT, 0);
            execution.walk_calls::<spectrace_model::Error>(sequence, |step| {
                match step {
                    CallEvent::Enter(callee) if depth < MAX_DEPTH => {
                        (stack, depth) = (child(&mut stacks, stack, callee), depth + 1)
                    }
                    CallEvent::Enter(_) => depth += 1,
                    CallEvent::Work(instructions) => stacks.add(stack, instructions),
                    CallEvent::Leave(_) if depth <= MAX_DEPTH => {
                        (stack, depth) = (stacks.nodes[stack].parent, depth - 1)
                    }
                    CallEvent::Leave(_) => depth -= 1,
                }
                Ok(())
            })?;
        }
        Ok(())
    })?;
    let mut out = create(path)?;
    for (index, stack) in stacks.nodes.iter().enumerate().filter(|(_, stack)| stack.instructions > 0) {
        writeln!(out, "{} {}", stacks.text(index), stack.instructions)?;
    }
    out.flush()?;
    Ok(summary)
}

const ROOT: usize = 0;

struct Stacks {
    nodes: Vec<Stack>,
    children: FxHashMap<(usize, String), usize>,
}

#[derive(Default)]
struct Stack {
    parent: usize,
    name: String,
    instructions: u64,
}

impl Stacks {
    fn child(&mut self, parent: usize, name: &str) -> usize {
        *self.children.entry((parent, name.into())).or_insert_with(|| {
            self.nodes.push(Stack { parent, name: one_line(name).replace(';', ","), instructions: 0 });
            self.nodes.len() - 1
        })
    }

    fn add(&mut self, stack: usize, instructions: u64) {
        self.nodes[stack].instructions = self.nodes[stack].instructions.saturating_add(instructions);
    }

    fn text(&self, stack: usize) -> String {
        let callers = std::iter::successors(Some(stack), |&stack| Some(self.nodes[stack].parent));
        let mut names: Vec<&str> =
            callers.take_while(|&stack| stack != ROOT).map(|stack| &*self.nodes[stack].name).collect();
        names.reverse();
        names.join(";")
    }
}
