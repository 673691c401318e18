//! Checks the probes on generated programs, against tools that share no code with them.
//!
//! `SPECTRACE_SEEDS=1-1000` runs those seeds in place of the usual few.

use std::collections::{BTreeMap, BTreeSet};

use spectrace_tests::{Level, MODES, Project, Row, seeds};

/// A two-way branch that ran.
#[derive(Debug, PartialEq)]
struct Split {
    line: u64,
    /// The lesser first, since clang swaps the ways for a `!`.
    counts: [u64; 2],
}

#[derive(Default)]
struct Coverage {
    splits: Vec<Split>,
    /// Of conditions that clang can evaluate. It makes a branch for only some.
    constant_splits: Vec<Split>,
    entries: BTreeMap<String, u64>,
}

impl Split {
    fn new(line: u64, [one, other]: [u64; 2]) -> Option<Self> {
        (one + other > 0).then_some(Self { line, counts: [one.min(other), one.max(other)] })
    }
}

#[test]
fn csmith_programs_keep_their_output_and_have_the_counts_of_llvm_cov() {
    let (mut programs, mut branches, seeds) = (0, 0, seeds(1..=8));
    for seed in seeds.clone() {
        print!("seed {seed}: ");
        match check_program(seed) {
            Some(agreed) => {
                println!("{agreed} branches agree");
                (programs, branches) = (programs + 1, branches + agreed);
            }
            None => println!("left out, since it runs too long without probes"),
        }
    }
    println!("{programs} programs and {branches} branches agree");
    // A few programs run too long. Many would mean that the check has stopped checking.
    let (total, left_out) = (seeds.clone().count(), seeds.count() - programs);
    assert!(left_out <= total / 4 + 1 && branches > 0, "{left_out} of {total} seeds were left out");
}

/// Gives the number of branches that ran.
fn check_program(seed: u32) -> Option<usize> {
    let mut project = Project::new(&[("tests.txt", "./hit\n./branch\n./path\n./trace\n./covered\n")]);
    project.run(&format!("csmith --seed {seed} --max-funcs 5 -o p.c; $PLAIN_CC -w -I/usr/include/csmith p.c -o plain"));
    // Csmith does not promise that a program ends.
    let plain = project.attempt("timeout 0.5 ./plain");
    if plain.status == Some(124) {
        return None;
    }
    let level = if seed.is_multiple_of(2) { Level::O0 } else { Level::O2 };
    let mut build = |name: &str, mode, flags: &str| {
        project.use_probes(Some(mode), level);
        project.run(&format!("$CC $FLAGS {flags} -I/usr/include/csmith p.c -o {name}"));
        assert_eq!(project.attempt(&format!("./{name}")), plain, "{name}");
    };
    MODES.into_iter().for_each(|mode| build(mode, mode, ""));
    // Only with coverage does clang branch on the last operand of a `&&` whose value is used.
    build("covered", MODES[1 + seed as usize % 3], "-fprofile-instr-generate -fcoverage-mapping");

    project.run("spectrace record --commands tests.txt --files off");
    let results = project.csv("spectrace spectra --kind frs");
    assert_eq!(results.len(), MODES.len() + 1);
    assert!(results.iter().all(|row| row["recording"] == "exact" && row["digest"] == results[0]["digest"]));
    assert_modes_agree(&project, "bhs", &MODES);
    assert_modes_agree(&project, "bcs", &MODES[1..]);
    assert_modes_agree(&project, "pcs", &MODES[2..]);

    let rows = project.csv("spectrace spectra --kind bcs --test ./covered");
    let Coverage { splits, constant_splits, entries } = llvm_cov(&project);
    assert_eq!(entries_of(&rows), entries);
    assert_eq!(entries_of(&project.csv("spectrace spectra --kind bcs --test ./branch")), entries);
    let mut found = splits_of(&rows);
    let mut take = |split: &Split| found.iter().position(|own| own == split).map(|index| found.remove(index));
    for split in &splits {
        assert!(take(split).is_some(), "only llvm-cov has {split:?}");
    }
    constant_splits.iter().for_each(|split| _ = take(split));
    assert_eq!(found, [], "only spectrace has these");
    Some(splits.len())
}

fn assert_modes_agree(project: &Project, kind: &str, modes: &[&str]) {
    let tests: String = modes.iter().map(|mode| format!(" --test ./{mode}")).collect();
    let mut spectra: BTreeMap<String, BTreeSet<_>> = BTreeMap::new();
    for row in project.csv(&format!("spectrace spectra --kind {kind}{tests}")) {
        // A trace numbers its paths in another way.
        let id = (kind != "pcs").then(|| row["id"].clone());
        let element = ["function", "line", "label", "count"].map(|column| row[column].clone());
        spectra.entry(row["test"].clone()).or_default().insert((element, id));
    }
    assert_eq!(spectra.len(), modes.len());
    for (test, spectrum) in &spectra {
        let differing: Vec<_> = spectrum.symmetric_difference(&spectra["./trace"]).collect();
        assert!(differing.is_empty(), "{kind} of {test} and ./trace: {differing:?}");
    }
}

fn entries_of(rows: &[Row]) -> BTreeMap<String, u64> {
    let entries = rows.iter().filter(|row| row["label"] == "entry");
    entries.map(|row| (row["function"].clone(), row["count"].parse().unwrap())).collect()
}

/// A branch's true edge is the one before its false edge.
fn splits_of(rows: &[Row]) -> Vec<Split> {
    let mut branches: BTreeMap<_, [u64; 2]> = BTreeMap::new();
    for row in rows.iter().filter(|row| ["true", "false"].contains(&row["label"].as_str())) {
        let [line, id, count] = ["line", "id", "count"].map(|column| row[column].parse::<u64>().unwrap());
        let way = u64::from(row["label"] == "false");
        branches.entry((line, &row["function"], id - way)).or_default()[way as usize] = count;
    }
    branches.into_iter().filter_map(|((line, ..), counts)| Split::new(line, counts)).collect()
}

/// The branches of the generated file, and how often each of its functions was entered.
fn llvm_cov(project: &Project) -> Coverage {
    project.run("llvm-profdata-22 merge default.profraw -o profile");
    let export: serde_json::Value =
        serde_json::from_str(&project.run("llvm-cov-22 export covered --instr-profile profile p.c")).unwrap();
    // The export does not say which conditions are constant.
    let listing = project.run("llvm-cov-22 show covered --instr-profile profile --show-branches=count p.c");
    let folded = listing.lines().filter(|line| line.contains("Folded"));
    let constants: BTreeSet<&str> = folded.filter_map(|line| line.split(['(', ')']).nth(1)).collect();
    let mut coverage = Coverage::default();
    for function in export["data"][0]["functions"].as_array().unwrap() {
        if function["filenames"][0].as_str().unwrap().ends_with("/p.c") && function["count"] != 0 {
            let name = function["name"].as_str().unwrap().trim_start_matches("p.c:");
            coverage.entries.insert(name.into(), function["count"].as_u64().unwrap());
            // Each is its first line and column, its last ones, and the two counts.
            for branch in function["branches"].as_array().unwrap() {
                let [line, column, taken, not_taken] = [0, 1, 4, 5].map(|field| branch[field].as_u64().unwrap());
                let is_constant = constants.contains(format!("{line}:{column}").as_str());
                let splits = if is_constant { &mut coverage.constant_splits } else { &mut coverage.splits };
                splits.extend(Split::new(line, [taken, not_taken]));
            }
        }
    }
    coverage
}

#[test]
fn llvm_stress_modules_pass_the_verifier() {
    let mut project = Project::new(&[]);
    for seed in seeds(1..=12) {
        project.run(&format!("llvm-stress-22 -seed {seed} -size 300 -o plain.ll"));
        for mode in MODES {
            project.use_probes(Some(mode), Level::O0);
            let passes = if seed.is_multiple_of(2) { "spectrace" } else { "default<O2>" };
            let module = project.run(&format!(
                "opt-22 -mtriple=x86_64-linux-gnu -load-pass-plugin=\"$(spectrace flags --plugin)\" \
                 -passes='{passes},verify' -S plain.ll # seed {seed}, {mode}"
            ));
            assert!(module.contains("spectrace_model"), "seed {seed}, {mode}");
        }
    }
}
