//! The flags that choose source files.

use std::env;
use std::path::Path;

use clap::Args;
use globset::{Glob, GlobSetBuilder};
use spectrace_engine::coverage::FileFilter;
use spectrace_model::{Error, Result, counted};

use crate::output::note;

#[derive(Args)]
pub struct FileFlags {
    /// Only these source files or folders [default: those under the working folder]
    #[arg(long, value_name = "GLOB", value_parser = parse_glob)]
    include: Vec<Glob>,
    /// Not these source files or folders
    #[arg(long, value_name = "GLOB", value_parser = parse_glob)]
    exclude: Vec<Glob>,
}

impl FileFlags {
    pub fn files(&self) -> Result<FileFilter> {
        let set = |globs: &[Glob]| {
            globs.iter().cloned().fold(&mut GlobSetBuilder::new(), GlobSetBuilder::add).build().map_err(Error::input)
        };
        Ok(FileFilter { include: set(&self.include)?, exclude: set(&self.exclude)? })
    }
}

pub fn note_outside(files: usize) {
    if files > 0 {
        note(&format!("left out {} outside this folder, which --include '*' adds", counted(files, "file")));
    }
}

/// Paths are compared as the models have them: from the working folder if they are under it, and with no `./`.
fn parse_glob(text: &str) -> Result<Glob, globset::Error> {
    let path = Path::new(text);
    let inside = env::current_dir().ok().and_then(|root| path.strip_prefix(root).ok()).unwrap_or(path);
    match inside.strip_prefix(".").unwrap_or(inside).to_string_lossy().trim_end_matches('/') {
        "" => Glob::new("[!/]*"),
        pattern => Glob::new(pattern),
    }
}
