//! Long runs of steps on cores of unequal speed.
//!
//! With one item for each thread there is nothing to help with, and a run would take as long as its
//! slowest core. So when half of all steps are done, those that lead and those that lag change cores.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Pool;

/// In shorter runs, stopping halfway costs more than it can gain.
const FEWEST_STEPS: usize = 16;
/// A smaller lead is not worth leaving a warm cache for.
const LEAST_LEAD: usize = 2;

impl Pool {
    /// Has `work` take each item through these steps, in one call or in two. Each call must use up
    /// the steps that it is given.
    pub fn for_each_through<T: Send>(
        &mut self,
        items: &mut [T],
        steps: Range<usize>,
        work: impl Fn(&mut T, &mut dyn Iterator<Item = usize>) + Sync,
    ) {
        if steps.len() < FEWEST_STEPS || !(2..=self.threads()).contains(&items.len()) {
            return self.for_each(items, |_, item| work(item, &mut steps.clone()));
        }
        let (half, made) = (items.len() * steps.len() / 2, AtomicUsize::new(0));
        let mut runs = Vec::from_iter(items.iter_mut().map(|item| (item, steps.clone())));
        self.for_each(&mut runs, |_, (item, left)| {
            let is_early = || made.fetch_add(1, Ordering::Relaxed) < half;
            work(item, &mut std::iter::from_fn(|| is_early().then(|| left.next())?));
        });
        let mut order = Vec::from_iter(0..runs.len());
        order.sort_by_key(|&at| runs[at].1.len());
        for (&leader, &laggard) in order.iter().zip(order.iter().rev()).take(order.len() / 2) {
            if runs[laggard].1.len() >= runs[leader].1.len() + LEAST_LEAD {
                runs.swap(leader, laggard);
            }
        }
        self.for_each(&mut runs, |_, (item, left)| work(item, left));
    }
}
