//! Finds the probes that each byte of an image's slots belongs to.

use std::ops::Range;
use std::sync::Arc;

use bitvec::prelude::*;
use spectrace_model::image::{Image, LinkedModule};
use spectrace_model::run::SlotWord;
use spectrace_model::{IdVec, Mode, Module, SlotRange, SymbolId};

use super::ids::{BodyId, ModuleId, SymbolRef};
use crate::RunError;

const WORD: u32 = 8;

/// The map from offsets in an image's slots to the functions that own them.
#[derive(Default)]
pub struct SlotLayout {
    /// In order of offset.
    areas: Vec<Area>,
    end: usize,
}

/// The words of an image's slots that are worth reading.
pub(crate) struct SlotFilter(BitVec);

impl SlotFilter {
    pub fn on(layout: &SlotLayout, is_wanted: impl Fn(BodyId) -> bool) -> Self {
        let mut words = bitvec![0; layout.end().div_ceil(8)];
        for bytes in layout.bytes_of(is_wanted) {
            words[bytes.start / 8..bytes.end.div_ceil(8)].fill(true);
        }
        Self(words)
    }

    /// Whether the word is to be read. A word past the end is read, so that it is noticed.
    pub fn has(&self, word: u32) -> bool {
        self.0.get(word as usize).is_none_or(|bit| *bit)
    }
}

/// The slots of one module.
struct Area {
    bytes: Range<u64>,
    id: ModuleId,
    module: Arc<Module>,
    /// Each body's slots, in order, with its symbol in the module.
    bodies: Vec<(SlotRange, BodyId, SymbolId)>,
    /// Each bundle's first slot, in order.
    bundles: Vec<u32>,
}

impl SlotLayout {
    pub fn new(image: &Image, modules: &IdVec<ModuleId, Arc<Module>>, bodies: &IdVec<BodyId, SymbolRef>) -> Self {
        let area = |((id, module), linked): ((ModuleId, &Arc<Module>), &LinkedModule)| {
            let start = u64::from(linked.slots_offset);
            let firsts = module
                .bundles
                .iter()
                .scan(module.planned_slots, |next, bundle| Some(std::mem::replace(next, *next + bundle.slot_count())));
            let len = u64::from(module.slot_count()) * u64::from(module.mode.slot_size());
            Area {
                bytes: start..start + len,
                id,
                module: module.clone(),
                bodies: Vec::new(),
                bundles: firsts.collect(),
            }
        };
        let mut areas: Vec<Area> = modules.iter_enumerated().zip(&image.modules).map(area).collect();
        for (body, &SymbolRef { module, symbol }) in bodies.iter_enumerated() {
            let function = modules[module].symbols[symbol].function().expect("a body has probes");
            areas[usize::from(module)].bodies.push((function.slots, body, symbol));
        }
        areas.retain(|area| !area.bodies.is_empty());
        areas.iter_mut().for_each(|area| area.bodies.sort_unstable_by_key(|&(slots, body, _)| (slots.first, body)));
        areas.sort_by_key(|area| area.bytes.start);
        Self { end: areas.iter().map(|area| area.bytes.end).max().unwrap_or(0) as usize, areas }
    }

    /// Gives the offset after the last slot.
    pub fn end(&self) -> usize {
        self.end
    }

    fn area_at(&self, offset: u32) -> Result<&Area, RunError> {
        let index = self.areas.partition_point(|area| area.bytes.end <= offset.into());
        self.areas.get(index).filter(|area| area.bytes.contains(&offset.into())).ok_or(RunError::NoSuchProbe)
    }

    /// Visits the probes that a mark at this offset stands for, in the order in which they ran. Slots count from their
    /// body's first.
    pub fn probes_at(&self, offset: u32, mut visit: impl FnMut(BodyId, u32)) -> Result<(), RunError> {
        let area = self.area_at(offset)?;
        area.planned_slots_at(offset, |slot| {
            if slot != Module::SPARE_SLOT && area.return_number(slot).is_none() {
                let (body, slot) = area.owner(slot).ok_or(RunError::NoSuchProbe)?;
                visit(body, slot);
            }
            Ok(())
        })
    }

    /// Visits the probes after calls that a mark at this offset stands for, each as its module and its number there.
    pub fn returns_at(&self, offset: u32, mut visit: impl FnMut((ModuleId, u32))) -> Result<(), RunError> {
        let area = self.area_at(offset)?;
        area.planned_slots_at(offset, |slot| {
            area.return_number(slot).inspect(|&number| visit((area.id, number)));
            Ok(())
        })
    }

    /// Finds the function whose entry or exit has the slot at this offset, and the exit's number.
    pub fn point_at(&self, offset: u32) -> Result<(BodyId, Option<u32>), RunError> {
        let area = self.area_at(offset)?;
        let point = |&(_, body, symbol): &(SlotRange, BodyId, SymbolId)| {
            let observed = area.module.symbols[symbol].function()?.observed.as_ref()?;
            let number = (offset - area.bytes.start as u32).checked_sub(observed.first_slot)?;
            (number as usize <= observed.exits.len()).then_some((body, number.checked_sub(1)))
        };
        area.bodies.iter().find_map(point).ok_or(RunError::NoSuchProbe)
    }

    /// Lists the offset and the count of each mark in a word of flags or in a counter.
    pub fn marks_in(&self, word: &SlotWord) -> Result<Vec<(u32, u64)>, RunError> {
        let start = word.index.checked_mul(WORD).ok_or(RunError::NoSuchProbe)?;
        let mut marks = Vec::new();
        for (offset, _) in (start..).zip(word.union.to_le_bytes()).filter(|(_, byte)| *byte != 0) {
            match self.area_at(offset)?.module.mode {
                Mode::Hit | Mode::Values => marks.push((offset, 1)),
                Mode::Branch | Mode::Path => return Ok(vec![(start, word.sum)]),
                Mode::Trace => return Err(RunError::NoSuchProbe),
            }
        }
        Ok(marks)
    }

    /// Lists the bytes that hold the probes of some bodies, with the bundles that those probes joined.
    fn bytes_of(&self, is_wanted: impl Fn(BodyId) -> bool) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        for area in &self.areas {
            let module = &area.module;
            let offset = |slot: u32| area.bytes.start as usize + slot as usize * module.mode.slot_size() as usize;
            let wanted: Vec<SlotRange> =
                area.bodies.iter().filter(|(_, body, _)| is_wanted(*body)).map(|&(slots, ..)| slots).collect();
            if wanted.is_empty() {
                continue;
            }
            ranges.extend(wanted.iter().map(|slots| offset(slots.first)..offset(slots.first + slots.len)));
            let has_wanted = |part: &SlotRange| area.owner(part.first).is_some_and(|(body, _)| is_wanted(body));
            let bundles =
                module.bundles.iter().zip(&area.bundles).filter(|(bundle, _)| bundle.parts.iter().any(has_wanted));
            ranges.extend(bundles.map(|(bundle, &first)| offset(first)..offset(first + bundle.slot_count())));
        }
        ranges
    }
}

impl Area {
    /// Visits the slot at an offset or, if that is a bundle's, each that it stands for.
    fn planned_slots_at(
        &self,
        offset: u32,
        mut visit: impl FnMut(u32) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let slot = (offset - self.bytes.start as u32) / self.module.mode.slot_size();
        match self.bundles.partition_point(|&first| first <= slot).checked_sub(1) {
            Some(index) => {
                self.module.bundles[index].expand(slot - self.bundles[index]).into_iter().try_for_each(visit)
            }
            None => visit(slot),
        }
    }

    fn return_number(&self, slot: u32) -> Option<u32> {
        let SlotRange { first, len } = self.module.return_slots;
        slot.checked_sub(first).filter(|&number| number < len)
    }

    fn owner(&self, slot: u32) -> Option<(BodyId, u32)> {
        let (SlotRange { first, len }, body, _) =
            self.bodies[self.bodies.partition_point(|(slots, ..)| slots.first <= slot).checked_sub(1)?];
        (slot - first < len).then_some((body, slot - first))
    }
}
