//! Small random changes to an input. Most programs that have tests read text, so many keep words and numbers whole.

use std::ops::Range;

use fastrand::Rng;

use crate::difftest::GeneratedInput;
use crate::difftest::dictionary::Dictionary;
use crate::difftest::program::INPUT_MARK;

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
        let (gap, one) = (point..point, point..bytes.len().min(point + 1));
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
                3 => (one.clone(), bytes[one].iter().map(|byte| byte ^ 1 << self.random.u8(..8)).collect()),
                4 => (if self.random.bool() { one } else { gap }, vec![self.random.u8(..)]),
                5 => (if self.random.bool() { one } else { gap }, vec![self.random.u8(b' '..=b'~')]),
                6 | 7 => {
                    let width = [1, 1, 1, 2, 4][self.random.usize(..5)];
                    let mut value = self.dictionary.number(&mut self.random).to_le_bytes()[..width].to_vec();
                    if self.random.u8(..4) == 0 {
                        value.reverse();
                    }
                    (point..bytes.len().min(point + width * self.random.usize(..2)), value)
                }
                8 => (
                    if self.random.bool() { self.piece_of(bytes) } else { gap },
                    self.dictionary.word(&mut self.random).into(),
                ),
                9 | 10 => (self.piece_of(bytes), Vec::new()),
                11 => {
                    let piece = self.piece_of(bytes);
                    (piece.start..piece.start, bytes[piece].repeat(1 << (self.random.u32(..4) * self.random.u32(..3))))
                }
                12 => (gap, donor[self.piece_of(donor)].into()),
                _ => (self.piece_of(bytes), donor[self.piece_of(donor)].into()),
            };
        bytes.splice(range, new);
    }

    /// A line, a word or a few bytes.
    fn piece_of(&mut self, bytes: &[u8]) -> Range<usize> {
        let point = self.random.usize(..=bytes.len());
        let ends: fn(&u8) -> bool = match self.random.u8(..3) {
            0 => |byte| *byte == b'\n',
            1 => |byte| !byte.is_ascii_alphanumeric(),
            _ => return point..bytes.len().min(point + (1 << self.random.u32(..5))),
        };
        let start = bytes[..point].iter().rposition(ends).map_or(0, |end| end + 1);
        start..bytes[point..].iter().position(ends).map_or(bytes.len(), |len| point + len + 1)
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
