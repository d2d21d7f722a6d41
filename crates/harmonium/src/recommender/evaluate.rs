//! How well held-out ratings are predicted and ranked, beside biases alone and popularity.

use serde::Serialize;

use super::predict::unknown_counts;
use super::recommend::best;
use crate::{Error, ErrorKind, Ratings, Recommender, Result};

const TOP: usize = 10;

/// A recommender's figures on some ratings.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RatingEvaluation {
    /// The number of distinct pairs.
    pub rows: usize,
    /// Those whose user the model does not know.
    pub unknown_users: usize,
    /// Those whose item it does not know.
    pub unknown_items: usize,
    /// The root of the mean squared error over all pairs, if there are ratings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rmse: Option<f64>,
    /// Their mean absolute error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mae: Option<f64>,
    /// The mean over users of the normalised discounted gain of their ten best items, with all
    /// their pairs relevant, and their training items left out.
    pub ndcg_at_10: f64,
    /// The mean share of a user's pairs that are among those ten.
    pub recall_at_10: f64,
    /// What to know before trusting these figures.
    pub warnings: Vec<String>,
    /// The figures of user and item biases alone, and of the most popular items.
    pub baseline: RatingBaseline,
}

/// The figures of the trivial models, named as in [`RatingEvaluation`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RatingBaseline {
    /// Of the biases.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rmse: Option<f64>,
    /// Of the biases.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mae: Option<f64>,
    /// Of the most popular items.
    pub ndcg_at_10: f64,
    /// Of the most popular items.
    pub recall_at_10: f64,
}

impl Recommender {
    /// Measures the model on ratings that it was not trained on. None of them is shown to it.
    pub fn evaluate(&self, ratings: &Ratings) -> Result<RatingEvaluation> {
        let (history, ratings, rows) = (&self.parts.history, &*ratings.0, ratings.0.distinct().0);
        if rows.is_empty() {
            return Err(Error::new(
                ErrorKind::Data,
                format!("{}: every rating is missing", ratings.name),
            ));
        }
        let numbers = self.numbers(ratings);
        let pairs = Vec::from_iter(rows.iter().map(|&row| numbers[row as usize]));
        let errors = |guess: &dyn Fn(usize) -> f64| {
            let errors = rows
                .iter()
                .enumerate()
                .map(|(at, &row)| guess(at) - f64::from(ratings.values[row as usize]));
            let mean = |power| {
                errors.clone().map(|error| error.abs().powi(power)).sum::<f64>() / rows.len() as f64
            };
            (self.parts.rater.is_some() && !ratings.values.is_empty())
                .then(|| (mean(2).sqrt(), mean(1)))
                .unzip()
        };
        let shares = self.distributions(&pairs);
        let ((rmse, mae), theirs) = (
            errors(&|at| history.expected(shares.row(at))),
            errors(&|at| history.usual_rating(pairs[at])),
        );

        let users = Vec::from_iter(
            rows.chunk_by(|&a, &b| ratings.pairs[a as usize][0] == ratings.pairs[b as usize][0]),
        );
        let seen = |user: usize| self.rated_by(numbers[users[user][0] as usize][0]);
        let items = |user: usize| users[user].iter().map(|&row| numbers[row as usize][1]);
        let gains =
            |lists: &[Vec<(usize, f32)>]| {
                let of_user = |(user, list): (usize, &Vec<(usize, f32)>)| {
                    let gain = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
                    let hits = (0..list.len())
                        .filter(|&rank| items(user).any(|item| item == Some(list[rank].0)));
                    let ideal: f64 = (0..users[user].len().min(TOP)).map(gain).sum();
                    [
                        hits.clone().map(gain).sum::<f64>() / ideal,
                        hits.count() as f64 / users[user].len() as f64,
                    ]
                };
                lists.iter().enumerate().map(of_user).fold([0.0; 2], |sums, it| {
                    [0, 1].map(|at| sums[at] + it[at] / users.len() as f64)
                })
            };
        let [ndcg_at_10, recall_at_10] = gains(&self.top_items(users.len(), seen, TOP)?);
        let popular = gains(&Vec::from_iter(
            (0..users.len()).map(|user| best(history, &[], &seen(user), TOP)),
        ));

        let in_training = |user| {
            let seen = seen(user);
            items(user).flatten().filter(|item| seen.binary_search(item).is_ok()).count()
        };
        let repeats: usize = (0..users.len()).map(in_training).sum();
        let scale = history.levels[0]..=history.levels[history.levels.len() - 1];
        let strays = ratings.values.iter().filter(|it| !it.is_nan() && !scale.contains(it)).count();
        let warnings = [
            (rmse.is_some() && strays > 0).then(|| format!("{strays} of these ratings lie outside the model's scale, {} to {}", scale.start(), scale.end())),
            (repeats > 0).then(|| format!("{repeats} of these pairs were trained on, which flatters the errors and spoils the ranking")),
            (rmse.is_some() && rmse >= theirs.0).then(|| "the ratings are predicted no better than by biases alone".to_owned()),
            (self.parts.ranker.is_some() && ndcg_at_10 < popular[0]).then(|| "the items are ranked worse than by popularity".to_owned()),
        ];
        let [unknown_users, unknown_items] = unknown_counts(&pairs);
        Ok(RatingEvaluation {
            rows: rows.len(),
            unknown_users,
            unknown_items,
            rmse,
            mae,
            ndcg_at_10,
            recall_at_10,
            warnings: warnings.into_iter().flatten().collect(),
            baseline: RatingBaseline {
                rmse: theirs.0,
                mae: theirs.1,
                ndcg_at_10: popular[0],
                recall_at_10: popular[1],
            },
        })
    }
}
