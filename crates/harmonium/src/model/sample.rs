//! New rows from the model.

use harmonium_core::engine::{Needs, States};
use harmonium_core::gaps::{Effort, Inference};
use harmonium_core::sample::{CHECKED_CHAINS, Ladder, Origin, Sampler, gibbs, survey};
use harmonium_core::{Path, Progress, Rbm};
use harmonium_data::Value;
use harmonium_data::schema::Pick;
use harmonium_kernels::{Batch, Stream};
use serde::{Deserialize, Serialize};

use super::DRAWING_STREAM;
use super::conditions::Conditions;
use super::documents::scale_to_lengths;
use crate::error::{require, require_count, require_result_memory};
use crate::train::MOST_CELLS;
use crate::{DataKind, Event, Model, Result, Table, Task};

const DEFAULT_STEPS_FROM_ROWS: usize = 200;
const MOST_GIBBS_STEPS: usize = 1 << 30;
/// The work that the longest stretch of a mixing check may take: 16,000 sweeps of 784 × 500.
const CHECKING_WORK: usize = 1 << 41;
const LONGEST_LAG: usize = 1 << 14;
/// The work that drawing many samples may take after the check.
const COLLECTING_WORK: usize = 1 << 44;

/// How chains move while sampling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SampleMethod {
    /// Jumps or trajectory tempering, if the model was trained with them. Otherwise Gibbs sampling,
    /// and parallel tempering if that does not mix.
    #[default]
    Auto,
    /// Block Gibbs sampling alone.
    Gibbs,
    /// Parallel tempering on a ladder of temperatures.
    Pt,
    /// Parallel tempering on the models that were stored along training.
    Trajectory,
}

/// How [`Model::sample`] runs its chains.
#[derive(Clone, Debug, Default)]
pub struct SampleOptions {
    seed: Option<u64>,
    method: SampleMethod,
    gibbs_steps: Option<usize>,
    start: Option<Table>,
    given: Vec<(String, String)>,
    length: Option<usize>,
    means: bool,
}

impl SampleOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The seed (default 0).
    #[must_use]
    pub fn seed(self, seed: impl Into<Option<u64>>) -> Self {
        Self { seed: seed.into(), ..self }
    }

    /// How the chains move.
    #[must_use]
    pub fn method(self, method: impl Into<Option<SampleMethod>>) -> Self {
        Self { method: method.into().unwrap_or_default(), ..self }
    }

    /// The sweeps before each sample. By default the chains run until a mixing check passes, or for
    /// 200 sweeps from given rows.
    #[must_use]
    pub fn gibbs_steps(self, steps: impl Into<Option<usize>>) -> Self {
        Self { gibbs_steps: steps.into(), ..self }
    }

    /// Starts plain Gibbs chains at these rows in turn. Otherwise they are annealed from independent
    /// columns, and owe nothing to any row of data.
    #[must_use]
    pub fn start_from(self, rows: impl Into<Option<Table>>) -> Self {
        Self { start: rows.into(), ..self }
    }

    /// Draws only rows that have this value in this column, which is a name or a number from 1.
    /// Each call adds a condition.
    #[must_use]
    pub fn given(mut self, column: &str, value: impl ToString) -> Self {
        self.given.push((column.to_owned(), value.to_string()));
        self
    }

    /// The words in each new document (default: the median of the training documents).
    #[must_use]
    pub fn length(self, words: impl Into<Option<usize>>) -> Self {
        Self { length: words.into(), ..self }
    }

    /// Gives means instead of a last draw, which makes smoother images.
    #[must_use]
    pub fn means(self, means: bool) -> Self {
        Self { means, ..self }
    }
}

impl Model {
    /// `count` rows. If the chains could not be shown to mix, the observer gets a warning.
    pub fn sample(&self, count: usize, options: &SampleOptions) -> Result<Table> {
        let most = 4
            * (MOST_CELLS / (self.visible_units() + self.layer_sizes().iter().sum::<usize>()))
                .max(1);
        require_count("the number of samples", count, 1, most)?;
        require_result_memory(count, self.widest_layer())?;
        require_count(
            "the number of Gibbs steps",
            options.gibbs_steps.unwrap_or(1),
            1,
            MOST_GIBBS_STEPS,
        )?;
        let (stream, path) =
            (Stream::new(options.seed.unwrap_or(0)), self.sampling_path(options.method));
        let pick =
            if options.means { Pick::Mean } else { Pick::Draw(stream.child(DRAWING_STREAM)) };
        let are_documents = self.kind() == DataKind::Counts;
        let is_new = are_documents && options.start.is_none();
        require(is_new || options.length.is_none(), "only new documents have a length to set")?;
        require(
            options.start.is_none() || options.given.is_empty(),
            "give cells to keep or rows to start from, not both",
        )?;
        if self.is_deep() && options.given.is_empty() {
            return self.rows_from(
                &self.draw_stack(count, options, stream.child(6))?,
                options,
                stream,
                pick,
            );
        }
        self.refuse_deep("samples with given cells")?;
        require(
            !are_documents
                || (matches!(options.method, SampleMethod::Auto | SampleMethod::Gibbs)
                    && (is_new || !options.means)),
            "documents are annealed from empty ones, or drawn from given ones: they have no tempering, and those no means",
        )?;
        if is_new && options.given.is_empty() {
            let length = self.length(options.length)?;
            let hidden =
                self.annealed_topics(count, length, options.gibbs_steps, stream.child(2))?;
            return self.rows_from(&hidden, options, stream, pick);
        } else if options.given.is_empty() {
            return Ok(self.decode(self.draw(&self.parts.rbm, &path, count, options)?, pick));
        }
        let Conditions { row, numbers } = self.conditions(&options.given)?;
        let inference = Inference::new(&self.parts.rbm, &path.base, Effort::Full);
        let given = inference.given(&row, 0);
        let path = Path { landmarks: path.landmarks.clone(), ..Path::straight(given.base()) };
        let free = self.draw(&given.rbm, &path, count, options)?;
        let table = self.decode(Batch::Dense(given.whole_rows(&free)), pick).0;
        Ok(Table(
            numbers
                .into_iter()
                .fold(table, |table, (at, it)| table.with_constant(at, Value::Number(it))),
        ))
    }

    /// The rows that these states of the first hidden layer give.
    fn rows_from(
        &self,
        hidden: &Batch,
        options: &SampleOptions,
        stream: Stream,
        pick: Pick,
    ) -> Result<Table> {
        if !options.means {
            return Ok(
                self.decode(self.draw_visible(hidden, options.length, stream.child(1))?, pick)
            );
        }
        let (mut means, length) = (self.visible_means(hidden), self.length(options.length)?);
        scale_to_lengths(&mut means, |_| length as f32);
        Ok(self.decode(Batch::Dense(means), pick))
    }

    /// States of the first hidden layer: Gibbs sampling in the top machine, and one pass down.
    fn draw_stack(&self, count: usize, options: &SampleOptions, stream: Stream) -> Result<Batch> {
        let (pool, depth, flipped) =
            (&mut self.runtime.pool(), self.parts.upper.len(), self.flipped_top());
        require(
            flipped.is_none() || options.start.is_none(),
            "chains of Gaussian top units cannot start from given rows",
        )?;
        let lifted = |rows| -> Result<_> {
            let states =
                self.draws_upward(&*self.encode(rows)?, depth, (1, true), stream.child(0))?.pop();
            Ok(Table(harmonium_data::Table::new("the result", states.unwrap_or_default())))
        };
        let own = SampleOptions {
            start: options.start.as_ref().map(lifted).transpose()?,
            means: false,
            ..options.clone()
        };
        // The samples of a flipped machine are the top units, and so have one more step down.
        let (steps, top) =
            (depth + usize::from(flipped.is_some()), flipped.unwrap_or_else(|| self.top()));
        let states = top.draw(&top.parts.rbm, &top.sampling_path(own.method), count, &own)?;
        let below = Vec::from_iter(self.machines().take(steps).skip(1)).into_iter().rev().zip(1..);
        Ok(below.fold(states, |states, (rbm, step)| {
            rbm.flipped().draw_hidden(&states, stream.child(step), pool)
        }))
    }

    /// The visible values of `count` samples of this machine.
    fn draw(&self, rbm: &Rbm, path: &Path, count: usize, options: &SampleOptions) -> Result<Batch> {
        let is_tempered = match options.method {
            SampleMethod::Auto => options.start.is_none() && !self.parts.anchors.is_empty(),
            SampleMethod::Gibbs => false,
            SampleMethod::Pt | SampleMethod::Trajectory => true,
        };
        require(
            !is_tempered || options.start.is_none(),
            "chains from given rows cannot be tempered",
        )?;
        require(
            options.method != SampleMethod::Trajectory || !path.anchors.is_empty(),
            "there is no stored trajectory to sample on; train with --method trajectory and give no cells, or sample with pt",
        )?;

        let stream = Stream::new(options.seed.unwrap_or(0)).child(2);
        let progress = &mut self.runtime.progress(Task::Sampling);
        let states = if is_tempered || (options.start.is_none() && options.gibbs_steps.is_none()) {
            self.sample_until_mixed(rbm, (path, is_tempered), count, options, stream, progress)?
        } else {
            let start = options.start.as_ref().map(|rows| self.encode(rows)).transpose()?;
            let needs = match &start {
                Some(rows) => Needs::default().on(Some(rows)),
                None => Needs::of_path(path),
            };
            let engine = &mut *self.runtime.engine(rbm.clone(), needs)?;
            let origin = start.map_or(Origin::Annealed(path), Origin::Rows);
            let sweeps =
                options.gibbs_steps.unwrap_or(DEFAULT_STEPS_FROM_ROWS) - usize::from(options.means);
            gibbs(engine, &origin, count, sweeps, stream, progress)?
        };
        progress(1.0)?;
        if !options.means {
            return Ok(states.visible);
        }
        Ok(Batch::Dense(
            rbm.flipped().hidden_means(&Batch::Bits(states.hidden), &mut self.runtime.pool()),
        ))
    }

    /// Where each row is after `steps` sweeps, each of which draws `h` given `v` and `v` given `h`.
    pub fn gibbs(&self, visible: &Table, steps: usize, seed: u64) -> Result<Table> {
        let options =
            SampleOptions::new().start_from(visible.clone()).gibbs_steps(steps).seed(seed);
        self.sample(visible.rows(), &options)
    }

    fn sampling_path(&self, method: SampleMethod) -> Path {
        match method {
            SampleMethod::Auto | SampleMethod::Trajectory => self.path(),
            SampleMethod::Gibbs | SampleMethod::Pt => Path::straight(self.path().base),
        }
    }

    fn sample_until_mixed(
        &self,
        rbm: &Rbm,
        (path, is_tempered): (&Path, bool),
        count: usize,
        options: &SampleOptions,
        stream: Stream,
        progress: Progress<'_>,
    ) -> Result<States> {
        let mut needs = Needs::of_path(path);
        needs.tempering |= is_tempered;
        let engine = &mut *self.runtime.engine(rbm.clone(), needs)?;
        let ladder = if is_tempered {
            let lengths = survey(engine, path, stream.child(0), progress)?;
            Ladder::spaced(path.clone(), &lengths)
        } else {
            Ladder::plain(path)
        };
        let mut sampler = Sampler::new(engine, &ladder, stream.child(1), progress)?;
        if let Some(lag) = options.gibbs_steps {
            sampler.run(lag, &mut |_| progress(0.0))?;
            return Ok(sampler.collect(count, lag, progress)?);
        }
        let longest = (CHECKING_WORK / sampler.cost()).min(LONGEST_LAG);
        let found = sampler.mix(longest, progress)?;
        if found.is_none() && !is_tempered && options.method == SampleMethod::Auto {
            return self.sample_until_mixed(
                rbm,
                (path, true),
                count,
                options,
                stream.child(2),
                progress,
            );
        }
        let affordable = (COLLECTING_WORK / sampler.cost() / count.div_ceil(CHECKED_CHAINS)).max(1);
        let is_fallback = is_tempered && ladder.path.anchors.is_empty();
        let method = if is_fallback { " --method pt" } else { "" };
        let warning = match found {
            None => Some(
                "the chains did not mix, so the modes' shares among the samples may be wrong; \
                 train with --method jump, or run them for longer (--gibbs-steps)"
                    .to_owned(),
            ),
            Some(lag) => (lag > affordable).then(|| format!(
                "samples {CHECKED_CHAINS} rows apart come from one chain, and resemble each other; \
                 for independent ones, use{method} --gibbs-steps {lag}"
            )),
        };
        warning.inspect(|warning| self.runtime.tell(Event::Warning(warning)));
        Ok(sampler.collect(count, found.unwrap_or(longest / 16).clamp(1, affordable), progress)?)
    }
}
