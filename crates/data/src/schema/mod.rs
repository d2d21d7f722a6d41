//! How a table's columns and values correspond to a model's visible units.

mod alphabet;
mod bins;
mod census;
mod codes;
mod counts;
mod decode;
mod encode;
mod field;
mod infer;
mod matching;
mod spellings;
mod survey;
mod terms;
mod whitening;

use std::borrow::Cow;

pub use decode::{Decoder, Pick};
pub use encode::Encoded;
pub use field::{Code, Field, Units};
pub use infer::Hints;
use serde::{Deserialize, Serialize};
pub use terms::{Reading, Term};
use whitening::Whitening;

use crate::{Cause, column_name, find_column};

/// What the rows of a table are, which sets the kind of each column that is not given one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DataKind {
    /// Zeros and ones, or probabilities.
    Binary,
    /// Real numbers.
    Real,
    /// Columns of any kinds, each told by its own cells.
    Table,
    /// Aligned sequences, whose sites share one alphabet.
    Sequences,
    /// Documents, as counts of their words.
    Counts,
    /// Who rated what, which is no table, and has a model of its own.
    Ratings,
}

/// How one column is modelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ColumnKind {
    /// Two values, or probabilities: a Bernoulli unit.
    Binary,
    /// Numbers: a Gaussian unit.
    Real,
    /// Numbers of any distribution: a categorical unit for each of some ranges.
    Binned,
    /// Labels: a categorical unit for each.
    Categorical,
    /// Not at all. The column is passed through where rows are written back.
    Ignore,
    /// A word of a document. All columns of counts are, and no other can be.
    #[serde(skip_deserializing)]
    Count,
}

/// What a model remembers of its training table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The kind of data.
    pub kind: DataKind,
    /// The number of columns.
    pub columns: usize,
    /// Their names, if they had any.
    pub names: Option<Vec<String>>,
    /// Height and width, if the rows are images.
    pub image: Option<[usize; 2]>,
    /// The id of the first column, if the training file had ids.
    pub first_id: Option<usize>,
    /// How cells become units.
    pub coding: Coding,
}

/// How cells become units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Coding {
    /// Column `i` is the probability of Bernoulli unit `i`.
    Uniform {
        /// The values that stand for 0 and 1.
        scale: Scale,
        /// Whether the training rows had no values in between.
        is_two_valued: bool,
    },
    /// Column `i` is how often word `i` is in the document.
    Counts {
        /// Whether `round(log(1 + count))` is taken instead.
        is_logarithmic: bool,
        /// The median length of the training documents.
        usual_length: usize,
    },
    /// Each column in its own way.
    Fields {
        /// One for each column.
        fields: Vec<Field>,
        /// A last linear map of the real columns, whose units come first.
        whitening: Option<Whitening>,
    },
}

/// The values that stand for the probabilities 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// 0 and 1.
    Unit,
    /// 0 and 255. A table within 0 to 1 has been scaled already, and so is output.
    Grey,
    /// These, in both directions.
    Range(f32, f32),
}

impl Scale {
    /// The two values, in the training table.
    pub fn range(self) -> (f32, f32) {
        match self {
            Self::Unit => (0.0, 1.0),
            Self::Grey => (0.0, 255.0),
            Self::Range(low, high) => (low, high),
        }
    }
}

impl Schema {
    /// So many nameless columns of probabilities.
    pub fn plain(columns: usize) -> Self {
        let coding = Coding::Uniform { scale: Scale::Unit, is_two_valued: true };
        Self { kind: DataKind::Binary, columns, names: None, image: None, first_id: None, coding }
    }

    /// A column's name, or else `x0`, `x1` and so on.
    pub fn name(&self, column: usize) -> String {
        column_name(self.names.as_deref(), column)
    }

    /// The column that a user means.
    pub fn find(&self, wanted: &str) -> Result<usize, Cause> {
        find_column(self.names.as_deref(), self.columns, wanted)
    }

    /// A column's categories; none for numbers.
    pub fn labels(&self, column: usize) -> &[String] {
        let Coding::Fields { fields, .. } = &self.coding else { return &[] };
        fields.get(column).map_or(&[], |field| field.code.labels())
    }

    /// How each column of new rows is written.
    pub fn fields(&self) -> Cow<'_, [Field]> {
        self.fields_at(match self.coding {
            Coding::Uniform { scale: Scale::Range(low, high), .. } => (low, high),
            _ => Scale::Unit.range(),
        })
    }

    /// The fields of a table in which uniform columns have this range.
    fn fields_at(&self, (low, high): (f32, f32)) -> Cow<'_, [Field]> {
        match self.coding {
            Coding::Fields { ref fields, .. } => fields.into(),
            Coding::Counts { .. } => (0..self.columns)
                .map(|first_unit| Field { first_unit, code: Code::Count })
                .collect(),
            Coding::Uniform { is_two_valued, .. } => {
                let field = |first_unit| Field {
                    first_unit,
                    code: Code::Probability { low, high, is_two_valued },
                };
                (0..self.columns).map(field).collect()
            }
        }
    }

    /// The columns that have units, in the order of those: each is one cell of the visible layer.
    pub fn modelled(&self) -> Vec<(usize, Units)> {
        let fields = self.fields();
        let mut modelled = Vec::from_iter(
            fields.iter().enumerate().filter_map(|(at, it)| Some((at, it.code.units()?))),
        );
        modelled.sort_by_key(|&(column, _)| fields[column].first_unit);
        modelled
    }

    /// Whether the real columns are whitened.
    pub fn is_whitened(&self) -> bool {
        self.whitening().is_some()
    }

    /// The share of each row's log-Jacobian that comes from whitening.
    pub fn log_determinant(&self) -> f64 {
        self.whitening().map_or(0.0, Whitening::log_determinant)
    }

    fn whitening(&self) -> Option<&Whitening> {
        match &self.coding {
            Coding::Fields { whitening, .. } => whitening.as_ref(),
            Coding::Uniform { .. } | Coding::Counts { .. } => None,
        }
    }

    /// Says what is wrong with a schema from a file, for a model with so many visible units.
    pub fn check(&self, units: usize) -> Result<(), &'static str> {
        let require = |holds: bool, fault| if holds { Ok(()) } else { Err(fault) };
        require(
            self.names.as_ref().is_none_or(|it| it.len() == self.columns),
            "it does not have one name for each column",
        )?;
        let pixels =
            self.image.map_or(Some(self.columns), |[height, width]| height.checked_mul(width));
        require(pixels == Some(self.columns), "its image shape does not fit its columns")?;
        require(
            self.first_id.is_none_or(|first| first <= 1),
            "its ids start neither at 0 nor at 1",
        )?;
        require(
            (self.kind == DataKind::Counts) == self.usual_length().is_some(),
            "its kind does not fit its coding",
        )?;
        let (fields, whitening) = match &self.coding {
            Coding::Counts { .. } => {
                return require(
                    units == self.columns,
                    "it does not have one visible unit for each word",
                );
            }
            Coding::Fields { fields, whitening } => (fields, whitening),
            Coding::Uniform { scale, .. } => {
                require(
                    field::is_range(scale.range()),
                    "its range of values is empty or infinite",
                )?;
                return require(
                    units == self.columns,
                    "it does not have one visible unit for each column",
                );
            }
        };
        require(fields.len() == self.columns, "it does not have one field for each column")?;
        require(
            fields.iter().all(|field| field.code.is_sound()),
            "a column's scale or categories are unusable",
        )?;
        let modelled = self.modelled();
        let follow = |next: usize, &(column, units): &(usize, Units)| {
            (fields[column].first_unit == next).then(|| next + units.count())
        };
        require(
            modelled.iter().try_fold(0, follow) == Some(units),
            "its columns do not share out the visible units",
        )?;
        let reals = modelled.iter().take_while(|(_, units)| *units == Units::Gaussian).count();
        require(whitening.as_ref().is_none_or(|it| it.is_sound(reals)), "its whitening is unusable")
    }
}
