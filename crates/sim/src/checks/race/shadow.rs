//! The cells behind each address. They are made a page and a class at a time, when first needed.
//!
//! Most pages are only ever used by *groups*: 16 lanes in a row, at words in a row, from a multiple
//! of 16 words on. Such a page is *packed*. Its arrays hold only the first cell of each group, and
//! that of the writes is followed by their digests.

use super::cell::{Cell, Class, DIGEST, Layout, THREAD_SHIFT};
use crate::numeric::HALF;
use rustc_hash::FxHashMap;

pub(super) const PAGE_BYTES: u64 = 1024;
pub(super) const GROUP: usize = HALF;
const RECENT_PAGES: usize = 32;
const DIGESTS_IN_CELL: usize = size_of::<Cell>() / size_of::<u16>();

#[derive(Clone, Copy)]
pub(super) struct Page {
    /// A cell stands for 2 to the power of this many bytes: the narrowest access to the page.
    pub shift: u32,
    is_packed: bool,
    /// Where each class's two arrays of cells start, or 0.
    arrays: [[usize; 2]; 3],
}

impl Page {
    #[inline(always)]
    pub fn arrays(&self, class: Class) -> [usize; 2] {
        self.arrays[class as usize]
    }

    #[inline(always)]
    pub fn all_arrays(&self) -> &[usize] {
        self.arrays.as_flattened()
    }

    #[inline(always)]
    fn words(&self) -> usize {
        PAGE_BYTES as usize >> self.shift
    }

    /// The place of an address in each array, if it is not packed.
    #[inline(always)]
    pub fn index(&self, address: u64) -> usize {
        (address % PAGE_BYTES) as usize >> self.shift
    }
}

pub(super) struct Shadow {
    pub layout: Layout,
    pub pages: Vec<Page>,
    /// Every page's arrays, after one unused cell.
    pub cells: Vec<Cell>,
    numbers: FxHashMap<u64, usize>,
    /// Some of `numbers`, by the low bits of their keys.
    recent: [(u64, usize); RECENT_PAGES],
}

impl Shadow {
    const NO_PAGES: [(u64, usize); RECENT_PAGES] = [(u64::MAX, 0); RECENT_PAGES];

    pub fn new(layout: Layout) -> Self {
        let numbers = FxHashMap::default();
        Self { layout, pages: Vec::new(), cells: vec![0], numbers, recent: Self::NO_PAGES }
    }

    pub fn clear(&mut self) {
        // Clearing takes as long as the table is large.
        self.numbers.shrink_to(4 * self.pages.len().max(16));
        self.numbers.clear();
        self.pages.clear();
        self.cells.truncate(1);
        self.recent = Self::NO_PAGES;
    }

    /// The number of the page at `address`, which is then not packed, and has cells that are no
    /// wider than `bytes`.
    #[inline(always)]
    pub fn page(&mut self, address: u64, bytes: u64) -> usize {
        let shift = bytes.trailing_zeros();
        let number = self.find_or_add(address, shift, false);
        if self.pages[number].is_packed {
            self.unpack(number);
        }
        if self.pages[number].shift > shift {
            self.refine(number, shift);
        }
        number
    }

    /// The page at `address` and all cells, if it was used lately and has a cell for each `bytes`.
    #[inline(always)]
    pub fn recent_page(&mut self, address: u64, bytes: u64) -> Option<(&Page, &mut [Cell])> {
        let key = address / PAGE_BYTES;
        let (recent, number) = self.recent[key as usize % RECENT_PAGES];
        let page = self.pages.get(number)?;
        let fits = recent == key && !page.is_packed && 1 << page.shift == bytes;
        fits.then_some((page, &mut self.cells))
    }

    /// The number of the page at `address`, if it is new, or packed with words of `bytes`.
    #[inline(always)]
    pub fn packed_page(&mut self, address: u64, bytes: u64) -> Option<usize> {
        let shift = bytes.trailing_zeros();
        let number = self.find_or_add(address, shift, true);
        let page = &self.pages[number];
        (page.is_packed && page.shift == shift).then_some(number)
    }

    #[inline(always)]
    fn find_or_add(&mut self, address: u64, shift: u32, is_packed: bool) -> usize {
        let key = address / PAGE_BYTES;
        let slot = key as usize % RECENT_PAGES;
        if self.recent[slot].0 != key {
            let number = self.numbers.get(&key).copied();
            let number = number.unwrap_or_else(|| self.add_page(key, shift, is_packed));
            self.recent[slot] = (key, number);
        }
        self.recent[slot].1
    }

    #[inline(never)]
    fn add_page(&mut self, key: u64, shift: u32, is_packed: bool) -> usize {
        self.numbers.insert(key, self.pages.len());
        self.pages.push(Page { shift, is_packed, arrays: [[0; 2]; 3] });
        self.pages.len() - 1
    }

    /// Those of a packed page that has been written to, by word.
    #[inline(always)]
    pub fn digests(&mut self, number: usize) -> &mut [u16] {
        let page = &self.pages[number];
        let start = page.arrays(Class::Write)[0] + page.words() / GROUP;
        bytemuck::cast_slice_mut(&mut self.cells[start..][..page.words() / DIGESTS_IN_CELL])
    }

    #[inline(never)]
    fn unpack(&mut self, number: usize) {
        let page = self.pages[number];
        for class in Class::ALL.into_iter().filter(|class| page.arrays(*class)[0] != 0) {
            let [packed, _] = page.arrays(class);
            let unpacked = self.cells.len();
            for group in 0..page.words() / GROUP {
                let mut cells = [self.cells[packed + group]; GROUP];
                if cells[0] != 0 {
                    let digests = match class {
                        Class::Write => &self.digests(number)[group * GROUP..][..GROUP],
                        _ => &[0; GROUP],
                    };
                    for (lane, (cell, digest)) in (0..).zip(cells.iter_mut().zip(digests)) {
                        *cell += (lane << THREAD_SHIFT) | (Cell::from(*digest) & DIGEST);
                    }
                }
                self.cells.extend(cells);
            }
            self.pages[number].arrays[class as usize][0] = unpacked;
        }
        self.pages[number].is_packed = false;
    }

    #[cold]
    fn refine(&mut self, number: usize, shift: u32) {
        let page = &mut self.pages[number];
        let coarser = std::mem::replace(&mut page.shift, shift) - shift;
        let words = page.words();
        for array in page.arrays.iter_mut().flatten().filter(|array| **array != 0) {
            let old = std::mem::replace(array, self.cells.len());
            for index in 0..words {
                self.cells.push(self.cells[old + (index >> coarser)]);
            }
        }
    }

    /// Where the first or second array of a class starts. It is made if need be.
    #[inline(always)]
    pub fn array(&mut self, number: usize, class: Class, which: usize) -> usize {
        let page = &mut self.pages[number];
        let words = page.words();
        let array = &mut page.arrays[class as usize][which];
        if *array == 0 {
            let length = match (page.is_packed, class) {
                (false, _) => words,
                (true, Class::Write) => words / GROUP + words / DIGESTS_IN_CELL,
                (true, _) => words / GROUP,
            };
            *array = self.cells.len();
            self.cells.resize(*array + length, 0);
        }
        *array
    }
}
