use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::time::Duration;

use harmonium_kernels::Pool;

#[test]
fn every_item_is_visited_once_in_every_round() {
    for threads in [1, 2, 5, 16] {
        let (mut pool, mut visits) = (Pool::new(threads), Vec::<usize>::new());
        let mut total = 0;
        for round in 0..2000 {
            let mut items = vec![0; round % 37];
            pool.for_each_with(&mut items, &mut visits, |index, item, visits| {
                *item += index + 1;
                *visits += 1;
            });
            assert_eq!(items, Vec::from_iter(1..=round % 37));
            total += items.len();
        }
        assert_eq!(visits.iter().sum::<usize>(), total);
    }
}

#[test]
fn sleeping_workers_wake_and_work_at_once() {
    let (mut pool, barrier) = (Pool::new(4), Barrier::new(4));
    // After more rounds, a busy machine could have made the pool work alone.
    for _ in 0..3 {
        let mut is_leader = [false; 4];
        pool.for_each(&mut is_leader, |_, is_leader| *is_leader = barrier.wait().is_leader());
        assert_eq!(is_leader.iter().filter(|&&it| it).count(), 1);
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn a_workers_panic_reaches_the_caller_and_spares_the_pool() {
    let (mut pool, barrier) = (Pool::new(2), Barrier::new(2));
    let job = AssertUnwindSafe(|| {
        pool.for_each(&mut [(); 2], |index, ()| {
            barrier.wait();
            assert!(index == 0, "planted");
        });
    });
    assert_eq!(catch_unwind(job).unwrap_err().downcast_ref(), Some(&"planted"));
    let mut items = [0; 8];
    pool.for_each(&mut items, |_, item| *item = 1);
    assert_eq!(items, [1; 8]);
}

#[test]
fn each_item_goes_through_its_steps_in_order_however_slow_a_thread_is() {
    let caller = std::thread::current().id();
    for (threads, items, steps) in
        [(1, 2, 40), (2, 2, 40), (3, 2, 17), (4, 4, 3), (2, 5, 40), (5, 5, 99)]
    {
        let mut seen = vec![Vec::new(); items];
        Pool::new(threads).for_each_through(&mut seen, 7..7 + steps, |seen, steps| {
            for step in steps {
                let pause = if std::thread::current().id() == caller { 200 } else { 20 };
                std::thread::sleep(std::time::Duration::from_micros(pause));
                seen.push(step);
            }
        });
        assert_eq!(seen, vec![Vec::from_iter(7..7 + steps); items]);
    }
}
