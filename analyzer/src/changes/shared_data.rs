//! Changes in the data that a library exports. They count for the code that refers to that data, in whichever image.

use rustc_hash::FxHashSet;
use spectrace_model::Fingerprint;

use super::{Comparison, ExportedData, OutsideChange};
use crate::Program;
use crate::program::EntityId;

/// Lists the names that an image takes from the others that were loaded with it, and whose data has changed there. The
/// image is then to be compared again, by [`Comparison::with_changed_imports`].
pub fn changed_imports(image: &Comparison, loaded: &[&Comparison]) -> Vec<Fingerprint> {
    let mut changed = Vec::from_iter(others(image, loaded).flat_map(|other| &other.exported_data).map(|it| it.name));
    changed.sort_unstable();
    let program = &image.old;
    let declared =
        program.entities.keys().filter(|&entity| !changed.is_empty() && program.definition(entity).is_none());
    let may_mean_changed = |&entity: &EntityId| {
        // With `--wrap`, the linker binds `NAME` to `__wrap_NAME`, and `__real_NAME` to `NAME`.
        let name = &program.linked(entity).name;
        let wrapped = [&format!("__wrap_{name}"), name.strip_prefix("__real_").unwrap_or(name)].map(Fingerprint::of);
        [program.name_fingerprint(entity)].iter().chain(&wrapped).any(|name| changed.binary_search(name).is_ok())
    };
    declared.filter(may_mean_changed).map(|entity| program.name_fingerprint(entity)).collect()
}

/// Finds changed data of a library that another image may use where no probe would tell: in its linked code without
/// probes, or through a definition of its own that the loader may replace.
pub fn used_without_probes(library: &Comparison, loaded: &[&Comparison]) -> Option<OutsideChange> {
    let first_used = |program: &Program| {
        let is_defined = |&entity: &EntityId| program.is_global(entity) && program.definition(entity).is_some();
        let defined =
            FxHashSet::from_iter(program.entities.keys().filter(is_defined).map(|it| program.name_fingerprint(it)));
        library.exported_data.iter().find(|ExportedData { name, .. }| {
            program.plain_code_names(*name)
                || defined.contains(name)
                || program.image.exports.binary_search(name).is_ok()
        })
    };
    let others = others(library, loaded).filter(|_| !library.exported_data.is_empty());
    others.flat_map(|other| [&*other.old, &*other.new]).find_map(first_used).map(ExportedData::as_outside)
}

fn others<'a>(image: &Comparison, loaded: &[&'a Comparison]) -> impl Iterator<Item = &'a Comparison> {
    loaded.iter().copied().filter(move |&other| !std::ptr::eq(other, image))
}
