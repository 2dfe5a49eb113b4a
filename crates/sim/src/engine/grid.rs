//! Runs the blocks of a launch. One runs to its end before the next starts, unless it waits
//! for memory to change: then more are let in, as many as a GPU would hold.
//! Where the first blocks show that none waits, and the code that none can, `ahead` runs the rest.

use super::ahead::Ahead;
use super::block::Block;
use super::state::{Device, GridState, Said};
use super::stories::Held;
use super::turn::Activity;
use super::{Launch, MULTIPROCESSORS, Run, SLICE_NS, World, occupancy, volume};
use crate::checks::race::Races;
use crate::findings::Call;
use crate::host::KernelProgress;
use crate::memory::Memory;
use crate::observer::WorkId;
use crate::scheduler::{BlockOrder, Scheduler};
use cufault_trace::Check;

/// With less than this left to do, waking other threads would cost more than it saves.
const MIN_SHARED_NS: u64 = SLICE_NS / 8;
/// A kernel that goes on and on tells of its races after this many slices.
const SLICES_BETWEEN_STORIES: u64 = 400;

#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Done,
    Running,
    Stalled(Stall),
}

/// Every thread is in a loop that changes nothing. This is what could end that.
#[derive(Clone, Copy, PartialEq)]
pub struct Stall {
    pub reads_clock: bool,
    pub reads_memory: bool,
    /// How long the oldest block has been running.
    pub age_ns: u64,
}

pub struct Grid {
    state: GridState,
    work: WorkId,
    /// That of the memory, when the cache was last known to be right.
    generation: u64,
    /// Oldest first.
    #[expect(clippy::vec_box, reason = "blocks are large, and move in and out")]
    resident: Vec<Box<Block>>,
    max_resident: u64,
    /// Kept for the next block to reuse.
    finished: Option<Box<Block>>,
    order: BlockOrder,
    started_blocks: u64,
    blocks_to_start: u64,
    /// The last resident block that had a round beside the oldest one that moves.
    last_follower: usize,
    /// Its blocks may run side by side, as far as has been seen.
    is_independent: bool,
    ahead: Option<Box<Ahead>>,
    held: Held,
    slices: u64,
    own_ns: u64,
}

impl Grid {
    pub fn new(
        launch: Launch,
        work: WorkId,
        launched_by: Call,
        seed: u64,
        world: &mut World,
    ) -> Self {
        let fitting =
            occupancy(launch.kernel(), volume(launch.block), launch.dynamic_shared.into());
        let max_resident = MULTIPROCESSORS * fitting.max(1);
        let blocks = volume(launch.grid);
        let observers = &mut *world.observers;
        let footprint = observers.streams.as_ref().map(|streams| streams.footprint_for(work));
        let mut state = GridState::new(launch, launched_by, observers.checks, footprint);
        state.scheduler = Scheduler::for_work(seed, work);
        state.is_observed |= !observers.others.is_empty();
        if observers.checks.contains(Check::Race) {
            state.races = Some(Races::new(blocks, observers.spare_races.take()));
        }
        Self {
            work,
            generation: 0,
            resident: Vec::new(),
            max_resident,
            finished: None,
            order: state.scheduler.block_order(blocks, max_resident),
            started_blocks: 0,
            blocks_to_start: blocks,
            last_follower: 0,
            is_independent: seed == 0 && observers.others.is_empty(),
            ahead: None,
            held: Held::default(),
            slices: 0,
            own_ns: 0,
            state,
        }
    }

    pub fn progress(&mut self) -> KernelProgress<'_> {
        let ahead = self.ahead.as_mut().map_or(0, |ahead| ahead.merged().finished_blocks);
        KernelProgress {
            kernel: &self.state.launch.kernel().name,
            finished_blocks: self.started_blocks - self.resident.len() as u64 + ahead,
            blocks: volume(self.state.launch.grid),
        }
    }

    /// Time passes while its blocks wait.
    pub fn age(&mut self, nanoseconds: u64) {
        self.resident.iter_mut().for_each(|block| block.age_ns += nanoseconds);
    }

    fn age_ns(&self) -> u64 {
        self.resident.iter().map(|block| block.age_ns).max().unwrap_or(0)
    }

    /// Runs for one slice of time.
    pub fn run(&mut self, world: &mut World) -> Run<Progress> {
        if self.generation != world.memory.generation {
            self.generation = world.memory.generation;
            self.state.forget_allocations();
            let workers = self.ahead.iter_mut().flat_map(|ahead| ahead.states());
            workers.for_each(GridState::forget_allocations);
        }
        self.state.clock_ns = *world.clock_ns;
        let until = world.clock_ns.saturating_add(SLICE_NS);
        let mut outcome = Ok(Progress::Running);
        if self.ahead.is_none() {
            let World { memory, resources, observers, .. } = world;
            outcome =
                self.run_slice(until, &mut Device::Exclusive { memory, resources, observers });
            for said in self.state.take_said() {
                pass_on(said, &mut self.held, world);
            }
        }
        if self.ahead.is_some() {
            outcome = self.follow_timeline(until, world);
        }
        *world.clock_ns = self.state.clock_ns;
        self.slices += 1;
        self.end_slice(&outcome, world);
        match outcome {
            Ok(Progress::Running) => Ok(Progress::Running),
            ended => self.state.failed_assertion.take().map_or(ended, Err),
        }
    }

    fn end_slice(&mut self, outcome: &Run<Progress>, world: &mut World) {
        let is_running = matches!(outcome, Ok(Progress::Running));
        if !is_running || self.slices.is_multiple_of(SLICES_BETWEEN_STORIES) {
            self.held.tell(&self.state, world.memory, world.outbox);
        }
        let GridState { footprint, launch, races, .. } = &mut self.state;
        // Only a kernel that may talk to other work, or to the host, must be seen before its end.
        let is_due = !is_running || launch.kernel().effects.is_order_dependent;
        if let Some(footprint) = footprint.as_mut().filter(|_| is_due) {
            let line_of = |site: u32| launch.program.locations[site as usize].source.clone();
            world.observers.kernel_ran(self.work, footprint, line_of);
        }
        if matches!(outcome, Ok(Progress::Done)) {
            world.observers.spare_races = races.take();
            if let Some(block) = self.finished.take() {
                world.resources.spare_warps = block.into_warps();
            }
        }
    }

    /// A slice in which the blocks run on several threads.
    fn follow_timeline(&mut self, until: u64, world: &mut World) -> Run<Progress> {
        let Some(ahead) = &mut self.ahead else { return Ok(Progress::Running) };
        let goal = ahead.shown_ns + until.saturating_sub(self.state.clock_ns);
        let device = (&*world.memory, &*world.resources, world.observers.written.as_ref());
        ahead.run_past(goal, &self.state, world.crew, device);

        let reached = goal.min(ahead.merged().ns);
        self.state.clock_ns += reached - std::mem::replace(&mut ahead.shown_ns, reached);
        let timeline = &mut ahead.merged().timeline;
        for (_, said) in timeline.drain(..timeline.partition_point(|(at, _)| *at <= reached)) {
            pass_on(said, &mut self.held, world);
        }
        if ahead.merged().ns > reached {
            return Ok(Progress::Running);
        }
        let merged = std::mem::take(ahead.merged());
        self.state.races = merged.races;
        self.state.failed_assertion = merged.failed_assertion;
        // How far the blocks after a fault have got hangs on the host's threads.
        if let Some(own) = &mut self.state.footprint
            && merged.abort.is_none()
            && self.state.failed_assertion.is_none()
        {
            ahead
                .states()
                .filter_map(|state| state.footprint.take())
                .for_each(|other| own.absorb(other));
        }
        merged.abort.map_or(Ok(Progress::Done), Err)
    }

    /// Whether the remaining blocks are worth running side by side, and may be.
    fn may_run_ahead(&mut self, memory: &Memory) -> bool {
        let left = self.blocks_to_start - self.started_blocks;
        let left_ns =
            self.own_ns.checked_div(self.started_blocks).unwrap_or(0).saturating_mul(left);
        if !self.is_independent || left < 2 || left_ns < MIN_SHARED_NS {
            return false;
        }
        self.is_independent = self.state.failed_assertion.is_none()
            && self.state.launch.has_independent_blocks(memory);
        self.is_independent
    }

    fn run_slice(&mut self, until: u64, device: &mut Device) -> Run<Progress> {
        let watchdog_ns = device.resources().watchdog_ns;
        let mut has_moved = false;
        loop {
            if self.resident.is_empty() && self.may_run_ahead(device.memory()) {
                self.ahead = Some(Box::new(Ahead::new(
                    &mut self.state,
                    self.started_blocks,
                    self.max_resident,
                )));
                return Ok(Progress::Running);
            }
            if self.resident.is_empty() && !self.admit(1, device) {
                return Ok(Progress::Done);
            }
            let started_ns = self.state.clock_ns;
            let is_overdue =
                self.resident.iter().map(|block| block.age_ns).sum::<u64>() > watchdog_ns / 16;
            let activity =
                if is_overdue { self.narrow_round(device)? } else { self.round(device)? };
            self.own_ns += self.state.clock_ns - started_ns;
            self.retire();
            has_moved |= activity.moved;
            // A loop around a barrier may be a wait too, which only its length gives away.
            let may_wait = activity.waits_for_memory || (activity.polled && is_overdue);
            // Blocks whose code cannot talk wait for each other only by mistake, and then for good.
            let talks = self.state.launch.kernel().effects.is_order_dependent;
            let may_wait = may_wait && (talks || !activity.moved);
            self.is_independent &= !may_wait;
            if may_wait && self.admit(self.resident.len(), device) {
                continue;
            }
            if let Some(block) = self.resident.iter().find(|block| block.age_ns > watchdog_ns) {
                let unstarted = self.blocks_to_start - self.started_blocks;
                return Err(block.timed_out(&self.state, activity, watchdog_ns, unstarted));
            }
            if !has_moved {
                return Ok(Progress::Stalled(Stall {
                    reads_clock: activity.waits_for_clock,
                    reads_memory: activity.waits_for_memory,
                    age_ns: self.age_ns(),
                }));
            }
            if !activity.moved || self.state.clock_ns >= until {
                return Ok(Progress::Running);
            }
        }
    }

    fn round(&mut self, device: &mut Device) -> Run<Activity> {
        let mut activity = Activity::default();
        for block in &mut self.resident {
            activity.add(block.round(&mut self.state, device)?);
        }
        Ok(activity)
    }

    /// The watchdog counts each block's own time, so it would be slow to stop many endless blocks
    /// that took equal turns. Here the oldest block that moves has a round, and one other in turn.
    fn narrow_round(&mut self, device: &mut Device) -> Run<Activity> {
        let mut activity = Activity::default();
        let mut leaders = 0;
        while leaders < self.resident.len() && !activity.moved {
            activity.add(self.resident[leaders].round(&mut self.state, device)?);
            leaders += 1;
        }
        for _ in leaders..self.resident.len() {
            let next = self.last_follower + 1;
            self.last_follower =
                if next < self.resident.len() { next.max(leaders) } else { leaders };
            let follower = &mut self.resident[self.last_follower];
            let own = follower.round(&mut self.state, device)?;
            activity.add(own);
            if own.moved {
                break;
            }
        }
        Ok(activity)
    }

    /// Removes the blocks that have finished, which shows that the grid is getting on.
    fn retire(&mut self) {
        if let Some(block) = self.resident.extract_if(.., |block| block.is_finished()).last() {
            self.finished = Some(block);
            self.resident.iter_mut().for_each(|block| block.age_ns = 0);
        }
        if self.state.failed_assertion.is_some() {
            self.blocks_to_start =
                self.blocks_to_start.min(self.started_blocks + self.max_resident);
        }
    }

    /// Starts up to `count` more blocks. Returns whether there was one.
    fn admit(&mut self, count: usize, device: &mut Device) -> bool {
        let room = self.max_resident - self.resident.len() as u64;
        let count = (count as u64).min(room).min(self.blocks_to_start - self.started_blocks);
        for _ in 0..count {
            let mut block = self.finished.take().unwrap_or_else(|| {
                let (_, resources, _) = device.exclusive();
                Box::new(Block::new(&self.state, std::mem::take(&mut resources.spare_warps)))
            });
            block.start(self.order.block(self.started_blocks), &mut self.state, device);
            self.resident.push(block);
            self.started_blocks += 1;
        }
        count > 0
    }
}

fn pass_on(said: Said, held: &mut Held, world: &mut World) {
    match held.keep(said) {
        Some(Said::Printed(text)) => {
            world.output.print(&text, world.resources.printf_limit);
            world.resources.has_printed = true;
        }
        Some(Said::Assertion(line)) => world.output.add_assertion(&line),
        Some(Said::Finding { topic, draft }) => world.outbox.report_once(topic, draft),
        _ => {}
    }
}
