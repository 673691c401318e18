//! Turns a function's regions into its lines. Which lines count, and by which regions, is as `llvm-cov` has it.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::sites::SiteFinder;
use super::{
    Counter, FrontEndFunction, FrontEndRegion, FunctionCode, FunctionFacts, MappedFunction, MappedPart, Point,
    RegionKind, Site, SourceText, decisions,
};
use crate::{FileId, IdVec};

/// Maps a function to its graph. One that was never emitted has no `facts`, and one without code in its text no mapping.
pub fn map_function(
    (code, function): (FunctionCode, &FrontEndFunction),
    facts: Option<&FunctionFacts>,
    texts: &IdVec<FileId, SourceText>,
) -> Option<MappedFunction> {
    function.extent(0)?;
    let finder = facts.map(|facts| SiteFinder::new(function, facts, &texts[function.parts[0].0]));
    let uses = places_of_use(function);
    let part = |(index, (file, regions)): (usize, &(FileId, Vec<FrontEndRegion>))| {
        let site_at = |region: &FrontEndRegion, line: u32| {
            let region = FrontEndRegion { count: count_of(function, region), ..*region };
            let line = if index == 0 { line } else { uses[index].line };
            finder.as_ref().map_or(Some(Site::Never), |finder| finder.of_region(&region, index == 0, line))
        };
        let (regions, (start, end)) = (nested(regions, &texts[*file]), function.extent(index).unwrap_or_default());
        let code = regions.iter().filter(|region| region.kind == RegionKind::Code && region.start < region.end);
        MappedPart {
            file: *file,
            start,
            end,
            used_at: uses[index],
            lines: lines(&regions, &texts[*file], site_at),
            regions: code.filter_map(|it| Some((it.start, it.end, site_at(it, it.start.line)?))).collect(),
        }
    };
    let parts: Vec<MappedPart> = function.parts.iter().enumerate().map(part).collect();
    let decisions = finder.as_ref().map(|finder| decisions::find(function, finder, &uses));
    let decisions = decisions.unwrap_or_else(|| decisions::of_unused(function));
    let mut mapped = MappedFunction { code, parts, decisions, probed_calls: Vec::new(), first_return: 0 };
    mapped.probed_calls =
        mapped.sites().filter_map(|site| if let Site::After(call) = site { Some(call) } else { None }).collect();
    mapped.probed_calls.sort_unstable();
    mapped.probed_calls.dedup();
    Some(mapped)
}

/// Gives, for each part, the point of the function's own text at which it is expanded.
fn places_of_use(function: &FrontEndFunction) -> Vec<Point> {
    let (mut uses, mut pending) = (vec![Point::default(); function.parts.len()], vec![0]);
    while let Some(outer) = pending.pop() {
        for region in &function.parts[outer].1 {
            if let RegionKind::Expansion(inner @ 1..) = region.kind
                && uses.get(inner) == Some(&Point::default())
            {
                uses[inner] = if outer == 0 { region.start } else { uses[outer] };
                pending.push(inner);
            }
        }
    }
    uses
}

/// Gives a region's count. That of an expansion is that of the first region in the macro.
fn count_of<'a>(function: &'a FrontEndFunction, region: &'a FrontEndRegion) -> Counter {
    let inner = |outer: &&FrontEndRegion| match outer.kind {
        RegionKind::Expansion(part) => function.parts.get(part)?.1.first(),
        _ => None,
    };
    std::iter::successors(Some(region), inner).take(function.parts.len()).last().unwrap_or(region).count
}

/// Sorts the regions that are no branches so that each comes before those inside it.
fn nested(regions: &[FrontEndRegion], text: &SourceText) -> Vec<FrontEndRegion> {
    let mut sorted = Vec::from_iter(regions.iter().copied().filter(|it| !matches!(it.kind, RegionKind::Branch(_))));
    // What a macro leaves open, as for `CHECK(x) << "why"`, starts at its name for clang. The arguments are no part of it.
    let names: FxHashSet<Point> =
        regions.iter().filter(|it| matches!(it.kind, RegionKind::Expansion(_))).map(|it| it.end).collect();
    for region in sorted
        .iter_mut()
        .filter(|it| it.kind == RegionKind::Code && it.start.line < it.end.line && names.contains(&it.start))
    {
        region.start = text.after_parentheses(region.start).unwrap_or(region.start).min(region.end);
    }
    sorted.sort_by_key(|region| (region.start, Reverse(region.end), region.kind));
    sorted.dedup_by_key(|region| (region.start, region.end));
    sorted
}

/// Lists the sites of each line: that of the region in which it starts, and those of the regions that start on it.
fn lines(
    regions: &[FrontEndRegion],
    text: &SourceText,
    site_at: impl Fn(&FrontEndRegion, u32) -> Option<Site>,
) -> Vec<(u32, Site)> {
    let (mut lines, mut rest) = (Vec::new(), regions);
    let mut open: Vec<&FrontEndRegion> = Vec::new();
    let mut line = 0;
    loop {
        line += 1;
        open.retain(|region| region.end.line >= line);
        match rest.first() {
            Some(next) if open.is_empty() => line = next.start.line,
            None if open.is_empty() => return lines,
            _ => {}
        }
        let starting;
        (starting, rest) = rest.split_at(rest.partition_point(|region| region.start.line <= line));
        let is_skipped = starting.first().is_some_and(|first| {
            first.kind == RegionKind::Skipped && open.last().is_none_or(|outer| outer.end >= first.start)
        });
        let has_count = |region: &&&FrontEndRegion| !matches!(region.kind, RegionKind::Skipped | RegionKind::Nested);
        let outer = open.iter().rev().take_while(has_count).filter(|_| !is_skipped);
        // Of the regions that start at one point, only the innermost shows.
        let entered = starting.chunk_by(|one, next| one.start == next.start).filter_map(|same| {
            same.iter()
                .rfind(|it| it.start < it.end)
                .filter(|it| matches!(it.kind, RegionKind::Code | RegionKind::Expansion(_)))
        });
        if !text.is_blank(line) {
            let mut sites = Vec::from_iter(outer.filter_map(|region| site_at(region, line)).take(1));
            sites.extend(entered.filter_map(|region| site_at(region, line)));
            sites.sort_unstable();
            sites.dedup();
            let needless = usize::from(sites.len() > 1 && sites[0] == Site::Never);
            lines.extend(sites[needless..].iter().map(|&site| (line, site)));
        }
        open.extend(starting);
    }
}
