//! Reads the samples that `values` probes wrote.

use rustc_hash::FxHashMap;
use spectrace_model::values::{MAX_ELEMENTS, MAX_VARIABLES, word};

use crate::{BodyId, Execution, RunError};

const MAX_NUMBERS: usize = MAX_VARIABLES * (MAX_ELEMENTS + 2);

/// The values of a function's variables at one entry or exit.
pub struct Sample<'a> {
    /// The index of its thread, or of its call of a signal handler.
    pub sequence: usize,
    pub image: usize,
    pub body: BodyId,
    /// `None` at the entry.
    pub exit: Option<u32>,
    /// An array is its length and then its elements. A thread that was cut off may have left out some.
    pub numbers: &'a [Option<i64>],
}

impl Execution<'_> {
    /// Decodes the run's samples, and gives each to `visit`.
    pub fn for_each_sample<E: From<RunError>>(&self, mut visit: impl FnMut(Sample) -> Result<(), E>) -> Result<(), E> {
        let (mut words, mut numbers) = (Vec::new(), Vec::new());
        for (index, sequence) in self.run.sequences.iter().enumerate() {
            let (mut points, mut current, (mut digits, mut shift)) = (FxHashMap::default(), None, (0_u64, 0));
            let mut finish = |point: Option<(usize, (BodyId, Option<u32>))>, numbers: &[Option<i64>]| {
                point.map_or(Ok(()), |(image, (body, exit))| {
                    visit(Sample { sequence: index, image, body, exit, numbers })
                })
            };
            for &frame in &sequence.frames {
                words.clear();
                self.frames.read(frame, &mut words).map_err(RunError::Frame)?;
                for (tag, payload) in
                    words.iter().map(|word| (word >> word::PAYLOAD_BITS, word % (1 << word::PAYLOAD_BITS)))
                {
                    match tag {
                        // Nearly all words are whole numbers, so they get a branch of their own.
                        _ if tag == word::LAST_DIGIT && shift == 0 => {
                            numbers.push(Some(i64::from(payload >> 1) ^ -i64::from(payload & 1)))
                        }
                        word::LAST_DIGIT => {
                            let zigzag = digits | u64::from(payload).wrapping_shl(shift);
                            numbers.push(Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)));
                            (digits, shift) = (0, 0);
                        }
                        word::DIGIT => {
                            (digits, shift) = (
                                digits | u64::from(payload).wrapping_shl(shift),
                                shift.wrapping_add(word::PAYLOAD_BITS),
                            )
                        }
                        word::ABSENT => numbers.push(None),
                        word::HEAD => {
                            finish(current, &numbers)?;
                            numbers.clear();
                            current = points.get(&payload).copied();
                            if current.is_none() {
                                let (image, offset) = self.split(sequence, payload)?;
                                current = Some(
                                    *points
                                        .entry(payload)
                                        .or_insert((image, self.programs[image].layout.point_at(offset)?)),
                                );
                            }
                        }
                        _ => {}
                    }
                }
                if numbers.len() > MAX_NUMBERS {
                    return Err(RunError::NoSuchProbe.into());
                }
            }
            finish(current, &numbers)?;
            numbers.clear();
        }
        Ok(())
    }
}
