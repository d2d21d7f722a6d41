//! What hidden units stand for: filters, sequence logos, or their strongest columns.

use harmonium_core::Rbm;
use harmonium_data::Schema;
use harmonium_data::schema::{Code, Coding, Field};
use harmonium_kernels::{Matrix, vector};

use super::figure::{Figure, Plot, Section};
use super::picture::{Picture, signed};
use super::statistics::correlation;
use super::wording::clipped;
use crate::DataKind;
use crate::model::word_scores;

const FILTERS: usize = 64;
pub const CARDS: usize = 12;
const TERMS: usize = 6;
const WORDS: usize = 8;
const LOGOS: usize = 6;
const LETTERS_PER_SIDE: usize = 4;
const LONGEST_TERM: usize = 48;
/// The correlation of weights with those below them from which a square of columns is an image.
const SMOOTH: f64 = 0.25;

/// A row of weights to the visible units for each unit of the last of these layers. Further up than
/// the first, that is their linear part.
pub fn projected<'a>(mut layers: impl Iterator<Item = &'a Rbm>) -> Matrix {
    let turned = |layer: &Rbm| layer.weights().transposed().to_matrix();
    let first = layers.next().map(turned).unwrap_or_default();
    layers.map(turned).fold(first, |below, own| {
        let mut product = Matrix::zeros(own.rows(), below.columns());
        for unit in 0..own.rows() {
            for (lower, &weight) in own.row(unit).iter().enumerate() {
                vector::add_scaled(product.row_mut(unit), weight, below.row(lower));
            }
        }
        product
    })
}

/// The units with the largest weights, in that order.
pub fn strongest(weights: &Matrix, count: usize) -> Vec<usize> {
    highest(
        &Vec::from_iter(
            (0..weights.rows()).map(|it| vector::dot(weights.row(it), weights.row(it))),
        ),
        count,
    )
}

/// The places of the highest scores, in that order.
pub fn highest(scores: &[f64], count: usize) -> Vec<usize> {
    let mut places = Vec::from_iter(0..scores.len());
    places.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    places.truncate(count);
    places
}

/// The shape that was declared, or else a square if the weights look like images.
pub fn image_shape(schema: &Schema, first: &Rbm) -> Option<[usize; 2]> {
    let is_pixel = |field: &Field| field.span().len() <= 1 && field.code.labels().is_empty();
    let (side, is_uniform) =
        (schema.columns.isqrt(), matches!(schema.coding, Coding::Uniform { .. }));
    if schema.image.is_some() || !is_uniform || side < 5 || side * side != schema.columns {
        return schema.image.filter(|_| schema.fields().iter().all(is_pixel));
    }
    let weights = first.weights().to_matrix();
    let (values, line) = (weights.values(), side * weights.columns());
    let pairs = values.iter().zip(&values[line..]).map(|(&a, &b)| [a.into(), b.into()]);
    correlation(pairs).is_some_and(|it| it > SMOOTH).then_some([side, side])
}

/// The strongest terms, scaled so that the first is 1 or −1.
pub fn card(
    unit: usize,
    strengths: &[f64],
    count: usize,
    text: impl Fn(usize) -> String,
) -> Figure {
    let chosen = highest(&Vec::from_iter(strengths.iter().map(|it| it.abs())), count);
    let largest = chosen.first().map_or(1.0, |&it| strengths[it].abs());
    let term = |at: usize| (clipped(&text(at), LONGEST_TERM), strengths[at] / largest);
    let terms = chosen.into_iter().filter(|&at| strengths[at] != 0.0).map(term).collect();
    Plot::Terms { terms }.captioned(format!("h{unit}"))
}

/// The visible layer, as far as it says what a weight means.
pub struct Visible<'a> {
    pub schema: &'a Schema,
    /// The mean of each unit in training.
    pub means: &'a [f32],
    pub image: Option<[usize; 2]>,
}

impl Visible<'_> {
    /// Of the first layer and, if there are more, of the last.
    pub fn section(&self, layers: &[&Rbm]) -> Section {
        let guide = match self.schema.kind {
            _ if self.image.is_some() => {
                "Each square is a unit's weights: ink on red pixels turns it on, and on blue ones off."
            }
            DataKind::Sequences => {
                "Letters above the line turn a unit on, and those below turn it off; height is weight times the root of frequency."
            }
            DataKind::Counts => "Each unit is a topic, with the words that it favours most.",
            _ => {
                "Each unit is shown with the columns that sway it most, and the values that turn it on."
            }
        };
        let mut depths = vec![1, layers.len()];
        depths.dedup();
        let figures = depths.into_iter().flat_map(|depth| {
            let mut figures = self.figures(&projected(layers[..depth].iter().copied()));
            for figure in figures.iter_mut().filter(|_| layers.len() > 1) {
                figure.caption = format!("Layer {depth}: {}", figure.caption);
            }
            figures
        });
        let upper = if layers.len() > 1 {
            " An upper layer is seen through the weights below it."
        } else {
            ""
        };
        let guide = format!("{guide} Those with the largest weights come first.{upper}");
        Section::new("units", "What the hidden units stand for", guide, figures)
    }

    fn figures(&self, weights: &Matrix) -> Vec<Figure> {
        let fields = self.schema.fields();
        if let Some(shape) = self.image {
            let filter = |unit| {
                let largest =
                    weights.row(unit).iter().fold(f32::MIN_POSITIVE, |all, it| it.abs().max(all));
                let pixel =
                    |field: &Field| weights.row(unit)[field.span()].iter().sum::<f32>() / largest;
                Vec::from_iter(fields.iter().map(pixel))
            };
            let filters = Vec::from_iter(strongest(weights, FILTERS).into_iter().map(filter));
            let caption = format!("Filters, out of {}", weights.rows());
            return vec![Plot::Picture(Picture::sheet(&filters, shape, signed)).captioned(caption)];
        }
        let figure = |unit| match self.schema.kind {
            DataKind::Sequences => {
                logo(&fields, weights.row(unit), self.means).captioned(format!("h{unit}"))
            }
            DataKind::Counts => {
                let scores = Vec::from_iter(
                    word_scores(weights.row(unit), self.means).map(|it| it.max(0.0).into()),
                );
                card(unit, &scores, WORDS, |word| self.schema.name(word))
            }
            _ => {
                let (strengths, values): (Vec<_>, Vec<_>) =
                    fields.iter().map(|it| self.sway(it, weights.row(unit))).unzip();
                card(unit, &strengths, TERMS, |at| {
                    format!("{}: {}", self.schema.name(at), values[at])
                })
            }
        };
        let count = if self.schema.kind == DataKind::Sequences { LOGOS } else { CARDS };
        strongest(weights, count).into_iter().map(figure).collect()
    }

    /// The spread of what a column sends to a unit, and the value that sends most.
    fn sway<'a>(&self, field: &'a Field, weights: &[f32]) -> (f64, &'a str) {
        let (weights, shares) = (&weights[field.span()], &self.means[field.span()]);
        let Some(&first) = weights.first() else { return (0.0, "") };
        let either = |values: [&'a str; 2]| values[usize::from(first > 0.0)];
        let of_bit = f64::from(first.abs() * (shares[0] * (1.0 - shares[0])).max(0.0).sqrt());
        let mean = vector::dot(weights, shares);
        let offsets = Vec::from_iter(weights.iter().map(|&it| f64::from(it) - mean));
        let weighted = |term: &dyn Fn(usize) -> f64| {
            (0..shares.len()).map(|at| f64::from(shares[at]) * term(at)).sum::<f64>()
        };
        let spread = weighted(&|at| offsets[at].powi(2)).sqrt();
        match &field.code {
            Code::Real { .. } => (first.abs().into(), either(["low", "high"])),
            Code::Binary { labels } => (of_bit, either([&labels[0], &labels[1]])),
            Code::Categorical { labels } => {
                let scores = Vec::from_iter(
                    offsets.iter().zip(shares).map(|(it, &share)| it * f64::from(share).sqrt()),
                );
                (spread, &labels[highest(&scores, 1)[0]])
            }
            Code::Binned { .. } => {
                // Each bin's place among the rows, from −1 to 1.
                let place = |at: usize| {
                    f64::from(2.0 * shares[..at].iter().sum::<f32>() + shares[at] - 1.0)
                };
                let slope = weighted(&|at| offsets[at] * place(at));
                let bend = weighted(&|at| offsets[at] * (1.5 * place(at).powi(2) - 0.5));
                let shape = match slope.abs() >= bend.abs() {
                    true => ["low", "high"][usize::from(slope > 0.0)],
                    false => ["middling", "extreme"][usize::from(bend > 0.0)],
                };
                (spread, shape)
            }
            _ => (of_bit, either(["off", "on"])),
        }
    }
}

/// Letters that are rare at a site have weights that mean little.
fn logo(fields: &[Field], weights: &[f32], means: &[f32]) -> Plot {
    let site = |field: &Field| {
        let (own, shares) = (&weights[field.span()], &means[field.span()]);
        let mean = vector::dot(own, shares) as f32;
        let side =
            |sign: f64| {
                let heights = Vec::from_iter(
                    own.iter()
                        .zip(shares)
                        .map(|(it, share)| sign * f64::from((it - mean) * share.sqrt())),
                );
                let letters = highest(&heights, LETTERS_PER_SIDE)
                    .into_iter()
                    .rev()
                    .filter(|&at| heights[at] > 0.0);
                Vec::from_iter(letters.filter_map(|at| {
                    Some((field.code.labels().get(at)?.clone(), sign * heights[at]))
                }))
            };
        [side(1.0), side(-1.0)].concat()
    };
    Plot::Logo { sites: fields.iter().map(site).collect() }
}
