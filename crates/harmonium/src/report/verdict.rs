//! Whether a model is any good, in plain words.

use super::figure::Plot;
use super::wording::{count, fixed, percent, short};
use crate::model::LEAST_GAIN;
use crate::{
    Baseline, BoundEvaluation, CurvePoint, Evaluation, NetworkErrors, NetworkEvaluation,
    RatingEvaluation,
};

#[derive(Clone, Debug)]
pub struct Verdict {
    /// Whether it beats its baseline, if that has been measured.
    pub has_learned: Option<bool>,
    pub reasons: String,
    /// The figures beside the baseline's.
    pub table: Option<Plot>,
    pub warnings: Vec<String>,
}

const HELD_OUT_ONLY: &str = "That holds only if they were not trained on.";

fn comparison(rows: impl IntoIterator<Item = [String; 4]>) -> Option<Plot> {
    Some(Plot::table(["measure", "model", "baseline", "which is"], rows))
}

/// What a gain in the mean log-likelihood means.
fn likelier(gain: f64, what: &str, baseline: &str) -> String {
    let tens = gain.abs() / std::f64::consts::LN_10;
    let factor = match gain.abs().exp() {
        factor if factor < 10.0 => format!("{factor:.2}"),
        factor if factor < 1000.0 => short(format!("{factor:.1e}").parse().unwrap_or(factor)),
        _ => {
            let raised = |digit: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit.to_digit(10)? as usize);
            format!(
                "about 10{}",
                String::from_iter(format!("{tens:.0}").chars().filter_map(raised))
            )
        }
    };
    let way = if gain < 0.0 { "less" } else { "more" };
    format!("a typical {what} is {factor} times {way} likely under the model than under {baseline}")
}

impl Verdict {
    pub fn headline(&self) -> &'static str {
        match (self.has_learned, self.warnings.is_empty()) {
            (Some(true), true) => "The model has learned real structure.",
            (Some(true), false) => "The model has learned real structure, but heed the warnings.",
            (Some(false), _) => "The model is no better than a trivial one.",
            (None, _) => "The model has not been measured.",
        }
    }

    pub fn unmeasured(why: &str) -> Self {
        Self { has_learned: None, reasons: why.to_owned(), table: None, warnings: Vec::new() }
    }

    /// From forward AIS, and from reverse AIS if that differs so much that neither is the answer.
    fn of_likelihood(
        measure: &str,
        rows: usize,
        [value, error]: [f64; 2],
        reverse: Option<f64>,
        baseline: &Baseline,
    ) -> Self {
        let low = reverse.map_or(value, |it| it.min(value));
        let ours = match reverse {
            Some(reverse) if reverse > value => format!("{} or less", fixed(value, 1)),
            Some(reverse) => format!("{} to {}", fixed(reverse, 1), fixed(value, 1)),
            None => format!("{} ± {error:.2}", fixed(value, 2)),
        };
        let (gain, theirs) = (low - baseline.log_likelihood, fixed(baseline.log_likelihood, 2));
        Self {
            has_learned: Some(gain > LEAST_GAIN),
            reasons: format!(
                "Of the {} rows given, {}. {HELD_OUT_ONLY}",
                count(rows),
                likelier(gain, "one", baseline.name)
            ),
            table: comparison([[
                format!("{measure}, higher is better"),
                ours,
                theirs,
                baseline.name.to_owned(),
            ]]),
            warnings: Vec::new(),
        }
    }

    pub fn of_evaluation(found: Evaluation) -> Self {
        let Evaluation { rows, baseline, .. } = &found;
        let mut verdict = match found.perplexity.zip(baseline.perplexity) {
            Some((ours, theirs)) => {
                let reverse = found.reverse_perplexity.filter(|_| !found.is_settled);
                let worst = reverse.map_or(ours, |it| it.max(ours));
                let shown = match reverse {
                    Some(reverse) if reverse < ours => format!("{ours:.0} or more"),
                    Some(reverse) => format!("{ours:.0} to {reverse:.0}"),
                    None => format!("{ours:.0}"),
                };
                let measure = "perplexity, lower is better".to_owned();
                Self {
                    has_learned: Some(worst < theirs),
                    reasons: format!(
                        "In the {} documents given, {}. {HELD_OUT_ONLY}",
                        count(rows),
                        likelier((theirs / worst).ln(), "word", baseline.name)
                    ),
                    table: comparison([[
                        measure,
                        shown,
                        format!("{theirs:.0}"),
                        baseline.name.to_owned(),
                    ]]),
                    warnings: Vec::new(),
                }
            }
            None => {
                let reverse = found.reverse_log_likelihood.filter(|_| !found.is_settled);
                let figure = [found.log_likelihood, found.log_likelihood_stderr];
                Self::of_likelihood("log-likelihood in nats", *rows, figure, reverse, baseline)
            }
        };
        // The evaluation has tested the gain against its error, row by row.
        let is_no_better = found.warnings.contains(&crate::model::no_better_than(baseline.name));
        verdict.has_learned = verdict.has_learned.map(|it| it && !is_no_better);
        Self { warnings: found.warnings, ..verdict }
    }

    pub fn of_bound(found: BoundEvaluation) -> Self {
        let figure = [found.log_likelihood_bound, found.log_likelihood_bound_stderr];
        let reverse = found.reverse_log_likelihood_bound.filter(|_| !found.is_settled);
        let verdict = Self::of_likelihood(
            "lower bound on the log-likelihood",
            found.rows,
            figure,
            reverse,
            &found.baseline,
        );
        Self { warnings: found.warnings, ..verdict }
    }

    /// `what` is a row or a word, and `whose` says which part of the model was measured.
    pub fn of_curve(point: &CurvePoint, what: &str, baseline: &str, whose: &str) -> Self {
        let gain = point.log_likelihood - point.baseline_log_likelihood;
        let [ours, theirs] =
            [point.log_likelihood, point.baseline_log_likelihood].map(|it| fixed(it, 2));
        let measure = format!("log-likelihood of a {what} in nats{whose}, higher is better");
        Self {
            has_learned: Some(gain > LEAST_GAIN.max(2.0 * point.log_z_stderr)),
            reasons: format!(
                "In the rows held out during training, {}. This is training's own rough figure; give \
                 the report test rows for a firm one.",
                likelier(gain, what, baseline)
            ),
            table: comparison([[measure, ours, theirs, baseline.to_owned()]]),
            warnings: Vec::new(),
        }
    }

    pub fn of_network(found: NetworkEvaluation) -> Self {
        let NetworkEvaluation { rows, errors, warnings, baseline } = found;
        let headline = |it: &NetworkErrors| match (it.error_rate, it.rmse) {
            (Some(rate), _) => ("error rate", percent(rate), "always giving the commonest class"),
            (_, Some(rmse)) => ("RMSE", short(rmse), "always giving the mean"),
            _ => ("squared error", short(it.squared_error), "always giving the mean"),
        };
        let ((measure, ours, other), (_, theirs, _)) = (headline(&errors), headline(&baseline));
        Self {
            has_learned: Some(errors.squared_error < baseline.squared_error),
            reasons: format!(
                "On the {} rows given its {measure} is {ours}, against {theirs} for {other}. {HELD_OUT_ONLY}",
                count(rows)
            ),
            table: comparison([[
                format!("{measure}, lower is better"),
                ours,
                theirs,
                other.to_owned(),
            ]]),
            warnings,
        }
    }

    pub fn of_ratings(found: RatingEvaluation) -> Self {
        let (baseline, errors) = (&found.baseline, found.rmse.zip(found.baseline.rmse));
        let line = |measure: &str, (ours, theirs): (f64, f64), other: &str| {
            [measure.to_owned(), fixed(ours, 3), fixed(theirs, 3), other.to_owned()]
        };
        let popular = "the most popular items";
        let lines = [
            errors.map(|it| line("RMSE, lower is better", it, "biases alone")),
            Some(line(
                "nDCG@10, higher is better",
                (found.ndcg_at_10, baseline.ndcg_at_10),
                popular,
            )),
            Some(line(
                "recall@10, higher is better",
                (found.recall_at_10, baseline.recall_at_10),
                popular,
            )),
        ];
        let predicted = errors.map(|(ours, theirs)| {
            format!(" Its ratings are typically off by {ours:.2}, and those from users' and items' biases by {theirs:.2}.")
        });
        Self {
            has_learned: Some(
                found.ndcg_at_10 > baseline.ndcg_at_10
                    || errors.is_some_and(|(ours, theirs)| ours < theirs),
            ),
            reasons: format!(
                "Of a user's items among the {} pairs given, its top ten find {}, and the ten most popular {}.{} {HELD_OUT_ONLY}",
                count(found.rows),
                percent(found.recall_at_10),
                percent(baseline.recall_at_10),
                predicted.unwrap_or_default()
            ),
            table: comparison(lines.into_iter().flatten()),
            warnings: found.warnings,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{LikelihoodOptions, Model, Table};

    #[test]
    fn unsettled_estimates_give_a_range_unless_they_have_crossed() {
        let model = Model::from_parameters(&[1.0], &[0.0], &[0.0]).unwrap();
        let rows = Table::from_values(1, &[0.0, 1.0]).unwrap();
        let found = model.evaluate(&rows, &LikelihoodOptions::new()).unwrap();
        let likelihood = |reverse| Evaluation {
            log_likelihood: -20.0,
            reverse_log_likelihood: Some(reverse),
            is_settled: false,
            ..found.clone()
        };
        let perplexity = |reverse| Evaluation {
            perplexity: Some(900.0),
            reverse_perplexity: Some(reverse),
            is_settled: false,
            baseline: Baseline { perplexity: Some(1200.0), ..found.baseline.clone() },
            ..found.clone()
        };
        for (evaluation, expected) in [
            (likelihood(-25.0), "−25.0 to −20.0"),
            (likelihood(-15.0), "−20.0 or less"),
            (perplexity(1000.0), "900 to 1000"),
            (perplexity(800.0), "900 or more"),
        ] {
            let table = format!("{:?}", Verdict::of_evaluation(evaluation).table);
            assert!(table.contains(expected), "{table}");
        }
    }
}
