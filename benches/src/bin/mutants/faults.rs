//! Seeds faults among harmless edits, and sees where `spectrace rank` puts each.

use std::collections::BTreeSet;

use anyhow::Result;
use spectrace_benches::folder::Folder;

use crate::mutation;
use crate::subject::{PROBED, Subject};

/// How many lines of new code go with each fault. The first is within `NEAR` lines of it, if it can be.
const HARMLESS_EDITS: usize = 3;
const NEAR: usize = 20;

/// The worst place that each fault has in its tie: by default, and by the formula alone.
pub type Places = Vec<[usize; 2]>;

/// Ranks `count` mutants that compile and that fail a test.
pub fn rank_faults(subject: Subject, folder: &Folder, (count, seed): (usize, u64)) -> Result<Places> {
    let build = || folder.run(&format!("{PROBED}\n{}", subject.build_script()));
    build()?;
    let mut tests =
        Vec::from_iter(subject.tests(folder, "probed/tests")?.iter().map(|it| format!("probed/tests {it}")));
    folder.write("tests.txt", &tests.join("\n"))?;
    // One of GoogleTest's fails when it runs alone, and would make every mutant a fault.
    let failures = folder.run("spectrace test --commands tests.txt --store trial || true")?;
    tests.retain(|test| !failures.lines().any(|line| line.starts_with("FAILED") && line.ends_with(test.as_str())));
    folder.write("tests.txt", &tests.join("\n"))?;
    folder.run("spectrace record --commands tests.txt --jobs 1; cp -r .spectrace good")?;

    let (mut random, mut candidates) = (fastrand::Rng::with_seed(seed), Vec::new());
    for &file in subject.mutated_files() {
        let (text, lcov) =
            (folder.read(file)?, folder.run(&format!("spectrace export lcov --out - --include {file}"))?);
        let counts = lcov.lines().filter_map(|line| line.strip_prefix("DA:")?.split_once(','));
        let end = text.lines().position(|line| line == "#[cfg(test)]").unwrap_or(usize::MAX);
        let run = counts.filter(|(_, count)| *count != "0").map(|(line, _)| Ok(line.parse::<usize>()? - 1));
        let run: BTreeSet<usize> =
            run.collect::<Result<BTreeSet<_>>>()?.into_iter().filter(|&index| index < end).collect();
        let lines = Vec::from_iter(text.lines());
        let starts = Vec::from_iter(run.iter().copied().filter(|&index| starts_statement(&lines, index)));
        for index in run {
            candidates
                .extend(mutation::mutations(lines[index]).into_iter().map(|it| (file, index, it, starts.clone())));
        }
    }
    random.shuffle(&mut candidates);

    let mut places = Places::new();
    while let Some((file, index, mutated, mut starts)) = candidates.pop().filter(|_| places.len() < count) {
        let original = folder.read(file)?;
        random.shuffle(&mut starts);
        let near = starts.iter().position(|start| start.abs_diff(index) <= NEAR);
        near.inspect(|&near| starts.swap(0, near));
        starts.truncate(HARMLESS_EDITS);
        let (mut edited, mut faulty_line) = (vec!["/* This comment moves every line. */"], 0);
        for (at, line) in original.lines().enumerate() {
            edited.extend(starts.contains(&at).then_some(subject.harmless_statement()));
            edited.push(if at == index { &mutated } else { line });
            faulty_line = if at == index { edited.len() } else { faulty_line };
        }
        folder.write(file, &(edited.join("\n") + "\n"))?;
        let test =
            "rm -r .spectrace; cp -r good .spectrace; spectrace test --jobs 1 --timeout 2 > /dev/null || echo $?";
        if build().is_ok() && folder.run(test)? == "1\n" {
            let place = |flags| -> Result<usize> {
                let rows = folder.run(&format!("spectrace rank --format csv {flags} || true"))?;
                let row = rows.lines().find(|row| row.contains(&format!(",{file},{faulty_line},")));
                Ok(row.and_then(|row| row.split(',').nth(1)?.parse().ok()).unwrap_or(usize::MAX))
            };
            places.push([place("")?, place("--formula-only")?]);
            eprintln!("{file}:{faulty_line}: {:?} for `{}`", places[places.len() - 1], mutated.trim());
            if places[places.len() - 1][0] > 1 {
                eprint!("{}", folder.run("spectrace rank --top 3 || true")?);
            }
        }
        folder.write(file, &original)?;
    }
    Ok(places)
}

/// Whether another statement can go before a line, and change nothing else.
fn starts_statement(lines: &[&str], index: usize) -> bool {
    let code = |line: &str| line.split("/*").next().unwrap_or_default().trim().to_owned();
    let is_statement =
        ["if ", "for ", "while ", "return", "let "].iter().any(|word| code(lines[index]).starts_with(word));
    is_statement && index > 0 && code(lines[index - 1]).ends_with([';', '{']) && !lines[index - 1].contains("//")
}
