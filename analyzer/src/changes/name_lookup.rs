//! Differences in how the loader resolves names among images. They take effect before any probe can run.

use std::collections::BTreeSet;

use spectrace_model::{Body, Fingerprint, Symbol, names};

use super::{Comparison, ExportedData, OutsideChange};
use crate::Program;

/// The names by which a rebuilt image can fail to fit the files that are loaded with it.
pub struct NameChanges {
    pub new_imports: BTreeSet<Fingerprint>,
    /// These two are a library's. What other files use of an executable is compared with its link.
    pub new_exports: BTreeSet<Fingerprint>,
    pub lost_exports: BTreeSet<Fingerprint>,
    pub changed_data: Vec<ExportedData>,
}

impl NameChanges {
    pub fn new(Comparison { old, new, exported_data, .. }: &Comparison) -> Self {
        let imports = |program: &Program| -> BTreeSet<Fingerprint> {
            program.image.loading.iter().flat_map(|loading| &loading.imports).copied().collect()
        };
        let exports = |program: &Program| -> BTreeSet<Fingerprint> {
            program.image.exports.iter().copied().filter(|_| program.image.is_library).collect()
        };
        let (before, after) = (exports(old), exports(new));
        Self {
            new_imports: &imports(new) - &imports(old),
            new_exports: &after - &before,
            lost_exports: &before - &after,
            changed_data: exported_data.clone(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.new_imports.is_empty()
            && self.new_exports.is_empty()
            && self.lost_exports.is_empty()
            && self.changed_data.is_empty()
    }
}

/// Finds a change in how the names of an image are resolved among those that were loaded with it.
pub fn changed_lookup(image: &Comparison, loaded: &[&Comparison]) -> Option<OutsideChange> {
    let exports = has_other_exports(image, loaded) || binds_otherwise(image);
    exports
        .then_some(OutsideChange::Exports)
        .or_else(|| has_other_imports(image, loaded).then_some(OutsideChange::Imports))
}

/// Whether a name that a library keeps has another visibility or version, which decides whose definition is used.
fn binds_otherwise(image: &Comparison) -> bool {
    let kinds = |program: &Program| -> BTreeSet<(Fingerprint, Fingerprint)> {
        let kinds = program.image.loading.iter().flat_map(|loading| &loading.export_kinds);
        program.image.exports.iter().copied().zip(kinds.copied()).collect()
    };
    let is_kept =
        |name| [&image.old, &image.new].iter().all(|program| program.image.exports.binary_search(name).is_ok());
    image.old.image.is_library && (&kinds(&image.old) ^ &kinds(&image.new)).iter().any(|(name, _)| is_kept(name))
}

/// Whether the names that nothing defines differ. A name that nothing defines keeps an image from loading, though the
/// code that uses it never runs.
fn has_other_imports(image: &Comparison, loaded: &[&Comparison]) -> bool {
    let missing = |version: fn(&Comparison) -> &Program| -> Vec<Fingerprint> {
        // Every image sees the executable's names. Those of another library may be out of its scope.
        let executables = || loaded.iter().map(|other| &version(other).image).filter(|other| !other.is_library);
        let is_defined = |name: &Fingerprint| {
            executables().next().is_some() && executables().all(|other| other.exports.binary_search(name).is_ok())
        };
        let unresolved = version(image).image.loading.iter().flat_map(|loading| &loading.unresolved);
        unresolved.copied().filter(|name| !is_defined(name)).collect()
    };
    missing(|comparison| &comparison.old) != missing(|comparison| &comparison.new)
}

/// Whether a name that an image gained or lost matters to one of the images that were loaded with it.
fn has_other_exports(image: &Comparison, loaded: &[&Comparison]) -> bool {
    let exports = |program: &Program| program.image.exports.iter().copied().collect::<BTreeSet<_>>();
    let changed = &exports(&image.old) ^ &exports(&image.new);
    let imports = |program: &Program| -> BTreeSet<String> {
        let undefined = program.entities.keys().filter(|&entity| program.definition(entity).is_none());
        let asked = undefined.map(|entity| &program.linked(entity).name);
        // An executable's exports are part of what its own calls of `dlsym` mean.
        let may_look_up = |name: &str| image.old.image.is_library && names::looks_up_symbols(name);
        asked.filter(|name| may_look_up(name) || changed.contains(&names::fingerprint(name))).cloned().collect()
    };
    // Which image's copy of an inline function runs makes no difference.
    let definitions = |program: &Program| -> BTreeSet<Fingerprint> {
        let defined = program.entities.keys().filter(|&id| program.is_global(id) && program.definition(id).is_some());
        let is_inline = |symbol: &&Symbol| {
            let is_data = symbol.definition.as_ref().is_some_and(|definition| matches!(definition.body, Body::Data(_)));
            symbol.is_one_of_equals() && !is_data
        };
        let symbols = defined.map(|entity| program.linked(entity)).filter(|symbol| !is_inline(symbol));
        symbols.map(|symbol| names::fingerprint(&symbol.name)).filter(|name| changed.contains(name)).collect()
    };
    let is_asked_for = || {
        loaded.iter().all(|other| other.old.image.is_library)
            || image.new.entities.keys().any(|entity| {
                let is_changed = || changed.contains(&names::fingerprint(&image.new.linked(entity).name));
                image.new.is_global(entity) && is_changed() && image.new.is_named_outside(entity)
            })
            || loaded.iter().any(|other| !imports(&other.old).is_disjoint(&imports(&other.new)))
    };
    let is_defined_twice = || {
        loaded.iter().filter(|other| !std::ptr::eq(**other, image)).any(|other| {
            let is_exported =
                |name| [&other.old, &other.new].iter().any(|it| it.image.exports.binary_search(name).is_ok());
            definitions(&other.old).intersection(&definitions(&other.new)).any(is_exported)
        })
    };
    !changed.is_empty() && (is_asked_for() || is_defined_twice())
}
