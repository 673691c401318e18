//! Old versions are laid out whole, wherever the repository is and whatever became of its submodules.

use spectrace_tests::{GRADE, Project};

const ALLOW_LOCAL: &str = "git() { command git -c protocol.file.allow=always \"$@\"; }";
/// The build needs exactly one copy of the innermost submodule's file.
const BISECT: &str =
    "spectrace bisect --good good --build 'test $(find . -name leaf.txt | wc -l) = 1' --test 'cat value' --incremental";

/// `top` has the submodule `old`, which has the submodule `inner`. `later` makes commits after the culprit.
fn with_submodules(later: &str) -> Project {
    let project = Project::new(&[("leaf/leaf.txt", "leaf\n"), ("top/value", "1\n")]);
    project.run(&format!(
        "{ALLOW_LOCAL}
         cd leaf; git init -q; git add .; git commit -qm leaf
         git init -q ../lib; cd ../lib; git submodule -q add ../leaf inner; git commit -qm lib
         cd ../top; git init -q; git submodule -q add --name a/name ../lib old
         git submodule -q update --init --recursive; git add .; git commit -qm start; git tag good
         echo 2 > value; git commit -qam culprit
         {later}"
    ));
    project
}

fn culprit(project: &Project, script: &str) -> String {
    project.json(script)["findings"][0]["commit"]["subject"].as_str().unwrap().into()
}

#[test]
fn a_submodule_is_found_after_it_is_moved_removed_or_emptied() {
    for later in [
        "git submodule -q deinit old; git mv old new; git commit -qm move",
        "git rm -q old; echo copy > leaf.txt; git add .; git commit -qm remove",
        "git submodule -q deinit old",
        // This clone keeps its repository in its own folder.
        "git rm -q old; rm -rf .git/modules; git clone -q --recursive ../lib new; git add new; git commit -qm embed",
        "git worktree add -q ../linked",
    ] {
        let project = with_submodules(later);
        let folder = if later.contains("worktree") { "linked" } else { "top" };
        assert_eq!(culprit(&project, &format!("cd {folder}; {BISECT}")), "culprit", "{later}");
    }
}

#[test]
fn a_submodule_that_the_clone_lacks_is_refused_unless_it_is_left_out() {
    let project = with_submodules("git clone -q . ../clone");
    let refusal = project.attempt(&format!("cd clone; {BISECT}"));
    assert_eq!(refusal.status, Some(2), "{refusal:?}");
    assert!(refusal.stderr.contains("`git config submodule.a/name.update none`"), "{refusal:?}");
    let search = "cd clone; git config submodule.a/name.update none
                  spectrace bisect --good good --build true --test 'cat value'";
    assert_eq!(culprit(&project, search), "culprit");
}

#[test]
fn any_character_may_be_in_the_path_of_a_repository() {
    for name in ["job:7", "\"quoted\\ #é", "ends in a blank ", "two\nlines\n"] {
        let mut project = Project::new(&[(&format!("{name}/value"), "1\n")]);
        project.set("NAME", name);
        let search = "cd \"$NAME\"; git init -q; git add .; git commit -qm start; git tag good
                      echo 2 > value; git commit -qam culprit
                      spectrace bisect --good good --build true --test 'cat value'";
        assert_eq!(culprit(&project, search), "culprit", "{name}");
    }
}

#[test]
fn a_study_gets_its_probes_under_a_path_with_a_colon() {
    let project = Project::new(&[
        ("job:7 a/grade/source.alt/source.orig/grade.c", GRADE),
        ("job:7 a/grade/versions.alt/versions.orig/v1/grade.c", &GRADE.replace(">= 90", "> 90")),
        ("job:7 a/grade/testplans.alt/universe", "50\n90\n"),
    ]);
    project.run("git init -q; cd job*; spectrace study grade --out out --suites 2");
    let rows = project.table("job:7 a/out/differences.csv");
    assert_eq!(spectrace_tests::columns(&rows, "bhs frs"), ["0 0", "1 1"]);
}
