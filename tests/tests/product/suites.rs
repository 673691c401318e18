//! `spectrace suite`.

use spectrace_tests::{GRADE, Level, Project, columns};

fn recorded(mode: &str, source: &str, arguments: &str) -> Project {
    let tests: String = arguments.split(", ").map(|words| format!("./app {words}\n")).collect();
    let mut project = Project::new(&[("a.c", source), ("tests.txt", &tests)]);
    project.use_probes(Some(mode), Level::O0);
    project.run("$CC a.c -o app; spectrace record --commands tests.txt");
    project
}

fn chosen(project: &Project, command: &str) -> String {
    project.lines(&format!("spectrace suite {command}")).join(", ").replace("./app ", "")
}

/// From Ernst's slides on improving test suites via operational abstraction.
#[test]
fn the_slides_example() {
    let source = "int atoi(const char *);\nint absolute(int arg) {\nif (arg >= 0)\nreturn arg;\nreturn -arg;\n}\n\
                  int main(int argc, char **argv) { absolute(atoi(argv[1])); }";
    let project = recorded("values", source, "5, 1, 4, -1, -6, -3, 0, 7, -8, 3, 9");
    let grammar = "--properties constant,bound,equality,negation,implication";
    let generated =
        project.attempt(&format!("spectrace suite generate --by operational --stop-after 3 {grammar} > kept"));
    assert_eq!(project.read("kept").replace("./app ", ""), "5\n1\n-1\n-6\n0\n");
    assert_eq!(generated.stderr, "5 tests after 10 candidates\n", "it must stop at 3, the tenth");
    let last = columns(&project.csv(&format!("spectrace invariants --function absolute {grammar}")), "invariant");
    assert_eq!(
        last,
        ["return >= 0", "arg >= 0 ==> return == arg", "arg <= -1 ==> return >= 1", "arg <= -1 ==> return == -arg"]
    );

    assert_eq!(chosen(&project, &format!("order --by operational {grammar}")), "5, 1, -1, -6, 0, 4, -3, 7, -8, 3, 9");

    let closeness = |suite: &str| project.run(&format!("spectrace suite coverage {suite} {grammar}"));
    project.write("few", "\u{feff}./app 5\r\n\r\n./app 1\r\n");
    assert_eq!(closeness("kept"), "operational coverage 100.0%\n");
    assert_ne!(closeness("few"), closeness("kept"));
    assert_eq!(chosen(&project, &format!("augment few --by operational {grammar}")), "5, 1, -1, -6, 0");
    // It takes two values on each side of the branch, and the bounds need these two.
    project.run(&format!("spectrace suite minimize --by operational {grammar} > least"));
    let least = project.lines("cut -c 7- least");
    assert!(least.len() == 4 && least.contains(&"-1".into()) && least.contains(&"0".into()), "{least:?}");
    assert_eq!(least.join(", "), "-1, 0, -8, 9");
    assert_eq!(closeness("least"), closeness("kept"));
    project.refuses("echo ./app 2 > few; spectrace suite augment few --by branch", 2, "few:1:");
}

#[test]
fn each_structural_criterion_asks_for_more_than_the_last() {
    let source = "int main(int argc, char **argv) {\nint x = 0;\nif (argv[1][0] == '1') x = 1;\n\
                  if (argv[1][1] == '1') return x;\nif (argv[1][2] == '1') argc++;\nreturn 0;\n}";
    let project = recorded("trace", source, "110, 101, 100, 000, 010, 001");
    let generated = |criteria: &str| chosen(&project, &format!("generate --by {criteria}"));
    assert_eq!(generated("statement"), "110, 101");
    assert_eq!(generated("branch"), "110, 101, 100, 000");
    assert_eq!(generated("def-use"), "110, 101, 100, 000, 010");
    assert_eq!(generated("path"), "110, 101, 100, 000, 010, 001");
    assert_eq!(chosen(&project, "minimize --by branch"), "110, 101, 000");
    assert_eq!(generated("branch --stop-after 1 --size 3"), "110, 101, 100");
    assert_eq!(generated("random --size 4 --seed 1").split(", ").count(), 4);
    project.refuses("spectrace suite generate --by random", 2, "--size");
    // All but 110 and 010 decide three times. After 101, the first to add two branches is 000, and 110 has the last one.
    assert_eq!(chosen(&project, "order --by branch --strategy total"), "101, 100, 000, 001, 110, 010");
    assert_eq!(chosen(&project, "order --by branch --strategy additional --size 3"), "101, 000, 110");
    let random = |seed| chosen(&project, &format!("order --by branch --strategy random --seed {seed}"));
    assert!(random(1) == random(1) && random(1) != random(2) && random(1).split(", ").count() == 6);
}

#[test]
fn a_definition_reaches_no_use_in_another_call() {
    let source = "int f(int n, int sets) {\nint x = 0;\nif (n == sets) x = 1;\nif (n == 1) { f(0, sets); return x; }\nreturn 0;\n}\n\
                  int main(int argc, char **argv) { f(1, argv[1][0] - '0'); }";
    // The inner call sets its own `x` on the first test, so only the second takes that definition to the use.
    assert_eq!(chosen(&recorded("trace", source, "0, 1, 2"), "generate --by def-use"), "0, 1");
}

#[test]
fn the_generator_supplies_candidates() {
    let project = recorded("values", GRADE, "1");
    project.write("seeds/one", "50\n");
    project.run(
        "spectrace suite generate --by branch+operational --program ./app --inputs seeds --stop-after 200 > made.txt",
    );
    let grades = project.run("sh made.txt");
    assert!(["100 A", "0 C", " B"].iter().all(|grade| grades.contains(grade)), "{grades}");
}
