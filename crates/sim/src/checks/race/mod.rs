//! Finds two threads of a launch that use one byte, one of them writing, with nothing to order them.
//!
//! Each byte remembers its last accesses with their threads and times (`shadow`), and each thread
//! knows which times are over (`order`). So a race is found whichever of the two runs first.

mod cell;
mod copies;
mod examine;
mod flags;
mod found;
mod journal;
mod order;
mod shadow;
mod strong;
mod view;

pub use found::{Found, Missing, Party, Race};
pub use journal::Journal;

use crate::numeric::{LANES, vectorised};
use crate::observer::{
    AccessKind, LaneRun, Observer, Purpose, Region, Synchronisation, WarpAccess, WarpAt,
};
use cell::{Class, LAST_SITE, Layout, SETS_FLAG};
use copies::PendingCopies;
use examine::{Clash, Examiner, Touch};
use flags::Flags;
use journal::{Event, NO_DIGESTS};
use order::BlockOrder;
use rustc_hash::FxHashMap;
use shadow::Shadow;

/// Past this, a block's postponed accesses are examined after all.
const MAX_POSTPONED_BYTES: usize = 8 << 20;

/// What has been done to a block's shared memory since its last barrier.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Untouched,
    /// Only reads, or only atomics. They cannot race, so they wait in a journal, which the next
    /// barrier usually discards.
    Only(Class),
    Mixed,
}

struct Block {
    number: u64,
    order: BlockOrder,
    shared: Shadow,
    phase: Phase,
    postponed: Journal,
    flags: Flags,
    copies: PendingCopies,
    /// It has read what another thread may have meant as a signal.
    has_polled: bool,
    /// The journal holds an access of its own that no barrier has followed yet.
    has_journalled: bool,
}

/// The races of one launch.
pub struct Races {
    global: Shadow,
    flags: Flags,
    /// The block that was last seen comes first.
    #[expect(clippy::vec_box, reason = "blocks are large, and change places")]
    blocks: Vec<Box<Block>>,
    spare: Option<Box<Block>>,
    /// The shadow holds a site as its place in `sites`.
    sites: Vec<u32>,
    site_numbers: FxHashMap<u32, u16>,
    last_site: (u32, u16),
    clashes: Vec<Clash>,
    has_narrow_fence: bool,
    pub found: Found,
    /// If there is one, global memory is left to the instance that replays it.
    pub journal: Option<Journal>,
}

impl Races {
    /// It takes over the memory of `last`, which watched an earlier launch.
    pub fn new(blocks: u64, last: Option<Box<Self>>) -> Box<Self> {
        let layout = Layout::for_blocks(blocks);
        let (mut global, spare) = match last {
            Some(last) => (last.global, last.spare),
            None => (Shadow::new(layout), None),
        };
        global.clear();
        global.layout = layout;
        Box::new(Self {
            global,
            flags: Flags::default(),
            blocks: Vec::new(),
            spare,
            sites: Vec::new(),
            site_numbers: FxHashMap::default(),
            last_site: (u32::MAX, LAST_SITE),
            clashes: Vec::new(),
            has_narrow_fence: false,
            found: Found::default(),
            journal: None,
        })
    }

    pub fn replay(&mut self, journal: &Journal) {
        vectorised(
            #[inline(always)]
            || {
                for (event, runs, digests) in journal.entries() {
                    match *event {
                        Event::Started { block, warps } => self.block_started(block, warps),
                        Event::Touched { block, ref touch, .. } => {
                            self.select(block);
                            self.examine(Region::Global, touch, runs, digests);
                        }
                        Event::Met(at) => self.warp_synchronised(at, Synchronisation::Warp),
                        Event::PassedBarrier(block) => self.barrier_released(block, None),
                        Event::Finished(block) => self.block_finished(block),
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn select(&mut self, number: u64) -> &mut Block {
        if self.blocks[0].number != number {
            let place = self.blocks.iter().position(|block| block.number == number);
            self.blocks.swap(0, place.expect("a block is started before it is seen"));
        }
        &mut self.blocks[0]
    }

    fn note(&mut self, event: Event) {
        if let Some(journal) = &mut self.journal {
            journal.push(event);
        }
    }

    /// Takes in an access of the selected block.
    #[inline(always)]
    fn touch(&mut self, region: Region, touch: &Touch, runs: &[LaneRun], digests: &[u16; LANES]) {
        let block = &mut *self.blocks[0];
        if region == Region::Shared {
            if block.phase == Phase::Untouched && touch.class != Class::Write {
                block.phase = Phase::Only(touch.class);
            }
            if block.phase == Phase::Only(touch.class)
                && block.postponed.bytes() < MAX_POSTPONED_BYTES
            {
                return block.postponed.push_touch(block.number, *touch, runs, None);
            }
            self.catch_up();
        } else if let Some(journal) = &mut self.journal {
            block.has_journalled = true;
            let digests = (touch.class == Class::Write).then_some(digests);
            return journal.push_touch(block.number, *touch, runs, digests);
        }
        self.examine(region, touch, runs, digests);
    }

    /// Examines what the selected block has postponed.
    #[inline(always)]
    fn catch_up(&mut self) {
        if std::mem::replace(&mut self.blocks[0].phase, Phase::Mixed) != Phase::Mixed {
            self.examine_postponed();
        }
    }

    #[inline(never)]
    fn examine_postponed(&mut self) {
        let mut postponed = std::mem::take(&mut self.blocks[0].postponed);
        vectorised(
            #[inline(always)]
            || {
                for (event, runs, digests) in postponed.entries() {
                    if let Event::Touched { touch, .. } = event {
                        self.examine(Region::Shared, touch, runs, digests);
                    }
                }
            },
        );
        postponed.clear();
        self.blocks[0].postponed = postponed;
    }

    /// The order of the selected block, for a change after which postponed accesses would get the
    /// wrong time.
    #[inline(always)]
    fn changing_order(&mut self) -> &mut BlockOrder {
        if matches!(self.blocks[0].phase, Phase::Only(_)) {
            self.catch_up();
        }
        &mut self.blocks[0].order
    }

    #[inline(always)]
    fn examine(&mut self, region: Region, touch: &Touch, runs: &[LaneRun], digests: &[u16; LANES]) {
        if self.last_site.0 != touch.site {
            let number = self.site_numbers.get(&touch.site).copied();
            self.last_site = (touch.site, number.unwrap_or_else(|| self.add_site(touch.site)));
        }
        let (_, site) = self.last_site;
        let Block { order, shared, .. } = &mut *self.blocks[0];
        order.warps[usize::from(touch.warp)].is_dirty = true;
        let shadow = if region == Region::Shared { shared } else { &mut self.global };
        Examiner::new(shadow, order, &mut self.clashes, touch, site).examine(runs, digests);
        if !self.clashes.is_empty() {
            self.judge_clashes(region, touch.site, touch.bytes.into());
        }
    }

    #[cold]
    fn add_site(&mut self, site: u32) -> u16 {
        if self.sites.len() == usize::from(LAST_SITE) {
            return LAST_SITE;
        }
        self.site_numbers.insert(site, self.sites.len() as u16);
        self.sites.push(site);
        self.sites.len() as u16 - 1
    }

    #[cold]
    fn judge_clashes(&mut self, region: Region, site: u32, bytes: u64) {
        let block = &*self.blocks[0];
        let layout =
            if region == Region::Shared { block.shared.layout } else { self.global.layout };
        let party = |(class, cell): (Class, cell::Cell)| {
            let stamp = layout.stamp(cell, block.number);
            let site = self.sites.get(usize::from(cell::site(cell))).copied();
            Party { block: stamp.block, thread: stamp.thread, kind: class.kind(cell), site }
        };
        for Clash { address, earlier, later } in self.clashes.drain(..) {
            let both_set_flag = [earlier, later]
                .iter()
                .all(|(class, cell)| *class == Class::Write && cell & SETS_FLAG != 0);
            if both_set_flag && (self.flags.is_polled(address) || block.flags.is_polled(address)) {
                continue;
            }
            let earlier = party(earlier);
            let later = Party { site: Some(site), ..party(later) };
            let is_one_block = earlier.block == later.block;
            let are_both = |kind| earlier.kind == kind && later.kind == kind;
            let missing = match () {
                _ if are_both(AccessKind::Atomic) => Missing::WiderAtomic,
                _ if block.has_polled && !is_one_block && self.has_narrow_fence => {
                    Missing::WiderFence
                }
                _ if block.has_polled && !is_one_block => Missing::Fence,
                _ if earlier.site == later.site && are_both(AccessKind::Write) => Missing::Atomic,
                _ if earlier.site == later.site && region != Region::Shared => Missing::Atomic,
                _ if !is_one_block && [earlier.kind, later.kind].contains(&AccessKind::Atomic) => {
                    Missing::OtherLaunch
                }
                _ if !is_one_block => Missing::GridOrder,
                _ if earlier.thread / LANES == later.thread / LANES => Missing::WarpBarrier,
                _ => Missing::BlockBarrier,
            };
            let address = address - address % bytes;
            self.found.add(Race { address, bytes, earlier, later, missing });
        }
    }
}

impl Observer for Races {
    fn block_started(&mut self, number: u64, warps: usize) {
        let new = || {
            Box::new(Block {
                number,
                order: BlockOrder::default(),
                shared: Shadow::new(Layout::for_blocks(1)),
                phase: Phase::Untouched,
                postponed: Journal::default(),
                flags: Flags::default(),
                copies: PendingCopies::default(),
                has_polled: false,
                has_journalled: false,
            })
        };
        let mut block = self.spare.take().unwrap_or_else(new);
        block.number = number;
        block.order.start(self.global.layout.block_as_held(number), warps);
        block.forget_shared();
        block.flags = Flags::default();
        block.copies = PendingCopies::default();
        block.has_polled = false;
        block.has_journalled = false;
        self.blocks.push(block);
        self.note(Event::Started { block: number, warps });
    }

    #[inline(always)]
    fn warp_accessed(&mut self, at: WarpAt, access: &WarpAccess) {
        if access.region == Region::Uncontended {
            return;
        }
        let block = self.select(at.block);
        let is_plain = !access.order.is_strong()
            && access.purpose == Purpose::Any
            && block.order.warps[at.warp].fenced == 0
            && block.copies.is_empty();
        let (class, digests) = match access.kind {
            _ if !is_plain => return self.unusual_access(at, access),
            AccessKind::Read => (Class::Read, NO_DIGESTS),
            _ => (Class::Write, access.digests),
        };
        let touch = Touch::new(at.warp, access.site, class, 0, access.bytes);
        self.touch(access.region, &touch, access.runs, digests);
    }

    #[inline]
    fn warp_synchronised(&mut self, at: WarpAt, how: Synchronisation) {
        let block = self.select(at.block);
        match how {
            Synchronisation::Warp => {
                if block.has_journalled {
                    self.note(Event::Met(at));
                }
                self.changing_order().meet(at);
            }
            Synchronisation::Fence(_, scope) => self.fence(at, scope),
            Synchronisation::CommitCopies { is_bulk: false } => block.copies.commit(at),
            Synchronisation::AwaitCopies { is_bulk: false, pending } => {
                self.complete_copies(at, Some(pending))
            }
            Synchronisation::CommitCopies { .. } | Synchronisation::AwaitCopies { .. } => {}
        }
    }

    fn barrier_released(&mut self, number: u64, arrived: Option<&[u32]>) {
        let block = self.select(number);
        if let Some(arrived) = arrived {
            return self.changing_order().pass_partial_barrier(arrived);
        }
        block.order.pass_barrier();
        block.forget_shared();
        if std::mem::take(&mut block.has_journalled) {
            self.note(Event::PassedBarrier(number));
        }
    }

    fn block_finished(&mut self, number: u64) {
        self.select(number);
        self.spare = Some(self.blocks.swap_remove(0));
        self.note(Event::Finished(number));
    }
}

impl Block {
    fn forget_shared(&mut self) {
        if std::mem::replace(&mut self.phase, Phase::Untouched) == Phase::Mixed {
            self.shared.clear();
        }
        self.postponed.clear();
    }
}
