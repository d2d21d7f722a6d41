//! Prints what this machine can do at best, as JSON, for the floors in the benchmarks.

use std::hint::{black_box, spin_loop};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use fearless_simd::{Level, dispatch, i16x32, prelude::*};

#[derive(Clone)]
#[repr(align(64))]
struct Lines([[i16; 32]; 4]);

/// The nanoseconds of the fastest of some runs.
fn fastest(mut work: impl FnMut()) -> f64 {
    let run = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64() * 1e9
    };
    (0..50).map(run).fold(f64::INFINITY, f64::min)
}

/// The nanoseconds to load and add 32 bytes, going straight through so many.
fn load_and_add(bytes: usize) -> f64 {
    let (memory, rounds) =
        (vec![Lines([[1; 32]; 4]); bytes / size_of::<Lines>()], (64 << 20) / bytes);
    let walk = || {
        dispatch!(Level::new(), simd => {
            let mut sums = [i16x32::splat(simd, 0); 4];
            for _ in 0..rounds {
                for lines in black_box(&memory) {
                    for (sum, line) in sums.iter_mut().zip(&lines.0) {
                        *sum += i16x32::load_array_ref(simd, line);
                    }
                }
            }
            black_box(sums.map(|sum| sum.reduce_sum()));
        });
    };
    fastest(walk) / (rounds * bytes / 32) as f64
}

/// The nanoseconds for a line of memory to go to another core and back.
fn round_trip() -> f64 {
    const TRIPS: usize = 200_000;
    let turn = AtomicUsize::new(0);
    let play = |side: usize| {
        for trip in 0..TRIPS {
            while turn.load(Ordering::Acquire) != 2 * trip + side {
                spin_loop();
            }
            turn.store(2 * trip + side + 1, Ordering::Release);
        }
    };
    let start = Instant::now();
    std::thread::scope(|scope| {
        scope.spawn(|| play(1));
        play(0);
    });
    start.elapsed().as_secs_f64() * 1e9 / TRIPS as f64
}

fn main() {
    let [first, second, third] = [16 << 10, 256 << 10, 4 << 20].map(load_and_add);
    let has_two = std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
    let trip = if has_two { round_trip() } else { 0.0 };
    println!(r#"{{"L1": {first}, "L2": {second}, "L3": {third}, "round trip": {trip}}}"#);
}
