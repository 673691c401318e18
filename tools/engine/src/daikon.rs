//! Writes samples as Daikon reads them: declarations of version 2.0, and a trace.

use std::io::{self, Write};

use rustc_hash::FxHashMap;
use spectrace_analyzer::Execution;
use spectrace_analyzer::invariants::{FunctionCatalog, FunctionId, ObservedFunction, Sample, split};
use spectrace_model::Result;
use spectrace_model::values::{Phase, ValueKind, Variable};

const HEADER: &str = "decl-version 2.0\nvar-comparability none\n\n";
/// Bounds what calls that never return can leave behind.
const MAX_OPEN_CALLS: usize = 1 << 16;

/// Streams samples to a trace, and writes the declarations at the end.
pub struct DaikonWriter<W> {
    trace: W,
    catalog: FunctionCatalog,
    calls: u64,
    /// A part of the names of the functions to write.
    wanted: String,
}

/// A call's nonce, and the value of each variable at its entry.
type Call = (u64, Vec<Option<String>>);

impl<W: Write> DaikonWriter<W> {
    pub fn new(mut trace: W, wanted: &str) -> io::Result<Self> {
        write!(trace, "{HEADER}")?;
        Ok(Self { trace, catalog: FunctionCatalog::default(), calls: 0, wanted: wanted.into() })
    }

    pub fn add(&mut self, execution: &Execution) -> Result<()> {
        let mut open: FxHashMap<(usize, FunctionId), Vec<Call>> = FxHashMap::default();
        execution.for_each_sample(|sample| {
            let id = self.catalog.id(execution, sample.image, sample.body);
            let (function, calls) = (&self.catalog.functions[id], open.entry((sample.sequence, id)).or_default());
            if !function.name.contains(&self.wanted) {
                return Ok(());
            }
            let Some([early, late]) = texts(function, &sample) else { return Ok(()) };
            let given = || function.observed.variables.iter().filter(|variable| variable.phase != Phase::Result);
            let (nonce, values) = if sample.exit.is_none() {
                self.calls += 1;
                calls.drain(..if calls.len() == MAX_OPEN_CALLS { MAX_OPEN_CALLS / 2 } else { 0 });
                calls.push((self.calls, early.clone()));
                (self.calls, early)
            } else {
                // An exit repeats its entry's numbers. The child of a `fork` has exits with no entry, which are left
                // out.
                let is_own = |call: &Call| {
                    given().zip(&call.1).filter(|(one, _)| !one.is_array).map(|(_, text)| text).eq(&early)
                };
                let Some((nonce, at_entry)) =
                    calls.iter().rposition(is_own).and_then(|index| calls.drain(index..).next())
                else {
                    return Ok(());
                };
                let mut late = late.into_iter();
                let mut values: Vec<_> = given()
                    .zip(at_entry)
                    .map(|(one, text)| if one.phase == Phase::State { late.next().flatten() } else { text })
                    .collect();
                values.extend(late);
                (nonce, values)
            };
            writeln!(self.trace, "{}\nthis_invocation_nonce\n{nonce}", point(id, function, sample.exit))?;
            for (variable, value) in function.observed.variables.iter().zip(values) {
                writeln!(
                    self.trace,
                    "{}\n{}",
                    name(variable),
                    value.map_or("nonsensical\n2".into(), |text| text + "\n1")
                )?;
            }
            Ok(writeln!(self.trace)?)
        })
    }

    pub fn finish(mut self, mut declarations: impl Write) -> io::Result<()> {
        write!(declarations, "{HEADER}")?;
        for (id, function) in
            self.catalog.functions.iter_enumerated().filter(|(_, function)| function.name.contains(&self.wanted))
        {
            for exit in [None].into_iter().chain((0..function.observed.exits.len() as u32).map(Some)) {
                writeln!(
                    declarations,
                    "ppt {}\nppt-type {}",
                    point(id, function, exit),
                    if exit.is_some() { "subexit" } else { "enter" }
                )?;
                let mut variables =
                    function.observed.variables.iter().filter(|one| exit.is_some() || one.phase != Phase::Result);
                variables.try_for_each(|variable| declare(&mut declarations, variable))?;
                writeln!(declarations)?;
            }
        }
        declarations.flush().and_then(|()| self.trace.flush())
    }
}

fn declare(out: &mut impl Write, variable: &Variable) -> io::Result<()> {
    let kind = if variable.name == "return" { "return" } else { "variable" };
    let representation = match variable.kind {
        ValueKind::Signed | ValueKind::Unsigned | ValueKind::Length => "int",
        ValueKind::Text => "java.lang.String",
        ValueKind::Float => "double",
        ValueKind::Bool => "boolean",
        ValueKind::Pointer => "hashcode",
    };
    let (dimension, brackets) = if is_list(variable) { ("\n  array 1", "[]") } else { ("", "") };
    let declared = if variable.type_name.is_empty() { representation.into() } else { escaped(&variable.type_name) };
    writeln!(
        out,
        "variable {}\n  var-kind {kind}{dimension}\n  dec-type {declared}\n  rep-type {representation}{brackets}",
        name(variable)
    )?;
    if variable.phase == Phase::Argument { writeln!(out, "  flags is_param") } else { Ok(()) }
}

/// The values at the entry, and those at the exit.
fn texts(function: &ObservedFunction, sample: &Sample) -> Option<[Vec<Option<String>>; 2]> {
    let (mut numbers, mut texts) = (sample.numbers, [Vec::new(), Vec::new()]);
    for (variable, is_at_entry) in function.observed.sampled(sample.exit.is_some()) {
        let text = |number: &Option<i64>| written(variable.kind, (*number)?);
        let (first, elements) = split(&mut numbers, variable.is_array)?;
        let whole = Some(elements).filter(|elements| first == Some(elements.len() as i64));
        let array = whole.and_then(|elements| match variable.kind {
            ValueKind::Text => {
                Some(quoted(&elements.iter().map(|&byte| Some(byte? as u8)).collect::<Option<Vec<u8>>>()?))
            }
            _ => Some(format!("[{}]", elements.iter().map(text).collect::<Option<Vec<_>>>()?.join(" "))),
        });
        texts[usize::from(!is_at_entry)].push(if variable.is_array { array } else { text(&first) });
    }
    Some(texts)
}

/// Spells a value. Daikon's integers have 64 bits and a sign.
fn written(kind: ValueKind, number: i64) -> Option<String> {
    Some(match kind {
        ValueKind::Float => format!("{:?}", f64::from_bits(number as u64)).replace("inf", "Infinity"),
        ValueKind::Pointer if number == 0 => "null".into(),
        ValueKind::Length if number < 0 => return None,
        _ => number.to_string(),
    })
}

/// Spells a string on one line, with the four escapes that Daikon's format has.
fn quoted(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"", text.replace('\n', "\\n").replace('\r', "\\r"))
}

/// Says whether Daikon takes it for an array. To Daikon, a string is one value.
fn is_list(variable: &Variable) -> bool {
    variable.is_array && variable.kind != ValueKind::Text
}

/// Names a program point. Two functions may have one name, and two exits one line, so both are numbered.
fn point(id: FunctionId, function: &ObservedFunction, exit: Option<u32>) -> String {
    let (name, parameters) = function.name.split_at(function.name.find('(').unwrap_or(function.name.len()));
    let tag = exit.map_or("ENTER".into(), |exit| format!("EXIT{}", exit + 1));
    escaped(&format!("f{}.{name}{}:::{tag}", id.0, if parameters.is_empty() { "()" } else { parameters }))
}

fn name(variable: &Variable) -> String {
    let ending = if variable.kind == ValueKind::Text {
        ".toString"
    } else if variable.is_array {
        "[..]"
    } else {
        ""
    };
    escaped(&variable.name) + ending
}

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace(' ', "\\_")
}
