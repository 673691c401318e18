//! Decodes and links each model once.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use spectrace_analyzer::{Execution, FrameReader, Program};
use spectrace_collector::frame::Decoder;
use spectrace_exec::inputs::InputScope;
use spectrace_model::image::Image;
use spectrace_model::run::{Digest, Run};
use spectrace_model::{Module, Result, record};
use spectrace_store::Store;
use spectrace_toolchain::image::{ImageError, ImageFile};

const SHORT_FRAME_EVENTS: usize = 1 << 14;
/// Tests may have last run on many builds. This many of their symbols take about 200 MB.
const MAX_HELD_SYMBOLS: usize = 100_000;

/// Holds the programs of the builds that runs name, and reads their trace frames.
pub struct ModelCache<'a> {
    pub store: &'a Store,
    /// Says which data the programs are to ignore, if they are for selection.
    scope: Option<&'a InputScope>,
    /// Builds share most of their modules.
    modules: RefCell<FxHashMap<Digest, Weak<Module>>>,
    programs: RefCell<FxHashMap<Digest, Arc<Program>>>,
    decoder: RefCell<Decoder>,
    /// A comparison reads the two runs' frames several times, and to fetch a short one costs more than to use it.
    last_frames: RefCell<[(Digest, Vec<u32>); 2]>,
    unstored_frames: RefCell<FxHashMap<Digest, Vec<u8>>>,
}

impl<'a> ModelCache<'a> {
    pub fn new(store: &'a Store) -> Self {
        let (modules, programs, decoder, last_frames, unstored_frames) = Default::default();
        Self { store, scope: None, modules, programs, decoder, last_frames, unstored_frames }
    }

    /// Makes a cache whose programs are compared without the data that the user has named.
    pub fn for_selection(store: &'a Store, scope: &'a InputScope) -> Self {
        Self { scope: Some(scope), ..Self::new(store) }
    }

    /// Joins a run with the programs that it ran.
    pub fn execution<'r>(&'r self, run: &'r Run) -> Result<Execution<'r>> {
        let programs = run.images.iter().map(|image| self.stored(image.model)).collect::<Result<_, _>>()?;
        Ok(Execution::new(run, programs, self))
    }

    /// Lets a run be read without being stored, until [`Self::release_frames`].
    pub fn hold_frames(&self, frames: impl IntoIterator<Item = (Digest, Vec<u8>)>) {
        self.unstored_frames.borrow_mut().extend(frames);
    }

    pub fn release_frames(&self) {
        self.unstored_frames.borrow_mut().clear();
    }

    /// Gives the program of an image in the store.
    pub fn stored(&self, digest: Digest) -> Result<Arc<Program>> {
        match self.programs.borrow_mut().entry(digest) {
            Entry::Occupied(known) => Ok(known.get().clone()),
            Entry::Vacant(slot) => {
                let image = self.store.image(digest)?;
                let module = |digest| self.module(digest, || self.store.module(digest));
                let modules = image.modules.iter().map(|linked| module(linked.digest)).collect::<Result<_, _>>()?;
                Ok(slot.insert(self.program(image, modules)).clone())
            }
        }
    }

    /// Makes the program of a binary on disk.
    pub(crate) fn link(&self, path: &Path, loaded: &ImageFile) -> Result<Arc<Program>, ImageError> {
        let payloads: FxHashMap<_, _> = loaded.payloads.iter().map(|(digest, payload)| (*digest, payload)).collect();
        let module = |digest| self.module(digest, || record::decode(payloads[&digest]));
        let modules: Result<_, _> = loaded.image.modules.iter().map(|linked| module(linked.digest)).collect();
        let modules = modules.map_err(|error| ImageError { path: path.into(), problem: error.into() })?;
        Ok(self.program(loaded.image.clone(), modules))
    }

    fn program(&self, image: Image, modules: Vec<Arc<Module>>) -> Arc<Program> {
        let program = Program::link(image, modules);
        Arc::new(match self.scope.and_then(InputScope::ignored_data) {
            Some(is_named) => program.ignoring_data(is_named),
            None => program,
        })
    }

    fn module<E>(&self, digest: Digest, decode: impl FnOnce() -> Result<Module, E>) -> Result<Arc<Module>, E> {
        if let Some(known) = self.modules.borrow().get(&digest).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let module = Arc::new(decode()?);
        self.modules.borrow_mut().insert(digest, Arc::downgrade(&module));
        Ok(module)
    }

    /// Says whether it is time for [`Self::forget_stored`].
    pub(crate) fn is_full(&self) -> bool {
        self.load() > 0
    }

    /// Counts how many times the held programs fill the usual room.
    pub(crate) fn load(&self) -> usize {
        self.programs.borrow().values().map(|program| program.symbol_count()).sum::<usize>() / MAX_HELD_SYMBOLS
    }

    pub(crate) fn forget_stored(&self) {
        self.programs.borrow_mut().clear();
    }
}

impl FrameReader for ModelCache<'_> {
    fn read(&self, frame: Digest, events: &mut Vec<u32>) -> Result<()> {
        let mut last = self.last_frames.borrow_mut();
        if let Some((_, known)) = last.iter().find(|(digest, events)| *digest == frame && !events.is_empty()) {
            events.clone_from(known);
            return Ok(());
        }
        match self.unstored_frames.borrow().get(&frame) {
            Some(held) => self.decoder.borrow_mut().decode(held, events)?,
            None => self.decoder.borrow_mut().decode(&self.store.frame(frame)?, events)?,
        }
        if events.len() <= SHORT_FRAME_EVENTS {
            last.swap(0, 1);
            last[0] = (frame, events.clone());
        }
        Ok(())
    }
}
