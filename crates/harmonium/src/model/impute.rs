//! Missing cells, and whole columns, from the cells that are known.

use harmonium_core::gaps::Given;
use harmonium_data::schema::{Encoded, Pick};
use harmonium_data::{Body, Column, Value, widen};
use harmonium_kernels::Stream;

use super::{DRAWING_STREAM, GAPS_STREAM, encode};
use crate::error::{require, require_count, require_result_memory};
use crate::train::MOST_CELLS;
use crate::{ColumnKind, Model, Result, Table};

/// The draws whose quantiles are an interval.
const INTERVAL_DRAWS: usize = 1000;

/// What [`Model::impute`] and [`Model::predict`] give.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ImputeOptions {
    seed: Option<u64>,
    draws: Option<usize>,
    probabilities: bool,
    interval: Option<f64>,
    means: bool,
}

impl ImputeOptions {
    /// The best guess alone: the likeliest category, and the mean of a number.
    pub fn new() -> Self {
        Self::default()
    }

    /// The seed (default 0).
    pub fn seed(self, seed: impl Into<Option<u64>>) -> Self {
        Self { seed: seed.into(), ..self }
    }

    /// Draws instead of the best guess. For several, the table is repeated, with a column `draw`
    /// unless its rows are images or sequences.
    pub fn draws(self, draws: impl Into<Option<usize>>) -> Self {
        Self { draws: draws.into(), ..self }
    }

    /// Adds a column `NAME=LABEL` for each category of each column that is guessed.
    pub fn probabilities(self, probabilities: bool) -> Self {
        Self { probabilities, ..self }
    }

    /// Adds `NAME_low` and `NAME_high` for each column of numbers that is guessed, between which
    /// the model puts this share of the probability.
    pub fn interval(self, share: impl Into<Option<f64>>) -> Self {
        Self { interval: share.into(), ..self }
    }

    /// Guesses a binary pixel by its probability, which makes smoother images.
    pub fn means(self, means: bool) -> Self {
        Self { means, ..self }
    }

    fn stream(&self, purpose: u64) -> Stream {
        Stream::new(self.seed.unwrap_or(0)).child(purpose)
    }

    fn pick(&self) -> Pick {
        match (self.draws, self.means) {
            (Some(_), _) => Pick::Draw(self.stream(DRAWING_STREAM).child(0)),
            (None, true) => Pick::Mean,
            (None, false) => Pick::Best,
        }
    }
}

/// What is found out about one row with gaps.
struct Guess {
    /// Whole rows of units: the means, or each draw.
    rows: Vec<Vec<f32>>,
    means: Vec<f32>,
    /// For each column that has an interval.
    bounds: Vec<[f64; 2]>,
}

impl Model {
    /// The table with its missing cells filled in. All other cells and columns are as they were.
    ///
    /// A guess is exact where the missing cells have few states. Otherwise it is estimated by
    /// chains that depend on the seed and that row alone.
    pub fn impute(&self, table: &Table, options: &ImputeOptions) -> Result<Table> {
        self.refuse_counts("gaps to fill")?;
        let table = &Table(self.parts.schema.align(&table.0).into_owned());
        let (schema, encoded) =
            (&self.parts.schema, encode(&self.parts.schema, table, None, &self.runtime)?);
        let with_gaps = encoded.data.rows_with_gaps();
        let has_gap =
            |&column: &usize| with_gaps.iter().any(|&row| encoded.is_gap(&table.0, row, column));
        let columns = Vec::from_iter((0..schema.columns).filter(has_gap));
        let guesses = self.guess(&encoded, &columns, options)?;

        let (rows, copies) = (table.rows(), options.draws.unwrap_or(1));
        let repeated = table.0.select(&Vec::from_iter((0..copies * rows).map(|row| row % rows)));
        let fills = (0..copies).flat_map(|copy| {
            guesses.iter().map(move |(row, it)| (copy * rows + row, &*it.rows[copy]))
        });
        let filled = schema.fill(&repeated, &encoded, fills, options.pick());
        let is_numbered = table.0.image.or(schema.image).is_none() && !table.0.is_sequences;
        Ok(Table(filled.with_columns(self.extra_columns(
            table,
            &encoded,
            &columns,
            &guesses,
            options,
            is_numbered,
        ))))
    }

    /// A table of the column `target`, as the model would fill it in from the other columns. The
    /// rows may lack that column; if they have it, it is not looked at.
    ///
    /// For a row without other gaps the probabilities of categories are exact.
    pub fn predict(&self, table: &Table, target: &str, options: &ImputeOptions) -> Result<Table> {
        let (schema, column) = (&self.parts.schema, self.modelled_column(target)?);
        let holds_numbers =
            matches!(schema.fields()[column].code.kind(), ColumnKind::Real | ColumnKind::Binned);
        require(
            !holds_numbers || !options.probabilities,
            "a column of numbers has an interval, and no probabilities",
        )?;
        require(
            holds_numbers || options.interval.is_none(),
            "a column of categories has probabilities, and no interval",
        )?;
        let encoded = encode(schema, table, Some(column), &self.runtime)?;
        let (guesses, decoder) =
            (self.guess(&encoded, &[column], options)?, schema.decoder(&encoded.fields));
        let units = (0..options.draws.unwrap_or(1))
            .flat_map(|copy| guesses.iter().map(move |(_, it)| &it.rows[copy]));
        let cell = |(row, units): (usize, &Vec<f32>)| {
            decoder.cells(units, [column].into_iter(), options.pick().of_row(row))[0]
        };
        let cells = Vec::from_iter(units.enumerate().map(cell));
        let mut predictions = harmonium_data::Table::new(
            "the result",
            Body::from_iter([Column::of_values(cells.into_iter())]),
        );
        predictions.row_labels =
            table.0.row_labels.clone().filter(|_| predictions.rows() == table.rows());
        predictions.names = Some(vec![schema.name(column)]);
        Ok(Table(predictions.with_columns(self.extra_columns(
            table,
            &encoded,
            &[column],
            &guesses,
            options,
            true,
        ))))
    }

    /// The guess for each row with gaps, with intervals for those of `columns` that hold numbers.
    fn guess(
        &self,
        encoded: &Encoded,
        columns: &[usize],
        options: &ImputeOptions,
    ) -> Result<Vec<(usize, Guess)>> {
        let data = &*encoded.data;
        let most = (MOST_CELLS / (data.rows() * data.units())).max(1);
        require_count("the number of draws", options.draws.unwrap_or(1), 1, most)?;
        require_result_memory(
            data.rows() * options.draws.unwrap_or(1),
            4 * self.parts.schema.columns,
        )?;
        let share = options.interval.unwrap_or(0.5);
        require(
            0.0 < share && share < 1.0,
            format_args!("an interval's share must be between 0 and 1, as in 0.9, not {share}"),
        )?;
        require(options.draws.is_none() || !options.means, "ask for draws or for means, not both")?;

        let (decoder, bounded) =
            (self.parts.schema.decoder(&encoded.fields), bounded(encoded, columns, options));
        let guess = |row: usize, given: &Given<'_>| {
            let stream = data.stream_of(row, options.stream(GAPS_STREAM));
            let needs_means = options.draws.is_none() || options.probabilities;
            let means = if needs_means { given.means(stream).visible } else { Vec::new() };
            let rows = options.draws.map_or_else(
                || vec![means.clone()],
                |count| {
                    let draws = given
                        .draws(count, options.stream(DRAWING_STREAM).child(1).child(row as u64));
                    (0..count).map(|draw| draws.row(draw).to_vec()).collect()
                },
            );
            let mut numbers = vec![Vec::new(); bounded.len()];
            if !bounded.is_empty() {
                let (draws, pick) =
                    (given.draws(INTERVAL_DRAWS, stream.child(100)), Pick::Draw(stream.child(101)));
                for draw in 0..INTERVAL_DRAWS {
                    let cells =
                        decoder.cells(draws.row(draw), bounded.iter().copied(), pick.of_row(draw));
                    numbers
                        .iter_mut()
                        .zip(cells)
                        .for_each(|(all, cell)| all.extend(cell.and_then(Value::number)));
                }
            }
            Guess {
                rows,
                means,
                bounds: numbers.into_iter().map(|it| central_interval(it, share)).collect(),
            }
        };
        self.runtime.stay_on_cpu(super::GAPS);
        self.infer(|inference, pool, progress| inference.map_gaps(data, pool, progress, guess))
    }

    /// The number of the draw, and the probabilities and intervals of `columns`.
    fn extra_columns(
        &self,
        table: &Table,
        encoded: &Encoded,
        columns: &[usize],
        guesses: &[(usize, Guess)],
        options: &ImputeOptions,
        is_numbered: bool,
    ) -> Vec<(String, Column)> {
        let (schema, data, copies) =
            (&self.parts.schema, &*encoded.data, options.draws.unwrap_or(1));
        let guess =
            |row| guesses.binary_search_by_key(&row, |it| it.0).ok().map(|at| &guesses[at].1);
        let mut extras = Vec::<(String, Vec<f64>)>::new();
        for &column in columns
            .iter()
            .filter(|&&it| options.probabilities && encoded.fields[it].code.units().is_some())
        {
            let (field, mut known, first) =
                (&encoded.fields[column], vec![0.0; data.units()], extras.len());
            let name = |(label, _): (Value<'_>, f32)| {
                (format!("{}={}", schema.name(column), label.spelled()), Vec::new())
            };
            extras.extend(field.probabilities(&known).into_iter().map(name));
            for row in 0..data.rows() {
                data.values.row(row).write_to(&mut known);
                let probabilities = field.probabilities(guess(row).map_or(&known, |it| &it.means));
                extras[first..]
                    .iter_mut()
                    .zip(probabilities)
                    .for_each(|((_, all), (_, it))| all.push(widen(it)));
            }
        }
        for (index, column) in bounded(encoded, columns, options).into_iter().enumerate() {
            let is_known = |row| {
                data.unknown
                    .as_ref()
                    .is_none_or(|it| !it.get(row, encoded.fields[column].first_unit))
            };
            let known = |row| {
                table.0.cell(row, encoded.sources[column].filter(|_| is_known(row))?).number()
            };
            for (side, ending) in ["low", "high"].into_iter().enumerate() {
                let bound = |row| {
                    known(row).or(guess(row).map(|it| it.bounds[index][side])).unwrap_or(f64::NAN)
                };
                extras.push((
                    format!("{}_{ending}", schema.name(column)),
                    (0..data.rows()).map(bound).collect(),
                ));
            }
        }
        let numbers = (0..copies * data.rows()).map(|row| (row / data.rows() + 1) as f64);
        let numbering = (copies > 1 && is_numbered).then(|| ("draw".to_owned(), numbers.collect()));
        let repeated = extras.into_iter().map(|(name, values)| (name, values.repeat(copies)));
        numbering
            .into_iter()
            .chain(repeated)
            .map(|(name, values)| (name, Column::Numbers(values)))
            .collect()
    }
}

/// Those of the columns that get an interval.
fn bounded(encoded: &Encoded, columns: &[usize], options: &ImputeOptions) -> Vec<usize> {
    let holds_numbers = |&column: &usize| {
        matches!(encoded.fields[column].code.kind(), ColumnKind::Real | ColumnKind::Binned)
    };
    columns.iter().copied().filter(|it| options.interval.is_some() && holds_numbers(it)).collect()
}

fn central_interval(mut numbers: Vec<f64>, share: f64) -> [f64; 2] {
    numbers.sort_by(f64::total_cmp);
    let outside = (0.5 * (1.0 - share) * numbers.len() as f64) as usize;
    [numbers[outside], numbers[numbers.len() - 1 - outside]]
}
