//! Tells the servers and IPC objects that a test made from those outside it, whose answers nobody recorded.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::inputs::{endpoints, process};

/// Remembers the processes, sockets and IPC objects that belong to one test.
#[derive(Default)]
pub struct Peers {
    /// The threads that have made an intercepted call.
    callers: HashSet<u32>,
    /// The inodes of the test's own sockets. Each is seen in an intercepted call before any peer can connect to it.
    sockets: HashSet<u64>,
    /// For each kind of System V object that the test has asked for, the ids that existed before it did.
    older_objects: HashMap<&'static str, Vec<u64>>,
    judged: HashSet<String>,
    /// The endpoints that nobody held when the test first used them.
    pub free: BTreeSet<String>,
}

impl Peers {
    pub fn add_caller(&mut self, thread: u32) {
        self.callers.insert(thread);
    }

    pub fn add_socket(&mut self, inode: u64) {
        self.sockets.insert(inode);
    }

    /// Says whether this is the test's first use of the endpoint, and something outside the test holds it.
    pub fn is_outside(&mut self, name: &str, process: u32) -> bool {
        if !self.judged.insert(name.into()) {
            return false;
        }
        let holders = endpoints::holders(name, process);
        if holders.is_empty() {
            self.free.insert(name.into());
        }
        let is_socket = ["tcp:", "udp:", "unix:"].iter().any(|kind| name.starts_with(kind));
        !(holders.is_empty() || is_socket && holders.iter().any(|inode| self.sockets.contains(inode)))
    }

    /// Notes that the test is about to get the id of a System V object.
    pub fn ask_for_object(&mut self, kind: &'static str) {
        let ids = || endpoints::objects(kind).into_iter().map(|(_, id)| id).collect();
        self.older_objects.entry(kind).or_insert_with(ids);
    }

    pub fn is_outside_object(&self, kind: &str, id: u64) -> bool {
        self.older_objects.get(kind).is_none_or(|older| older.contains(&id))
    }

    pub fn is_outside_process(&self, other: u32, caller: u32) -> bool {
        other != caller && !self.callers.contains(&other) && !process::is_related(other, caller)
    }
}
