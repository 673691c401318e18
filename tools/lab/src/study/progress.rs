//! How a study tells its caller what it is doing.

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

pub type StudyProgress<'a> = &'a (dyn Fn(StudyEvent) + Sync);
