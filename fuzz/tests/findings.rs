//! Replays the inputs that once made a reader fail. Each file's name starts with its reader's.

use std::fs;

use spectrace_fuzz::reader;

#[test]
fn no_finding_makes_its_reader_panic() {
    let findings: Vec<_> = fs::read_dir("findings").unwrap().map(Result::unwrap).collect();
    assert!(!findings.is_empty());
    for finding in findings {
        let name = finding.file_name().into_string().unwrap();
        println!("{name}");
        reader(name.split('-').next().unwrap()).unwrap()(&fs::read(finding.path()).unwrap());
    }
}

/// Or else the fuzzer would try only the collector's first check.
#[test]
fn the_arena_is_sound_before_any_wild_store() {
    reader("arena").unwrap()(&[]);
}
