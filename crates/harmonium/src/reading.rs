//! How a file is read, where its content does not settle that.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use harmonium_data::quoted;
use harmonium_data::read::{self, Decimal};

use crate::{Error, ErrorKind, Ratings, Result, Table};

/// Reads files. Whatever is not set is told from the content, and a setting that a format has no
/// use for is ignored. Any file may be gzipped, and the path `-` is standard input.
///
/// ```
/// let text = "size;price\n1,250;3,125\n";
/// let table = harmonium::ReadOptions::new().decimal(',').table_from(text.as_bytes(), "prices")?;
/// assert_eq!(table.to_vec(), [1.25, 3.125]);
/// # Ok::<(), harmonium::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    delimiter: Option<char>,
    decimal: Option<char>,
    encoding: Option<String>,
    /// The settings that need no check.
    plain: read::Options,
}

impl ReadOptions {
    /// Everything told from the content.
    pub fn new() -> Self {
        Self::default()
    }

    /// What stands between cells. A space means any run of blanks.
    pub fn delimiter(self, delimiter: impl Into<Option<char>>) -> Self {
        Self { delimiter: delimiter.into(), ..self }
    }

    /// The decimal mark, `.` or `,`. The other may then stand between thousands.
    pub fn decimal(self, mark: impl Into<Option<char>>) -> Self {
        Self { decimal: mark.into(), ..self }
    }

    /// The encoding of text without a byte order mark, such as `windows-1252` or `gbk`.
    pub fn encoding<'a>(self, name: impl Into<Option<&'a str>>) -> Self {
        Self { encoding: name.into().map(str::to_owned), ..self }
    }

    /// Whether the first line names the columns.
    pub fn header(mut self, is_present: impl Into<Option<bool>>) -> Self {
        self.plain.header = is_present.into();
        self
    }

    /// The number of lines above the table and its header.
    pub fn skip_lines(mut self, count: impl Into<Option<usize>>) -> Self {
        self.plain.skip_lines = count.into();
        self
    }

    /// Further spellings of a missing cell, such as `-999`.
    pub fn missing(mut self, spellings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.plain.missing = spellings.into_iter().map(Into::into).collect();
        self
    }

    /// The sheet of a workbook, by its name or its number from 1 (default: the first with cells).
    pub fn sheet<'a>(mut self, sheet: impl Into<Option<&'a str>>) -> Self {
        self.plain.sheet = sheet.into().map(str::to_owned);
        self
    }

    /// The array of an `.npz` file that has several.
    pub fn array<'a>(mut self, name: impl Into<Option<&'a str>>) -> Self {
        self.plain.array = name.into().map(str::to_owned);
        self
    }

    /// Reads delimited text, `.xlsx`, Parquet, `.npy`, `.npz`, IDX, FASTA, libsvm, Matrix Market, or
    /// a PNG image or a folder of them.
    pub fn table(&self, path: impl AsRef<Path>) -> Result<Table> {
        Ok(Table(read::from_path(path.as_ref(), &self.checked()?)?))
    }

    /// The same from a stream, which messages will call `name`.
    pub fn table_from(&self, reader: impl Read, name: &str) -> Result<Table> {
        Ok(Table(read::from_reader(reader, name, &self.checked()?)?))
    }

    /// As [`Self::table`], for counts of words. Text that is no table of numbers has a document on
    /// each line, and a folder has one in each file.
    pub fn documents(&self, path: impl AsRef<Path>) -> Result<Table> {
        Ok(Table(read::documents_from_path(path.as_ref(), &self.checked()?)?))
    }

    /// Reads a word from each line, for [`Table::with_vocabulary`].
    pub fn vocabulary(&self, path: impl AsRef<Path>) -> Result<Vec<String>> {
        Ok(read::read_vocabulary(path.as_ref(), &self.checked()?)?)
    }

    /// Reads rows of a user, an item, and perhaps a rating and a time, from text, `.xlsx` or Parquet.
    pub fn ratings(&self, path: impl AsRef<Path>) -> Result<Ratings> {
        Ok(Ratings(Arc::new(read::ratings_from_path(path.as_ref(), &self.checked()?)?)))
    }

    /// Reads rows that start with an item and its title, for [`crate::RecommendOptions::titles`].
    pub fn titles(&self, path: impl AsRef<Path>) -> Result<HashMap<String, String>> {
        Ok(read::read_titles(path.as_ref(), &self.checked()?)?)
    }

    fn checked(&self) -> Result<read::Options> {
        let refusal = |message: String| Error::new(ErrorKind::Options, message);
        let delimiter = |it: char| {
            let is_usable = it.is_ascii() && !it.is_ascii_alphanumeric() && !"\"\r\n".contains(it);
            is_usable.then_some(it as u8).ok_or_else(|| {
                refusal(format!(
                    "the delimiter must be an ASCII sign, a tab or a space, not {it:?}"
                ))
            })
        };
        let decimal = |mark| match mark {
            '.' => Ok(Decimal::Point),
            ',' => Ok(Decimal::Comma),
            _ => Err(refusal(format!("the decimal mark must be . or , and not {mark:?}"))),
        };
        let encoding = |name| {
            read::encoding_named(name).ok_or_else(|| {
                refusal(format!(
                    "{} is not an encoding such as utf-8, windows-1252 or gbk",
                    quoted(name)
                ))
            })
        };
        Ok(read::Options {
            delimiter: self.delimiter.map(delimiter).transpose()?,
            decimal: self.decimal.map(decimal).transpose()?,
            encoding: self.encoding.as_deref().map(encoding).transpose()?,
            ..self.plain.clone()
        })
    }
}
