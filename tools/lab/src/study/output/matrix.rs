//! SIR's fault matrix: one for each release that has faults.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::study::folder::file_name;
use crate::study::results::{VersionResults, VersionRole};
use crate::study::subject::{Subject, SubjectTests};

/// Gathers which tests reveal each fault.
#[derive(Default)]
pub struct FaultMatrix {
    /// In the subject's order.
    releases: Vec<Columns>,
}

struct Columns {
    tests: Vec<String>,
    /// For each fault, the indices of the tests that reveal it.
    failing: Vec<Vec<u32>>,
}

impl FaultMatrix {
    pub fn add(&mut self, results: &VersionResults) {
        match (results.role, self.releases.last_mut()) {
            (VersionRole::Release, _) => {
                self.releases.push(Columns {
                    tests: results.runs.iter().map(|row| row.test.clone()).collect(),
                    failing: Vec::new(),
                });
            }
            (VersionRole::Fault, Some(release)) => {
                let failing: HashSet<&String> =
                    results.runs.iter().filter(|row| row.fails()).map(|row| &row.test).collect();
                release.failing.push(
                    (0..)
                        .zip(&release.tests)
                        .filter(|(_, test)| failing.contains(test))
                        .map(|(index, _)| index)
                        .collect(),
                );
            }
            _ => {}
        }
    }

    pub fn save(&self, out: &Path, subject: &Subject) -> io::Result<()> {
        // A list of one bug may have grown, and then each has a file of its own name.
        if out.join("fault-matrix").exists() {
            fs::remove_file(out.join("fault-matrix"))?;
        }
        let with_faults =
            || subject.releases.iter().zip(&self.releases).filter(|(release, _)| !release.faults.is_empty());
        for (release, Columns { tests, failing }) in with_faults().filter(|(_, columns)| !columns.tests.is_empty()) {
            let ending = if with_faults().count() == 1 {
                String::new()
            } else {
                format!(
                    ".{}",
                    file_name(if release.bug.is_some() { &release.faults[0].name } else { &release.version.name })
                )
            };
            let mut file = BufWriter::new(File::create(out.join(format!("fault-matrix{ending}")))?);
            // A malformed line keeps its place, as a test that reveals nothing.
            let lines: Vec<(String, Option<u32>)> = match &release.tests {
                SubjectTests::Universe(universe) => {
                    let indices: HashMap<&String, u32> = tests.iter().zip(0..).collect();
                    let line =
                        |(number, text): &(usize, String)| (text.clone(), indices.get(&number.to_string()).copied());
                    universe.lines.iter().map(line).collect()
                }
                SubjectTests::Suites(_) => {
                    tests.iter().map(|test| test.replace('\n', " ")).zip((0..).map(Some)).collect()
                }
            };
            writeln!(file, "\t{} listversions\n\t{} listtests", failing.len(), lines.len())?;
            lines.iter().try_for_each(|(line, _)| writeln!(file, "{line}"))?;
            for (place, (_, test)) in lines.iter().enumerate() {
                writeln!(file, "unitest{place}:")?;
                for (fault, failing) in (1..).zip(failing) {
                    let reveals = test.is_some_and(|test| failing.binary_search(&test).is_ok());
                    writeln!(file, "v{fault}:\n\t{}", u8::from(reveals))?;
                }
            }
            file.flush()?;
        }
        Ok(())
    }
}
