//! Takes the input as a model section whose checksums need not hold. Its first module is the old version of a
//! program and the others are the new, and every analysis runs on them.

use std::sync::Arc;

use spectrace_analyzer::changes::Comparison;
use spectrace_analyzer::profile::{Profile, SortKey};
use spectrace_analyzer::selection::{TargetEdges, Technique};
use spectrace_analyzer::spectra::{self, PairedImages, RunDifference, SpectrumKind};
use spectrace_analyzer::{Execution, FrameReader, Program};
use spectrace_model::image::{Image, LinkedModule};
use spectrace_model::run::{Digest, ImageRun, Outcome, Run, Sequence, SlotWord, Verdict};
use spectrace_model::{Mode, Module, record};

/// More slots only make each run slower.
const MAX_SLOTS: u32 = 1 << 12;

/// The digest's bytes are the events.
struct Frames;

impl FrameReader for Frames {
    fn read(&self, frame: Digest, events: &mut Vec<u32>) -> spectrace_model::Result<()> {
        events.extend(frame.0.map(u32::from));
        Ok(())
    }
}

pub fn read(input: &[u8]) {
    let _ = record::split(input);
    let records = (0..input.len()).filter(|&start| input[start..].starts_with(b"SPTM")).take(3);
    let decoded = records.filter_map(|start| {
        let (header, payload) = input[start..].split_first_chunk::<{ record::HEADER_SIZE }>()?;
        let module = record::decode(payload).ok().filter(|module| module.slot_count() <= MAX_SLOTS)?;
        Some((Arc::new(module), *header[..record::SEAL_FIELD.start].last_chunk()?))
    });
    let (modules, noise): (Vec<Arc<Module>>, Vec<[u8; 16]>) = decoded.unzip();
    let [first, second, ..] = &modules[..] else { return };
    let (old, new) = (link(&modules[..1]), link(&modules[1..]));
    let (old_run, new_run) = (run(first, noise[0]), run(second, noise[1]));
    let before = Execution::new(&old_run, vec![old.clone()], &Frames);
    let after = Execution::new(&new_run, vec![new.clone()], &Frames);

    if let Ok(counts) = before.counts() {
        spectra::elements(&before, &counts, SpectrumKind::Bcs);
        spectra::elements(&before, &counts, SpectrumKind::Pcs);
    }
    let _ = spectra::digest(&before, SpectrumKind::Ets);
    let comparison = Comparison::new(old, new);
    for technique in [Technique::Dejavu, Technique::Pythia, Technique::Testtube] {
        let targets = &TargetEdges::new(&comparison, technique);
        let _ = RunDifference::new(
            &before,
            &after,
            &[PairedImages { old_image: 0, new_image: 0, comparison: &comparison, targets, old_reach: None }],
            &mut Default::default(),
        );
    }
    let _ = Profile::compare(&before, &after, &[(0, 0, comparison)], SortKey::Instructions);
}

fn link(modules: &[Arc<Module>]) -> Arc<Program> {
    let linked = |index| LinkedModule { digest: Digest::default(), slots_offset: index * 8 * MAX_SLOTS };
    let image = Image { modules: (0..modules.len() as u32).map(linked).collect(), ..Image::default() };
    Arc::new(Program::link(image, modules.to_vec()))
}

/// Marks some of the module's slots.
fn run(module: &Module, noise: [u8; 16]) -> Run {
    let slots = noise.map(|byte| (u32::from(byte) % module.slot_count().max(1)) as u8);
    let word = |(slot, byte): (u8, u8)| {
        let offset = u32::from(slot) * module.mode.slot_size();
        SlotWord { index: offset / 8, sum: 1_u64.rotate_left(byte.into()), union: 1 << (offset % 8 * 8) }
    };
    let (words, sequences) = match module.mode {
        Mode::Trace => (Vec::new(), vec![Sequence { bases: vec![(0, 0)], frames: vec![Digest(slots)], events: 16 }]),
        _ => (slots.into_iter().zip(noise).map(word).collect(), Vec::new()),
    };
    let images = vec![ImageRun { path: "app".into(), model: Digest::default(), words, is_cut_off: noise[15] > 127 }];
    let (outcome, verdict, output) = (Outcome::Exit(0), Verdict::Passed, Digest::default());
    Run { outcome, verdict, output, micros: 0, images, sequences, inputs: Default::default(), doubt: None }
}
