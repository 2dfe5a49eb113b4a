//! The accesses that do more than move data: atomics, volatile accesses, stores after a fence, and
//! asynchronous copies.

use super::cell::{
    Cell, Class, IS_ATOMIC, IS_BLOCK_SCOPED, IS_COMPARE_AND_SWAP, IS_FETCH, SETS_FLAG,
};
use super::examine::Touch;
use super::journal::NO_DIGESTS;
use super::{Missing, Party, Race, Races};
use crate::numeric::{LANES, vectorised};
use crate::observer::{AccessKind, LaneRun, Purpose, Region, Scope, WarpAccess, WarpAt};

/// A plain store by more lanes than this is data, whatever fence came before.
const MAX_FLAG_SETTERS: u32 = 2;

fn each_lane(access: &WarpAccess) -> impl Iterator<Item = (usize, u64)> {
    access.runs.iter().flat_map(|run| run.each())
}

impl Races {
    #[inline(never)]
    pub(super) fn unusual_access(&mut self, at: WarpAt, access: &WarpAccess) {
        let is_shared = access.region == Region::Shared;
        let is_strong = access.order.is_strong();
        if access.order.releases() && access.kind != AccessKind::Read {
            // An arrival at an `mbarrier` may stand for the thread's copies too.
            self.complete_copies(at, None);
            self.fence(at, access.scope);
        }
        if is_shared && !self.blocks[0].copies.is_empty() && access.purpose != Purpose::AsyncCopy {
            self.look_for_copies(at, access);
        }
        // `volatile` alone does not order the steps of a warp's reduction.
        let is_warps_data = is_shared
            && access.purpose == Purpose::Data
            && access.runs.iter().any(|run| run.step != 0 && run.lanes > 1);
        match access.kind {
            AccessKind::Read if !is_strong || is_warps_data => {
                self.touch_as(Class::Read, 0, at, access)
            }
            AccessKind::Read => self.acquire(at, access),
            AccessKind::Write if is_strong => {
                self.touch_as(Class::Strong, 0, at, access);
                self.release(at, access);
            }
            AccessKind::Write => self.plain_store(at, access),
            AccessKind::Atomic => self.atomic(at, access),
        }
    }

    #[inline(never)]
    fn touch_as(&mut self, class: Class, tag: Cell, at: WarpAt, access: &WarpAccess) {
        let touch = Touch::new(at.warp, access.site, class, tag, access.bytes);
        let digests = if class == Class::Write { access.digests } else { NO_DIGESTS };
        vectorised(
            #[inline(always)]
            || self.touch(access.region, &touch, access.runs, digests),
        );
    }

    fn plain_store(&mut self, at: WarpAt, access: &WarpAccess) {
        let is_fenced = at.lanes & !self.blocks[0].order.warps[at.warp].fenced == 0;
        let sets_flag = is_fenced && at.lanes.count_ones() <= MAX_FLAG_SETTERS;
        self.touch_as(Class::Write, if sets_flag { SETS_FLAG } else { 0 }, at, access);
        if access.purpose == Purpose::AsyncCopy && access.region == Region::Shared {
            self.blocks[0].copies.add(at, access);
        } else if sets_flag {
            self.release(at, access);
        }
    }

    fn atomic(&mut self, at: WarpAt, access: &WarpAccess) {
        let bit = |is_set: bool, bit: Cell| if is_set { bit } else { 0 };
        let tag = IS_ATOMIC
            | bit(access.purpose == Purpose::CompareAndSwap, IS_COMPARE_AND_SWAP)
            | bit(access.scope == Scope::Block, IS_BLOCK_SCOPED);
        if access.purpose == Purpose::Reduction {
            self.touch_as(Class::Strong, tag, at, access);
            return self.release(at, access);
        }
        self.blocks[0].has_polled |= access.region != Region::Shared;
        let may_pass_knowledge = self.blocks[0].order.has_knowledge
            || (access.region != Region::Shared && !self.flags.is_empty());
        let mut changers = [LaneRun::default(); LANES];
        let mut count = 0;
        for run in access.runs {
            for (lane, address) in run.each() {
                let alone = LaneRun::single(lane, address);
                if may_pass_knowledge {
                    let one = WarpAccess { runs: &[alone], ..*access };
                    self.acquire(at, &one);
                    self.release(at, &one);
                }
                // One that changed nothing was only a look at a flag.
                changers[count % LANES] = alone;
                count += (access.changed >> lane) as usize & 1;
            }
        }
        if count > 0 {
            let changes = WarpAccess { runs: &changers[..count], ..*access };
            self.touch_as(Class::Strong, tag | IS_FETCH, at, &changes);
        }
    }

    pub(super) fn fence(&mut self, at: WarpAt, scope: Scope) {
        self.has_narrow_fence |= scope == Scope::Block;
        self.changing_order().fence(at, scope);
    }

    fn release(&mut self, at: WarpAt, access: &WarpAccess) {
        let block = &mut *self.blocks[0];
        if !block.order.has_knowledge {
            return;
        }
        let leaves_block = access.region != Region::Shared && access.scope != Scope::Block;
        for (lane, address) in each_lane(access) {
            let [for_block, for_device] = block.order.published_by(at.warp * LANES + lane);
            block.flags.release(address, &for_block);
            if leaves_block {
                self.flags.release(address, &for_device);
            }
        }
    }

    fn acquire(&mut self, at: WarpAt, access: &WarpAccess) {
        self.blocks[0].has_polled |= access.region != Region::Shared;
        if self.flags.is_empty() && self.blocks[0].flags.is_empty() {
            return;
        }
        self.changing_order();
        let block = &mut *self.blocks[0];
        for (lane, address) in each_lane(access) {
            let thread = at.warp * LANES + lane;
            self.flags.acquire(address, &mut block.order, thread, Scope::Device);
            block.flags.acquire(address, &mut block.order, thread, Scope::Block);
        }
    }

    /// A copy may write until it is waited for, so it counts as a write then too.
    pub(super) fn complete_copies(&mut self, at: WarpAt, pending: Option<u32>) {
        for copy in self.blocks[0].copies.complete(at, pending) {
            let touch = Touch::new(at.warp, copy.site, Class::Write, 0, copy.bytes);
            let run = LaneRun::single(copy.thread % LANES, copy.address);
            self.touch(Region::Shared, &touch, &[run], &[copy.digest; LANES]);
        }
    }

    fn look_for_copies(&mut self, at: WarpAt, access: &WarpAccess) {
        let Some((lane, address, copy)) = self.blocks[0].copies.met_by(access) else { return };
        let party = |thread, kind, site| Party { block: at.block, thread, kind, site: Some(site) };
        self.found.add(Race {
            address,
            bytes: access.bytes,
            earlier: party(copy.thread, AccessKind::Write, copy.site),
            later: party(at.warp * LANES + lane, access.kind, access.site),
            missing: Missing::CopyWait,
        });
    }
}
