//! Likelihoods of single rows, and the cells that make a row odd.

use std::sync::Arc;

use harmonium_core::likelihood::{Term, are_states, binarize, cell_terms};
use harmonium_core::units::Layout;
use harmonium_data::Column;
use harmonium_data::schema::Encoded;
use harmonium_kernels::{Batch, Dataset, Matrix, Stream};

use super::log_z::Check;
use super::quantities::if_complete;
use super::{encode, gaps_stream};
use crate::error::require_result_memory;
use crate::{DataKind, Event, LikelihoodOptions, LogZ, Model, Result, Table};

pub(super) const BINARIZED: &str = "values between 0 and 1 are not states of binary units, so \
    likelihoods are those of the rows after one seeded draw of each value";

/// What [`Model::score`] gives beside the log-likelihood and the free energy.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ScoreOptions {
    likelihood: LikelihoodOptions,
    parts: bool,
    experts: bool,
    blame: Option<bool>,
}

impl ScoreOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How likelihoods are worked out.
    pub fn likelihood(self, likelihood: LikelihoodOptions) -> Self {
        Self { likelihood, ..self }
    }

    /// Adds `expected_energy`, `entropy` and `pseudo_log_likelihood`.
    pub fn parts(self, parts: bool) -> Self {
        Self { parts, ..self }
    }

    /// Adds `visible_term` (for binary units `b·v`) and each expert's share, which add up to
    /// `−free_energy`.
    pub fn experts(self, experts: bool) -> Self {
        Self { experts, ..self }
    }

    /// Adds `oddest_column`, whose cell goes worst with the rest of the row, and `surprise`, the
    /// nats that the row would gain if that cell had its likeliest value. The default is yes, unless
    /// the data is binary, images or counts.
    pub fn blame(self, blame: impl Into<Option<bool>>) -> Self {
        Self { blame: blame.into(), ..self }
    }
}

/// Rows that are states of the visible layer: these, or one draw from their probabilities.
pub(crate) fn as_states(layout: &Layout, rows: &Arc<Dataset>, seed: Option<u64>) -> Arc<Dataset> {
    if are_states(layout, rows) {
        return Arc::clone(rows);
    }
    Arc::new(binarize(layout, rows, Stream::new(seed.unwrap_or(0)).child(1)))
}

impl Model {
    /// `log p(the known cells)` for each row, in nats. For numbers it is a density in their own units.
    ///
    /// A row with probabilities between 0 and 1 is first binarised, by draws that depend only on
    /// the seed and that row.
    pub fn log_likelihood(&self, visible: &Table, options: &LikelihoodOptions) -> Result<Vec<f64>> {
        let states = self
            .announced_states(&self.encode_for("likelihood, but a bound on it", visible)?, options);
        self.announced_log_likelihood(
            &states,
            &self.free_energy_of(&states, options.seed)?,
            options,
        )
    }

    /// `Σᵢ log p(cell i | the other known cells)` for each row, binarised as for
    /// [`Self::log_likelihood`]. It needs no `log Z`, and is not a likelihood: it is usually far higher.
    pub fn pseudo_log_likelihood(
        &self,
        visible: &Table,
        options: &LikelihoodOptions,
    ) -> Result<Vec<f64>> {
        self.pseudo_log_likelihood_of(
            &self.announced_states(&self.encode_for("pseudo-likelihood", visible)?, options),
            options,
        )
    }

    /// A table of each row's `log_likelihood` and `free_energy`, and what else `options` asks for.
    /// Only the likelihoods are of binarised rows. A deep belief network has only `log_likelihood_bound`.
    pub fn score(&self, visible: &Table, options: &ScoreOptions) -> Result<Table> {
        if options.parts || options.experts || options.blame == Some(true) {
            self.refuse_deep("free energy to split, and no cells to blame")?;
        } else if self.is_deep() {
            let bounds = self.log_likelihood_bound(visible, &options.likelihood)?;
            let values = Matrix::from_fn(bounds.len(), 1, |row, _| bounds[row] as f32);
            let mut table =
                Table::computed(Batch::Dense(values), ["log_likelihood_bound".to_owned()]);
            table.0.row_labels.clone_from(&visible.0.row_labels);
            return Ok(table);
        }
        let (encoded, likelihood) =
            (encode(&self.parts.schema, visible, None, &self.runtime)?, &options.likelihood);
        let (rows, states) = (&encoded.data, self.announced_states(&encoded.data, likelihood));
        let energies = self.free_energy_of(&states, likelihood.seed)?;
        let mut columns = vec![(
            "log_likelihood",
            self.announced_log_likelihood(&states, &energies, likelihood)?,
        )];
        let are_same = Arc::ptr_eq(rows, &states);
        columns.push((
            "free_energy",
            if are_same { energies } else { self.free_energy_of(rows, likelihood.seed)? },
        ));
        if options.parts {
            columns.push(("expected_energy", self.part_of(rows, |parts| parts.expected_energy)));
            columns.push(("entropy", self.part_of(rows, |parts| parts.entropy)));
            if self.kind() != DataKind::Counts {
                columns.push((
                    "pseudo_log_likelihood",
                    self.pseudo_log_likelihood_of(&states, likelihood)?,
                ));
            }
        }
        let mut shares = Matrix::default();
        if options.experts {
            require_result_memory(rows.rows(), self.hidden_units())?;
            let terms = rows.values.iter().map(|row| self.parts.rbm.visible().log_weight(row));
            columns.push(("visible_term", if_complete(rows, terms.collect())));
            shares = self.expert_shares_of(rows);
        }
        let values = Matrix::from_fn(rows.rows(), columns.len() + shares.columns(), |row, at| {
            let share = || shares.row(row)[at - columns.len()];
            columns.get(at).map_or_else(share, |(_, values)| values[row] as f32)
        });
        let names = columns.iter().map(|(name, _)| (*name).to_owned());
        let experts = (0..shares.columns()).map(|unit| format!("expert{unit}"));
        let mut table = Table::computed(Batch::Dense(values), names.chain(experts));
        table.0.row_labels.clone_from(&visible.0.row_labels);
        if !options.blame.unwrap_or(
            !matches!(self.kind(), DataKind::Binary | DataKind::Counts)
                && self.image_shape().is_none(),
        ) {
            return Ok(table);
        }
        Ok(Table(table.0.with_columns(self.blame(&encoded, &states, likelihood)?)))
    }

    fn blame(
        &self,
        encoded: &Encoded,
        states: &Dataset,
        options: &LikelihoodOptions,
    ) -> Result<Vec<(String, Column)>> {
        let columns = self.parts.schema.modelled();
        let oddest = self.summarize_cells(states, options, |row, terms| {
            let overshoot = |column| encoded.overshoots.get(&(row, column)).copied().unwrap_or(0.0);
            let known = columns
                .iter()
                .zip(terms)
                .filter_map(|(&(column, _), term)| Some((column, (*term)?)));
            known
                .map(|(column, term)| (column, term.surprise + overshoot(column)))
                .max_by(|a, b| a.1.total_cmp(&b.1))
        })?;
        let names = oddest.iter().map(|it| it.map(|(column, _)| self.parts.schema.name(column)));
        let surprises = oddest
            .iter()
            .map(|it| it.map_or(f64::NAN, |(_, nats)| harmonium_data::widen(nats as f32)));
        Ok(vec![
            ("oddest_column".to_owned(), Column::of_labels(names)),
            ("surprise".to_owned(), Column::Numbers(surprises.collect())),
        ])
    }

    pub(super) fn pseudo_log_likelihood_of(
        &self,
        states: &Dataset,
        options: &LikelihoodOptions,
    ) -> Result<Vec<f64>> {
        // Each cell's density is already one of the cell itself, and not of whitened units.
        let log_determinant = self.parts.schema.log_determinant();
        self.summarize_cells(states, options, |row, terms| {
            terms.iter().flatten().map(|term| term.log_p).sum::<f64>() + states.log_jacobian(row)
                - log_determinant
        })
    }

    fn summarize_cells<T: Clone + Default + Send>(
        &self,
        states: &Dataset,
        options: &LikelihoodOptions,
        summary: impl Fn(usize, &[Option<Term>]) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.refuse_counts("pseudo-likelihood, and no cells to blame")?;
        self.infer(|it, pool, progress| {
            cell_terms(it, states, gaps_stream(options.seed), pool, progress, summary)
        })
    }

    pub(super) fn announced_states(
        &self,
        rows: &Arc<Dataset>,
        options: &LikelihoodOptions,
    ) -> Arc<Dataset> {
        let states = as_states(self.layout(), rows, options.seed);
        if !Arc::ptr_eq(rows, &states) {
            self.runtime.tell(Event::Warning(BINARIZED));
        }
        states
    }

    fn announced_log_likelihood(
        &self,
        states: &Dataset,
        free_energies: &[f64],
        options: &LikelihoodOptions,
    ) -> Result<Vec<f64>> {
        if self.kind() == DataKind::Counts {
            let log_zs = self.log_zs_of(states, options)?;
            return Ok(free_energies
                .iter()
                .zip(log_zs)
                .map(|(energy, log_z)| -energy - log_z.value)
                .collect());
        }
        let log_z = self.find_log_z(options, Check::Trust(Some(states)))?;
        log_z.warning().inspect(|warning| self.runtime.tell(Event::Warning(warning)));
        Ok(log_likelihood(states, free_energies, log_z))
    }
}

pub(super) fn log_likelihood(states: &Dataset, free_energies: &[f64], log_z: LogZ) -> Vec<f64> {
    // Where nothing is known, an estimate would only be noise around 0.
    let of_row = |(row, energy): (usize, &f64)| {
        if states.is_blank(row) { 0.0 } else { states.log_jacobian(row) - energy - log_z.value }
    };
    free_energies.iter().enumerate().map(of_row).collect()
}
