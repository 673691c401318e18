//! After a kill at any moment, or two runs at once, the store opens and no test is wrongly skipped.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::thread;
use std::time::Instant;

use spectrace_tests::Project;

const TESTS: usize = 40;
const VERSIONS: usize = 4;

/// In version v, the tests whose number leaves the remainder v fail.
fn project() -> Project {
    let source = "#include <stdlib.h>
        int main(int argc, char **argv) {
          switch (atoi(argv[1]) % 4) {
            case 0: return BROKEN == 0;
            case 1: return BROKEN == 1;
            case 2: return BROKEN == 2;
            default: return BROKEN == 3;
          }
        }";
    let tests: String = (0..TESTS).map(|number| format!("./app {number}\n")).collect();
    let project = Project::new(&[("a.c", source), ("tests.txt", &tests), ("spectrace.toml", "commands = 'tests.txt'")]);
    (0..VERSIONS).for_each(|version| _ = project.run(&format!("$CC -DBROKEN={version} a.c -o app{version}")));
    project
}

fn install(project: &Project, version: usize) {
    project.run(&format!("cp app{version} new && mv new app"));
}

fn assert_chooses_the_failures(project: &Project, version: usize) {
    install(project, version);
    let chosen: BTreeSet<String> = project.lines("spectrace select").into_iter().collect();
    let failing = (version..TESTS).step_by(VERSIONS).map(|number| format!("./app {number}")).collect();
    assert!(chosen.is_superset(&failing), "version {version}: {chosen:?}");
}

#[test]
fn a_hundred_kills() {
    let project = project();
    install(&project, 0);
    let started = Instant::now();
    project.run("spectrace record");
    let whole_run = started.elapsed();

    let mut random = fastrand::Rng::with_seed(1);
    let mut killed = 0;
    for round in 0..100 {
        install(&project, random.usize(..VERSIONS));
        let mut command = project.command(["exec spectrace record", "exec spectrace test"][round % 2]);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        thread::sleep(whole_run.mul_f64(random.f64()));
        child.kill().unwrap();
        killed += usize::from(child.wait().unwrap().code().is_none());
        assert_chooses_the_failures(&project, random.usize(..VERSIONS));
    }
    assert!(killed > 0);
}

#[test]
fn two_at_once() {
    let project = project();
    for version in 0..VERSIONS {
        install(&project, version);
        project.run("spectrace record & spectrace test || test $? = 1; wait $!");
        assert_eq!(project.lines("spectrace select").len(), TESTS / VERSIONS);
        assert_chooses_the_failures(&project, (version + 1) % VERSIONS);
    }
}
