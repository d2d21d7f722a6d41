//! Writes a file beside its target and renames it into place, so that a failure harms nothing.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Cause, Error};

/// Finds out whether [`replace`] could write to `path`, and leaves no trace.
pub fn check_writable(path: &Path) -> Result<(), Error> {
    if is_special(path) {
        return Ok(());
    }
    stage(path).map(drop).map_err(|cause| cause.of(&path.display().to_string()))
}

/// Makes `path` hold what `fill` writes, or leaves it as it was.
pub fn replace(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> Result<(), Cause>,
) -> Result<(), Error> {
    let write_to = |file: &File| -> Result<(), Cause> {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        fill(&mut out)?;
        Ok(out.flush()?)
    };
    let attempt = || {
        if is_special(path) {
            return write_to(&File::options().write(true).open(path)?);
        }
        let (staged, target) = stage(path)?;
        write_to(staged.as_file())?;
        staged.as_file().sync_all()?;
        staged.persist(&target).map_err(|failure| Cause::Io(failure.error))?;
        // This makes the new name outlast a power cut, where the system can do so.
        let _ = File::open(folder_of(&target)).and_then(|folder| folder.sync_all());
        Ok(())
    };
    attempt().map_err(|cause| cause.of(&path.display().to_string()))
}

/// A device or a pipe is written to, never replaced.
pub(super) fn is_special(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// An empty file beside the target, and the target with symbolic links followed.
fn stage(path: &Path) -> Result<(NamedTempFile, PathBuf), Cause> {
    let target = fs::canonicalize(path).unwrap_or_else(|_| match fs::read_link(path) {
        Ok(absent) => path.with_file_name("").join(absent),
        Err(_) => path.to_owned(),
    });
    if target.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
        return Err(Cause::IsFolder);
    }
    let folder = folder_of(&target);
    if !folder.is_dir() {
        return Err(Cause::NoFolder(folder.display().to_string()));
    }
    let permissions = match fs::metadata(&target) {
        Ok(old) if old.permissions().readonly() => {
            return Err(
                io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only").into()
            );
        }
        Ok(old) => Some(old.permissions()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error.into()),
    };
    // An ordinary `create_new` gives the usual permissions, where a temporary file's are private.
    let staged = tempfile::Builder::new()
        .prefix(".harmonium-")
        .make_in(folder, |path| File::create_new(path))?;
    if let Some(permissions) = permissions {
        staged.as_file().set_permissions(permissions)?;
    }
    Ok((staged, target))
}
