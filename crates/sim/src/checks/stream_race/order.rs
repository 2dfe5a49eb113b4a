//! Which work is over before other work starts: by streams and events, or because the host knew.
//!
//! Work that follows other work forms a *chain*, as a stream's does. A piece of work has a vector
//! clock with the newest work of each other chain that is before it.

use crate::findings::Call;
use crate::observer::WorkId;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const UNKNOWN: WorkId = WorkId::MAX;

/// Sorted by chain. A chain is named by its first work.
type Clock = Arc<[(WorkId, WorkId)]>;

/// What a finding calls a piece of work.
#[derive(Clone, Default)]
pub struct Origin {
    pub call: Call,
    /// As the PTX names it.
    pub kernel: Option<String>,
}

pub struct Work {
    pub id: WorkId,
    pub origin: Origin,
    pub(super) chain: WorkId,
    clock: Clock,
    /// The newest work there was when the host learnt that this had finished.
    learnt_at: AtomicU64,
}

impl Work {
    pub fn is_known_to_host(&self) -> bool {
        self.learnt_at.load(Relaxed) != UNKNOWN
    }

    /// Work counts as being before itself.
    pub fn precedes(&self, other: &Self) -> bool {
        self.learnt_at.load(Relaxed) < other.id || other.newest_in(self.chain) >= self.id
    }

    pub(super) fn newest_in(&self, chain: WorkId) -> WorkId {
        if chain == self.chain {
            return self.id;
        }
        let place = self.clock.binary_search_by_key(&chain, |(chain, _)| *chain);
        place.map_or(0, |place| self.clock[place].1)
    }
}

/// The work of which the host has yet to learn that it is over.
#[derive(Default)]
pub(super) struct Order {
    open: FxHashMap<WorkId, (Arc<Work>, Vec<WorkId>)>,
    /// The newest work of each chain that has open work.
    tails: FxHashMap<WorkId, WorkId>,
    newest: WorkId,
    /// Work up to this may have had other chains beside it.
    forked_until: WorkId,
    /// The host does nothing more until it has learnt that this work is over.
    pub awaited: Option<WorkId>,
}

impl Order {
    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn get(&self, id: WorkId) -> Option<&Arc<Work>> {
        self.open.get(&id).map(|(work, _)| work)
    }

    /// Whether it is ordered with all other work, also with any that is yet to come.
    pub fn is_unrivalled(&self, id: WorkId) -> bool {
        self.tails.len() == 1
            && id > self.forked_until
            && self.awaited.is_some_and(|last| id <= last && self.open.contains_key(&last))
    }

    pub fn add(&mut self, id: WorkId, after: &[WorkId], origin: Origin) {
        let earlier: Vec<_> = after.iter().filter_map(|id| self.get(*id)).collect();
        let is_tail = |(chain, newest): &(WorkId, WorkId)| self.tails.get(chain) == Some(newest);
        let extended = earlier.iter().find(|work| is_tail(&(work.chain, work.id)));
        let (chain, clock) = match extended {
            Some(last) if earlier.iter().all(|work| work.precedes(last)) => {
                (last.chain, last.clock.clone())
            }
            _ => {
                let clock = self.joined(&earlier);
                let free = || clock.iter().copied().find(is_tail).map(|(chain, _)| chain);
                (extended.map(|last| last.chain).or_else(free).unwrap_or(id), clock)
            }
        };
        let after = earlier.iter().map(|work| work.id).collect();
        let work = Work { id, origin, chain, clock, learnt_at: AtomicU64::new(UNKNOWN) };
        self.open.insert(id, (Arc::new(work), after));
        self.tails.insert(chain, id);
        self.newest = id;
    }

    fn joined(&self, works: &[&Arc<Work>]) -> Clock {
        let mut entries = Vec::new();
        for work in works {
            entries.extend(work.clock.iter().filter(|(_, newest)| self.open.contains_key(newest)));
            entries.push((work.chain, work.id));
        }
        entries.sort_by_key(|&(chain, newest)| (chain, std::cmp::Reverse(newest)));
        entries.dedup_by_key(|(chain, _)| *chain);
        entries.into()
    }

    /// The host has learnt of these, and so of all that came before them.
    pub fn close(&mut self, finished: &[WorkId]) {
        self.awaited = None;
        if self.tails.len() > 1 {
            self.forked_until = self.newest;
        }
        let mut waiting = finished.to_vec();
        while let Some(id) = waiting.pop() {
            let Some((work, after)) = self.open.remove(&id) else { continue };
            work.learnt_at.store(self.newest, Relaxed);
            if self.tails.get(&work.chain) == Some(&id) {
                self.tails.remove(&work.chain);
            }
            waiting.extend(after);
        }
    }
}
