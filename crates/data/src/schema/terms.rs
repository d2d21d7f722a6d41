//! The encoding of complete rows of numbers, as a sum of simple terms that other programs can work out.

use super::{Code, Coding, Schema};
use crate::{Cause, Cell, quoted};

/// What a term takes from its cell.
#[derive(Clone, Copy, Debug)]
pub enum Reading {
    /// The cell less this.
    Above(f64),
    /// 1 if the cell is at least this, and otherwise 0.
    AtLeast(f64),
}

impl Reading {
    /// The number in it.
    pub fn number(self) -> f64 {
        let (Self::Above(number) | Self::AtLeast(number)) = self;
        number
    }
}

/// One reading of a cell, and what it adds to the units.
#[derive(Clone, Debug)]
pub struct Term {
    /// The cell's column.
    pub column: usize,
    /// What is taken from it.
    pub reading: Reading,
    /// Units, each with the multiple of the reading that it gets.
    pub adds: Vec<(usize, f64)>,
}

impl Schema {
    /// The terms of all columns but one, and what the units are without any. A number that is none
    /// of its column's categories counts as the nearest. Logarithms of counts are not taken.
    pub fn terms(&self, left_out: Option<usize>) -> Result<(Vec<Term>, Vec<f32>), Cause> {
        let fields = match self.coding {
            Coding::Uniform { scale, .. } => self.fields_at(scale.range()),
            _ => self.fields(),
        };
        let (mut terms, mixing) = (Vec::new(), self.whitening().map(|it| it.mixing()));
        let mut constants = vec![0.0; fields.iter().map(|it| it.span().end).max().unwrap_or(0)];
        for (column, field) in fields.iter().enumerate().filter(|(at, _)| Some(*at) != left_out) {
            let (first, mut term) =
                (field.first_unit, |reading, adds| terms.push(Term { column, reading, adds }));
            // The first unit that is on as the number rises, and each border with the next.
            let mut climb = |lowest: usize, borders: Vec<(f64, usize)>| {
                constants[first + lowest] = 1.0;
                let below = [lowest].into_iter().chain(borders.iter().map(|it| it.1));
                Vec::from_iter(borders.iter().zip(below).map(|(&(border, above), below)| {
                    (border, vec![(first + above, 1.0), (first + below, -1.0)])
                }))
            };
            let numbers = field.code.labels().iter().map(|label| {
                Cell::literal(label).number().ok_or_else(|| {
                    Cause::Malformed(format!(
                        "only numbers can be exported as input, and the column {} has {}",
                        quoted(&self.name(column)),
                        quoted(label)
                    ))
                })
            });
            let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
            let steps = match &field.code {
                Code::Binned { bins, .. } => climb(0, bins.borders().zip(1..).collect()),
                Code::Categorical { .. } => {
                    let mut order = Vec::from_iter(0..numbers.len());
                    order.sort_by(|&a, &b| numbers[a].total_cmp(&numbers[b]));
                    climb(
                        order[0],
                        order
                            .windows(2)
                            .map(|it| (0.5 * (numbers[it[0]] + numbers[it[1]]), it[1]))
                            .collect(),
                    )
                }
                _ => Vec::new(),
            };
            steps.into_iter().for_each(|(border, adds)| term(Reading::AtLeast(border), adds));
            match (&field.code, &mixing) {
                (&Code::Real { mean, scale, .. }, Some(mixing)) => {
                    term(
                        Reading::Above(mean),
                        mixing
                            .row(first)
                            .iter()
                            .map(|&it| f64::from(it) / scale)
                            .enumerate()
                            .collect(),
                    );
                }
                (&Code::Real { mean, scale, .. }, None) => {
                    term(Reading::Above(mean), vec![(first, 1.0 / scale)])
                }
                (&Code::Probability { low, high, .. }, _) => {
                    term(Reading::Above(low.into()), vec![(first, 1.0 / f64::from(high - low))])
                }
                (Code::Binary { .. }, _) => {
                    term(Reading::Above(numbers[0]), vec![(first, 1.0 / (numbers[1] - numbers[0]))])
                }
                (Code::Count, _) => term(Reading::Above(0.0), vec![(first, 1.0)]),
                _ => {}
            }
        }
        Ok((terms, constants))
    }
}
