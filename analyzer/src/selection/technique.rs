//! The techniques of regression test selection, by name.

use std::fmt;
use std::str::FromStr;

/// A technique of regression test selection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Technique {
    #[default]
    Dejavu,
    Pythia,
    Testtube,
    Minimize,
    /// This percentage of the tests.
    Random(u8),
    All,
}

impl Technique {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it chooses every test whose result can change.
    pub fn is_safe(self) -> bool {
        !matches!(self, Technique::Minimize | Technique::Random(_))
    }
}

impl FromStr for Technique {
    type Err = UnknownTechnique;

    fn from_str(text: &str) -> Result<Self, UnknownTechnique> {
        Ok(match text.trim().to_lowercase().as_str() {
            "dejavu" => Technique::Dejavu,
            "pythia" => Technique::Pythia,
            "testtube" => Technique::Testtube,
            "minimize" => Technique::Minimize,
            "all" => Technique::All,
            other => {
                let percent =
                    other.strip_prefix("random:").and_then(|percent| percent.trim_end_matches('%').parse().ok());
                Technique::Random(percent.filter(|&percent| percent <= 100).ok_or(UnknownTechnique)?)
            }
        })
    }
}

impl fmt::Display for Technique {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Technique::Random(percent) => write!(formatter, "random:{percent}"),
            _ => formatter.write_str(self.name()),
        }
    }
}

/// The error for a name that is no technique's.
#[derive(Debug, thiserror::Error)]
#[error("use dejavu, pythia, testtube, minimize, all, or random:N with a percentage N from 0 to 100")]
pub struct UnknownTechnique;
