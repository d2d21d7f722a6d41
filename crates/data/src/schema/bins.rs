//! Numbers of any distribution, as the bin that they lie in and a fixed density within it.
//!
//! The model sees only the bin. Each bin is a run of finer pieces with their shares of the training
//! rows, from which a number is drawn, and which turn the bin's probability into a density. Nothing
//! here depends on the unit of the numbers.

use std::ops::Range;

use harmonium_kernels::Stream;
use serde::{Deserialize, Serialize};

const FEWEST_BINS: f64 = 5.0;
const MOST_BINS: f64 = 16.0;
const MOST_PIECES: usize = 8;
const ROWS_PER_PIECE: f64 = 12.0;

/// The bins of one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bins {
    /// Ascending.
    pieces: Vec<Piece>,
    /// The least distance between two values, which is the width that a single value has.
    step: f64,
    /// The distance over which the density falls by a factor of e beyond the outermost values.
    tail: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Piece {
    bin: usize,
    least: f64,
    greatest: f64,
    mean: f64,
    rows: f64,
}

/// A distinct value, and the rows that have it.
type Tally = (f64, f64);

/// Where a number falls.
pub(super) struct Placing {
    pub bin: usize,
    /// The log of its density, given the bin.
    pub log_density: f64,
    /// The nats of that which are lost by lying beyond all training values.
    pub overshoot: f64,
}

impl Bins {
    /// Bins for these values, which ascend. Most hold equal numbers of rows, with a frequent value
    /// by itself, and a few more divide those that are widest, as in a long tail.
    pub(super) fn fit(values: &[Tally]) -> Self {
        let count = rows(values).cbrt().round().clamp(FEWEST_BINS, MOST_BINS) as usize;
        let mut bins = divide(values, count);
        for _ in 0..count / 4 {
            let cuts = bins
                .iter()
                .enumerate()
                .filter_map(|(at, bin)| best_cut(&values[bin.clone()]).map(|it| (at, it)));
            let Some((at, (cut, _))) = clear_best(cuts, |(_, (_, gain))| *gain) else { break };
            let Range { start, end } = bins[at];
            bins.splice(at..=at, [start..start + cut, start + cut..end]);
        }
        let mut pieces = Vec::new();
        for (bin, span) in bins.into_iter().enumerate() {
            let values = &values[span];
            for part in
                divide(values, ((rows(values) / ROWS_PER_PIECE) as usize).clamp(1, MOST_PIECES))
            {
                let part = &values[part];
                let (least, greatest) = (part[0].0, part[part.len() - 1].0);
                pieces.push(Piece { bin, least, greatest, mean: mean(part), rows: rows(part) });
            }
        }
        let step =
            values.windows(2).map(|pair| pair[1].0 - pair[0].0).reduce(f64::min).unwrap_or(1.0);
        let centre = mean(values);
        let variance =
            values.iter().map(|(value, rows)| rows * (value - centre).powi(2)).sum::<f64>()
                / rows(values);
        Self { pieces, step, tail: variance.sqrt().max(step) }
    }

    /// The number of bins.
    pub fn count(&self) -> usize {
        self.pieces.last().map_or(0, |piece| piece.bin + 1)
    }

    /// The least training value in each bin.
    pub fn starts(&self) -> impl Iterator<Item = f64> {
        self.pieces.chunk_by(|a, b| a.bin == b.bin).map(|pieces| pieces[0].least)
    }

    /// The least number of each bin but the first.
    pub(super) fn borders(&self) -> impl Iterator<Item = f64> {
        self.pieces
            .windows(2)
            .filter(|it| it[0].bin != it[1].bin)
            .map(|it| 0.5 * (it[0].greatest + it[1].least))
    }

    pub(super) fn is_sound(&self) -> bool {
        let follows = |pair: &[Piece]| {
            pair[0].greatest < pair[1].least
                && pair[1].bin.checked_sub(pair[0].bin).is_some_and(|it| it <= 1)
        };
        self.pieces.first().is_some_and(|first| first.bin == 0)
            && self.pieces.windows(2).all(follows)
            && self.pieces.iter().all(|piece| piece.least <= piece.greatest && piece.rows > 0.0)
            && self.step > 0.0
            && self.tail > 0.0
    }

    fn of_bin(&self, bin: usize) -> &[Piece] {
        let start = |bin| self.pieces.partition_point(|piece| piece.bin < bin);
        &self.pieces[start(bin)..start(bin + 1)]
    }

    /// A piece's values are uniform between its ends, but for the share that a new row would be
    /// expected to fall outside them. That is spread as far as the midpoints between the pieces.
    pub(super) fn place(&self, number: f64) -> Placing {
        let after = self.pieces.partition_point(|piece| piece.least <= number);
        let border = |above: usize| {
            Some(
                0.5 * (self.pieces[above.checked_sub(1)?].greatest + self.pieces.get(above)?.least),
            )
        };
        let index = if border(after).is_some_and(|border| number >= border) {
            after
        } else {
            after.max(1) - 1
        };
        let piece = &self.pieces[index];
        let (low, high) = (piece.least - 0.5 * self.step, piece.greatest + 0.5 * self.step);
        let reach = border(index + 1).unwrap_or(high + self.tail)
            - border(index).unwrap_or(low - self.tail);
        let is_outermost = after == 0 || after == self.pieces.len();
        let overshoot =
            if is_outermost { (low - number).max(number - high).max(0.0) / self.tail } else { 0.0 };
        let stray = 2.0 / (piece.rows + 3.0);
        let inner = if (low..=high).contains(&number) { (1.0 - stray) / (high - low) } else { 0.0 };
        let share = piece.rows / self.of_bin(piece.bin).iter().map(|it| it.rows).sum::<f64>();
        Placing {
            bin: piece.bin,
            log_density: (share * (inner + stray / reach)).ln() - overshoot,
            overshoot,
        }
    }

    /// The mean, given each bin's probability.
    pub(super) fn mean(&self, probabilities: &[f32]) -> f64 {
        let of_bin = |(bin, &probability): (usize, &f32)| {
            let tallies =
                Vec::from_iter(self.of_bin(bin).iter().map(|piece| (piece.mean, piece.rows)));
            (mean(&tallies), f64::from(probability))
        };
        mean(&Vec::from_iter(probabilities.iter().enumerate().map(of_bin)))
    }

    /// A number in the bin.
    pub(super) fn draw(&self, bin: usize, stream: Stream) -> f64 {
        let pieces = self.of_bin(bin);
        let mut level = f64::from(stream.uniform(0)) * pieces.iter().map(|it| it.rows).sum::<f64>();
        let is_reached = |piece: &&Piece| {
            level -= piece.rows;
            level <= 0.0
        };
        let Piece { least, greatest, .. } = *pieces.iter().find(is_reached).unwrap_or(&pieces[0]);
        let offset =
            f64::from(stream.uniform(1)) * (greatest - least + self.step) - 0.5 * self.step;
        (least + offset).clamp(least, greatest)
    }
}

fn rows(values: &[Tally]) -> f64 {
    values.iter().map(|(_, rows)| rows).sum()
}

fn mean(values: &[Tally]) -> f64 {
    values.iter().map(|(value, rows)| value * rows).sum::<f64>() / rows(values)
}

/// About so many runs with equal numbers of rows. A value that would fill a run has its own.
fn divide(values: &[Tally], count: usize) -> Vec<Range<usize>> {
    if values.len() <= count {
        return (0..values.len()).map(|at| at..at + 1).collect();
    }
    let mut sizes = Vec::from_iter(values.iter().map(|(_, rows)| *rows));
    sizes.sort_by(|a, b| b.total_cmp(a));
    let (mut rest, mut runs) = (rows(values), count as f64);
    for size in sizes {
        if runs > 1.0 && size >= rest / runs {
            (rest, runs) = (rest - size, runs - 1.0);
        }
    }
    let (target, mut spans, mut start, mut filled) = (rest / runs, Vec::new(), 0, 0.0);
    for (at, &(_, rows)) in values.iter().enumerate() {
        if at > start && count > 1 && (rows >= target || filled + 0.5 * rows > target) {
            spans.push(std::mem::replace(&mut start, at)..at);
            filled = 0.0;
        }
        filled += rows;
    }
    spans.push(start..values.len());
    spans
}

/// Where to cut a run in two, and the squared error that this saves.
fn best_cut(values: &[Tally]) -> Option<(usize, f64)> {
    let (centre, all) = (mean(values), rows(values));
    let cuts = values[..values.len() - 1].iter().zip(1..).scan(
        (0.0, 0.0),
        |(sum, below), (&(value, rows), cut)| {
            (*sum, *below) = (*sum + rows * (value - centre), *below + rows);
            Some((cut, *sum * *sum * all / (*below * (all - *below))))
        },
    );
    clear_best(cuts, |&(_, gain)| gain)
}

/// The first of the items with the highest score, so that rounding does not decide a tie.
fn clear_best<T>(items: impl Iterator<Item = T>, score: impl Fn(&T) -> f64) -> Option<T> {
    items.reduce(|best, item| if score(&item) > score(&best) * (1.0 + 1e-6) { item } else { best })
}
