//! Splits text into numbered lines, at LF, CRLF or CR outside quotation marks.

use std::io::BufRead;

use crate::limits::LONGEST_LINE;
use crate::{Cause, Error, Place};

/// Follows a line's quotation marks. Only one at the start of a cell opens a quotation, so those in
/// `5'10"` and `the "big` do not.
#[derive(Clone, Copy)]
pub(super) struct Quoting {
    /// If it is not known yet, any usual one but the space may be it.
    delimiter: Option<u8>,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// At the start of a cell, or just after a closing mark, which a second one undoes.
    MayOpen,
    InCell,
    Inside,
}

impl Quoting {
    pub fn new(delimiter: Option<u8>) -> Self {
        Self { delimiter, state: State::MayOpen }
    }

    pub fn is_delimiter(self, byte: u8) -> bool {
        match self.delimiter {
            Some(b' ') => matches!(byte, b' ' | b'\t'),
            Some(delimiter) => byte == delimiter,
            None => b"\t,;|".contains(&byte),
        }
    }

    pub fn is_inside_after(&mut self, byte: u8) -> bool {
        self.state = match (self.state, byte) {
            (State::Inside, b'"') | (State::MayOpen, b' ' | b'\t') => State::MayOpen,
            (State::Inside, _) | (State::MayOpen, b'"') => State::Inside,
            _ if self.is_delimiter(byte) => State::MayOpen,
            _ => State::InCell,
        };
        self.state == State::Inside
    }
}

/// `#N/A` and `#kids` are cells.
pub(super) fn is_comment(line: &[u8]) -> bool {
    matches!(line, [b'#'] | [b'#', b' ' | b'#', ..])
}

/// Whether a line is nothing but delimiters.
pub(super) fn is_padding(line: &[u8]) -> bool {
    line.iter().all(|byte| b" \t,;|".contains(byte))
}

pub(super) struct Lines<'a, R> {
    reader: R,
    name: &'a str,
    text: Vec<u8>,
    /// The line on which `text` starts.
    number: usize,
    lines_read: usize,
    after_carriage_return: bool,
    /// What stands between cells, once that is known.
    pub delimiter: Option<u8>,
}

impl<'a, R: BufRead> Lines<'a, R> {
    pub fn new(reader: R, name: &'a str) -> Self {
        let text = Vec::new();
        Self {
            reader,
            name,
            text,
            number: 0,
            lines_read: 0,
            after_carriage_return: false,
            delimiter: None,
        }
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn utf8(&self) -> Result<&str, Error> {
        std::str::from_utf8(&self.text).map_err(|_| self.locate(Cause::Undecodable))
    }

    pub fn skip(&mut self, count: usize) -> Result<(), Error> {
        while self.lines_read < count && self.advance_raw()? {}
        Ok(())
    }

    pub fn number(&self) -> usize {
        self.number
    }

    /// Moves to the next line that is not blank, and says whether there is one. It goes on past a
    /// line end that is inside quotation marks.
    pub fn advance(&mut self) -> Result<bool, Error> {
        self.next_filled().map_err(|cause| self.locate(cause))
    }

    /// Moves to the next line, whatever it holds, and says whether there is one.
    pub fn advance_raw(&mut self) -> Result<bool, Error> {
        self.start_line().map_err(|cause| self.locate(cause))
    }

    fn locate(&self, cause: Cause) -> Error {
        match cause {
            Cause::Io(_) | Cause::DamagedGzip(_) | Cause::Unpacked => cause.of(self.name),
            _ => cause.at(self.name, Place::line(self.number)),
        }
    }

    fn start_line(&mut self) -> Result<bool, Cause> {
        self.text.clear();
        self.number = self.lines_read + 1;
        self.append_line()
    }

    fn next_filled(&mut self) -> Result<bool, Cause> {
        let follows_carriage_return = self.after_carriage_return;
        loop {
            if !self.start_line()? {
                return Ok(false);
            }
            if !self.text.iter().all(|byte| b" \x1a".contains(byte)) {
                break;
            }
        }
        if is_comment(&self.text) || memchr::memchr(b'"', &self.text).is_none() {
            return Ok(true);
        }
        let (mut quoting, mut checked) = (Quoting::new(self.delimiter), 0);
        while self.text[checked..].iter().fold(true, |_, &byte| quoting.is_inside_after(byte)) {
            checked = self.text.len();
            self.text.push(if self.after_carriage_return { b'\r' } else { b'\n' });
            match self.append_line() {
                Ok(false) | Err(Cause::LongLine(_)) => return Err(Cause::OpenQuote),
                outcome => outcome?,
            };
        }
        // Where the file's own lines end in CR or CRLF, so do those within a cell.
        if checked > 0 && (follows_carriage_return || self.after_carriage_return) {
            self.text.dedup_by(|later, earlier| (*earlier, *later) == (b'\r', b'\n'));
            self.text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        Ok(true)
    }

    /// Appends one line without its end, and says whether there was one.
    fn append_line(&mut self) -> Result<bool, Cause> {
        let before = self.text.len();
        self.lines_read += 1;
        loop {
            let buffer = self.reader.fill_buf()?;
            if buffer.is_empty() {
                return Ok(self.text.len() > before);
            }
            if std::mem::take(&mut self.after_carriage_return) && buffer[0] == b'\n' {
                self.reader.consume(1);
                self.text.extend((before > 0).then_some(b'\n'));
                continue;
            }
            let end = memchr::memchr3(b'\n', b'\r', 0, buffer);
            if end.is_some_and(|end| buffer[end] == 0) {
                return Err(Cause::UnknownFormat(
                    "a zero byte, so the file is neither text nor a known kind of array",
                ));
            }
            let len = end.unwrap_or(buffer.len());
            if self.text.len() + len > LONGEST_LINE {
                return Err(Cause::LongLine(LONGEST_LINE));
            }
            self.text.extend_from_slice(&buffer[..len]);
            self.after_carriage_return = buffer.get(len) == Some(&b'\r');
            self.reader.consume(len + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}
