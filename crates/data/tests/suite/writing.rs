use std::fs;

use harmonium_data::{Cause, Column, Table, read, write};
use harmonium_kernels::{Batch, Matrix};
use proptest::prelude::*;

use crate::{assert_says, config, csv, table, values};

#[test]
fn names_that_a_spreadsheet_would_run_stay_text() {
    let mut named = table("-1,0.25,1,0");
    named.names = Some(["=1+1", "@a", "-2", "b"].map(String::from).to_vec());
    assert_eq!(csv(&named), "\"'=1+1\",\"'@a\",\"-2\",\"b\"\n-1,0.25,1,0\n");
    assert_eq!(table(csv(&named)).names, named.names);
    assert_eq!(csv(&table("0,1")), "x0,x1\n0,1\n");
}

#[test]
fn a_grid_has_each_pixel_in_its_place() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut images) = (folder.path().join("grid.PNG"), table("0,1\n0.2,0\n1,1\n"));
    assert_says(&write::to_path(&images, &path).unwrap_err().to_string(), "--image-shape");
    images.set_image([1, 2]).unwrap();
    write::to_path(&images, &path).unwrap();
    let mut reader =
        png::Decoder::new(std::io::Cursor::new(fs::read(path).unwrap())).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    assert_eq!((frame.width, frame.height), (2 * 58 + 2, 2 * 30 + 2));
    let shades =
        [(10, 10), (40, 10), (70, 10), (100, 10), (10, 40)].map(|(x, y)| pixels[y * 118 + x]);
    assert_eq!(shades, [0, 255, 51, 0, 255]);
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kept.csv");
    fs::write(&path, "old").unwrap();
    write::check_path(&path).unwrap();
    let outcome = write::replace(&path, |out| {
        out.write_all(&[0; 100_000])?;
        Err(Cause::NoRows)
    });
    assert!(outcome.is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn bad_destinations_are_found_beforehand() {
    let folder = tempfile::tempdir().unwrap();
    let refused = |name| write::check_path(&folder.path().join(name)).unwrap_err().to_string();
    assert_says(&refused("absent/out.csv"), "absent does not exist");
    assert_says(&refused("out.doc"), "use .csv, .npy, .png, .fasta, .svm or .txt");
    assert_says(&refused("."), "this is a folder");
}

#[cfg(unix)]
#[test]
fn links_and_permissions_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (target, link) = (folder.path().join("target.csv"), folder.path().join("link.csv"));
    fs::write(&target, "old").unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&target, &link).unwrap();
    symlink("absent.csv", folder.path().join("dangling.csv")).unwrap();
    write::to_path(&table("1"), &folder.path().join("dangling.csv")).unwrap();
    assert!(folder.path().join("absent.csv").is_file());
    write::to_path(&table("1"), &link).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&target).unwrap(), "x0\n1\n");
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o640);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn what_is_written_reads_back_exactly(
        names in proptest::collection::vec("[-=+@' \t\n\",;|#é]{0,3}[g-m][,\" é]{0,2}", 1..5),
        cells in proptest::collection::vec(prop_oneof![Just(0f32), Just(1f32), any::<f32>()], 12),
    ) {
        let (folder, columns) = (tempfile::tempdir().unwrap(), names.len());
        let mut original = Table::new("t", Batch::Dense(Matrix::new(12 / columns, columns, cells)));
        original.names = Some(names);
        for ending in ["csv", "npy"] {
            let path = folder.path().join(format!("t.{ending}"));
            write::to_path(&original, &path).unwrap();
            let back = read::from_path(&path, &Default::default()).unwrap();
            assert_eq!(values(&back), values(&original));
            assert_eq!(back.names, original.names.clone().filter(|_| ending == "csv"));
        }
    }

    #[test]
    fn any_words_read_back_exactly(
        cells in proptest::collection::vec("[-=+@' \t\n\",;|#>é]{0,3}[g-m]?[,\" é]{0,2}", 12),
        columns in 1..4usize,
    ) {
        let column = |at: usize| Column::Text(["1"; 13].into_iter().chain(cells.iter().skip(at).step_by(columns).map(|it| &**it)).collect());
        let mut original = Table::of_columns("t", (0..columns).map(column).collect()).unwrap();
        original.names = Some((0..columns).map(|at| format!("c{at}")).collect());
        let back = table(csv(&original));
        assert_eq!(csv(&back), csv(&original));
        for (row, at) in (0..back.rows()).flat_map(|row| (0..columns).map(move |at| (row, at))) {
            assert_eq!(back.column(at).spelled(row), original.column(at).spelled(row));
        }
    }
}

#[test]
fn cells_that_a_spreadsheet_would_run_stay_text_and_arrays_refuse_words() {
    let words = table("a,b\n=SUM(A1),-2.50\n-,1\n@x,3\n");
    assert_eq!(csv(&words), "a,b\n'=SUM(A1),-2.50\n-,1\n'@x,3\n");
    let path = tempfile::tempdir().unwrap();
    assert_says(
        &write::to_path(&words, &path.path().join("t.npy")).unwrap_err().to_string(),
        "line 2, column \"a\"",
    );
}
