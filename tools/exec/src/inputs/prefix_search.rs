//! Finds any of some dozens of short words in a binary.
//!
//! aho-corasick's filter looks at two bytes of words this short, and mangled names pass it all the time. This one looks
//! at three, and is several times as fast on a Rust test binary.

const FILTER_BITS: u32 = 16;
const BLOCK: usize = 8;

/// Searches for words of two bytes or more.
pub struct PrefixSearch {
    by_first_byte: Vec<Vec<&'static str>>,
    /// Says for the hash of three bytes whether a word may start so.
    may_start: Box<[bool; 1 << FILTER_BITS]>,
}

impl PrefixSearch {
    pub fn new(words: impl IntoIterator<Item = &'static str>) -> Self {
        let (mut by_first_byte, mut may_start) = (vec![Vec::new(); 1 << u8::BITS], Box::new([false; 1 << FILTER_BITS]));
        for word in words {
            let bytes = word.as_bytes();
            by_first_byte[usize::from(bytes[0])].push(word);
            for third in bytes.get(2).map_or(0..=u8::MAX, |&byte| byte..=byte) {
                may_start[hash(&[bytes[0], bytes[1], third, 0])] = true;
            }
        }
        Self { by_first_byte, may_start }
    }

    /// Gives the first place at which a word starts.
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        let has_word = |&at: &usize| {
            self.by_first_byte[usize::from(text[at])].iter().any(|word| text[at..].starts_with(word.as_bytes()))
        };
        let mut start = 0;
        // Most blocks have no candidate, and take one branch.
        while let Some(block) = text[start..].first_chunk::<{ BLOCK + 3 }>() {
            if block.array_windows().fold(false, |any, bytes| any | self.may_start[hash(bytes)])
                && let Some(found) = (start..start + BLOCK).find(has_word)
            {
                return Some(found);
            }
            start += BLOCK;
        }
        (start..text.len()).find(has_word)
    }
}

/// Hashes the first three bytes.
fn hash(bytes: &[u8; 4]) -> usize {
    (u32::from_le_bytes(*bytes).wrapping_mul(0x9e37_79b1 << 8) >> (u32::BITS - FILTER_BITS)) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_look_at_every_place_does() {
        let (words, mut random) = (["A_", "ABC", "BB_A", " -c "], fastrand::Rng::with_seed(1));
        let search = PrefixSearch::new(words);
        for _ in 0..5000 {
            let text = Vec::from_iter((0..random.usize(..40)).map(|_| b"ABC_ -c\xff\0xyz"[random.usize(..12)]));
            let expected = (0..text.len()).find(|&at| words.iter().any(|word| text[at..].starts_with(word.as_bytes())));
            assert_eq!(search.find(&text), expected, "{}", text.escape_ascii());
        }
    }
}
