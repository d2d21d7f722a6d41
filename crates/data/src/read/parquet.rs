//! Parquet with flat columns, as rows of cells that are spelled as in a text file.

use std::borrow::Cow;

use parquet::basic::Repetition;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;

use super::Visit;
use super::foreign::{contained, damaged};
use crate::limits::require_unpackable;
use crate::table::spell;
use crate::{Cause, Error, Place, memory, quoted};

const FORMAT: &str = "Parquet file";
/// How pandas starts the name of an index that has none.
const INDEX: &str = "__index_level_";

/// Visits the names, as row 0, and then each row.
pub(super) fn visit_rows(bytes: Vec<u8>, name: &str, visit: Visit<'_>) -> Result<(), Error> {
    let (size, failed) = (bytes.len() as u64, |error| damaged(FORMAT, error).of(name));
    contained(name, FORMAT, || {
        let file = SerializedFileReader::new(bytes::Bytes::from(bytes)).map_err(failed)?;
        let mut names = checked_names(&file, size).map_err(|cause| cause.of(name))?;
        let levels = names.iter().rev().take_while(|it| it.starts_with(INDEX)).count();
        with_index_first(&mut names, levels);
        names.iter_mut().take(levels.min(1)).for_each(|it| *it = "".into());
        visit(0, &names)?;
        for (row, number) in file.get_row_iter(None).map_err(failed)?.zip(1..) {
            let row = row.map_err(failed)?;
            let place = Place { row: Some(("row", number)), column: None };
            let cells = row.get_column_iter().map(|(_, field)| spelled(field));
            let mut cells =
                cells.collect::<Result<Vec<_>, _>>().map_err(|it| it.at(name, place))?;
            with_index_first(&mut cells, levels);
            visit(number, &cells)?;
        }
        Ok(())
    })
}

/// Joins the last so many cells into a first one, as an index stands in CSV.
fn with_index_first(cells: &mut Vec<Cow<'_, str>>, levels: usize) {
    if levels > 0 {
        let index = cells.split_off(cells.len() - levels).join(" ");
        cells.insert(0, index.into());
    }
}

/// The columns' names, unless a column is nested or the sizes that the file claims are too large.
fn checked_names(file: &impl FileReader, size: u64) -> Result<Vec<Cow<'static, str>>, Cause> {
    let (metadata, mut unpacked) = (file.metadata(), 0u64);
    let fields = metadata.file_metadata().schema().get_fields();
    for group in metadata.row_groups() {
        let bytes = group.columns().iter().map(|column| column.uncompressed_size().unsigned_abs());
        let bytes = bytes.fold(0, u64::saturating_add);
        let cells = group.num_rows().unsigned_abs().saturating_mul(fields.len().max(1) as u64);
        unpacked = unpacked.saturating_add(bytes.max(cells));
        require_unpackable(size, unpacked)?;
        memory::require(bytes as usize, "a group of rows")?;
    }
    let name = |field: &parquet::schema::types::TypePtr| {
        let about = field.get_basic_info();
        if field.is_group()
            || (about.has_repetition() && about.repetition() == Repetition::REPEATED)
        {
            return Err(Cause::Malformed(format!(
                "the column {} holds lists or records\n  leave it out, or give each of its values a column",
                quoted(field.name())
            )));
        }
        Ok(field.name().to_owned().into())
    };
    fields.iter().map(name).collect()
}

fn spelled(field: &Field) -> Result<Cow<'_, str>, Cause> {
    let digits = &mut ryu::Buffer::new();
    Ok(match field {
        Field::Null => "".into(),
        Field::Str(text) => text.trim().into(),
        Field::Bytes(bytes) => (std::str::from_utf8(bytes.data()).map(Cow::from))
            .map_err(|_| Cause::Malformed("a cell holds bytes that are not text".to_owned()))?,
        Field::Float16(number) => spell(number.to_f32(), digits).to_owned().into(),
        Field::Float(number) => spell(*number, digits).to_owned().into(),
        Field::Double(number) => spell(*number, digits).to_owned().into(),
        other => other.to_string().into(),
    })
}
