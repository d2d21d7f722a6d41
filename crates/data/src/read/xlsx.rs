//! One sheet of an Excel workbook, as rows of cells that are spelled as in a text file.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::archive::Archive;
use super::foreign::{contained, damaged};
use super::{Options, Visit};
use crate::limits::{MOST_COLUMNS, require_unpackable};
use crate::memory::{self, Watch};
use crate::{Cause, Error, Text, Value, listed, quoted};

const FORMAT: &str = "workbook";

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub(super) fn is_workbook(archive: &Archive<'_>) -> bool {
    archive.names().any(|name| name.eq_ignore_ascii_case("xl/workbook.xml"))
}

/// The cells that are not empty.
#[derive(Default)]
struct Sheet {
    /// The row, the column, and the place among `texts`.
    cells: Vec<(u32, u32, usize)>,
    texts: Text,
}

/// Visits the rows from the first that has cells to the last, and returns any notice.
pub(super) fn visit_rows(
    bytes: &[u8],
    name: &str,
    options: &Options,
    visit: Visit<'_>,
) -> Result<Option<String>, Error> {
    let (mut sheet, notice) =
        contained(name, FORMAT, || chosen_sheet(bytes, options).map_err(|it| it.of(name)))?;
    sheet.cells.retain(|cell| cell.0 as usize >= options.skip_lines.unwrap_or(0));
    sheet.cells.sort_unstable();
    let columns = || sheet.cells.iter().map(|cell| cell.1 as usize);
    let (first, last) = columns().min().zip(columns().max()).ok_or(Cause::NoRows.of(name))?;
    let (rows, width) = (sheet.cells.chunk_by(|a, b| a.0 == b.0), last + 1 - first);
    if width > MOST_COLUMNS {
        return Err(Cause::TooManyColumns(MOST_COLUMNS).of(name));
    }
    let mut next = sheet.cells[0].0 as usize;
    let height = sheet.cells[sheet.cells.len() - 1].0 as usize + 1 - next;
    if require_unpackable(bytes.len() as u64, (height * width) as u64).is_err() {
        let fault = format!(
            "the cells span {height} rows and {width} columns, mostly empty\n  delete any stray cell"
        );
        return Err(Cause::Malformed(fault).of(name));
    }
    for row in rows {
        (next..row[0].0 as usize).try_for_each(|empty| visit(empty + 1, &[]))?;
        next = row[0].0 as usize + 1;
        let mut cells = vec!["".into(); width];
        row.iter()
            .for_each(|&(_, at, text)| cells[at as usize - first] = sheet.texts.get(text).into());
        visit(next, &cells)?;
    }
    Ok(notice.map(|notice| format!("{name}: {notice}")))
}

/// The sheet that is asked for, or else the first visible one that has cells.
fn chosen_sheet(bytes: &[u8], options: &Options) -> Result<(Sheet, Option<String>), Cause> {
    let mut archive = Archive::new(bytes)?;
    memory::require(4 * archive.size("xl/sharedStrings.xml") as usize, "the workbook's text")?;
    archive.verify()?;
    let mut workbook = Workbook::new(Cursor::new(bytes)).map_err(|it| damaged(FORMAT, it))?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let names = listed(sheets.iter().map(|sheet| &sheet.name));
    if let Some(wanted) = &options.sheet {
        let by_name = sheets.iter().find(|it| it.name.to_lowercase() == wanted.to_lowercase());
        let by_number = || sheets.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
        let sheet = by_name.or_else(by_number).ok_or_else(|| {
            Cause::Malformed(format!(
                "there is no sheet {}\n  the sheets are {names}",
                quoted(wanted)
            ))
        })?;
        return Ok((read_sheet(&mut workbook, &sheet.name)?, None));
    }
    for sheet in sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        let found = read_sheet(&mut workbook, &sheet.name)?;
        if !found.cells.is_empty() {
            let notice = format!(
                "the sheet {} is read, of {names}; --sheet takes another",
                quoted(&sheet.name)
            );
            return Ok((found, (sheets.len() > 1).then_some(notice)));
        }
    }
    Err(Cause::NoRows)
}

fn read_sheet(workbook: &mut Workbook<'_>, name: &str) -> Result<Sheet, Cause> {
    let mut reader = workbook.worksheet_cells_reader(name).map_err(|it| damaged(FORMAT, it))?;
    let (mut sheet, mut watch) = (Sheet::default(), Watch::default());
    while let Some(cell) = reader.next_cell().map_err(|it| damaged(FORMAT, it))? {
        let ((row, column), text) = (cell.get_position(), spelled(cell.get_value()));
        watch.add(1 + text.len())?;
        if !text.is_empty() {
            sheet.cells.push((row, column, sheet.cells.len()));
            sheet.texts.push(&text);
        }
    }
    Ok(sheet)
}

fn spelled(value: &DataRef<'_>) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => Value::Number(*number).spelled(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::SharedString(text) => text.trim().to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.trim().to_owned()
        }
        DataRef::Error(_) => "#N/A".to_owned(),
        DataRef::DateTime(span) if span.is_duration() => Value::Number(span.as_f64()).spelled(),
        DataRef::DateTime(moment) => {
            let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
            let text = format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}");
            text.trim_end_matches(" 00:00:00").to_owned()
        }
    }
}
