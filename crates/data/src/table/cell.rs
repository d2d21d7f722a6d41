//! What one cell holds, and how text is read as that.

/// What a cell means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    /// Nothing.
    Missing,
    /// A number that `f32` can hold, if less precisely.
    Number(f64),
    /// A word for true or for false.
    Flag(bool),
    /// Any other text.
    Word(&'a str),
}

/// What tells one category from another: `1`, `1.0` and `true` are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key<'a> {
    Number(u64),
    Word(&'a str),
}

/// Beyond this, `f64` cannot tell whole numbers apart, so they are taken as words.
const LARGEST_WHOLE: f64 = 9_007_199_254_740_992.0;

/// How R, pandas, SQL, spreadsheets and C write a missing value.
const GAPS: [&str; 20] = [
    "", "?", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "\\n", "#null!",
    "#div/0!", "#value!", "#ref!", "#num!", "#name?", "1.#qnan", "-1.#ind",
];
/// These could also be categories.
const GAPS_AMONG_NUMBERS: [&str; 11] =
    ["none", "missing", "unknown", "nil", "-", "--", "–", "—", ".", "..", "undefined"];
/// Pairs for false and true that could also be categories.
const LOOSE_FLAGS: [[&str; 2]; 3] = [["n", "y"], ["f", "t"], ["off", "on"]];

fn is_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

impl<'a> Cell<'a> {
    /// Reads a cell of a file.
    pub fn parse(text: &'a str) -> Self {
        match Self::literal(text.trim()) {
            Self::Word(word) if is_any(word, &GAPS) => Self::Missing,
            cell => cell,
        }
    }

    /// Reads the label of a category, which is never missing.
    pub fn literal(text: &'a str) -> Self {
        match text.parse::<f64>() {
            Ok(number) if (number as f32).is_finite() => Self::Number(number),
            _ if is_any(text, &["true", "yes"]) => Self::Flag(true),
            _ if is_any(text, &["false", "no"]) => Self::Flag(false),
            _ => Self::Word(text),
        }
    }

    /// The cell as one of a column of numbers, where more words can only mean that there is none.
    #[must_use]
    pub fn among_numbers(self) -> Self {
        match self {
            Self::Word(word) if is_any(word, &GAPS_AMONG_NUMBERS) => Self::Missing,
            cell => cell,
        }
    }

    /// What the cell says as one of a column of true and false, with the pair of words that it is from.
    pub(crate) fn truth(self) -> Option<(bool, Option<usize>)> {
        let Self::Word(word) = self else {
            return self.number().filter(|&it| it == 0.0 || it == 1.0).map(|it| (it == 1.0, None));
        };
        let pair = LOOSE_FLAGS.iter().position(|pair| is_any(word, pair))?;
        Some((word.eq_ignore_ascii_case(LOOSE_FLAGS[pair][1]), Some(pair)))
    }

    /// The number, with true as 1 and false as 0.
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(number),
            Self::Flag(flag) => Some(flag.into()),
            Self::Missing | Self::Word(_) => None,
        }
    }

    /// `text` is how the cell was spelled, if it was.
    pub(crate) fn key(self, text: Option<&'a str>) -> Option<Key<'a>> {
        match (self, text) {
            (Self::Word(word), _) => Some(Key::Word(word)),
            (Self::Number(number), Some(text)) if number.abs() >= LARGEST_WHOLE => {
                Some(Key::Word(text))
            }
            // Adding 0 turns −0 into 0.
            _ => self.number().map(|number| Key::Number((number + 0.0).to_bits())),
        }
    }
}

/// Whether no two of these labels are the same category.
pub fn are_distinct(labels: &[String]) -> bool {
    let keys = labels.iter().map(|label| Cell::literal(label).key(Some(label)));
    keys.collect::<std::collections::HashSet<_>>().len() == labels.len()
}

/// The fewest digits that read back as this number.
pub(crate) fn spell(number: impl ryu::Float, digits: &mut ryu::Buffer) -> &str {
    let text = digits.format(number);
    text.strip_suffix(".0").unwrap_or(text)
}

/// The number that this one was most likely rounded from: 0.1, and not 0.100000001.
pub fn widen(number: f32) -> f64 {
    if number.fract() == 0.0 {
        number.into()
    } else {
        ryu::Buffer::new().format(number).parse().unwrap_or(f64::NAN)
    }
}
