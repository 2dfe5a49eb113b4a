//! One remembered access, packed into 64 bits: from the top, its clock, block, thread, site and tag.

use super::view::Stamp;
use crate::observer::AccessKind;

/// 0 is no access, since clocks start at 1.
pub(super) type Cell = u64;

const TAG_BITS: u32 = 14;
const SITE_BITS: u32 = 12;
pub(super) const THREAD_SHIFT: u32 = TAG_BITS + SITE_BITS;
const WARP_SHIFT: u32 = THREAD_SHIFT + 5;
const BLOCK_SHIFT: u32 = THREAD_SHIFT + 10;
/// This leaves 4 bits for the clock. A larger grid uses its blocks' numbers again.
const MAX_BLOCK_BITS: u32 = 24;

/// Stands for every site that came too late to get a number of its own.
pub(super) const LAST_SITE: u16 = (1 << SITE_BITS) - 1;

/// The tag of a plain write: a digest of its value, and whether it may be setting a flag.
pub(super) const DIGEST: Cell = SETS_FLAG - 1;
pub(super) const SETS_FLAG: Cell = 1 << (TAG_BITS - 1);
/// The tag of a strong write.
pub(super) const IS_ATOMIC: Cell = 1;
pub(super) const IS_COMPARE_AND_SWAP: Cell = 2;
pub(super) const IS_BLOCK_SCOPED: Cell = 4;
/// Its thread used the value that it found, and so comes after every earlier atomic there.
pub(super) const IS_FETCH: Cell = 8;

/// Each byte remembers two accesses of each class.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    Read,
    Write,
    /// An atomic, or a volatile store.
    Strong,
}

impl Class {
    pub const ALL: [Self; 3] = [Self::Write, Self::Strong, Self::Read];

    pub fn kind(self, cell: Cell) -> AccessKind {
        match self {
            Self::Read => AccessKind::Read,
            Self::Strong if cell & IS_ATOMIC != 0 => AccessKind::Atomic,
            _ => AccessKind::Write,
        }
    }
}

pub(super) fn site(cell: Cell) -> u16 {
    (cell >> TAG_BITS) as u16 & LAST_SITE
}

/// How the top bits are shared between the block and the clock.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    clock_shift: u32,
}

impl Layout {
    pub fn for_blocks(blocks: u64) -> Self {
        let bits = blocks.saturating_sub(1).checked_ilog2().map_or(0, |top| top + 1);
        Self { clock_shift: BLOCK_SHIFT + bits.min(MAX_BLOCK_BITS) }
    }

    #[inline(always)]
    fn block_mask(self) -> Cell {
        (1 << self.clock_shift) - (1 << BLOCK_SHIFT)
    }

    pub fn block_as_held(self, block: u64) -> u64 {
        block & (self.block_mask() >> BLOCK_SHIFT)
    }

    /// A clock that does not fit is held as an earlier one, which can hide a race but not invent one.
    #[inline(always)]
    pub fn pack(self, stamp: Stamp, site: u16) -> Cell {
        let clock = u64::from(stamp.clock).min(u64::MAX >> self.clock_shift);
        (clock << self.clock_shift)
            | ((stamp.block << BLOCK_SHIFT) & self.block_mask())
            | ((stamp.thread as u64) << THREAD_SHIFT)
            | (u64::from(site) << TAG_BITS)
    }

    /// With no bits for the block, as in shared memory, it is `own_block`.
    #[inline(always)]
    pub fn stamp(self, cell: Cell, own_block: u64) -> Stamp {
        let held = self.block_mask() >> BLOCK_SHIFT;
        Stamp {
            block: ((cell >> BLOCK_SHIFT) & held) | (own_block & !held),
            thread: (cell >> THREAD_SHIFT) as usize % 1024,
            clock: (cell >> self.clock_shift) as u32,
        }
    }

    /// Greater for two accesses in different warps than in one, and greatest in different blocks.
    #[inline(always)]
    pub fn distance(self, a: Cell, b: Cell) -> u32 {
        let difference = (a ^ b) & ((1 << self.clock_shift) - 1);
        u32::from(difference >> WARP_SHIFT != 0) + u32::from(difference >> BLOCK_SHIFT != 0)
    }

    pub fn horizon(self, block_floor: u32, warp_floor: u32) -> Horizon {
        let first_cell = |clock| self.pack(Stamp { block: 0, thread: 0, clock }, 0);
        Horizon {
            who: (1 << self.clock_shift) - 1,
            block_floor: first_cell(block_floor),
            warp_floor: first_cell(warp_floor),
        }
    }
}

/// The order that barriers give, in a form that can be tested on many cells at once.
#[derive(Clone, Copy)]
pub(super) struct Horizon {
    who: Cell,
    block_floor: Cell,
    warp_floor: Cell,
}

impl Horizon {
    /// Whether `old` is no access, or is plainly before `new`. It may be before it by other means.
    #[inline(always)]
    pub fn is_past(self, old: Cell, new: Cell) -> bool {
        let difference = (old ^ new) & self.who;
        (old == 0)
            | (difference >> THREAD_SHIFT == 0)
            | ((difference >> WARP_SHIFT == 0) & (old < self.warp_floor))
            | ((difference >> BLOCK_SHIFT == 0) & (old < self.block_floor))
    }

    /// The same for a cell of the array that starts at `array`, if there is one.
    #[inline(always)]
    pub fn is_past_in(self, cells: &[Cell], array: usize, index: usize, new: Cell) -> bool {
        array == 0 || self.is_past(cells[array + index], new)
    }
}
