//! Rows with missing cells, which are summed out.
//!
//! Given the known cells of a row, an RBM is a smaller RBM over the missing ones: what the known
//! cells send joins the hidden biases. Its `Z` gives the row's likelihood, and its distribution the
//! imputations, so the sums and samplers of whole machines serve here too.

mod opening;
mod posterior;

use std::sync::OnceLock;

use harmonium_kernels::{Batch, BatchBuilder, Dataset, Matrix, Pool, Row, Stream, Tiled, vector};
pub(crate) use opening::{Freedom, Opening};
pub use posterior::Effort;
use posterior::Posterior;

use crate::engine::sweep_cost;
use crate::progress::in_stages;
use crate::units::Kind;
use crate::{Independent, Interrupted, Progress, Rbm};

/// An RBM, ready for rows with gaps.
#[derive(Debug)]
pub struct Inference<'a> {
    rbm: &'a Rbm,
    weights: OnceLock<Matrix>,
    base: &'a Independent,
    effort: Effort,
}

/// An RBM, given the known cells of one row.
#[derive(Debug)]
pub struct Given<'a> {
    /// The machine over what is missing.
    pub rbm: Rbm,
    inference: &'a Inference<'a>,
    opening: Opening,
}

/// The means of both layers, given the known cells of a row.
#[derive(Clone, Debug)]
pub struct Means {
    /// Of the visible units, known or not.
    pub visible: Vec<f32>,
    /// Of the hidden units.
    pub hidden: Vec<f32>,
}

impl<'a> Inference<'a> {
    /// Where sampling is needed, it starts from `base`.
    pub fn new(rbm: &'a Rbm, base: &'a Independent, effort: Effort) -> Self {
        Self { rbm, weights: OnceLock::new(), base, effort }
    }

    /// The whole machine.
    pub fn rbm(&self) -> &Rbm {
        self.rbm
    }

    pub(crate) fn weights(&self) -> &Matrix {
        self.weights.get_or_init(|| self.rbm.weights.to_matrix())
    }

    /// The machine for a row that has gaps.
    pub fn given(&self, data: &Dataset, row: usize) -> Given<'_> {
        let (opening, mut hidden) =
            (Opening::new(&self.rbm.visible, data, row), self.rbm.hidden.clone());
        hidden.change(|bias, _| {
            Row::Dense(&opening.known).for_each_nonzero(|unit, value| {
                vector::add_scaled(bias, value, self.weights().row(unit))
            });
        });
        let weights = Tiled::from_matrix(&opening.freedom.restrict_rows(self.weights()));
        Given { rbm: Rbm::new(opening.layer.clone(), hidden, weights), inference: self, opening }
    }

    /// The number of each row that has gaps, with `work(number, its machine)`.
    pub fn map_gaps<T: Send>(
        &self,
        data: &Dataset,
        pool: &mut Pool,
        progress: Progress<'_>,
        work: impl Fn(usize, &Given<'_>) -> T + Sync,
    ) -> Result<Vec<(usize, T)>, Interrupted> {
        let mut results: Vec<_> =
            data.rows_with_gaps().into_iter().map(|row| (row, None)).collect();
        let mut rounds: Vec<_> = results.chunks_mut(8 * pool.threads()).collect();
        in_stages(rounds.len(), sweep_cost(self.rbm.shape(), 10_000), progress, |stage| {
            for round in &mut rounds[stage] {
                pool.for_each(round, |_, (row, out)| {
                    *out = Some(work(*row, &self.given(data, *row)))
                });
            }
        })?;
        Ok(results.into_iter().filter_map(|(row, result)| Some((row, result?))).collect())
    }

    /// `F` of what is known of each row. An estimate depends on `stream` and the row's content.
    pub fn free_energy(
        &self,
        data: &Dataset,
        stream: Stream,
        pool: &mut Pool,
        progress: Progress<'_>,
    ) -> Result<Vec<f64>, Interrupted> {
        let mut all = self.rbm.free_energy(&data.values, pool);
        let of_row = |row, given: &Given<'_>| given.free_energy(data.stream_of(row, stream));
        self.map_gaps(data, pool, progress, of_row)?
            .into_iter()
            .for_each(|(row, it)| all[row] = it);
        Ok(all)
    }

    /// Turns the hidden means of the rows' values into those given what is known of each row, which
    /// depend on `stream` in the same way.
    pub fn mend_hidden_means(
        &self,
        mut all: Matrix,
        data: &Dataset,
        stream: Stream,
        pool: &mut Pool,
        progress: Progress<'_>,
    ) -> Result<Matrix, Interrupted> {
        let of_row = |row, given: &Given<'_>| given.means(data.stream_of(row, stream)).hidden;
        for (row, means) in self.map_gaps(data, pool, progress, of_row)? {
            all.row_mut(row).copy_from_slice(&means);
        }
        Ok(all)
    }

    /// The rows, with an independent draw in each gap.
    pub fn completed(
        &self,
        data: &Dataset,
        stream: Stream,
        pool: &mut Pool,
        progress: Progress<'_>,
    ) -> Result<Dataset, Interrupted> {
        let of_row = |row, given: &Given<'_>| given.draws(1, stream.child(row as u64));
        let mut drawn = self.map_gaps(data, pool, progress, of_row)?.into_iter().peekable();
        if drawn.peek().is_none() {
            return Ok(data.clone());
        }
        let mut rows = BatchBuilder::new(data.units());
        for (index, row) in data.values.iter().enumerate() {
            let draw = drawn.next_if(|(at, _)| *at == index);
            rows.push(draw.as_ref().map_or(row, |(_, draw)| Row::Dense(draw.row(0))));
        }
        Ok(Dataset { values: rows.finish().into(), unknown: None, ..data.clone() })
    }
}

impl Given<'_> {
    /// `−log Σ exp(−F)` over the missing cells.
    pub fn free_energy(&self, stream: Stream) -> f64 {
        -self.opening.log_weight - Posterior::new(self, 0, stream).log_z()
    }

    /// The means of both layers.
    pub fn means(&self, stream: Stream) -> Means {
        let [free, hidden] = Posterior::new(self, 0, stream).means(stream);
        Means {
            visible: self.whole_rows(&Batch::Dense(Matrix::new(1, free.len(), free))).into_values(),
            hidden,
        }
    }

    /// So many draws of the whole row.
    pub fn draws(&self, count: usize, stream: Stream) -> Matrix {
        self.whole_rows(&Posterior::new(self, count, stream).draws(count, stream))
    }

    /// The whole visible layer's values, for rows of values of [`Self::rbm`].
    pub fn whole_rows(&self, free: &Batch) -> Matrix {
        let (layer, mut coordinates) = (&self.inference.rbm.visible, vec![0.0; free.columns()]);
        let mut rows = Matrix::zeros(free.rows(), layer.units());
        for (index, free) in free.iter().enumerate() {
            let row = rows.row_mut(index);
            free.write_to(&mut coordinates);
            row.copy_from_slice(&self.opening.known);
            self.opening.freedom.set(row, &coordinates);
            layer.to_values(row);
        }
        rows
    }

    /// Independent units for annealing [`Self::rbm`] from: the whole machine's, as far as they go.
    pub fn base(&self) -> Independent {
        let (whole, Independent(base)) = (&self.inference.rbm.visible, self.inference.base);
        let mut bias = base.stored_bias().to_vec();
        whole.to_statistics(&mut bias);
        let freedom = &self.opening.freedom;
        let log_sigma = self.rbm.visible.layout().has(Kind::Gaussian).then(|| {
            let variance = |unit| (base.sigma(unit) / whole.sigma(unit)).powi(2);
            let variances =
                freedom.restrict_variances(&Vec::from_iter((0..whole.units()).map(variance)));
            variances.into_iter().map(|variance| 0.5 * variance.ln()).collect()
        });
        Independent(self.rbm.visible.with_parameters(freedom.restrict(&bias), log_sigma))
    }
}
