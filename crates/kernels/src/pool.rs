//! A thread pool that forks and joins in about a microsecond.
//!
//! An update has several parallel phases of some 100 µs, so workers spin briefly before they sleep.
//! The caller works too, and waits only for workers that have joined in: one that the system has
//! not scheduled delays nobody. A pool is an ordinary value, so none outlives a `fork`.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::crowding::Crowding;

/// How long a thread with nothing to do keeps its core.
const PATIENCE: Duration = Duration::from_micros(150);

// The parts of `Shared::state`.
const INSIDE: u64 = (1 << 30) - 1;
const OPEN: u64 = 1 << 30;
const SHUT_DOWN: u64 = 1 << 31;
const ROUND: u64 = 1 << 32;

type Job<'a> = &'a (dyn Fn(usize) + Sync);

/// Threads that are started on first use and stopped on drop.
#[derive(Debug)]
pub struct Pool {
    threads: usize,
    workers: Vec<JoinHandle<()>>,
    shared: Arc<Shared>,
    cursors: Vec<Cursor>,
    crowding: Crowding,
}

#[derive(Debug, Default)]
struct Shared {
    /// The round's number, whether workers may still join it, and how many are inside.
    state: AtomicU64,
    /// Points to the round's `Job`, on the caller's stack.
    job: AtomicPtr<()>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// The next item of one thread's share, on cache lines of its own.
#[derive(Debug, Default)]
#[repr(align(128))]
struct Cursor(AtomicUsize);

/// A slice whose elements are lent to different threads.
struct Lent<T>(*mut T);

// SAFETY: each element goes to one thread at a time, which needs only `T: Send`.
unsafe impl<T: Send> Sync for Lent<T> {}

impl<T> Lent<T> {
    fn at(&self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }
}

impl Pool {
    /// A pool of up to this many threads, the caller's included.
    pub fn new(threads: usize) -> Self {
        let threads = threads.max(1);
        Self {
            threads,
            workers: Vec::new(),
            shared: Arc::default(),
            cursors: Vec::new(),
            crowding: Crowding::default(),
        }
    }

    /// The most threads that will work at once.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Calls `work(index, item)` once for each item.
    pub fn for_each<T: Send>(&mut self, items: &mut [T], work: impl Fn(usize, &mut T) + Sync) {
        self.for_each_with(items, &mut Vec::new(), |index, item, ()| work(index, item));
    }

    /// As [`Self::for_each`], lending each thread one element of `scratch`, which grows as needed.
    ///
    /// A thread starts on the same share of the items in every call, where its cache is warm, and
    /// then helps with the other shares.
    pub fn for_each_with<T: Send, S: Default + Send>(
        &mut self,
        items: &mut [T],
        scratch: &mut Vec<S>,
        work: impl Fn(usize, &mut T, &mut S) + Sync,
    ) {
        let count = items.len();
        let threads = self.start_threads(count);
        if scratch.len() < threads {
            scratch.resize_with(threads, S::default);
        }
        if threads == 1 || self.crowding.is_crowded() {
            let items = items.iter_mut().enumerate();
            return items.for_each(|(index, item)| work(index, item, &mut scratch[0]));
        }
        self.cursors.resize_with(threads, Cursor::default);
        for (share, cursor) in self.cursors.iter_mut().enumerate() {
            *cursor.0.get_mut() = share * count / threads;
        }
        let (items, scratch) = (Lent(items.as_mut_ptr()), Lent(scratch.as_mut_ptr()));
        let [start, worked, joined] = self.run_round(&|thread| {
            if thread >= threads {
                return;
            }
            // SAFETY: `thread` is in bounds, and no other thread has this number.
            let scratch = unsafe { &mut *scratch.at(thread) };
            for share in (thread..threads).chain(0..thread) {
                let end = (share + 1) * count / threads;
                let claim = || self.cursors[share].0.fetch_add(1, Ordering::Relaxed);
                for index in std::iter::repeat_with(claim).take_while(|&index| index < end) {
                    // SAFETY: the shares divide `0..count`, and a cursor gives each index once.
                    work(index, unsafe { &mut *items.at(index) }, scratch);
                }
            }
        });
        self.crowding.note(joined, worked - start, joined - worked);
    }

    /// Starts the threads that `items` can occupy, and returns how many will work on them.
    fn start_threads(&mut self, items: usize) -> usize {
        while self.workers.len() + 1 < self.threads.min(items) {
            let (shared, number) = (Arc::clone(&self.shared), self.workers.len() + 1);
            match thread::Builder::new().spawn(move || shared.serve(number)) {
                Ok(worker) => self.workers.push(worker),
                // Results do not depend on the number of threads, so fewer will do.
                Err(_) => self.threads = number,
            }
        }
        self.threads.min(items).max(1)
    }

    /// Runs `job(0)` here, and `job(n)` on each worker `n` that turns up before that ends. Says
    /// when it began, when `job(0)` ended, and when all had.
    fn run_round(&self, job: Job<'_>) -> [Instant; 3] {
        let (shared, start) = (&*self.shared, Instant::now());
        shared.job.store((&raw const job).cast_mut().cast(), Ordering::Relaxed);
        shared.state.fetch_add(ROUND | OPEN, Ordering::Release);
        self.workers.iter().for_each(|worker| worker.thread().unpark());
        shared.run(job, 0);
        shared.state.fetch_and(!OPEN, Ordering::AcqRel);
        let worked = Instant::now();
        let all_left = || shared.state.load(Ordering::Acquire) & INSIDE == 0;
        wait_until(all_left, || thread::sleep(PATIENCE / 3));
        let panic = shared.panic.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
        [start, worked, Instant::now()]
    }
}

impl Shared {
    fn serve(&self, number: usize) {
        let mut last_round = 0;
        loop {
            let is_news = |state: u64| state & OPEN != 0 && state / ROUND != last_round;
            let is_called = || {
                let state = self.state.load(Ordering::Relaxed);
                is_news(state) || state & SHUT_DOWN != 0
            };
            wait_until(is_called, thread::park);
            let join = |state| is_news(state).then_some(state + 1);
            match self.state.fetch_update(Ordering::Acquire, Ordering::Relaxed, join) {
                Ok(state) => {
                    last_round = state / ROUND;
                    // SAFETY: we joined an open round, whose caller keeps the job alive until
                    // everyone inside has left.
                    let job = unsafe { *self.job.load(Ordering::Relaxed).cast::<Job<'_>>() };
                    self.run(job, number);
                    self.state.fetch_sub(1, Ordering::Release);
                }
                Err(state) if state & SHUT_DOWN != 0 => return,
                Err(_) => {}
            }
        }
    }

    /// A panic is held until the round is over, since others still borrow from the caller.
    fn run(&self, job: Job<'_>, number: usize) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| job(number))) {
            *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
        }
    }
}

/// Spins for a while, and rests between looks after that.
fn wait_until(is_ready: impl Fn() -> bool, rest: impl Fn()) {
    let mut start = None;
    loop {
        for _ in 0..32 {
            if is_ready() {
                return;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            rest();
            if is_ready() {
                return;
            }
            start = None;
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.state.fetch_or(SHUT_DOWN, Ordering::Release);
        for worker in self.workers.drain(..) {
            worker.thread().unpark();
            // Workers catch their jobs' panics, so there is no error to pass on.
            let _ = worker.join();
        }
    }
}
