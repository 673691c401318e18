//! What mapping needs to know of a source file's text.

use serde::{Deserialize, Serialize};

use super::Point;
use crate::tokens::{TokenKind, tokens};
use crate::{Fingerprint, Fingerprinter};

/// A short hash of a line's tokens. Comments and white space do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LineHash([u8; 2]);

impl LineHash {
    /// Hashes a line's tokens, which have no space between them.
    pub fn of(code: &[u8]) -> Self {
        Self((Fingerprint::of(code).0 as u16).max(1).to_le_bytes())
    }

    /// Whether the line has no code.
    pub fn is_blank(self) -> bool {
        self == Self::default()
    }
}

/// A source file, line by line. The default stands for one that cannot be read.
#[derive(Default)]
pub struct SourceText {
    bytes: Vec<u8>,
    lines: Vec<Line>,
    /// A hash of the code of all lines, wherever they are.
    pub fingerprint: Fingerprint,
}

struct Line {
    offset: usize,
    hash: LineHash,
    /// It starts with a closing brace.
    closes: bool,
    /// The last line so far that starts a statement.
    statement: u32,
}

impl SourceText {
    pub fn new(path: &str, bytes: Vec<u8>) -> Self {
        // A copy with nothing but the code, and every line where it was.
        let mut code = Vec::from_iter(bytes.iter().map(|&byte| if byte == b'\n' { byte } else { b'\r' }));
        for (_, range) in tokens(path, &bytes).filter(|(kind, _)| *kind != TokenKind::Comment) {
            code[range.clone()].copy_from_slice(&bytes[range]);
        }
        let (mut lines, mut dense, mut all) = (Vec::new(), Vec::new(), Fingerprinter::default());
        let (mut offset, mut statement, mut follows_statement) = (0, 0, true);
        for (line, number) in code.split(|&byte| byte == b'\n').zip(1..) {
            dense.clear();
            dense.extend(line.iter().filter(|&&byte| byte != b'\r'));
            if let (Some(first), Some(last)) = (dense.first().filter(|&&first| first != b'#'), dense.last()) {
                // After an opening brace, a line that ends with a comma is an element of a list.
                if follows_statement && *first != b'}' && *last != b',' {
                    statement = number;
                }
                follows_statement = b";{}".contains(last);
            }
            let hash = if dense.is_empty() { LineHash::default() } else { LineHash::of(&dense) };
            (!dense.is_empty()).then(|| all.bytes(&dense));
            lines.push(Line { offset, hash, closes: dense.starts_with(b"}"), statement });
            offset += line.len() + 1;
        }
        Self { bytes, lines, fingerprint: all.finish() }
    }

    fn line(&self, number: u32) -> Option<&Line> {
        self.lines.get((number as usize).checked_sub(1)?)
    }

    pub fn hash(&self, line: u32) -> Option<LineHash> {
        self.line(line).map(|line| line.hash)
    }

    /// Whether the line is known to have no code.
    pub fn is_blank(&self, line: u32) -> bool {
        self.hash(line).is_some_and(LineHash::is_blank)
    }

    /// Whether the line starts with the end of a block. Its instructions differ by the level of optimization.
    pub(super) fn only_closes(&self, line: u32) -> bool {
        self.line(line).is_some_and(|line| line.closes)
    }

    /// Gives the line on which the last statement up to this line starts, or 0.
    pub(super) fn statement_start(&self, line: u32) -> u32 {
        self.line(line).map_or(0, |line| line.statement)
    }

    /// Gives the text from a point on.
    pub(super) fn from(&self, point: Point) -> &[u8] {
        let offset = self.line(point.line).map(|line| line.offset + point.column.saturating_sub(1) as usize);
        offset.and_then(|offset| self.bytes.get(offset..)).unwrap_or_default()
    }

    /// Whether there is a semicolon between two points, or the text is not known.
    pub fn has_statement(&self, start: Point, end: Point) -> bool {
        let (text, rest) = (self.from(start), self.from(end));
        let between = &text[..text.len().saturating_sub(rest.len())];
        text.is_empty() || tokens("", between).any(|(_, range)| between[range] == *b";")
    }

    /// Gives the point after the parentheses that open at a point, if any do.
    pub(super) fn after_parentheses(&self, point: Point) -> Option<Point> {
        let (text, mut depth) = (Some(self.from(point)).filter(|text| text.trim_ascii_start().starts_with(b"("))?, 0);
        let (_, last) = tokens("", text).find(|(_, range)| {
            depth += i32::from(text[range.start] == b'(') - i32::from(text[range.start] == b')');
            depth == 0
        })?;
        let offset = self.bytes.len() - text.len() + last.end;
        let line = self.lines.partition_point(|line| line.offset <= offset);
        Some(Point { line: line as u32, column: (offset - self.lines[line - 1].offset) as u32 + 1 })
    }

    /// Whether the call of a Rust macro starts at the point.
    pub(super) fn is_macro_call(&self, point: Point) -> bool {
        let mut rest = self.from(point).iter().skip_while(|byte| byte.is_ascii_alphanumeric() || b"_:".contains(byte));
        rest.next() == Some(&b'!') && rest.next().is_some_and(|byte| b"([{ ".contains(byte))
    }
}
