//! Numbers with decimal commas or thousands separators, rewritten plainly.

use super::Dialect;
use crate::read::Decimal;
use crate::{Body, Cause, Cell, Column, Error, Table, TableBuilder, column_name, listed, quoted};

/// What stands between thousands, beside whichever of point and comma is not the decimal mark.
const SEPARATORS: [char; 6] = [' ', '\'', '’', '\u{a0}', '\u{2009}', '\u{202f}'];

/// The number as Rust reads it, if `text` is one with this decimal mark.
fn plain(text: &str, decimal: Decimal) -> Option<String> {
    let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let text = text.trim();
    let unsigned = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
    let sign = if text.starts_with(['-', '−']) { "-" } else { "" };
    let (whole, rest) =
        unsigned.split_at(unsigned.find([mark, 'e', 'E']).unwrap_or(unsigned.len()));
    let groups = Vec::from_iter(whole.split(|it| it == other || SEPARATORS.contains(&it)));
    let are_thousands = match groups[..] {
        [first, ref middle @ .., last] => {
            // India groups by twos above the thousands.
            let is_full =
                |group: &&str| group.len() == 3 || (group.len() == 2 && whole.contains(','));
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(is_full)
                && last.len() == 3
        }
        _ => true,
    };
    let are_digits = groups.iter().all(|group| group.bytes().all(|it| it.is_ascii_digit()));
    let number = (are_thousands && are_digits && !rest.contains(other))
        .then(|| [sign, &groups.concat(), &rest.replace(mark, ".")].concat());
    number.filter(|number| number.parse::<f64>().is_ok())
}

fn either(text: &str) -> Option<String> {
    plain(text, Decimal::Comma).or_else(|| plain(text, Decimal::Point))
}

/// What a cell means, with a number in either convention as a number.
pub(in crate::read) fn any_cell(text: &str) -> Cell<'_> {
    let cell = Cell::parse(text);
    let number = (matches!(cell, Cell::Word(_)) && is_marked(text)).then(|| either(text)).flatten();
    number.and_then(|it| Cell::parse(&it).number()).map_or(cell, Cell::Number)
}

/// Whether this starts as a number does, and has more in it than a plain one.
fn is_marked(text: &str) -> bool {
    let text = text.trim();
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_odd = |byte: u8| !byte.is_ascii() || b", '".contains(&byte);
    unsigned.starts_with(|it: char| it.is_ascii_digit() || it == ',' || it == '−')
        && (unsigned.bytes().any(is_odd) || unsigned.find('.') != unsigned.rfind('.'))
}

/// How the cells of a column can be read.
#[derive(Default)]
struct Votes {
    /// The numbers that only a decimal point makes sense of, and those that only a comma does.
    sure: [usize; 2],
    /// The first row whose number depends on the mark.
    ambiguous: Option<usize>,
    numbers: usize,
    words: usize,
    /// The words that look like numbers in neither way, such as `1,2,3`.
    lists: usize,
}

impl Votes {
    fn of(column: &Column) -> Self {
        let mut votes = Self::default();
        for row in
            (0..column.rows()).filter(|&row| column.cell(row).among_numbers() != Cell::Missing)
        {
            let text = column.text(row).unwrap_or_default();
            match [Decimal::Point, Decimal::Comma].map(|mark| plain(text, mark)) {
                [None, None] => {
                    votes.words += 1;
                    votes.lists += usize::from(is_marked(text));
                    continue;
                }
                [Some(_), None] => votes.sure[0] += 1,
                [None, Some(_)] => votes.sure[1] += 1,
                [one, other] => votes.ambiguous = votes.ambiguous.or((one != other).then_some(row)),
            }
            votes.numbers += 1;
        }
        votes
    }

    fn are_numbers(&self) -> bool {
        self.numbers > self.words && 10 * self.lists <= self.numbers
    }

    fn decimal(&self) -> Option<Decimal> {
        let [points, commas] = self.sure;
        (points + commas > 0).then_some(if commas > points {
            Decimal::Comma
        } else {
            Decimal::Point
        })
    }
}

/// The table as it would be had its numbers been written plainly.
pub(super) fn with_plain_numbers(
    table: Table,
    given: Option<Decimal>,
    dialect: Dialect,
) -> Result<Table, Error> {
    let Body::Columns(columns) = &table.body else { return Ok(table) };
    let has_marks =
        |column: &Column| (0..table.rows()).any(|row| column.text(row).is_some_and(is_marked));
    let may_group_by_points =
        given.map_or(dialect == Dialect::Delimited(b';'), |it| it == Decimal::Comma);
    if !may_group_by_points && !columns.iter().any(|column| has_marks(column)) {
        return Ok(table);
    }
    let votes =
        Vec::from_iter(columns.iter().map(|it| Some(Votes::of(it)).filter(Votes::are_numbers)));
    let mut shown = votes.iter().flatten().filter_map(Votes::decimal);
    let of_file = shown.next().filter(|first| shown.all(|it| it == *first));
    let (mut marks, mut notice) = (Vec::new(), None);
    for (at, (votes, column)) in votes.iter().zip(columns).enumerate() {
        let known = votes.as_ref().and_then(|votes| given.or(votes.decimal()));
        let Some(row) = votes.as_ref().and_then(|it| it.ambiguous).filter(|_| known.is_none())
        else {
            marks.push(known.or(votes.as_ref().map(|_| Decimal::Point)));
            continue;
        };
        let (text, place) = (column.spelled(row), table.place(row, at));
        let mark = match (dialect, text.contains(',')) {
            (Dialect::Typed, false) => Some(Decimal::Point),
            (Dialect::Delimited(b','), false) if of_file == Some(Decimal::Comma) => None,
            (Dialect::Delimited(b','), _) | (Dialect::Delimited(b'\t' | b'|' | b' '), false) => {
                of_file.or(Some(Decimal::Point))
            }
            _ => of_file,
        };
        let mark = mark
            .ok_or_else(|| Cause::AmbiguousNumber(quoted(&text)).at(&table.name, place.clone()))?;
        let number = plain(&text, mark).filter(|number| *number != text);
        notice = notice.or(number.map(|number| {
            format!(
                "{}{place}: {} is read as {number}; if that is wrong, pass --decimal",
                table.name,
                quoted(&text)
            )
        }));
        marks.push(Some(mark));
    }
    // Here decimal commas are unusual, and `1,2` may rather be a list.
    let is_unusual =
        given.is_none() && matches!(dialect, Dialect::Typed | Dialect::Delimited(b','));
    let with_commas = votes
        .iter()
        .enumerate()
        .filter(|(_, it)| it.as_ref().is_some_and(|it| is_unusual && it.sure[1] > 0));
    let with_commas =
        Vec::from_iter(with_commas.map(|(at, _)| column_name(table.names.as_deref(), at)));
    let unusual = (!with_commas.is_empty()).then(|| {
        format!(
            "{}: commas are read as decimal marks in {}; to keep them as text, pass --decimal .",
            table.name,
            listed(with_commas)
        )
    });
    let mut builder = TableBuilder::new(&table.name, columns.len())?;
    for row in 0..table.rows() {
        let cell = |(column, mark): (&std::sync::Arc<Column>, &Option<Decimal>)| {
            let text = column.spelled(row);
            // In a workbook, what is a number already was never written with any mark.
            let is_open = is_marked(&text) || (dialect != Dialect::Typed && text.contains('.'));
            let read =
                |mark| plain(&text, mark).or_else(|| either(&text).filter(|_| given.is_none()));
            mark.filter(|_| is_open).and_then(read).unwrap_or(text)
        };
        let cells = Vec::from_iter(columns.iter().zip(&marks).map(cell));
        builder.push_text(&cells).map_err(|cause| cause.of(&table.name))?;
    }
    let mut table = Table { body: builder.finish()?.body, ..table };
    table.notices.extend(notice.into_iter().chain(unusual));
    Ok(table)
}
