//! Plain text as counts of words: a document on each line, or in each file of a folder.

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harmonium_kernels::{Batch, Row};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::lines::Lines;
use super::text::Delimiter;
use crate::table::MOST_COLUMNS;
use crate::{Cause, Cell, Column, Error, Place, Table};

/// Whether text that starts so is a table of counts, with or without a header, and not prose.
pub(super) fn is_table(text: &[u8]) -> bool {
    let mut lines = text.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
    let tally = |line: &[u8]| {
        let line = String::from_utf8_lossy(line);
        let delimiter = Delimiter::of([line.as_bytes()].into_iter());
        let cells = delimiter.split(&line);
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
        let text = std::str::from_utf8(lines.text()).ok().filter(|text| !text.contains('\0'));
        corpus.push(text.ok_or_else(|| Cause::NotUtf8.at(name, Place::line(lines.number())))?);
    }
    Ok(Table { is_text: true, ..corpus.finish(name)? })
}

/// Every file in the folder and below it, but for hidden ones, in the order of their paths.
pub(super) fn read_folder(folder: &Path) -> Result<Table, Error> {
    let (name, mut corpus, mut damaged) = (folder.display().to_string(), Corpus::default(), 0);
    let files = files_in(folder)?;
    for path in &files {
        let mut bytes = Vec::new();
        let read =
            std::fs::File::open(path).and_then(|file| super::decoded(file).read_to_end(&mut bytes));
        read.map_err(|error| Cause::Io(error).of(&path.display().to_string()))?;
        if bytes.contains(&0) {
            return Err(Cause::UnknownFormat("not text").of(&path.display().to_string()));
        }
        damaged += usize::from(std::str::from_utf8(&bytes).is_err());
        corpus.push(&String::from_utf8_lossy(&bytes));
    }
    let labels =
        files.iter().map(|path| path.strip_prefix(folder).unwrap_or(path).to_string_lossy());
    let notice = (damaged > 0).then(|| {
        format!("{name}: in {damaged} files, bytes that are not UTF-8 are read as blanks")
    });
    let row_labels = Some(Arc::new(Column::Text(labels.collect())));
    Ok(Table { row_labels, notices: Vec::from_iter(notice), ..corpus.finish(&name)? })
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let (failed, mut files) =
        (|error| Cause::Io(error).of(&folder.display().to_string()), Vec::new());
    for entry in std::fs::read_dir(folder).map_err(failed)? {
        let entry = entry.map_err(failed)?;
        if entry.file_name().to_string_lossy().starts_with('.') {
            continue;
        }
        // A link to a folder is not followed, since it could lead in a circle.
        match entry.file_type().map_err(failed)?.is_dir() {
            true => files.extend(files_in(&entry.path())?),
            false => files.extend(Some(entry.path()).filter(|path| path.is_file())),
        }
    }
    files.sort();
    Ok(files)
}

/// A word on each line.
pub fn read_vocabulary(path: &Path) -> Result<Vec<String>, Error> {
    let (name, mut text) = (path.display().to_string(), String::new());
    let read =
        std::fs::File::open(path).and_then(|file| super::decoded(file).read_to_string(&mut text));
    read.map_err(|error| Cause::Io(error).of(&name))?;
    Ok(text.trim_end().lines().map(|word| word.trim().to_owned()).collect())
}
