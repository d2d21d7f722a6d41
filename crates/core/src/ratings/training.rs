//! Contrastive divergence on ratings. Threads take rows, and then columns; the work of both follows
//! the entries.

use std::sync::Arc;

use harmonium_kernels::{Ascent, Dataset, Matrix, Pool, Row, RowMut, Stream, vector};

use super::{Rater, for_each_entry, presence_scale};
use crate::engine::Update;
use crate::train::{Course, Halt, Method, Plan, Purpose};
use crate::units::Layer;

const WEIGHT_SPREAD: f32 = 0.01;
/// The columns of one task.
const BAND: usize = 64;
/// The mean of a hidden unit, for centering.
const ACTIVITY: f32 = 0.5;
/// The precisions of the normal priors on `b` and `d`, and on `B`, in ratings.
const BIAS_PRIOR: f32 = 3.0;
const LEVEL_PRIOR: f32 = 2.0;
/// The share of the L2 penalty that `U` bears. It is seen through `1/√n`, and so must be larger.
const PRESENCE_PENALTY: f32 = 0.002;

/// A run of training on ratings.
pub struct RatingTrainer {
    rater: Rater,
    data: Arc<Dataset>,
    course: Course,
    pool: Pool,
    chains: Vec<Chain>,
    /// The optimiser's memory: for each band that of `W`, `U`, `B` and `b`; and that of `a`, `c` and `d`.
    band_memory: Vec<[Vec<f32>; 4]>,
    memory: [Vec<f32>; 3],
}

/// One row of the batch, and what its chain made of it.
#[derive(Debug, Default)]
struct Chain {
    /// The hidden means of the row, and of its reconstruction.
    means: [Vec<f32>; 2],
    entries: Vec<Entry>,
    /// For each entry and level: 1 in the row, less its share in the reconstruction.
    differences: Vec<f32>,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    column: usize,
    level: usize,
    /// `x` in the row, and in its reconstruction.
    values: [f32; 2],
}

impl Rater {
    /// Small random weights, and levels as frequent as in the data.
    pub fn initial(data: &Dataset, values: Vec<f32>, hidden: usize, seed: u64) -> Self {
        let (columns, mut counts) = (data.units(), vec![0.5f64; values.len()]);
        data.values.iter().for_each(|row| for_each_entry(row, |_, level| counts[level] += 1.0));
        let weight = |column: usize, unit| {
            WEIGHT_SPREAD * Purpose::Weights.stream(seed, column as u64).normal(unit)
        };
        Self {
            weights: Matrix::from_fn(columns, hidden, weight),
            presence_weights: Matrix::zeros(columns, hidden),
            level_biases: Matrix::zeros(columns, values.len()),
            shared_level_bias: counts
                .iter()
                .map(|count| (count / counts.iter().sum::<f64>()).ln() as f32)
                .collect(),
            column_bias: vec![0.0; columns],
            row_bias: vec![0.0; data.rows()],
            hidden_bias: vec![0.0; hidden],
            values,
        }
    }
}

impl Chain {
    fn run(
        &mut self,
        rater: &Rater,
        hidden: &Layer,
        (row, entries): (usize, Row<'_>),
        plan: &Plan,
        stream: Stream,
    ) {
        self.entries.clear();
        for_each_entry(entries, |column, level| {
            self.entries.push(Entry { column, level, values: [rater.values[level]; 2] })
        });
        let (mut start, levels) = (rater.hidden_bias.clone(), rater.values.len());
        let presence = rater.presence_sums(entries);
        vector::add_scaled(&mut start, presence_scale(self.entries.len()), &presence);
        self.differences.resize(self.entries.len() * levels, 0.0);
        let ends = Vec::from_iter((1..=self.entries.len()).map(|entry| entry * levels));
        let (mut inputs, mut state) = (start.clone(), start.clone());
        for sweep in 0..=plan.gibbs_steps {
            inputs.copy_from_slice(&start);
            self.entries.iter().for_each(|it| {
                vector::add_scaled(&mut inputs, it.values[1], rater.weights.row(it.column))
            });
            let means = &mut self.means[sweep.min(1)];
            inputs.clone_into(means);
            hidden.to_means(means);
            if sweep == plan.gibbs_steps {
                break;
            }
            let stream = stream.child(sweep as u64);
            hidden.draw(&mut inputs, stream.child(0), RowMut::Dense(&mut state));
            for (entry, inputs) in self.entries.iter().zip(self.differences.chunks_mut(levels)) {
                rater.level_inputs(
                    row,
                    entry.column,
                    vector::dot(rater.weights.row(entry.column), &state) as f32,
                    inputs,
                );
            }
            if plan.method == Method::MeanField && sweep + 1 == plan.gibbs_steps {
                vector::softmax_groups(&mut self.differences, levels);
            } else {
                let mut chosen = Vec::with_capacity(ends.len());
                vector::draw_categories(&mut self.differences, &ends, 0, stream.child(1), |at| {
                    chosen.push(at)
                });
                self.differences.fill(0.0);
                chosen.into_iter().for_each(|at| self.differences[at] = 1.0);
            }
            for (entry, shares) in self.entries.iter_mut().zip(self.differences.chunks_mut(levels))
            {
                entry.values[1] =
                    shares.iter().zip(&rater.values).map(|(share, value)| share * value).sum();
                shares.iter_mut().for_each(|share| *share = -*share);
                shares[entry.level] += 1.0;
            }
        }
    }
}

impl RatingTrainer {
    /// Prepares to train `rater` by CD, with or without mean-field reconstructions.
    pub fn new(rater: Rater, data: Arc<Dataset>, plan: Plan, threads: usize) -> Self {
        Self {
            band_memory: vec![Default::default(); data.units().div_ceil(BAND)],
            memory: Default::default(),
            course: Course::new(&data, plan),
            pool: Pool::new(threads),
            chains: Vec::new(),
            rater,
            data,
        }
    }

    /// The parameters so far.
    pub fn rater(&self) -> &Rater {
        &self.rater
    }

    /// The number of updates made.
    pub fn updates(&self) -> u64 {
        self.course.updates
    }

    /// Makes one update.
    pub fn step(&mut self) -> Result<(), Halt> {
        let (rows, update) = (self.course.rows().to_vec(), self.course.update());
        let (stream, hidden) =
            (self.course.stream(Purpose::Sweeps), Layer::bernoulli(self.rater.hidden_bias.clone()));
        self.chains.resize_with(rows.len(), Chain::default);
        let mut tasks = Vec::from_iter(self.chains.chunks_mut(8));
        self.pool.for_each(&mut tasks, |task, chains| {
            for (chain, place) in chains.iter_mut().zip(8 * task..) {
                let row = (rows[place], self.data.values.row(rows[place]));
                chain.run(&self.rater, &hidden, row, &self.course.plan, stream.child(place as u64));
            }
        });
        self.step_columns(&update);
        self.step_shared(&rows, &update);
        self.course.updates += 1;
        let is_due =
            self.updates().is_multiple_of(16) || self.updates() == self.course.plan.updates.end;
        if is_due && !self.rater.is_sound() { Err(Halt::Diverged) } else { Ok(()) }
    }

    /// The step for biases with this prior, against a gradient that is a mean over rows.
    fn with_prior(&self, update: &Update, precision: f32) -> Ascent {
        Ascent { l1: 0.0, l2: precision / self.data.rows() as f32, ..update.ascent }
    }

    fn step_columns(&mut self, update: &Update) {
        let mut bands = vec![Vec::new(); self.band_memory.len()];
        for chain in &self.chains {
            chain
                .entries
                .iter()
                .enumerate()
                .for_each(|(at, entry)| bands[entry.column / BAND].push((chain, at)));
        }
        let ascents = [
            update.ascent,
            Ascent { l2: PRESENCE_PENALTY * update.ascent.l2, ..update.ascent },
            self.with_prior(update, LEVEL_PRIOR),
            self.with_prior(update, BIAS_PRIOR),
        ];
        let Rater { weights, presence_weights, level_biases, column_bias, .. } = &mut self.rater;
        let (hidden, levels, share) =
            (weights.columns(), level_biases.columns(), 1.0 / self.chains.len() as f32);
        let parameters = (weights.values_mut().chunks_mut(BAND * hidden))
            .zip(presence_weights.values_mut().chunks_mut(BAND * hidden))
            .zip(
                level_biases
                    .values_mut()
                    .chunks_mut(BAND * levels)
                    .zip(column_bias.chunks_mut(BAND)),
            )
            .map(|((first, second), (third, fourth))| [first, second, third, fourth]);
        let mut tasks = Vec::from_iter(parameters.zip(&mut self.band_memory));
        let activity = if update.centering { ACTIVITY } else { 0.0 };
        self.pool.for_each(&mut tasks, |band, (parameters, memory)| {
            let mut gradients = parameters.each_ref().map(|values| vec![0.0; values.len()]);
            let [of_weights, of_presence, of_levels, of_bias] = &mut gradients;
            for &(chain, at) in &bands[band] {
                let Entry { column, values: [data, model], .. } = chain.entries[at];
                let (place, presence) =
                    (column % BAND, share * presence_scale(chain.entries.len()));
                let rows = [&mut *of_weights, &mut *of_presence]
                    .map(|it| &mut it[place * hidden..][..hidden]);
                let [rows, presence_rows] = rows;
                vector::add_two_scaled(
                    rows,
                    [share * data, -share * model],
                    [&chain.means[0], &chain.means[1]],
                );
                vector::add_two_scaled(
                    presence_rows,
                    [presence, -presence],
                    [&chain.means[0], &chain.means[1]],
                );
                let differences = of_levels[place * levels..]
                    .iter_mut()
                    .zip(&chain.differences[at * levels..][..levels]);
                differences.for_each(|(sum, difference)| *sum += share * difference);
                of_bias[place] += share * (data - model);
            }
            // Centering steps `b + λ Σⱼ Wⱼ` in place of `b`.
            let shift = |[weights, .., bias]: &mut [&mut [f32]; 4], by: f32| {
                bias.iter_mut()
                    .zip(weights.chunks(hidden))
                    .for_each(|(bias, row)| *bias += by * vector::sum(row));
            };
            for (row, difference) in of_weights.chunks_mut(hidden).zip(&*of_bias) {
                row.iter_mut().for_each(|slope| *slope -= activity * difference);
            }
            shift(parameters, activity);
            for (((ascent, values), gradient), memory) in
                ascents.iter().zip(parameters.iter_mut()).zip(gradients).zip(memory.iter_mut())
            {
                ascent.apply_to_any(gradient, values, memory);
            }
            shift(parameters, -activity);
        });
    }

    fn step_shared(&mut self, rows: &[usize], update: &Update) {
        let ascents = [0.0, 0.0, BIAS_PRIOR].map(|precision| self.with_prior(update, precision));
        let Rater { shared_level_bias, hidden_bias, row_bias, .. } = &mut self.rater;
        let (parameters, share) =
            ([shared_level_bias, hidden_bias, row_bias], 1.0 / rows.len() as f32);
        let mut gradients = parameters.each_ref().map(|values| vec![0.0; values.len()]);
        let [of_levels, of_hidden, of_rows] = &mut gradients;
        for (chain, &row) in self.chains.iter().zip(rows) {
            for differences in chain.differences.chunks(of_levels.len()) {
                of_levels
                    .iter_mut()
                    .zip(differences)
                    .for_each(|(sum, difference)| *sum += share * difference);
            }
            vector::add_two_scaled(of_hidden, [share, -share], [&chain.means[0], &chain.means[1]]);
            of_rows[row] =
                share * chain.entries.iter().map(|it| it.values[0] - it.values[1]).sum::<f32>();
        }
        for (((ascent, values), gradient), memory) in
            ascents.iter().zip(parameters).zip(gradients).zip(&mut self.memory)
        {
            ascent.apply_to_any(gradient, values, memory);
        }
    }
}
