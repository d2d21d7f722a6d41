//! From a table to the rows that training sees: weighted, encoded, and some set aside.

use std::sync::Arc;

use harmonium_core::engine::Needs;
use harmonium_core::gaps::{Effort, Inference};
use harmonium_core::likelihood::Estimate;
use harmonium_core::ranks::Share;
use harmonium_core::train::{Plan, Trainer};
use harmonium_core::units::Layout;
use harmonium_core::{Independent, Interrupted, Progress, Rbm, similarity_weights};
use harmonium_data::Schema;
use harmonium_kernels::{Dataset, Pool, Stream};

use crate::error::{require, require_memory};
use crate::model::{as_states, encode, informative_rows, layout_of};
use crate::{
    ColumnKind, DataKind, Error, ErrorKind, Event, Result, Runtime, Table, Task, TrainOptions,
    Validation,
};

/// With fewer rows than this, none is held out unless the user says so.
const FEWEST_ROWS_TO_SPLIT: usize = 30;
const MOST_DEFAULT_ROWS: usize = 1000;
/// A table this short with whole weights is one of counts, unless they make too many rows. In a
/// longer one, copies of a row must not be both trained on and held out.
const MOST_COUNTED_ROWS: usize = 100;
const MOST_REPEATED_CELLS: f64 = 1e7;
/// The rows that are measured during training, and how many of them may have gaps.
const MOST_MEASURED: usize = 2000;
const MOST_MEASURED_GAPS: usize = 300;
/// What a column takes to be described and matched.
const BYTES_PER_COLUMN: usize = 400;

const RATINGS: &str =
    "the options are those of ratings (--kind ratings), which a Recommender takes";

/// The data of a run.
#[derive(Debug)]
pub(super) struct Rows {
    pub schema: Schema,
    pub layout: Arc<Layout>,
    /// On several ranks, this may be only a sample.
    pub train: Arc<Dataset>,
    /// What this rank trains on, if there are several.
    pub share: Option<Arc<Share>>,
    pub valid: Option<Arc<Dataset>>,
    /// How many of the training rows stand for each of the user's. A further layer has several draws.
    pub copies: usize,
}

impl Rows {
    /// The rows, in a given schema or their own. Their order in the table plays no part.
    pub fn new(table: &Table, schema: Option<&Schema>, options: &TrainOptions) -> Result<Self> {
        require(options.per.is_none() && options.hints.kind != Some(DataKind::Ratings), RATINGS)?;
        match options.runtime.team() {
            Some(team) => Self::of_ranks(team, table, schema, options),
            None => Self::of_table(table, schema, options),
        }
    }

    pub fn of_table(
        table: &Table,
        schema: Option<&Schema>,
        options: &TrainOptions,
    ) -> Result<Self> {
        let table = counted_rows(table, &options.runtime)(table);
        let schema = schema.cloned().map_or_else(|| infer_schema(&table, options), Ok)?;
        let (layout, all) = (layout_of(&schema), prepare(&table, &schema, options)?);
        let (train, valid) = match (&options.valid, held_out_count(options, all.rows())?) {
            (Some(Validation::Rows(table)), _) => (all, Some(prepare(table, &schema, options)?)),
            (_, 0) => (all, None),
            (_, held_out) => {
                let stream = Stream::new(options.seed.unwrap_or(0)).child(super::SPLIT_STREAM);
                let order = stream.permutation(all.rows());
                (all.select(&order[held_out..]), Some(all.select(&order[..held_out])))
            }
        };
        let (train, valid) = (Arc::new(train), valid.map(Arc::new));
        Ok(Self { schema, layout, copies: 1, train, valid, share: None })
    }

    /// The number of the user's rows that are trained on.
    pub fn count(&self) -> usize {
        self.share.as_ref().map_or(self.train.rows(), |share| share.all_rows()) / self.copies
    }

    /// Independent units, fitted to the training rows.
    pub fn baseline(&self) -> Independent {
        let of_own = || Independent::fit(&self.layout, &self.train);
        self.share.as_ref().map_or_else(of_own, |share| share.baseline(&self.layout))
    }

    /// A run on these rows, from these parameters.
    pub fn trainer(&self, rbm: Rbm, plan: Plan, runtime: &Runtime) -> Result<Trainer> {
        let needs = Needs { pooling: self.share.is_some(), ..Needs::of_method(plan.method) };
        let engine = runtime.own_engine(rbm, needs.on(Some(&self.train)))?;
        Ok(match &self.share {
            Some(share) => Trainer::on_share(engine, share, plan),
            None => Trainer::new(engine, Arc::clone(&self.train), plan),
        }?)
    }

    /// Few enough of these rows to be measured again and again, as states.
    pub fn some_states(&self, rows: &Dataset) -> Arc<Dataset> {
        let stride = rows
            .rows()
            .div_ceil(MOST_MEASURED)
            .max(rows.rows_with_gaps().len().div_ceil(MOST_MEASURED_GAPS));
        as_states(
            &self.layout,
            &Arc::new(rows.select(&Vec::from_iter((0..rows.rows()).step_by(stride)))),
            None,
        )
    }

    /// Tells these rows from any others.
    pub fn checksum(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        [&self.train].into_iter().chain(&self.valid).for_each(|data| add_rows(&mut hasher, data));
        if let Some(share) = self.share.as_ref().filter(|it| it.all_rows() > self.train.rows()) {
            share
                .team
                .gather(&checksum_of(&share.rows))
                .iter()
                .for_each(|it| hasher.update(&it.to_le_bytes()));
        }
        hasher.finalize()
    }
}

fn add_rows(hasher: &mut crc32fast::Hasher, data: &Dataset) {
    for row in 0..data.rows() {
        let stream = data.stream_of(row, Stream::new(data.weight(row).to_bits()));
        hasher.update(&stream.key().to_le_bytes());
    }
    hasher.update(&(data.rows() as u64).to_le_bytes());
}

pub(crate) fn checksum_of(data: &Dataset) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    add_rows(&mut hasher, data);
    hasher.finalize()
}

/// How many of `count` rows the options hold out.
pub(super) fn held_out_count(options: &TrainOptions, count: usize) -> Result<usize> {
    match options.valid {
        Some(Validation::Rows(_)) => Ok(0),
        Some(Validation::Ratings(_)) => Err(Error::new(ErrorKind::Options, RATINGS)),
        Some(Validation::Fraction(share)) => held_out_share(share, count),
        None if count < FEWEST_ROWS_TO_SPLIT => Ok(0),
        None => Ok((count / 10).min(MOST_DEFAULT_ROWS)),
    }
}

/// `−F` of each row of states, with any gaps summed out roughly, and always by the same draws.
pub(super) fn log_weights(
    rbm: &Rbm,
    base: &Independent,
    states: &Dataset,
    pool: &mut Pool,
    progress: Progress<'_>,
) -> std::result::Result<Vec<f64>, Interrupted> {
    let energies = Inference::new(rbm, base, Effort::Rough).free_energy(
        states,
        Stream::new(0),
        pool,
        progress,
    )?;
    Ok(energies.into_iter().map(|energy| -energy).collect())
}

/// What a mean log-likelihood of these rows' units lacks to be one in the table's own terms.
pub(super) fn mean_log_jacobian(data: &Dataset) -> f64 {
    data.log_jacobians.as_ref().map_or(0.0, |terms| Estimate::over_rows(data, terms).value)
}

/// How many of `count` rows this share holds out.
pub(crate) fn held_out_share(share: f64, count: usize) -> Result<usize> {
    require(
        (0.0..1.0).contains(&share),
        format_args!("the share of validation rows must be from 0 to below 1, not {share}"),
    )?;
    let held_out = ((share * count as f64).round() as usize).max(usize::from(share > 0.0));
    require(
        held_out < count,
        format_args!("holding out {held_out} of {count} rows leaves none to train on"),
    )?;
    Ok(held_out)
}

/// What takes the rows of weight 0 out of this table, or out of one beside it, and if its weights
/// are counts, gives each row so many times.
pub(crate) fn counted_rows(table: &Table, runtime: &Runtime) -> impl Fn(&Table) -> Table + use<> {
    let choice = table.0.weights.as_ref().map(|weights| {
        let cells = weights.iter().sum::<f64>() * table.columns() as f64;
        let are_flags = weights.iter().all(|&it| it == 0.0 || it == 1.0);
        let is_small = table.rows() <= MOST_COUNTED_ROWS && cells <= MOST_REPEATED_CELLS;
        let are_counts = are_flags || (is_small && weights.iter().all(|it| it.fract() == 0.0));
        if are_counts && !are_flags {
            let notice = format!(
                "{}: the weights are taken as counts, so copies of a row may be both trained on and held out",
                table.0.name
            );
            runtime.tell(Event::Notice(&notice));
        }
        let copies = |(row, &weight): (usize, &f64)| {
            std::iter::repeat_n(row, if are_counts { weight as usize } else { usize::from(weight > 0.0) })
        };
        (Vec::from_iter(weights.iter().enumerate().flat_map(copies)), are_counts)
    });
    move |table| {
        let Some((rows, are_counts)) = &choice else { return table.clone() };
        let mut counted = table.0.select(rows);
        counted.weights.take_if(|_| *are_counts);
        Table(counted)
    }
}

fn infer_schema(table: &Table, options: &TrainOptions) -> Result<Schema> {
    if let Some((low, high)) = options.hints.range {
        let rule = format_args!("the range must go from low to high, not from {low} to {high}");
        require(low < high && (high - low).is_finite(), rule)?;
        require(
            options.hints.kind.is_none_or(|kind| kind == DataKind::Binary),
            "a range is an option of binary data",
        )?;
    }
    let what = format_args!("{}: a model of {} columns", table.0.name, table.columns());
    require_memory(BYTES_PER_COLUMN * table.columns(), what, "use fewer columns")?;
    let (schema, notices) = Schema::infer(&table.0, &options.hints)?;
    notices.iter().for_each(|notice| options.runtime.tell(Event::Notice(notice)));
    let (hints, are_counts) = (&options.hints, schema.kind == DataKind::Counts);
    require(are_counts || !hints.log_counts, "log counts are an option of counts (--kind counts)")?;
    require(
        table.0.is_prose || hints.vocabulary_size.is_none(),
        "a vocabulary size is an option of plain text",
    )?;
    require(
        !are_counts || (hints.columns.is_empty() && table.0.weight_column.is_none()),
        "all columns of counts are words; give weights in a file",
    )?;
    let has_reals = schema.fields().iter().any(|field| field.code.kind() == ColumnKind::Real);
    require(
        has_reals || (options.sigma.is_none() && options.hints.whitening != Some(true)),
        "sigma and whitening are options of real columns, and there are none; for those, pass --kind real",
    )?;
    Ok(schema)
}

/// The rows that say something, in an order that follows from their content.
pub(super) fn prepare(table: &Table, schema: &Schema, options: &TrainOptions) -> Result<Dataset> {
    let all = encode(schema, table, None, &options.runtime)?.data;
    // The rows are copied to be put in order, and again to be split.
    let bytes = 2 * all.values.bytes() + 48 * all.rows();
    require_memory(
        bytes,
        format_args!("{}: training on these rows", table.0.name),
        "use fewer rows",
    )?;
    let mut rows = informative_rows(&all, schema.kind, &table.0.name)?;
    rows.sort_by_cached_key(|&row| {
        (all.stream_of(row, Stream::new(0)).key(), all.weight(row).to_bits())
    });
    let mut data = all.select(&rows);
    if let Some(identity) = options.reweight {
        require(
            0.0 < identity && identity <= 1.0,
            format_args!(
                "the identity for reweighting must be above 0 and at most 1, not {identity}"
            ),
        )?;
        require(schema.kind == DataKind::Sequences, "reweighting is an option of sequences")?;
        let (runtime, sites) = (&options.runtime, schema.modelled().len());
        let least = (identity * sites as f64 - 1e-9).ceil() as u32;
        let shares = similarity_weights(
            &data.values,
            least,
            &mut runtime.pool(),
            &mut runtime.progress(Task::Tuning),
        )?;
        data.weights =
            Some(shares.iter().enumerate().map(|(row, share)| share * data.weight(row)).collect());
        let notice = format!(
            "{}: {} sequences count as {:.0}",
            table.0.name,
            data.rows(),
            shares.iter().sum::<f64>()
        );
        runtime.tell(Event::Notice(&notice));
    }
    Ok(data)
}
