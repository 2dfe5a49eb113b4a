//! Runs the blocks of a launch on several host threads, with the outcome of running them in order.
//!
//! Workers take *chunks* of blocks. What a chunk has to tell, its accesses to global memory and
//! its reductions are put aside in *parts*, which are merged in the order of the blocks. The merged
//! outcome lies on a timeline, which the grid's slices then pass along. Neither chunks nor parts
//! depend on how many workers there are.

use super::block::Block;
use super::crew::Crew;
use super::state::{Device, GridState, Postponed, Said};
use super::{Abort, ContextResources, SLICE_NS, volume};
use crate::checks::race::{Journal, Races};
use crate::checks::stream_race::Footprint;
use crate::checks::uninitialised::WrittenBuffers;
use crate::memory::{Memory, Span};
use crate::numeric::LANES;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A chunk has about this many warps, but a grid has at least so many chunks if it can.
const CHUNK_WARPS: u64 = 256;
const MIN_CHUNKS: u64 = 64;
/// A part is handed in once it is this large, or has lasted a slice.
const PART_BYTES: usize = 64 << 10;
/// With this much waiting for earlier chunks, only the earliest goes on.
const MAX_WAITING_BYTES: usize = 16 << 20;
/// For each worker, they run this far beyond the slice that is asked for.
const LOOK_AHEAD_NS: u64 = 8 * SLICE_NS;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
struct Part {
    ns: u64,
    /// Each with its time in the part.
    said: Vec<(u64, Said)>,
    journal: Journal,
    postponed: Postponed,
    finished_blocks: u64,
    failed_assertion: Option<Box<Abort>>,
    abort: Option<Box<Abort>>,
    is_last: bool,
}

impl Part {
    fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.journal.bytes()
            + size_of_val(&*self.postponed.lanes)
            + size_of_val(&*self.said)
    }
}

/// The outcome of the blocks so far, in their order.
#[derive(Default)]
pub(super) struct Merged {
    pub races: Option<Box<Races>>,
    pub ns: u64,
    pub timeline: VecDeque<(u64, Said)>,
    pub finished_blocks: u64,
    pub failed_assertion: Option<Box<Abort>>,
    pub abort: Option<Box<Abort>>,
}

/// What the workers share.
struct Board {
    first_block: u64,
    end_block: u64,
    chunk_blocks: u64,
    /// How many blocks still run after one whose assertion has failed.
    max_resident: u64,
    next_chunk: AtomicU64,
    /// The earliest chunk that is not wholly merged, and the first that is not to be.
    head: AtomicU64,
    end: AtomicU64,
    goal_ns: u64,
    is_stopped: AtomicBool,
    waiting: Mutex<BTreeMap<u64, VecDeque<Part>>>,
    waiting_bytes: AtomicUsize,
    /// Merged parts, whose room can be used again.
    emptied: Mutex<Vec<Part>>,
    merged: Mutex<Merged>,
}

impl Board {
    fn is_over(&self) -> bool {
        self.head.load(SeqCst) >= self.end.load(SeqCst)
    }

    fn hand_in(&self, chunk: u64, part: Part, memory: &Memory) {
        self.waiting_bytes.fetch_add(part.bytes(), SeqCst);
        lock(&self.waiting).entry(chunk).or_default().push_back(part);
        if let Ok(mut merged) = self.merged.try_lock() {
            self.merge(&mut merged, memory);
        }
    }

    fn merge(&self, merged: &mut Merged, memory: &Memory) {
        while let Some(mut part) = self.next_part() {
            self.waiting_bytes.fetch_sub(part.bytes(), SeqCst);
            let start = merged.ns;
            merged.ns += part.ns;
            merged.timeline.extend(part.said.drain(..).map(|(at, said)| (start + at, said)));
            if let Some(races) = &mut merged.races {
                races.replay(&part.journal);
                merged
                    .timeline
                    .extend(races.found.take().into_iter().map(|it| (merged.ns, Said::Race(it))));
            }
            apply(&part.postponed, memory);
            merged.finished_blocks += part.finished_blocks;

            let head = self.head.load(SeqCst);
            if part.failed_assertion.is_some() && merged.failed_assertion.is_none() {
                merged.failed_assertion = part.failed_assertion;
                self.end
                    .fetch_min(head + 1 + self.max_resident.div_ceil(self.chunk_blocks), SeqCst);
            }
            if part.abort.is_some() {
                merged.abort = part.abort;
                self.end.store(head, SeqCst);
            }
            self.head.fetch_add(part.is_last.into(), SeqCst);
            let Part { mut journal, mut postponed, .. } = part;
            journal.clear();
            postponed.ops.clear();
            postponed.lanes.clear();
            lock(&self.emptied).push(Part { journal, postponed, ..Part::default() });
        }
        if self.is_over() || merged.ns >= self.goal_ns {
            self.is_stopped.store(true, SeqCst);
        }
    }

    fn next_part(&self) -> Option<Part> {
        let mut waiting = lock(&self.waiting);
        let mut parts = waiting
            .first_entry()
            .filter(|it| *it.key() == self.head.load(SeqCst) && !self.is_over())?;
        let part = parts.get_mut().pop_front();
        if parts.get().is_empty() {
            parts.remove();
        }
        part
    }
}

fn apply(postponed: &Postponed, memory: &Memory) {
    let mut lanes = postponed.lanes.iter();
    let mut span = &Span::default();
    for op in &postponed.ops {
        for lane in lanes.by_ref().take(op.count) {
            if !span.covers(lane.address, op.bytes) {
                let Some(mapping) = memory.mapping_at(lane.address) else { continue };
                span = &mapping.span;
            }
            span.update(lane.address, op.bytes, |old| {
                super::atomics::combine(op.computation, old, lane.operand, 0)
            });
        }
    }
}

struct Worker {
    state: GridState,
    block: Block,
    /// Its chunk, and the blocks of that which have not finished.
    task: Option<(u64, std::ops::Range<u64>)>,
    part: Part,
}

impl Worker {
    fn new(of: &GridState) -> Self {
        let footprint = of.footprint.as_ref().map(Footprint::sibling);
        let mut state =
            GridState::new(of.launch.clone(), of.launched_by.clone(), of.checks, footprint);
        state.postponed = Some(Postponed::default());
        if of.checks.contains(cufault_trace::Check::Race) {
            let races = state.races.insert(Races::new(volume(of.launch.grid), None));
            races.journal = Some(Journal::default());
        }
        Self { block: Block::new(&state, Vec::new()), state, task: None, part: Part::default() }
    }

    fn work(&mut self, board: &Board, device: &mut Device) {
        while !board.is_stopped.load(SeqCst) {
            let chunk = self
                .task
                .as_ref()
                .map_or_else(|| board.next_chunk.load(SeqCst), |(chunk, _)| *chunk);
            let is_head = chunk == board.head.load(SeqCst);
            let is_too_far_ahead = !is_head && board.waiting_bytes.load(SeqCst) > MAX_WAITING_BYTES;
            if is_too_far_ahead {
                return;
            }
            let can_go_on = match self.task {
                None => self.take_chunk(board),
                Some(_) => chunk < board.end.load(SeqCst) && self.round(board, device, is_head),
            };
            if !can_go_on {
                return;
            }
        }
    }

    fn take_chunk(&mut self, board: &Board) -> bool {
        let next = |chunk| (chunk < board.end.load(SeqCst)).then_some(chunk + 1);
        let Ok(chunk) = board.next_chunk.fetch_update(SeqCst, SeqCst, next) else { return false };
        let first = board.first_block + chunk * board.chunk_blocks;
        self.task = Some((chunk, first..board.end_block.min(first + board.chunk_blocks)));
        true
    }

    /// Returns whether it can go on.
    fn round(&mut self, board: &Board, device: &mut Device, is_head: bool) -> bool {
        let Self { state, block, task: Some((chunk, blocks)), part } = self else { return false };
        if block.is_finished() {
            block.start(blocks.start, state, device);
        }
        let watchdog_ns = device.resources().watchdog_ns;
        let mut can_go_on = true;
        match block.round(state, device) {
            Err(abort) => part.abort = Some(abort),
            // Only an earlier block can still end the wait.
            Ok(activity) if !activity.moved && !is_head => can_go_on = false,
            Ok(activity) if !activity.moved || block.age_ns > watchdog_ns => {
                part.abort = Some(block.timed_out(state, activity, watchdog_ns, 0))
            }
            Ok(_) => {}
        }
        part.ns += std::mem::take(&mut state.clock_ns);
        part.said.extend(state.take_said().map(|said| (part.ns, said)));
        if block.is_finished() {
            blocks.start += 1;
            part.finished_blocks += 1;
        }
        part.is_last = blocks.is_empty();

        let journal = state.races.as_mut().and_then(|races| races.journal.as_mut());
        let postponed = state.postponed.get_or_insert_default();
        let bytes = journal.as_ref().map_or(0, |it| it.bytes()) + size_of_val(&*postponed.lanes);
        if part.is_last || part.abort.is_some() || part.ns >= SLICE_NS || bytes >= PART_BYTES {
            can_go_on &= part.abort.is_none();
            let mut full = std::mem::replace(part, lock(&board.emptied).pop().unwrap_or_default());
            journal.into_iter().for_each(|journal| std::mem::swap(journal, &mut full.journal));
            std::mem::swap(postponed, &mut full.postponed);
            full.failed_assertion = state.failed_assertion.take();
            let chunk = *chunk;
            if full.abort.is_some() {
                // No later chunk matters, and this block cannot go on.
                board.end.fetch_min(chunk + 1, SeqCst);
            }
            if full.abort.is_some() {
                self.task = Some((u64::MAX, 0..0));
            } else if full.is_last {
                self.task = None;
            }
            board.hand_in(chunk, full, device.memory());
        }
        can_go_on
    }
}

pub(super) struct Ahead {
    board: Board,
    workers: Vec<Box<Worker>>,
    /// How far along the timeline the slices have come.
    pub shown_ns: u64,
}

impl Ahead {
    /// For the blocks from `first_block` on.
    pub fn new(state: &mut GridState, first_block: u64, max_resident: u64) -> Self {
        let end_block = volume(state.launch.grid);
        let blocks = end_block - first_block;
        let warps = volume(state.launch.block).div_ceil(LANES as u64);
        let chunk_blocks = (blocks / MIN_CHUNKS).clamp(1, CHUNK_WARPS / warps);
        let board = Board {
            first_block,
            end_block,
            chunk_blocks,
            max_resident,
            next_chunk: AtomicU64::new(0),
            head: AtomicU64::new(0),
            end: AtomicU64::new(blocks.div_ceil(chunk_blocks)),
            goal_ns: 0,
            is_stopped: AtomicBool::new(false),
            waiting: Mutex::default(),
            waiting_bytes: AtomicUsize::new(0),
            emptied: Mutex::default(),
            merged: Mutex::new(Merged { races: state.races.take(), ..Merged::default() }),
        };
        Self { board, workers: Vec::new(), shown_ns: 0 }
    }

    pub fn merged(&mut self) -> &mut Merged {
        self.board.merged.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the timeline is complete.
    pub fn is_over(&self) -> bool {
        self.board.is_over()
    }

    pub fn states(&mut self) -> impl Iterator<Item = &mut GridState> {
        self.workers.iter_mut().map(|worker| &mut worker.state)
    }

    /// Runs blocks until the timeline reaches past `ns`, or is complete.
    pub fn run_past(
        &mut self,
        ns: u64,
        of: &GridState,
        crew: &mut Crew,
        (memory, resources, written): (&Memory, &ContextResources, Option<&WrittenBuffers>),
    ) {
        while self.merged().ns <= ns && !self.is_over() {
            let pool = crew.pool();
            let helpers = pool.map_or(0, |pool| pool.current_num_threads());
            let wanted =
                (1 + helpers).min(self.board.end.load(SeqCst) as usize).max(self.workers.len());
            self.workers.resize_with(wanted, || Box::new(Worker::new(of)));
            // This thread starts at once, so it takes the chunk that the others wait for.
            self.workers
                .sort_by_key(|worker| worker.task.as_ref().map_or(u64::MAX, |(chunk, _)| *chunk));
            self.board.goal_ns = ns + 1 + helpers as u64 * LOOK_AHEAD_NS;
            self.board.is_stopped.store(false, SeqCst);

            let board = &self.board;
            let work = |worker: &mut Worker| {
                worker.work(board, &mut Device::Shared { memory, resources, written })
            };
            match (pool, &mut self.workers[..]) {
                (Some(pool), [first, others @ ..]) => pool.in_place_scope(|scope| {
                    others.iter_mut().for_each(|worker| scope.spawn(|_| work(worker)));
                    work(first);
                }),
                (_, workers) => workers.iter_mut().for_each(|worker| work(worker)),
            }
            board.merge(&mut lock(&board.merged), memory);
        }
    }
}
