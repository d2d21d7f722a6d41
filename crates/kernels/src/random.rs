//! Random numbers as pure functions of a key and a position.
//!
//! Nothing has state, so a draw does not depend on which thread makes it, or in what order.

use fearless_simd::{f32x8, f32x16, prelude::*, u32x16};

const GOLDEN_64: u64 = 0x9e37_79b9_7f4a_7c15;
const GOLDEN_32: u32 = 0x9e37_79b9;
/// Multipliers of a 32-bit hash with low avalanche bias (C. Wellons's hash prospector).
const MIXERS: [u32; 2] = [0x21f0_aaad, 0x735a_2d97];
/// The multiplier of a good congruential generator (Steele and Vigna 2021). A number and its next few
/// multiples by this are a random one of 2³² points, which fill a cube more evenly than random ones.
pub(crate) const LATTICE: u32 = 0x93d7_65dd;
/// Subtracting this from a float in [1, 2) gives the midpoints of 2²³ equal parts of (0, 1).
const ALMOST_ONE: f32 = 1.0 - f32::EPSILON / 2.0;

/// A key for random numbers. Streams form a tree: (seed, update, chain, …) names one of them.
///
/// Take either children or numbers from a stream, and use each position for one purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream(u64);

impl Stream {
    /// The root of a tree.
    pub fn new(seed: u64) -> Self {
        Self(seed).child(0)
    }

    /// An independent stream: output `index` of SplitMix64 started at this key.
    #[inline]
    #[must_use]
    pub fn child(self, index: u64) -> Self {
        let mut key = self.0.wrapping_add(GOLDEN_64.wrapping_mul(index.wrapping_add(1)));
        key = (key ^ key >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        key = (key ^ key >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(key ^ key >> 31)
    }

    /// The stream whose children are this one's from number `count` on.
    #[must_use]
    pub fn skipping(self, count: u64) -> Self {
        Self(self.0.wrapping_add(GOLDEN_64.wrapping_mul(count)))
    }

    /// The key, which also serves as a hash of the way to this stream.
    pub fn key(self) -> u64 {
        self.0
    }

    /// The number at `position`, uniform and strictly between 0 and 1.
    #[inline]
    pub fn uniform(self, position: usize) -> f32 {
        f32::from_bits(self.bits(position) >> 9 | 1f32.to_bits()) - ALMOST_ONE
    }

    /// The 32 random bits that it is made from.
    #[inline]
    pub fn bits(self, position: usize) -> u32 {
        let mut bits = (position as u32).wrapping_mul(GOLDEN_32).wrapping_add(self.0 as u32);
        bits = (bits ^ bits >> 16).wrapping_mul(MIXERS[0]);
        (bits ^ bits >> 15).wrapping_add((self.0 >> 32) as u32).wrapping_mul(MIXERS[1])
    }

    /// The standard normal number at `position`, by the Box–Muller transform.
    pub fn normal(self, position: usize) -> f32 {
        let radius = (-2.0 * self.uniform(2 * position).ln()).sqrt();
        radius * (std::f32::consts::TAU * self.uniform(2 * position + 1)).cos()
    }

    /// The whole number at `position`, uniform below `limit`.
    pub fn below(self, position: usize, limit: usize) -> usize {
        ((u128::from(self.child(position as u64).0) * limit as u128) >> 64) as usize
    }

    /// The numbers below `len` in a random order.
    pub fn permutation(self, len: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..len).collect();
        for last in (1..len).rev() {
            order.swap(last, self.below(last, last + 1));
        }
        order
    }
}

/// The numbers of [`Stream::uniform`], sixteen at a time.
pub(crate) struct Uniforms<S: Simd> {
    counters: u32x16<S>,
    key: u32x16<S>,
}

impl<S: Simd> Uniforms<S> {
    #[inline(always)]
    pub fn new(simd: S, stream: Stream, first: usize) -> Self {
        let lanes = u32x16::from_fn(simd, |lane| (lane as u32).wrapping_mul(GOLDEN_32));
        let start = (first as u32).wrapping_mul(GOLDEN_32).wrapping_add(stream.0 as u32);
        Self { counters: lanes + start, key: u32x16::splat(simd, (stream.0 >> 32) as u32) }
    }

    #[inline(always)]
    pub fn next(&mut self) -> f32x16<S> {
        to_uniform(self.next_bits(16))
    }

    /// Eight numbers, and those times [`LATTICE`] modulo 1.
    #[inline(always)]
    pub fn next_pairs(&mut self) -> [f32x8<S>; 2] {
        let bits = self.next_bits(8).split().0;
        to_uniform(bits.combine(bits * LATTICE)).split().into()
    }

    /// Sixteen numbers times 2³², after which it moves on by so many positions.
    #[inline(always)]
    pub fn next_bits(&mut self, positions: u32) -> u32x16<S> {
        let mut bits = self.counters;
        self.counters = bits + GOLDEN_32.wrapping_mul(positions);
        bits = (bits ^ (bits >> 16)) * MIXERS[0];
        ((bits ^ (bits >> 15)) + self.key) * MIXERS[1]
    }
}

#[inline(always)]
fn to_uniform<S: Simd>(bits: u32x16<S>) -> f32x16<S> {
    ((bits >> 9) | 1f32.to_bits()).bitcast::<f32x16<S>>() - ALMOST_ONE
}
