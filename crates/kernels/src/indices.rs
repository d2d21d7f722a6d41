//! Turns bits into lists of positions, once for all the tiles that will use them.

use std::ops::Range;

use fearless_simd::{prelude::*, u32x8};

/// For each byte, the positions of its set bits.
static POSITIONS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut rest, mut found) = (byte as u32, 0);
        while rest != 0 {
            table[byte][found] = rest.trailing_zeros();
            rest &= rest - 1;
            found += 1;
        }
        byte += 1;
    }
    table
};

/// Many lists of positions, end to end.
#[derive(Clone, Debug, Default)]
pub(crate) struct Indices {
    buffer: Vec<u32>,
    used: usize,
}

impl Indices {
    pub fn clear(&mut self) {
        self.used = 0;
    }

    #[inline(always)]
    pub fn get(&self, list: &Range<usize>) -> &[u32] {
        &self.buffer[list.clone()]
    }

    /// The free space, which holds at least `count` entries.
    #[inline(always)]
    fn reserve(&mut self, count: usize) -> &mut [u32] {
        if self.buffer.len() < self.used + count {
            self.buffer.resize(2 * (self.used + count), 0);
        }
        &mut self.buffer[self.used..]
    }

    #[inline(always)]
    fn commit(&mut self, count: usize) -> Range<usize> {
        self.used += count;
        self.used - count..self.used
    }

    pub fn push(&mut self, positions: &[u32]) -> Range<usize> {
        self.reserve(positions.len())[..positions.len()].copy_from_slice(positions);
        self.commit(positions.len())
    }

    pub fn len(&self) -> usize {
        self.used
    }

    /// Appends the positions of the set bits.
    #[inline(always)]
    pub fn push_ones<S: Simd>(
        &mut self,
        simd: S,
        words: impl ExactSizeIterator<Item = u64> + Clone,
    ) -> Range<usize> {
        let count = count_ones(words.clone());
        write_positions(simd, words, count, self.reserve(count + 8));
        self.commit(count)
    }
}

/// Writes the positions of the `count` set bits. Up to eight entries after them are spoiled.
#[inline(always)]
fn write_positions<S: Simd>(
    simd: S,
    words: impl ExactSizeIterator<Item = u64>,
    count: usize,
    out: &mut [u32],
) {
    let mut found = 0;
    if 2 * count < words.len() {
        for (index, mut word) in words.enumerate() {
            while word != 0 {
                out[found] = 64 * index as u32 + word.trailing_zeros();
                word &= word - 1;
                found += 1;
            }
        }
        return;
    }
    // A loop over bits mispredicts once a word. This writes eight entries for every byte instead,
    // and lets the next byte overwrite the unused ones.
    let mut base = u32x8::splat(simd, 0);
    for word in words {
        for byte in word.to_le_bytes() {
            let positions = u32x8::load_array_ref(simd, &POSITIONS[usize::from(byte)]);
            (positions + base).store_slice(&mut out[found..found + 8]);
            found += byte.count_ones() as usize;
            base += 8;
        }
    }
}

#[inline(always)]
pub(crate) fn count_ones(words: impl Iterator<Item = u64>) -> usize {
    let mut count = 0;
    for word in words {
        count += word.count_ones() as usize;
    }
    count
}
