//! Readers, writers and the schema, on files made by hand from each format's specification.

mod arrays;
mod columns;
mod dialects;
mod fasta;
mod schema;
mod sparse;
mod text;
mod writing;

use std::io::Write;

use harmonium_data::schema::Hints;
use harmonium_data::{Schema, Table, read, write};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

#[track_caller]
fn table(bytes: impl AsRef<[u8]>) -> Table {
    read::from_reader(bytes.as_ref(), "f", &Default::default()).unwrap()
}

#[track_caller]
fn refusal(bytes: impl AsRef<[u8]>) -> String {
    read::from_reader(bytes.as_ref(), "f", &Default::default()).unwrap_err().to_string()
}

fn values(table: &Table) -> Vec<f32> {
    table.numbers().to_matrix().into_values()
}

fn csv(table: &Table) -> String {
    let mut bytes = Vec::new();
    write::to_csv(table, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[track_caller]
fn schema(table: &Table) -> Schema {
    Schema::infer(table, &Hints::default()).unwrap().0
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_says(message: &str, part: &str) {
    assert!(message.contains(part), "{message:?} lacks {part:?}");
}

fn samples() -> Vec<Vec<u8>> {
    let plain = [
        b"\"a,1\",b,c\r\n0,0.5,1\r\n1,1,0\r\n".to_vec(),
        b"n,w,x\n1.5,a b,NA\n2,\"c\"\"\",7\n,d,8\n".to_vec(),
        b">s\nAC\nD\n>t\nA-d\n".to_vec(),
        b"1 1:2 3:1\n-1 2:5\n".to_vec(),
        b"%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 2\n3 3 1\n".to_vec(),
        sparse::npz(
            "csr",
            &[("shape", &[2, 3]), ("indptr", &[0, 1, 2]), ("indices", &[2, 0]), ("data", &[1, 2])],
        ),
        arrays::idx(0x08, &[2, 1, 3], &[0, 128, 255, 1, 2, 3]),
        arrays::npy("|u1", true, "(2, 3)", &[0, 1, 1, 0, 1, 0]),
    ];
    plain.iter().flat_map(|bytes| [bytes.clone(), gzip(bytes)]).collect()
}

#[test]
fn gzip_changes_nothing() {
    for pair in samples().chunks(2) {
        assert_eq!(csv(&table(&pair[0])), csv(&table(&pair[1])));
    }
    assert_eq!(values(&table([gzip(b"0,1\n"), gzip(b"1,0\n")].concat())), [0.0, 1.0, 1.0, 0.0]);
}

#[test]
fn a_binary_file_cut_anywhere_is_refused() {
    for bytes in &samples()[9..] {
        for len in 0..bytes.len() {
            let message = refusal(&bytes[..len]);
            assert!(len < 6 || message.contains("cut short"), "{len}: {message}");
        }
    }
}

#[test]
fn other_formats_are_named() {
    assert_says(&refusal(b"PK\x03\x04abcd"), "a zip archive");
    assert_says(&refusal(b"\x89PNG\r\n\x1a\n"), "the PNG image is cut short");
    assert_says(&refusal(b"\x07\x00\x01\x02"), "neither text nor");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, ..config() })]

    #[test]
    fn damaged_files_never_panic(
        mut bytes in proptest::sample::select(samples()),
        changes in proptest::collection::vec((any::<usize>(), prop_oneof![any::<u8>(), 32..64u8]), 1..5),
    ) {
        for (at, byte) in changes {
            let at = at % bytes.len();
            bytes[at] = byte;
        }
        match read::from_reader(&*bytes, "f", &Default::default()) {
            Ok(table) => {
                assert!(table.rows() > 0 && values(&table).iter().all(|v| !v.is_infinite()));
                if let Ok((schema, _)) = Schema::infer(&table, &Hints::default()) {
                    let data = schema.encode(&table, None).unwrap().data;
                    assert!(schema.check(data.units()).is_ok());
                    assert!(data.values.stored_values().iter().all(|v| v.is_finite()));
                }
            }
            Err(error) => assert!(error.to_string().starts_with('f')),
        }
    }
}
