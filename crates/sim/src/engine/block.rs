//! A block: its warps and its shared memory, and one round of their turns.

use super::barrier::BarrierState;
use super::diagnosis::ThreadAt;
use super::execute::Executor;
use super::state::{Device, GridState, Said};
use super::tracker::Taint;
use super::turn::Activity;
use super::warp::{Path, State, Warp};
use super::{Abort, Run, volume};
use crate::checks::uninitialised::{WORD, Written};
use crate::findings::{Text, text};
use crate::ir::{Location, Program, RESERVED_SHARED};
use crate::memory::{SHARED_WINDOW, Span};
use crate::numeric::{LANES, with_isa};
use crate::status::LAUNCH_TIMEOUT;
use cufault_trace::{Check, Kind, Role};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// How far past its last shared array a block can reach without a fault. A GPU was seen to allow
/// some; this much is a guess.
const SHARED_SLACK: u64 = 1024;

/// What the warps of a block share.
pub(super) struct BlockState {
    /// Counted through the grid, x first.
    pub number: u64,
    pub index: [u32; 3],
    /// All that the block may touch without a fault.
    pub allotted: Span,
    /// The part of it that the kernel asked for.
    pub shared: Span,
    pub barriers: Vec<BarrierState>,
    written: Option<Written>,
    is_all_written: bool,
    /// The unknown values that were stored in shared memory, by word.
    pub carried: FxHashMap<u64, Taint>,
}

impl BlockState {
    /// Which words of shared memory are written, unless all are, or that is not checked.
    #[inline(always)]
    pub fn incomplete_shared(&self) -> Option<&Written> {
        self.written.as_ref().filter(|_| !self.is_all_written)
    }

    /// An unknown value has been stored in a word of shared memory.
    pub fn carry(&mut self, word: Range<u64>, taint: Taint) {
        if let Some(written) = &self.written {
            self.carried.insert(word.start / WORD, taint);
            self.is_all_written = false;
            written.unmark(word);
        }
    }
}

pub(super) struct Block {
    program: Arc<Program>,
    state: BlockState,
    warps: Vec<Warp>,
    /// The time that it has had itself, since a block of its grid last finished.
    pub age_ns: u64,
}

/// The place of the `number`th point in a box of these sizes.
pub(super) fn coordinates(number: u64, [x, y, _]: [u32; 3]) -> [u32; 3] {
    let x = u64::from(x);
    let y = u64::from(y);
    [number % x, number / x % y, number / x / y].map(|it| it as u32)
}

impl Block {
    /// It takes over the room of `warps`, which an earlier launch may have left.
    pub fn new(grid: &GridState, mut warps: Vec<Warp>) -> Self {
        let launch = &grid.launch;
        let reserved = u64::from(RESERVED_SHARED);
        let bytes = launch.shared_bytes();
        let room = reserved + if bytes == 0 { 0 } else { bytes + SHARED_SLACK };
        let allotted = Span::holding(SHARED_WINDOW, vec![0; room as usize]);
        let shared = allotted.part(SHARED_WINDOW + reserved, bytes).unwrap_or_default();
        let mut rooms: Vec<_> = warps.drain(..).map(|warp| warp.registers).collect();
        let numbers = 0..volume(launch.block).div_ceil(LANES as u64) as usize;
        warps.extend(numbers.map(|it| Warp::new(launch, it, rooms.pop().unwrap_or_default())));
        let tracks = bytes > 0 && grid.checks.contains(Check::Uninitialised);
        Self {
            program: launch.program.clone(),
            state: BlockState {
                number: 0,
                index: [0; 3],
                written: tracks.then(|| Written::new(shared.range())),
                is_all_written: false,
                carried: FxHashMap::default(),
                allotted,
                shared,
                barriers: Vec::new(),
            },
            warps,
            age_ns: 0,
        }
    }

    /// Nothing of the last block is left, since which one that was hangs on the host's threads.
    pub fn start(&mut self, number: u64, grid: &mut GridState, device: &mut Device) {
        let state = &mut self.state;
        state.number = number;
        state.index = coordinates(number, grid.launch.grid);
        state.barriers.clear();
        if state.shared.bytes() > 0 || self.program.uses_reserved_shared {
            state.allotted.set_all(state.allotted.range(), 0);
            grid.scheduler.junk().inspect(|junk| state.shared.scramble(*junk));
        }
        state.written.iter().for_each(Written::reset);
        state.is_all_written = false;
        state.carried.clear();
        self.age_ns = 0;
        self.warps.iter_mut().for_each(Warp::start);
        grid.tell(device, |observer| observer.block_started(number, self.warps.len()));
    }

    pub fn into_warps(self) -> Vec<Warp> {
        self.warps
    }

    pub fn is_finished(&self) -> bool {
        self.warps.iter().all(|warp| warp.live == 0)
    }

    /// Gives each warp a turn, then opens the barriers that are complete.
    pub fn round(&mut self, grid: &mut GridState, device: &mut Device) -> Run<Activity> {
        let started_ns = grid.clock_ns;
        let mut activity = Activity::default();
        let first_warp = grid.scheduler.first_warp(self.warps.len());
        let (later, sooner) = self.warps.split_at_mut(first_warp);
        let mut live = sooner.iter_mut().chain(later).filter(|warp| warp.live != 0);
        if let Some(first) = live.next() {
            let mut executor =
                Executor::new(&self.program, grid, device, &mut self.state, first, &mut activity);
            with_isa!(|isa| executor.take_turns(isa, live))?;
        }
        self.age_ns += grid.clock_ns - started_ns;

        while let Some(index) =
            self.state.barriers.iter().position(|it| it.is_complete(&self.warps))
        {
            let barrier = self.state.barriers.remove(index);
            if grid.is_observed || grid.checks.contains(Check::EarlyExit) {
                self.observe_barrier(&barrier, grid, device);
            }
            barrier.release(&self.program, &mut self.warps);
            activity.moved = true;
        }
        if self.is_finished() {
            grid.tell(device, |observer| observer.block_finished(self.state.number));
        } else if !self.paths().any(|(_, path)| path.state == State::Ready) {
            return Err(self.deadlock(grid));
        }
        Ok(activity)
    }

    fn observe_barrier(
        &mut self,
        barrier: &BarrierState,
        grid: &mut GridState,
        device: &mut Device,
    ) {
        let state = &mut self.state;
        let arrived =
            (!barrier.holds_all(&self.warps)).then(|| &barrier.arrived[..self.warps.len()]);
        grid.tell(device, |observer| observer.barrier_released(state.number, arrived));
        state.is_all_written = state.incomplete_shared().is_none_or(Written::is_complete);
        if grid.checks.contains(Check::EarlyExit) && barrier.is_for_whole_block() {
            self.look_for_early_exit(barrier, grid);
        }
    }

    fn look_for_early_exit(&mut self, barrier: &BarrierState, grid: &mut GridState) {
        for warp in &mut self.warps {
            let gone = std::mem::replace(&mut warp.past_barrier, warp.live) & !warp.live;
            if gone != 0 && grid.noted.insert((barrier.site, Some(Check::EarlyExit))) {
                let thread = warp.number * LANES + gone.trailing_zeros() as usize;
                let at =
                    grid.thread_at_site(self.state.number, thread, barrier.site, Role::Barrier);
                let notes = [
                    "that thread passed an earlier barrier, and then ended while others went on to this one",
                    "it counts as having arrived, so this is legal, but often not meant",
                ];
                let what = "a barrier that a thread has left behind";
                let (topic, draft) =
                    at.silent_finding(Some(Check::EarlyExit), what, notes.map(Text::from));
                grid.said.push(Said::Finding { topic, draft });
            }
        }
    }

    fn paths(&self) -> impl Iterator<Item = (&Warp, &Path)> {
        self.warps.iter().flat_map(|warp| warp.paths.iter().map(move |path| (warp, path)))
    }

    fn thread_at<'a>(&'a self, grid: &'a GridState, warp: &Warp, path: &'a Path) -> ThreadAt<'a> {
        grid.thread_on_path(self.state.number, warp.number * LANES + path.first_lane(), path)
    }

    /// A thread that is running, if there is one, or else one that waits.
    fn busiest_thread<'a>(&'a self, grid: &'a GridState) -> ThreadAt<'a> {
        match self.paths().min_by_key(|(_, path)| path.state != State::Ready) {
            Some((warp, path)) => self.thread_at(grid, warp, path),
            None => self.thread_at(grid, &self.warps[0], const { &Path::EMPTY }),
        }
    }

    /// `unstarted` is how many blocks of its grid have yet to start.
    pub fn timed_out(
        &self,
        grid: &GridState,
        activity: Activity,
        limit_ns: u64,
        unstarted: u64,
    ) -> Box<Abort> {
        let seconds = limit_ns as f64 / 1e9;
        let (what, why) =
            match (activity.moved || activity.waits_for_clock, activity.waits_for_memory) {
                (true, _) => (
                    format!("still running after {seconds} s of simulated time"),
                    "if it is only slow, give it longer with CUFAULT_SIM_WATCHDOG=SECONDS",
                ),
                (false, true) => {
                    ("an endless wait".into(), "the loop reads memory that nothing changes")
                }
                (false, false) => {
                    ("an endless loop".into(), "nothing changes from one pass to the next")
                }
            };
        let starved = (activity.waits_for_memory && unstarted > 0).then(|| {
            format!("{unstarted} blocks cannot start until one of the running blocks has finished")
        });
        let on_hardware = "a GPU with a watchdog gives 702; one without would keep running";
        let notes = starved.into_iter().chain([why.into(), on_hardware.into()]).map(Text::from);
        let finding = self.busiest_thread(grid).finding(Kind::Endless, &what, notes);
        Box::new(Abort { code: LAUNCH_TIMEOUT, finding })
    }

    fn deadlock(&self, grid: &GridState) -> Box<Abort> {
        const MAX_GROUPS_SHOWN: usize = 8;
        let mut groups: Vec<(State, &Location, u32)> = Vec::new();
        for (warp, path) in self.paths() {
            let location = self.thread_at(grid, warp, path).location();
            let same = groups
                .iter_mut()
                .find(|(state, at, _)| *state == path.state && at.is_same_line(location));
            match same {
                Some((.., threads)) => *threads += path.mask.count_ones(),
                None => groups.push((path.state, location, path.mask.count_ones())),
            }
        }
        let describe = |(state, location, threads): (State, &Location, u32)| {
            let what = match state {
                State::AtBarrier(number) => format!("barrier {number}"),
                State::InCollective(mask) => format!("the lanes in the mask {mask:#010x}"),
                State::Ready => return None,
            };
            Some(text![
                format!("{threads} threads wait for {what} at "),
                location.text(Role::Barrier)
            ])
        };
        let waits = groups.into_iter().filter_map(describe).take(MAX_GROUPS_SHOWN);
        let notes = waits.chain(["a GPU may hang here, or go on with undefined results".into()]);
        let what = "a barrier that can never complete";
        let finding = self.busiest_thread(grid).finding(Kind::Endless, what, notes);
        Box::new(Abort { code: LAUNCH_TIMEOUT, finding })
    }
}
