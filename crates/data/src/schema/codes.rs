//! Gives each column of a training table its code and its units.

use std::collections::BTreeMap;

use super::alphabet::alphabet;
use super::census::{Census, ignored, real};
use super::field::{Code, Field, Units};
use super::{ColumnKind, DataKind, Scale};
use crate::error::quoted;
use crate::limits::MOST_CATEGORIES;
use crate::table::WIDE;
use crate::{Cause, Cell, Error, Place, column_name};

use super::infer::Inference;

const MOST_LETTERS: usize = 128;

impl Inference<'_> {
    pub(super) fn open_codes(
        &mut self,
        kind: DataKind,
        shares: Option<(Scale, bool)>,
        open: &[usize],
    ) -> Result<BTreeMap<usize, Code>, Error> {
        let same = |code: Code| Ok(open.iter().map(|&column| (column, code.clone())).collect());
        match (kind, shares) {
            (_, Some((scale, is_two_valued))) => {
                let (low, high) = scale.range();
                same(Code::Probability { low, high, is_two_valued })
            }
            (DataKind::Sequences, _) => match alphabet(self.table, open) {
                labels if labels.len() > MOST_LETTERS => {
                    Err(Cause::LargeAlphabet(MOST_LETTERS).of(&self.table.name))
                }
                labels => same(Code::Categorical { labels }),
            },
            (DataKind::Real, _) => {
                let mut codes = open
                    .iter()
                    .map(|&at| Ok((at, self.real_code(at)?)))
                    .collect::<Result<BTreeMap<_, _>, _>>()?;
                for (&column, code) in &mut codes {
                    if code.range().is_some_and(|(least, greatest)| least == greatest) {
                        *code = self.inferred_code(column)?;
                    }
                }
                if self.table.image.is_some() {
                    share_scale(codes.values_mut());
                }
                Ok(codes)
            }
            _ => open.iter().map(|&column| Ok((column, self.inferred_code(column)?))).collect(),
        }
    }

    fn inferred_code(&mut self, at: usize) -> Result<Code, Error> {
        let (table, column) = (self.table, self.table.column(at));
        let (mut census, name) =
            (Census::of(&column, table), column_name(table.names.as_deref(), at));
        let is_numeric = census.is_numeric();
        if is_numeric {
            census = census.among_numbers();
            if let Some(row) = census.first_word() {
                let advice = format!(
                    "{} values of this column are numbers; mend the cell, or pass --column {}",
                    census.numbers(),
                    option(&name, "categorical")
                );
                return Err(table.not_a_number(row, at, advice));
            }
        }
        if !table.has_labels(at) {
            census = census.without(&self.gap_words);
            if let Some(labels) = census.flags() {
                return Ok(Code::Binary { labels });
            }
        }
        if let Some(third) = census.lone_third() {
            let (place, value) = (table.place(third.row, at), quoted(&column.spelled(third.row)));
            self.notices.push(format!(
                "{}{place}: {value} occurs only here, and without it the column would be binary",
                table.name
            ));
        }
        let code = match census.distinct() {
            0 => ignored("empty"),
            1 => Code::Constant { label: census.labels().remove(0) },
            _ if is_numeric => census.for_numbers(&name, table.columns() > WIDE),
            _ => census.for_words(&name),
        };
        if let Some(twins) = code.units().and_then(|_| census.near_twins()) {
            let [rare, usual] = twins.map(|entry| quoted(&column.spelled(entry.row)));
            let (name, place) = (&table.name, table.place(twins[0].row, at));
            self.notices.push(format!(
                "{name}{place}: {rare} is a category of its own, though much like {usual}"
            ));
        }
        Ok(code)
    }

    pub(super) fn given_code(&self, at: usize, kind: ColumnKind) -> Result<Code, Error> {
        let (table, column) = (self.table, self.table.column(at));
        let census = Census::of(&column, table);
        let census = if kind != ColumnKind::Categorical && census.numbers() > 0 {
            census.among_numbers()
        } else {
            census
        };
        let is_share = |row| {
            matches!(column.cell(row).among_numbers(), Cell::Missing | Cell::Number(0.0..=1.0))
        };
        Ok(match kind {
            ColumnKind::Ignore | ColumnKind::Count => {
                ignored(if table.weight_column == Some(at) { "weights" } else { "as asked" })
            }
            _ if census.distinct() == 0 => ignored("empty"),
            ColumnKind::Real => self.real_code(at)?,
            ColumnKind::Binned => census
                .first_word()
                .map_or_else(|| Ok(census.binned()), |row| Err(self.not_a_number(row, at)))?,
            ColumnKind::Categorical if census.distinct() > MOST_CATEGORIES => {
                let place = Place::default().in_column(at, table.names.as_deref());
                return Err(Cause::TooManyCategories.at(&table.name, place));
            }
            ColumnKind::Categorical => Code::Categorical { labels: census.labels() },
            ColumnKind::Binary if census.distinct() == 2 => census.categories(),
            ColumnKind::Binary if (0..column.rows()).all(is_share) => {
                Code::Probability { low: 0.0, high: 1.0, is_two_valued: census.distinct() == 1 }
            }
            ColumnKind::Binary => match census.first_beyond_two() {
                None => Code::Constant { label: census.labels().remove(0) },
                Some(row) => {
                    let name = column_name(table.names.as_deref(), at);
                    let cause = Cause::Misfit {
                        value: quoted(&column.spelled(row)),
                        expected: "one of the two values of a binary column".to_owned(),
                        advice: format!(
                            "mend the cell, or pass --column {}",
                            option(&name, "categorical")
                        ),
                    };
                    return Err(cause.at(&table.name, table.place(row, at)));
                }
            },
        })
    }

    fn real_code(&self, at: usize) -> Result<Code, Error> {
        let (column, mut tallies) = (self.table.column(at), Vec::new());
        for row in 0..column.rows() {
            match column.cell(row).among_numbers() {
                Cell::Word(_) => return Err(self.not_a_number(row, at)),
                cell => {
                    tallies.extend(cell.number().map(|number| (number, self.table.weight(row))))
                }
            }
        }
        Ok(if tallies.is_empty() { ignored("empty") } else { real(tallies.iter().copied()) })
    }

    fn not_a_number(&self, row: usize, at: usize) -> Error {
        let option = option(&column_name(self.table.names.as_deref(), at), "categorical");
        self.table.not_a_number(
            row,
            at,
            format!("mend the cell, or pass --column {option} (or =ignore)"),
        )
    }

    /// Gives out the units kind by kind, so that one call of a kernel serves each kind.
    pub(super) fn share_out(
        &mut self,
        mut codes: BTreeMap<usize, Code>,
    ) -> Result<Vec<Field>, Error> {
        if codes.values().all(|code| code.units().is_none()) {
            // As with a single row: constant columns are then all there is to model.
            for (&column, code) in &mut codes {
                if let Code::Constant { label } = code {
                    let labels = vec![label.clone()];
                    *code = self.real_code(column).unwrap_or(Code::Categorical { labels });
                }
            }
        }
        let mut fields =
            Vec::from_iter(codes.into_values().map(|code| Field { first_unit: 0, code }));
        let mut modelled = Vec::from_iter(
            fields.iter_mut().filter_map(|field| Some((field.code.units()?, field))),
        );
        modelled.sort_by_key(|(units, _)| (*units != Units::Gaussian, *units != Units::Bernoulli));
        let units = modelled.into_iter().fold(0, |next, (units, field)| {
            field.first_unit = next;
            next + units.count()
        });
        self.note_gaps(&fields);
        let mut left_out = BTreeMap::<&str, Vec<String>>::new();
        for (column, field) in fields.iter().enumerate() {
            let reason =
                field.code.reason().filter(|reason| !["as asked", "weights"].contains(reason));
            reason.inspect(|reason| {
                left_out
                    .entry(reason)
                    .or_default()
                    .push(column_name(self.table.names.as_deref(), column))
            });
        }
        for (reason, names) in left_out {
            self.notices.push(format!(
                "{}: left out as {reason}: {}",
                self.table.name,
                crate::listed(names)
            ));
        }
        if units == 0 {
            Err(Cause::NothingToModel(self.notices.join("\n  ")).of(&self.table.name))
        } else {
            Ok(fields)
        }
    }

    /// Says how the gaps of a narrow table are spelled, in case they are meant as categories.
    fn note_gaps(&mut self, fields: &[Field]) {
        let (table, mut counts) = (self.table, BTreeMap::<&str, usize>::new());
        for (column, field) in
            fields.iter().enumerate().filter(|(_, it)| it.code.units().is_some() && table.is_text)
        {
            let is_gap = |&row: &usize| table.cell(row, column).among_numbers() == Cell::Missing;
            let spellings =
                (0..table.rows()).filter(is_gap).filter_map(|row| table.text(row, column));
            let is_word =
                |text: &&str| !text.is_empty() && !field.code.labels().iter().any(|it| it == text);
            spellings.filter(is_word).for_each(|text| *counts.entry(text).or_default() += 1);
        }
        let counts = Vec::from_iter(
            counts.into_iter().map(|(text, count)| format!("{} ({count})", quoted(text))),
        );
        self.notices.extend(
            (!counts.is_empty())
                .then(|| format!("{}: read as missing: {}", table.name, counts.join(", "))),
        );
    }
}

/// Gives pixels one scale and one range, or one that is nearly always dark would be magnified.
fn share_scale<'a>(codes: impl Iterator<Item = &'a mut Code>) {
    let of_code = |code: &'a mut Code| {
        if let Code::Real { scale, grid, .. } = code { Some((scale, grid)) } else { None }
    };
    let pixels = Vec::from_iter(codes.filter_map(of_code));
    let shared =
        (pixels.iter().map(|(scale, _)| scale.powi(2)).sum::<f64>() / pixels.len() as f64).sqrt();
    let least = pixels.iter().map(|(_, grid)| grid.least).fold(f64::INFINITY, f64::min);
    let greatest = pixels.iter().map(|(_, grid)| grid.greatest).fold(f64::NEG_INFINITY, f64::max);
    pixels
        .into_iter()
        .for_each(|(scale, grid)| (*scale, grid.least, grid.greatest) = (shared, least, greatest));
}

/// `NAME=KIND` as it is typed in a shell.
fn option(name: &str, kind: &str) -> String {
    let is_plain = name.chars().all(|it| it.is_alphanumeric() || "_-.".contains(it));
    format!("{}={kind}", if is_plain { name.to_owned() } else { quoted(name) })
}
