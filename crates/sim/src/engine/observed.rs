//! Shows a warp's accesses and fences to the checks.

use super::access::window_of;
use super::execute::Executor;
use super::state::{GridState, cache_slot};
use crate::ir::{Access, Op};
use crate::memory::{Pattern, SHARED_WINDOW, Steps};
use crate::numeric::{ALL_LANES, HALF, Isa, LANES, Row, lanes, with_isa};
use crate::observer::{
    AccessKind, LaneRun, Observer, Purpose, Region, Synchronisation, WarpAccess, WarpAt,
};

/// Where all the lanes of an access have landed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Shared,
    /// In the allocation at this slot of the cache.
    Buffer(usize),
}

impl Place {
    /// The memory that an access most likely stays within, given one of its addresses.
    #[inline(always)]
    pub fn of(address: u64, access: &Access) -> Self {
        if window_of(address) == SHARED_WINDOW {
            Self::Shared
        } else {
            Self::Buffer(cache_slot(access))
        }
    }
}

/// The generic addresses of an access.
#[derive(Clone, Copy)]
pub(super) enum Addresses<'a> {
    Steps(Steps),
    ByLane(&'a Row),
}

impl Addresses<'_> {
    #[inline(always)]
    pub fn of(self, lane: usize) -> u64 {
        match self {
            Self::Steps(steps) => steps.address(lane),
            Self::ByLane(row) => row.0[lane],
        }
    }
}

/// What some lanes have just done at one op.
#[derive(Clone, Copy)]
pub(super) struct Accessed<'a> {
    pub kind: AccessKind,
    /// `None` where the engine itself reads or writes for the lanes.
    pub op: Option<&'a Op>,
    pub access: &'a Access,
    pub place: Place,
    pub addresses: Addresses<'a>,
    pub lanes: u32,
    /// For an atomic, the lanes that changed memory.
    pub changed: u32,
}

/// Parts the lanes in `mask` into runs, which start `back` bytes before their addresses. Returns
/// how many there are.
#[inline(always)]
fn find_runs(
    runs: &mut [LaneRun; LANES],
    addresses: Addresses,
    mask: u32,
    back: u64,
    purpose: Purpose,
) -> usize {
    let run = |first: usize, lanes: usize, step| LaneRun {
        address: addresses.of(first) - back,
        step,
        first_lane: first as u8,
        lanes: lanes as u8,
    };
    if let (Addresses::Steps(Steps { firsts: [low, high], step }), ALL_LANES) = (addresses, mask) {
        if high == low + HALF as u64 * u64::from(step) {
            runs[0] = run(0, LANES, step);
            return 1;
        }
        runs[..2].copy_from_slice(&[run(0, HALF, step), run(HALF, HALF, step)]);
        return 2;
    }
    // The race check tells a warp's volatile data from flags by its runs.
    if let Addresses::ByLane(row) = addresses
        && purpose != Purpose::Data
        && is_scattered(row, mask)
    {
        for (lane, alone) in lanes(mask).zip(runs) {
            *alone = LaneRun::single(lane, row.0[lane] - back);
        }
        return mask.count_ones() as usize;
    }
    let mut count = 0;
    let mut left = mask;
    while left != 0 {
        let first = left.trailing_zeros() as usize;
        let end = first + (left >> first).trailing_ones() as usize;
        let step_to = |lane: usize| addresses.of(lane).wrapping_sub(addresses.of(lane - 1));
        let step = if first + 1 < end { u32::try_from(step_to(first + 1)).ok() } else { None };
        let mut next = first + 1;
        while next < end && step.is_some_and(|step| step_to(next) == u64::from(step)) {
            next += 1;
        }
        runs[count % LANES] = run(first, next - first, step.unwrap_or(0));
        count += 1;
        left &= u32::MAX.unbounded_shl(next as u32);
    }
    count
}

/// Whether there are many lanes, and so few are evenly spaced that runs are not worth seeking.
#[inline(always)]
fn is_scattered(Row(addresses): &Row, mask: u32) -> bool {
    let mut midway = 0;
    for lane in 1..LANES - 1 {
        let sum = addresses[lane - 1].wrapping_add(addresses[lane + 1]);
        midway += u64::from(sum == addresses[lane].wrapping_mul(2));
    }
    // The lanes that take no part all have one address, so most of them count too.
    mask.count_ones() as usize > HALF && midway < 8 + u64::from(mask.count_zeros())
}

/// Values that differ in only one run of 12 bits never give the same 13 low bits.
#[inline(always)]
fn digest(value: u64) -> u16 {
    let half = (value as u32) ^ ((value >> 32) as u32).rotate_left(7);
    (half ^ (half >> 13) ^ (half >> 26)) as u16
}

impl Executor<'_, '_> {
    #[inline(always)]
    pub(super) fn warp_at(&self, lanes: u32) -> WarpAt {
        WarpAt {
            block: self.block.number,
            warp: self.warp.number,
            lanes,
            all_lanes: self.warp.all_lanes,
        }
    }

    #[inline(always)]
    pub(super) fn announce(&mut self, how: Synchronisation, lanes: u32) {
        if self.grid.is_observed {
            let at = self.warp_at(lanes);
            self.grid.tell(self.device, |observer| observer.warp_synchronised(at, how));
        }
    }

    /// An op at the innermost line of the user's own that the path is in.
    #[inline(always)]
    pub(super) fn own_site(&self, site: u32) -> u32 {
        let is_own = |pc: &u32| self.program.locations[*pc as usize].is_own;
        if self.path.callers.is_empty() || is_own(&site) {
            return site;
        }
        self.path.call_chain().rev().find(is_own).unwrap_or(site)
    }

    #[inline(never)]
    pub(super) fn observe_any(&mut self, accessed: &Accessed) {
        with_isa!(|isa| self.observe(isa, accessed));
    }

    #[inline(always)]
    pub(super) fn observe(&mut self, isa: impl Isa, accessed: &Accessed) {
        isa.call(
            #[inline(always)]
            || self.show_to_checks(accessed),
        );
    }

    #[inline(always)]
    pub(super) fn show_to_checks(&mut self, accessed: &Accessed) {
        let Accessed { kind, op, access, place, addresses, lanes, changed } = *accessed;
        if let (AccessKind::Write, Some(op)) = (kind, op) {
            self.add_to_digests(op, access);
        }
        let is_tracked = self.is_tracked(accessed);
        if is_tracked {
            self.track_memory(accessed);
        }
        let bytes = u64::from(access.whole_bytes);
        let (lanes, purpose) = match (access.purpose, op) {
            (Purpose::Unasked, _) => return,
            (Purpose::OnlyWhere(value), Some(op)) => {
                let truths = self.row(op.condition()).truths();
                (lanes & if value { truths } else { !truths }, Purpose::Any)
            }
            (purpose, _) => (lanes, purpose),
        };
        if bytes == 0 || lanes == 0 {
            return;
        }
        let at = self.warp_at(lanes);
        let site = self.own_site(if op.is_some() { access.site } else { self.path.pc });
        let GridState { runs, digests, races, footprint, cache, .. } = &mut *self.grid;
        let count = find_runs(runs, addresses, lanes, bytes - access.ty.bytes(), purpose);
        let (region, written) = match place {
            Place::Shared => (Region::Shared, self.block.incomplete_shared()),
            Place::Buffer(slot) => (cache[slot].region(), cache[slot].written.as_deref()),
        };
        let shown = WarpAccess {
            kind,
            region,
            runs: &runs[..count],
            bytes,
            order: access.order,
            scope: access.scope,
            purpose,
            site,
            digests,
            changed,
        };
        if let Some(races) = races {
            races.warp_accessed(at, &shown);
        }
        if let Some(footprint) = footprint {
            footprint.warp_accessed(at, &shown);
        }
        for observer in self.device.other_observers() {
            observer.warp_accessed(at, &shown);
        }

        let Some(written) = written.filter(|_| !is_tracked) else { return };
        if kind == AccessKind::Write {
            written.mark_runs(shown.runs, bytes);
        } else if !written.is_surely_written(shown.runs, bytes) {
            self.track_memory(accessed);
        }
    }

    /// A vector's elements are stored one at a time, and have one digest.
    #[inline(always)]
    fn add_to_digests(&mut self, op: &Op, access: &Access) {
        let registers = &self.warp.registers[self.path.frame.registers..];
        let values = op.stored().row(registers, &self.program.constants);
        let kept = u64::MAX >> (64 - access.ty.bits());
        let is_first = access.width > access.ty.bytes() as u8 || access.whole_bytes == access.width;
        let factor = if is_first { 0 } else { 31 };
        for (so_far, value) in self.grid.digests.iter_mut().zip(&values.0) {
            *so_far = so_far.wrapping_mul(factor).wrapping_add(digest(value & kept));
        }
    }
}
