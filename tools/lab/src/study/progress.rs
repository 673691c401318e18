//! How a study tells its caller what it is doing.

/// Something that the user may want to see before the study ends.
pub enum StudyEvent<'a> {
    /// So many more versions are to come.
    Planned(usize),
    Ran,
    Note(&'a str),
    Finished {
        version: &'a str,
        problem: Option<&'a str>,
    },
}

/// Takes each event as it happens, on any thread.
pub type StudyProgress<'a> = &'a (dyn Fn(StudyEvent) + Sync);
