//! Hashes a test's standard output, less what differs between two runs of the same program.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use spectrace_model::run::Digest;
use xxhash_rust::xxh3::Xxh3Default;

use crate::runners::without_noise;

/// Longer than anything that [`without_noise`] cuts off.
const LINE_END_LEN: usize = 64;
/// No UTF-8 text has these bytes.
const IN_PLACE_OF_ROOT: &[u8] = b"\xff/\xff";

/// Hashes output piece by piece, with the project's root masked.
pub struct OutputDigest {
    /// The project's folder, which is another for each checkout.
    root: Option<Vec<u8>>,
    /// The end of the output, which may be the start of the root.
    unmasked: Vec<u8>,
    lines: Lines,
}

struct Lines {
    state: Xxh3Default,
    /// For a framework's report, the end of the unfinished line.
    line: Option<Vec<u8>>,
}

impl OutputDigest {
    pub fn new(root: Option<&Path>, has_framework: bool) -> Self {
        let root = root.map(|root| root.as_os_str().as_bytes().to_owned()).filter(|root| root.len() > 1);
        Self {
            root,
            unmasked: Vec::new(),
            lines: Lines { state: Xxh3Default::new(), line: has_framework.then(Vec::new) },
        }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        let Some(root) = &self.root else { return self.lines.update(bytes) };
        self.unmasked.extend(bytes);
        let mut done = 0;
        for start in memchr::memmem::find_iter(&self.unmasked, root) {
            self.lines.update(&self.unmasked[done..start]);
            self.lines.update(IN_PLACE_OF_ROOT);
            done = start + root.len();
        }
        let end = done.max(self.unmasked.len().saturating_sub(root.len() - 1));
        self.lines.update(&self.unmasked[done..end]);
        self.unmasked.drain(..end);
    }

    pub fn finish(mut self) -> Digest {
        self.lines.update(&self.unmasked);
        self.lines.state.update(&self.lines.line.unwrap_or_default());
        self.lines.state.digest128().into()
    }
}

impl Lines {
    fn update(&mut self, bytes: &[u8]) {
        let Some(line) = &mut self.line else { return self.state.update(bytes) };
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            line.extend(piece);
            self.state.update(line.drain(..line.len().saturating_sub(LINE_END_LEN)).as_slice());
            if line.ends_with(b"\n") {
                self.state.update(without_noise(&std::mem::take(line)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(root: &str, text: &str, piece_len: usize) -> Digest {
        let mut digest = OutputDigest::new(Some(root.as_ref()), true);
        text.as_bytes().chunks(piece_len).for_each(|piece| digest.update(piece));
        digest.finish()
    }

    #[test]
    fn times_and_seeds_are_no_part_of_a_frameworks_result() {
        let long = "x".repeat(100);
        let report = |passed: u32, noise: u32| {
            format!(
                "Randomness seeded to: {noise}\n{long}[       OK ] A.B ({noise} ms)\n1 test ran. ({noise} ms total)\n\
                 test result: ok. {passed} passed; finished in {noise}.01s\nend"
            )
        };
        for piece_len in [1, 7, 1000] {
            assert_eq!(digest("/a", &report(1, 5), piece_len), digest("/a", &report(1, 120), 1000));
            assert_ne!(digest("/a", &report(1, 5), piece_len), digest("/a", &report(2, 5), piece_len));
        }
    }

    #[test]
    fn the_projects_folder_is_no_part_of_a_result() {
        let whole = digest("/one", "at /one/a.c/one/one /on", 1000);
        for piece_len in 1..9 {
            assert_eq!(digest("/another", "at /another/a.c/another/another /on", piece_len), whole);
            assert_ne!(digest("/another", "at /a.c /on", piece_len), whole);
            assert_ne!(digest("/another", "at /another/a.c/another/another /o", piece_len), whole);
        }
    }
}
