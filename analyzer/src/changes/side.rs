//! One version's side in the comparison of a function.

use spectrace_model::{Code, Fingerprint, Function};

use crate::program::{ModuleId, TransitiveHashes};
use crate::{BodyId, Program};

/// One version of a function, with the hashes of what it refers to.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub program: &'a Program,
    pub hashes: &'a TransitiveHashes,
    pub module: ModuleId,
    pub body: BodyId,
    pub function: &'a Function,
}

impl<'a> Side<'a> {
    pub fn new(program: &'a Program, hashes: &'a TransitiveHashes, body: BodyId) -> Self {
        Self { program, hashes, module: program.bodies[body].module, body, function: program.function(body) }
    }

    /// Lists the transitive hash of each thing that the code refers to.
    pub fn references(self, code: &'a Code) -> impl Iterator<Item = Fingerprint> {
        self.hashes.of_references(self.program, self.module, code)
    }

    /// Hashes each node, in the order of the source, with no number that a change elsewhere could shift.
    pub fn listing(self) -> Vec<Fingerprint> {
        self.function.nodes.iter().map(|code| self.hashes.of_code(self.program, self.module, code)).collect()
    }
}
