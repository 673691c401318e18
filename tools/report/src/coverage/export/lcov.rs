//! A tracefile, as geninfo(1) describes it.
//!
//! genhtml 2 refuses a line that ran though none of its branches was taken, the reverse, and a function that did not run
//! though a line in it did. Each can be true, so the export has to move or leave out a little.

use std::collections::BTreeMap;
use std::io::{self, Write};

use rustc_hash::FxHashSet;
use spectrace_analyzer::coverage::{DecisionCoverage, FileCoverage, FunctionCoverage};
use spectrace_engine::coverage::ByFile;
use spectrace_model::text_as_path;

use super::output::{FileWriter, one_line};

pub fn write(files: &ByFile, out: &mut FileWriter) -> io::Result<()> {
    for (path, file) in files {
        out.write_all(&[b"TN:\nSF:", text_as_path(&one_line(path)).as_os_str().as_encoded_bytes(), b"\n"].concat())?;
        write_functions(path, file, out)?;
        write_branches(file, out)?;
        file.lines.iter().try_for_each(|(line, (_, count))| writeln!(out, "DA:{line},{count}"))?;
        writeln!(out, "LF:{}\nLH:{}\nend_of_record", file.lines.len(), file.line_share().covered)?;
    }
    Ok(())
}

fn write_functions(path: &str, file: &FileCoverage, out: &mut FileWriter) -> io::Result<()> {
    let has_run = |&(_, &(_, count)): &(&u32, &(_, i64))| count > 0;
    let is_lambda = |function: &FunctionCoverage| !path.ends_with(".rs") && name_of(function).contains("{lambda(");
    let (mut taken, mut all, mut covered) = (FxHashSet::default(), 0, 0);
    for (index, function) in file.functions.iter().enumerate() {
        let FunctionCoverage { first_line, last_line, calls, .. } = *function;
        // Readers know a function by its name alone.
        let mut name = name_of(function);
        while !taken.insert(name.clone()) {
            name += &format!("@{first_line}");
        }
        // genhtml takes a function to go on until the next one starts, unless it is a lambda or is given its end.
        let next = file.functions[index..].iter().find(|it| it.first_line > first_line && !is_lambda(it));
        let mut assumed = file.lines.range(first_line..next.map_or(u32::MAX, |next| next.first_line));
        // It takes the functions that start on one line for one, which has run if any has.
        let from_line = &file.functions[file.functions.partition_point(|it| it.first_line < first_line)..];
        let any_has_run = from_line.iter().take_while(|it| it.first_line == first_line).any(|it| it.calls > 0);
        if any_has_run || is_lambda(function) || !assumed.any(|line| has_run(&line)) {
            writeln!(out, "FN:{first_line},{name}\nFNDA:{calls},{name}")?;
        } else {
            let mut unrun =
                file.lines.range(first_line..=last_line).skip_while(has_run).take_while(|line| !has_run(line));
            let Some((first, _)) = unrun.next() else { continue };
            writeln!(out, "FN:{first},{},{name}", unrun.last().map_or(first, |(last, _)| last))?;
        }
        (all, covered) = (all + 1, covered + usize::from(calls > 0));
    }
    writeln!(out, "FNF:{all}\nFNH:{covered}")
}

/// Spells a name without commas, and a lambda as GCC does, which is how genhtml knows one.
fn name_of(function: &FunctionCoverage) -> String {
    let name = one_line(&function.name).replace(',', ";");
    let Some((outer, rest)) = name.rsplit_once("::$_") else { return name };
    match rest.split_once("::operator()") {
        Some((number, rest)) if number.parse::<u32>().is_ok() => {
            format!("{outer}::{{lambda()#{number}}}::operator(){rest}")
        }
        _ => name,
    }
}

fn write_branches(file: &FileCoverage, out: &mut FileWriter) -> io::Result<()> {
    let has_run = |line: &u32| file.lines.get(line).is_some_and(|&(_, count)| count > 0);
    let is_reached = |decision: &DecisionCoverage| decision.outcomes.iter().any(|&(_, count)| count > 0);
    let mut by_line: BTreeMap<u32, Vec<&DecisionCoverage>> = BTreeMap::new();
    for (line, decision) in file.decisions.iter().flat_map(|(line, all)| all.values().map(move |it| (*line, it))) {
        // A `case` that was never taken was false, and so goes to the line of its `switch`.
        let lines = [line].into_iter().chain(decision.made_on).filter(|line| has_run(line) || !is_reached(decision));
        lines.take(1).for_each(|line| by_line.entry(line).or_default().push(decision));
    }
    by_line.retain(|line, decisions| !has_run(line) || decisions.iter().any(|it| is_reached(it)));
    for (line, decisions) in &by_line {
        for (block, decision) in decisions.iter().enumerate() {
            for (outcome, (_, count)) in decision.outcomes.iter().enumerate() {
                writeln!(
                    out,
                    "BRDA:{line},{block},{outcome},{}",
                    if is_reached(decision) { count.to_string() } else { "-".into() }
                )?;
            }
        }
    }
    let outcomes = by_line.values().flatten().flat_map(|decision| &decision.outcomes);
    writeln!(out, "BRF:{}\nBRH:{}", outcomes.clone().count(), outcomes.filter(|it| it.1 > 0).count())
}
