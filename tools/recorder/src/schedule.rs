//! Hands out units in the caller's order, as far as dependencies, locks and each runner's habits allow.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use spectrace_runners::{Entry, EntryId, Test};

use crate::interrupt;
use crate::units::Unit;

pub struct Schedule<'a> {
    /// How many units of each suite may run at once, unless `--jobs` has lifted the runners' habits.
    habits: Option<HashMap<usize, usize>>,
    workers: usize,
    state: Mutex<State<'a>>,
    changed: Condvar,
    is_cancelled: AtomicBool,
}

/// Units with their places in the caller's order.
type Queue = VecDeque<(usize, Unit)>;

#[derive(Default)]
struct State<'a> {
    /// Each entry's units, by the place of the first.
    waiting: BTreeMap<usize, (&'a Entry, Queue)>,
    running: Vec<&'a Entry>,
    /// How many units of each entry wait or run.
    unfinished: HashMap<EntryId, usize>,
    failed: HashSet<EntryId>,
}

/// Counts as running until it is dropped.
pub struct Turn<'a> {
    schedule: &'a Schedule<'a>,
    entry: &'a Entry,
    pub unit: Unit,
    /// The name of a fixture's set-up that did not pass.
    pub failed_setup: Option<&'a str>,
}

impl<'a> Schedule<'a> {
    pub fn new(tests: &'a [Test], units: Vec<Unit>, jobs: Option<NonZeroUsize>) -> Self {
        let unit_count = units.len();
        let (mut state, mut firsts, mut habits) = (State::default(), HashMap::new(), HashMap::new());
        for (place, unit) in units.into_iter().enumerate() {
            let entry = &*tests[unit[0]].entry;
            let first = *firsts.entry(entry.id).or_insert(place);
            state.waiting.entry(first).or_insert((entry, VecDeque::new())).1.push_back((place, unit));
            *state.unfinished.entry(entry.id).or_default() += 1;
            habits.entry(entry.id.suite).or_insert_with(|| entry.runner.default_jobs().get());
        }
        Self {
            workers: jobs.map(NonZeroUsize::get).or(habits.values().copied().max()).unwrap_or(0).min(unit_count),
            habits: jobs.is_none().then_some(habits),
            state: Mutex::new(state),
            changed: Condvar::new(),
            is_cancelled: AtomicBool::new(false),
        }
    }

    pub fn workers(&self) -> usize {
        self.workers
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    pub fn should_stop(&self) -> bool {
        self.is_cancelled.load(Relaxed) || interrupt::was_caught()
    }

    /// Waits only while another turn runs, and the end of that turn wakes it.
    pub fn next(&'a self) -> Option<Turn<'a>> {
        let mut state = self.lock();
        let place = loop {
            let &first = state.waiting.keys().next().filter(|_| !self.should_stop())?;
            match state.waiting.iter().find(|(_, (entry, _))| self.may_start(entry, &state)) {
                Some((&place, _)) => break place,
                // The dependencies form a cycle.
                None if state.running.is_empty() => break first,
                None => state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner),
            }
        };
        let (entry, mut units) = state.waiting.remove(&place)?;
        let (_, unit) = units.pop_front()?;
        if let Some(&(next, _)) = units.front() {
            state.waiting.insert(next, (entry, units));
        }
        state.running.push(entry);
        let failed_setup = entry.needs.iter().find(|(id, _)| entry.setups.contains(id) && state.failed.contains(id));
        Some(Turn { schedule: self, entry, unit, failed_setup: failed_setup.map(|(_, name)| name.as_str()) })
    }

    fn may_start(&self, entry: &Entry, state: &State) -> bool {
        let can_overlap = |other: &&Entry| {
            !entry.is_serial
                && !other.is_serial
                && !entry.locks.iter().any(|lock| other.locks.contains(lock))
                && (self.habits.is_none() || entry.overlaps_by_default(other))
        };
        self.habits.as_ref().is_none_or(|habits| state.running.len() < habits[&entry.id.suite])
            && state.running.iter().all(can_overlap)
            && entry.after.iter().all(|id| state.unfinished.get(id).is_none_or(|&count| count == 0))
    }

    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Turn<'_> {
    pub fn fail(&self) {
        self.schedule.lock().failed.insert(self.entry.id);
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.schedule.lock();
        if let Some(position) = state.running.iter().position(|entry| entry.id == self.entry.id) {
            state.running.swap_remove(position);
        }
        state.unfinished.entry(self.entry.id).and_modify(|count| *count -= 1);
        self.schedule.changed.notify_all();
    }
}
