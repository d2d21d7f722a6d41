//! The rating that a user would give an item.

use harmonium_data::{Body, Column, widen};
use harmonium_kernels::Matrix;

use super::Per;
use crate::error::require;
use crate::{Event, PredictOptions, Ratings, Recommender, Result, Table};

impl Recommender {
    /// A table of each pair's `user`, `item` and expected `rating`. Ratings that come with the
    /// pairs are not looked at.
    ///
    /// An unknown user or item gets the usual rating of the other, and the observer a count of those.
    pub fn predict(&self, pairs: &Ratings, options: &PredictOptions) -> Result<Table> {
        require(
            self.parts.rater.is_some(),
            "a model of implicit feedback predicts no ratings; it recommends",
        )?;
        let (history, ratings, numbers) = (&self.parts.history, &*pairs.0, self.numbers(&pairs.0));
        unknown_ids(&ratings.name, &numbers)
            .inspect(|notice| self.runtime.tell(Event::Notice(notice)));
        let shares = self.distributions(&numbers);
        let ids = [&ratings.users, &ratings.items].into_iter().enumerate().map(|(side, ids)| {
            Column::Labels {
                labels: ids.names().to_vec(),
                codes: ratings.pairs.iter().map(|pair| pair[side]).collect(),
            }
        });
        let column = |of: &dyn Fn(&[f32]) -> f32| {
            Column::Numbers((0..shares.rows()).map(|row| widen(of(shares.row(row)))).collect())
        };
        let levels = 0..if options.probabilities { history.levels.len() } else { 0 };
        let columns = ids
            .chain([column(&|it| history.expected(it) as f32)])
            .chain(levels.clone().map(|at| column(&|it| it[at])));
        let names = ["user", "item", "rating"]
            .map(String::from)
            .into_iter()
            .chain(levels.map(|at| format!("rating={}", history.levels[at])));
        Table(harmonium_data::Table::new("the result", Body::from_iter(columns)))
            .with_column_names(names)
    }

    /// The probabilities of the levels, for each pair of the model's numbers.
    pub(crate) fn distributions(&self, pairs: &[[Option<usize>; 2]]) -> Matrix {
        let (history, Some((per, rater))) = (&self.parts.history, &self.parts.rater) else {
            return Matrix::default();
        };
        let (side, mut all) =
            (usize::from(*per == Per::Item), Matrix::zeros(pairs.len(), history.levels.len()));
        let mut known = Vec::new();
        for (index, &pair) in pairs.iter().enumerate() {
            match pair[side].zip(pair[1 - side]) {
                Some((row, column)) => known.push((row, column, index)),
                None => all
                    .row_mut(index)
                    .copy_from_slice(&history.tilted_shares(history.usual_rating(pair))),
            }
        }
        known.sort_unstable();
        let mut tasks = Vec::from_iter(
            known.chunk_by(|a, b| a.0 == b.0).map(|asked| (asked, Matrix::default())),
        );
        self.runtime.pool().for_each(&mut tasks, |_, (asked, found)| {
            let (row, columns) = (asked[0].0, Vec::from_iter(asked.iter().map(|it| it.1)));
            *found = rater.predict(row, history.entries[side].row(row), &columns);
        });
        for (asked, found) in tasks {
            asked
                .iter()
                .enumerate()
                .for_each(|(at, it)| all.row_mut(it.2).copy_from_slice(found.row(at)));
        }
        all
    }
}

/// How many pairs have an unknown user, and how many an unknown item.
pub(super) fn unknown_counts(pairs: &[[Option<usize>; 2]]) -> [usize; 2] {
    [0, 1].map(|side| pairs.iter().filter(|pair| pair[side].is_none()).count())
}

fn unknown_ids(name: &str, pairs: &[[Option<usize>; 2]]) -> Option<String> {
    let [users, items] = unknown_counts(pairs);
    (users + items > 0).then(|| {
        format!(
            "{name}: of {} pairs, {users} have an unknown user and {items} an unknown item",
            pairs.len()
        )
    })
}
