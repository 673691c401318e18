//! `spectrace study`, on faults that are small enough to work out by hand.

use spectrace_tests::{GRADE, Project, Row, columns};

const UNIVERSE: &str = "-5\n50\n70\n90\n< top\n";
const FAULTS: [(&str, &str); 3] = [(">= 90", "> 90"), ("return 100", "return 99"), ("score < 0", "score < 1")];
const COMMANDS: &str = "./grade -5\n./grade 50\n./grade 70\n./grade 90\n./grade 150\n";

fn sir_subject(faults: &[(&str, &str)]) -> Project {
    let project = Project::new(&[
        ("grade/source.alt/source.orig/grade.c", GRADE),
        ("grade/testplans.alt/universe", UNIVERSE),
        ("grade/inputs/top", "150\n"),
    ]);
    for (number, (old, new)) in (1..).zip(faults) {
        project.write(&format!("grade/versions.alt/versions.orig/v{number}/grade.c"), GRADE.replace(old, new));
    }
    project
}

fn rows_with(project: &Project, table: &str, wanted: &[(&str, &str)]) -> Vec<Row> {
    let mut rows = project.table(&format!("out/{table}.csv"));
    rows.retain(|row| wanted.iter().all(|&(column, value)| row[column] == value));
    rows
}

fn failing(project: &Project) -> Vec<String> {
    columns(&rows_with(project, "differences", &[("frs", "1")]), "version test")
}

#[test]
fn each_fault_has_its_spectra_selections_and_ranks() {
    let project = sir_subject(&FAULTS);
    let listing = "find grade -printf '%p %T@\\n' | sort";
    let before = project.run(listing);
    project.run("spectrace study grade --out out --suites 20");
    assert_eq!(project.run(listing), before);

    let differing = rows_with(&project, "differences", &[("ets", "1")]);
    let differing = columns(&differing, "version test bhs bcs phs pcs cps frs dejavu");
    let quiet = |run: &str| format!("{run} 0 0 0 0 0 0 1");
    let mut expected = ["v1 1", "v1 2", "v1 3"].map(quiet).to_vec();
    expected.extend(["v1 4 1 1 1 1 1 1 1".into(), quiet("v1 5"), "v2 5 0 0 0 0 0 1 1".into()]);
    expected.extend((1..=5).map(|test| quiet(&format!("v3 {test}"))));
    assert_eq!(differing, expected);
    assert_eq!(columns(&rows_with(&project, "versions", &[("version", "v2")]), "dejavu testtube missed"), ["1 5 0"]);

    let rates = |version, kind| {
        columns(&rows_with(&project, "spectra", &[("version", version), ("spectrum", kind)]), "imprecision unsafety")
    };
    assert_eq!([rates("v1", "ets"), rates("v2", "bhs"), rates("v3", "ets")], [["0.8 0"], [" 1"], ["1 "]]);
    let chosen = rows_with(&project, "selection", &[("version", "v2"), ("suites", "pool"), ("technique", "dejavu")]);
    assert_eq!(columns(&chosen, "chosen inclusiveness precision"), ["0.2 1 1"]);
    // Only the failing test reads its input, and so that line ties with the faulty one.
    let ranks = rows_with(&project, "ranks", &[("version", "v2"), ("by", "lines"), ("formula", "ochiai")]);
    assert_eq!(columns(&ranks, "best expected worst"), ["1 1.5 2"]);
    assert!(project.read("out/fault-matrix").contains("unitest3:\nv1:\n\t1\nv2:\n\t0\nv3:\n\t0\n"));
    assert_eq!(project.read("out/report.html").matches("<svg").count(), project.lines("ls out/plots").len());
    assert_tables_for_a_paper(&project);
}

fn assert_tables_for_a_paper(project: &Project) {
    let outcomes = |version, kind| {
        let rows = rows_with(project, "spectra", &[("version", version), ("spectrum", kind)]);
        columns(&rows, "failures_caught failures_missed false_alarms")
    };
    assert_eq!([outcomes("v1", "ets"), outcomes("v2", "bhs")], [["1 0 4"], ["0 1 0"]]);

    let faulty = rows_with(project, "scores", &[("version", "v2"), ("faulty", "1")]);
    assert_eq!(columns(&faulty, "function failed passed ochiai"), ["clamp 1 0 1"]);
    let listed = rows_with(project, "faulty_lines", &[("version", "v2")]);
    assert_eq!(columns(&listed, "file line evidence"), [format!("source/grade.c {} edit", faulty[0]["line"])]);
    let matrix = rows_with(project, "matrix", &[("version", "v1")]);
    assert_eq!(columns(&matrix, "test failed"), ["1 0", "2 0", "3 0", "4 1", "5 0"]);
    for line in rows_with(project, "scores", &[("version", "v1")]) {
        let ran = |failed| {
            matrix
                .iter()
                .filter(|row| row["failed"] == failed && row["ids"].split(' ').any(|id| id == line["id"]))
                .count()
        };
        assert_eq!(format!("{} {}", ran("1"), ran("0")), format!("{} {}", line["failed"], line["passed"]));
    }
    let ranks = rows_with(project, "ranks", &[("version", "v2"), ("by", "functions"), ("formula", "ochiai")]);
    assert_eq!(columns(&ranks, "best worst suspects"), ["1 3 3"]);

    // Only the last test of five fails, and it alone reaches the change.
    let apfd = |order| {
        let rows = rows_with(project, "orders", &[("version", "v2"), ("suites", "pool"), ("order", order)]);
        format!("{:.2}", rows[0]["apfd"].parse::<f64>().unwrap())
    };
    assert_eq!(["recorded", "random", "test"].map(apfd), ["0.10", "0.50", "0.90"]);
    let order =
        project.lines("spectrace suite order --store out/store --recording original --by branch --strategy total");
    let place = order.iter().position(|test| test == "5").unwrap() as f64;
    assert_eq!(apfd("total-branch"), format!("{:.2}", 0.9 - place / 5.0));

    // TestTube chooses all tests on each version. DejaVu does on two, and a fifth of them on the other.
    let wanted = [("group", "pool"), ("measure", "chosen"), ("first", "dejavu"), ("second", "testtube")];
    let compared = &rows_with(project, "comparisons", &wanted)[0];
    let figures = ["cases", "difference", "low", "high", "a12"]
        .map(|name| format!("{:.2}", compared[name].parse::<f64>().unwrap()));
    assert_eq!(figures, ["3.00", "-0.27", "-0.80", "0.00", "0.33"]);
    let script = "import pyarrow.parquet as p; m = p.read_metadata('out/scores.parquet').metadata; \
                  print(m[b'seed'], m[b'suites'], b'clang' in m[b'compilers'], b'-O0' in m[b'cflags'], b'v3' in m[b'versions'])";
    assert_eq!(
        project.run(&format!("\"$WORKSPACE/target/python/bin/python\" -c \"{script}\"")),
        "b'0' b'20' True True True\n"
    );
}

#[test]
fn a_subject_runs_as_sir_ships_it() {
    let source = GRADE.replace("return 100;", "\n#ifdef F_TOP\nreturn 99;\n#else\nreturn 100;\n#endif\n");
    let project = Project::new(&[
        ("grade/versions.alt/versions.seeded/v1/grade.c", &source),
        ("grade/versions.alt/versions.seeded/v1/FaultSeeds.h", "/* #define F_TOP */\n/* #define F_UNUSED */\n"),
        ("grade/versions.alt/versions.seeded/v1/Makefile", "help:\n\t@false\nbuild:\n\tgcc -o g.exe grade.c\n"),
        ("grade/testplans.alt/universe", "-P [50]\n-P [\"open]\n-P [150]\n"),
    ]);
    let notes = project.attempt("spectrace study grade --out out --suites 1").stderr;
    assert!(notes.contains("warning: grade/testplans.alt/universe:2: left out"), "{notes}");
    assert_eq!(failing(&project), ["v1.F_TOP 3"]);
    assert_eq!(project.table("out/versions.csv")[2]["problem"], "its tests have the same code and inputs as on `v1`");
    assert!(
        project.read("out/fault-matrix").ends_with("unitest1:\nv1:\n\t0\nv2:\n\t0\nunitest2:\nv1:\n\t1\nv2:\n\t0\n")
    );
}

#[test]
fn subjects_are_pooled_with_suites_of_a_size_or_from_files() {
    let project = sir_subject(&FAULTS[..2]);
    project.write("grade/plans/one", "\u{feff}< top\r\n\r\n50 \r\n");
    project.write("grade/plans/notes", "This is no suite.\n");
    // Both faults have an edit in common, which must not keep them apart.
    project.run(
        "sed -i '1s|$| /* copied */|' grade/versions.alt/*/v*/grade.c
         cp -r grade broken; echo error > broken/source.alt/source.orig/grade.c
         spectrace study grade broken --out out --suites 3 --suite-size 5,9 --suite-files plans --intervals",
    );
    assert_eq!(
        columns(&project.table("out/subjects.csv"), "subject versions runs faults"),
        ["grade 4 20 2", "broken 3 0 0"]
    );
    let sizes = |suites| {
        let rows = rows_with(&project, "selection", &[("suites", suites), ("technique", "all")]);
        columns(&rows, "version size absolute_per_fault absolute_per_reached_fault")
    };
    assert_eq!(sizes("given"), ["grade/v1 2 0 0", "grade/v2 2 1 1", "grade/v1+v2 2 0.5 1"]);
    assert_eq!(sizes("function-adequate")[0], "grade/v1 5 1 1");
    project.refuses("spectrace study grade --out alone --suite-files plans/notes", 2, "no file of `plans/notes`");
    project.refuses("spectrace study grade broken --out out/grade", 2, "holds no study of several");
}

#[test]
fn a_branch_keeps_its_id_in_every_version() {
    let project = sir_subject(&[("  score = clamp", "  if (score == 50)\n    score++;\n  score = clamp")]);
    project.run("spectrace study grade --out out --suites 1");
    let branches = |version| {
        let run = &rows_with(&project, "runs", &[("version", version), ("test", "1")])[0];
        let counts = rows_with(&project, "counts", &[("spectrum", &run["spectrum"])]);
        let element = |row: &Row| rows_with(&project, "elements", &[("element", &row["element"]), ("kind", "branch")]);
        columns(&counts.iter().flat_map(element).collect::<Vec<_>>(), "version line label")
    };
    assert_eq!(branches("v1"), [branches("original"), vec!["v1 23 false".into()]].concat());
}

#[test]
fn troubles_are_reported_and_stop_nothing() {
    let faults = [
        ("return 0;\n  if", "return 0\n  if"),
        ("return 100", "abort()"),
        ("return 100", "for (;;) sleep(1)"),
        ("return 100", "printf(\"%d\", getpid())"),
    ];
    let project = sir_subject(&faults);
    project.run("spectrace study grade --out out --suites 1 --timeout 2");
    let versions = project.table("out/versions.csv");
    assert!(versions[1]["problem"].starts_with("it does not build: grade.c:5"), "{versions:?}");
    assert_eq!(columns(&versions[2..], "failing crashed hung unstable"), ["1 1 0 0", "1 0 1 0", "0 0 0 1"]);
}

#[test]
fn a_study_resumes_and_merges_independent_faults() {
    let project = sir_subject(&[FAULTS[0], FAULTS[1], (">= 90", ">= 80")]);
    project.run("spectrace study grade --out out --suites 5");
    let runs = project.read("out/runs.csv");
    project.run("rm out/findings/$(ls out/findings | head -1); spectrace study grade --out out --suites 5 --intervals");
    assert!(project.read("out/runs.csv").starts_with(&runs), "a time has changed, so some test ran again");
    assert_eq!(
        columns(&rows_with(&project, "versions", &[("role", "merged")]), "version failing"),
        ["v1+v2 2", "v2+v3 1"]
    );
    let found = rows_with(&project, "selection", &[("interval", "2"), ("suites", "pool"), ("technique", "dejavu")]);
    assert_eq!(columns(&found, "relative_per_fault absolute_per_fault"), ["1 1", "1 0.5"]);
    project.refuses("spectrace study grade --out out --cflags -O1", 2, "holds a study of other");
}

#[test]
fn reuse_skips_runs_and_changes_no_result() {
    let project = sir_subject(&FAULTS);
    project.run("spectrace study grade --out all --suites 1; spectrace study grade --out out --suites 1 --reuse");
    assert_eq!(project.read("out/differences.csv"), project.read("all/differences.csv"));
    assert_eq!(columns(&project.table("out/versions.csv"), "reused"), ["0", "0", "4", "0"]);
}

#[test]
fn fault_seeds_and_the_test_language_are_read() {
    let source = GRADE.replace("return 100;", "return TOP;").replace(
        "#include <stdlib.h>",
        "#include \"FaultSeeds.h\"\n#ifdef F_TOP\n#define TOP 99\n#else\n#define TOP 100\n#endif",
    );
    let project = Project::new(&[
        ("grade/versions.alt/versions.seeded/v1/grade.c", &source),
        ("grade/versions.alt/versions.seeded/v1/FaultSeeds.h", "/* #define F_TOP */\n//#define F_NONE\n"),
        ("grade/testplans.alt/v1/v0.universe", "-P[50] -O[a]\r\n-I[top] -O[b] -X[eat.sh]\r\n-I[top] -O[c]\r\n"),
        ("grade/testplans.alt/testscripts/eat.sh", "rm ../inputs/top\n"),
        ("grade/inputs/top", "150\n"),
    ]);
    project.run("spectrace study grade --out out --suites 1");
    assert_eq!(failing(&project), ["v1.F_TOP 2", "v1.F_TOP 3"]);
}

#[test]
fn a_manifest_names_folders_patches_and_commits() {
    let common = "build = 'cc grade.c -o grade'\ncommands = 'tests.txt'\n";
    let project = Project::new(&[
        ("s/study.toml", &format!("\u{feff}{common}original = 'src'\r\nfaults = 'faults/*'")),
        ("s/history.toml", &format!("{common}repository = 'src'\nhistory = 'HEAD~2..HEAD'")),
        ("s/tests.txt", COMMANDS),
        ("s/src/grade.c", GRADE),
        ("s/faults/folder/grade.c", &GRADE.replace(">= 90", "> 90")),
    ]);
    project.run(
        "cd s/src; git init -q; git add .; git commit -qm first
         sed -i 's/return 100/return 99/' grade.c; git diff > ../faults/patch.diff; git checkout -q .
         cd ../..; spectrace study s --out out --suites 1",
    );
    assert_eq!(failing(&project), ["folder ./grade 90", "patch ./grade 150"]);
    project.run(
        "cd s/src; git apply ../faults/patch.diff; git commit -qam second; sed -i 's/>= 90/> 90/' grade.c
         git commit -qam third; cd ../..; rm -r out; spectrace study s/history.toml --out out --suites 1",
    );
    let pairs = rows_with(&project, "selection", &[("suites", "pool"), ("technique", "dejavu")]);
    assert_eq!(columns(&pairs, "experiment interval chosen"), ["history 1 0.2", "history 1 1", "history 2 1"]);
}

#[test]
fn bad_input_names_the_file_and_the_line() {
    let project = sir_subject(&FAULTS);
    project.write("bad/study.toml", "build = 'make'\n\nfalts = 'a'\n");
    project.write("grade/testplans.alt/universe", "\n'open\n");
    project.refuses("spectrace study grade/inputs --out out", 2, "grade/inputs is no subject");
    project.refuses("spectrace study grade --out out", 2, "grade/testplans.alt/universe:2:");
    project.refuses("spectrace study bad --out out", 2, "bad/study.toml:3: there is no key `falts`");
}

#[test]
fn a_fault_is_compiled_though_the_original_holds_a_newer_object() {
    let project = Project::new(&[
        ("s/study.toml", "build = 'make grade.o grade'\ncommands = 'tests.txt'\noriginal = 'src'\nfaults = 'v1'"),
        ("s/tests.txt", COMMANDS),
        ("s/src/grade.c", GRADE),
        ("s/v1/grade.c", &GRADE.replace(">= 90", "> 90")),
    ]);
    project.run("make -sC s/src CC=spectrace-cc grade.o; spectrace study s --out out --suites 1");
    assert_eq!(failing(&project), ["v1 ./grade 90"]);
}

#[test]
fn criteria_are_compared_in_a_study_and_from_its_store() {
    let project = sir_subject(&FAULTS);
    project.run("spectrace study grade --out out --suites 1 --compare-suites");
    let standings = project.table("out/criteria.csv");
    assert_eq!(
        columns(&standings, "by"),
        ["statement", "branch", "path", "def-use", "operational", "branch+operational", "random"]
    );
    assert!(standings[1]["detection"].parse::<f64>().unwrap() > 0.5 && standings[4]["operational_coverage"] == "1");
    let alone = project.csv(
        "spectrace suite compare --store out/store --recording original --recording 'original values' --out alone",
    );
    assert_eq!(alone.len(), standings.len());
    assert_eq!(project.read("alone/curves.csv"), project.read("out/curves.csv"));
    assert_eq!(project.read("alone/curves.svg"), project.read("out/plots/curves-original.svg"));
}
