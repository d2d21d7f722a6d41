//! From a pretrained stack to a network, by backpropagation.

use std::sync::Arc;
use std::time::Instant;

use harmonium_core::Independent;
use harmonium_core::deep::{self, Backprop, Examples};
use harmonium_core::units::Kind;
use harmonium_data::{Cell, Schema, listed, quoted};
use harmonium_kernels::{Matrix, Stream};
use serde::{Deserialize, Serialize};

use super::examples::{Reader, goal_of, label_schema, locate};
use super::{About, FinetuneOptions, Goal, Parts};
use crate::error::require;
use crate::model::layout_of;
use crate::train::{SPLIT_STREAM, counted_rows, held_out_share, two_digits};
use crate::{
    Error, ErrorKind, Event, Model, Network, NetworkEvaluation, Result, Table, Task, Validation,
};

const FEWEST_ROWS_TO_SPLIT: usize = 100;
const MOST_DEFAULT_ROWS: usize = 5000;
const POINTS: u64 = 25;
/// The run stops after this many points in a row that are this many times the least error.
const PATIENCE: (usize, f64) = (8, 1.15);
const WEIGHTS_STREAM: u64 = 100;

/// A measurement on the held-out rows during fine-tuning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FinetunePoint {
    /// The updates made by then.
    pub updates: u64,
    /// As in [`NetworkErrors`](crate::NetworkErrors). Early stopping goes by this.
    pub squared_error: f64,
    /// A classifier's share of wrong labels.
    pub error_rate: Option<f64>,
}

/// What a run of fine-tuning gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finetuned {
    /// The network.
    pub network: Network,
    /// Its figures on the held-out rows, with any warnings.
    pub evaluation: Option<NetworkEvaluation>,
}

impl Model {
    /// Makes a classifier, a regressor or an autoencoder of the model's layers.
    pub fn finetune(&self, data: &Table, options: &FinetuneOptions) -> Result<Finetuned> {
        let sources = [
            options.labels.is_some(),
            options.target.is_some(),
            options.goal == Some(Goal::Autoencoder),
        ];
        require(
            sources.iter().filter(|&&it| it).count() == 1,
            "give one of labels, a target column and --autoencoder",
        )?;
        let (schema, runtime) =
            (&self.parts.schema, options.runtime.as_ref().unwrap_or(&self.runtime));
        runtime.refuse_ranks("fine-tuning")?;
        runtime.stay_on_cpu(super::NETWORKS);
        let tell = |notice: &str| runtime.tell(Event::Notice(notice));
        let (target, hidden_column) =
            options.target.as_ref().map(|it| locate(data, it, schema)).transpose()?.unzip();
        let hidden_column = hidden_column.flatten();
        if hidden_column.is_some_and(|at| !schema.fields()[at].span().is_empty()) {
            tell(
                "the network never sees the target column, but pretraining did, which can flatter the held-out figures",
            );
        }
        let (means, mut fills) = (self.base().means(), self.base().means());
        // A real cell that is missing already stands at its mean.
        self.layout().units_of(Kind::Gaussian).for_each(|unit| fills[unit] = 0.0);
        let reader =
            Reader { schema, fills: &fills, target: target.as_deref(), hidden_column, runtime };

        let labels =
            (!sources[2]).then(|| reader.labels(data, options.labels.as_ref())).transpose()?;
        let counted = counted_rows(data, runtime);
        let (data, labels) = (counted(data), labels.as_ref().map(&counted));
        let goal = options.goal.or(labels.as_ref().map(goal_of)).unwrap_or(Goal::Autoencoder);
        let label_schema = labels.as_ref().map(|labels| label_schema(labels, goal)).transpose()?;
        let all = reader.examples(&data, labels.as_ref().zip(label_schema.as_ref()))?;
        if all.inputs.rows() < data.rows() {
            tell(&format!(
                "{}: {} of {} rows have something to learn from",
                data.0.name,
                all.inputs.rows(),
                data.rows()
            ));
        }
        let class_weights = class_weights(options, goal, label_schema.as_ref(), &all)?;
        let (train, valid) = split(all, &reader, label_schema.as_ref(), options)?;

        let outputs = label_schema.as_ref().map_or_else(|| Arc::clone(self.layout()), layout_of);
        let (train, usual) =
            (weighted(train.clone(), &class_weights), Independent::fit(&outputs, &train.targets));
        let mut layers = deep::Network::encoder(self.machines());
        match goal {
            Goal::Autoencoder => layers.0.extend(deep::Network::decoder(self.machines()).0),
            _ => {
                let weights = Matrix::zeros(self.top().hidden_units(), outputs.units());
                layers.0.push(deep::Network::layer(
                    &weights,
                    &outputs,
                    usual.0.stored_bias().to_vec(),
                ));
            }
        }
        let widths = Vec::from_iter(
            [self.visible_units()].into_iter().chain(layers.0.iter().map(|it| it.shape().1)),
        );
        let counts = [
            train.inputs.rows(),
            valid.as_ref().map_or(0, |it| it.inputs.rows()),
            self.settings().map_or(0, |it| it.rows),
        ];
        let mut settings = options.resolve(goal, counts, &widths)?;
        settings.class_weights = class_weights;
        if settings.from_random {
            layers = layers.randomized(&means, Stream::new(settings.seed).child(WEIGHTS_STREAM));
        }
        if goal == Goal::Autoencoder && self.top().parts.rbm.hidden().has_bit_states() {
            tell(
                "the code is logistic; for a linear one, which usually does better, train with --top-units gaussian",
            );
        }
        let about = About {
            goal,
            labels: label_schema,
            target,
            hidden_column,
            settings,
            learning_curve: Vec::new(),
        };
        let parts =
            Parts { schema: schema.clone(), about, layers: layers.0, fills, usual: usual.means() };
        let network = run(
            Network { parts: Arc::new(parts), runtime: runtime.clone() },
            &train,
            valid.as_ref(),
            options,
        )?;
        Ok(Finetuned {
            evaluation: valid.map(|valid| network.evaluate_examples(&valid)).transpose()?,
            network,
        })
    }
}

/// The rows to train on, in an order that follows from their content, and those to hold out.
fn split(
    all: Examples,
    reader: &Reader<'_>,
    labels: Option<&Schema>,
    options: &FinetuneOptions,
) -> Result<(Examples, Option<Examples>)> {
    let (inputs, count) = (Arc::clone(&all.inputs).into(), all.inputs.rows());
    let key = |row| {
        all.targets
            .stream_of(row, harmonium_kernels::Dataset::stream_of(&inputs, row, Stream::new(0)))
            .key()
    };
    let mut rows = Vec::from_iter(0..count);
    rows.sort_by_cached_key(|&row| (key(row), all.targets.weight(row).to_bits()));
    let has_rows = matches!(options.valid, Some(Validation::Rows(_)));
    require(
        options.valid_labels.is_none() || (has_rows && labels.is_some()),
        "labels for validation need rows for it, and no autoencoder",
    )?;
    let held_out = match &options.valid {
        Some(Validation::Rows(data)) => {
            require(
                options.valid_labels.is_some() || options.labels.is_none(),
                "the validation rows need labels too (--valid-labels FILE)",
            )?;
            let given =
                labels.map(|_| reader.labels(data, options.valid_labels.as_ref())).transpose()?;
            return Ok((
                all.select(&rows),
                Some(reader.examples(data, given.as_ref().zip(labels))?),
            ));
        }
        Some(Validation::Fraction(share)) => held_out_share(*share, count)?,
        Some(Validation::Ratings(_)) => {
            return Err(Error::new(
                ErrorKind::Options,
                "a network is validated on rows, not on ratings",
            ));
        }
        None if count < FEWEST_ROWS_TO_SPLIT => 0,
        None => (count / 10).min(MOST_DEFAULT_ROWS),
    };
    let order = Stream::new(options.seed.unwrap_or(0)).child(SPLIT_STREAM).permutation(count);
    let [valid, train] = [&order[..held_out], &order[held_out..]]
        .map(|part| Vec::from_iter(part.iter().map(|&at| rows[at])));
    Ok((all.select(&train), (held_out > 0).then(|| all.select(&valid))))
}

/// How much a row of each class counts; nothing if all count alike.
fn class_weights(
    options: &FinetuneOptions,
    goal: Goal,
    labels: Option<&Schema>,
    all: &Examples,
) -> Result<Vec<f64>> {
    if !options.balanced && options.class_weights.is_empty() {
        return Ok(Vec::new());
    }
    require(goal == Goal::Classifier, "class weights are an option of classifiers")?;
    let classes = labels.map_or(&[][..], |labels| labels.labels(0));
    let mut totals = vec![0.0; classes.len()];
    (all.targets.values.iter().enumerate()).for_each(|(at, row)| {
        row.for_each_nonzero(|class, _| totals[class] += all.targets.weight(at))
    });
    let even = totals.iter().sum::<f64>() / classes.len() as f64;
    let mut weights = Vec::from_iter(
        totals.iter().map(|total| if options.balanced { even / total } else { 1.0 }),
    );
    for (label, weight) in &options.class_weights {
        require(
            weight.is_finite() && *weight > 0.0,
            format_args!("a class's weight must be above 0, not {weight}"),
        )?;
        let Some(class) = classes.iter().position(|it| Cell::literal(it) == Cell::literal(label))
        else {
            return Err(Error::new(
                ErrorKind::Options,
                format!("there is no class {}; there are {}", quoted(label), listed(classes)),
            ));
        };
        weights[class] *= weight;
    }
    Ok(weights)
}

fn weighted(mut examples: Examples, class_weights: &[f64]) -> Examples {
    if !class_weights.is_empty() {
        let (targets, factors) = (
            Arc::make_mut(&mut examples.targets),
            Vec::from_iter(class_weights.iter().map(|&it| it as f32)),
        );
        targets.weights = Some(
            (0..targets.rows())
                .map(|row| targets.weight(row) * targets.values.row(row).dot(&factors))
                .collect(),
        );
    }
    examples
}

/// Trains the network, and gives the last one or the best.
fn run(
    mut latest: Network,
    train: &Examples,
    valid: Option<&Examples>,
    options: &FinetuneOptions,
) -> Result<Network> {
    let (runtime, first) = (latest.runtime.clone(), deep::Network(latest.parts.layers.clone()));
    let pretrained = first.0.len() - usize::from(latest.goal() != Goal::Autoencoder);
    let (mut report, mut settings) = (runtime.progress(Task::Training), latest.settings().clone());
    let start = |it: &super::FinetuneSettings| {
        Backprop::new(
            &first,
            train.clone(),
            it.plan(),
            it.regimen(pretrained),
            runtime.thread_count(),
        )
    };
    if let Some(time) = options.time.map(|time| time.as_secs_f64()) {
        let (mut trial, since) = (start(&settings), Instant::now());
        while trial.updates() < 2 || since.elapsed().as_secs_f64() < (0.02 * time).min(5.0) {
            trial.step();
            report(0.0)?;
        }
        settings.updates = two_digits(
            0.9 * time * trial.updates() as f64 / since.elapsed().as_secs_f64(),
        )
        .max(1.0) as u64;
    }
    runtime.tell(Event::Finetuning(latest.goal(), &settings));
    let valid = valid.map(|valid| weighted(valid.clone(), &settings.class_weights));
    let (mut trainer, mut curve, mut best) = (start(&settings), Vec::<FinetunePoint>::new(), None);
    while trainer.updates() < settings.updates {
        trainer.step();
        let updates = trainer.updates();
        report(updates as f64 / settings.updates as f64)?;
        // Few noisy labels can be learned by heart before the first whole interval is over.
        let interval = settings.updates.div_ceil(POINTS);
        let is_early = [2, 4, 8].iter().any(|part| updates == interval / part);
        if !is_early && !updates.is_multiple_of(interval) && updates < settings.updates {
            continue;
        }
        let parts = Arc::make_mut(&mut latest.parts);
        parts.layers = trainer.network().0;
        parts.about.settings =
            super::FinetuneSettings { updates_made: updates, ..settings.clone() };
        if !parts.layers.iter().all(|layer| layer.is_sound()) {
            let message = format!(
                "fine-tuning diverged by update {updates}; lower the learning rate ({})",
                settings.learning_rate
            );
            return Err(Error::new(ErrorKind::Diverged, message));
        }
        let Some(valid) = &valid else { continue };
        let errors = latest.with_runtime(runtime.unobserved()).evaluate_examples(valid)?.errors;
        let point = FinetunePoint {
            updates,
            squared_error: errors.squared_error,
            error_rate: errors.error_rate,
        };
        runtime.tell(Event::Validated(&point));
        curve.push(point);
        // Few rows make a noisy curve, so a later network wins a near tie.
        let least = curve.iter().map(|it| it.squared_error).fold(f64::INFINITY, f64::min);
        if errors.squared_error <= least * (1.0 + 0.5 / (valid.inputs.rows() as f64).sqrt()) {
            best = Some(latest.clone());
        }
        let bar = PATIENCE.1 * least;
        if settings.early_stopping
            && curve.iter().rev().take_while(|it| it.squared_error > bar).count() >= PATIENCE.0
        {
            break;
        }
    }
    let mut kept = best.filter(|_| settings.early_stopping).unwrap_or(latest);
    Arc::make_mut(&mut kept.parts).about.learning_curve = curve;
    Ok(kept)
}
