//! Chooses the machines' settings by trials on held-out ratings.

use crate::error::require;
use crate::{Event, Per, RatingEvaluation, Ratings, Result};

use super::Run;

/// With more, a run is too long to repeat for the sake of its penalty.
const MOST_TO_TUNE: usize = 2_000_000;
const PENALTY_STEP: f64 = 2.0;
const MOST_PENALTY_STEPS: usize = 3;

/// What trials settle: whose ratings make a machine, and both penalties times the rows.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub per: Per,
    pub priors: [f64; 2],
}

pub(super) const USUAL: Choice = Choice { per: Per::Item, priors: [RATING_PRIOR, RANKING_PRIOR] };
const RATING_PRIOR: f64 = 70.0;
const RANKING_PRIOR: f64 = 20.0;

impl Run<'_> {
    pub(super) fn choose(&self, valid: &Ratings) -> Result<(Choice, RatingEvaluation)> {
        let (options, is_implicit, mut choice, mut rater) =
            (self.options, self.history.is_implicit(), USUAL, None);
        let may_tune =
            self.history.count() <= MOST_TO_TUNE && options.epochs.or(options.updates).is_none();
        let tell = |trial: String| options.runtime.tell(Event::Trial(&trial));
        require(
            is_implicit || !valid.0.values.is_empty(),
            format_args!("{}: the validation pairs have no ratings", valid.0.name),
        )?;
        if !is_implicit {
            let trial = |per: Per, prior: f64| -> Result<_> {
                let (settings, rater) = self.rate(per, prior)?;
                let rmse = self
                    .recommender(Some((per, rater.clone())), None, None)
                    .evaluate(valid)?
                    .rmse
                    .unwrap_or(0.0);
                tell(format!(
                    "a machine per {}, L2 {}: held-out RMSE {rmse:.4}",
                    if per == Per::User { "user" } else { "item" },
                    settings.l2
                ));
                Ok((-rmse, (per, rater)))
            };
            let mut best = trial(options.per.unwrap_or(Per::Item), RATING_PRIOR)?;
            if let Some(other) = options
                .per
                .is_none()
                .then(|| trial(Per::User, RATING_PRIOR))
                .transpose()?
                .filter(|it| it.0 > best.0)
            {
                best = other;
            }
            choice.per = best.1.0;
            let (prior, best) =
                climb(RATING_PRIOR, best, may_tune && options.l2.is_none(), |prior| {
                    trial(choice.per, prior)
                })?;
            (choice.priors[0], rater) = (prior, Some(best));
        }
        let trial = |prior: f64| -> Result<_> {
            let (settings, ranker) = self.rank(prior)?;
            let gain =
                self.recommender(None, Some(ranker.clone()), None).evaluate(valid)?.ndcg_at_10;
            tell(format!("ranking, L2 {}: held-out nDCG@10 {gain:.4}", settings.l2));
            Ok((gain, ranker))
        };
        let (prior, ranker) = climb(
            RANKING_PRIOR,
            trial(RANKING_PRIOR)?,
            may_tune && (!is_implicit || options.l2.is_none()),
            trial,
        )?;
        choice.priors[1] = prior;
        Ok((choice, self.recommender(rater, Some(ranker), None).evaluate(valid)?))
    }
}

/// Doubles the prior, or else halves it, while the score of its trial rises.
fn climb<T>(
    mut prior: f64,
    mut best: (f64, T),
    is_open: bool,
    trial: impl Fn(f64) -> Result<(f64, T)>,
) -> Result<(f64, T)> {
    let first = prior;
    for factor in [PENALTY_STEP, 1.0 / PENALTY_STEP] {
        for _ in 0..if is_open && prior == first { MOST_PENALTY_STEPS } else { 0 } {
            let next = trial(prior * factor)?;
            if next.0 <= best.0 {
                break;
            }
            (prior, best) = (prior * factor, next);
        }
    }
    Ok((prior, best.1))
}
