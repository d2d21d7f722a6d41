//! Turns ratings into a history to learn from, and holds some out.

use harmonium_kernels::{Batch, Row, Stream};

use crate::error::require;
use crate::recommender::{History, level_number};
use crate::train::SPLIT_STREAM;
use crate::{Error, ErrorKind, Ratings, Result, TrainOptions, Validation};

/// With fewer ratings none is held out, unless the user says so.
const FEWEST_TO_SPLIT: usize = 1000;
const MOST_HELD_OUT: usize = 50_000;

/// These rows, which are in the order of their users and items.
pub(super) fn history_of(
    ratings: &harmonium_data::Ratings,
    mut rows: &[u32],
    levels: &[f32],
) -> History {
    let mut by_user = Batch::default();
    by_user.reset_sparse(ratings.items.names().len());
    for user in 0..ratings.users.names().len() as u32 {
        let own = rows
            .split_off(..rows.partition_point(|&row| ratings.pairs[row as usize][0] <= user))
            .unwrap_or_default();
        let number =
            |row: usize| ratings.values.get(row).map_or(1.0, |&value| level_number(levels, value));
        let (items, numbers): (Vec<_>, Vec<_>) =
            own.iter().map(|&row| (ratings.pairs[row as usize][1], number(row as usize))).unzip();
        by_user.push_sparse(Row::Sparse(&items, &numbers));
    }
    History::new(levels.to_vec(), by_user)
}

/// The rows to choose the settings with, and the ratings to judge those by.
pub(super) fn split(
    ratings: &harmonium_data::Ratings,
    rows: &[u32],
    options: &TrainOptions,
) -> Result<Option<(Vec<u32>, Ratings)>> {
    let share = match &options.valid {
        Some(Validation::Ratings(valid)) => return Ok(Some((rows.to_vec(), valid.clone()))),
        Some(Validation::Rows(_)) => {
            return Err(Error::new(
                ErrorKind::Options,
                "ratings are validated on ratings, not on a table",
            ));
        }
        Some(Validation::Fraction(share)) => *share,
        None if rows.len() < FEWEST_TO_SPLIT => 0.0,
        None => (MOST_HELD_OUT as f64 / rows.len() as f64).min(0.1),
    };
    require(
        (0.0..1.0).contains(&share),
        format_args!("the share of validation rows must be from 0 to below 1, not {share}"),
    )?;
    let stream = Stream::new(options.seed.unwrap_or(0)).child(SPLIT_STREAM);
    let (held, kept): (Vec<u32>, Vec<u32>) =
        rows.iter().partition(|&&row| f64::from(stream.uniform(row as usize)) < share);
    if held.is_empty() || kept.is_empty() {
        return Ok(None);
    }
    let names = |&row: &u32| ratings.pairs[row as usize].map(|it| it as usize);
    let valid = Ratings::from_pairs(
        held.iter()
            .map(names)
            .map(|[user, item]| (&ratings.users.names()[user], &ratings.items.names()[item])),
    )?;
    let values =
        Vec::from_iter(held.iter().filter_map(|&row| ratings.values.get(row as usize).copied()));
    Ok(Some((kept, if values.is_empty() { valid } else { valid.with_values(values)? })))
}
