//! Forks tests from a program that has started, which costs a fraction of executing it. See docs/suites.md.
//!
//! The first tests of each kind are executed. If more come, a trial shows whether the program's start-up can stand for
//! theirs. Whatever goes wrong here, the test is executed instead.

mod connection;
mod server;
mod stamps;
mod trial;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

pub use server::{ForkServer, ServerOptions};

use server::ServerKind;
use trial::Refusal;

/// A server costs two starts, so it is made only once this many tests of its kind have been executed.
const FIRST_WAIT: u32 = 4;
/// A server that has forked this many tests has paid for itself.
const WORTHWHILE: u32 = 8;
const MAX_SERVERS: usize = 8;

/// Owns the fork servers of one thread. They must not outlive it, since a test's process ends with the thread that
/// started it.
#[derive(Default)]
pub struct ForkServers<'h> {
    /// The one that was used last comes last.
    servers: Vec<ForkServer<'h>>,
    /// By a hash of the kind.
    demands: HashMap<u64, Demand>,
    hasher: RandomState,
}

/// Counts the tests of one kind that had no server.
struct Demand {
    executed: u32,
    /// How many there must be before a server is started. It doubles whenever one has not paid.
    wait: u32,
}

impl<'h> ForkServers<'h> {
    /// Gives a server that can fork the test now, if there is one or it is time to start one.
    pub fn take(&mut self, options: &ServerOptions<'_, '_, 'h>) -> Option<ForkServer<'h>> {
        let kind = ServerKind::of(options)?;
        if let Some(position) = self.servers.iter().position(|server| server.kind == kind) {
            let server = self.servers.remove(position);
            if server.is_current() {
                return Some(server);
            }
            self.retire(server);
        }
        let demand = self.demand(&kind);
        if demand.executed < demand.wait {
            demand.executed += 1;
            return None;
        }
        *demand = Demand { executed: 0, wait: demand.wait.saturating_mul(2) };
        self.free_launcher();
        ForkServer::start(kind.clone(), options)
            .inspect_err(|refusal| {
                if *refusal == Refusal::ForGood {
                    self.demand(&kind).wait = u32::MAX;
                }
            })
            .ok()
    }

    /// Keeps a server for later tests, unless it has ended.
    pub fn give_back(&mut self, server: ForkServer<'h>) {
        if server.has_ended() {
            return self.retire(server);
        }
        self.servers.push(server);
        if self.servers.len() > MAX_SERVERS {
            let oldest = self.servers.remove(0);
            self.retire(oldest);
        }
    }

    /// Ends the server that a launcher has started, since a launcher has one process at a time.
    pub fn free_launcher(&mut self) {
        if let Some(server) = self.servers.pop_if(|server| server.has_launcher) {
            self.retire(server);
        }
    }

    fn retire(&mut self, server: ForkServer) {
        if server.forked >= WORTHWHILE {
            self.demand(&server.kind).wait = FIRST_WAIT;
        }
    }

    fn demand(&mut self, kind: &ServerKind) -> &mut Demand {
        self.demands.entry(self.hasher.hash_one(kind)).or_insert(Demand { executed: 0, wait: FIRST_WAIT })
    }
}
