//! NumPy's `.npz`: a SciPy sparse matrix, or one array.

use std::io::{Cursor, Read};

use zip::ZipArchive;

use super::npy;
use super::sparse::Entries;
use crate::{Cause, Error, Table, listed, quoted};

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";

pub(super) fn read(reader: &mut dyn Read, name: &str) -> Result<Table, Error> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map_err(|error| Cause::from(error).of(name))?;
    let mut archive =
        Archive(ZipArchive::new(Cursor::new(bytes)).map_err(|it| damaged(it).of(name))?);
    let members = Vec::from_iter(
        (0..archive.0.len())
            .filter_map(|at| Some(archive.0.by_index_raw(at).ok()?.name().ok()?.into_owned())),
    );
    match &members[..] {
        _ if members.iter().any(|it| it == "format.npy") => {
            archive.sparse(name).map_err(|cause| cause.of(name))
        }
        [only] if only.ends_with(".npy") => {
            npy::read(&mut archive.member(only).map_err(|it| it.of(name))?, name)
        }
        _ if members.iter().all(|it| it.ends_with(".npy")) => Err(Cause::Malformed(format!(
            "the archive must hold one array or a sparse matrix, and it holds {}",
            listed(&members)
        ))
        .of(name)),
        _ => Err(Cause::UnknownFormat("a zip archive, such as .xlsx, but not .npz").of(name)),
    }
}

fn damaged(error: zip::result::ZipError) -> Cause {
    Cause::Malformed(format!("this is a zip archive that is cut short or damaged ({error})"))
}

struct Archive(ZipArchive<Cursor<Vec<u8>>>);

impl Archive {
    fn member(&mut self, member: &str) -> Result<impl Read, Cause> {
        self.0.by_name(member).map_err(damaged)
    }

    fn numbers(&mut self, array: &str) -> Result<Vec<f64>, Cause> {
        npy::numbers(&mut self.member(&format!("{array}.npy"))?)
    }

    fn places(&mut self, array: &str) -> Result<Vec<usize>, Cause> {
        let place = |number: f64| (number >= 0.0).then_some(number as usize);
        let places: Option<_> = self.numbers(array)?.into_iter().map(place).collect();
        places
            .ok_or_else(|| Cause::Malformed(format!("the matrix's {array} has a negative number")))
    }

    fn sparse(&mut self, name: &str) -> Result<Table, Cause> {
        let mut format = Vec::new();
        self.member("format.npy")?.take(1024).read_to_end(&mut format)?;
        // The name is the three letters after the header, in bytes or in UTF-32.
        format.retain(|&byte| byte != 0);
        let format =
            String::from_utf8_lossy(&format[format.len().saturating_sub(3)..]).into_owned();
        let inconsistent =
            || Cause::Malformed("the arrays of the sparse matrix do not fit each other".to_owned());
        let shape: [usize; 2] = self.places("shape")?.try_into().map_err(|_| inconsistent())?;
        let values = self.numbers("data")?;
        let (outer, inner) = match &*format {
            "coo" => (self.places("row")?, self.places("col")?),
            "csr" | "csc" => {
                let starts = self.places("indptr")?;
                if !starts.is_sorted()
                    || starts.first() != Some(&0)
                    || starts.last() != Some(&values.len())
                {
                    return Err(inconsistent());
                }
                let outer = starts
                    .windows(2)
                    .enumerate()
                    .flat_map(|(at, ends)| std::iter::repeat_n(at, ends[1] - ends[0]));
                (outer.collect(), self.places("indices")?)
            }
            _ => {
                return Err(Cause::Malformed(format!(
                    "the sparse format {} cannot be read\n  save it as csr, csc or coo",
                    quoted(&format)
                )));
            }
        };
        if outer.len() != values.len() || inner.len() != values.len() {
            return Err(inconsistent());
        }
        let (mut entries, (rows, columns)) =
            (Entries::default(), if format == "csc" { (inner, outer) } else { (outer, inner) });
        rows.into_iter()
            .zip(columns)
            .zip(values)
            .try_for_each(|((row, column), value)| entries.push(row, column, value))?;
        entries.into_table(name, shape, 0)
    }
}
