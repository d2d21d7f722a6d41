//! A buffer that starts on a cache line, so that no vector load straddles two.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

use crate::allocator::prefer_huge_pages;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Aligned<T> {
    lines: Vec<Line>,
    element: PhantomData<T>,
}

impl<T: Pod> Aligned<T> {
    /// At least `len` zeros.
    pub fn zeros(len: usize) -> Self {
        let mut buffer = Self { lines: Vec::new(), element: PhantomData };
        buffer.grow(len);
        buffer
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.lines.clone_from(&other.lines);
    }

    /// Makes room for at least `len` values, keeping those that are there.
    pub fn grow(&mut self, len: usize) {
        let lines = (len * size_of::<T>()).div_ceil(size_of::<Line>());
        if lines > self.lines.len() {
            self.lines.reserve(lines - self.lines.len());
            prefer_huge_pages(self.lines.spare_capacity_mut());
            self.lines.resize(lines, Line::zeroed());
        }
    }
}

impl<T: Pod> Deref for Aligned<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.lines)
    }
}

impl<T: Pod> DerefMut for Aligned<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.lines)
    }
}
