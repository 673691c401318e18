//! Reads LLVM's coverage mapping format, as llvm/docs/CoverageMappingFormat.rst gives it from version 6 on.

use std::collections::BTreeMap;

use spectrace_model::FileId;
use spectrace_model::mapping::{Counter, FrontEndFunction, FrontEndRegion, Point, RegionKind};

/// The bit of a region's last column that marks it as a gap.
const GAP: usize = 1 << 31;

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// Reads a number in LEB128.
    fn number(&mut self) -> Option<usize> {
        let digits = self.bytes(self.0.iter().position(|byte| byte & 0x80 == 0)? + 1)?;
        Some(digits.iter().rfold(0, |number, digit| number << 7 | usize::from(digit & 0x7f)))
    }

    fn bytes(&mut self, len: usize) -> Option<&'a [u8]> {
        self.0.split_off(..len)
    }

    fn list<T>(&mut self, mut element: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| element(self)).collect()
    }

    fn counter(&mut self) -> Option<Counter> {
        self.number().map(counter)
    }

    /// Reads a region, whose line is relative to the one before. That of an MC/DC decision is dropped.
    fn region(&mut self, line: &mut u32) -> Option<Option<FrontEndRegion>> {
        let header = self.number()?;
        let (kind, count) = match (header & 7, header >> 3) {
            (4, part) => (Some(RegionKind::Expansion(part)), Counter::Zero),
            (0, 2) => (Some(RegionKind::Skipped), Counter::Zero),
            (0, kind @ (4 | 6)) => {
                let (count, otherwise) = (self.counter()?, self.counter()?);
                // An MC/DC condition also has its own number and those of its two successors.
                (0..if kind == 6 { 3 } else { 0 }).try_for_each(|_| self.number().map(drop))?;
                (Some(RegionKind::Branch(otherwise)), count)
            }
            (0, 5) => (self.number().and(self.number()).map(|_| None)?, Counter::Zero),
            (0, 1..) => return None,
            _ => (Some(RegionKind::Code), counter(header)),
        };
        let [step, first_column, lines, last_column] = [self.number()?, self.number()?, self.number()?, self.number()?];
        *line = line.checked_add(step as u32)?;
        let kind = kind.map(|kind| if last_column & GAP != 0 { RegionKind::Gap } else { kind });
        // Two zeros stand for whole lines.
        let columns = match (first_column as u32, (last_column & !GAP) as u32) {
            (0, 0) => (1, u32::MAX),
            columns => columns,
        };
        let start = Point { line: *line, column: columns.0 };
        let end = Point { line: line.checked_add(lines as u32)?, column: columns.1 };
        Some(kind.map(|kind| FrontEndRegion { start, end, kind, count }))
    }
}

fn counter(encoded: usize) -> Counter {
    match (encoded & 3, encoded >> 2) {
        (0, _) => Counter::Zero,
        (1, index) => Counter::Physical(index as u32),
        (2, index) => Counter::Difference(index),
        (_, index) => Counter::Sum(index),
    }
}

/// Reads a module's list of files. The first is the folder from which the others start.
pub fn file_names(encoded: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut reader = Reader(encoded);
    let [count, _, compressed_len] = [reader.number()?, reader.number()?, reader.number()?];
    let plain = match compressed_len {
        0 => reader.0.to_vec(),
        len => miniz_oxide::inflate::decompress_to_vec_zlib(reader.bytes(len)?).ok()?,
    };
    let mut reader = Reader(&plain);
    (0..count).map(|_| reader.number().and_then(|len| reader.bytes(len)).map(Vec::from)).collect()
}

/// Reads one function's record. Its files are indices into the module's list.
pub fn function(encoded: &[u8]) -> Option<FrontEndFunction> {
    let mut reader = Reader(encoded);
    let files = reader.list(|reader| reader.number().map(FileId::from))?;
    let expressions = reader.list(|reader| Some([reader.counter()?, reader.counter()?]))?;
    let part = |file| {
        let mut line = 0;
        let mut regions = Vec::from_iter(reader.list(|reader| reader.region(&mut line))?.into_iter().flatten());
        count_constant_conditions(&mut regions);
        Some((file, regions))
    };
    let parts = files.into_iter().map(part).collect::<Option<_>>()?;
    Some(own_text_first(FrontEndFunction { parts, expressions }))
}

/// Gives each constant condition the count of its own code, as later versions do. clang 19 leaves both sides at zero.
fn count_constant_conditions(regions: &mut [FrontEndRegion]) {
    let is_uncounted = |it: &FrontEndRegion| (it.kind, it.count) == (RegionKind::Branch(Counter::Zero), Counter::Zero);
    if regions.iter().any(is_uncounted) {
        let code = regions.iter().filter(|region| region.kind == RegionKind::Code);
        let counts = BTreeMap::from_iter(code.map(|region| ((region.start, region.end), region.count)));
        for condition in regions.iter_mut().filter(|region| is_uncounted(region)) {
            condition.count = counts.get(&(condition.start, condition.end)).copied().unwrap_or(Counter::Zero);
        }
    }
}

/// Moves the part that no other expands to the front.
fn own_text_first(mut function: FrontEndFunction) -> FrontEndFunction {
    let mut is_expanded = vec![false; function.parts.len()];
    for region in function.parts.iter().flat_map(|(_, regions)| regions) {
        if let RegionKind::Expansion(part) = region.kind {
            is_expanded.get_mut(part).into_iter().for_each(|is_expanded| *is_expanded = true);
        }
    }
    let Some(own @ 1..) = is_expanded.iter().position(|is_expanded| !is_expanded) else { return function };
    function.parts.swap(0, own);
    let regions = function.parts.iter_mut().flat_map(|(_, regions)| regions);
    regions.filter(|it| it.kind == RegionKind::Expansion(0)).for_each(|it| it.kind = RegionKind::Expansion(own));
    function
}
