//! What the values of a whole table say about the kind of data that it is.

use super::Scale;
use crate::{Body, Cause, Cell, Error, Table};

/// Values between 0 and 1 that vary by less than this share of the noise that drawing them would
/// add are measurements, and not probabilities. MNIST has 7, and photographs of faces 0.06.
const LEAST_CONTRAST: f64 = 0.4;
/// The same for so few columns that they are hardly pixels. Uniform numbers have ½.
const LEAST_NARROW_CONTRAST: f64 = 1.0;
const NARROW: usize = 32;
const FEWEST_ROWS_TO_JUDGE: usize = 30;

/// Counts of the cells in some of a table's columns.
#[derive(Debug, Default)]
pub(super) struct Survey {
    pub cells: usize,
    pub missing: usize,
    pub words: usize,
    nonzeros: usize,
    /// Those equal to 1, to −1 and to 255.
    marks: [usize; 3],
    above_one: usize,
    negative: usize,
    least: f32,
    greatest: f32,
}

impl Survey {
    pub fn of(table: &Table, columns: &[usize]) -> Self {
        let (least, greatest) = (f32::INFINITY, f32::NEG_INFINITY);
        let mut survey =
            Self { cells: table.rows() * columns.len(), least, greatest, ..Self::default() };
        match &table.body {
            Body::Packed(values) if columns.len() == table.columns() => match &**values {
                harmonium_kernels::Batch::Bits(bits) => {
                    let ones = bits.iter().flatten().map(|word| word.count_ones() as usize).sum();
                    (survey.nonzeros, survey.marks[0], survey.least, survey.greatest) =
                        (ones, ones, 0.0, 1.0);
                }
                values => values.stored_values().iter().for_each(|&value| survey.count(value)),
            },
            _ => {
                for cell in columns
                    .iter()
                    .flat_map(|&at| (0..table.rows()).map(move |row| table.cell(row, at)))
                {
                    match cell.among_numbers() {
                        Cell::Word(_) => survey.words += 1,
                        cell => {
                            survey.count(cell.number().map_or(f32::NAN, |number| number as f32))
                        }
                    }
                }
            }
        }
        if survey.zeros() > 0 {
            (survey.least, survey.greatest) = (survey.least.min(0.0), survey.greatest.max(0.0));
        }
        survey
    }

    #[inline]
    fn count(&mut self, value: f32) {
        self.missing += usize::from(value.is_nan());
        self.nonzeros += usize::from(value.abs() > 0.0);
        self.above_one += usize::from(value > 1.0);
        self.negative += usize::from(value < 0.0);
        self.marks
            .iter_mut()
            .zip([1.0, -1.0, 255.0])
            .for_each(|(count, mark)| *count += usize::from(value == mark));
        (self.least, self.greatest) = (self.least.min(value), self.greatest.max(value));
    }

    fn zeros(&self) -> usize {
        self.cells - self.missing - self.words - self.nonzeros
    }

    /// Tells grey levels from probabilities with a few slips, which must not rescale the other rows.
    pub fn is_mostly_above_one(&self) -> bool {
        2 * self.above_one > self.nonzeros
    }

    /// Whether these are bytes that are images or reach 255.
    pub fn is_grey(&self, table: &Table) -> bool {
        table.is_bytes && (table.image.is_some() || self.marks[2] > 0) && self.is_mostly_above_one()
    }

    /// The scale on which the numbers are probabilities, if there is a usual one.
    pub fn scale(&self, table: &Table) -> Option<Scale> {
        let is_spins = self.marks[1] > 0
            && self.zeros() == 0
            && self.marks[0] + self.marks[1] == self.nonzeros;
        (self.is_grey(table).then_some(Scale::Grey))
            .or(is_spins.then_some(Scale::Range(-1.0, 1.0)))
            .or((self.above_one + self.negative == 0).then_some(Scale::Unit))
    }

    /// Whether so few numbers are outside 0 to 1 that they are slips.
    pub fn is_nearly_binary(&self) -> bool {
        let strays = self.above_one + self.negative;
        (strays == 1 && self.marks[0] + 1 == self.nonzeros && self.cells >= 4)
            || (strays <= 3 && self.cells >= 200)
    }

    pub fn is_within(&self, (low, high): (f32, f32)) -> bool {
        low <= self.least && self.greatest <= high
    }

    /// Refuses the first number of these columns that is outside the range.
    pub fn require_range(
        &self,
        table: &Table,
        columns: &[usize],
        (low, high): (f32, f32),
        advice: impl FnOnce(f32, f32) -> String,
    ) -> Result<(), Error> {
        let is_outside =
            |cell: Cell<'_>| cell.number().is_some_and(|it| !(low..=high).contains(&(it as f32)));
        let search = || table.find(|column, cell| is_outside(cell) && columns.contains(&column));
        let Some((row, column)) = (!self.is_within((low, high))).then(search).flatten() else {
            return Ok(());
        };
        let value = table.cell(row, column).number().unwrap_or_default() as f32;
        let cause =
            Cause::OutOfRange { value, low, high, advice: advice(self.least, self.greatest) };
        Err(cause.at(&table.name, table.place(row, column)))
    }
}

/// How the probabilities in some rows of a table are spread.
pub(super) struct Contrast {
    variance: f64,
    noise: f64,
    rows: usize,
    least: f64,
}

impl Contrast {
    pub fn of(table: &Table, columns: &[usize], (low, high): (f32, f32)) -> Self {
        let is_narrow = table.image.is_none() && columns.len() <= NARROW;
        let least = if is_narrow { LEAST_NARROW_CONTRAST } else { LEAST_CONTRAST };
        let mut contrast = Self { variance: 0.0, noise: 0.0, rows: table.rows(), least };
        if matches!(&table.body, Body::Packed(values) if (low, high) == (0.0, 1.0) && values.is_binary())
        {
            return contrast;
        }
        let rows = (0..table.rows()).step_by((table.rows() * columns.len()).div_ceil(1 << 21));
        for &column in columns {
            let numbers = rows.clone().filter_map(|row| table.cell(row, column).number());
            let shares =
                Vec::from_iter(numbers.map(|it| f64::from((it as f32 - low) / (high - low))));
            let mean = shares.iter().sum::<f64>() / shares.len().max(1) as f64;
            contrast.variance += shares.iter().map(|share| (share - mean).powi(2)).sum::<f64>();
            contrast.noise += shares.iter().map(|share| share * (1.0 - share)).sum::<f64>();
        }
        contrast
    }

    pub fn is_two_valued(&self) -> bool {
        self.noise == 0.0
    }

    pub fn is_too_low(&self) -> bool {
        self.rows >= FEWEST_ROWS_TO_JUDGE && self.variance < self.least * self.noise
    }
}
