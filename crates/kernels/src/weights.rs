//! The weights of a running model: an `f32` master, and the copies that sampling reads.
//!
//! The copies are 16-bit multiples of one step, in both orientations, so they are themselves the
//! weights of an RBM. Each time they are written, the sums of every unit's positive and of its
//! negative weights are taken on the integers. Any input lies between those two, so if they fit
//! 16 bits, overflow is impossible. If not, the step grows; once it is too coarse, `f32` takes over.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::mirror::{self, Reach, Square};
use crate::strips::Strips;
use crate::tiled::{BAND, ColumnBand, RowBand, TILE, padded, tiles};
use crate::{Pool, Tiled};

/// Finer steps gain nothing, and would need changing often while the weights are small.
const FINEST_STEP: f32 = 1.0 / 16_384.0;
/// The room that a new step leaves for the weights to grow.
const HEADROOM: f32 = 1.125;

/// The right factor of a product: the weights in one orientation.
#[derive(Clone, Copy, Debug)]
pub enum Factor<'a> {
    /// Multiples of `step`, whose sums over any set of rows fit 16 bits.
    Fixed {
        /// The multiples.
        matrix: &'a Strips,
        /// The value of 1.
        step: f32,
        /// Differs between any two matrices that may differ.
        version: u64,
    },
    /// The weights themselves.
    Float(&'a Tiled<f32>),
}

/// Weights that can be multiplied from either side and changed band by band.
#[derive(Debug)]
pub struct Weights {
    master: Tiled<f32>,
    copies: Copies,
    version: u64,
}

#[derive(Debug)]
enum Copies {
    /// `reach` holds, for each band, that of its rows and then its share of each column's.
    Fixed {
        forward: Strips,
        backward: Strips,
        step: f32,
        reach: Vec<Reach>,
    },
    Float {
        backward: Tiled<f32>,
    },
}

impl Weights {
    /// Takes over `master`, with fixed-point copies if they are allowed and precise enough.
    pub fn new(master: Tiled<f32>, allow_fixed: bool, pool: &mut Pool) -> Self {
        let step = allow_fixed.then(|| first_step(&master));
        Self::with_step(master, step, pool)
    }

    /// Takes over `master`, going on from an earlier [`Self::step`].
    pub fn with_step(master: Tiled<f32>, step: Option<f32>, pool: &mut Pool) -> Self {
        let (rows, columns) = (master.rows(), master.columns());
        let step = step.map(|step| step.max(FINEST_STEP));
        let copies = match step.filter(|&step| step <= coarsest_step(&master)) {
            Some(step) => Copies::Fixed {
                forward: Strips::zeros(rows, columns),
                backward: Strips::zeros(columns, rows),
                step,
                reach: vec![Reach::default(); padded(rows) / BAND * (1 + padded(columns) / BAND)],
            },
            None => Copies::Float { backward: Tiled::zeros(columns, rows) },
        };
        let mut weights = Self { master, copies, version: 0 };
        weights.recopy(pool);
        weights.widen_until_safe(pool);
        weights
    }

    /// The weights themselves.
    pub fn master(&self) -> &Tiled<f32> {
        &self.master
    }

    /// The step of the fixed-point copies, if they are in use.
    pub fn step(&self) -> Option<f32> {
        match self.copies {
            Copies::Fixed { step, .. } => Some(step),
            Copies::Float { .. } => None,
        }
    }

    /// The number of bands of rows.
    pub fn bands(&self) -> usize {
        padded(self.master.rows()) / BAND
    }

    /// `W`, for states that select rows.
    pub fn forward(&self) -> Factor<'_> {
        match &self.copies {
            Copies::Fixed { forward, step, .. } => {
                Factor::Fixed { matrix: forward, step: *step, version: self.version }
            }
            Copies::Float { .. } => Factor::Float(&self.master),
        }
    }

    /// `Wᵀ`, for states that select columns.
    pub fn backward(&self) -> Factor<'_> {
        match &self.copies {
            Copies::Fixed { backward, step, .. } => {
                Factor::Fixed { matrix: backward, step: *step, version: self.version + 1 }
            }
            Copies::Float { backward } => Factor::Float(backward),
        }
    }

    /// Changes the weights, a band to a task. `states` has one element for each band.
    pub fn change<T: Send, S: Default + Send>(
        &mut self,
        pool: &mut Pool,
        states: &mut [T],
        scratch: &mut Vec<S>,
        work: impl Fn(Band<'_>, &mut T, &mut S) + Sync,
    ) {
        self.visit_bands(pool, states, scratch, work);
        self.widen_until_safe(pool);
    }

    fn visit_bands<T: Send, S: Default + Send>(
        &mut self,
        pool: &mut Pool,
        states: &mut [T],
        scratch: &mut Vec<S>,
        work: impl Fn(Band<'_>, &mut T, &mut S) + Sync,
    ) {
        static VERSIONS: AtomicU64 = AtomicU64::new(0);
        assert_eq!(states.len(), self.bands());
        self.version = VERSIONS.fetch_add(2, Ordering::Relaxed);
        let columns = self.master.columns();
        let bands = self.master.row_bands().zip(self.copies.bands(columns)).enumerate();
        let mut tasks: Vec<_> = bands
            .map(|(index, (master, copies))| Some(Band { index, columns, master, copies }))
            .zip(states)
            .collect();
        pool.for_each_with(&mut tasks, scratch, |_, (band, state), scratch| {
            work(band.take().expect("a task runs once"), state, scratch);
        });
    }

    fn recopy(&mut self, pool: &mut Pool) {
        let states = &mut vec![(); self.bands()];
        self.visit_bands(pool, states, &mut Vec::new(), |band, (), ()| band.change(|_, _| {}));
    }

    fn widen_until_safe(&mut self, pool: &mut Pool) {
        while let Copies::Fixed { step, reach, .. } = &mut self.copies {
            if all_inputs_fit(reach, self.master.columns()) {
                return;
            }
            *step *= HEADROOM;
            if *step > coarsest_step(&self.master) {
                let backward = Tiled::zeros(self.master.columns(), self.master.rows());
                self.copies = Copies::Float { backward };
            }
            self.recopy(pool);
        }
    }
}

impl Copies {
    fn bands(&mut self, columns: usize) -> Vec<BandCopies<'_>> {
        match self {
            Self::Fixed { forward, backward, step, reach } => {
                let mut strips = Vec::from_iter(forward.squares_mut());
                let band = |(backward, reach)| {
                    let pairs = strips.iter_mut().flat_map(Iterator::next).zip(backward);
                    let mut all = Vec::with_capacity(padded(columns) / BAND);
                    all.extend(pairs.map(|(forward, backward)| Square { forward, backward }));
                    BandCopies::Fixed(all, *step, reach)
                };
                backward
                    .squares_mut()
                    .zip(reach.chunks_mut(1 + padded(columns) / BAND))
                    .map(band)
                    .collect()
            }
            Self::Float { backward } => backward.column_bands().map(BandCopies::Float).collect(),
        }
    }
}

fn all_inputs_fit(reach: &[Reach], columns: usize) -> bool {
    let bands = reach.chunks(1 + padded(columns) / BAND);
    let column_fits = |part: usize| {
        let mut total = Reach::default();
        bands.clone().for_each(|band| total.merge(&band[part]));
        total.fits()
    };
    bands.clone().all(|band| band[0].fits()) && (1..=padded(columns) / BAND).all(column_fits)
}

/// The step at which rounding puts a standard error of 1/8 on the input of a unit whose
/// neighbours are all on, but no more than 1/64.
fn coarsest_step(weights: &Tiled<f32>) -> f32 {
    let neighbours = weights.rows().max(weights.columns()) as f32;
    (0.125 / (neighbours / 12.0).sqrt()).min(1.0 / 64.0)
}

/// A step that is likely to fit, from the reach of the unrounded weights.
fn first_step(weights: &Tiled<f32>) -> f32 {
    let mut row = vec![0.0; weights.columns()];
    let mut columns = vec![[0f32; 2]; weights.columns()];
    let mut largest = 0f32;
    for index in 0..weights.rows() {
        weights.read_row(index, &mut row);
        let mut reach = [0f32; 2];
        for (column, weight) in columns.iter_mut().zip(&row) {
            for (side, part) in [weight.max(0.0), -weight.min(0.0)].into_iter().enumerate() {
                column[side] += part;
                reach[side] += part;
            }
        }
        largest = largest.max(reach[0]).max(reach[1]);
    }
    let largest = columns.as_flattened().iter().copied().fold(largest, f32::max);
    (largest * HEADROOM / f32::from(i16::MAX)).max(FINEST_STEP)
}

/// [`BAND`] rows of the weights, on loan to one task.
pub struct Band<'a> {
    index: usize,
    columns: usize,
    master: RowBand<'a, f32>,
    copies: BandCopies<'a>,
}

enum BandCopies<'a> {
    Fixed(Vec<Square<'a>>, f32, &'a mut [Reach]),
    Float(ColumnBand<'a, f32>),
}

impl Band<'_> {
    /// Where a weight of a matrix with `columns` columns lies, if its band's blocks are end to end.
    pub fn place(row: usize, column: usize, columns: usize) -> usize {
        let start = column / TILE * TILE;
        BAND * start + row % BAND * TILE.min(padded(columns) - start) + column - start
    }

    /// The band's place, from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Calls `change(columns, block)` for each tile, and refreshes the copies of each block while
    /// it is in the cache. A block is row-major and includes padding, which must stay 0.
    pub fn change(mut self, mut change: impl FnMut(Range<usize>, &mut [f32])) {
        if let BandCopies::Fixed(.., reach) = &mut self.copies {
            reach.fill(Reach::default());
        }
        for tile in tiles(self.columns) {
            let block = self.master.block(tile.start);
            change(tile.clone(), block);
            match &mut self.copies {
                BandCopies::Fixed(squares, step, reach) => {
                    for (at, square) in (tile.start / BAND..tile.end / BAND).enumerate() {
                        let reach = reach.get_disjoint_mut([0, 1 + square]).expect("they differ");
                        let squares = &mut squares[square..];
                        mirror::copy_square(&block[at * BAND..], tile.len(), *step, squares, reach);
                    }
                }
                BandCopies::Float(backward) => {
                    mirror::transpose_floats(block, tile.start, backward)
                }
            }
        }
    }
}
