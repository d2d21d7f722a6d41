//! How one column's cells become units, and units become cells again.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::bins::Bins;
use super::{ColumnKind, Pick};
use crate::Value;

/// One column of a schema.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// The first of its visible units, if it has any.
    pub first_unit: usize,
    /// How its cells are read.
    #[serde(flatten)]
    pub code: Code,
}

/// How the cells of a column are read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs)] // Each variant's comment names its parts.
pub enum Code {
    /// Not at all, for this reason.
    Ignored { reason: String },
    /// Not at all, since training saw only this value.
    Constant { label: String },
    /// As a probability, from `low` to `high`. If it `is_two_valued`, a guess is one of those.
    Probability { low: f32, high: f32, is_two_valued: bool },
    /// As off for the first label, and on for the second.
    Binary { labels: [String; 2] },
    /// As one unit that is on, among one for each label.
    Categorical { labels: Vec<String> },
    /// As how often one word is in a document.
    #[serde(skip)]
    Count,
    /// As `(value − mean) / scale`.
    Real { mean: f64, scale: f64, grid: Grid },
    /// As one unit that is on, among one for each bin.
    Binned { bins: Bins, grid: Grid },
}

/// The units of one column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Units {
    /// One that is real.
    Gaussian,
    /// One that is 0 or 1.
    Bernoulli,
    /// So many, of which one is on.
    Categorical(usize),
    /// One of a layer of counts.
    Count,
}

/// The numbers that a column had, and that new ones are kept to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    /// The least.
    pub least: f64,
    /// The greatest.
    pub greatest: f64,
    /// Their digits after the point, unless they had many.
    pub decimals: Option<u8>,
}

const MOST_DECIMALS: u8 = 9;

impl Grid {
    /// The grid of some numbers, of which there is at least one.
    pub(super) fn of(numbers: impl Iterator<Item = f64>) -> Self {
        let mut grid =
            Self { least: f64::INFINITY, greatest: f64::NEG_INFINITY, decimals: Some(0) };
        for number in numbers {
            (grid.least, grid.greatest) = (grid.least.min(number), grid.greatest.max(number));
            // The number may have been through `f32`.
            let is_kept = |decimals| {
                let rounded = round(number, decimals);
                rounded == number || f64::from(rounded as f32) == number
            };
            grid.decimals =
                grid.decimals.and_then(|so_far| (so_far..=MOST_DECIMALS).find(|&it| is_kept(it)));
        }
        grid
    }

    fn nearest(&self, number: f64) -> f64 {
        let inside = number.max(self.least).min(self.greatest);
        self.decimals.map_or(inside, |decimals| round(inside, decimals)) + 0.0
    }

    fn is_sound(&self) -> bool {
        self.least <= self.greatest && self.decimals.is_none_or(|it| it <= MOST_DECIMALS)
    }
}

fn round(number: f64, decimals: u8) -> f64 {
    if decimals == 0 {
        return number.round();
    }
    let scale = 10f64.powi(decimals.into());
    (number * scale).round() / scale
}

pub(super) fn is_range((low, high): (f32, f32)) -> bool {
    low < high && (high - low).is_finite()
}

impl Units {
    /// How many they are.
    pub fn count(self) -> usize {
        if let Self::Categorical(count) = self { count } else { 1 }
    }
}

impl Code {
    /// Its units, if it has any.
    pub fn units(&self) -> Option<Units> {
        match self {
            Self::Ignored { .. } | Self::Constant { .. } => None,
            Self::Probability { .. } | Self::Binary { .. } => Some(Units::Bernoulli),
            Self::Categorical { labels } => Some(Units::Categorical(labels.len())),
            Self::Count => Some(Units::Count),
            Self::Real { .. } => Some(Units::Gaussian),
            Self::Binned { bins, .. } => Some(Units::Categorical(bins.count())),
        }
    }

    /// The word that a user has for it.
    pub fn kind(&self) -> ColumnKind {
        match self {
            Self::Ignored { .. } | Self::Constant { .. } => ColumnKind::Ignore,
            Self::Probability { .. } | Self::Binary { .. } => ColumnKind::Binary,
            Self::Categorical { .. } => ColumnKind::Categorical,
            Self::Count => ColumnKind::Count,
            Self::Real { .. } => ColumnKind::Real,
            Self::Binned { .. } => ColumnKind::Binned,
        }
    }

    /// Its categories; none for numbers.
    pub fn labels(&self) -> &[String] {
        match self {
            Self::Binary { labels } => labels,
            Self::Categorical { labels } => labels,
            _ => &[],
        }
    }

    /// The least and the greatest number, if it holds numbers.
    pub fn range(&self) -> Option<(f64, f64)> {
        match self {
            &Self::Probability { low, high, .. } => Some((low.into(), high.into())),
            Self::Real { grid, .. } | Self::Binned { grid, .. } => {
                Some((grid.least, grid.greatest))
            }
            _ => None,
        }
    }

    /// Why it is not modelled.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Ignored { reason } => Some(reason),
            Self::Constant { .. } => Some("constant"),
            _ => None,
        }
    }

    pub(super) fn is_sound(&self) -> bool {
        match self {
            &Self::Probability { low, high, .. } => is_range((low, high)),
            Self::Categorical { labels } => !labels.is_empty(),
            Self::Real { scale, grid, .. } => scale.is_normal() && *scale > 0.0 && grid.is_sound(),
            Self::Binned { bins, grid } => bins.is_sound() && grid.is_sound(),
            _ => true,
        }
    }
}

impl Field {
    /// Its visible units.
    pub fn span(&self) -> Range<usize> {
        self.code.units().map_or(0..0, |units| self.first_unit..self.first_unit + units.count())
    }

    /// Its cell in a row of units that are no longer whitened, unless the column is ignored.
    pub(super) fn value(&self, row: &[f32], pick: Pick) -> Option<Value<'_>> {
        let units = &row[self.span()];
        let likeliest =
            || (0..units.len()).fold(0, |best, at| if units[at] > units[best] { at } else { best });
        Some(match &self.code {
            Code::Ignored { .. } => return None,
            Code::Count => Value::Number(units[0].into()),
            Code::Constant { label } => Value::Label(label),
            &Code::Probability { low, high, is_two_valued } => {
                let share =
                    if is_two_valued && pick == Pick::Best { units[0].round() } else { units[0] };
                Value::Number(crate::table::widen(
                    (low * (1.0 - share) + high * share).clamp(low, high),
                ))
            }
            Code::Binary { labels } => Value::Label(&labels[usize::from(units[0] > 0.5)]),
            Code::Categorical { labels } => Value::Label(&labels[likeliest()]),
            Code::Real { mean, scale, grid } => {
                Value::Number(grid.nearest(mean + scale * f64::from(units[0])))
            }
            Code::Binned { bins, grid } => Value::Number(grid.nearest(match pick {
                Pick::Draw(stream) => bins.draw(likeliest(), stream.child(self.first_unit as u64)),
                Pick::Best | Pick::Mean => bins.mean(units),
            })),
        })
    }

    /// Each category with its probability, in a row of means; nothing for a column of numbers.
    pub fn probabilities(&self, row: &[f32]) -> Vec<(Value<'_>, f32)> {
        let (units, labels) =
            (&row[self.span()], self.code.labels().iter().map(|it| Value::Label(it)));
        match self.code {
            Code::Probability { low, high, .. } => {
                vec![
                    (Value::Number(low.into()), 1.0 - units[0]),
                    (Value::Number(high.into()), units[0]),
                ]
            }
            Code::Binary { .. } => labels.zip([1.0 - units[0], units[0]]).collect(),
            _ => labels.zip(units.iter().copied()).collect(),
        }
    }
}
