//! Documents as counts of words.

use std::sync::Arc;

use harmonium_kernels::{Batch, Dataset, Row};

use super::{Coding, DataKind, Hints, Schema};
use crate::{Cause, Error, Table, quoted};

/// The words that are kept of prose, unless the user says otherwise.
const USUAL_VOCABULARY: usize = 5000;
/// With fewer documents, frequency does not tell which words carry no topic.
const FEWEST_TO_CUT: usize = 100;
/// `f32` counts exactly up to here.
const LONGEST_DOCUMENT: f32 = 16_777_216.0;

impl Schema {
    pub(super) fn of_counts(table: &Table, hints: &Hints) -> Result<(Self, Vec<String>), Error> {
        table.require_numbers(ADVICE)?;
        let (mut names, mut notices) = (table.names.clone(), Vec::new());
        if table.is_prose {
            let words = frequent_words(table, hints.vocabulary_size.unwrap_or(USUAL_VOCABULARY));
            notices.push(format!(
                "{}: {} of {} different words are kept",
                table.name,
                words.len(),
                table.columns()
            ));
            names = Some(words);
        }
        let mut schema = Self {
            kind: DataKind::Counts,
            columns: names.as_ref().map_or(table.columns(), Vec::len),
            names,
            image: None,
            first_id: table.first_id,
            coding: Coding::Counts { is_logarithmic: hints.log_counts, usual_length: 1 },
        };
        let documents = schema.encode_counts(table, &mut Vec::new())?.values;
        let mut lengths =
            Vec::from_iter(documents.iter().map(|row| row.total() as usize).filter(|&it| it > 0));
        lengths.sort_unstable();
        let usual_length = *lengths.get(lengths.len() / 2).ok_or(Cause::NoWords.of(&table.name))?;
        schema.coding = Coding::Counts { is_logarithmic: hints.log_counts, usual_length };
        Ok((schema, notices))
    }

    /// The median length of the training documents, if the rows are documents.
    pub fn usual_length(&self) -> Option<usize> {
        if let Coding::Counts { usual_length, .. } = self.coding {
            Some(usual_length)
        } else {
            None
        }
    }

    pub(super) fn encode_counts(
        &self,
        table: &Table,
        notices: &mut Vec<String>,
    ) -> Result<Dataset, Error> {
        table.require_numbers(ADVICE)?;
        let mut counts = table.numbers();
        let is_count = |value: &f32| *value >= 0.0 && value.fract() == 0.0;
        if !counts.stored_values().iter().all(is_count) {
            return Err(first_misfit(table, &counts, is_count));
        }
        match (&self.names, &table.names) {
            (Some(ours), Some(theirs)) if ours != theirs && self.columns > 0 => {
                let (known, dropped) = table.of_words(ours);
                let share =
                    100.0 * dropped / counts.iter().map(|row| f64::from(row.total())).sum::<f64>();
                notices.extend((dropped > 0.0).then(|| {
                    format!(
                        "{}: {share:.1}% of the words are not in the vocabulary, and are left out",
                        table.name
                    )
                }));
                counts = known.numbers();
            }
            (None, _) if table.is_prose => return Err(Cause::NoVocabulary.of(&table.name)),
            _ if self.columns == 0 => return Err(Cause::NoWords.of(&table.name)),
            _ if table.columns() != self.columns => {
                return Err(Cause::WrongWidth { found: table.columns(), expected: self.columns }
                    .of(&table.name));
            }
            _ => {}
        }
        if matches!(self.coding, Coding::Counts { is_logarithmic: true, .. }) {
            counts = Arc::new(logarithms(&counts));
        }
        if let Some(row) = counts.iter().position(|row| row.total() >= LONGEST_DOCUMENT) {
            let cause = Cause::Malformed(format!(
                "a document must have under {LONGEST_DOCUMENT} words\n  use --log-counts"
            ));
            return Err(cause.at(&table.name, crate::Place { column: None, ..table.place(row, 0) }));
        }
        Ok(counts.into())
    }
}

const ADVICE: &str = "counts are whole numbers from 0; give plain counts, not tf-idf";

fn first_misfit(table: &Table, counts: &Batch, is_count: impl Fn(&f32) -> bool) -> Error {
    let mut misfits = Vec::new();
    for (index, row) in counts.iter().enumerate() {
        row.for_each_nonzero(|column, value| {
            misfits.extend((!is_count(&value)).then_some((index, column, value)))
        });
        if !misfits.is_empty() {
            break;
        }
    }
    let (row, column, value) = misfits[0];
    let cause = Cause::Misfit {
        value: quoted(&value.to_string()),
        expected: "a count".to_owned(),
        advice: ADVICE.to_owned(),
    };
    cause.at(&table.name, table.place(row, column))
}

/// `round(log(1 + count))`, which keeps a word that is repeated from ruling its document.
fn logarithms(counts: &Batch) -> Batch {
    let (mut logs, mut entries) = (Batch::default(), (Vec::new(), Vec::new()));
    logs.reset_sparse(counts.columns());
    for row in counts.iter() {
        row.for_each_nonzero(|column, count| {
            entries.extend([(column as u32, count.ln_1p().round())])
        });
        logs.push_sparse(Row::Sparse(&entries.0, &entries.1));
        entries = Default::default();
    }
    logs
}

/// The words that are in most documents. Of many documents, one that is in a single one or in over
/// half of them says nothing of topics.
fn frequent_words(table: &Table, most: usize) -> Vec<String> {
    let mut documents = vec![0; table.columns()];
    table.numbers().iter().for_each(|row| row.for_each_nonzero(|word, _| documents[word] += 1));
    let useful =
        if table.rows() >= FEWEST_TO_CUT { 2..=table.rows() / 2 } else { 1..=table.rows() };
    let mut words =
        Vec::from_iter((0..table.columns()).filter(|&word| useful.contains(&documents[word])));
    if words.len() < 2 {
        words = Vec::from_iter((0..table.columns()).filter(|&word| documents[word] > 0));
    }
    words.sort_by_key(|&word| std::cmp::Reverse(documents[word]));
    words
        .into_iter()
        .take(most)
        .map(|word| crate::column_name(table.names.as_deref(), word))
        .collect()
}
