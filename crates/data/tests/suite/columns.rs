//! The kind of each column of a table, and the way from its cells to units and back.

use harmonium_data::schema::{ColumnKind, DataKind, Hints, Pick};
use harmonium_data::{Schema, Table};
use harmonium_kernels::{Batch, Matrix, Stream};
use proptest::prelude::*;

use crate::arrays::idx;
use crate::{assert_says, config, csv, schema, table};

fn normal(row: usize) -> f64 {
    Stream::new(1).normal(row).into()
}

/// A table of this column beside one of words.
fn with_column(name: &str, rows: usize, cell: impl Fn(usize) -> String) -> Table {
    let lines = (0..rows).map(|row| format!("{},{}\n", cell(row), ["u", "v", "w"][row % 3]));
    table(format!("{name},word\n") + &lines.collect::<String>())
}

fn refusal(table: &Table, hints: &Hints) -> String {
    Schema::infer(table, hints).unwrap_err().to_string()
}

fn given(column: &str, kind: ColumnKind) -> Hints {
    Hints { columns: vec![(column.to_owned(), kind)], ..Hints::default() }
}

#[test]
fn each_column_gets_the_kind_that_suits_it() {
    type Cells = fn(usize) -> String;
    let cases: [(&str, Cells, &str); 23] = [
        ("x", |row| ["none", "1", "2"][row % 3].to_owned(), "Categorical"),
        ("x", |row| ["EU", "AS", "NA"][row % 3].to_owned(), "Categorical"),
        ("x", |row| format!("{:05}", row % 30 * 700), "Categorical"),
        ("x", |row| format!("\"Jan {}, 2020\"", 1 + row % 20), "dates"),
        ("x", |row| format!("14:{}", 10 + row % 40), "dates"),
        ("x", |row| (20_200_101 + row % 28).to_string(), "dates"),
        ("x", |row| format!("{:.2}", 3000.0 + 500.0 * normal(row)), "Real"),
        ("x", |row| format!("{:.0}", 40.0 + 10.0 * normal(row)), "Real"),
        ("x", |row| format!("{:.3}", normal(row).exp()), "Binned"),
        ("x", |row| (if row % 10 == 0 { 100 + row } else { 0 }).to_string(), "Binned"),
        ("x", |row| (1 + row % 5).to_string(), "Categorical"),
        ("x", |row| ["0", "1", "2", "3+"][row % 4].to_owned(), "Categorical"),
        ("x", |row| ["None", "Some", "Many"][row % 3].to_owned(), "Categorical"),
        ("x", |row| ["yes", "No", "NA"][row % 3].to_owned(), "Binary"),
        ("x", |row| ["1", "2.0", "2"][row % 3].to_owned(), "Binary"),
        ("x", |row| (1000 + row).to_string(), "ids"),
        ("user_id", |row| (row / 2 * 37).to_string(), "ids"),
        ("x", |row| format!("N{}A", row * 7), "ids"),
        ("x", |row| format!("seen by {} at noon", row * 7), "free text"),
        ("x", |row| format!("2007-11-{}", 10 + row % 9), "dates"),
        ("x", |row| format!("11/{}/07 10:30", 1 + row % 20), "dates"),
        ("x", |row| ["Anvers", ""][row % 2].to_owned(), "constant"),
        ("x", |_| "NA".to_owned(), "empty"),
    ];
    for (name, cell, expected) in cases {
        let (schema, notices) =
            Schema::infer(&with_column(name, 300, cell), &Hints::default()).unwrap();
        let code = &schema.fields()[0].code;
        assert_eq!(
            code.reason().map_or(format!("{:?}", code.kind()), str::to_owned),
            expected,
            "{}",
            cell(1)
        );
        assert_eq!(notices.iter().any(|it| it.contains("left out")), code.reason().is_some());
    }
}

#[test]
fn the_kind_of_data_follows_from_all_its_values() {
    let images = |pixel: fn(usize) -> u8| {
        table(idx(0x08, &[40, 2, 2], &Vec::from_iter((0..160).map(pixel))))
    };
    assert_eq!(schema(&images(|at| if at % 3 == 0 { 250 } else { 0 })).kind, DataKind::Binary);
    assert_eq!(schema(&images(|at| 100 + (at % 23) as u8)).kind, DataKind::Real);
    assert_eq!(schema(&table("0,1\nNA,true\n")).kind, DataKind::Binary);
    assert_eq!(schema(&table("a,b\nyes,no\nno,yes\n")).kind, DataKind::Table);
    let shares = (0..100).map(|row| format!("0.{row:02},0.{}\n", row * 37 % 100));
    assert_eq!(schema(&table(shares.collect::<String>())).kind, DataKind::Table);
    assert_eq!(schema(&table("100,100\n200,200\n")).kind, DataKind::Table);
    assert_eq!(schema(&table("3.5,7\n")).modelled().len(), 2);
}

#[test]
fn one_bad_cell_retypes_nothing_in_silence() {
    let slip = |bad: &'static str, usual: fn(usize) -> String| {
        with_column("age", 50, move |row| if row == 7 { bad.to_owned() } else { usual(row) })
    };
    for (bad, cause) in [
        ("4O", "\"4O\" is not a number"),
        ("no", "\"no\" is not a number"),
        ("1e99", "the value is infinite"),
        ("\x1b[2J", "\"\\u{1b}[2J\" is not"),
    ] {
        let message = refusal(&slip(bad, |row| (20 + row % 30).to_string()), &Hints::default());
        assert_says(&message, &format!("f, line 9, column \"age\": {cause}"));
    }
    assert_says(
        &refusal(&slip("x", |row| (row % 2).to_string()), &Hints::default()),
        "--column age=categorical",
    );
    assert_says(
        &refusal(&table("0,1\n".repeat(20) + "1,7\n"), &Hints::default()),
        "f, line 21, column 2: 7 is outside 0 to 1",
    );
    assert_says(
        &refusal(&slip("$1", |row| format!("${row}.50")), &Hints::default()),
        "\"$0.50\" is not a number",
    );
    let words = slip("mael", |row| ["male", "female"][row % 2].to_owned());
    assert_says(
        &Schema::infer(&words, &Hints::default()).unwrap().1[0],
        "line 9, column \"age\": \"mael\" occurs only here",
    );
    assert_says(
        &refusal(&words, &given("age", ColumnKind::Binary)),
        "line 9, column \"age\": \"mael\" is not one of the two",
    );
    assert_says(
        &refusal(&words, &given("1", ColumnKind::Real)),
        "line 2, column \"age\": \"male\" is not a number",
    );
    assert_says(
        &refusal(&words, &given("agee", ColumnKind::Real)),
        "the columns are \"age\", \"word\"",
    );
}

#[test]
fn a_later_table_is_matched_by_name_and_unseen_categories_are_gaps() {
    let schema = schema(&table("id,x,w,k\n1,1.5,a,c\n2,2.5,b,c\n3,2,a,c\n4,2,b,c\n5,2,a,c\n"));
    let later = table("W,note,x,k\nb,hi,2.0,\nz,=1,,c\n,,2,c\n");
    let encoded = schema.encode(&later, None).unwrap();
    assert_eq!(
        encoded.warnings,
        ["f, line 3, column \"W\": the model has no category \"z\", so 1 cell counts as missing"]
    );
    assert_eq!(encoded.data.rows_with_gaps(), [1, 2]);
    let fills = [(1, &[100.0, 1.0][..]), (2, &[-1.0, 0.0])];
    assert_eq!(
        csv(&schema.fill(&later, &encoded, fills.into_iter(), Pick::Best)),
        "W,note,x,k\nb,hi,2.0,c\nz,'=1,2.5,c\na,,2,c\n"
    );
    assert_says(
        &schema.encode(&table("x,w\nabc,a\n1,b\n"), None).unwrap_err().to_string(),
        "line 2, column \"x\": \"abc\" is not a number",
    );
    assert!(
        schema.encode(&table("x\n1\n"), None).is_err()
            && schema.encode(&table("x\n1\n"), Some(2)).is_ok()
    );
}

#[test]
fn an_empty_last_column_is_filled_with_its_own_labels() {
    let training = table("5,7,\n".repeat(300) + "6,8,02\n5,8,123456789\n");
    let schema = Schema::infer(&training, &given("3", ColumnKind::Categorical)).unwrap().0;
    let later = table("5,7,\n6,8,\n");
    let later = schema.align(&later);
    let fills = [(0, &[0.0, 0.0, 1.0, 0.0][..]), (1, &[0.0, 0.0, 0.0, 1.0])];
    let filled =
        schema.fill(&later, &schema.encode(&later, None).unwrap(), fills.into_iter(), Pick::Best);
    assert_eq!(csv(&filled), "x0,x1,x2\n5,7,02\n6,8,123456789\n");
}

#[test]
fn whitened_units_are_uncorrelated_and_go_back_to_their_cells() {
    let line = |row| {
        format!("{:.3},{:.3}\n", 5.0 + normal(row), 100.0 * normal(row) + 30.0 * normal(1000 + row))
    };
    let read = table((0..200).map(line).collect::<String>());
    let (schema, _) =
        Schema::infer(&read, &Hints { kind: Some(DataKind::Real), ..Hints::default() }).unwrap();
    let data = schema.encode(&read, None).unwrap().data;
    let moment = |rows: &Matrix, a: usize, b: usize| {
        (0..200).map(|at| f64::from(rows.row(at)[a]) * f64::from(rows.row(at)[b])).sum::<f64>()
            / 200.0
    };
    for (a, b) in [(0, 0), (0, 1), (1, 1)] {
        assert!((moment(&data.values.to_matrix(), a, b) - f64::from(a == b)).abs() < 1e-5);
    }
    assert_eq!(schema.decode("back", (*data.values).clone(), Pick::Best).numbers(), read.numbers());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, ..config() })]

    #[test]
    fn within_each_bin_the_density_adds_up_to_one_and_draws_stay_there(rows in 1..400usize, zeros in 0.0..0.9f32, seed: u64) {
        let stream = Stream::new(seed);
        let cell = |row| if stream.child(0).uniform(row) < zeros { 0.0 } else { (8.0 * stream.child(1).normal(row).min(2.5).exp()).round() };
        let (schema, _) = Schema::infer(&with_column("x", rows, |row| cell(row).to_string()), &given("x", ColumnKind::Binned)).unwrap();
        let (field, line) = (&schema.fields()[0], |at| format!("{},u\n", f64::from(at) * 0.25 + 0.125));
        let grid = schema.encode(&table((-4000..4000).map(line).collect::<String>()), None).unwrap().data;
        let mut totals = vec![0.0; grid.units()];
        for row in 0..grid.rows() {
            grid.values.row(row).for_each_nonzero(|unit, _| totals[unit] += 0.25 * grid.log_jacobian(row).exp());
        }
        assert!(totals[field.span()].iter().all(|total| (total - 1.0).abs() < 1e-3), "{totals:?}");

        let states = Matrix::from_fn(200, grid.units(), |row, unit| f32::from(unit == field.first_unit + row % field.span().len()));
        let drawn = schema.decode("drawn", Batch::Dense(states.clone()), Pick::Draw(stream));
        let again = schema.encode(&drawn, None).unwrap().data.values.to_matrix();
        assert!((0..200).all(|row| again.row(row)[field.span()] == states.row(row)[field.span()]));
    }
}
