//! Sums up the actions of an edge as arithmetic on the path register.
//!
//! Some edges cannot be split, so their target runs the same instructions for all of them. Only constants differ, and
//! a `phi` chooses those.

use spectrace_model::Module;
use spectrace_model::plan::Action;

/// The value `(register & mask) + addend`. The mask keeps either the whole register or none of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterExpression {
    pub mask: i64,
    pub addend: i64,
}

impl RegisterExpression {
    const fn constant(value: i64) -> Self {
        Self { mask: 0, addend: value }
    }

    const fn register_plus(addend: i64) -> Self {
        Self { mask: -1, addend }
    }
}

/// What one edge does: it marks a slot, and then gives the register its next value.
#[derive(Clone, Copy)]
pub struct EdgeEffect {
    pub slot: RegisterExpression,
    pub next_register: RegisterExpression,
}

impl EdgeEffect {
    /// The effect of an edge without actions. It marks the slot that nobody reads, and keeps the register.
    pub const NONE: Self = Self {
        slot: RegisterExpression::constant(Module::SPARE_SLOT as i64),
        next_register: RegisterExpression::register_plus(0),
    };

    /// Sums up an edge's actions, in a function whose slots start at `first_slot`.
    pub fn of(actions: &[Action], first_slot: u32) -> Self {
        let mut effect = Self::NONE;
        for &action in actions {
            match action {
                Action::Set(value) => effect.next_register = RegisterExpression::constant(value.into()),
                Action::Add(value) => effect.next_register.addend = value.into(),
                Action::Mark { slots, offset } => {
                    let first = i64::from(first_slot + slots.first);
                    effect.slot = match slots.len {
                        1 => RegisterExpression::constant(first),
                        _ => RegisterExpression::register_plus(first + i64::from(offset)),
                    };
                }
            }
        }
        effect
    }
}
