//! Who rated what: the input of a [`Recommender`](crate::Recommender).

use std::path::Path;
use std::sync::Arc;

use harmonium_data::MOST_IDS;

use crate::{Error, ErrorKind, ReadOptions, Result};

/// Pairs of a user and an item, with a rating each, or with none for implicit feedback. Ids are any
/// text. A clone shares the pairs.
#[derive(Clone, Debug)]
pub struct Ratings(pub(crate) Arc<harmonium_data::Ratings>);

impl Ratings {
    /// Reads a file, as [`ReadOptions::ratings`] does.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        ReadOptions::new().ratings(path)
    }

    /// Pairs without ratings.
    pub fn from_pairs(
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self> {
        let mut all =
            harmonium_data::Ratings { name: "the ratings".to_owned(), ..Default::default() };
        pairs.into_iter().for_each(|(user, item)| all.push(user.as_ref(), item.as_ref()));
        if all.pairs.is_empty() || all.users.names().len().max(all.items.names().len()) > MOST_IDS {
            return Err(Error::new(
                ErrorKind::Data,
                format!("there must be from 1 to {MOST_IDS} users and items"),
            ));
        }
        Ok(Self(Arc::new(all)))
    }

    /// The pairs with a rating each. One that is NaN is left out of training and of means.
    pub fn with_values(mut self, values: impl Into<Vec<f32>>) -> Result<Self> {
        let values = values.into();
        if let Some(row) = values.iter().position(|value| value.is_infinite()) {
            return Err(Error::new(ErrorKind::Data, format!("rating {} is infinite", row + 1)));
        }
        self.require_one_each(values.len(), "ratings")?;
        Arc::make_mut(&mut self.0).values = values;
        Ok(self)
    }

    /// The pairs with a time each, by which the latest of a repeated pair is told.
    pub fn with_times(mut self, times: impl Into<Vec<f64>>) -> Result<Self> {
        let times = times.into();
        self.require_one_each(times.len(), "times")?;
        Arc::make_mut(&mut self.0).times = times;
        Ok(self)
    }

    fn require_one_each(&self, count: usize, what: &str) -> Result<()> {
        if count == self.rows() {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Data,
            format!("there are {count} {what} for {} pairs", self.rows()),
        ))
    }

    /// The number of pairs.
    pub fn rows(&self) -> usize {
        self.0.pairs.len()
    }
}
