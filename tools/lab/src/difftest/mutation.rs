//! Small random changes to an input. LibAFL changes its bytes. Most programs that have tests read text, so the other
//! changes put in whole words and numbers, and those that the program compares with.

use std::ops::Range;

use fastrand::Rng;

use crate::difftest::dictionary::Dictionary;
use crate::difftest::program::INPUT_MARK;
use crate::difftest::{GeneratedInput, havoc};

const MAX_ARGUMENTS: usize = 64;
const MAX_ARGUMENT_LEN: usize = 256;

/// Makes the random changes.
pub struct Mutator {
    pub random: Rng,
    pub dictionary: Dictionary,
    pub max_len: usize,
    pub changes_arguments: bool,
}

impl Mutator {
    /// Changes an input in a few places. `donor` is another input, from which pieces may be taken.
    pub fn mutate(&mut self, input: &mut GeneratedInput, donor: &GeneratedInput) {
        if self.random.u8(..3) == 0 && self.try_next_constant(input).is_some() {
            return;
        }
        for _ in 0..1 << self.random.u32(..3) {
            // A program whose seeds have only arguments probably reads nothing.
            if self.changes_arguments && self.random.u8(..16) < if input.content.is_empty() { 15 } else { 8 } {
                self.change_arguments(&mut input.arguments, &donor.arguments);
            } else {
                self.change_bytes(&mut input.content, &donor.content);
                input.content.truncate(self.max_len);
            }
        }
    }

    /// Replaces one number with a constant that has not been tried. Chance alone can take thousands of runs to put one
    /// constant in place of a number, and leave the rest alone.
    fn try_next_constant(&mut self, input: &mut GeneratedInput) -> Option<()> {
        if self.changes_arguments && (input.content.is_empty() || self.random.bool()) {
            let word = self
                .random
                .choice(input.arguments.iter_mut().filter(|word| word.parse::<i64>().is_ok()).collect::<Vec<_>>())?;
            *word = self.dictionary.untried.pop()?.to_string();
        } else {
            let range = self.number_in(&input.content)?;
            input.content.splice(range, self.dictionary.untried.pop()?.to_string().into_bytes());
        }
        Some(())
    }

    fn change_arguments(&mut self, arguments: &mut Vec<String>, donor: &[String]) {
        let place = self.random.usize(..arguments.len().max(1));
        let borrowed =
            donor.get(place).filter(|_| self.random.bool()).or(self.random.choice(donor)).cloned().unwrap_or_default();
        match (self.random.u8(..16), arguments.get_mut(place)) {
            (0, _) | (_, None) => arguments.insert(place, borrowed),
            (_, Some(word)) if word.contains(INPUT_MARK) => {}
            (1, _) => drop(arguments.remove(place)),
            (2..=5, Some(word)) => *word = borrowed,
            (_, Some(word)) => {
                let mut bytes = word.clone().into_bytes();
                self.change_bytes(&mut bytes, borrowed.as_bytes());
                // A generated path could lead out of the scratch folder, and a commands file has one line for a test.
                bytes.retain(|byte| (b' '..=b'~').contains(byte) && *byte != b'/');
                *word = bytes.into_iter().take(MAX_ARGUMENT_LEN).map(char::from).collect::<String>().replace("..", ".");
            }
        }
        arguments.truncate(MAX_ARGUMENTS);
    }

    fn change_bytes(&mut self, bytes: &mut Vec<u8>, donor: &[u8]) {
        let is_numeric = !bytes.is_empty() && bytes.iter().all(|byte| byte.is_ascii_digit() || b"-. \n".contains(byte));
        let point = self.random.usize(..=bytes.len());
        let gap = point..point;
        let (range, new): (Range<usize>, Vec<u8>) =
            match if is_numeric && self.random.bool() { 0 } else { self.random.u8(..14) } {
                0..=2 => {
                    let range = self.number_in(bytes).unwrap_or(gap);
                    let old: i64 =
                        str::from_utf8(&bytes[range.clone()]).ok().and_then(|text| text.parse().ok()).unwrap_or(0);
                    let near = old.wrapping_add(self.random.i64(-8..=8));
                    let choices = [
                        self.dictionary.number(&mut self.random),
                        near,
                        self.random.i64(-1..=4),
                        old.wrapping_neg(),
                        old / 2,
                        old.wrapping_mul(10),
                    ];
                    (range, choices[self.random.usize(..choices.len() + 3).saturating_sub(3)].to_string().into())
                }
                3 | 4 => {
                    let width = [1, 1, 1, 2, 4][self.random.usize(..5)];
                    let mut value = self.dictionary.number(&mut self.random).to_le_bytes()[..width].to_vec();
                    if self.random.u8(..4) == 0 {
                        value.reverse();
                    }
                    (point..bytes.len().min(point + width * self.random.usize(..2)), value)
                }
                5 => (
                    if self.random.bool() { word_at(bytes, point) } else { gap },
                    self.dictionary.word(&mut self.random).into(),
                ),
                _ => return havoc::mutate(bytes, donor, self.max_len, self.random.u64(..)),
            };
        bytes.splice(range, new);
    }

    fn number_in(&mut self, bytes: &[u8]) -> Option<Range<usize>> {
        let point = self.random.usize(..=bytes.len());
        let digit = (point..bytes.len()).chain(0..point).find(|&index| bytes[index].is_ascii_digit())?;
        let start = bytes[..digit]
            .iter()
            .rposition(|byte| !byte.is_ascii_digit())
            .map_or(0, |before| before + usize::from(bytes[before] != b'-'));
        Some(start..digit + bytes[digit..].iter().take_while(|byte| byte.is_ascii_digit()).count())
    }
}

fn word_at(bytes: &[u8], point: usize) -> Range<usize> {
    let is_letter = |byte: &&u8| byte.is_ascii_alphanumeric();
    point - bytes[..point].iter().rev().take_while(is_letter).count()
        ..point + bytes[point..].iter().take_while(is_letter).count()
}
