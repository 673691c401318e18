//! The keys of a `study.toml`.

use std::path::PathBuf;

use serde::Deserialize;
use toml::Spanned;

use crate::study::oracle::Oracle;

/// The top of the file or, with a few other keys, one of its bugs.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Keys {
    pub original: Option<Spanned<String>>,
    pub history: Option<Spanned<Texts>>,
    pub faults: Option<Spanned<Texts>>,
    #[serde(alias = "bug")]
    pub bugs: Option<Vec<Spanned<Keys>>>,
    pub verdicts: Option<Oracle>,
    pub cflags: Option<Spanned<Texts>>,
    pub inputs: Option<Texts>,
    pub ignore: Option<Texts>,
    #[serde(alias = "ignore_env")]
    pub ignore_env: Option<Texts>,

    pub repository: Option<PathBuf>,
    pub overlay: Option<PathBuf>,
    pub build: Option<String>,
    pub commands: Option<Texts>,
    pub ctest: Option<Texts>,
    pub meson: Option<Texts>,
    pub gtest: Option<Texts>,
    pub catch2: Option<Texts>,
    pub cargo: Option<Spanned<Cargo>>,
    #[serde(alias = "test_files")]
    pub test_files: Option<Spanned<Texts>>,

    pub name: Option<String>,
    pub fixed: Option<Spanned<String>>,
    pub faulty: Option<Spanned<String>>,
    #[serde(alias = "faulty_lines")]
    pub faulty_lines: Option<Spanned<Texts>>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "this must be text in quotes, or a list of such")]
pub enum Texts {
    One(String),
    Many(Vec<String>),
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "this must be true, or cargo's arguments in quotes")]
pub enum Cargo {
    Is(bool),
    With(String),
}

pub fn listed(texts: Option<&Texts>) -> Vec<String> {
    match texts {
        None => Vec::new(),
        Some(Texts::One(text)) => vec![text.clone()],
        Some(Texts::Many(texts)) => texts.clone(),
    }
}

fn first_set<const N: usize>(keys: [(&'static str, bool); N]) -> Option<&'static str> {
    keys.into_iter().find(|&(_, is_set)| is_set).map(|(name, _)| name)
}

impl Keys {
    /// Names a key that is set, and that lists versions other than as bugs.
    pub fn key_of_versions(&self) -> Option<&'static str> {
        first_set([
            ("original", self.original.is_some()),
            ("history", self.history.is_some()),
            ("faults", self.faults.is_some()),
        ])
    }

    /// Names a key that is set, and that only the top of the file may have.
    pub fn key_of_subject(&self) -> Option<&'static str> {
        self.key_of_versions().or(first_set([
            ("bugs", self.bugs.is_some()),
            ("verdicts", self.verdicts.is_some()),
            ("cflags", self.cflags.is_some()),
            ("inputs", self.inputs.is_some()),
            ("ignore", self.ignore.is_some()),
            ("ignore-env", self.ignore_env.is_some()),
        ]))
    }

    /// Names a key that is set, and that only a bug may have.
    pub fn key_of_bug(&self) -> Option<&'static str> {
        first_set([
            ("name", self.name.is_some()),
            ("fixed", self.fixed.is_some()),
            ("faulty", self.faulty.is_some()),
            ("faulty-lines", self.faulty_lines.is_some()),
            ("test-files", self.test_files.is_some() && self.bugs.is_none()),
        ])
    }

    /// Gives a bug's keys, with those of the top of the file where it has none. Its suites replace all of the top's.
    pub fn over(&self, top: &Self) -> Self {
        let lists = [&self.commands, &self.ctest, &self.meson, &self.gtest, &self.catch2];
        let has_suites = self.cargo.is_some() || lists.iter().any(|list| list.is_some());
        let (own, top) = (self.clone(), Self { bugs: None, ..top.clone() });
        Self {
            repository: own.repository.or(top.repository.clone()),
            overlay: own.overlay.or(top.overlay.clone()),
            build: own.build.or(top.build.clone()),
            test_files: own.test_files.or(top.test_files.clone()),
            name: own.name,
            fixed: own.fixed,
            faulty: own.faulty,
            faulty_lines: own.faulty_lines,
            ..if has_suites { self.clone() } else { top }
        }
    }
}
