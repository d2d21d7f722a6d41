//! Who rated what, as the user has it.

use std::collections::HashMap;

/// The most users, and the most items: as many as `f32` tells apart.
pub const MOST_IDS: usize = 1 << 24;

/// The names of users or of items, numbered in the order in which they came.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ids {
    names: Vec<String>,
    numbers: HashMap<String, u32>,
}

impl Ids {
    /// A name's number, which it is given if it has none.
    pub fn add(&mut self, name: &str) -> u32 {
        self.get(name).map_or_else(
            || {
                self.numbers.insert(name.to_owned(), self.names.len() as u32);
                self.names.push(name.to_owned());
                self.names.len() as u32 - 1
            },
            |number| number as u32,
        )
    }

    /// A name's number, if it has one.
    pub fn get(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).map(|&number| number as usize)
    }

    /// The names, by number.
    pub fn names(&self) -> &[String] {
        &self.names
    }
}

impl<S: AsRef<str>> FromIterator<S> for Ids {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut ids = Self::default();
        names.into_iter().for_each(|name| _ = ids.add(name.as_ref()));
        ids
    }
}

/// Pairs of a user and an item, with or without ratings.
#[derive(Clone, Debug, Default)]
pub struct Ratings {
    /// The file's path, or what else the data is called.
    pub name: String,
    /// The users.
    pub users: Ids,
    /// The items.
    pub items: Ids,
    /// The numbers of each pair's user and item.
    pub pairs: Vec<[u32; 2]>,
    /// Each pair's rating, with NaN for none; or empty.
    pub values: Vec<f32>,
    /// Each pair's time; or empty.
    pub times: Vec<f64>,
    /// What a user should know about how the source was read.
    pub notices: Vec<String>,
}

impl Ratings {
    /// Appends a pair.
    pub fn push(&mut self, user: &str, item: &str) {
        let pair = [self.users.add(user), self.items.add(item)];
        self.pairs.push(pair);
    }

    /// The rows that count, by user and item, and the number of repeats. Of a repeated pair the
    /// latest counts, or without times the last. A row whose rating is missing does not.
    pub fn distinct(&self) -> (Vec<u32>, usize) {
        let is_rated =
            |&row: &u32| self.values.get(row as usize).is_none_or(|value| !value.is_nan());
        let mut rows = Vec::from_iter((0..self.pairs.len() as u32).filter(is_rated));
        let (pair, time) = (
            |row: u32| self.pairs[row as usize],
            |row: u32| self.times.get(row as usize).copied().unwrap_or(0.0),
        );
        rows.sort_unstable_by(|&a, &b| {
            pair(a).cmp(&pair(b)).then_with(|| time(b).total_cmp(&time(a))).then(b.cmp(&a))
        });
        let all = rows.len();
        rows.dedup_by_key(|row| pair(*row));
        let repeats = all - rows.len();
        (rows, repeats)
    }
}
