use harmonium_data::schema::{Coding, DataKind, Hints, Pick, Scale};
use harmonium_data::{Error, Schema, Table};

use crate::arrays::idx;
use crate::{assert_says, table, values};

fn encoded(schema: &Schema, table: &Table) -> Vec<f32> {
    schema.encode(table, None).unwrap().data.values.to_matrix().into_values()
}

fn binary(table: &Table, range: Option<(f32, f32)>) -> Result<Schema, Error> {
    Ok(Schema::infer(table, &Hints { kind: Some(DataKind::Binary), range, ..Hints::default() })?.0)
}

fn scale(schema: &Schema) -> Scale {
    let Coding::Uniform { scale, .. } = schema.coding else { panic!("the columns differ") };
    scale
}

fn grey() -> Table {
    table(idx(0x08, &[1, 1, 3], &[0, 51, 255]))
}

#[test]
fn grey_bytes_and_probabilities_suit_either_kind_of_model() {
    let scaled = table("0,0.2,1");
    for (training, coding) in [(grey(), Scale::Grey), (scaled.clone(), Scale::Unit)] {
        let schema = binary(&training, None).unwrap();
        assert_eq!(scale(&schema), coding);
        assert_eq!(encoded(&schema, &grey()), [0.0, 0.2, 1.0]);
        assert_eq!(encoded(&schema, &scaled), [0.0, 0.2, 1.0]);
        assert_says(
            &schema.encode(&grey(), None).unwrap().notices[0],
            "from 0 to 255 are read as 0 to 1",
        );
    }
}

#[test]
fn one_slip_does_not_rescale_a_table_for_a_grey_model() {
    let schema = binary(&grey(), None).unwrap();
    assert_eq!(encoded(&schema, &table("0,51,255")), [0.0, 0.2, 1.0]);
    for text in ["0.5,1,1.0000001", "1,1,11"] {
        assert_says(
            &schema.encode(&table(text), None).unwrap_err().to_string(),
            "is outside 0 to 1",
        );
    }
}

#[test]
fn bytes_of_0_and_1_are_not_grey() {
    let schema = |body: &[u8]| binary(&table(idx(0x08, &[1, 2, 2], body)), None);
    assert_eq!(scale(&schema(&[0, 1, 1, 0]).unwrap()), Scale::Unit);
    assert_says(
        &schema(&[1, 1, 7, 0]).unwrap_err().to_string(),
        "f, row 1, column 3: 7 is outside",
    );
}

#[test]
fn spins_and_given_ranges_go_both_ways() {
    for (text, range, units) in
        [("-1,1,1", None, [0.0, 1.0, 1.0]), ("1,2,5", Some((1.0, 5.0)), [0.0, 0.25, 1.0])]
    {
        let original = table(text);
        let schema = binary(&original, range).unwrap();
        assert_eq!(encoded(&schema, &original), units);
        let there = (*schema.encode(&original, None).unwrap().data.values).clone();
        assert_eq!(values(&schema.decode("back", there, Pick::Mean)), values(&original));
    }
}

#[test]
fn values_out_of_range_are_refused_with_the_option_that_settles_it() {
    let message = binary(&table("a,b\n0,1\n\n1,16\n"), None).unwrap_err().to_string();
    assert_says(&message, "f, line 4, column \"b\": 16 is outside 0 to 1");
    assert_says(&message, "--range 0,16");
    assert_says(&binary(&table("-1,0,1"), None).unwrap_err().to_string(), "-1 is outside");
    let schema = binary(&table("2,5"), Some((2.0, 5.0))).unwrap();
    assert_says(
        &schema.encode(&table("0,1"), None).unwrap_err().to_string(),
        "0 is outside 2 to 5",
    );
}

#[test]
fn later_tables_are_matched_by_name_and_shape() {
    let schema = binary(&table("a,b,c\n0,0,0"), None).unwrap();
    assert_eq!(encoded(&schema, &table("c,a,b\n0.3,0.1,0.2")), [0.1, 0.2, 0.3]);
    assert_eq!(encoded(&schema, &table("0.3,0.1,0.2")), [0.3, 0.1, 0.2]);
    assert_eq!(encoded(&schema, &table("id,C,a,b\nx,0.3,0.1,0.2")), [0.1, 0.2, 0.3]);
    let refused = |schema: &Schema, table| schema.encode(&table, None).unwrap_err().to_string();
    assert_says(&refused(&schema, table("a,b,d\n0,0,0")), "there is no column \"c\"");
    assert_says(&refused(&schema, table("0,1")), "the rows have 2 columns, and the model has 3");
    let upright = table(idx(0x08, &[1, 3, 1], &[0, 51, 255]));
    assert_says(
        &refused(&binary(&grey(), None).unwrap(), upright),
        "3 × 1, and the model's are 1 × 3",
    );
}
