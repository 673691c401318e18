//! `spectrace bisect` and `spectrace reflect`, on histories of one small program.

use serde_json::Value;
use spectrace_tests::{Browser, GRADE, Project};

const BISECT: &str = "spectrace bisect --good good --build 'cc -w *.c -o grade'";
const BREAK: &str = "sed -i 's/>= 90/> 90/' *.c";
const MEND: &str = "sed -i 's/> 90/>= 90/' *.c";
/// All that a search must leave as it is.
const STATE: &str = "find . -type f ! -path './.git/spectrace/*' | sort | xargs sha1sum";

/// Each commit is a subject and the commands that make it. The one before them has the tag `good`.
fn history(commits: &[(&str, &str)]) -> Project {
    let project = Project::new(&[("grade.c", GRADE)]);
    project.run("git init -qb main; git add .; git commit -qm start; git tag good");
    commit(&project, commits);
    project
}

fn commit(project: &Project, commits: &[(&str, &str)]) {
    for (subject, edit) in commits {
        project.run(&format!("{edit}\ngit add -A; git commit -qm {subject} --allow-empty"));
    }
}

fn search(project: &Project, flags: &str) -> Value {
    project.json(&format!("{BISECT} {flags}"))
}

/// Some fields of each item, with a blank between them.
fn fields(items: &Value, names: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or(value.to_string(), Into::into);
    let line = |item: &Value| names.split(' ').map(|name| text(&item[name])).collect::<Vec<_>>().join(" ");
    items.as_array().unwrap().iter().map(line).collect()
}

fn blamed(report: &Value) -> (&str, Vec<String>) {
    let finding = &report["findings"][0];
    (finding["commit"]["subject"].as_str().unwrap(), fields(&finding["sites"], "file line change"))
}

#[test]
fn each_of_the_four_outcomes_is_told_and_the_last_break_is_found() {
    let project = history(&[
        ("first-break", BREAK),
        ("heal", MEND),
        ("second-break", BREAK),
        ("typo", "echo oops >> grade.c"),
        ("crash", "sed -i '$d; s/  score = clamp/  abort(); &/' grade.c"),
        ("other", "sed -i 's/  abort(); //; s/%d %c/%d: %c/' grade.c"),
        ("last", "sed -i 's/%d: %c/%d %c/' grade.c"),
    ]);
    let report = search(&project, "--test './grade 90' --html page.html");
    let classes = [
        "start correct",
        "heal correct",
        "second-break wrong-same-way",
        "typo no-output",
        "crash no-output",
        "other wrong-other-way",
        "last wrong-same-way",
    ];
    assert_eq!(fields(&report["findings"][0]["versions"], "subject class"), classes);
    assert_eq!(blamed(&report), ("second-break", vec!["grade.c 11 changed".into()]));
    assert!(project.read("page.html").contains("<tr class=\"bad\"><td>11</td><td>  if (score &gt; 90)</td>"));
    let mut browser = Browser::new(&project);
    browser.open("page.html");
    browser.click("summary", "The versions");
    browser.screenshot("bisect");
    assert_eq!(browser.texts(".outputs pre"), ["90 A", "90 B"]);
    assert!(browser.texts("details tr")[2].ends_with("|second-break|exit 0"));
    drop(browser);
    // Only the version that does not build is tried again.
    assert_eq!(search(&project, "--test './grade 90'")["builds"], 1);
}

#[test]
fn a_version_that_was_not_run_names_the_one_whose_result_it_shares() {
    let project =
        history(&[("break", BREAK), ("aside", "sed -i 's/return 100/return 101/' *.c"), ("last", "echo > notes")]);
    let report = search(&project, "--test './grade 90' --probes");
    let notes = fields(&report["findings"][0]["versions"], "subject note");
    assert_eq!(notes[..2], ["start exit 0", "break exit 0"]);
    assert!(notes[2].starts_with("aside as on the bad revision ") && notes[2].ends_with("differs between the two"));
}

#[test]
fn a_delta_is_narrowed_and_followed_to_the_latest_source() {
    let project = history(&[
        (
            "big",
            "sed -i '4,5d; s/return 100/return 100 + 0/; s/>= 70/> 69/; s/  return 0;/  return 0; /' grade.c; echo a > notes",
        ),
        ("rename", "git mv grade.c score.c"),
        ("header", "sed -i '1i /* one */' score.c"),
    ]);
    project.run("sed -i '1i /* not committed */' score.c");
    let report = search(&project, "--test './grade -5' --probes");
    assert_eq!(blamed(&report), ("big", vec!["score.c 6 deleted".into()]));
    let finding = &report["findings"][0];
    assert_eq!((&finding["hunks"], &finding["sites"][0]["former_file"]), (&5.into(), &"grade.c".into()));
    assert_eq!(finding["parting"]["new"]["file"], "score.c");
}

#[test]
fn with_probes_a_version_that_the_test_cannot_tell_apart_is_not_run() {
    let unreached = "sed -i 's/return 100/& + 0 * score/' grade.c";
    let project = history(&[("break", BREAK), ("a", unreached), ("b", unreached), ("c", unreached), ("d", unreached)]);
    let report = search(&project, "--test './grade 90' --probes");
    assert_eq!((blamed(&report).0, &report["runs"], &report["skipped_runs"]), ("break", &4.into(), &4.into()));
    assert_eq!(report["findings"][0]["parting"]["new"]["line"], 11);
    let quick = search(&project, "--test './grade 90' --binary --incremental");
    assert_eq!((blamed(&quick).0, &quick["builds"]), ("break", &4.into()));
}

#[test]
fn a_merge_is_entered_unless_it_is_the_cause() {
    let project = history(&[]);
    project.run("git checkout -qb side");
    commit(&project, &[("side-one", "echo > one"), ("side-break", BREAK), ("side-two", "echo > two")]);
    commit(&project, &[("main", "git checkout -q main; echo > three")]);
    project.run("git merge -q side -m merge");
    assert_eq!(blamed(&search(&project, "--test './grade 90'")).0, "side-break");

    // Each side is right by itself.
    project.run("git checkout -qB main good; git checkout -qB side good");
    commit(&project, &[("side", "sed -i 's/>= 90/>= 93/' grade.c")]);
    commit(&project, &[("main", "git checkout -q main; sed -i 's/letter(score))/letter(score - 3))/' grade.c")]);
    project.run("git merge -q side -m clash");
    assert_eq!(blamed(&search(&project, "--test './grade 95'")), ("clash", vec!["grade.c 11 changed".into()]));
}

#[test]
fn a_second_fault_is_found_only_after_reflect() {
    let project = history(&[
        ("early", "echo > notes"),
        ("loud", "sed -i 's/  score = clamp/  abort();\\n&/' grade.c"),
        ("hidden", "sed -i 's/return 100/return 99/' grade.c"),
        ("renamed", "git mv grade.c score.c"),
        ("spelt-otherwise", "sed -i 's/  abort();/  abort ();/' score.c"),
        ("spelt-back", "sed -i 's/abort ()/abort()/' score.c"),
    ]);
    let before = project.run(STATE);
    let first = search(&project, "--test './grade 150'");
    assert_eq!(blamed(&first), ("loud", vec!["score.c 23 added".into()]));
    assert_eq!(project.run(STATE), before);

    project.run("sed -i /abort/d score.c");
    let before = project.run(STATE);
    let fates = fields(&project.json("spectrace reflect"), "subject fate");
    assert_eq!(
        fates,
        [
            "early unaffected",
            "loud mended",
            "hidden mended",
            "renamed mended",
            "spelt-otherwise does-not-apply",
            "spelt-back mended"
        ]
    );
    assert_eq!(blamed(&search(&project, "--test './grade 150'")), ("hidden", vec!["score.c 7 changed".into()]));
    assert_eq!(project.run(STATE), before);
    project.run("spectrace reflect --forget");
    assert_eq!(blamed(&search(&project, "--test './grade 150'")).0, "loud");
}

#[test]
fn the_stores_failing_tests_are_searched_in_one_pass() {
    let project = history(&[("one", BREAK), ("idle", "echo > a"), ("two", "sed -i 's/return 100/return 99/' grade.c")]);
    project.write("tests.txt", "./grade 90 | grep A\n./grade 150 | grep 100\n./grade 1\n");
    project.run("$CC grade.c -o grade; spectrace record --commands tests.txt");
    let report = search(&project, "");
    let subjects: Vec<_> =
        report["findings"].as_array().unwrap().iter().map(|found| &found["commit"]["subject"]).collect();
    assert_eq!((subjects, &report["builds"]), (vec![&"one".into(), &"two".into()], &4.into()));
}

#[test]
fn repeats_see_through_a_fault_that_shows_every_third_time() {
    let project = history(&[("a", "echo > a"), ("break", BREAK), ("b", "echo > b"), ("c", "echo > c")]);
    let counter = project.path("counter").display().to_string();
    let test = format!("--test 'echo >> {counter}; [ $(($(wc -l < {counter}) % 3)) = 0 ] && ./grade 90 || echo 90 A'");
    assert_eq!(blamed(&search(&project, &format!("{test} --repeat 3"))).0, "break");
}

#[test]
fn an_interrupt_leaves_the_repository_as_it_was() {
    let project = history(&[("break", BREAK)]);
    project.run("echo stashed >> grade.c; git stash -q; echo staged > new; git add new; echo '// edited' >> grade.c");
    let before = project.run(STATE);
    // A shell's `&` starts these tests with the signal ignored.
    let stopped = project.attempt(
        "exec env --default-signal=INT spectrace bisect --good good --build 'kill -INT $PPID; sleep 60' --test ./grade",
    );
    assert_eq!((stopped.status, project.run(STATE)), (None, before));
    assert_eq!(project.attempt(&format!("{BISECT} --test './grade 90' --exit-code")).status, Some(1));
}

#[test]
fn bad_input_gets_its_cause() {
    let project = history(&[("break", BREAK)]);
    let refuses = |flags: &str, what| project.refuses(&format!("{BISECT} {flags}"), 2, what);
    refuses("--test ./grade --bad nowhere", "no revision `nowhere`");
    refuses("--test './grade 50'", "does not fail at the bad revision");
    refuses("--test 'date +%N'", "another result each time");
    refuses("--test ./untracked", "cannot start");
    refuses("", "no test was given");
    project.refuses("spectrace bisect --good good --build 'cc none.c' --test ./grade", 2, "does not build");
    project.refuses("spectrace reflect", 2, "no search has been made");
    project.run("git clone -q --depth 1 file://$PWD shallow");
    project.refuses("cd shallow; spectrace bisect --good HEAD~1 --build true --test true", 2, "shallow clone");
}

#[test]
fn a_kept_build_outlives_neither_its_inputs_nor_what_a_test_leaves() {
    let project = history(&[("one", BREAK), ("two", "sed -i 's/return 100/return 99/' grade.c")]);
    let caching = |score| format!("--test 'test -e out || ./grade {score} > out; cat out'");
    assert_eq!(blamed(&search(&project, &caching(90))).0, "one");
    assert_eq!(blamed(&search(&project, &caching(150))).0, "two");
    for (score, subject) in [(90, "one"), (150, "two")] {
        project.write("score.h", format!("#include <stdlib.h>\n#define atoi(text) {score}\n"));
        let command = "spectrace bisect --good good --build \"cc -include $PWD/score.h grade.c\" --test './a.out 0'";
        assert_eq!(blamed(&project.json(command)).0, subject);
    }
}
