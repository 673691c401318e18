//! Finds where two traces first take different edges.

use std::fmt;

use rustc_hash::FxHashMap;
use serde::Serialize;
use spectrace_model::Fingerprint;
use spectrace_model::run::Sequence;

use super::sequences::{SequenceHash, TraceHasher};
use crate::event_cache::EventCache;
use crate::{Place, RunError, TraceStep, TraceSteps};

/// The first edges in which two traces differ. A run that had ended has none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Divergence {
    pub old: Option<Place>,
    pub new: Option<Place>,
}

/// Follows the words "the runs part".
impl fmt::Display for Divergence {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let step = |place: &Option<Place>| match place {
            Some(Place { location, function, label }) => format!("takes `{label}` at {location}, in {function}"),
            None => "has ended".into(),
        };
        match self {
            Divergence { old: Some(old), new: Some(Place { location, function, label }) }
                if old.function == *function =>
            {
                let before = if old.location == *location { String::new() } else { format!(" at {}", old.location) };
                write!(formatter, "at {location}, in {function}: `{label}`, and before `{}`{before}", old.label)
            }
            Divergence { old, new } => {
                write!(formatter, "where the new run {}, and the old one {}", step(new), step(old))
            }
        }
    }
}

/// One of the two sequences that are compared.
struct Walk<'a, 'b> {
    hasher: &'b mut TraceHasher<'a>,
    sequence: &'b Sequence,
    steps: TraceSteps<'b>,
    cache: EventCache<SequenceHash>,
}

/// Finds where two runs' traces diverge, if they do.
pub fn first_divergence(old: &mut TraceHasher, new: &mut TraceHasher) -> Result<Option<Divergence>, RunError> {
    let empty = Sequence::default();
    let (before, after) = match (&old.execution.run.sequences[..], &new.execution.run.sequences[..]) {
        ([before], [after]) => (Some(before), Some(after)),
        _ => unequal_sequences(old, new)?,
    };
    let (mut old, mut new) = (Walk::new(old, before.unwrap_or(&empty)), Walk::new(new, after.unwrap_or(&empty)));
    loop {
        // Two builds may divide the same edges into other events. They go edge by edge until both are between events.
        while old.skip_equal_events(&mut new)? {}
        match (old.next()?, new.next()?) {
            (None, None) => return Ok(None),
            (Some((_, one)), Some((_, other))) if one == other => {}
            (one, other) => {
                let (old, new) = (one.map(|(step, _)| old.place(step)), other.map(|(step, _)| new.place(step)));
                return Ok(Some(Divergence { old, new }));
            }
        }
    }
}

/// Two threads that have no equal in the other run, and that start alike if any do.
fn unequal_sequences<'a, 'b>(
    old: &mut TraceHasher<'a>,
    new: &mut TraceHasher<'b>,
) -> Result<(Option<&'a Sequence>, Option<&'b Sequence>), RunError> {
    let (before, after) = (old.hash_sequences()?, new.hash_sequences()?);
    let (before, after) = (unmatched(&before, &after), unmatched(&after, &before));
    let mut starts = FxHashMap::default();
    for &sequence in &before {
        starts.entry(first_name(old, sequence)?).or_insert(sequence);
    }
    for &sequence in &after {
        if let Some(&alike) = starts.get(&first_name(new, sequence)?) {
            return Ok((Some(alike), Some(sequence)));
        }
    }
    Ok((before.first().copied(), after.first().copied()))
}

fn first_name(hasher: &mut TraceHasher, sequence: &Sequence) -> Result<Option<Fingerprint>, RunError> {
    Ok(hasher.execution.steps(sequence).next().transpose()?.map(|step| hasher.name(step)))
}

/// The multiset difference of two lists that are in order of hash.
fn unmatched<'a>(own: &[(SequenceHash, &'a Sequence)], other: &[(SequenceHash, &Sequence)]) -> Vec<&'a Sequence> {
    let mut others = other.iter().map(|&(hash, _)| hash).peekable();
    let is_unmatched = |&&(hash, _): &&(SequenceHash, &Sequence)| {
        while others.next_if(|&next| next < hash).is_some() {}
        others.next_if_eq(&hash).is_none()
    };
    own.iter().filter(is_unmatched).map(|&(_, sequence)| sequence).collect()
}

impl<'a, 'b> Walk<'a, 'b> {
    fn new(hasher: &'b mut TraceHasher<'a>, sequence: &'b Sequence) -> Self {
        Self { steps: hasher.execution.steps(sequence), hasher, sequence, cache: EventCache::new(sequence) }
    }

    fn next(&mut self) -> Result<Option<(TraceStep, Fingerprint)>, RunError> {
        Ok(self.steps.next().transpose()?.map(|step| (step, self.hasher.name(step))))
    }

    /// Goes no further than the end of a frame, and says whether it moved.
    fn skip_equal_events(&mut self, other: &mut Walk) -> Result<bool, RunError> {
        let mut count = 0;
        for (&own, &others) in self.steps.next_events()?.iter().zip(other.steps.next_events()?) {
            let own = self.cache.get(own, || self.hasher.hash_event(self.sequence, own))?;
            if own != other.cache.get(others, || other.hasher.hash_event(other.sequence, others))? {
                break;
            }
            count += 1;
        }
        self.steps.skip_events(count);
        other.steps.skip_events(count);
        Ok(count > 0)
    }

    fn place(&self, TraceStep { image, body, edge }: TraceStep) -> Place {
        let program = &self.hasher.execution.programs[image];
        let (function, label) = (program.name(body).into(), program.label(body, edge).to_string());
        Place { location: program.edge_location(body, edge), function, label }
    }
}
