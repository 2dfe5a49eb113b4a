//! Holds one access against those that the shadow remembers, and then adds it to them.

use super::cell::{
    Cell, Class, DIGEST, Horizon, IS_ATOMIC, IS_BLOCK_SCOPED, IS_COMPARE_AND_SWAP, IS_FETCH,
    SETS_FLAG, THREAD_SHIFT,
};
use super::order::BlockOrder;
use super::shadow::{GROUP, PAGE_BYTES, Shadow};
use super::view::Stamp;
use crate::numeric::LANES;
use crate::observer::LaneRun;

/// A warp's access, as this check sees it. It is small, since journals hold many.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub warp: u8,
    pub site: u32,
    pub class: Class,
    tag: u16,
    pub bytes: u8,
}

impl Touch {
    #[inline(always)]
    pub fn new(warp: usize, site: u32, class: Class, tag: Cell, bytes: u64) -> Self {
        Self { warp: warp as u8, site, class, tag: tag as u16, bytes: bytes as u8 }
    }
}

/// Two accesses to one address, of which neither is before the other.
pub(super) struct Clash {
    pub address: u64,
    pub earlier: (Class, Cell),
    pub later: (Class, Cell),
}

pub(super) struct Examiner<'a> {
    shadow: &'a mut Shadow,
    order: &'a BlockOrder,
    clashes: &'a mut Vec<Clash>,
    class: Class,
    bytes: u64,
    /// That of the warp's first lane, without a digest.
    cell: Cell,
    horizon: Horizon,
}

impl<'a> Examiner<'a> {
    #[inline(always)]
    pub fn new(
        shadow: &'a mut Shadow,
        order: &'a BlockOrder,
        clashes: &'a mut Vec<Clash>,
        touch: &Touch,
        site: u16,
    ) -> Self {
        let number = usize::from(touch.warp);
        let warp = &order.warps[number];
        let stamp = Stamp { block: order.block, thread: number * LANES, clock: warp.clock };
        Self {
            cell: shadow.layout.pack(stamp, site) | Cell::from(touch.tag),
            horizon: shadow.layout.horizon(order.floor, warp.floor),
            class: touch.class,
            bytes: touch.bytes.into(),
            shadow,
            order,
            clashes,
        }
    }

    #[inline(always)]
    pub fn examine(&mut self, runs: &[LaneRun], digests: &[u16; LANES]) {
        if runs.len() > GROUP {
            return self.one_by_one(runs, digests);
        }
        for run in runs {
            let first = usize::from(run.first_lane) % LANES;
            let count = usize::from(run.lanes);
            if count > 1 && u64::from(run.step) == self.bytes {
                self.following_lanes(*run, digests);
            } else if count > 1 && run.step == 0 {
                // Two lanes stand for all, unless some store another value.
                let last = first + count - 1;
                let other = (first..last).find(|&lane| digests[lane] != digests[first]);
                let two = [first, other.unwrap_or(last)];
                self.one_by_one(&two.map(|lane| LaneRun::single(lane, run.address)), digests);
            } else {
                self.one_by_one(std::slice::from_ref(run), digests);
            }
        }
    }

    #[inline(always)]
    fn cell_of(&self, lane: usize, digest: u16) -> Cell {
        (self.cell + ((lane as u64) << THREAD_SHIFT)) | (Cell::from(digest) & DIGEST)
    }

    #[inline(always)]
    fn following_lanes(&mut self, mut run: LaneRun, digests: &[u16; LANES]) {
        while run.lanes > 0 {
            let room = (PAGE_BYTES - run.address % PAGE_BYTES) >> self.bytes.trailing_zeros();
            let count = u64::from(run.lanes).min(room.max(1)) as u8;
            let lane = usize::from(run.first_lane);
            let in_page = &digests[lane..][..count.into()];
            // With its length known, the commonest case is all vector instructions.
            let is_done = match in_page.len() {
                LANES => self.in_groups(run.address, lane, &in_page[..LANES]),
                GROUP => self.in_groups(run.address, lane, &in_page[..GROUP]),
                _ => self.all_at_once(run.address, lane, in_page),
            };
            if !is_done {
                self.one_by_one(&[LaneRun { lanes: count, ..run }], digests);
            }
            run.address += u64::from(count) * self.bytes;
            run.first_lane += count;
            run.lanes -= count;
        }
    }

    /// As `all_at_once`, for the lanes of one or two groups. In a packed page, the first lane of a
    /// group stands for all: they are of one warp and time, and so are those that they meet.
    #[inline(always)]
    fn in_groups(&mut self, address: u64, first_lane: usize, digests: &[u16]) -> bool {
        let is_aligned = address & (GROUP as u64 * self.bytes - 1) == 0;
        let packed = if is_aligned { self.shadow.packed_page(address, self.bytes) } else { None };
        let Some(number) = packed else { return self.all_at_once(address, first_lane, digests) };
        let page = &self.shadow.pages[number];
        let index = page.index(address);
        let groups = 0..digests.len() / GROUP;
        let first = self.cell_of(first_lane, 0);
        let cell = |nth: usize| first + (((nth * GROUP) as u64) << THREAD_SHIFT);
        for class in Class::ALL {
            let [array, _] = page.arrays(class);
            let is_past = |nth| {
                self.horizon.is_past(self.shadow.cells[array + index / GROUP + nth], cell(nth))
            };
            if array != 0 && !groups.clone().all(is_past) {
                return false;
            }
        }
        let array = self.shadow.array(number, self.class, 0);
        for nth in groups {
            self.shadow.cells[array + index / GROUP + nth] = cell(nth);
        }
        if self.class == Class::Write {
            self.shadow.digests(number)[index..][..digests.len()].copy_from_slice(digests);
        }
        true
    }

    /// Returns false, having done nothing, unless all that matters is plainly past.
    #[inline(always)]
    fn all_at_once(&mut self, address: u64, first_lane: usize, digests: &[u16]) -> bool {
        let number = self.shadow.page(address, self.bytes);
        let page = &self.shadow.pages[number];
        if 1 << page.shift != self.bytes {
            return false;
        }
        let index = page.index(address);
        let count = digests.len();
        let first = self.cell_of(first_lane, 0);
        let cell = |nth: usize| first + ((nth as u64) << THREAD_SHIFT);
        for &array in page.all_arrays() {
            if array == 0 {
                continue;
            }
            let mut is_open = false;
            for (nth, old) in self.shadow.cells[array + index..][..count].iter().enumerate() {
                is_open |= !self.horizon.is_past(*old, cell(nth));
            }
            if is_open {
                return false;
            }
        }
        let array = self.shadow.array(number, self.class, 0);
        let cells = self.shadow.cells[array + index..][..count].iter_mut();
        for (nth, (old, digest)) in cells.zip(digests).enumerate() {
            *old = cell(nth) | (Cell::from(*digest) & DIGEST);
        }
        true
    }

    #[inline(never)]
    fn one_by_one(&mut self, runs: &[LaneRun], digests: &[u16; LANES]) {
        // Each class gets a loop of its own, in which it is a constant.
        match self.class {
            Class::Read => self.each_lane(Class::Read, runs, digests),
            Class::Write => self.each_lane(Class::Write, runs, digests),
            Class::Strong => self.each_lane(Class::Strong, runs, digests),
        }
    }

    #[inline(always)]
    fn each_lane(&mut self, class: Class, runs: &[LaneRun], digests: &[u16; LANES]) {
        for run in runs {
            for (lane, address) in run.each() {
                let new = self.cell_of(lane, digests[lane % LANES]);
                if !self.all_alone(class, address, new) {
                    self.one_lane(address, new);
                }
            }
        }
    }

    /// As `all_at_once`, for one lane, in a page that is ready for it.
    #[inline(always)]
    fn all_alone(&mut self, class: Class, address: u64, new: Cell) -> bool {
        let Some((page, cells)) = self.shadow.recent_page(address, self.bytes) else {
            return false;
        };
        let [own, _] = page.arrays(class);
        let [write, other_write] = page.arrays(Class::Write);
        let [read, other_read] = page.arrays(Class::Read);
        let [strong, other_strong] = page.arrays(Class::Strong);
        let index = page.index(address);
        let horizon = self.horizon;
        let is_done = own != 0
            && other_strong == 0
            // A store after an atomic may be opening a lock.
            && (class != Class::Write || strong == 0)
            && horizon.is_past_in(cells, write, index, new)
            && horizon.is_past_in(cells, read, index, new)
            && horizon.is_past_in(cells, strong, index, new)
            && horizon.is_past_in(cells, other_write, index, new)
            && (class == Class::Read || horizon.is_past_in(cells, other_read, index, new));
        if is_done {
            cells[own + index] = new;
        }
        is_done
    }

    #[inline(never)]
    fn one_lane(&mut self, address: u64, new: Cell) {
        let number = self.shadow.page(address, self.bytes);
        let width = 1 << self.shadow.pages[number].shift;
        let mut at = address;
        while at < address + self.bytes {
            self.one_cell(number, at, new);
            at += width;
        }
    }

    #[inline(always)]
    fn one_cell(&mut self, number: usize, address: u64, mut new: Cell) {
        let page = &self.shadow.pages[number];
        let index = page.index(address);
        for class in Class::ALL {
            if class == Class::Read && self.class == Class::Read {
                continue;
            }
            for array in self.shadow.pages[number].arrays(class) {
                if array == 0 {
                    break;
                }
                let old = self.shadow.cells[array + index];
                let is_own_fetch = class == Class::Strong && self.is_own_fetch(old, new);
                if is_own_fetch && self.class == Class::Write {
                    // As when a lock's holder opens it, or the last to count resets the counter.
                    new |= SETS_FLAG;
                } else if !self.horizon.is_past(old, new) && self.conflicts((class, old), new) {
                    self.note_unless_ordered(address, (class, old), new);
                }
            }
        }
        self.remember(number, index, new);
    }

    #[inline(always)]
    fn is_own_fetch(&self, old: Cell, new: Cell) -> bool {
        let [old_by, new_by] = [old, new].map(|cell| self.stamp(cell));
        old & IS_FETCH != 0 && (old_by.block, old_by.thread) == (new_by.block, new_by.thread)
    }

    /// Whether the two need an order between them.
    #[inline(always)]
    fn conflicts(&self, (class, old): (Class, Cell), new: Cell) -> bool {
        let plain_against_atomic =
            |plain, strong| plain & SETS_FLAG == 0 && strong & IS_ATOMIC != 0;
        match (class, self.class) {
            (Class::Read, Class::Read) => false,
            (Class::Read, Class::Write) | (Class::Write, Class::Read) => true,
            // A loop of compare-and-swap starts with a plain read, which is only a guess.
            (Class::Read, Class::Strong) => new & IS_COMPARE_AND_SWAP == 0,
            (Class::Strong, Class::Read) => old & IS_COMPARE_AND_SWAP == 0,
            (Class::Write, Class::Write) => (old ^ new) & DIGEST != 0,
            (Class::Write, Class::Strong) => plain_against_atomic(old, new),
            (Class::Strong, Class::Write) => plain_against_atomic(new, old),
            (Class::Strong, Class::Strong) => {
                (old | new) & IS_BLOCK_SCOPED != 0
                    && old & new & IS_ATOMIC != 0
                    && self.stamp(old).block != self.order.block
            }
        }
    }

    #[inline(always)]
    fn stamp(&self, cell: Cell) -> Stamp {
        self.shadow.layout.stamp(cell, self.order.block)
    }

    #[inline(always)]
    fn precedes(&self, old: Cell, new: Cell) -> bool {
        self.horizon.is_past(old, new)
            || (self.order.has_more_than_barriers()
                && self.order.precedes(self.stamp(old), self.stamp(new).thread))
    }

    #[inline(never)]
    fn note_unless_ordered(&mut self, address: u64, earlier: (Class, Cell), new: Cell) {
        if !self.order.precedes(self.stamp(earlier.1), self.stamp(new).thread) {
            self.clashes.push(Clash { address, earlier, later: (self.class, new) });
        }
    }

    /// Of three accesses with no order, it keeps the two that are furthest apart. Whatever barrier
    /// a later access has passed with both of those, it has passed with the third too.
    #[inline(always)]
    fn remember(&mut self, number: usize, index: usize, new: Cell) {
        let first = self.shadow.array(number, self.class, 0) + index;
        let kept = self.shadow.cells[first];
        if self.class == Class::Strong && new & IS_FETCH != 0 {
            self.shadow.cells[first] = new;
            if let [_, second @ (1..)] = self.shadow.pages[number].arrays(Class::Strong) {
                self.shadow.cells[second + index] = 0;
            }
        } else if self.precedes(kept, new) {
            self.shadow.cells[first] = new;
        } else {
            let second = self.shadow.array(number, self.class, 1) + index;
            let other = self.shadow.cells[second];
            let layout = self.shadow.layout;
            if layout.distance(kept, new) >= layout.distance(kept, other)
                || self.precedes(other, new)
            {
                self.shadow.cells[second] = new;
            }
        }
    }
}
