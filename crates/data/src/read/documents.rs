//! Plain text as counts of words: a document on each line, or in each file of a folder.

use std::collections::HashMap;
use std::io::BufRead;
use std::path::Path;

use harmonium_kernels::{Batch, Row};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::Options;
use super::encoding::Decoded;
use super::folder::{files_in, labels};
use super::lines::Lines;
use super::source::{all_of, with_content};
use super::text::Delimiter;
use crate::limits::MOST_COLUMNS;
use crate::memory::Watch;
use crate::{Cause, Cell, Error, Table};

/// Whether text that starts so is a table of counts, with or without a header, and not prose.
pub(super) fn is_table(text: &[u8]) -> bool {
    let mut lines = text.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
    let tally = |line: &[u8]| {
        let line = String::from_utf8_lossy(line);
        let delimiter = Delimiter::of(&[&line], None);
        let cells = delimiter.split(&line).unwrap_or_default();
        let words = cells
            .iter()
            .filter(|cell| matches!(Cell::parse(cell), Cell::Word(_) | Cell::Flag(_)))
            .count();
        // A first cell may name its row.
        (cells.len(), words <= usize::from(cells.len() > 2 && !delimiter.is_blanks()))
    };
    let (width, are_numbers) = tally(lines.next().unwrap_or_default());
    let mut below = lines.take(100).map(tally).peekable();
    match below.peek() {
        Some(&(next, _)) => {
            (are_numbers || next == width) && below.all(|(_, are_numbers)| are_numbers)
        }
        None => are_numbers,
    }
}

/// Words are split as Unicode's annex 29 says, and made lower case.
#[derive(Default)]
struct Corpus {
    ids: HashMap<String, u32>,
    documents: Vec<Vec<u32>>,
}

impl Corpus {
    fn push(&mut self, text: &str) {
        let mut id = |word: &str| {
            let next = self.ids.len() as u32;
            *self.ids.entry(word.to_lowercase().replace('’', "'")).or_insert(next)
        };
        let text = String::from_iter(text.nfc());
        let document = text.unicode_words().map(&mut id).collect();
        self.documents.push(document);
    }

    /// The table, with its words in alphabetical order.
    fn finish(self, name: &str) -> Result<Table, Error> {
        match (self.documents.len(), self.ids.len()) {
            (0, _) => return Err(Cause::NoRows.of(name)),
            (_, words) if words > MOST_COLUMNS => {
                return Err(Cause::TooManyColumns(MOST_COLUMNS).of(name));
            }
            _ => {}
        }
        let mut words = Vec::from_iter(self.ids);
        words.sort_unstable();
        let (mut places, mut counts) = (vec![0; words.len()], Batch::default());
        words.iter().zip(0..).for_each(|((_, id), place)| places[*id as usize] = place);
        counts.reset_sparse(words.len().max(1));
        for mut document in self.documents {
            document.iter_mut().for_each(|id| *id = places[*id as usize]);
            document.sort_unstable();
            let (columns, values): (Vec<_>, Vec<_>) =
                document.chunk_by(u32::eq).map(|run| (run[0], run.len() as f32)).unzip();
            counts.push_sparse(Row::Sparse(&columns, &values));
        }
        let mut names = Vec::from_iter(words.into_iter().map(|(word, _)| word));
        names.resize(counts.columns(), String::new());
        Ok(Table {
            names: Some(names),
            is_sparse: true,
            is_prose: true,
            ..Table::new(name, counts)
        })
    }
}

/// A table with a row for each text and a column for each word.
pub fn from_texts(
    texts: impl IntoIterator<Item = impl AsRef<str>>,
    name: &str,
) -> Result<Table, Error> {
    let mut corpus = Corpus::default();
    texts.into_iter().for_each(|text| corpus.push(text.as_ref()));
    corpus.finish(name)
}

/// An empty line is an empty document, so that rows stay beside their labels.
pub(super) fn read_lines(reader: impl BufRead, name: &str) -> Result<Table, Error> {
    let (mut lines, mut corpus) = (Lines::new(reader, name), Corpus::default());
    while lines.advance_raw()? {
        corpus.push(lines.utf8()?);
    }
    Ok(Table { is_text: true, ..corpus.finish(name)? })
}

/// A file's text, and whether some of its bytes make no character.
fn text_of(path: &Path, options: &Options) -> Result<(String, bool), Error> {
    with_content(path, |content, name| {
        let bytes = all_of(&mut Decoded::new(content, options), name)?;
        if bytes.contains(&0) {
            return Err(Cause::UnknownFormat("not text").of(name));
        }
        Ok((String::from_utf8_lossy(&bytes).into_owned(), std::str::from_utf8(&bytes).is_err()))
    })
}

/// Each file is a document, in an encoding of its own.
pub(super) fn read_folder(folder: &Path, options: &Options) -> Result<Table, Error> {
    let (name, mut corpus, mut damaged) = (folder.display().to_string(), Corpus::default(), 0);
    let (files, mut watch) = (files_in(folder)?, Watch::default());
    for path in &files {
        let (text, is_damaged) = text_of(path, options)?;
        watch.add(text.len()).map_err(|cause| cause.of(&name))?;
        damaged += usize::from(is_damaged);
        corpus.push(&text);
    }
    let notice =
        format!("{name}: in {damaged} files, bytes that make no character are read as blanks");
    let notices = Vec::from_iter((damaged > 0).then_some(notice));
    Ok(Table { row_labels: labels(folder, &files), notices, ..corpus.finish(&name)? })
}

/// A word on each line.
pub fn read_vocabulary(path: &Path, options: &Options) -> Result<Vec<String>, Error> {
    with_content(path, |content, name| {
        let (mut lines, mut words) = (Lines::new(Decoded::new(content, options), name), Vec::new());
        while lines.advance_raw()? {
            words.push(lines.utf8()?.trim().to_owned());
        }
        words.truncate(words.iter().rposition(|word| !word.is_empty()).map_or(0, |last| last + 1));
        Ok(words)
    })
}
