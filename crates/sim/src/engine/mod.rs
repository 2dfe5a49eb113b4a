//! Runs a launch: its blocks in turn, each a warp at a time, each warp over all 32 lanes.
//!
//! Time is virtual, so the same launch always takes the same course.

mod access;
mod ahead;
mod arrays;
mod atomics;
mod barrier;
mod block;
mod builtins;
mod c_format;
mod calls;
mod collective;
mod crew;
mod diagnosis;
mod execute;
mod fast_path;
mod grid;
mod lanes;
mod locals;
mod observed;
mod outliers;
mod output;
mod printf;
mod spin;
mod state;
mod stories;
mod tracker;
mod tracking;
mod turn;
mod warp;
mod wide;
mod wide_tracking;

pub use crew::Crew;
pub use grid::{Grid, Progress, Stall};
pub use output::Output;

use super::ir::{Kernel, Program, RESERVED_SHARED};
use super::memory::{Memory, MemoryKind, Pool, Span};
use crate::checks::Observers;
use crate::findings::{Draft, Outbox};
use std::sync::Arc;

pub const MULTIPROCESSORS: u64 = 16;
/// What one multiprocessor has.
pub const REGISTERS: u64 = 65536;
pub const RESIDENT_THREADS: u64 = 2048;
pub const RESIDENT_BLOCKS: u64 = 32;
pub const SHARED_BYTES: u64 = 228 << 10;

/// The virtual time that one op of one warp takes.
const STEP_NS: u64 = 10;
/// How long a grid runs before other streams get their turn.
const SLICE_NS: u64 = 250_000 * STEP_NS;

#[derive(Clone)]
pub struct Launch {
    pub program: Arc<Program>,
    pub kernel: usize,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: u32,
    pub params: Span,
    /// The address of a cooperative launch's barrier, or 0.
    pub workspace: u64,
}

impl Launch {
    pub fn kernel(&self) -> &Kernel {
        &self.program.kernels[self.kernel]
    }

    fn shared_bytes(&self) -> u64 {
        u64::from(self.kernel().shared_bytes) + u64::from(self.dynamic_shared)
    }
}

/// A size of a grid or a block, which saturates.
pub fn volume(sizes: [u32; 3]) -> u64 {
    sizes.into_iter().fold(1, |total, size| total.saturating_mul(size.into()))
}

/// How many blocks of a kernel fit on one multiprocessor at once.
pub fn occupancy(kernel: &Kernel, threads: u64, dynamic_shared: u64) -> u64 {
    let threads = threads.max(1).next_multiple_of(32);
    let registers = u64::from(kernel.registers).max(1).next_multiple_of(8) * threads;
    let shared = dynamic_shared.saturating_add((RESERVED_SHARED + kernel.shared_bytes).into());
    (RESIDENT_THREADS / threads)
        .min(REGISTERS / registers)
        .min(SHARED_BYTES / shared)
        .min(RESIDENT_BLOCKS)
}

/// The part of a context that its kernels feel.
pub struct ContextResources {
    /// Where `malloc` in a kernel takes memory from.
    pub heap: Pool,
    pub heap_used: u64,
    pub heap_limit: u64,
    pub stack_limit: u64,
    pub printf_limit: u64,
    /// A kernel has used the buffer, so its size is fixed.
    pub has_printed: bool,
    /// A bit for each other device whose memory may be reached.
    pub peers: u64,
    /// The same, for devices that have let this one into a memory pool.
    pub granted_peers: u64,
    /// A kernel is stopped once one block has run for this long with no block finishing.
    pub watchdog_ns: u64,
    pub textures: crate::texture::Textures,
    /// Those of the last launch. Freeing their aligned rows each time would fragment glibc's heap.
    spare_warps: Vec<warp::Warp>,
}

impl ContextResources {
    pub fn new(device: usize, context: u64, watchdog_ns: u64) -> Self {
        Self {
            heap: Pool { kind: MemoryKind::Heap, device, context },
            heap_used: 0,
            spare_warps: Vec::new(),
            heap_limit: 8 << 20,
            stack_limit: 1024,
            printf_limit: 8448 << 10,
            has_printed: false,
            peers: 0,
            granted_peers: 0,
            watchdog_ns,
            textures: Default::default(),
        }
    }

    pub fn has_peer(&self, device: usize) -> bool {
        self.peers & (1 << device) != 0
    }

    pub fn reaches(&self, pool: Pool) -> bool {
        let is_own = pool.device == self.heap.device || self.has_peer(pool.device);
        is_own || self.granted_peers & (1 << pool.device) != 0 || !pool.kind.is_on_device()
    }
}

/// All that a kernel can change or see, beyond itself.
pub struct World<'a> {
    pub memory: &'a mut Memory,
    pub resources: &'a mut ContextResources,
    pub output: &'a mut Output,
    pub clock_ns: &'a mut u64,
    pub crew: &'a mut Crew,
    pub observers: &'a mut Observers,
    pub outbox: &'a mut Outbox,
}

/// Why a kernel stopped early.
pub struct Abort {
    pub code: i32,
    pub finding: Draft,
}

pub type Run<T = ()> = Result<T, Box<Abort>>;

#[cfg(test)]
mod tests;
