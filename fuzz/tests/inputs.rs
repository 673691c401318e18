//! Replays `inputs/`, where the fuzzer leaves what makes a reader fail. Each file's name starts with its reader's.

use std::fs;

#[test]
fn no_kept_input_makes_its_reader_panic() {
    let inputs: Vec<_> = fs::read_dir("inputs").unwrap().map(Result::unwrap).collect();
    assert!(!inputs.is_empty());
    for input in inputs {
        let name = input.file_name().into_string().unwrap();
        println!("{name}");
        spectrace_fuzz::reader(name.split('-').next().unwrap()).unwrap()(&fs::read(input.path()).unwrap());
    }
}
