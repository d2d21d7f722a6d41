//! Dealings with the system's memory.

use std::alloc::{GlobalAlloc, Layout, System};

/// Asks for large pages, as NumPy does: with small ones, touching fresh memory takes longer than
/// most kernels take to fill it.
pub(crate) fn prefer_huge_pages<T>(_memory: &mut [T]) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = _memory.as_mut_ptr().cast::<std::ffi::c_void>();
        let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
        let len = size_of_val(_memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if len > 0 {
            use rustix::mm::{Advice, madvise};
            // SAFETY: the range is within the slice, and this advice changes no content. It may be
            // refused, which costs only time.
            let _ = unsafe { madvise(start.byte_add(skipped), len, Advice::LinuxHugepage) };
        }
    }
}

/// The system's allocator, for a program that would rather end with a message than abort. It calls
/// its function, which must not allocate, when the system has no more memory to give.
#[derive(Debug)]
pub struct OnExhaustion(pub fn() -> !);

impl OnExhaustion {
    fn checked(&self, memory: *mut u8) -> *mut u8 {
        if memory.is_null() { self.0() } else { memory }
    }
}

// SAFETY: each method passes its arguments to the system's allocator, and returns that one's result.
unsafe impl GlobalAlloc for OnExhaustion {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        self.checked(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        self.checked(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        self.checked(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}
