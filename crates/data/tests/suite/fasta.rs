use harmonium_data::schema::{DataKind, Pick};
use harmonium_data::write;

use crate::{assert_says, refusal, schema, table};

#[test]
fn sequences_go_in_and_out_with_their_names() {
    let read = table(">>one, two\r\nAC\r\nd.\r\n\r\n>b\r\nW?-Y");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.fasta");
    write::to_path(&read, &path).unwrap();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), ">>one, two\nACD-\n>b\nW?-Y\n");
    assert_says(&write::to_path(&table("10,20"), &path).unwrap_err().to_string(), "not sequences");
    assert_eq!(table(">50K,1\n<=50K,2\n").columns(), 2);
}

#[test]
fn sites_share_a_whole_alphabet_without_its_letter_for_any() {
    for (text, letters, unknown) in [
        (">a\nACGN", "-ACGT", 1),
        (">a\nACUU", "-ACGU", 0),
        (">a\nMKXV", "-ACDEFGHIKLMNPQRSTVWY", 1),
        (">a\nABBO", "ABO", 0),
    ] {
        let (read, schema) = (table(text), schema(&table(text)));
        assert_eq!(schema.kind, DataKind::Sequences);
        assert!(schema.fields().iter().all(|field| field.code.labels().concat() == letters));
        let encoded = schema.encode(&read, None).unwrap();
        assert_eq!(encoded.warnings.len(), unknown);
        let back = schema.decode("back", (*encoded.data.values).clone(), Pick::Best);
        assert!(back.is_sequences && back.text(0, 1) == read.text(0, 1));
    }
}

#[test]
fn faults_name_the_sequences_line() {
    assert_says(
        &refusal(">a\nACD\n>b\nAC\n"),
        "f, line 3: this sequence has 2 sites, and the first has 3",
    );
    assert_says(&refusal(">a\n>b\nAC\n"), "f, line 1: the sequence has no letters");
    assert_says(&refusal(">a\nAC\n>b\nAé\n"), "f, line 3: \"é\" is not a letter");
}
