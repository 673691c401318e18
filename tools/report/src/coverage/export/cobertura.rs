//! Cobertura's XML, with a package for each folder and a class for each file.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::time::UNIX_EPOCH;

use maud::{Markup, html};
use spectrace_analyzer::coverage::{CoveredCount, FileCoverage};
use spectrace_engine::coverage::ByFile;

use super::output::{FileWriter, one_line};

pub fn write(files: &ByFile, root: &Path, out: &mut FileWriter) -> io::Result<()> {
    let mut packages: BTreeMap<&str, Vec<(&str, &FileCoverage)>> = BTreeMap::new();
    for (path, file) in files {
        packages.entry(path.rsplit_once('/').map_or(".", |(folder, _)| folder)).or_default().push((path, file));
    }
    let (lines, branches) = shares(files.values());
    let document = html! {
        coverage line-rate=(lines.rate()) branch-rate=(branches.rate()) lines-covered=(lines.covered) lines-valid=(lines.all)
            branches-covered=(branches.covered) branches-valid=(branches.all) complexity="0" version="spectrace"
            timestamp=(UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()) {
            sources { source { (one_line(&root.to_string_lossy())) } }
            packages { @for (folder, files) in &packages {
                @let (lines, branches) = shares(files.iter().map(|&(_, file)| file));
                package name=(one_line(folder)) line-rate=(lines.rate()) branch-rate=(branches.rate()) complexity="0" {
                    classes { @for (path, file) in files { "\n" (class(&one_line(path), file)) } }
                }
            } }
        }
    };
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}", document.into_string())
}

fn shares<'a>(files: impl Iterator<Item = &'a FileCoverage<'a>> + Clone) -> (CoveredCount, CoveredCount) {
    (files.clone().map(FileCoverage::line_share).sum(), files.map(FileCoverage::branch_share).sum())
}

fn class(path: &str, file: &FileCoverage) -> Markup {
    html! {
        class name=(path) filename=(path) line-rate=(file.line_share().rate()) branch-rate=(file.branch_share().rate()) complexity="0" {
            methods {}
            lines { @for (&number, (_, hits)) in &file.lines {
                @let CoveredCount { covered, all } = file.branches_at(number);
                @let conditions = (100 * covered).checked_div(all).map(|percent| format!("{percent}% ({covered}/{all})"));
                "\n" line number=(number) hits=(hits) branch=(all > 0) condition-coverage=[conditions] {}
            } }
        }
    }
}
