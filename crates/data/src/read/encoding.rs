//! Text of any usual encoding, as UTF-8. Bytes that make no character come out as invalid UTF-8,
//! so that the reader of lines can say where they are.

use std::io::{self, BufRead, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::Options;

const CHUNK: usize = 1 << 16;
/// The encoding is judged by this many bytes, from the first that is not ASCII.
const EVIDENCE: usize = 1 << 20;
/// With fewer different bytes beyond ASCII, one alphabet cannot be told from its neighbours.
const FEWEST_TO_JUDGE: usize = 12;
const INVALID: u8 = 0xff;

pub(super) struct Decoded<R> {
    reader: R,
    given: Option<&'static Encoding>,
    state: State,
    guess: Option<&'static Encoding>,
    text: Vec<u8>,
    consumed: usize,
}

enum State {
    Start,
    /// Nothing so far has needed an encoding.
    Ascii,
    Utf8,
    Other(Decoder),
    Ended,
}

impl<R: Read> Decoded<R> {
    pub fn new(reader: R, options: &Options) -> Self {
        let given = options.encoding;
        Self { reader, given, state: State::Start, guess: None, text: Vec::new(), consumed: 0 }
    }

    /// What a user should know, if the encoding was a guess.
    pub fn notice(&self, name: &str) -> Option<String> {
        self.guess.map(|guess| {
            let guess = guess.name();
            format!(
                "{name}: the text is read as {guess}; if its letters look wrong, pass --encoding"
            )
        })
    }

    fn fetch(&mut self, len: usize) -> io::Result<usize> {
        self.reader.by_ref().take(len as u64).read_to_end(&mut self.text)
    }

    fn choose(&mut self, encoding: &'static Encoding) {
        self.state = match encoding == UTF_8 {
            true => State::Utf8,
            false => State::Other(encoding.new_decoder_without_bom_handling()),
        };
    }

    fn refill(&mut self) -> io::Result<()> {
        self.text.clear();
        self.consumed = 0;
        let is_last = self.fetch(CHUNK)? == 0;
        if matches!(self.state, State::Start) {
            let (marked, mark) = Encoding::for_bom(&self.text).unzip();
            self.text.drain(..mark.unwrap_or(0));
            self.state = State::Ascii;
            if let Some(encoding) = marked.or(self.given).or_else(|| bare_utf16(&self.text)) {
                self.choose(encoding);
            }
        }
        if matches!(self.state, State::Ascii) && !self.text.is_ascii() {
            let is_whole = self.fetch(EVIDENCE)? < EVIDENCE;
            self.guess = legacy_encoding(&self.text, is_whole);
            self.choose(self.guess.unwrap_or(UTF_8));
        }
        if let State::Other(decoder) = &mut self.state {
            self.text = decode(decoder, &self.text, is_last);
        }
        if is_last {
            self.state = State::Ended;
        }
        Ok(())
    }
}

impl<R: Read> BufRead for Decoded<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.consumed == self.text.len() && !matches!(self.state, State::Ended) {
            self.refill()?;
        }
        Ok(&self.text[self.consumed..])
    }

    fn consume(&mut self, len: usize) {
        self.consumed += len;
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(buffer).inspect(|&len| self.consume(len))
    }
}

fn decode(decoder: &mut Decoder, mut bytes: &[u8], is_last: bool) -> Vec<u8> {
    let (mut text, mut part) = (Vec::new(), vec![0; CHUNK]);
    loop {
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(bytes, &mut part, is_last);
        text.extend(&part[..written]);
        bytes = &bytes[read..];
        match result {
            DecoderResult::InputEmpty => return text,
            DecoderResult::Malformed(..) => text.push(INVALID),
            DecoderResult::OutputFull => {}
        }
    }
}

/// UTF-16 without a mark shows by the zero halves of its digits and delimiters.
fn bare_utf16(start: &[u8]) -> Option<&'static Encoding> {
    let pairs = start[..start.len().min(4096)].as_chunks::<2>().0;
    let is_it = |high: usize| {
        let is_ascii = |pair: &&[u8; 2]| pair[high] == 0 && (9..127).contains(&pair[1 - high]);
        pairs.len() > 1 && 3 * pairs.iter().filter(is_ascii).count() > pairs.len()
    };
    [UTF_16BE, UTF_16LE].into_iter().zip(0..).find_map(|(it, high)| is_it(high).then_some(it))
}

/// The likeliest encoding, unless this is UTF-8, perhaps with a few damaged bytes.
fn legacy_encoding(bytes: &[u8], is_whole: bool) -> Option<&'static Encoding> {
    let (mut sound, mut damaged) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        sound += chunk.valid().bytes().filter(|&byte| byte >= 0xc0).count();
        damaged += usize::from(!chunk.invalid().is_empty());
    }
    let is_cut = !is_whole && std::str::from_utf8(bytes).is_err_and(|it| it.error_len().is_none());
    if 2 * (damaged - usize::from(is_cut)) <= sound {
        return None;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, is_whole);
    let guess = |country: Option<&[u8]>| detector.guess(country, Utf8Detection::Deny);
    if (0x80..=0xff).filter(|&byte| memchr::memchr(byte, bytes).is_some()).count()
        >= FEWEST_TO_JUDGE
    {
        return Some(guess(None));
    }
    // Accents stand alone or among ASCII letters, and the bytes of Chinese in runs of their own.
    let is_accented = |word: &[u8]| {
        !word.is_ascii() && (word.len() == 1 || word.iter().any(u8::is_ascii_alphabetic))
    };
    let mut words = bytes.split(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic());
    Some(if words.any(is_accented) && guess(None).is_single_byte() {
        WINDOWS_1252
    } else {
        guess(Some(b"cn"))
    })
}
