//! The files of a folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Cause, Column, Error};

/// Every file in the folder and below it, but for hidden ones. Numbers in the paths count by
/// their value, so that `2.png` comes before `10.png`.
pub(super) fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        let failed = |error| Cause::Io(error).of(&folder.display().to_string());
        for entry in std::fs::read_dir(&folder).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            if entry.file_name().to_string_lossy().starts_with('.') {
                continue;
            }
            // A link to a folder is not followed, since it could lead in a circle.
            match entry.file_type().map_err(failed)?.is_dir() {
                true => folders.push(entry.path()),
                false => files.extend(Some(entry.path()).filter(|path| path.is_file())),
            }
        }
    }
    files.sort_by_cached_key(|path| (Vec::from_iter(path.iter().map(padded)), path.clone()));
    Ok(files)
}

/// The name with all its numbers brought to one length.
fn padded(name: &std::ffi::OsStr) -> Vec<u8> {
    let runs = name.as_encoded_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let zeros =
        |run: &[u8]| if run[0].is_ascii_digit() { 20usize.saturating_sub(run.len()) } else { 0 };
    runs.flat_map(|run| std::iter::repeat_n(b'0', zeros(run)).chain(run.iter().copied())).collect()
}

/// The files' paths within the folder, as labels of rows.
pub(super) fn labels(folder: &Path, files: &[PathBuf]) -> Option<Arc<Column>> {
    let paths =
        files.iter().map(|path| path.strip_prefix(folder).unwrap_or(path).to_string_lossy());
    Some(Arc::new(Column::Text(paths.collect())))
}
