//! Decodes and links each model once.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::error::Error;
use std::path::Path;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use spectrace_analyzer::{Execution, FrameReader, Program};
use spectrace_collector::frame::Decoder;
use spectrace_image::{ImageError, Loaded};
use spectrace_model::run::{Digest, Run};
use spectrace_model::{Module, record};
use spectrace_store::Store;

use crate::QueryError;

pub struct Models<'a> {
    store: &'a Store,
    /// Builds share most of their modules.
    modules: RefCell<FxHashMap<Digest, Weak<Module>>>,
    programs: RefCell<FxHashMap<Digest, Arc<Program>>>,
    decoder: RefCell<Decoder>,
}

impl<'a> Models<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, modules: RefCell::default(), programs: RefCell::default(), decoder: RefCell::default() }
    }

    pub fn execution<'r>(&'r self, run: &'r Run) -> Result<Execution<'r>, QueryError> {
        let programs = run.images.iter().map(|image| self.stored(image.model)).collect::<Result<_, _>>()?;
        Ok(Execution::new(run, programs, self))
    }

    pub(crate) fn stored(&self, digest: Digest) -> Result<Arc<Program>, QueryError> {
        match self.programs.borrow_mut().entry(digest) {
            Entry::Occupied(known) => Ok(known.get().clone()),
            Entry::Vacant(slot) => {
                let image = self.store.image(digest)?;
                let module = |digest| self.module(digest, || self.store.module(digest));
                let modules = image.modules.iter().map(|linked| module(linked.digest)).collect::<Result<_, _>>()?;
                Ok(slot.insert(Arc::new(Program::link(image, modules))).clone())
            }
        }
    }

    pub(crate) fn link(&self, path: &Path, loaded: &Loaded) -> Result<Arc<Program>, ImageError> {
        let payloads: FxHashMap<_, _> = loaded.payloads.iter().map(|(digest, payload)| (*digest, payload)).collect();
        let module = |digest| self.module(digest, || record::decode(payloads[&digest]));
        let modules: Result<_, _> = loaded.image.modules.iter().map(|linked| module(linked.digest)).collect();
        let modules = modules.map_err(|error| ImageError { path: path.into(), problem: error.into() })?;
        Ok(Arc::new(Program::link(loaded.image.clone(), modules)))
    }

    fn module<E>(&self, digest: Digest, decode: impl FnOnce() -> Result<Module, E>) -> Result<Arc<Module>, E> {
        if let Some(known) = self.modules.borrow().get(&digest).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let module = Arc::new(decode()?);
        self.modules.borrow_mut().insert(digest, Arc::downgrade(&module));
        Ok(module)
    }

    /// A measure of the memory that the stored programs take.
    pub(crate) fn held_symbols(&self) -> usize {
        let programs = self.programs.borrow();
        programs.values().map(|program| program.symbol_count()).sum()
    }

    pub(crate) fn forget_stored(&self) {
        self.programs.borrow_mut().clear();
    }
}

impl FrameReader for Models<'_> {
    fn read(&self, frame: Digest, events: &mut Vec<u32>) -> Result<(), Box<dyn Error + Send + Sync>> {
        Ok(self.decoder.borrow_mut().decode(&self.store.frame(frame)?, events)?)
    }
}
