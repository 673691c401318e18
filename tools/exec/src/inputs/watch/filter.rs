//! Builds the BPF program that tells the kernel which calls to hold.

use std::ffi::c_long;
use std::mem::offset_of;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, seccomp_data, sock_filter};
use spectrace_abi::OWN_CALL;

use super::harmless::HARMLESS;
use super::x86_64::{ARCHITECTURE, READS, SENDTO_ADDRESS};
use crate::inputs::descriptors::{self, InheritedDescriptor};

/// Before it, a listener is not told when its last process has ended.
const OLDEST_LINUX: [u32; 2] = [5, 8];

/// These have no fourth argument, so [`OWN_CALL`] can stand there. The probes' runtime uses it to save time. A child
/// that borrows its parent's memory needs it, because the parent sleeps until `execve` is over.
const PASSABLE: [c_long; 3] = [libc::SYS_execve, libc::SYS_open, libc::SYS_stat];

/// With more inherited pipes and sockets than this, every read is held. A jump spans at most 255 steps.
const MAX_STREAMS: usize = 32;

/// Holds the program, which is the same for every test.
pub struct SeccompFilter {
    program: Vec<sock_filter>,
    /// The pipes and sockets that tests inherit. Only reads from those are held.
    pub(super) streams: Vec<InheritedDescriptor>,
}

/// What becomes of the calls of one number.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    HoldUnlessOwn,
    HoldWithAddress,
    HoldOnStream,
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
        let streams = descriptors::streams();
        let numbers: Vec<u32> = streams.iter().map(|stream| stream.number as u32).collect();
        (version[..] >= OLDEST_LINUX[..]).then(|| Self { program: program(&numbers), streams })
    }

    /// Gives the bytes of each instruction, as the kernel takes them.
    pub fn words(&self) -> Vec<u64> {
        let word = |&sock_filter { code, jt, jf, k }: &sock_filter| {
            u64::from(code) | u64::from(jt) << 16 | u64::from(jf) << 24 | u64::from(k) << 32
        };
        self.program.iter().map(word).collect()
    }
}

/// A call passes only if it is known to be harmless, so one that is newer than spectrace is held.
fn rule(call: c_long, streams: &[u32]) -> Rule {
    match call {
        _ if PASSABLE.contains(&call) => Rule::HoldUnlessOwn,
        libc::SYS_sendto => Rule::HoldWithAddress,
        _ if READS.contains(&call) && streams.len() > MAX_STREAMS => Rule::Hold,
        _ if READS.contains(&call) && !streams.is_empty() => Rule::HoldOnStream,
        _ if HARMLESS.iter().any(|group| group.contains(&call)) => Rule::Allow,
        _ => Rule::Hold,
    }
}

fn program(streams: &[u32]) -> Vec<sock_filter> {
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
    let decide = |action| (BPF_RET, action, [NEXT; 2]);
    // These are in the order of `Rule`.
    let endings = [
        vec![load(argument(3)), equals(OWN_CALL, [ALLOW, HOLD])],
        vec![address[0], equals(0, [NEXT, HOLD]), address[1], equals(0, [ALLOW, HOLD])],
        [load(argument(0))].into_iter().chain(on_stream).chain([decide(libc::SECCOMP_RET_ALLOW)]).collect(),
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

    fn holds(program: &[sock_filter], architecture: u32, call: u32, arguments: [u64; 6]) -> bool {
        let halves = arguments.map(|argument| [argument as u32, (argument >> 32) as u32]);
        let words = [&[call, architecture, 0, 0], halves.as_flattened()].concat();
        let (mut next, mut value) = (0, 0);
        loop {
            let sock_filter { code, jt, jf, k } = program[next];
            next += 1;
            match u32::from(code) {
                BPF_RET => return k == libc::SECCOMP_RET_USER_NOTIF,
                code if code == BPF_JMP | BPF_JEQ => next += usize::from(if value == k { jt } else { jf }),
                code if code == BPF_JMP | BPF_JGE => next += usize::from(if value >= k { jt } else { jf }),
                _ => value = words[k as usize / 4],
            }
        }
    }

    #[test]
    fn only_harmless_calls_pass() {
        let (harmless, own) = (HARMLESS.concat(), u64::from(OWN_CALL));
        let many: Vec<u32> = (3..100).collect();
        for streams in [&[][..], &[7], &many[..MAX_STREAMS], &many] {
            let program = program(streams);
            for arguments in [[0; 6], [7, 0, 0, own, 0, 0], [200, 0, 0, 0, 1, 0], [0, 0, 0, 0, 1 << 32, 0]] {
                let is_stream = streams.contains(&(arguments[0] as u32)) || streams.len() > MAX_STREAMS;
                for call in (0..1000).chain([0x4000_0000, 0x4000_0001, u32::MAX]) {
                    let number = c_long::from(call);
                    let passes = (harmless.contains(&number) && !(is_stream && READS.contains(&number)))
                        || (PASSABLE.contains(&number) && arguments[3] == own)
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
