//! What a host thread keeps while it runs blocks of one launch.

use super::{Abort, ContextResources, Launch};
use crate::checks::Observers;
use crate::checks::race::{Race, Races};
use crate::checks::stream_race::Footprint;
use crate::checks::uninitialised::{Written, WrittenBuffers};
use crate::findings::{Call, Draft};
use crate::ir::{Access, Pointers};
use crate::memory::{Allocation, Memory, PARAM_WINDOW, Span};
use crate::numeric::{Computation, LANES};
use crate::observer::{LaneRun, Observer, Region};
use crate::scheduler::Scheduler;
use cufault_trace::{Check, Checks};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// Ops share the slots below this one, which is for memory that is mapped and not allocated.
pub(super) const MAPPING_SLOT: usize = 64;

#[inline(always)]
pub(super) fn cache_slot(access: &Access) -> usize {
    slot_of(access.number)
}

/// For the access with this number.
#[inline(always)]
pub(super) fn slot_of(number: u8) -> usize {
    usize::from(number) % MAPPING_SLOT
}

/// An allocation, as a launch uses it.
#[derive(Clone, Default)]
pub(super) struct Buffer {
    pub span: Span,
    /// The kernel's threads cannot race on it.
    pub is_uncontended: bool,
    /// `None` if all of it is written, or that is not known.
    pub written: Option<Arc<Written>>,
}

impl Buffer {
    #[inline(always)]
    pub fn region(&self) -> Region {
        if self.is_uncontended { Region::Uncontended } else { Region::Global }
    }
}

/// What blocks have to tell, in the order in which they ran.
pub(super) enum Said {
    Printed(Vec<u8>),
    Assertion(String),
    Finding {
        topic: String,
        draft: Draft,
    },
    /// About the value that this site loaded. A race there would explain it.
    Unwritten {
        site: u32,
        topic: String,
        draft: Draft,
    },
    Race(Race),
}

/// One lane's atomic whose result is not used, put off so that blocks make theirs in order.
pub(super) struct Reduction {
    pub address: u64,
    pub operand: u64,
}

/// The lanes of one such op, all in one allocation.
pub(super) struct Reductions {
    pub computation: Computation,
    pub bytes: u64,
    pub count: usize,
}

#[derive(Default)]
pub(super) struct Postponed {
    pub ops: Vec<Reductions>,
    pub lanes: Vec<Reduction>,
}

pub(super) struct GridState {
    pub launch: Launch,
    pub launched_by: Call,
    /// The allocation that an op reached last, by `cache_slot`.
    pub cache: [Buffer; MAPPING_SLOT + 1],
    pub clock_ns: u64,
    pub scheduler: Scheduler,
    pub said: Vec<Said>,
    /// The ops on which a check has given a note.
    pub noted: FxHashSet<(u32, Option<Check>)>,
    /// The threads that fail an assertion stop, and the others go on for a while.
    pub failed_assertion: Option<Box<Abort>>,
    /// There is one only where other threads run blocks too.
    pub postponed: Option<Postponed>,

    pub checks: Checks,
    /// Some check or observer wants to see each access.
    pub is_observed: bool,
    pub races: Option<Box<Races>>,
    pub footprint: Option<Footprint>,
    /// Room for the access in hand.
    pub runs: [LaneRun; LANES],
    pub digests: [u16; LANES],
}

impl GridState {
    pub fn new(
        launch: Launch,
        launched_by: Call,
        checks: Checks,
        footprint: Option<Footprint>,
    ) -> Self {
        let has = |check| checks.contains(check);
        Self {
            launch,
            launched_by,
            cache: std::array::from_fn(|_| Buffer::default()),
            clock_ns: 0,
            scheduler: Scheduler::default(),
            said: Vec::new(),
            noted: FxHashSet::default(),
            failed_assertion: None,
            postponed: None,
            checks,
            is_observed: footprint.is_some()
                || has(Check::Race)
                || has(Check::Uninitialised)
                || has(Check::Barrier),
            races: None,
            footprint,
            runs: [LaneRun::default(); LANES],
            digests: [0; LANES],
        }
    }

    pub fn forget_allocations(&mut self) {
        self.cache.fill(Buffer::default());
    }

    /// Tells of anything but an access.
    #[inline(always)]
    pub fn tell(&mut self, device: &mut Device, mut event: impl FnMut(&mut dyn Observer)) {
        if let Some(races) = &mut self.races {
            event(&mut **races);
        }
        if let Some(footprint) = &mut self.footprint {
            event(footprint);
        }
        device.other_observers().iter_mut().for_each(|observer| event(&mut **observer));
    }

    /// All that its blocks have had to tell since it was last asked.
    pub fn take_said(&mut self) -> impl Iterator<Item = Said> {
        let races = self.races.as_mut().map(|races| races.found.take()).unwrap_or_default();
        self.said.drain(..).chain(races.into_iter().map(Said::Race))
    }
}

impl Launch {
    /// The allocations that the parameter at `offset` may be a pointer to. A pointer to the end of
    /// one buffer may be the start of the next.
    pub(super) fn pointees<'m>(
        &self,
        offset: u64,
        memory: &'m Memory,
    ) -> impl Iterator<Item = &'m Allocation> + use<'m> {
        let pointer = self.params.read(PARAM_WINDOW + offset, 8);
        [pointer, pointer.wrapping_sub(1)].into_iter().filter_map(|it| memory.allocation_at(it))
    }

    /// Whether the outcome is the same in whatever order its blocks run, if they do not race and
    /// their reductions are made in order.
    pub(super) fn has_independent_blocks(&self, memory: &Memory) -> bool {
        let effects = &self.kernel().effects;
        let others = effects.reads.with(effects.writes);
        let mut reduced =
            effects.reductions.params().filter_map(|offset| self.pointees(offset, memory).next());
        let may_share_variable = others.has_variable() || others.may_be_anything();
        !(effects.is_order_dependent
            || effects.reductions.may_be_anything()
            || (effects.reductions.has_variable() && may_share_variable)
            || reduced.any(|allocation| self.may_reach(others, allocation, memory)))
    }

    /// Whether an address that is computed from one of `pointers` may be meant for `allocation`.
    pub(super) fn may_reach(
        &self,
        pointers: Pointers,
        allocation: &Allocation,
        memory: &Memory,
    ) -> bool {
        let touches = |offset| {
            self.pointees(offset, memory).next().is_some_and(|it| std::ptr::eq(it, allocation))
        };
        pointers.may_be_anything()
            || (pointers.has_variable() && allocation.is_variable())
            || pointers.params().any(touches)
    }
}

/// What a block can reach beyond its launch.
pub(super) enum Device<'a> {
    Exclusive {
        memory: &'a mut Memory,
        resources: &'a mut ContextResources,
        observers: &'a mut Observers,
    },
    /// Other threads run blocks too.
    Shared {
        memory: &'a Memory,
        resources: &'a ContextResources,
        written: Option<&'a WrittenBuffers>,
    },
}

impl Device<'_> {
    pub fn exclusive(&mut self) -> (&mut Memory, &mut ContextResources, &mut Observers) {
        match self {
            Self::Exclusive { memory, resources, observers } => (memory, resources, observers),
            Self::Shared { .. } => unreachable!("a kernel that uses the heap runs on one thread"),
        }
    }

    pub fn memory(&self) -> &Memory {
        match self {
            Self::Exclusive { memory, .. } => memory,
            Self::Shared { memory, .. } => memory,
        }
    }

    pub fn resources(&self) -> &ContextResources {
        match self {
            Self::Exclusive { resources, .. } => resources,
            Self::Shared { resources, .. } => resources,
        }
    }

    pub fn written(&self) -> Option<&WrittenBuffers> {
        match self {
            Self::Exclusive { observers, .. } => observers.written.as_ref(),
            Self::Shared { written, .. } => *written,
        }
    }

    /// Those that the simulator's host has added.
    #[inline(always)]
    pub fn other_observers(&mut self) -> &mut [Box<dyn Observer>] {
        match self {
            Self::Exclusive { observers, .. } => &mut observers.others,
            Self::Shared { .. } => &mut [],
        }
    }
}
