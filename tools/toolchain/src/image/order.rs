//! Where the objects without probes stand among those with them, as far as that orders constructors and other tables.
//!
//! Only objects with a table's entry take part, so that a new file of tests moves nothing.

use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::run::Digest;
use spectrace_model::{Fingerprint, Fingerprinter, Module};

enum Object {
    Module(Digest),
    /// One with probes whose module is not known.
    Unread,
    /// One without probes that has a table's entry.
    Plain,
}

/// The linker's objects, in the order in which it read them.
#[derive(Default)]
pub struct TableOrder(Vec<Object>);

impl TableOrder {
    pub fn add_modules(&mut self, modules: Vec<Digest>) {
        self.0.extend(modules.into_iter().map(Object::Module));
    }

    pub fn add_unread(&mut self) {
        self.0.push(Object::Unread);
    }

    pub fn add_plain(&mut self) {
        self.0.push(Object::Plain);
    }

    /// Fingerprints how many modules with a table's entry come before each plain object. `linked` are the output's
    /// modules.
    pub fn fingerprint(&self, linked: &[(Digest, Module)]) -> Fingerprint {
        let has_table = |module: &Module| {
            module.symbols.iter().any(|it| it.definition.as_ref().is_some_and(|it| it.table().is_some()))
        };
        let tables: FxHashMap<Digest, u64> =
            linked.iter().map(|(digest, module)| (*digest, has_table(module).into())).collect();
        let known: FxHashSet<Digest> = self
            .0
            .iter()
            .filter_map(|object| if let Object::Module(digest) = object { Some(*digest) } else { None })
            .collect();
        let mut unread: Vec<u64> =
            linked.iter().filter(|(digest, _)| !known.contains(digest)).map(|(digest, _)| tables[digest]).collect();
        // Unless they match one to one, the others stand together, as rustc's and those of link-time optimization do.
        if unread.len() != self.0.iter().filter(|object| matches!(object, Object::Unread)).count() {
            unread = vec![unread.iter().sum()];
        }

        let (mut order, mut before, mut unread) = (Fingerprinter::default(), 0, unread.into_iter());
        for object in &self.0 {
            match object {
                Object::Module(digest) => before += tables.get(digest).unwrap_or(&0),
                Object::Unread => before += unread.next().unwrap_or(0),
                Object::Plain => _ = order.number(before),
            }
        }
        order.finish()
    }
}
