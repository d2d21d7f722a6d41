//! Sparse tables under other columns.

use std::collections::HashMap;

use harmonium_kernels::{BatchBuilder, Row};

use super::Table;
use crate::{Cause, Error};

impl Table {
    /// The numbers in a table of this width, each in the column that `place` says. Also returns the
    /// total of those that have none.
    pub(crate) fn reindexed(
        &self,
        width: usize,
        place: impl Fn(usize) -> Option<usize>,
    ) -> (Self, f64) {
        let (mut batch, mut entries, mut dropped) = (BatchBuilder::new(width), Vec::new(), 0.0);
        for row in self.numbers().iter() {
            row.for_each_nonzero(|column, value| {
                match place(column).filter(|&place| place < width) {
                    Some(place) => entries.push((place as u32, value)),
                    None => dropped += f64::from(value),
                }
            });
            entries.sort_unstable_by_key(|entry| entry.0);
            let (columns, values): (Vec<_>, Vec<_>) = entries.drain(..).unzip();
            batch.push(Row::Sparse(&columns, &values));
        }
        (
            Self {
                body: batch.finish().into(),
                names: None,
                first_id: None,
                is_prose: false,
                ..self.clone()
            },
            dropped,
        )
    }

    /// The counts of these words, in this order, and the total of all others.
    pub(crate) fn of_words(&self, words: &[String]) -> (Self, f64) {
        // Prose has been made lower case.
        let form = |word: &String| if self.is_prose { word.to_lowercase() } else { word.clone() };
        let places: HashMap<_, _> = words.iter().map(form).zip(0..words.len()).rev().collect();
        let places =
            Vec::from_iter(self.names.iter().flatten().map(|name| places.get(name).copied()));
        let (table, dropped) = self.reindexed(words.len(), |column| places[column]);
        (Self { names: Some(words.to_vec()), ..table }, dropped)
    }

    /// Names the columns by these words or, for prose, counts only them.
    pub fn with_vocabulary(&self, words: Vec<String>) -> Result<Self, Error> {
        let (found, expected) = (words.len(), self.columns());
        match self.first_id {
            _ if self.is_prose && found > 0 => {
                Ok(self.of_words(&Vec::from_iter(words.iter().map(|it| it.to_lowercase()))).0)
            }
            // Such a file does not say how many ids come after its last.
            Some(first) if found > expected => {
                let mut table = Self {
                    names: Some(words),
                    first_id: self.first_id,
                    ..self.reindexed(found, Some).0
                };
                table.notices.push(format!(
                    "{}: the vocabulary has {found} words, and the ids only {expected}; check that its first word is id {first}",
                    self.name
                ));
                Ok(table)
            }
            _ if found == expected => Ok(Self { names: Some(words), ..self.clone() }),
            _ => Err(Cause::Malformed(format!(
                "the vocabulary has {found} words, and the counts {expected} columns"
            ))
            .of(&self.name)),
        }
    }
}
