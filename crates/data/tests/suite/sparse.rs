//! Counts and ratings, in each of their formats.

use std::io::{Cursor, Write};

use harmonium_data::{Ratings, read};

use crate::arrays::npy;
use crate::{assert_says, refusal, table, values};

const MATRIX: [f32; 6] = [2.0, 0.0, 1.0, 0.0, 5.0, 0.0];

pub fn npz(format: &str, arrays: &[(&str, &[i32])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let numbers = arrays.iter().map(|(name, values)| {
        let bytes = Vec::from_iter(values.iter().flat_map(|it| it.to_le_bytes()));
        (*name, npy("<i4", false, &format!("({},)", values.len()), &bytes))
    });
    for (name, bytes) in numbers.chain([("format", npy("|S3", false, "()", format.as_bytes()))]) {
        zip.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn every_sparse_format_gives_the_same_matrix() {
    let shape = ("shape", &[2, 3][..]);
    for bytes in [
        b"1 1:2 3:1\n-1 2:5\n".to_vec(),
        b"sport 1:2 3:1\nfood 2:5\n".to_vec(),
        b"# from 0\r\n7 qid:1 2:1 0:2 # a note\r\n\r\n3,4 1:5".to_vec(),
        b"%%MatrixMarket matrix coordinate integer general\n%\n2 3 4\n2 2 2\n1 1 2\n1 3 1\n2 2 3\n"
            .to_vec(),
        b"%%MatrixMarket matrix array real general\n2 3\n2\n0\n0\n5e0\n1\n0\n".to_vec(),
        npz("csr", &[shape, ("indptr", &[0, 2, 3]), ("indices", &[2, 0, 1]), ("data", &[1, 2, 5])]),
        npz(
            "csc",
            &[shape, ("indptr", &[0, 1, 2, 3]), ("indices", &[0, 1, 0]), ("data", &[2, 5, 1])],
        ),
        npz("coo", &[shape, ("row", &[1, 0, 0]), ("col", &[1, 2, 0]), ("data", &[5, 1, 2])]),
    ] {
        assert_eq!(values(&table(&bytes)), MATRIX, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_triangle_of_matrix_market_is_mirrored() {
    for (rest, expected) in [
        ("coordinate pattern symmetric\n2 2 2\n1 1\n2 1", [1.0, 1.0, 1.0, 0.0]),
        ("array integer symmetric\n2 2\n1\n2\n3", [1.0, 2.0, 2.0, 3.0]),
        ("array real skew-symmetric\n2 2\n4", [0.0, -4.0, 4.0, 0.0]),
    ] {
        assert_eq!(values(&table(format!("%%MatrixMarket matrix {rest}"))), expected);
    }
}

#[test]
fn faults_of_sparse_files_are_named() {
    let market = |rest: &str| refusal(format!("%%MatrixMarket matrix coordinate {rest}"));
    assert_says(&refusal("1 1:2\n1 2:x\n"), "f, line 2: \"2:x\" is not id:value");
    assert_says(&refusal("1 1:2\n1 99999999999:1\n"), "f, line 2");
    assert_says(&market("real general\n2 2 2\n1 1 1\n"), "promises 2 entries, and there are 1");
    assert_says(
        &market("real general\n2 2 1\n3 1 1\n"),
        "line 3: \"3 1 1\" is not an entry of 2 × 2",
    );
    assert_says(&market("complex general\n"), "not a matrix of real numbers");
    let arrays = [("shape", &[1, 2][..]), ("indptr", &[0, 2]), ("indices", &[0]), ("data", &[1])];
    assert_says(&refusal(npz("csr", &arrays)), "do not fit each other");
}

#[test]
fn words_are_split_by_the_rules_of_unicode() {
    let counts = read::from_texts(["U\u{308}ber über—DON’T, don't! 3.5", "", "猫"], "f").unwrap();
    assert_eq!(counts.names.as_deref().unwrap(), ["3.5", "don't", "über", "猫"]);
    assert_eq!(values(&counts), [1.0, 2.0, 2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
}

#[test]
fn prose_is_told_from_tables_of_counts() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, is_prose) in [
        ("10:30 the cat sat", true),
        ("the cat\n2024", true),
        ("at 10:30\nwe met\nagain", true),
        ("doc,cat,dog\nd1,1,2\nd2,3,0", false),
        ("1,2\nNA,3\n", false),
    ] {
        std::fs::write(&file, text).unwrap();
        assert_eq!(
            read::documents_from_path(file.path(), &Default::default()).unwrap().is_prose,
            is_prose,
            "{text}"
        );
    }
}

fn ratings(text: &str) -> Result<Ratings, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    read::ratings_from_path(file.path(), &Default::default()).map_err(|error| error.to_string())
}

/// The ratings that count.
fn distinct(text: &str) -> String {
    let all = ratings(text).unwrap();
    let line = |&row: &u32| {
        let [user, item] = all.pairs[row as usize].map(|it| it as usize);
        let value = all.values.get(row as usize).map_or(String::new(), |it| format!("={it}"));
        format!("{}/{}{value}", all.users.names()[user], all.items.names()[item])
    };
    Vec::from_iter(all.distinct().0.iter().map(line)).join(" ")
}

#[test]
fn ratings_are_read_however_they_are_laid_out() {
    for text in [
        "7,007,0\nann,b,4.5\n",
        "7\t007\t0\t881250949\r\nann\tb\t4.5\t881250950",
        "7::007::0::1365029107\nann::b::4.5::1\n",
        "\u{feff}userId,movieId,rating,timestamp\n7,007,0,1\n\"ann\",b,4.5,2\n",
        "Stars;Book;Reviewer;Text\n0;007;7;\"so; so\"\n4,5;b;ann;good\n",
        "business_id,user_id,stars\n007,7,0\nb,ann,4.5\n",
        ",user_id,anime_id,rate\n0,7,007,0\n1,ann,b,4.5\n",
        "user_id,recipe_id,date,rating_id,rating\n7,007,2020-01-01,8,0\nann,b,2020-01-02,9,4.5\n",
        "user_name,user_id,title,movie_id,rating\nJo,7,X,007,0\nJo,ann,X,b,4.5\n",
        "Titel\nNutzer,Film,Note,,\n7,007,0,,\nann,b,4.5,,\n",
        "user item rating\n1 7 007 0\n2 ann b 4.5\n",
        "0,1,2\n7,007,0\nann,b,4.5\n",
        "who,what,how\n7,007,0\nann,b,4.5\nann,c,\n",
    ] {
        assert_eq!(distinct(text), "7/007=0 ann/b=4.5", "{text}");
    }
    for text in [
        "1,2\n3,4\n",
        "user,item\n1,2\n3,4\n",
        "student,course\n1,2\n3,4\n",
        "1,2,1365029107\n3,4,1365029108\n",
        "1,2,2020-01-01\n3,4,2020-01-02",
    ] {
        assert_eq!(distinct(text), "1/2 3/4", "{text}");
    }
}

#[test]
fn of_a_repeated_pair_the_latest_counts() {
    assert_eq!(distinct("user_a,item_b,1\nuser_a,item_b,2\nc,d,3"), "user_a/item_b=2 c/d=3");
    assert!(ratings("a,b,1,12/31/2023\na,b,2,01/01/2020\n").unwrap().times.is_empty());
    assert_eq!(distinct("a,b,1,2021-03-04\na,b,2,2020-12-31 10:00\n"), "a/b=1");
}

#[test]
fn faults_of_ratings_name_their_place() {
    assert_says(
        &ratings("1,2,3\n1,3,4O\n").unwrap_err(),
        "line 2, column 3: \"4O\" is not a rating",
    );
    assert_says(&ratings("1,2,3\n,3,4\n").unwrap_err(), "line 2, column 1: the id is missing");
    assert_says(&ratings("who;stars\na;b;6\n").unwrap_err(), "line 1");
    assert_says(&ratings("user;item\na;b;6\n").unwrap_err(), "line 2: there are 3 cells");
    assert_says(&ratings("1,2,3\n1,3\n").unwrap_err(), "line 2");
    assert_says(&ratings("1,2,3\n1,3,1e60\n").unwrap_err(), "line 2, column 3");
}
