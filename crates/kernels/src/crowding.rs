//! Tells when other programs have the cores, so that one thread is faster than several.

use std::time::{Duration, Instant};

/// Rounds that the caller is through in less than this are held up for longer only by a worker that
/// has lost its core.
const SHORT_ROUND: Duration = Duration::from_millis(1);
/// If that takes a quarter of this time, the caller does better alone, and is so for a while.
const WATCH: Duration = Duration::from_millis(40);
const TIME_ALONE: Duration = Duration::from_millis(400);

#[derive(Debug, Default)]
pub(crate) struct Crowding {
    /// When the first of the recent holdups was, and how long they all took.
    holdups: Option<(Instant, Duration)>,
    alone_until: Option<Instant>,
}

impl Crowding {
    /// Takes in a round that has just ended.
    pub fn note(&mut self, now: Instant, worked: Duration, waited: Duration) {
        if worked < SHORT_ROUND && waited > SHORT_ROUND {
            let recent = self.holdups.filter(|(first, _)| now - *first < WATCH);
            let (first, lost) = recent.unwrap_or((now, Duration::ZERO));
            // One long holdup may be a pause of the whole machine.
            let lost = lost + waited.min(WATCH / 8);
            self.holdups = Some((first, lost));
            self.alone_until = (lost > WATCH / 4).then(|| now + TIME_ALONE);
        }
    }

    pub fn is_crowded(&self) -> bool {
        self.alone_until.is_some_and(|end| Instant::now() < end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_crowded_after(rounds: u32, [apart, worked, waited]: [u64; 3]) -> bool {
        let (mut crowding, start) = (Crowding::default(), Instant::now());
        for round in 0..rounds {
            let now = start + round * Duration::from_micros(apart);
            crowding.note(now, Duration::from_micros(worked), Duration::from_micros(waited));
        }
        crowding.alone_until.is_some()
    }

    #[test]
    fn only_frequent_holdups_of_short_rounds_count() {
        assert!(is_crowded_after(4, [8000, 200, 4000]));
        assert!(!is_crowded_after(1, [0, 200, 500_000]));
        assert!(!is_crowded_after(100, [30_000, 200, 4000]));
        assert!(!is_crowded_after(100, [9000, 5000, 4000]));
        assert!(!is_crowded_after(1000, [300, 200, 100]));
    }
}
