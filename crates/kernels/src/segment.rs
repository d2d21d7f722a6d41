//! Lists of the rows that states select from one segment of a strip, and the sums of those.

use std::ops::Range;

use fearless_simd::{i16x32, prelude::*, u8x64, u16x8};

use crate::isa::{Cache, prefetch};
use crate::strips::{LONGEST_SEGMENT, Line};

/// Rows are named by their offsets in units of 8 bytes, which an address can scale for nothing.
const PER_LINE: u16 = 8;
/// The rows that one turn of a loop takes. Lists are filled up with the row of zeros.
const TURN: usize = 8;

/// For each byte, the offsets of its set bits.
static OFFSETS: [[u16; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut rest, mut found) = (byte as u32, 0);
        while rest != 0 {
            table[byte][found] = rest.trailing_zeros() as u16 * PER_LINE;
            rest &= rest - 1;
            found += 1;
        }
        byte += 1;
    }
    table
};

/// For each byte of a segment, the offset of its first bit.
static BASES: [[u16; 8]; LONGEST_SEGMENT / 8] = {
    let mut table = [[0; 8]; LONGEST_SEGMENT / 8];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = [(8 * byte as u16 + 1) * PER_LINE; 8];
        byte += 1;
    }
    table
};

/// What some rows of states take from a segment, in whichever strip.
#[derive(Clone, Debug, Default)]
pub(crate) struct Segment {
    lists: Vec<List>,
    /// Their offsets, end to end, and how many those are.
    offsets: Vec<u16>,
    len: usize,
}

/// What one row takes from one segment.
#[derive(Clone, Copy, Debug)]
struct List {
    way: Way,
    turns: u16,
    row: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    /// The sum of the rows replaces the output.
    Set,
    /// It is added to the output.
    Add,
    /// The first half of the list is added to the output, and the second half is subtracted.
    Flip,
}

impl Segment {
    pub fn clear(&mut self) {
        self.lists.clear();
    }

    /// Gives a row of states a list of at least `len` offsets.
    #[inline(always)]
    pub fn plan(&mut self, row: usize, way: Way, len: usize) {
        self.lists.push(List { way, turns: len.div_ceil(TURN) as u16, row: row as u32 });
    }

    /// Writes the lists' offsets, from these words of rows that are `width` words long. `bits` has
    /// those that are on, that have come on and that have gone off, each with eight words to spare.
    #[inline(always)]
    pub fn write<S: Simd>(
        &mut self,
        simd: S,
        bits: &[Vec<u64>; 3],
        words: Range<usize>,
        width: usize,
    ) {
        // Loops of equal length in a row have their ends predicted.
        self.lists.sort_unstable_by_key(|it| (it.way as u32) << 16 | u32::from(it.turns));
        self.len = self.lists.iter().map(|it| TURN * usize::from(it.turns)).sum();
        self.offsets.resize(self.offsets.len().max(self.len + 16), 0);
        let mut start = 0;
        for list in &self.lists {
            let sources = if list.way == Way::Flip { &bits[1..] } else { &bits[..1] };
            let len = (TURN * usize::from(list.turns)) >> (sources.len() - 1);
            for source in sources {
                let bytes =
                    bytemuck::cast_slice(&source[list.row as usize * width + words.start..]);
                write_offsets(simd, bytes, 8 * words.len(), &mut self.offsets[start..][..len + 16]);
                start += len;
            }
        }
    }

    /// Brings the first of each row's `stride` lines of `out` up to date.
    ///
    /// # Safety
    ///
    /// There must be a line for each bit of the words that were written, after that of zeros.
    #[inline(always)]
    pub unsafe fn add_up<S: Simd>(&self, simd: S, lines: &[Line], out: &mut [Line], stride: usize) {
        let mut ahead = Lookahead::new(lines, self.len);
        let (lists, mut rest) = (&*self.lists, self.offsets.as_chunks::<{ TURN / 2 }>().0);
        for (at, list) in lists.iter().enumerate() {
            let soon = lists[(at + 2).min(lists.len() - 1)].row as usize;
            prefetch(out.as_ptr().wrapping_add(soon * stride), Cache::First);
            let (first, second);
            (first, rest) = rest.split_at(list.turns.into());
            (second, rest) = rest.split_at(list.turns.into());
            // Where an addition takes two cycles, it takes four sums to add two lines in each.
            let mut sums = [[i16x32::splat(simd, 0); 2]; 2];
            for (first, second) in first.iter().zip(second) {
                ahead.turn();
                for (pair, four) in sums.iter_mut().zip([first, second]) {
                    // Loads are the bottleneck, so four offsets share one.
                    let four: u64 = bytemuck::cast(*four);
                    for part in 0..4 {
                        let offset = usize::from((four >> (16 * part)) as u16);
                        // SAFETY: the caller's promise.
                        let line = unsafe { &*lines.as_ptr().cast::<u64>().add(offset).cast() };
                        pair[part % 2] += i16x32::load_array_ref(simd, line);
                    }
                }
            }
            let (out, [first, second]) =
                (&mut out[list.row as usize * stride], sums.map(|[a, b]| a + b));
            let sum = match list.way {
                Way::Set => first + second,
                Way::Add => i16x32::load_array_ref(simd, out) + first + second,
                Way::Flip => i16x32::load_array_ref(simd, out) + first - second,
            };
            sum.store_array(out);
        }
    }
}

/// Writes the offsets of the bits in the first `count` bytes, and then zeros. There must be 64
/// bytes to spare, and room for 16 entries more.
#[inline(always)]
fn write_offsets<S: Simd>(simd: S, bytes: &[u8], count: usize, out: &mut [u16]) {
    let mut found = 0;
    for first in (0..count).step_by(64) {
        let bytes: &[u8; 64] = bytes[first..].first_chunk().expect("there are bytes to spare");
        let bases: &[_; 64] = BASES[first..].first_chunk().expect("a segment is no longer");
        let is_ours = u64::MAX >> (64 - (count - first).min(64));
        let mut left = u8x64::load_array_ref(simd, bytes).simd_ne(0).to_bitmask() & is_ours;
        // A loop over bits would take more turns. This writes eight entries for a byte, and lets
        // the next byte overwrite the unused ones.
        while left != 0 {
            let at = left.trailing_zeros() as usize;
            let offsets = u16x8::load_array_ref(simd, &OFFSETS[usize::from(bytes[at])]);
            (offsets + u16x8::load_array_ref(simd, &bases[at]))
                .store_slice(&mut out[found..found + 8]);
            found += bytes[at].count_ones() as usize;
            left &= left - 1;
        }
    }
    // Lists are seldom much longer than their bits are many, and a call would cost more.
    out[found..found + 16].fill(0);
    if found + 32 < out.len() {
        out[found + 16..].fill(0);
    }
}

/// Fetches the next segment bit by bit, while one is walked.
struct Lookahead {
    line: *const Line,
    /// In bytes.
    pace: usize,
}

impl Lookahead {
    const LINE: usize = size_of::<Line>();

    #[inline(always)]
    fn new(walked: &[Line], offsets: usize) -> Self {
        // With few offsets, most of a segment is never read.
        let pace = if offsets > walked.len() { size_of_val(walked) * TURN / offsets } else { 0 };
        Self { line: walked.as_ptr_range().end, pace: pace.min(3 * Self::LINE) }
    }

    #[inline(always)]
    fn turn(&mut self) {
        prefetch(self.line, Cache::Second);
        if self.pace > Self::LINE {
            prefetch(self.line.wrapping_add(1), Cache::Second);
            prefetch(self.line.wrapping_add(2), Cache::Second);
        }
        self.line = self.line.wrapping_byte_add(self.pace);
    }
}
