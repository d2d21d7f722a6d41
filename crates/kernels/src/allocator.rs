//! The system's allocator, for a program that would rather end with a message than abort.

use std::alloc::{GlobalAlloc, Layout, System};

/// Calls its function, which must not allocate, when the system has no more memory to give.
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
