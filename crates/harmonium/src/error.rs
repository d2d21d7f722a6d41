//! The library's one error type.

use std::{fmt, io};

use harmonium_core::train::Halt;
use harmonium_core::{Fault, Interrupted};
use harmonium_data::Cause;

/// The result of anything here that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong. Its message names the place, the cause and, where there is one, the way out.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The broad class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io(io::ErrorKind),
    /// The data is malformed, or does not fit the model.
    Data,
    /// The model file is damaged, or is not one that this release can open.
    Model,
    /// An option is out of range, or contradicts another.
    Options,
    /// The job would take more memory than there is.
    Memory,
    /// Training made the parameters grow without bound.
    Diverged,
    /// There is no such GPU, or it has too little memory, or it failed.
    Device,
    /// Another rank failed, or the ranks do not agree.
    Ranks,
    /// The observer asked to stop.
    Interrupted,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// The broad class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// Refuses options that break a rule.
pub(crate) fn require(holds: bool, rule: impl fmt::Display) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::new(ErrorKind::Options, rule)) }
}

/// Refuses a count outside `least..=most`.
pub(crate) fn require_count(what: &str, count: usize, least: usize, most: usize) -> Result<()> {
    let rule = format_args!("{what} must be from {least} to {most}, not {count}");
    require((least..=most).contains(&count), rule)
}

/// Refuses `what`, before it is allocated, if it takes more bytes than are left.
pub(crate) fn require_memory(bytes: usize, what: impl fmt::Display, advice: &str) -> Result<()> {
    harmonium_data::memory::require(bytes, &what.to_string())
        .map_err(|cause| Error::new(ErrorKind::Memory, format!("{cause}\n  {advice}")))
}

/// The same for a result of so many rows and columns, and the steps on the way to it.
pub(crate) fn require_result_memory(rows: usize, columns: usize) -> Result<()> {
    let what = format_args!("{rows} rows of {columns} values");
    require_memory(rows.saturating_mul(8 * columns), what, "take fewer rows at a time")
}

#[doc(hidden)]
impl From<harmonium_data::Error> for Error {
    fn from(error: harmonium_data::Error) -> Self {
        let kind = match &*error.cause {
            Cause::Io(cause) => ErrorKind::Io(cause.kind()),
            Cause::NoFolder(_) => ErrorKind::Io(io::ErrorKind::NotFound),
            Cause::IsFolder => ErrorKind::Io(io::ErrorKind::IsADirectory),
            Cause::NoMemory { .. } | Cause::FillsMemory(_) => ErrorKind::Memory,
            Cause::UnknownEnding => ErrorKind::Options,
            _ => ErrorKind::Data,
        };
        Self::new(kind, error)
    }
}

#[doc(hidden)]
impl From<Interrupted> for Error {
    fn from(cause: Interrupted) -> Self {
        match cause {
            Interrupted::Asked => Self::new(ErrorKind::Interrupted, "interrupted"),
            Interrupted::Fault(fault) => fault.into(),
        }
    }
}

#[doc(hidden)]
impl From<Fault> for Error {
    fn from(Fault(message): Fault) -> Self {
        Self::new(ErrorKind::Device, message)
    }
}

/// What a part of training gave, or nothing if the run has diverged.
pub(crate) fn unless_diverged<T>(outcome: std::result::Result<T, Halt>) -> Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(Halt::Diverged) => Ok(None),
        Err(Halt::Interrupted(cause)) => Err(cause.into()),
    }
}
