//! Every way that data can be wrong, and where.

use std::fmt;
use std::io;

use crate::limits::{FREELY_UNPACKED, MOST_CATEGORIES, MOST_COLUMNS, MOST_UNPACKING_RATIO};

/// A fault in some data: the source, the place in it, and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{name}{place}: {cause}")]
pub struct Error {
    /// The file's path, or what the data is called.
    pub name: String,
    /// Where the fault is.
    pub place: Place,
    /// What it is.
    pub cause: Box<Cause>,
}

/// As much of a position as is known. Numbers count from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// `("line", n)` in text, or `("row", n)` in an array.
    pub row: Option<(&'static str, usize)>,
    /// The column's quoted name, or its number.
    pub column: Option<String>,
}

impl Place {
    pub(crate) fn line(line: usize) -> Self {
        Self { row: Some(("line", line)), column: None }
    }

    pub(crate) fn in_column(self, column: usize, names: Option<&[String]>) -> Self {
        let name = names.and_then(|names| names.get(column)).map(|name| quoted(name));
        Self { column: name.or_else(|| Some((column + 1).to_string())), ..self }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((unit, number)) = self.row {
            write!(f, ", {unit} {number}")?;
        }
        self.column.iter().try_for_each(|column| write!(f, ", column {column}"))
    }
}

/// A user's text for a message: short, and with nothing that a terminal would act on.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The first few of a user's names, for a message.
pub fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(12).map(|name| quoted(name.as_ref())).collect();
    shown.join(", ") + if names.next().is_some() { ", …" } else { "" }
}

fn in_bytes(count: usize) -> String {
    let megabytes = count as f64 / 1e6;
    if megabytes < 1e3 {
        format!("{megabytes:.0} MB")
    } else {
        format!("{:.1} GB", megabytes / 1e3)
    }
}

/// What is wrong.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)] // The messages say it.
pub enum Cause {
    #[error("{0}")]
    Io(io::Error),
    #[error("the compressed data is cut short or damaged ({0})")]
    DamagedGzip(io::Error),
    #[error("there are no rows of data")]
    NoRows,
    #[error(
        "there are no rows of data\n  if the first line is one, and not a header, pass --no-header"
    )]
    OnlyHeader,
    #[error(
        "the first line looks like a header, but holds the model's categories\n  pass --no-header or --header"
    )]
    HeaderOfCategories,
    #[error("there are no columns")]
    NoColumns,
    #[error("there are more than {0} columns")]
    TooManyColumns(usize),
    #[error(
        "the index {0} would make more than {MOST_COLUMNS} columns\n  number the columns without gaps"
    )]
    LargeIndex(usize),
    #[error(
        "there are more than {MOST_CATEGORIES} categories\n  merge the rare ones, or leave the column out"
    )]
    TooManyCategories,
    #[error(
        "it unpacks to over {} MiB, and over {MOST_UNPACKING_RATIO} times its size\n  if that is right, unpack it first, or save it in a sparse format",
        FREELY_UNPACKED >> 20
    )]
    Unpacked,
    #[error("{what} would take about {} of memory, and {} are left", in_bytes(*needed), in_bytes(*room))]
    NoMemory { what: String, needed: usize, room: usize },
    #[error("the data is too large for the {} of memory that there are\n  use fewer rows or columns", in_bytes(*.0))]
    FillsMemory(usize),
    #[error(
        "the array holds pickled objects, which are never loaded, since they can run code\n  save numbers"
    )]
    Pickle,
    #[error("the folder has no .png files\n  for a folder of documents, pass --kind counts")]
    NoImages,
    #[error(
        "{0} is one number with a decimal point and another with a decimal comma, and nothing else in the file says which it has\n  pass --decimal . or --decimal ,"
    )]
    AmbiguousNumber(String),
    #[error(
        "this is {0}\n  the formats that can be read are delimited text, .xlsx, Parquet, .npy, .npz, IDX, PNG, FASTA, libsvm and Matrix Market"
    )]
    UnknownFormat(&'static str),
    #[error("the file is cut short, inside its header")]
    CutHeader,
    #[error("the header is damaged: {0}")]
    BadHeader(String),
    #[error("the file is cut short: its header promises {promised} rows, and it holds {found}")]
    CutData { promised: usize, found: usize },
    #[error("the file goes on after the {0} rows that its header promises")]
    TrailingData(usize),
    #[error("arrays of type {0} cannot be read\n  save booleans, integers or real numbers")]
    UnsupportedType(String),
    #[error("the line is longer than {0} bytes")]
    LongLine(usize),
    #[error("a quotation mark is never closed")]
    OpenQuote,
    #[error(
        "there are {found} cells here, and {expected} on line {first}{}",
        if *is_last { "\n  this is the last line, so the file may be cut short" } else { "\n  mend the line, or say how the file is laid out (--delimiter, --skip-lines)" }
    )]
    Ragged { found: usize, expected: usize, first: usize, is_last: bool },
    #[error("{0}")]
    Malformed(String),
    #[error("the documents have no words")]
    NoWords,
    #[error(
        "this is text, and the model knows its words only by number\n  give counts, or train with --vocabulary"
    )]
    NoVocabulary,
    #[error(
        "there are bytes here that make no character\n  mend them, or name the file's encoding (--encoding)"
    )]
    Undecodable,
    #[error("there are {found} cells, and {expected} in the first column")]
    OtherLength { found: usize, expected: usize },
    #[error("{0} is not a letter of a sequence")]
    NotALetter(String),
    #[error("the sequence has no letters")]
    EmptySequence,
    #[error("this sequence has {found} sites, and the first has {expected}\n  align the sequences")]
    Unaligned { found: usize, expected: usize },
    #[error("{value} is not {expected}\n  {advice}")]
    Misfit { value: String, expected: String, advice: String },
    #[error("{0} is not a weight, which is a number from 0")]
    BadWeight(String),
    #[error("all the weights are zero")]
    NoWeight,
    #[error("there are {} × {} weights, and {rows} rows need {rows} × 1", found[0], found[1])]
    WeightsShape { found: [usize; 2], rows: usize },
    #[error("the mask has {} × {} cells, and needs {} × {} or one such row", found[0], found[1], expected[0], expected[1])]
    MaskShape { found: [usize; 2], expected: [usize; 2] },
    #[error("there is no column {wanted}\n  the columns are {columns}")]
    NoSuchColumn { wanted: String, columns: String },
    #[error("no column is left to model\n  {0}\n  say what the columns are (--column NAME=KIND)")]
    NothingToModel(String),
    #[error(
        "sequences have up to {0} different letters, and these rows have more\n  for a table, leave --kind out"
    )]
    LargeAlphabet(usize),
    #[error(
        "whitening needs at most {0} real columns, and more rows in which they are all known than there are columns"
    )]
    CannotWhiten(usize),
    #[error("the rows are not sequences, with one letter in each cell\n  write .csv instead")]
    NotSequences,
    #[error("the value is infinite, or too large for a 32-bit float")]
    Infinite,
    #[error("{value} is outside {low} to {high}\n  {advice}")]
    OutOfRange { value: f32, low: f32, high: f32, advice: String },
    #[error("the rows have {found} columns, and the model has {expected}")]
    WrongWidth { found: usize, expected: usize },
    #[error("there is no column {0}, which the model was trained with")]
    AbsentColumn(String),
    #[error("images of {} × {} do not have {columns} pixels", shape[0], shape[1])]
    WrongImageShape { shape: [usize; 2], columns: usize },
    #[error("the images are {} × {}, and the model's are {} × {}", found[0], found[1], expected[0], expected[1])]
    OtherImageShape { found: [usize; 2], expected: [usize; 2] },
    #[error("the folder {0} does not exist")]
    NoFolder(String),
    #[error("this is a folder, not a file")]
    IsFolder,
    #[error("the ending does not name a format\n  use .csv, .npy, .png, .fasta, .svm or .txt")]
    UnknownEnding,
    #[error(
        "rows of {0} columns are not images of a known shape\n  \
         write .csv or .npy, or train with an image shape (--image-shape HEIGHTxWIDTH)"
    )]
    NotImages(usize),
    #[error("{0} images are too many for one picture\n  write .csv or .npy instead")]
    TooManyImages(usize),
}

impl Cause {
    /// This cause, at a place in the named data.
    pub fn at(self, name: &str, place: Place) -> Error {
        Error { name: name.to_owned(), place, cause: Box::new(self) }
    }

    /// This cause, for the named data as a whole.
    pub fn of(self, name: &str) -> Error {
        self.at(name, Place::default())
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        // A reader that knows more than the system's error code wraps its own cause.
        error.downcast::<Self>().unwrap_or_else(Self::Io)
    }
}
