//! The words and numbers in a program, which its input is likely to be compared with.

use std::collections::BTreeSet;

use fastrand::Rng;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};

use crate::difftest::{ProgramUnderTest, x86_64};

const EDGE_NUMBERS: [i64; 12] = [0, 1, -1, 2, 10, 100, 127, 255, 1000, 32767, 65535, i32::MAX as i64];
const WORD_LENGTHS: std::ops::RangeInclusive<usize> = 2..=32;

/// A fuzzer's dictionary, which is read from the programs' own code and data.
pub struct Dictionary {
    /// All that the programs hold, and those that only some of them do.
    numbers: [Vec<i64>; 2],
    words: [Vec<Vec<u8>>; 2],
    /// The numbers that have not had a try by themselves. The rare ones are last.
    pub untried: Vec<i64>,
}

impl Dictionary {
    pub fn of(programs: &[ProgramUnderTest]) -> Self {
        let numbers = |program: &ProgramUnderTest| {
            x86_64::compared_constants(section(program, ".text")).chain(EDGE_NUMBERS).collect()
        };
        let words = |program: &ProgramUnderTest| {
            let runs = section(program, ".rodata").split(|byte| !byte.is_ascii_graphic());
            runs.filter(|word| WORD_LENGTHS.contains(&word.len())).map(Vec::from).collect()
        };
        let numbers = pooled(programs.iter().map(numbers).collect());
        Self { untried: numbers.concat(), numbers, words: pooled(programs.iter().map(words).collect()) }
    }

    /// Draws a number. A comparison's outcome turns at its constant, or just beside it.
    pub fn number(&self, random: &mut Rng) -> i64 {
        draw(&self.numbers, random).map_or(0, |number| number + [0, 0, 1, -1][random.usize(..4)])
    }

    pub fn word(&self, random: &mut Rng) -> &[u8] {
        draw(&self.words, random).map_or(&[], Vec::as_slice)
    }
}

fn section<'a>(program: &'a ProgramUnderTest, name: &str) -> &'a [u8] {
    let file = ElfFile64::<LittleEndian>::parse(&*program.content).ok();
    file.and_then(|file| file.section_by_name(name)?.data().ok()).unwrap_or_default()
}

fn pooled<T: Ord + Clone>(sets: Vec<BTreeSet<T>>) -> [Vec<T>; 2] {
    let all: BTreeSet<&T> = sets.iter().flatten().collect();
    let rare =
        all.iter().filter(|token| !sets.iter().all(|set| set.contains(token))).map(|&token| token.clone()).collect();
    [all.into_iter().cloned().collect(), rare]
}

/// What only one program holds is likely to be part of the change.
fn draw<'a, T>([all, rare]: &'a [Vec<T>; 2], random: &mut Rng) -> Option<&'a T> {
    let takes_rare = !rare.is_empty() && random.u8(..4) == 0;
    random.choice(if takes_rare { rare } else { all })
}
