//! From each rank's table to the rows of one run.
//!
//! Columns, settings and measurements must be the same on every rank, so all of them get the
//! held-out rows and a sample of the others. Small data is its own sample, and is then read and
//! split just as in one process.

use std::sync::Arc;

use harmonium_core::ranks::{Share, Team};
use harmonium_data::{Parcel, Schema};
use harmonium_kernels::Stream;

use super::rows::{Rows, held_out_count, prepare};
use crate::error::require;
use crate::{Result, Table, TrainOptions, Validation};

/// The values in the sample: about 40,000 digits, or 300,000 rows of a table.
const MOST_SAMPLED: usize = 1 << 22;

impl Rows {
    pub(super) fn of_ranks(
        team: &Arc<Team>,
        table: &Table,
        schema: Option<&Schema>,
        options: &TrainOptions,
    ) -> Result<Self> {
        options.runtime.agree("columns (for text, a vocabulary)", table.0.form())?;
        let sizes = team.gather(&[table.rows(), table.0.entries(), table.columns()]);
        let [all_rows, entries] = [0, 1].map(|at| sizes.iter().map(|it| it[at]).sum::<usize>());
        let width = sizes.iter().map(|it| it[2]).max().unwrap_or(0);
        let gather = |own: &[usize]| -> Result<Table> {
            let parcels: Vec<Parcel> = team.gather(&table.0.parcel(own));
            Ok(Table(table.0.of_parcels(parcels, width).map_err(|cause| cause.of(&table.0.name))?))
        };
        let (mut rows, own) = if entries <= MOST_SAMPLED {
            let rows = Self::of_table(&gather(&Vec::from_iter(0..table.rows()))?, schema, options)?;
            let (count, ranks) = (rows.train.rows(), team.link().size());
            require(
                count >= ranks,
                format_args!("{count} rows to train on are too few for {ranks} ranks"),
            )?;
            let own = rows.train.select(&Vec::from_iter(team.span(count)));
            (rows, own)
        } else {
            require(
                options.reweight.is_none(),
                "so many sequences are not reweighted across ranks; give their weights",
            )?;
            let part = |count: usize, of: usize| {
                (table.rows() as f64 * count as f64 / of as f64).round() as usize
            };
            let (order, witnesses) = witnesses_first(table, options.seed.unwrap_or(0));
            let held_out = part(held_out_count(options, all_rows)?, all_rows)
                .min(order.len() - witnesses.max(1));
            let (kept, held_out) = order.split_at(order.len() - held_out);
            let valid = match (&options.valid, team.any(!held_out.is_empty())) {
                (Some(Validation::Rows(given)), _) => Validation::Rows(given.clone()),
                (_, true) => Validation::Rows(gather(held_out)?),
                (_, false) => Validation::Fraction(0.0),
            };
            let sample = gather(&kept[..kept.len().min(witnesses + part(MOST_SAMPLED, entries))])?;
            let rows = Self::of_table(&sample, schema, &options.clone().valid(valid))?;
            let kept = kept.iter().copied().filter(|&row| table.0.weight(row) > 0.0);
            let (own, mut quiet) = (Vec::from_iter(kept), options.clone());
            require(
                !own.is_empty(),
                format_args!("{}: no row of this share has any weight", table.0.name),
            )?;
            quiet.runtime = quiet.runtime.unobserved();
            let own = prepare(&Table(table.0.select(&own)), &rows.schema, &quiet)?;
            (rows, own)
        };
        options.runtime.agree(
            "kinds of column and held-out rows",
            format_args!("{:?}", (&rows.schema, rows.checksum())),
        )?;
        rows.share = Some(Arc::new(Share::new(team, Arc::new(own))));
        Ok(rows)
    }
}

/// The rows that no sample may lack, then the others in a random order; and the number of the first.
fn witnesses_first(table: &Table, seed: u64) -> (Vec<usize>, usize) {
    let witnesses = table.0.witnesses();
    let mut others = Stream::new(seed).child(super::SPLIT_STREAM).permutation(table.rows());
    others.retain(|row| witnesses.binary_search(row).is_err());
    ([&*witnesses, &others].concat(), witnesses.len())
}
