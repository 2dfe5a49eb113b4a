//! What can be seen of a program: every access and every ordering edge. Checks are observers.

use crate::memory::MemoryKind;
use cufault_trace::Role;
use std::ops::Range;

/// Names a piece of work in a stream. Later work has higher numbers, and 0 is none.
pub type WorkId = u64;

/// Each method is called after what it tells of, and cannot change it.
#[allow(unused_variables)]
pub trait Observer: Send {
    fn allocated(&mut self, range: Range<u64>, kind: MemoryKind) {}

    fn freed(&mut self, range: Range<u64>) {}

    /// `work` starts only when all of `after` has finished.
    fn submitted(&mut self, work: WorkId, after: &[WorkId]) {}

    /// A call has told the host that this work has finished. Waits that the simulator adds of its
    /// own are not told.
    fn host_waited(&mut self, finished: &[WorkId]) {}

    /// By a fill or cuBLAS, or with `work` 0 by the loading of a module.
    fn range_accessed(&mut self, work: WorkId, kind: AccessKind, range: Range<u64>) {}

    fn copied(&mut self, work: WorkId, to: u64, from: u64, bytes: u64) {
        self.range_accessed(work, AccessKind::Read, from..from + bytes);
        self.range_accessed(work, AccessKind::Write, to..to + bytes);
    }

    /// Blocks are counted through the grid, x first.
    fn block_started(&mut self, block: u64, warps: usize) {}

    /// Of shared or global memory.
    fn warp_accessed(&mut self, warp: WarpAt, access: &WarpAccess) {}

    fn warp_synchronised(&mut self, warp: WarpAt, how: Synchronisation) {}

    /// `arrived` has a mask of lanes for each warp. It is `None` if every live thread took part.
    fn barrier_released(&mut self, block: u64, arrived: Option<&[u32]>) {}

    fn block_finished(&mut self, block: u64) {}
}

/// Some lanes of a warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WarpAt {
    pub block: u64,
    pub warp: usize,
    pub lanes: u32,
    /// All that the warp has, which are fewer than 32 at the end of a block.
    pub all_lanes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    Atomic,
}

impl AccessKind {
    pub fn role(self) -> Role {
        match self {
            Self::Read => Role::Read,
            Self::Write => Role::Write,
            Self::Atomic => Role::Atomic,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic update",
        }
    }

    pub fn past_tense(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "wrote",
            Self::Atomic => "atomically updated",
        }
    }
}

/// The semantics of an access or a fence, as in PTX's memory model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Weak,
    Volatile,
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl Order {
    /// Whether threads may use such an access to talk to each other, or to wait.
    #[inline]
    pub fn is_strong(self) -> bool {
        self != Self::Weak
    }

    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel | Self::SeqCst)
    }
}

/// The threads for which an order holds. A block is its own cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Block,
    Device,
    System,
}

/// What an access is for, beyond its kind and order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Any,
    /// Part of a `cp.async`, which a GPU may delay until the copy is waited for.
    AsyncCopy,
    /// A volatile load whose value goes into a volatile store: it is data, and no flag.
    Data,
    /// An atomic whose result is not used.
    Reduction,
    CompareAndSwap,
    /// A load that the compiler may have added. Observers are not shown it.
    Unasked,
    /// The same, in the lanes where its op's condition does not have this value.
    OnlyWhere(bool),
}

/// Which memory a warp's access is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    Shared,
    Global,
    /// A buffer whose threads cannot race, since the kernel only reads it or only adds to it.
    Uncontended,
}

/// Neighbouring lanes whose addresses go up in equal steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaneRun {
    /// The generic address of the first lane.
    pub address: u64,
    pub step: u32,
    pub first_lane: u8,
    pub lanes: u8,
}

impl LaneRun {
    #[inline(always)]
    pub fn single(lane: usize, address: u64) -> Self {
        Self { address, first_lane: lane as u8, lanes: 1, step: 0 }
    }

    /// Each range of bytes that it reaches, if each lane takes `bytes`.
    #[inline(always)]
    pub fn ranges(self, bytes: u64) -> impl Iterator<Item = Range<u64>> {
        let step = u64::from(self.step);
        let lanes = u64::from(self.lanes);
        let (count, length) =
            if step <= bytes { (1, step * (lanes - 1) + bytes) } else { (lanes, bytes) };
        (0..count).map(move |nth| self.address + nth * step..self.address + nth * step + length)
    }

    /// Each lane with its address.
    #[inline(always)]
    pub fn each(self) -> impl Iterator<Item = (usize, u64)> {
        (0..self.lanes).map(move |nth| {
            (
                usize::from(self.first_lane + nth),
                self.address + u64::from(nth) * u64::from(self.step),
            )
        })
    }
}

/// One access by each of some lanes. A vector is one access.
#[derive(Clone, Copy)]
pub struct WarpAccess<'a> {
    pub kind: AccessKind,
    pub region: Region,
    pub runs: &'a [LaneRun],
    pub bytes: u64,
    pub order: Order,
    pub scope: Scope,
    pub purpose: Purpose,
    /// An op at the user's own source line. Ops of one line share it.
    pub site: u32,
    /// For a store, by lane: equal values give equal digests.
    pub digests: &'a [u16; 32],
    /// For an atomic, the lanes that left memory other than they found it.
    pub changed: u32,
}

/// What orders a warp's accesses, short of a block's barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Synchronisation {
    Fence(Order, Scope),
    /// The lanes have met, at `__syncwarp()`, a shuffle or a vote. So have any in the mask that
    /// have exited.
    Warp,
    /// Closes a group of asynchronous copies. Bulk copies have groups of their own.
    CommitCopies {
        is_bulk: bool,
    },
    /// Waits for all but the newest `pending` groups.
    AwaitCopies {
        is_bulk: bool,
        pending: u32,
    },
}
