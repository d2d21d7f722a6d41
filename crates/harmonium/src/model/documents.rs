//! What differs for counts of words: a `log Z` for each length, perplexity, topics and samples.

use harmonium_core::likelihood::{
    Annealing, Estimate, anneal_lengths, draw_documents, exact_log_zs, has_exact_lengths,
    reverse_log_zs, unigram_log_likelihood,
};
use harmonium_core::{Independent, Interrupted, Progress, Rbm};
use harmonium_kernels::{Batch, Dataset, Matrix, Pool, Stream};

use super::evaluate::no_better_than;
use super::log_z::what_disagreement_means;
use crate::error::{require, require_count};
use crate::{Baseline, DataKind, Evaluation, LikelihoodOptions, LogZMethod, Model, Result, Task};

const CHAINS: usize = 128;
const STEPS: usize = 3000;
const SAMPLING_STEPS: usize = 600;
/// Further apart than this, in nats for a word, neither direction of annealing is the answer.
const MOST_DISAGREEMENT: f64 = 0.03;
const LEAST_GAIN: f64 = 0.001;

/// `log Z` for the length of each document, by annealing in this run or, without one, exactly.
fn log_zs(
    rbm: &Rbm,
    documents: &Batch,
    run: Option<Annealing>,
    stream: Stream,
    pool: &mut Pool,
    progress: Progress<'_>,
) -> std::result::Result<Vec<Estimate>, Interrupted> {
    let all = Vec::from_iter(documents.iter().map(|row| f64::from(row.total())));
    let mut lengths = all.clone();
    lengths.sort_unstable_by(f64::total_cmp);
    lengths.dedup();
    let found: Vec<_> = match run {
        None => exact_log_zs(rbm, &lengths, pool, progress)?
            .into_iter()
            .map(Estimate::exactly)
            .collect(),
        Some(run) => anneal_lengths(rbm, &lengths, run, stream, pool, progress)?
            .log_zs
            .iter()
            .map(|it| it.log)
            .collect(),
    };
    Ok(all.iter().map(|length| found[lengths.partition_point(|it| it < length)]).collect())
}

/// The mean over documents, none of which is empty, of a value over the document's length.
fn per_word(documents: &Dataset, values: impl IntoIterator<Item = f64>) -> Estimate {
    let shares = values
        .into_iter()
        .zip(documents.values.iter())
        .map(|(value, row)| value / f64::from(row.total()));
    Estimate::over_rows(documents, &Vec::from_iter(shares))
}

/// The mean log-likelihood of a word by a quick run, for comparing models during training.
pub(crate) fn rough_log_likelihoods<const SETS: usize>(
    rbm: &Rbm,
    sets: [&Dataset; SETS],
    pool: &mut Pool,
    progress: Progress<'_>,
) -> std::result::Result<[Estimate; SETS], Interrupted> {
    let mut all = Batch::default();
    all.reset_sparse(rbm.shape().0);
    sets.iter().flat_map(|set| set.values.iter()).for_each(|row| all.push_sparse(row));
    let run = (rbm.shape().1 > 12).then_some(Annealing { chains: 32, steps: 600 });
    let mut log_zs = log_zs(rbm, &all, run, Stream::new(0), pool, progress)?.into_iter();
    Ok(sets.map(|set| {
        let log_zs = Vec::from_iter(log_zs.by_ref().take(set.rows()));
        let likelihoods =
            rbm.free_energy(&set.values, pool).into_iter().zip(&log_zs).map(|(f, z)| -f - z.value);
        Estimate {
            value: per_word(set, likelihoods).value,
            stderr: per_word(set, log_zs.iter().map(|it| it.stderr)).value,
        }
    }))
}

impl Model {
    /// For each hidden unit of a model of counts, the `count` words that it favours most.
    ///
    /// A word ranks by its weight above the mean word's, times the fourth root of its frequency.
    pub fn top_words(&self, count: usize) -> Result<Vec<Vec<String>>> {
        require(self.kind() == DataKind::Counts, "only a model of counts has words")?;
        let (shares, weights) =
            (self.base().means(), self.parts.rbm.flipped().weights().to_matrix());
        let of_unit = |unit: usize| {
            let scores = Vec::from_iter(word_scores(weights.row(unit), &shares));
            let mut words = Vec::from_iter(0..shares.len());
            words.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            words.into_iter().take(count).map(|word| self.parts.schema.name(word)).collect()
        };
        Ok((0..self.hidden_units()).map(of_unit).collect())
    }

    /// Refuses a job that counts do not have.
    pub(super) fn refuse_counts(&self, job: &str) -> Result<()> {
        require(self.kind() != DataKind::Counts, format_args!("a model of counts has no {job}"))
    }

    /// How to anneal, unless the hidden states can be summed over.
    fn annealing(&self, options: &LikelihoodOptions) -> Result<Option<Annealing>> {
        let (chains, steps) =
            (options.ais_chains.unwrap_or(CHAINS), options.ais_steps.unwrap_or(STEPS));
        require_count("the number of AIS chains", chains, 2, 1 << 16)?;
        require_count("the number of AIS steps", steps, 1, 1 << 24)?;
        let is_exact = options.ais_chains.or(options.ais_steps).is_none()
            && has_exact_lengths(self.parts.rbm.shape());
        Ok((!is_exact).then_some(Annealing { chains, steps }))
    }

    /// `log Z` for the length of each document.
    pub(super) fn log_zs_of(
        &self,
        documents: &Dataset,
        options: &LikelihoodOptions,
    ) -> Result<Vec<Estimate>> {
        self.runtime.stay_on_cpu(super::COUNTS);
        let (stream, progress) = (
            Stream::new(options.seed.unwrap_or(0)).child(0),
            &mut self.runtime.progress(Task::Normalizing),
        );
        Ok(log_zs(
            &self.parts.rbm,
            &documents.values,
            self.annealing(options)?,
            stream,
            &mut self.runtime.pool(),
            progress,
        )?)
    }

    pub(super) fn evaluate_documents(
        &self,
        documents: &Dataset,
        options: &LikelihoodOptions,
    ) -> Result<Evaluation> {
        let (rbm, pool, log_zs) =
            (&self.parts.rbm, &mut self.runtime.pool(), self.log_zs_of(documents, options)?);
        let ours = Vec::from_iter(
            rbm.free_energy(&documents.values, pool)
                .into_iter()
                .zip(&log_zs)
                .map(|(f, z)| -f - z.value),
        );
        let theirs = unigram_log_likelihood(self.base().0.bias(), &documents.values);
        // The lengths share their chains, so their errors add up instead of averaging out.
        let errors = Vec::from_iter(log_zs.iter().map(|it| it.stderr));
        let (mut word, mut whole) =
            (per_word(documents, ours.clone()), Estimate::over_rows(documents, &ours));
        word.stderr = word.stderr.hypot(per_word(documents, errors.clone()).value);
        whole.stderr = whole.stderr.hypot(Estimate::over_rows(documents, &errors).value);

        let (run, mut gap, mut warnings) = (self.annealing(options)?, None, Vec::new());
        if let Some(Annealing { chains, steps }) = run {
            let stream = Stream::new(options.seed.unwrap_or(0)).child(1);
            let mut some = Vec::from_iter(
                stream.child(0).permutation(documents.rows()).into_iter().cycle().take(chains),
            );
            // Documents of like length run down together.
            some.sort_by_key(|&row| documents.values.row(row).total() as u64);
            let (starts, progress) =
                (documents.select(&some), &mut self.runtime.progress(Task::Normalizing));
            let reverse =
                reverse_log_zs(rbm, &starts.values, steps, stream.child(1), pool, progress)?;
            gap = Some(
                per_word(
                    &starts,
                    reverse.into_iter().zip(some).map(|(it, row)| it - log_zs[row].value),
                )
                .value,
            );
        }
        let is_settled = gap.is_none_or(|gap| gap.abs() <= MOST_DISAGREEMENT);
        if !is_settled {
            let meaning = what_disagreement_means("perplexity", gap < Some(0.0));
            warnings.push(format!(
                "AIS and reverse AIS do not agree, {meaning}, or train fewer hidden units"
            ));
        }
        let gain = per_word(documents, ours.iter().zip(&theirs).map(|(a, b)| a - b));
        warnings.extend(
            (gain.value <= (2.0 * gain.stderr).max(LEAST_GAIN)).then(|| no_better_than(UNIGRAM)),
        );
        let (their_word, their_whole) =
            (per_word(documents, theirs.clone()), Estimate::over_rows(documents, &theirs));
        let perplexity = |mean: Estimate| (-mean.value).exp();
        Ok(Evaluation {
            rows: documents.rows(),
            log_z: None,
            log_z_stderr: None,
            log_z_method: if run.is_some() { LogZMethod::Ais } else { LogZMethod::Exact },
            log_likelihood: whole.value,
            log_likelihood_stderr: whole.stderr,
            reverse_log_likelihood: None,
            is_settled,
            pseudo_log_likelihood: None,
            perplexity: Some(perplexity(word)),
            perplexity_stderr: Some(perplexity(word) * word.stderr),
            reverse_perplexity: gap.map(|gap| perplexity(word) * gap.exp()),
            warnings,
            baseline: Baseline {
                name: UNIGRAM,
                log_likelihood: their_whole.value,
                log_likelihood_stderr: their_whole.stderr,
                pseudo_log_likelihood: None,
                perplexity: Some(perplexity(their_word)),
                perplexity_stderr: Some(perplexity(their_word) * their_word.stderr),
            },
        })
    }

    /// The hidden states of `count` documents of this length, each annealed from an empty one.
    pub(super) fn annealed_topics(
        &self,
        count: usize,
        length: usize,
        steps: Option<usize>,
        stream: Stream,
    ) -> Result<Batch> {
        self.runtime.stay_on_cpu(super::COUNTS);
        let run = Annealing { chains: count, steps: steps.unwrap_or(SAMPLING_STEPS) };
        let (pool, progress) =
            (&mut self.runtime.pool(), &mut self.runtime.progress(Task::Sampling));
        Ok(Batch::Bits(
            anneal_lengths(&self.parts.rbm, &[length as f64], run, stream, pool, progress)?
                .states
                .remove(0),
        ))
    }

    /// The length of new documents.
    pub(super) fn length(&self, asked: Option<usize>) -> Result<usize> {
        let length = asked.or(self.parts.schema.usual_length()).unwrap_or(1);
        require_count("the length of a document", length, 1, 1 << 23).map(|()| length)
    }

    /// A draw of the visible layer for each hidden state.
    pub(super) fn draw_visible(
        &self,
        hidden: &Batch,
        length: Option<usize>,
        stream: Stream,
    ) -> Result<Batch> {
        Ok(match self.kind() {
            DataKind::Counts => {
                draw_documents(&self.parts.rbm, hidden, self.length(length)?, stream)
            }
            _ => self.parts.rbm.flipped().draw_hidden(hidden, stream, &mut self.runtime.pool()),
        })
    }
}

/// How much a unit with these weights favours each word, as in [`Model::top_words`].
pub(crate) fn word_scores(weights: &[f32], shares: &[f32]) -> impl Iterator<Item = f32> {
    let mean: f32 = weights.iter().zip(shares).map(|(weight, share)| weight * share).sum();
    weights.iter().zip(shares).map(move |(weight, share)| (weight - mean) * share.powf(0.25))
}

/// The unigram model's mean log-likelihood of a word.
pub(crate) fn unigram_per_word(baseline: &Independent, documents: &Dataset) -> f64 {
    per_word(documents, unigram_log_likelihood(baseline.0.bias(), &documents.values)).value
}

pub(super) const UNIGRAM: &str = "the unigram model";

/// Turns each row's probabilities of words into the counts that a document of its length expects.
pub(crate) fn scale_to_lengths(means: &mut Matrix, length: impl Fn(usize) -> f32) {
    for row in 0..means.rows() {
        let length = length(row);
        means.row_mut(row).iter_mut().for_each(|mean| *mean *= length);
    }
}
