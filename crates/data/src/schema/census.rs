//! What the cells of one column say about its kind.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::bins::Bins;
use super::field::{Code, Grid};
use super::spellings::{is_date, is_formatted_number, is_id_name};
use crate::table::Key;
use crate::{Cell, Column, Table};

/// Whole numbers with up to this many values are codes.
const MOST_CODES: usize = 10;
/// Numbers with up to this many values have no density that a Gaussian unit could learn.
const MOST_LEVELS: usize = 20;
const MOST_CATEGORIES: usize = 1000;
/// With fewer known cells, the shape of a distribution cannot be judged.
const FEWEST_TO_JUDGE: usize = 30;
/// Beyond these, numbers are binned: the share of the commonest value, skewness and kurtosis.
const MOST_SHARE: f64 = 0.2;
const MOST_SKEWNESS: f64 = 1.0;
const MOST_KURTOSIS: f64 = 7.0;

/// The distinct values of a column.
pub(super) struct Census<'a> {
    column: &'a Column,
    /// Numbers in ascending order, and then words.
    values: Vec<Entry<'a>>,
    /// The known cells, without the copies that were made of a row to count it several times.
    originals: usize,
}

pub(super) struct Entry<'a> {
    pub cell: Cell<'a>,
    /// The first row that has it.
    pub row: usize,
    pub count: usize,
    weight: f64,
}

impl<'a> Census<'a> {
    pub fn of(column: &'a Column, table: &Table) -> Self {
        let mut values = HashMap::<Key<'_>, Entry<'_>>::new();
        let mut originals = 0;
        for row in 0..column.rows() {
            let cell = column.cell(row);
            if let Some(key) = cell.key(column.text(row)) {
                let entry = values.entry(key).or_insert(Entry { cell, row, count: 0, weight: 0.0 });
                entry.count += 1;
                originals += usize::from(row == 0 || table.origin(row) != table.origin(row - 1));
                entry.weight += table.weight(row);
            }
        }
        let mut values = Vec::from_iter(values.into_values());
        let number = |entry: &Entry<'_>| entry.cell.number().unwrap_or(f64::INFINITY);
        values.sort_by(|a, b| {
            number(a)
                .total_cmp(&number(b))
                .then_with(|| column.text(a.row).cmp(&column.text(b.row)))
        });
        Self { column, values, originals }
    }

    /// Drops the words that among numbers mean that there is none.
    pub fn among_numbers(mut self) -> Self {
        self.values.retain(|entry| entry.cell.among_numbers() != Cell::Missing);
        self
    }

    /// Drops these words.
    pub fn without(mut self, words: &[&str]) -> Self {
        self.values.retain(|it| !matches!(it.cell, Cell::Word(word) if words.contains(&word)));
        self
    }

    /// The commonest spellings of false and of true, if the column has both and nothing else.
    pub fn flags(&self) -> Option<[String; 2]> {
        let truths: Vec<_> =
            self.values.iter().map(|it| Some((it.cell.truth()?, it))).collect::<Option<_>>()?;
        // With n, y and f, these are categories.
        let mut pairs = truths.iter().filter_map(|((_, pair), _)| *pair);
        let is_one_pair = pairs.next().is_some_and(|first| pairs.all(|it| it == first));
        let spelling = |truth: bool| {
            let entries = truths.iter().filter(|((it, _), _)| *it == truth).map(|(_, entry)| entry);
            Some(
                self.column.spelled(entries.max_by_key(|entry| entry.count)?.row).trim().to_owned(),
            )
        };
        is_one_pair.then(|| Some([spelling(false)?, spelling(true)?]))?
    }

    pub fn distinct(&self) -> usize {
        self.values.len()
    }

    pub fn known(&self) -> usize {
        self.values.iter().map(|entry| entry.count).sum()
    }

    pub fn labels(&self) -> Vec<String> {
        self.values.iter().map(|entry| self.column.spelled(entry.row).trim().to_owned()).collect()
    }

    pub fn counts(&self) -> impl Iterator<Item = usize> {
        self.values.iter().map(|entry| entry.count)
    }

    fn count(&self, is_wanted: impl Fn(Cell<'_>) -> bool) -> usize {
        self.values.iter().filter(|entry| is_wanted(entry.cell)).map(|entry| entry.count).sum()
    }

    pub fn numbers(&self) -> usize {
        self.count(|cell| matches!(cell, Cell::Number(_)))
    }

    /// The first row that is not a number.
    pub fn first_word(&self) -> Option<usize> {
        let is_binary =
            self.values.iter().all(|it| matches!(it.cell.number(), Some(0.0 | 1.0) | None));
        let is_word =
            |cell| matches!(cell, Cell::Word(_)) || (!is_binary && matches!(cell, Cell::Flag(_)));
        self.values.iter().filter(|entry| is_word(entry.cell)).map(|entry| entry.row).min()
    }

    /// Whether these are numbers, of which a few may be mistyped or special.
    pub fn is_numeric(&self) -> bool {
        let others = || self.values.iter().filter(|it| !matches!(it.cell, Cell::Number(_)));
        let is_word = |it: &&Entry<'_>| match it.cell.among_numbers() {
            Cell::Word(word) => !is_formatted_number(word),
            cell => cell != Cell::Missing,
        };
        let words = others().filter(is_word).map(|entry| entry.count).sum::<usize>();
        let numbers = self.numbers()
            + self.count(|it| matches!(it, Cell::Word(word) if is_formatted_number(word)));
        let are_codes = self.distinct() <= MOST_LEVELS
            && others().next().is_some()
            && others().all(|entry| entry.count >= 3);
        let is_padded = |entry: &Entry<'_>| {
            let text = self.column.text(entry.row).unwrap_or_default();
            text.len() > 2 && text.starts_with('0') && text.bytes().all(|it| it.is_ascii_digit())
        };
        let are_labels =
            matches!(self.column, Column::Labels { .. }) || self.values.iter().any(is_padded);
        !are_labels
            && !are_codes
            && numbers > words
            && (others().filter(is_word).count() <= 3 || 10 * words <= numbers)
    }

    /// The one cell without which the column would have two values.
    pub fn lone_third(&self) -> Option<&Entry<'a>> {
        let mut lone = self.values.iter().filter(|entry| entry.count == 1);
        let third = lone.next().filter(|_| self.distinct() == 3 && self.known() >= FEWEST_TO_JUDGE);
        third.filter(|_| lone.next().is_none())
    }

    /// Two words that differ only in letter case, in how their letters are encoded, or in a last dot.
    pub fn near_twins(&self) -> Option<[&Entry<'a>; 2]> {
        let mut seen = HashMap::new();
        self.values.iter().take(MOST_CATEGORIES).find_map(|entry| {
            let Cell::Word(word) = entry.cell else { return None };
            let form = String::from_iter(word.trim_end_matches('.').nfkc()).to_lowercase();
            let mut twins = [seen.insert(form, entry)?, entry];
            twins.sort_by_key(|entry| entry.count);
            Some(twins)
        })
    }

    /// The first row whose value is not one of the two commonest.
    pub fn first_beyond_two(&self) -> Option<usize> {
        let mut entries = Vec::from_iter(&self.values);
        entries.sort_by_key(|entry| (std::cmp::Reverse(entry.count), entry.row));
        entries.iter().skip(2).map(|entry| entry.row).min()
    }

    /// The code for words.
    pub fn for_words(&self, name: &str) -> Code {
        let (distinct, known, labels) = (self.distinct(), self.originals, self.labels());
        let blanks = labels.iter().map(|label| label.matches(' ').count()).sum::<usize>();
        let singles = self.values.iter().filter(|entry| entry.count == 1).count();
        let is_varied =
            distinct > MOST_CODES && 2 * distinct > known || (distinct >= 5 && distinct == known);
        let reason = if matches!(self.column, Column::Labels { .. }) && distinct <= MOST_CATEGORIES
        {
            None
        } else if 10 * labels.iter().filter(|label| is_date(label)).count() > 9 * distinct {
            Some("dates")
        } else if (is_varied && blanks > distinct)
            || (distinct >= 5 && blanks >= 4 * distinct && 3 * singles >= distinct)
        {
            Some("free text")
        } else if is_varied || (is_id_name(name) && distinct > MOST_LEVELS && 10 * distinct > known)
        {
            Some("ids")
        } else {
            (distinct > MOST_CATEGORIES).then_some("too many categories")
        };
        reason.map_or_else(|| self.categories(), ignored)
    }

    /// The code for numbers. In a wide table each takes one unit.
    pub fn for_numbers(&self, name: &str, is_wide: bool) -> Code {
        let (distinct, known, tallies) = (self.distinct(), self.originals, self.tallies());
        let is_whole = tallies.iter().all(|(value, _)| value.fract() == 0.0);
        let is_counting =
            distinct == known && tallies[distinct - 1].0 - tallies[0].0 < 1.5 * known as f64;
        let is_id = (is_counting && known >= 20)
            || (is_id_name(name) && 3 * distinct > known && distinct >= 5);
        let is_repeating = self.known() >= 3 * distinct;
        let is_day = |day: f64| {
            (1.9e7..2.1e7).contains(&day)
                && (101.0..=1231.0).contains(&(day % 1e4))
                && (1.0..=31.0).contains(&(day % 100.0))
        };
        if is_whole && distinct > MOST_CODES && tallies.iter().all(|it| is_day(it.0)) {
            ignored("dates")
        } else if is_whole && is_id {
            ignored("ids")
        } else if distinct == 2 && (is_whole || is_repeating)
            || (is_whole && !is_wide && distinct <= MOST_CODES && is_repeating)
        {
            self.categories()
        } else if !is_wide
            && ((distinct <= MOST_LEVELS && is_repeating)
                || (self.known() >= FEWEST_TO_JUDGE && is_lopsided(&tallies)))
        {
            self.binned()
        } else {
            real(tallies.into_iter())
        }
    }

    pub fn categories(&self) -> Code {
        let mut labels = self.labels();
        // Among codes of countries or continents, this is one more.
        let is_code =
            |label: &String| label.len() == 2 && label.bytes().all(|it| it.is_ascii_uppercase());
        let has_na = || {
            (0..self.column.rows()).any(|row| {
                self.column.text(row) == Some("NA") && self.column.cell(row) == Cell::Missing
            })
        };
        if labels.iter().all(is_code) && has_na() {
            labels.push("NA".to_owned());
            labels.sort();
        }
        match <[String; 2]>::try_from(labels) {
            Ok(labels) => Code::Binary { labels },
            Err(labels) => Code::Categorical { labels },
        }
    }

    pub fn binned(&self) -> Code {
        let tallies = self.tallies();
        Code::Binned { bins: Bins::fit(&tallies), grid: Grid::of(tallies.iter().map(|it| it.0)) }
    }

    /// Each number with its rows, by weights that have a mean of 1.
    fn tallies(&self) -> Vec<(f64, f64)> {
        let scale = self.known() as f64 / self.values.iter().map(|entry| entry.weight).sum::<f64>();
        let mut tallies = Vec::from_iter(
            self.values.iter().filter_map(|it| Some((it.cell.number()?, scale * it.weight))),
        );
        // Whole numbers too long for `f64` are told apart as words, and may be one number.
        tallies.dedup_by(|later, earlier| {
            (later.0 == earlier.0).then(|| earlier.1 += later.1).is_some()
        });
        tallies
    }
}

pub(super) fn ignored(reason: &str) -> Code {
    Code::Ignored { reason: reason.to_owned() }
}

/// The code that standardises these numbers, each with its weight. There is at least one.
pub(super) fn real(tallies: impl Iterator<Item = (f64, f64)> + Clone) -> Code {
    let (mean, spread) = mean_and_spread(tallies.clone());
    let grid = Grid::of(tallies.map(|(value, _)| value));
    Code::Real {
        mean,
        scale: if grid.least < grid.greatest && spread.is_normal() { spread } else { 1.0 },
        grid,
    }
}

fn mean_and_spread(tallies: impl Iterator<Item = (f64, f64)> + Clone) -> (f64, f64) {
    let (sum, total) = tallies
        .clone()
        .fold((0.0, 0.0), |(sum, total), (value, rows)| (sum + rows * value, total + rows));
    let mean = sum / total;
    (mean, (tallies.map(|(value, rows)| rows * (value - mean).powi(2)).sum::<f64>() / total).sqrt())
}

/// Whether the numbers are mostly one value, skewed, or have long tails.
fn is_lopsided(tallies: &[(f64, f64)]) -> bool {
    let ((mean, spread), total) =
        (mean_and_spread(tallies.iter().copied()), tallies.iter().map(|it| it.1).sum::<f64>());
    let moment = |power| {
        tallies
            .iter()
            .map(|(value, rows)| rows * ((value - mean) / spread).powi(power))
            .sum::<f64>()
            / total
    };
    tallies.iter().any(|(_, rows)| *rows > MOST_SHARE * total)
        || moment(3).abs() > MOST_SKEWNESS
        || moment(4) > MOST_KURTOSIS
}
