//! The bytes of global memory that a kernel has used, a bit for each, by source line and use.

use crate::memory::DEVICE_ADDRESSES;
use crate::numeric::{LANES, Row};
use crate::observer::{
    AccessKind, Observer, Purpose, Region, Scope, Synchronisation, WarpAccess, WarpAt,
};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

const PAGE_BYTES: u64 = 32 << 10;
const PAGE_WORDS: usize = PAGE_BYTES as usize / 64;
/// Each line has bits of its own. The lines past this many share theirs, and are not named.
const MAX_SITES: usize = 32;
/// A page with more separate ranges than this keeps its bits.
const MAX_RANGES: usize = 8;
const RECENT_PAGES: usize = 64;
const UNNAMED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Use {
    Read,
    Write,
    Atomic,
    /// A strong read, as of a flag.
    Poll,
    /// A strong store, or an atomic that is meant for the host or other devices.
    Signal,
}

impl Use {
    pub fn of(kind: AccessKind) -> Self {
        match kind {
            AccessKind::Read => Self::Read,
            AccessKind::Write => Self::Write,
            AccessKind::Atomic => Self::Atomic,
        }
    }

    pub fn kind(self) -> AccessKind {
        match self {
            Self::Read | Self::Poll => AccessKind::Read,
            Self::Write | Self::Signal => AccessKind::Write,
            Self::Atomic => AccessKind::Atomic,
        }
    }

    /// Whether two pieces of work need an order, if they use a byte in these ways.
    pub fn conflicts_with(self, other: Self) -> bool {
        let is_flag = |it| matches!(it, Self::Poll | Self::Signal);
        !is_flag(self) && !is_flag(other) && (self != other || self == Self::Write)
    }
}

/// What a line's stores have stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Stored {
    Nothing,
    /// By its digest.
    OneValue(u16),
    Several,
}

impl Stored {
    #[inline(always)]
    fn with(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, one) | (one, Self::Nothing) => one,
            _ if self == other => self,
            _ => Self::Several,
        }
    }

    #[inline(always)]
    fn by(access: &WarpAccess, lanes: u32) -> Self {
        let first = access.digests[lanes.trailing_zeros() as usize % LANES];
        let same = Row::lanes_where(|lane| access.digests[lane] == first);
        if lanes & !same == 0 { Self::OneValue(first) } else { Self::Several }
    }
}

/// Some of the bytes of one page.
pub struct Bits {
    start: u64,
    words: Box<[u64; PAGE_WORDS]>,
    stored: Stored,
}

/// Each word of a page that holds part of `range`, with a mask of that part.
#[inline(always)]
fn words_of(range: Range<u64>) -> impl Iterator<Item = (usize, u64)> {
    (range.start / 64..range.end.div_ceil(64)).map(move |word| {
        let below = range.start.saturating_sub(word * 64);
        let above = (word * 64 + 64).saturating_sub(range.end);
        (word as usize % PAGE_WORDS, (u64::MAX << below) & (u64::MAX >> above))
    })
}

impl Bits {
    fn new(start: u64) -> Self {
        Self { start, words: Box::new([0; PAGE_WORDS]), stored: Stored::Nothing }
    }

    /// `range` lies in the page, and is not empty.
    #[inline(always)]
    fn set(&mut self, range: Range<u64>) {
        let last = (range.end - 1) / 64;
        let mut word = range.start / 64;
        let mut mask = u64::MAX << (range.start % 64);
        while word < last {
            self.words[word as usize % PAGE_WORDS] |= std::mem::replace(&mut mask, u64::MAX);
            word += 1;
        }
        self.words[last as usize % PAGE_WORDS] |=
            mask & (u64::MAX >> (range.end.wrapping_neg() % 64));
    }

    /// The first byte of `range` for which `pick` of the two sides' bits is set. `None` for a side
    /// stands for every byte.
    pub fn find(
        sides: [Option<&Self>; 2],
        range: Range<u64>,
        pick: fn(u64, u64) -> u64,
    ) -> Option<u64> {
        let Some(page) = sides[0].or(sides[1]) else {
            return (pick(u64::MAX, u64::MAX) != 0).then_some(range.start);
        };
        words_of(range).find_map(|(index, mask)| {
            let [a, b] = sides.map(|side| side.map_or(u64::MAX, |bits| bits.words[index]));
            let picked = pick(a, b) & mask;
            (picked != 0)
                .then(|| page.start + index as u64 * 64 + u64::from(picked.trailing_zeros()))
        })
    }

    /// The addresses at which a range of set bits starts or ends, or `None` if there are too many.
    fn edges(&self) -> Option<Vec<u64>> {
        let mut edges = Vec::new();
        let mut before = 0;
        for index in 0..=PAGE_WORDS {
            let word = self.words.get(index).copied().unwrap_or(0);
            let mut changes = word ^ ((word << 1) | before);
            before = word >> 63;
            while changes != 0 {
                if edges.len() == 2 * MAX_RANGES {
                    return None;
                }
                edges.push(self.start + index as u64 * 64 + u64::from(changes.trailing_zeros()));
                changes &= changes - 1;
            }
        }
        Some(edges)
    }

    fn hull(&self) -> Range<u64> {
        let address = |index: usize| self.start + index as u64 * 64;
        let first = self.words.iter().position(|word| *word != 0).unwrap_or(0);
        let last = self.words.iter().rposition(|word| *word != 0).unwrap_or(0);
        address(first)..address(last + 1)
    }
}

/// A range that one line has used in one way: all of it, or the bytes in `bits`.
pub struct Piece {
    pub site: Option<u32>,
    pub how: Use,
    pub stored: Stored,
    pub range: Range<u64>,
    pub bits: Option<Arc<Bits>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    how: Use,
    site: u32,
    page: u64,
}

impl Key {
    /// Its place among the recent pages. A line often reads several buffers, whose pages may differ
    /// only in their high bits, so this is Fibonacci hashing.
    #[inline(always)]
    fn slot(self) -> usize {
        let mixed = (self.page ^ (u64::from(self.site) << 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed >> (64 - RECENT_PAGES.ilog2())) as usize + self.how as usize) % RECENT_PAGES
    }
}

pub struct Footprint {
    pages: Vec<(Key, Bits)>,
    numbers: FxHashMap<Key, usize>,
    recent: [Option<(Key, usize)>; RECENT_PAGES],
    sites: Vec<u32>,
    /// The widest scope of its fences and releases.
    pub fence: Option<Scope>,
    /// If no other work can race with the kernel, only its use of the host's memory matters.
    has_rivals: bool,
}

impl Footprint {
    pub(super) fn new(has_rivals: bool) -> Self {
        Self {
            pages: Vec::new(),
            numbers: FxHashMap::default(),
            recent: [None; RECENT_PAGES],
            sites: Vec::new(),
            fence: None,
            has_rivals,
        }
    }

    /// An empty one, for another host thread that runs blocks of the same launch.
    pub fn sibling(&self) -> Self {
        Self::new(self.has_rivals)
    }

    #[inline(always)]
    fn page(&mut self, key: Key) -> &mut Bits {
        let slot = key.slot();
        let number = match self.recent[slot] {
            Some((recent, number)) if recent == key => number,
            _ => {
                let number = self.look_up(key);
                self.recent[slot] = Some((key, number));
                number
            }
        };
        &mut self.pages[number].1
    }

    #[inline(never)]
    fn look_up(&mut self, key: Key) -> usize {
        self.numbers.get(&key).copied().unwrap_or_else(|| self.add_page(key))
    }

    #[cold]
    fn add_page(&mut self, key: Key) -> usize {
        let new_site = Some(key.site).filter(|site| *site != UNNAMED && !self.sites.contains(site));
        let number = if new_site.is_some() && self.sites.len() == MAX_SITES {
            self.look_up(Key { site: UNNAMED, ..key })
        } else {
            self.sites.extend(new_site);
            self.pages.push((key, Bits::new(key.page * PAGE_BYTES)));
            self.pages.len() - 1
        };
        self.numbers.insert(key, number);
        number
    }

    fn note_fence(&mut self, scope: Scope) {
        if scope == Scope::System || (scope == Scope::Device && self.fence.is_none()) {
            self.fence = Some(scope);
        }
    }

    /// Takes in what another host thread has seen of the same launch.
    pub fn absorb(&mut self, other: Self) {
        for (key, bits) in other.pages {
            let own = self.page(key);
            own.stored = own.stored.with(bits.stored);
            own.words.iter_mut().zip(*bits.words).for_each(|(own, other)| *own |= other);
        }
    }

    /// All that it has seen since it was last asked.
    pub fn take_pieces(&mut self) -> Vec<Piece> {
        let mut pages = std::mem::take(&mut self.pages);
        self.numbers.clear();
        self.recent.fill(None);
        pages.sort_unstable_by_key(|(key, _)| *key);
        let mut pieces: Vec<Piece> = Vec::new();
        for (Key { how, site, .. }, bits) in pages {
            let site = (site != UNNAMED).then_some(site);
            let stored = bits.stored;
            let Some(edges) = bits.edges() else {
                pieces.push(Piece {
                    site,
                    how,
                    stored,
                    range: bits.hull(),
                    bits: Some(Arc::new(bits)),
                });
                continue;
            };
            for &[start, end] in edges.as_chunks().0 {
                let goes_on = |last: &&mut Piece| {
                    (last.how, last.site, last.stored, last.range.end) == (how, site, stored, start)
                        && last.bits.is_none()
                };
                match pieces.last_mut().filter(goes_on) {
                    Some(last) => last.range.end = end,
                    None => pieces.push(Piece { site, how, stored, range: start..end, bits: None }),
                }
            }
        }
        pieces
    }
}

impl Observer for Footprint {
    #[inline(always)]
    fn warp_accessed(&mut self, at: WarpAt, access: &WarpAccess) {
        if access.region == Region::Shared {
            return;
        }
        let how = match access.kind {
            kind if !access.order.is_strong() => Use::of(kind),
            AccessKind::Read => Use::Poll,
            AccessKind::Write => Use::Signal,
            AccessKind::Atomic if access.changed == 0 && access.purpose != Purpose::Reduction => {
                Use::Poll
            }
            AccessKind::Atomic if access.scope == Scope::System => Use::Signal,
            AccessKind::Atomic => Use::Atomic,
        };
        if access.order.releases() {
            self.note_fence(access.scope);
        }
        if !self.has_rivals && DEVICE_ADDRESSES.contains(&access.runs[0].address) {
            return;
        }
        for run in access.runs {
            for Range { mut start, end } in run.ranges(access.bytes) {
                while start < end {
                    let page = start / PAGE_BYTES;
                    let stop = end.min((page + 1) * PAGE_BYTES);
                    let bits = self.page(Key { how, site: access.site, page });
                    bits.set(start..stop);
                    if how == Use::Write && bits.stored != Stored::Several {
                        bits.stored = bits.stored.with(Stored::by(access, at.lanes));
                    }
                    start = stop;
                }
            }
        }
    }

    fn warp_synchronised(&mut self, _: WarpAt, how: Synchronisation) {
        if let Synchronisation::Fence(_, scope) = how {
            self.note_fence(scope);
        }
    }
}
