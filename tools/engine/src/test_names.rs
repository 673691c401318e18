//! Finds the tests that the user names.

use spectrace_model::{Error, Result};
use spectrace_store::{Recording, TestResult};

/// Gives the recording's tests that are `wanted`, or all if none is.
pub fn named_tests(recording: Recording, wanted: &[String]) -> Result<Vec<TestResult>> {
    let tests = recording.tests()?;
    let names: Vec<&str> = tests.iter().map(|test| test.name.as_str()).collect();
    let indices: Result<Vec<usize>> = wanted.iter().map(|wanted| find_test(&names, wanted)).collect();
    let indices = if wanted.is_empty() { (0..names.len()).collect() } else { indices? };
    Ok(indices.into_iter().map(|index| tests[index].clone()).collect())
}

/// Gives the index of the name that is `wanted`, or else of the only one that holds it.
pub fn find_test(names: &[&str], wanted: &str) -> Result<usize> {
    if let Some(exact) = names.iter().position(|&name| name == wanted) {
        return Ok(exact);
    }
    match (0..names.len()).filter(|&index| names[index].contains(wanted)).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        [] => Err(Error::input(format!(
            "no test is named `{wanted}`\n`spectrace spectra --kind frs` lists the recorded tests."
        ))),
        [first, second, ..] => Err(Error::input(format!(
            "several tests match `{wanted}`, such as `{}` and `{}`\nGive a whole name.",
            names[first], names[second]
        ))),
    }
}
