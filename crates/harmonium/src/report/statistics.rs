//! The data's statistics against the model's, and how the hidden units and the chains behave.

use std::sync::Arc;

use harmonium_core::Rbm;
use harmonium_core::engine::{Needs, Start};
use harmonium_core::sample::Recall;
use harmonium_core::units::{Kind, Layout, Total};
use harmonium_data::Schema;
use harmonium_data::schema::{Code, Field};
use harmonium_kernels::{Dataset, Matrix, Stream};

use super::figure::{Figure, Plot, Section, Series};
use super::units::highest;
use super::wording::{clipped, count, fixed, percent, short};
use crate::{DataKind, Result, Runtime, Table, Task};

const MOST_POINTS: usize = 1500;
/// The units whose pairs are compared.
const PAIRED: usize = 55;
const COLUMNS: usize = 12;
const BARS: usize = 12;
const LONGEST_LABEL: usize = 16;
/// A unit whose mean stays this close to 0 or to 1 says nothing.
const IDLE: f32 = 0.01;
pub const CHAINS: usize = 200;
const LONGEST_LAG: usize = 1024;
/// Chains that keep less of their variance than this have forgotten their start.
const FORGOTTEN: f64 = 0.05;

/// Pearson's, unless one side is constant.
pub fn correlation(pairs: impl Iterator<Item = [f64; 2]>) -> Option<f64> {
    let [count, x, y, xx, xy, yy] = pairs.fold([0.0; 6], |sums, [x, y]| {
        let terms = [1.0, x, y, x * x, x * y, y * y];
        std::array::from_fn(|at| sums[at] + terms[at])
    });
    let spreads = (xx - x * x / count) * (yy - y * y / count);
    (spreads > 1e-12).then(|| (xy - x * y / count) / spreads.sqrt())
}

fn scatter(what: &str, mut points: Vec<[f64; 2]>, is_logarithmic: bool) -> Option<Figure> {
    points.retain(|point| point.iter().all(|&it| it.is_finite() && (it > 0.0 || !is_logarithmic)));
    let scaled =
        points.iter().map(|point| point.map(|it| if is_logarithmic { it.ln() } else { it }));
    let agreement = correlation(scaled).map(|it| format!(" (r = {})", fixed(it, 3)));
    let stride = points.len().div_ceil(MOST_POINTS);
    let points = Vec::from_iter((stride > 0).then_some(points)?.into_iter().step_by(stride));
    let caption = format!("{what}{}", agreement.unwrap_or_default());
    Some(Plot::Scatter { axes: ["data", "model"], points, is_logarithmic }.captioned(caption))
}

/// Each unit's value in each row, with NaN for a gap.
fn columns_of(rows: &Dataset, units: &[usize]) -> Vec<Vec<f64>> {
    let (mut columns, mut values) = (vec![Vec::new(); units.len()], vec![0.0; rows.units()]);
    for (index, row) in rows.values.iter().enumerate() {
        row.write_to(&mut values);
        for (column, &unit) in columns.iter_mut().zip(units) {
            let is_gap = rows.unknown.as_ref().is_some_and(|it| it.get(index, unit));
            column.push(if is_gap { f64::NAN } else { values[unit].into() });
        }
    }
    columns
}

/// The marginals and the pair correlations of the data's rows, and of the model's.
pub fn agreement(layout: &Layout, sets: [&Dataset; 2], what: &str) -> Vec<Figure> {
    let (totals, are_counts) = (sets.map(Total::of_units), layout.has(Kind::Counts));
    let means = totals.each_ref().map(|totals| {
        let all = if are_counts { totals.iter().map(Total::mean).sum() } else { 1.0 };
        Vec::from_iter(totals.iter().map(|total| f64::from(total.mean() / all)))
    });
    let marginals = means[0].iter().zip(&means[1]).map(|(&data, &model)| [data, model]).collect();

    let variance =
        |total: &Total| total.squares / total.rows.max(1.0) - f64::from(total.mean()).powi(2);
    let lively = highest(&Vec::from_iter(totals[0].iter().map(variance)), 4 * PAIRED);
    let units = Vec::from_iter(lively.iter().copied().step_by(lively.len().div_ceil(PAIRED)));
    // The units of one categorical column exclude each other under any model.
    let cells = Vec::from_iter(layout.cells().flat_map(|(kind, span)| {
        span.clone().map(move |unit| if kind == Kind::Categorical { span.start } else { unit })
    }));
    let columns = sets.map(|rows| columns_of(rows, &units));
    let of_pair = |(one, other): (usize, usize)| {
        let [data, model] = columns.each_ref().map(|columns| {
            let pairs = columns[one].iter().zip(&columns[other]).map(|(&a, &b)| [a, b]);
            correlation(pairs.filter(|[a, b]| !(a + b).is_nan()))
        });
        Some([data?, model?]).filter(|_| cells[units[one]] != cells[units[other]])
    };
    let pairs = (0..units.len()).flat_map(|one| (0..one).map(move |other| (one, other)));
    let figures = [
        scatter(what, marginals, are_counts).filter(|_| !layout.has(Kind::Gaussian)),
        scatter("Correlations of pairs", pairs.filter_map(of_pair).collect(), false),
    ];
    figures.into_iter().flatten().collect()
}

/// For a narrow table, each column's distribution in the data and in the model.
pub fn distributions(schema: &Schema, sets: [&Dataset; 2]) -> Vec<Figure> {
    if !matches!(schema.kind, DataKind::Table | DataKind::Real) || schema.image.is_some() {
        return Vec::new();
    }
    let totals = sets.map(Total::of_units);
    let figure = |(column, field): (usize, &Field)| {
        let shares = totals
            .each_ref()
            .map(|it| Vec::from_iter(it[field.span()].iter().map(|it| f64::from(it.mean()))));
        let (labels, [data, model]): (Vec<String>, _) = match &field.code {
            Code::Binary { labels } => (labels.to_vec(), shares.map(|on| vec![1.0 - on[0], on[0]])),
            &Code::Probability { low, high, .. } => (
                [low, high].map(|it| short(it.into())).into(),
                shares.map(|on| vec![1.0 - on[0], on[0]]),
            ),
            Code::Categorical { labels } => {
                let shown = highest(&shares[0], BARS);
                (
                    shown.iter().map(|&at| labels[at].clone()).collect(),
                    shares.map(|all| shown.iter().map(|&at| all[at]).collect()),
                )
            }
            Code::Binned { bins, .. } => (bins.starts().map(short).collect(), shares),
            Code::Real { mean, scale, .. } => {
                // Equal bins over the data's range, or over three standard deviations each way.
                let values = sets.map(|rows| columns_of(rows, &[field.first_unit]).remove(0));
                let low = values[0].iter().copied().fold(-0.5, f64::min).max(-3.0);
                let high = values[0].iter().copied().fold(0.5, f64::max).min(3.0);
                let width = (high - low) / BARS as f64;
                let step = 10f64.powf((scale * width / 2.0).log10().floor());
                let start = |bin: usize| {
                    short(((mean + scale * (low + width * bin as f64)) / step).round() * step)
                };
                ((0..BARS).map(start).collect(), values.map(|it| histogram(&it, [low, high], BARS)))
            }
            _ => return None,
        };
        let labels = labels.iter().map(|label| clipped(label, LONGEST_LABEL)).collect();
        Some(
            Plot::Bars { labels, series: vec![("data", data), ("model", model)] }
                .captioned(schema.name(column)),
        )
    };
    schema.fields().iter().enumerate().filter_map(figure).take(COLUMNS).collect()
}

/// The share of the values that are known in each of equal bins. The outer ones take what is beyond.
fn histogram(values: &[f64], [low, high]: [f64; 2], bins: usize) -> Vec<f64> {
    let (known, mut shares) =
        (Vec::from_iter(values.iter().filter(|it| !it.is_nan())), vec![0.0; bins]);
    for &value in &known {
        let bin = ((value - low) / (high - low) * bins as f64) as usize;
        shares[bin.min(bins - 1)] += 1.0 / known.len() as f64;
    }
    shares
}

pub fn comparison(how: &str, figures: Vec<Figure>) -> Section {
    let guide = format!(
        "{how} A good model has its points on the diagonal, up to the noise of so few rows."
    );
    Section::new("statistics", "The data against the model", guide, figures)
}

/// From the features of some rows, for each layer whose units are binary.
pub fn activity(layers: Vec<Table>) -> Section {
    let is_deep = layers.len() > 1;
    let figure = |(features, number): (Table, usize)| {
        let features = Matrix::new(features.rows(), features.columns(), features.into_vec());
        let of_unit = |unit| (0..features.rows()).map(|row| features.row(row)[unit]).collect();
        let units: Vec<Vec<f32>> = (0..features.columns()).map(of_unit).collect();
        let means = Vec::from_iter(
            units.iter().map(|it| f64::from(it.iter().sum::<f32>()) / it.len() as f64),
        );
        let always =
            |holds: fn(&f32) -> bool| units.iter().filter(|unit| unit.iter().all(holds)).count();
        let caption = format!(
            "{}{} of the units are on in a typical row; {} are always off, and {} always on",
            if is_deep { format!("Layer {number}: ") } else { String::new() },
            percent(means.iter().sum::<f64>() / means.len() as f64),
            always(|&it| it < IDLE),
            always(|&it| it > 1.0 - IDLE),
        );
        let labels = (0..10).map(|bin| format!("{}%", 10 * bin)).collect();
        Plot::Bars { labels, series: vec![("units", histogram(&means, [0.0, 1.0], 10))] }
            .captioned(caption)
    };
    let guide = "How often the hidden units are on. Each bar is the share of them from its label up to the next. A unit that is always off, or always on, is wasted.";
    Section::new("activity", "Hidden activity", guide, layers.into_iter().zip(1..).map(figure))
}

/// How long plain Gibbs chains remember the rows that they start from.
pub fn mixing(
    rbm: &Rbm,
    rows: &Arc<Dataset>,
    stream: Stream,
    runtime: &Runtime,
) -> Result<Section> {
    let (mut engine, mut progress) =
        (runtime.engine(rbm.clone(), Needs::default())?, runtime.progress(Task::Sampling));
    engine.load_data(Arc::clone(rows));
    engine.select_batch(&Vec::from_iter((0..CHAINS).map(|at| at % rows.rows())));
    engine.start_chains(Start::Batch, stream.child(0));
    engine.advance(0..1, stream.child(1));
    let (first, mut points) = (engine.states()?.visible, Vec::new());
    for lag in 1..=LONGEST_LAG {
        engine.advance(lag..lag + 1, stream.child(1));
        if lag.is_power_of_two() {
            points.push([lag as f64, Recall::between(&first, &engine.states()?.visible).mean()]);
        }
        progress(lag as f64 / LONGEST_LAG as f64)?;
    }
    let caption = match points.iter().find(|[_, kept]| *kept < FORGOTTEN) {
        Some([lag, _]) => format!(
            "Chains forget their start within {lag} sweep{}",
            if *lag > 1.0 { "s" } else { "" }
        ),
        None => format!(
            "After {} sweeps, chains keep a correlation of {} with their start",
            count(LONGEST_LAG),
            fixed(points[points.len() - 1][1], 2)
        ),
    };
    let series = vec![Series { name: "plain Gibbs", points }];
    let plot = Plot::Lines {
        axes: ["sweeps", "correlation with the start"],
        series,
        is_x_logarithmic: true,
    };
    let guide = "A curve that stays up means separate modes, between which plain chains rarely move. \
        Sampling then needs jumps or tempering, and says so if those fail too.";
    Ok(Section::new("mixing", "Mixing", guide, [plot.captioned(caption)]))
}
