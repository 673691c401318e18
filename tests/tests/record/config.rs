//! `spectrace.toml`.

use spectrace_tests::Project;

use crate::recorded::{Recorded, with_app};

fn project() -> Project {
    let project = with_app();
    project.write("a.txt", "./app 1");
    project.write("b.txt", "./app 2");
    project
}

#[test]
fn a_flag_replaces_a_commands_table_which_replaces_the_top() {
    let project = project();
    let cases = [
        ("commands = ['a.txt', 'b.txt']", &[][..], "passed ./app 1\npassed ./app 2\n"),
        (
            "\u{feff}commands = 'a.txt'\r\nignore_env = []\r\nfiles = false\r\ncargo = false\r\n",
            &[],
            "passed ./app 1\n",
        ),
        ("ctest = 'absent'\ntechnique = 'pythia'\n[record]\ncommands = 'b.txt'", &[], "passed ./app 2\n"),
        ("ctest = 'absent'\njobs = 4", &["--commands=a.txt", "-j1"], "passed ./app 1\n"),
    ];
    for (text, flags, verdicts) in cases {
        project.write("spectrace.toml", text);
        let (status, notes) = project.record(&[], flags);
        assert_eq!((status, project.verdicts().as_str()), (0, verdicts), "{text}\n{notes}");
        assert_eq!(notes.contains("watching was off"), text.contains("files = false"));
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let project = project();
    let cases = [
        ("comands = 'a.txt'", "there is no setting `comands`"),
        ("jobs = 0", "`jobs` cannot be 0: give a whole number"),
        ("jobs = [1, 2]", "`jobs` cannot be [1, 2]: give one value"),
        ("shard = '3/2'", "`shard` cannot be \"3/2\": give K/N"),
        ("ignore = [['a']]", "`ignore` cannot be [\"a\"]"),
        ("[recrod]\njobs = 1", "there is no command `recrod`"),
        ("[record]\ntechnique = 'all'", "there is no setting `technique`"),
        ("commands = a.txt", ""),
    ];
    for (text, message) in cases {
        project.write("spectrace.toml", format!("# settings\n{text}"));
        let (status, notes) = project.record(&["./app"], &[]);
        assert!(status == 2 && notes.starts_with(&format!("error: spectrace.toml:2: {message}")), "{text}\n{notes}");
    }
}
