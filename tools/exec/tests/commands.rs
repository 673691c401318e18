//! Tests how commands files are read, and which of their lines need a shell.

use std::{fs, process};

use spectrace_exec::runners::{SuiteError, TestCommand, list};
use spectrace_model::Suite;

fn names(files: &[&[u8]]) -> Result<Vec<String>, SuiteError> {
    let folder = tempfile::tempdir().unwrap();
    let suite = |(index, bytes): (usize, &&[u8])| {
        let path = folder.path().join(index.to_string());
        fs::write(&path, bytes).unwrap();
        Suite::Commands(path)
    };
    let tests = list(&files.iter().enumerate().map(suite).collect::<Vec<_>>(), &Default::default())?;
    Ok(tests.into_iter().map(|test| test.name).collect())
}

#[test]
fn layout_is_not_part_of_a_name() {
    let file = "\u{feff}./a 1\r\n\r\n  # note\r\n \t./b  2 \r./c # kept";
    assert_eq!(names(&[file.as_bytes()]).unwrap(), ["./a 1", "./b  2", "./c # kept"]);
}

#[test]
fn repeats_are_numbered_over_all_suites() {
    assert_eq!(names(&[b"a\nb\na", b"a"]).unwrap(), ["a", "b", "a #2", "a #3"]);
    assert_eq!(names(&[b"a\na\na #2\na #2\na"]).unwrap(), ["a", "a #3", "a #2", "a #2 #2", "a #4"]);
}

#[test]
fn bad_files_are_told_apart() {
    assert!(matches!(
        list(&[Suite::Commands("absent".into())], &Default::default()),
        Err(SuiteError::Unreadable { .. })
    ));
    assert!(matches!(names(&[b""]), Err(SuiteError::Empty(_))));
    assert!(matches!(names(&[b"# only\n\n"]), Err(SuiteError::Empty(_))));
    assert!(matches!(names(&[b"\xff\xfea\0"]), Err(SuiteError::NotText(_))));
    assert!(matches!(names(&[b"a\0b\0"]), Err(SuiteError::NotText(_))));
    assert!(matches!(names(&[b"a \\\\\nb \\\n  c"]), Err(SuiteError::Continued { line: 2, .. })));
}

#[test]
fn a_plain_line_has_the_words_that_the_shell_finds() {
    for line in ["./a", "a  --x=1,2\t-", r#"a 'b c' "d 'e'" '' f"g"'$h\'"#, "'./a b' é %@+: \"*\" '#'"] {
        let printed = process::Command::new("sh").args(["-c", &format!("printf '%s\\n' {line}")]).output().unwrap();
        let words = String::from_utf8(printed.stdout).unwrap().lines().map(String::from).collect();
        assert_eq!(TestCommand::from_line(line).words, Some(words));
    }
}

#[test]
fn a_last_redirection_of_input_needs_no_shell() {
    for (line, last_word, input) in
        [("a b <c", "b", Some("c")), ("a ' <'  <  'c d' ", " <", Some("c d")), ("a ' <c'", " <c", None)]
    {
        let command = TestCommand::from_line(line);
        assert_eq!((command.words.unwrap(), command.input.as_deref()), (vec!["a".into(), last_word.into()], input));
    }
}

#[test]
fn any_other_line_needs_the_shell() {
    let lines = [
        "a $X", "a \"$X\"", "a `b`", "a 2<b", "a <<b", "a <&3", "a <>b", "a <b c", "a <", "a <b <c", "a <$B", "<b a",
        "cd <b", "a|b", "a;b", "a &", "(a)", "a *", "a ?", "a [b]", "a {b,c}", "a ~", "X=1 a", "a # b", "a \\b", "! a",
        "time a", "cd a", "echo a", "'exit' 1", ". a", "a 'b", "''",
    ];
    for line in lines {
        assert_eq!(TestCommand::from_line(line).words, None, "{line}");
    }
}
