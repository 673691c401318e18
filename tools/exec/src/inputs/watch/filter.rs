//! Builds the BPF program that tells the kernel which calls to hold.

use std::ffi::c_long;
use std::mem::offset_of;
use std::sync::{Mutex, MutexGuard, PoisonError};

use libc::{
    BPF_ABS, BPF_ALU, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_MISC, BPF_RET, BPF_SUB, BPF_W, BPF_X, seccomp_data,
    sock_filter,
};
use spectrace_abi::OWN_CALL;

use super::call::InterceptedCall;
use super::harmless::HARMLESS;
use super::x86_64::{ARCHITECTURE, READS, SENDTO_ADDRESS};
use crate::inputs::descriptors::{self, InheritedDescriptor};
use crate::inputs::process::Mappings;

/// Before it, a listener is not told when its last process has ended.
const OLDEST_LINUX: [u32; 2] = [5, 8];

/// These have no fourth argument, so [`OWN_CALL`] can stand there. The probes' runtime uses it to save time. A child
/// that borrows its parent's memory needs it, because the parent sleeps until `execve` is over.
const PASSABLE: [c_long; 4] = [libc::SYS_execve, libc::SYS_open, libc::SYS_stat, libc::SYS_readlink];

/// With more inherited pipes and sockets than this, every read is held. A jump spans at most 255 steps.
const MAX_STREAMS: usize = 32;

/// The most kinds of `fstat` that are looked at, to learn those of the C library and of its loader.
const MAX_FSTAT_KINDS: usize = 16;
/// The operation that copies the accumulator to the index register.
const TAX: u32 = BPF_MISC;

/// Holds the program for the tests that start from now on.
pub struct SeccompFilter {
    learnt: Mutex<LearntFilter>,
    /// The pipes and sockets that tests inherit. Only reads from those are held.
    pub(super) streams: Vec<InheritedDescriptor>,
}

/// glibc 2.33 to 2.38 make `fstat` a `newfstatat` with an empty path. That is about a third of all held calls, and says
/// nothing, but a filter cannot read a path. It can tell how far the path lies from the instruction, and that distance
/// is the same in every process for a literal of the library.
#[derive(Default)]
struct LearntFilter {
    tried_distances: Vec<u32>,
    fstat_distances: Vec<u32>,
    words: Vec<u64>,
}

/// What becomes of the calls of one number.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    HoldUnlessOwn,
    HoldWithAddress,
    HoldOnStream,
    HoldUnlessFstat,
    Hold,
    Allow,
}

#[derive(Clone, Copy)]
enum Target {
    /// Skips as many steps.
    Skip(usize),
    Apply(Rule),
}

/// An operation, its operand, and where to go on if its test is true and if not.
type Step = (u32, u32, [Target; 2]);

const NEXT: Target = Target::Skip(0);
const HOLD: Target = Target::Apply(Rule::Hold);
const ALLOW: Target = Target::Apply(Rule::Allow);

impl SeccompFilter {
    /// Builds the filter, or gives `None` if the kernel is too old.
    pub fn new() -> Option<Self> {
        let system = rustix::system::uname();
        let release = system.release().to_string_lossy();
        let version: Vec<u32> = release.split(['.', '-']).map_while(|number| number.parse().ok()).collect();
        let filter = Self { learnt: Mutex::default(), streams: descriptors::streams() };
        filter.compile(&mut filter.learnt());
        (version[..] >= OLDEST_LINUX[..]).then_some(filter)
    }

    /// Gives the bytes of each instruction, as the kernel takes them.
    pub fn words(&self) -> Vec<u64> {
        self.learnt().words.clone()
    }

    /// Says whether a process can wait for a message without the watcher's help.
    pub fn passes_reads(&self) -> bool {
        self.streams.len() <= MAX_STREAMS
    }

    /// Lets later tests make a `newfstatat` whose path was empty, if the path is a literal of the C library.
    pub(super) fn learn_fstat(&self, call: &InterceptedCall) {
        let (path, learnt) = (call.arguments[1], &mut *self.learnt());
        let distance = path.wrapping_sub(call.instruction) as u32;
        // A path on the stack or the heap is much further away.
        let is_new = path.abs_diff(call.instruction) < 1 << 22 && !learnt.tried_distances.contains(&distance);
        if is_new && learnt.tried_distances.len() < MAX_FSTAT_KINDS {
            learnt.tried_distances.push(distance);
            if Mappings::of(call.process).is_literal_of_c_library(path, call.instruction) {
                learnt.fstat_distances.push(distance);
                self.compile(learnt);
            }
        }
    }

    fn learnt(&self) -> MutexGuard<'_, LearntFilter> {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn compile(&self, learnt: &mut LearntFilter) {
        let streams = Vec::from_iter(self.streams.iter().map(|stream| stream.number as u32));
        learnt.words = words(&program(&streams, &learnt.fstat_distances));
    }
}

/// Builds a program that holds every call but those of the child that spectrace starts, until that has called `execve`.
pub(super) fn holding_all() -> Vec<u64> {
    let step = |code: u32, k: u32, jt: u8| sock_filter { code: code as u16, jt, jf: 0, k };
    let sixth_argument = offset_of!(seccomp_data, args) + 5 * size_of::<u64>();
    words(&[
        step(BPF_LD | BPF_W | BPF_ABS, sixth_argument as u32, 0),
        step(BPF_JMP | BPF_JEQ, OWN_CALL, 3),
        step(BPF_LD | BPF_W | BPF_ABS, offset_of!(seccomp_data, nr) as u32, 0),
        // That child makes this call if it cannot execute anything.
        step(BPF_JMP | BPF_JEQ, libc::SYS_exit as u32, 1),
        step(BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ])
}

fn words(program: &[sock_filter]) -> Vec<u64> {
    let word = |&sock_filter { code, jt, jf, k }: &sock_filter| {
        u64::from(code) | u64::from(jt) << 16 | u64::from(jf) << 24 | u64::from(k) << 32
    };
    program.iter().map(word).collect()
}

/// A call passes only if it is known to be harmless, so one that is newer than spectrace is held.
fn rule(call: c_long, streams: &[u32]) -> Rule {
    match call {
        _ if PASSABLE.contains(&call) => Rule::HoldUnlessOwn,
        libc::SYS_sendto => Rule::HoldWithAddress,
        libc::SYS_newfstatat => Rule::HoldUnlessFstat,
        _ if READS.contains(&call) && streams.len() > MAX_STREAMS => Rule::Hold,
        _ if READS.contains(&call) && !streams.is_empty() => Rule::HoldOnStream,
        _ if HARMLESS.iter().any(|group| group.contains(&call)) => Rule::Allow,
        _ => Rule::Hold,
    }
}

fn program(streams: &[u32], fstat_distances: &[u32]) -> Vec<sock_filter> {
    let load = |offset: usize| (BPF_LD | BPF_W | BPF_ABS, offset as u32, [NEXT; 2]);
    let argument = |position: usize| offset_of!(seccomp_data, args) + position * size_of::<u64>();
    let equals = |value: u32, targets| (BPF_JMP | BPF_JEQ, value, targets);
    let first_unknown = HARMLESS.concat().into_iter().max().unwrap_or(0) + 1;
    let mut ranges: Vec<(u32, Rule)> = (0..=first_unknown).map(|call| (call as u32, rule(call, streams))).collect();
    ranges.dedup_by_key(|(_, rule)| *rule);

    let mut steps = vec![load(offset_of!(seccomp_data, arch)), equals(ARCHITECTURE, [NEXT, HOLD])];
    steps.push(load(offset_of!(seccomp_data, nr)));
    steps.extend(search(&ranges));
    let address = [argument(SENDTO_ADDRESS), argument(SENDTO_ADDRESS) + size_of::<u32>()].map(load);
    let on_stream = streams.iter().take(MAX_STREAMS).map(|&number| equals(number, [HOLD, NEXT]));
    let distance_of_path = [
        load(argument(3)),
        equals(libc::AT_EMPTY_PATH as u32, [NEXT, HOLD]),
        load(offset_of!(seccomp_data, instruction_pointer)),
        (TAX, 0, [NEXT; 2]),
        load(argument(1)),
        (BPF_ALU | BPF_SUB | BPF_X, 0, [NEXT; 2]),
    ];
    let decide = |action| (BPF_RET, action, [NEXT; 2]);
    // These are in the order of `Rule`.
    let endings = [
        vec![load(argument(3)), equals(OWN_CALL, [ALLOW, HOLD])],
        vec![address[0], equals(0, [NEXT, HOLD]), address[1], equals(0, [ALLOW, HOLD])],
        [load(argument(0))].into_iter().chain(on_stream).chain([decide(libc::SECCOMP_RET_ALLOW)]).collect(),
        distance_of_path.into_iter().chain(fstat_distances.iter().map(|&it| equals(it, [ALLOW, NEXT]))).collect(),
        vec![decide(libc::SECCOMP_RET_USER_NOTIF)],
        vec![decide(libc::SECCOMP_RET_ALLOW)],
    ];
    let starts = endings.map(|termination| {
        let start = steps.len();
        steps.extend(termination);
        start
    });
    let assemble = |(at, &(code, k, targets)): (usize, &Step)| {
        let distance = |target| match target {
            Target::Skip(count) => count,
            Target::Apply(rule) => starts[rule as usize] - at - 1,
        };
        let [jt, jf] = targets.map(|target| distance(target).try_into().expect("the steps are few enough for a jump"));
        sock_filter { code: code as u16, jt, jf, k }
    };
    steps.iter().enumerate().map(assemble).collect()
}

/// Each range is its first number and its rule. To install a filter the kernel runs it for every call's number, so a
/// binary search starts each test sooner than a list would.
fn search(ranges: &[(u32, Rule)]) -> Vec<Step> {
    if ranges.len() == 1 {
        return Vec::new();
    }
    let (lower, higher) = ranges.split_at(ranges.len() / 2);
    let (below, above) = (search(lower), search(higher));
    let target = |part: &[(u32, Rule)], skipped| match part {
        [(_, rule)] => Target::Apply(*rule),
        _ => Target::Skip(skipped),
    };
    [vec![(BPF_JMP | BPF_JGE, higher[0].0, [target(higher, below.len()), target(lower, 0)])], below, above].concat()
}

#[cfg(test)]
mod tests {
    use super::super::x86_64::{IPC_CALLS, OPERANDS, name_of};
    use super::*;

    const INSTRUCTION: u32 = 5000;

    fn holds(program: &[sock_filter], architecture: u32, call: u32, arguments: [u64; 6]) -> bool {
        let halves = arguments.map(|argument| [argument as u32, (argument >> 32) as u32]);
        let words = [&[call, architecture, INSTRUCTION, 0], halves.as_flattened()].concat();
        let (mut next, mut value, mut index) = (0, 0, 0);
        loop {
            let sock_filter { code, jt, jf, k } = program[next];
            next += 1;
            match u32::from(code) {
                BPF_RET => return k == libc::SECCOMP_RET_USER_NOTIF,
                code if code == BPF_JMP | BPF_JEQ => next += usize::from(if value == k { jt } else { jf }),
                code if code == BPF_JMP | BPF_JGE => next += usize::from(if value >= k { jt } else { jf }),
                TAX => index = value,
                code if code == BPF_ALU | BPF_SUB | BPF_X => value = value.wrapping_sub(index),
                _ => value = words[k as usize / 4],
            }
        }
    }

    #[test]
    fn only_harmless_calls_pass() {
        let (harmless, own) = (HARMLESS.concat(), u64::from(OWN_CALL));
        let many: Vec<u32> = (3..100).collect();
        for streams in [&[][..], &[7], &many[..MAX_STREAMS], &many] {
            let program = program(streams, &Vec::from_iter(1..=MAX_FSTAT_KINDS as u32));
            let (literal, empty) = (u64::from(INSTRUCTION) + 2, libc::AT_EMPTY_PATH as u64);
            let fstats = [[3, literal, 0, empty, 0, 0], [3, literal, 0, 0, 0, 0], [3, literal + 99, 0, empty, 0, 0]];
            let others = [[0; 6], [7, 0, 0, own, 0, 0], [200, 0, 0, 0, 1, 0], [0, 0, 0, 0, 1 << 32, 0]];
            for arguments in others.into_iter().chain(fstats) {
                let is_stream = streams.contains(&(arguments[0] as u32)) || streams.len() > MAX_STREAMS;
                for call in (0..1000).chain([0x4000_0000, 0x4000_0001, u32::MAX]) {
                    let number = c_long::from(call);
                    let passes = (harmless.contains(&number) && !(is_stream && READS.contains(&number)))
                        || (PASSABLE.contains(&number) && arguments[3] == own)
                        || (number == libc::SYS_newfstatat && arguments == fstats[0])
                        || (number == libc::SYS_sendto && arguments[4] == 0);
                    assert_eq!(holds(&program, ARCHITECTURE, call, arguments), !passes, "{call} {arguments:?}");
                    assert!(holds(&program, 3, call, arguments));
                }
            }
        }
    }

    #[test]
    fn no_call_is_both_harmless_and_followed_or_named() {
        for call in HARMLESS.concat() {
            let is_followed = OPERANDS.iter().any(|it| it.call == call) || IPC_CALLS.iter().any(|it| it.0 == call);
            assert!(!is_followed && name_of(call).starts_with("number"), "{call}");
        }
    }
}
