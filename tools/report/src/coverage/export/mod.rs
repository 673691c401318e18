//! The formats of other tools.

mod cobertura;
mod lcov;
mod matrices;
mod output;
mod stacks;

use std::io::{self, Write};
use std::path::Path;

use spectrace_engine::coverage::{ByFile, CoverageRequest, CoverageSummary, CoverageView};
use spectrace_model::Result;
use strum::{EnumString, VariantNames};

use crate::coverage::error::naming_output;
use crate::coverage::export::output::{FileWriter, create};

/// A format that `spectrace export` writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum ExportFormat {
    Lcov,
    Cobertura,
    Gzoltar,
    Parquet,
    Perfetto,
    Folded,
}

/// Writes a recording to `path`, which is a folder for GZoltar and otherwise a file.
pub fn export(request: &CoverageRequest, format: ExportFormat, path: &Path) -> Result<CoverageSummary> {
    let view = || CoverageView::new(request, request.is_current);
    let totals = |write: &dyn Fn(&ByFile, &mut FileWriter) -> io::Result<()>| {
        let view = view()?;
        let mut out = create(path)?;
        let (_, files, summary) = view.sum_with(true, |_, _| Ok(()))?;
        write(&files, &mut out)?;
        out.flush()?;
        Ok(summary)
    };
    let written = match format {
        ExportFormat::Lcov => totals(&lcov::write),
        ExportFormat::Cobertura => totals(&|files, out| cobertura::write(files, &request.root, out)),
        ExportFormat::Gzoltar => view().and_then(|view| matrices::gzoltar(&view, path)),
        ExportFormat::Parquet => view().and_then(|view| matrices::parquet(&view, path)),
        ExportFormat::Perfetto => stacks::perfetto(request, path),
        ExportFormat::Folded => stacks::folded(request, path),
    };
    written.map_err(|error| naming_output(error, path))
}
