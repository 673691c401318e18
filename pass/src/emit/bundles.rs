//! Merges the markers that always run together into one probe. Inlining and unrolling leave many in one block.

use inkwell::values::IntValue;
use rustc_hash::{FxHashMap, FxHashSet};
use spectrace_model::{Bundle, Mode, Module, SlotRange};

use super::emitter::{BuilderResult, Emitter};
use super::markers::{MARKER_INTRINSIC, Marker};
use crate::ir::{IrModule, Opcode, Value};
use crate::x86_64::libcalls::may_write_events;

/// A bundle may cost this many slots.
const MAX_SLOTS: u32 = 64;
const MAX_PARTS: usize = 64;

/// A probe that is yet to be lowered. It stands for the slot `register + offset`.
pub struct PendingProbe<'m> {
    /// The marker that the probe is to replace.
    pub at: Value<'m>,
    pub register: Option<IntValue<'m>>,
    pub offset: i64,
}

impl<'m> PendingProbe<'m> {
    /// Makes the probe of a marker that is in no bundle.
    pub(super) fn single(emitter: &Emitter<'_, 'm>, marker: Marker<'m>) -> Self {
        let register = marker.register();
        let builder = emitter.before(marker.0);
        let (register, offset) = match marker.constant_offset() {
            Some(offset) => (register, offset),
            None => {
                let offset = builder.build_int_s_extend(marker.offset(), emitter.word, "").built();
                (if register.is_null() { offset } else { builder.build_int_add(register, offset, "").built() }, 0)
            }
        };
        match register.get_sign_extended_constant() {
            Some(known) => PendingProbe { at: marker.0, register: None, offset: offset.wrapping_add(known) },
            None => PendingProbe { at: marker.0, register: Some(register), offset },
        }
    }
}

/// Merges markers into bundles, adds those to the model, and gives the probes of each function that has any.
pub fn merge_markers<'m>(module: &IrModule<'m>, model: &mut Module) -> Vec<(Value<'m>, Vec<PendingProbe<'m>>)> {
    let Some(annotation) = module.get_function(MARKER_INTRINSIC).map(Value::of) else { return Vec::new() };
    let next_slot = model.planned_slots;
    let mut bundler =
        Bundler { emitter: Emitter::new(module), annotation, model, next_slot, known: FxHashMap::default() };
    let probes_of = |function: Value<'m>| {
        let probes: Vec<PendingProbe> = function.blocks().flat_map(|block| bundler.merge_block(block)).collect();
        (!probes.is_empty()).then_some((function, probes))
    };
    module.defined_functions().into_iter().filter_map(probes_of).collect()
}

struct Bundler<'a, 'm> {
    emitter: Emitter<'a, 'm>,
    annotation: Value<'m>,
    model: &'a mut Module,
    next_slot: u32,
    /// The first slot of each bundle.
    known: FxHashMap<Bundle, u32>,
}

impl<'m> Bundler<'_, 'm> {
    /// A bundle runs where its first marker stood, so that a crash halfway has recorded too much and never too little.
    fn merge_block(&mut self, block: Value<'m>) -> Vec<PendingProbe<'m>> {
        let is_ordered = self.model.mode == Mode::Trace;
        let mut groups: Vec<Vec<(Marker, SlotRange)>> = Vec::new();
        let mut probes = Vec::new();
        let mut is_open = false;
        let mut computed_since: FxHashSet<Value> = FxHashSet::default();
        for instruction in block.instructions().collect::<Vec<_>>() {
            match instruction.callee() {
                Some(callee) if callee == self.annotation => {}
                callee => {
                    is_open &= !callee.is_some_and(|callee| separates(instruction, callee));
                    is_open &= !(is_ordered && may_write_events(instruction));
                    computed_since.insert(instruction);
                    continue;
                }
            }
            let marker = Marker(instruction);
            // Dead code that the optimizer has not yet removed can have any register.
            let is_planned = |slots: &SlotRange| slots.first.saturating_add(slots.len) <= self.model.planned_slots;
            let Some(slots) = marker.slots().filter(is_planned) else {
                probes.push(PendingProbe::single(&self.emitter, marker));
                is_open &= !is_ordered;
                continue;
            };
            let has_room = |group: &&mut Vec<(Marker, SlotRange)>| {
                group.len() < MAX_PARTS
                    && group.iter().fold(slots.len, |len, part| len.saturating_mul(part.1.len)) <= MAX_SLOTS
            };
            match groups.last_mut().filter(has_room) {
                Some(group) if is_open && !computed_since.contains(&Value::of(marker.register())) => {
                    group.push((marker, slots))
                }
                _ => {
                    groups.push(vec![(marker, slots)]);
                    is_open = true;
                    computed_since.clear();
                }
            }
        }
        for group in groups {
            probes.push(if let [(marker, _)] = group[..] {
                PendingProbe::single(&self.emitter, marker)
            } else {
                self.bundle(&group)
            });
        }
        probes
    }

    fn bundle(&mut self, group: &[(Marker<'m>, SlotRange)]) -> PendingProbe<'m> {
        let at = group[0].0.0;
        let builder = self.emitter.before(at);
        let (mut register, mut offset) = (None, 0);
        for &(marker, slots) in group.iter().filter(|(_, slots)| slots.len > 1) {
            let (radix, digit) = (self.emitter.number(slots.len.into()), marker.register());
            let shifted = register.map(|high| builder.build_int_mul(high, radix, "").built());
            register = Some(shifted.map_or(digit, |high| builder.build_int_add(high, digit, "").built()));
            offset = offset * i64::from(slots.len) + marker.constant_offset().unwrap_or(0) - i64::from(slots.first);
        }
        group[1..].iter().for_each(|(marker, _)| self.emitter.module.remove_instruction(marker.0));

        let bundle = Bundle { parts: group.iter().map(|(_, slots)| *slots).collect() };
        let first = *self.known.entry(bundle).or_insert_with_key(|bundle| {
            self.model.bundles.push(bundle.clone());
            self.next_slot += bundle.slot_count();
            self.next_slot - bundle.slot_count()
        });
        PendingProbe { at, register, offset: offset + i64::from(first) }
    }
}

/// Says whether the markers after a call may run without those before it.
fn separates(call: Value, callee: Value) -> bool {
    if callee.is_intrinsic() {
        let name = callee.name();
        return name.starts_with(b"llvm.coro.") || name.starts_with(b"llvm.eh.sjlj.") || call.opcode() != Opcode::Call;
    }
    !call.always_returns()
}
