//! `spectrace difftest`.

use serde_json::Value;
use spectrace_tests::{GRADE, Level, Project};

fn pair(old: &str, new: &str) -> Project {
    let mut project = Project::new(&[("seeds/one", "50\n")]);
    project.use_probes(Some("trace"), Level::O0);
    for (name, source) in [("old", old), ("new", new)] {
        project.write("grade.c", source);
        project.run(&format!("$CC -w -include unistd.h grade.c -o {name}"));
    }
    project
}

fn changed(old: &str, new: &str) -> Project {
    pair(GRADE, &GRADE.replace(old, new))
}

fn results<'a>(report: &'a Value, kind: &str) -> Vec<&'a str> {
    let mut results: Vec<_> =
        report[kind].as_array().unwrap().iter().map(|test| test["result"].as_str().unwrap()).collect();
    results.dedup();
    results
}

#[test]
fn a_new_behaviour_is_found_shrunk_and_saved() {
    let project = changed("  score = clamp", "  if (score == 4242)\n    return puts(\"secret\");\n  score = clamp");
    let command = "spectrace difftest ./old ./new --inputs seeds --runs 400 --seed 1";
    let report = project.json(command);
    assert_eq!([results(&report, "preserved"), results(&report, "progressed")], [["pass"], ["fail"]]);
    assert_eq!(report["groups"].as_array().unwrap().len(), 1);
    let group = &report["groups"][0];
    assert_eq!((&group["parting"]["new"]["line"], &group["old"]["output"]), (&23.into(), &"100 A\n".into()));
    assert_eq!(project.run(&group["test"].as_str().unwrap().replace("./new", "cat")), "4242");
    assert_eq!(project.json(command), report);
    project
        .run("spectrace record --commands difftest/differences.txt; spectrace test --commands difftest/preserved.txt");
}

#[test]
fn an_independent_search_knows_only_its_own_program() {
    let project = changed("  score = clamp", "  if (score == 4242)\n    return puts(\"secret\");\n  score = clamp");
    let finders = |flags: &str| {
        let report =
            project.json(&format!("spectrace difftest ./old ./new --inputs seeds --runs 400 --seed 1 {flags}"));
        Vec::from_iter(report["groups"].as_array().unwrap().iter().map(|group| group["found_by"].to_string())).concat()
    };
    assert_eq!(finders("--search independent"), "\"new\"");
    assert_eq!(finders("--from old"), "\"old\"");
}

#[test]
fn a_crash_a_hang_and_a_flood_are_errors() {
    for fault in ["abort()", "for (;;)", "for (;;) puts(\"more\")", "for (;;) *(volatile char *)malloc(1 << 26) = 1"] {
        let project = changed("return 100", fault);
        project.write("seeds/two", "150");
        let report =
            project.json("spectrace difftest ./old ./new --inputs seeds --runs 0 --timeout 0.5 --max-output 1");
        assert_eq!((results(&report, "regressed"), results(&report, "progressed")), (vec!["error"], vec![]), "{fault}");
    }
}

#[test]
fn what_varies_is_set_aside_and_a_programs_name_is_no_difference() {
    let source =
        GRADE.replace("  return 0;\n}", "  puts(argv[0]);\n}").replace("return 100", "printf(\"%d\", getpid())");
    let project = pair(&source, &source);
    project.write("seeds/two", "150");
    let report = project.json("spectrace difftest ./old ./new --inputs seeds --runs 50 --exit-code");
    assert_eq!((&report["groups"], &report["unstable"]), (&Value::Array(vec![]), &2.into()));
}

#[test]
fn arguments_and_files_are_mutated_in_a_scratch_folder() {
    let littering = GRADE.replace("  int score = 0;", "  int score = 0; fopen(\"litter\", \"w\");");
    // Standard input could show the difference too.
    let littering = littering.replace("scanf(\"%d\", &score);", "return 1;");
    let project = pair(&littering, &littering.replace(">= 70", "> 70"));
    project.write("arguments", "\u{feff}50\r\n\r\n");
    let report = project.json("spectrace difftest ./old ./new --args arguments --runs 500");
    assert_eq!(
        project.run(&format!("export TMPDIR=$PWD/seeds; {}", report["groups"][0]["test"].as_str().unwrap())),
        "70 C\n"
    );
    assert!(!project.path("litter").exists());

    let reading = GRADE.replace("score = atoi(argv[1])", "fscanf(fopen(argv[1], \"r\"), \"%d\", &score)");
    let project = pair(&reading, &reading.replace(">= 70", "> 70"));
    let report = project.json("spectrace difftest './old @@' './new @@' --inputs seeds --runs 500");
    assert_eq!(
        project.run(&format!("export TMPDIR=$PWD/seeds; {}", report["groups"][0]["test"].as_str().unwrap())),
        "70 C\n"
    );
}

#[test]
fn a_fuzzers_harness_is_driven() {
    let harness = "#include <stdio.h>\nint LLVMFuzzerTestOneInput(const char *data, size_t size) {\n\
                   if (size > 0 && data[0] == 'x') puts(\"one\");\nreturn 0;\n}\n";
    let project = changed("", "");
    for driver in ["$(spectrace flags --harness)", "-fsanitize=fuzzer"] {
        for (name, source) in [("old", harness.into()), ("new", harness.replace("one", "two"))] {
            project.write("harness.c", source);
            project.run(&format!("$CC harness.c {driver} -o {name}"));
        }
        project.write("seeds/two", "xyz");
        let report = project.json("spectrace difftest ./old ./new --inputs seeds --runs 5 --timeout 10");
        assert_eq!(results(&report, "regressed"), ["fail"], "{driver}");
    }
}

#[test]
fn two_suites_are_run_crosswise() {
    let project = changed(">= 70", ">= 60");
    project.write("old.txt", "./old 50\necho 65 | ./old\n");
    project.write("new.txt", "61\n\"./new\" 95\n");
    let report = project.json("spectrace difftest ./old ./new --old-suite old.txt --new-suite new.txt");
    let tests =
        |kind: &str| report[kind].as_array().unwrap().iter().map(|test| test["test"].clone()).collect::<Vec<_>>();
    assert_eq!(
        [tests("preserved"), tests("regressed"), tests("progressed")].concat(),
        ["./new 50", "./new 95", "echo 65 | ./new", "./new 61"]
    );
    assert_eq!(
        project.attempt("spectrace difftest ./old ./new --old-suite old.txt --new-suite new.txt --exit-code").status,
        Some(1)
    );
}

#[test]
fn bad_input_gets_its_cause() {
    let project = changed(">= 70", "> 70");
    project.run("$PLAIN_CC grade.c -o plain; echo '1 | 2' > arguments");
    project.refuses("spectrace difftest ./old ./plain --inputs seeds --runs 1", 2, "./plain ran no code with probes");
    project.refuses("spectrace difftest ./old ./gone --inputs seeds", 2, "`./gone` names no file");
    project.refuses("spectrace difftest ./old ./new --inputs gone", 2, "gone");
    project.refuses("spectrace difftest ./old ./new --args arguments", 2, "arguments:1:");
}

#[test]
fn an_argument_that_is_also_a_folders_name_stays_as_it_is() {
    let project = changed(">= 70", "> 70");
    let report = project.json("mkdir 70; spectrace difftest './old 70' './new 70' --inputs seeds --runs 0");
    assert_eq!(results(&report, "regressed"), ["fail"]);
    project.refuses(
        "echo seeds/one > list; spectrace difftest ./old ./new --args list",
        2,
        "`seeds/one` is a file here",
    );
}
