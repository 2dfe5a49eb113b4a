//! A warp's registers, and the paths into which branches part its lanes.
//!
//! As a rule the path that is furthest behind runs first, so lanes join again where their
//! branches meet.
//! Each lane has its own column of every row, so paths in different functions do not collide.

use super::block::coordinates;
use super::locals::Locals;
use super::tracker::Tracker;
use super::{Launch, volume};
use crate::numeric::{LANES, Row};

use std::cmp::Ordering;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Frame {
    pub function: usize,
    /// The index of its first register.
    pub registers: usize,
    /// The local address at which it starts.
    pub locals: u32,
    /// The stack that recursion has taken so far.
    pub stack_used: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Ready,
    AtBarrier(u32),
    /// Waits for the lanes in this mask.
    InCollective(u32),
}

/// Lanes that are at the same op, by the same calls.
#[derive(Clone)]
pub(super) struct Path {
    pub mask: u32,
    pub pc: u32,
    pub frame: Frame,
    /// Each call that has yet to return, outermost first.
    pub callers: Vec<(u32, Frame)>,
    pub state: State,
    /// It has had its share of this turn.
    pub is_resting: bool,
    /// When last seen, it was in a loop that changed nothing.
    pub is_stalled: bool,
}

impl Path {
    pub const EMPTY: Self = Self {
        mask: 0,
        pc: 0,
        frame: Frame { function: 0, registers: 0, locals: 0, stack_used: 0 },
        callers: Vec::new(),
        state: State::Ready,
        is_resting: false,
        is_stalled: false,
    };

    #[inline(always)]
    pub fn first_lane(&self) -> usize {
        self.mask.trailing_zeros() as usize % LANES
    }

    /// Reuses a path that has no lanes left, for the start of a kernel.
    #[inline(always)]
    pub fn restart(&mut self, mask: u32, pc: u32, function: usize) {
        self.mask = mask;
        self.pc = pc;
        self.frame = Frame { function, ..Self::EMPTY.frame };
        self.state = State::Ready;
        self.is_resting = false;
        self.is_stalled = false;
        self.callers.clear();
    }

    /// Leaves it with no lanes. Field by field is quicker here, since some were only just written.
    #[inline(always)]
    pub fn take(&mut self) -> Self {
        Self {
            mask: std::mem::take(&mut self.mask),
            callers: std::mem::take(&mut self.callers),
            ..*self
        }
    }

    /// Goes on after the op at which it waited.
    pub fn resume(&mut self) {
        self.state = State::Ready;
        self.pc += 1;
    }

    fn can_run(&self) -> bool {
        self.state == State::Ready && !self.is_resting
    }

    pub fn call_chain(&self) -> impl DoubleEndedIterator<Item = u32> {
        self.callers.iter().map(|(pc, _)| *pc).chain([self.pc])
    }

    fn order(&self, other: &Self) -> Ordering {
        if self.callers.is_empty() && other.callers.is_empty() {
            return self.pc.cmp(&other.pc);
        }
        self.call_chain().cmp(other.call_chain())
    }
}

pub(super) struct Warp {
    pub number: usize,
    /// `%tid`, by axis.
    pub thread: [Row; 3],
    pub registers: Vec<Row>,
    pub locals: Locals,
    pub tracker: Tracker,
    /// The lanes that have not exited.
    pub live: u32,
    /// All but the one that is running.
    pub paths: Vec<Path>,
    pub all_lanes: u32,
    /// The lanes that were at the last barrier of the whole block.
    pub past_barrier: u32,
    pub is_fresh: bool,
    /// For an earlier block, so it holds what the kernel's hoisted ops compute.
    pub has_run: bool,
}

impl Warp {
    /// `registers` only lends its room.
    pub fn new(launch: &Launch, number: usize, mut registers: Vec<Row>) -> Self {
        let [width, height, _] = launch.block;
        let [mut x, mut y, mut z] = coordinates((number * LANES) as u64, launch.block);
        let mut thread = [Row::ZERO; 3];
        for lane in 0..LANES {
            [thread[0].0[lane], thread[1].0[lane], thread[2].0[lane]] =
                [x.into(), y.into(), z.into()];
            x += 1;
            if x == width {
                (x, y) = (0, y + 1);
            }
            if y == height {
                (y, z) = (0, z + 1);
            }
        }
        let lanes = (volume(launch.block) as usize - number * LANES).min(LANES);
        let count = launch.program.functions[launch.kernel().function].registers as usize;
        registers.clear();
        registers.shrink_to(4 * count);
        registers.resize(count, Row::ZERO);
        Self {
            number,
            thread,
            registers,
            locals: Locals::default(),
            tracker: Tracker::default(),
            live: 0,
            paths: Vec::new(),
            all_lanes: u32::MAX >> (LANES - lanes),
            past_barrier: 0,
            is_fresh: false,
            has_run: false,
        }
    }

    /// Readies it for a new block. Its first turn makes its path.
    pub fn start(&mut self) {
        self.live = self.all_lanes;
        self.is_fresh = true;
        self.past_barrier = 0;
        self.locals.clear();
        self.tracker.reset();
    }

    /// Removes the path that should run next, joined with any that are at the same place.
    #[inline(always)]
    pub fn take_path(&mut self) -> Option<Path> {
        if self.paths.len() > 1 {
            self.take_among_several()
        } else {
            self.paths.pop_if(|path| path.can_run())
        }
    }

    fn take_among_several(&mut self) -> Option<Path> {
        let able = self.paths.iter().enumerate().filter(|(_, path)| path.can_run());
        let (index, _) = able.min_by(|(_, a), (_, b)| a.order(b))?;
        let mut path = self.paths.swap_remove(index);
        self.paths.retain(|other| {
            let joins = other.pc == path.pc && other.can_run() && other.order(&path).is_eq();
            if joins {
                path.mask |= other.mask;
                path.is_stalled = path.is_stalled && other.is_stalled;
            }
            !joins
        });
        Some(path)
    }

    /// The op at which `path` will have caught up with another, while it stays in its function.
    pub fn reconvergence_point(&self, path: &Path) -> u32 {
        let depth = path.callers.len();
        let point = |other: &Path| match other.callers.get(depth) {
            _ if other.order(path).is_le() => 0,
            _ if !other.callers.starts_with(&path.callers) => u32::MAX,
            Some((call, _)) => call + 1,
            None => other.pc,
        };
        self.paths.iter().filter(|other| other.can_run()).map(point).min().unwrap_or(u32::MAX)
    }
}
