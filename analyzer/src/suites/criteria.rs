//! The adequacy criteria by which a suite takes or keeps a test.

use std::fmt;
use std::str::FromStr;

use spectrace_model::Mode;
use strum::{EnumString, IntoStaticStr};

/// A test adequacy criterion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Criterion {
    Statement,
    Branch,
    Path,
    DefUse,
    Operational,
    /// It keeps every test.
    Random,
}

/// Criteria that apply together: a test is kept if it is new by any of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Criteria(pub Vec<Criterion>);

impl Criterion {
    /// Gives the cheapest probes that can measure it.
    pub fn needs(self) -> Mode {
        match self {
            Criterion::Statement | Criterion::Branch | Criterion::Random => Mode::Hit,
            Criterion::Path => Mode::Path,
            Criterion::DefUse => Mode::Trace,
            Criterion::Operational => Mode::Values,
        }
    }
}

impl Criteria {
    pub fn has(&self, criterion: Criterion) -> bool {
        self.0.contains(&criterion)
    }

    /// Lists each available criterion by itself, and branches with values if both are available.
    pub fn usual(available: &[Criterion]) -> Vec<Self> {
        let both = vec![Criterion::Branch, Criterion::Operational];
        let all = available.iter().map(|&criterion| vec![criterion]).chain([both]);
        all.filter(|criteria| criteria.iter().all(|criterion| available.contains(criterion))).map(Self).collect()
    }
}

impl FromStr for Criteria {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let advice = "use statement, branch, path, def-use, operational or random, or join some with `+`";
        let mut criteria = Vec::new();
        for name in text.split('+') {
            let criterion = name.trim().replace('_', "-").parse().map_err(|_| advice)?;
            criteria.extend((!criteria.contains(&criterion)).then_some(criterion));
        }
        Ok(Self(criteria))
    }
}

impl fmt::Display for Criteria {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.iter().map(|&criterion| criterion.into()).collect::<Vec<&str>>().join("+"))
    }
}
