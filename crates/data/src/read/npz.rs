//! NumPy's `.npz`: a SciPy sparse matrix, or arrays of which one is read.

use std::io::{BufReader, Read};

use super::archive::Archive;
use super::sparse::Entries;
use super::{BUFFER, Options, npy};
use crate::{Cause, Error, Table, listed, quoted};

pub(super) fn read(
    mut archive: Archive<'_>,
    name: &str,
    options: &Options,
) -> Result<Table, Error> {
    let arrays: Option<Vec<_>> = archive.names().map(|it| it.strip_suffix(".npy")).collect();
    let arrays = arrays.ok_or(
        Cause::UnknownFormat("a zip archive, but neither .npz nor .xlsx; unpack it").of(name),
    )?;
    let array = match (&options.array, &arrays[..]) {
        _ if ["format", "shape", "data"].iter().all(|it| arrays.contains(it)) => {
            return archive.sparse(name).map_err(|cause| cause.of(name));
        }
        (Some(wanted), _) if arrays.contains(&&**wanted) => wanted,
        (None, [only]) => *only,
        (wanted, _) => {
            let fault =
                wanted.as_ref().map_or("it is not clear which array to read".to_owned(), |it| {
                    format!("there is no array {}", quoted(it))
                });
            let advice = format!("pass --array with one of {}", listed(arrays));
            return Err(Cause::Malformed(format!("{fault}\n  {advice}")).of(name));
        }
    };
    let member = format!("{array}.npy");
    let content = archive.member(&member).map_err(|cause| cause.of(name))?;
    npy::read(&mut BufReader::with_capacity(BUFFER, content), name)
}

impl Archive<'_> {
    fn numbers(&mut self, array: &str) -> Result<Vec<f64>, Cause> {
        npy::numbers(&mut self.member(&format!("{array}.npy"))?)
    }

    fn places(&mut self, array: &str) -> Result<Vec<usize>, Cause> {
        let place =
            |number: f64| (number >= 0.0 && number.fract() == 0.0).then_some(number as usize);
        let places: Option<_> = self.numbers(array)?.into_iter().map(place).collect();
        places.ok_or_else(|| {
            Cause::Malformed(format!("the matrix's {array} has a number that is no index"))
        })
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
