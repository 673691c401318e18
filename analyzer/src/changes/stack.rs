//! Changes in the use of the stack. A function takes its whole frame when it is entered, so a variable in a branch
//! that a test never takes can still make it overflow.

use spectrace_model::IdVec;

use crate::program::{EntityId, StackUse};
use crate::{BodyId, Program};

/// A function that is not recursive is on the stack once, so a smaller change only moves addresses a little.
const LARGE_FRAME_CHANGE: u64 = 1 << 10;
/// A change of this size counts for every caller, since the compiler may have inlined the function into any.
const HUGE_FRAME_CHANGE: u64 = 64 << 10;

/// Lists the old bodies whose runs may now need another amount of stack.
pub fn changed_frames(old: &Program, new: &Program, successors: &IdVec<EntityId, Option<EntityId>>) -> Vec<BodyId> {
    let (before, after) = (old.stack_uses(), new.stack_uses());
    let is_changed = |&body: &BodyId| {
        let entity = old.entity_of_body(body);
        successors[entity].is_some_and(|successor| differs(before[entity], after[successor]))
    };
    old.bodies.keys().filter(is_changed).collect()
}

fn differs(old: StackUse, new: StackUse) -> bool {
    // Each level of a recursion has the frame again, with those of the callees that were inlined.
    let differs_on_each_level =
        old.frame != new.frame || old.pins != new.pins || old.callees.abs_diff(new.callees) >= LARGE_FRAME_CHANGE;
    (old.is_recursive || new.is_recursive) && differs_on_each_level
        || old.frame.abs_diff(new.frame) >= LARGE_FRAME_CHANGE
        || old.largest_below.abs_diff(new.largest_below) >= HUGE_FRAME_CHANGE
}

/// Says whether a function's own frame has changed so much that a call may have overflowed the stack before its first
/// probe. So the change counts for all code that refers to the function, if only by a pointer.
pub fn may_overflow_unseen(old: &Program, new: &Program, (before, after): (EntityId, EntityId)) -> bool {
    old.stack_uses()[before].frame.abs_diff(new.stack_uses()[after].frame) >= HUGE_FRAME_CHANGE
}
