//! Chooses a test that may run a framework's whole list of cases, when that list has changed.

use std::path::Path;

use spectrace_analyzer::changes::OutsideChange;
use spectrace_model::run::Run;
use spectrace_runners::Test;

use crate::Reason;
use crate::outlook::{Compared, Outlook};

/// A case is safe from the list only in the process that was started for it. `restarted` has the binaries that the test
/// started more than once.
pub fn reason(test: &Test, run: &Run, outlook: &Outlook, restarted: &[&Path]) -> Option<Reason> {
    let is_library = |image: &Compared| image.comparison.old.image.is_library;
    let has_one_program = || outlook.images.iter().filter(|image| !is_library(image)).count() == 1;
    let runs_one_case = |path: &Path| {
        let is_own = || has_one_program() || path.file_name() == Path::new(test.command.program()).file_name();
        test.case.is_some() && !restarted.contains(&path) && is_own()
    };
    let mut images = run.images.iter().zip(&outlook.images);
    let (image, _) =
        images.find(|(image, compared)| compared.has_other_tests && !runs_one_case(image.path.as_ref()))?;
    Some(Reason::Outside { binary: image.path.clone(), change: OutsideChange::TestList })
}
