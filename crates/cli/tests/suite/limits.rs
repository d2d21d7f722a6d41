use std::io::Write;

use crate::Folder;

const CAP: &str = "ulimit -v 2000000";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_refused(folder: &Folder, setup: &str, line: &str, part: &str) {
    let outcome = folder.run_after(setup, line);
    assert!(outcome.stderr.contains(part), "{line}: {}", outcome.stderr);
    assert!(matches!(outcome.status, 1 | 2), "{line}: {}", outcome.status);
}

#[test]
fn a_file_past_a_limit_is_refused_within_two_gigabytes() {
    let folder = Folder::new();
    let mebibytes = |piece: &str, count: usize| {
        gzip(piece.repeat((1 << 20) / piece.len()).as_bytes()).repeat(count)
    };
    let header = "{'descr': '<f8', 'fortran_order': True, 'shape': (9000000000, 1000), }\n";
    let ids = String::from_iter((0..70_000).map(|at| format!("w{at},1\n")));
    for (content, options, part) in [
        (mebibytes("0,", 9), "", "more than 4194304 columns"),
        (mebibytes("a", 80), "", "line 1: the line is longer than 67108864 bytes"),
        (mebibytes(&format!("# {}\n", "a".repeat(1000)), 9000), "", "it unpacks to over 512 MiB"),
        (b"1 1:1 4000000000:1\n".to_vec(), "", "line 1: the index 4000000000 would make more than"),
        (b"1 1:1 4000000:1\n0 2:1\n".to_vec(), "--hidden 60", "of memory"),
        ("1 4000000:1\n0 1:2\n".repeat(200).into_bytes(), "--kind table", "of memory"),
        (
            b"%%MatrixMarket matrix coordinate real general\n9000000000 9 1\n1 1 1\n".to_vec(),
            "",
            "far more than the entries",
        ),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\x7f".to_vec(), "", "claims to be 2147483647 bytes"),
        (
            [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat(),
            "",
            "cut short",
        ),
        (b"\0\0\x08\x02\xff\xff\xff\xff\0\0\xff\xff".to_vec(), "", "cut short"),
        (
            format!("id,x\n{ids}").into_bytes(),
            "--column id=categorical",
            "column \"id\": there are more than 65536 categories",
        ),
    ] {
        folder.write("data", content);
        assert_refused(&folder, CAP, &format!("train data -o new {options}"), part);
    }
}

#[test]
fn options_that_imply_too_much_memory_are_refused_before_it_is_taken() {
    let folder = Folder::new();
    let digits = "train digits.csv.gz -o new --range 0,16";
    folder.succeed("train rows.csv -o wide --hidden 4000 --updates 1 --valid 0");
    folder.write("long.csv", "0,1,0,1\n".repeat(200_000));
    for (line, part) in [
        (&*format!("{digits} --hidden 2000000"), "training 64 × 2000000 weights"),
        (&format!("{digits} --hidden 64 --chains 2000000"), "with 2000000 chains would take about"),
        (&format!("{digits} --hidden 10,15000,15000"), "training 15000 × 15000 weights"),
        (&format!("{digits} --hidden 9000000000"), "hidden units must be from 1"),
        ("sample wide -n 200000", "200000 rows of 4000 values would take about 6.4 GB"),
        ("transform wide long.csv", "200000 rows of 4000 values"),
        ("evaluate wide rows.csv --ais-chains 60000", "annealing 60000 chains"),
        ("impute model rows.csv --draws 500000", "of memory"),
    ] {
        assert_refused(&folder, CAP, line, part);
    }
}

#[test]
fn endless_input_ends_in_an_error() {
    let folder = Folder::new();
    assert_refused(&folder, CAP, "info /dev/zero", "this is not a model file");
    let endless = "ulimit -v 200000; yes 'word,1.5' | \"$@\"; exit";
    assert_refused(&folder, endless, "train - -o new", "the data is too large for the");
}

#[test]
fn a_model_that_claims_a_huge_header_or_is_huge_is_not_read() {
    let folder = Folder::new();
    folder.write("claim", [&(1u64 << 40).to_le_bytes()[..], b"{}"].concat());
    assert_refused(&folder, CAP, "info claim", "cut short or damaged");
    let file = std::fs::File::options().write(true).open(folder.0.path().join("model")).unwrap();
    for (size, part) in [(1 << 30, "the model would take about"), (1 << 37, "may have 64 GiB")] {
        file.set_len(size).unwrap();
        assert_refused(&folder, CAP, "info model", part);
    }
}
