//! Gives the runs of many builds spectra over one index of edges.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_analyzer::edge_index::{EdgeIndex, Spectrum};
use spectrace_analyzer::source_map::{LineSource, SourceMap, SourceMapBuilder};
use spectrace_analyzer::{Location, RunError};
use spectrace_model::run::{Digest, Run};
use spectrace_model::{Fingerprint, Result};

use crate::ModelCache;

/// Numbers the edges of successive builds alike, so that their spectra can be compared.
#[derive(Clone, Default)]
pub struct SpectraLoader {
    pub edge_index: EdgeIndex,
    /// The build that was met last at each path. The next one there is aligned with it.
    latest: FxHashMap<String, Digest>,
    version: Fingerprint,
}

impl SpectraLoader {
    /// Copies the loader for another version, whose new edges are its own even where a sibling version has the like.
    pub fn branch(&self, version: &str) -> Self {
        Self { version: Fingerprint::of(version), ..self.clone() }
    }

    /// Adds the run's builds to the index, each aligned with the last one at its path.
    pub fn add_builds(&mut self, run: &Run, models: &ModelCache) -> Result<()> {
        for image in &run.images {
            if !self.edge_index.has(image.model) {
                let parent = self.latest.insert(image.path.clone(), image.model);
                let parent = parent.map(|digest| models.stored(digest).map(|program| (digest, program))).transpose()?;
                self.edge_index.add((image.model, models.stored(image.model)?), parent, self.version);
            }
        }
        Ok(())
    }

    /// Gives the run's spectrum, or `None` if its probes cannot be trusted.
    pub fn spectrum(&mut self, run: &Run, models: &ModelCache) -> Result<Option<Spectrum>> {
        if run.doubt.is_some() {
            return Ok(None);
        }
        self.add_builds(run, models)?;
        match self.edge_index.spectrum(&models.execution(run)?) {
            Err(RunError::NoSuchProbe) => Ok(None),
            spectrum => Ok(Some(spectrum?)),
        }
    }

    /// Maps the indexed edges to the lines of their instructions. Each path's first build in `builds` gives the lines, so list the newest first.
    pub fn source_map<'a>(
        &self,
        builds: impl Iterator<Item = (&'a str, Digest)>,
        models: &ModelCache,
    ) -> Result<SourceMap> {
        let mut seen = FxHashSet::default();
        let mut builder = SourceMapBuilder::new(&self.edge_index, LineSource::LineTables, &|file| file.into());
        for (_, digest) in builds.filter(|&(path, _)| seen.insert(path)) {
            builder.add(digest, &*models.stored(digest)?);
        }
        Ok(builder.finish())
    }
}

/// Gives each line that has code in the run's builds, and whether the run may have reached it.
pub fn lines_reached(run: &Run, models: &ModelCache) -> Result<BTreeMap<Location, bool>> {
    let mut loader = SpectraLoader::default();
    let Some(mut spectrum) = loader.spectrum(run, models)? else { return Ok(BTreeMap::new()) };
    spectrum.edges.extend(spectrum.unfinished.iter().flatten().map(|&edge| (edge, 1)));
    let source_map = loader.source_map(run.images.iter().map(|image| (image.path.as_str(), image.model)), models)?;
    let counts = source_map.counts(&spectrum, &[]).lines;
    Ok(source_map.lines.iter().zip(counts).map(|(line, count)| (Location::clone(&line.location), count > 0)).collect())
}
