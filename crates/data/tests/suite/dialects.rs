use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use harmonium_data::read::{self, Decimal, Options};
use harmonium_data::{Cell, Column, Table};
use proptest::prelude::*;

use crate::{assert_says, config, csv, refusal, schema, table, values};

#[track_caller]
fn with(options: Options, bytes: impl AsRef<[u8]>) -> String {
    csv(&read::from_reader(bytes.as_ref(), "f", &options).unwrap())
}

#[test]
fn a_few_letters_are_enough_to_tell_the_encoding() {
    for (encoding, text) in [
        (WINDOWS_1252, "Größe,Preis\n1,2\n"),
        (WINDOWS_1252, "café,température\n1,2\n"),
        (WINDOWS_1252, "city,x\nSão_Paulo,2\nMálaga,3\nÅrhus,4\n"),
        (WINDOWS_1252, "a,b\n€,2\n"),
        (WINDOWS_1252, "name,x\nnaïve,1\nNiño,2\nit’s,3\n"),
        (GBK, "性别,年龄\n男,1\n女,2\n"),
        (GBK, "a,b\n男,1\n女,2\n"),
        (GBK, "体重kg,b\n1,2\n"),
        (GBK, "城市,人口\n北京,1\n上海,2\n广州,3\n深圳,4\n"),
        (WINDOWS_1251, "город,население\nМосква,1\nНовосибирск,2\nЕкатеринбург,3\n"),
        (SHIFT_JIS, "名前,年齢\nさくら,1\nひろし,2\nたなか,3\nすずき,4\n"),
    ] {
        let read = table(encoding.encode(text).0);
        assert_eq!(csv(&read), text);
        assert_says(read.notices.last().unwrap(), encoding.name());
    }
}

#[test]
fn the_first_accent_may_come_late_and_a_character_may_span_two_chunks() {
    let text = format!("a,b\n{}{}", "x,1\n".repeat(300_000), "北京,2\n".repeat(200_000));
    for bytes in [text.as_bytes(), &GBK.encode(&text).0] {
        assert!(csv(&table(bytes)) == text);
    }
}

#[test]
fn utf16_needs_no_mark() {
    let text = "ä,b\n0,1\n";
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(csv(&table(Vec::from_iter(text.encode_utf16().flat_map(order)))), text);
    }
}

#[test]
fn a_damaged_byte_does_not_turn_utf8_into_another_encoding() {
    let bytes = ["a,b\né,1\nü,2\nß,3\n".as_bytes(), b"\xe9,4\n"].concat();
    assert_says(&refusal(&bytes), "f, line 5: there are bytes here that make no character");
    let latin = Options { encoding: read::encoding_named("latin_1"), ..Options::default() };
    assert!(with(latin, &bytes).ends_with("\né,4\n"));
}

#[test]
fn numbers_are_read_in_either_convention() {
    for text in [
        "a;b\n1.234,5;1.200\n-0,25;950\n",
        "a;b\n1 234,5;1\u{a0}200\n−0,25;950\n",
        "a;b\n1'234.5;1'200\n-0.25;950\n",
        "a,b\n\"1,234.5\",\"1,200\"\n-0.25,950\n",
        "a,b\n1234.5,\"1,200\"\n-0.25,950\n",
        "a,b\n\"1234,5\",1200\n\"-0,25\",950\n",
        "a\tb\n1234,5\t1.200\n-0,25\t950\n",
        "a|b\n1,234.5|1,200\n-0.25|950\n",
        "a b\n1234,5 1200\n-0,25 950\n",
        "sep=;\na;b\n1234,5;1200\n-0,25;950\n",
    ] {
        assert_eq!(csv(&table(text)), "a,b\n1234.5,1200\n-0.25,950\n", "{text:?}");
    }
    assert_eq!(values(&table("height\n1,5\n2,25\n3\n")), [1.5, 2.25, 3.0]);
    assert_eq!(values(&table("a,b\n\"12,34,567\",1\n")), [1_234_567.0, 1.0]);
    assert_eq!(values(&table("1,5\n2,5\n")), [1.0, 5.0, 2.0, 5.0]);
    let wide = format!("{}1\n", "0,1;".repeat(300));
    assert_eq!(csv(&table(&wide)), csv(&table(wide.replace(',', "."))));
}

#[test]
fn what_only_looks_like_a_number_stays_as_it_is() {
    let text =
        "picks,host,day\n\"1,2\",192.168.100.200,01.02.2020\n\"1,2,3\",10.0.0.1,02.02.2020\n";
    assert_eq!(csv(&table(text)), text);
}

#[test]
fn a_number_that_could_be_either_names_the_option() {
    for text in ["a;b\n1,250;7\n3,125;8\n", "a;b\n1.250;7\n3.125;8\n", "a\tb\n1,250\t7\n"] {
        let message = refusal(text);
        assert_says(&message, "f, line 2, column \"a\": \"1");
        assert_says(&message, "pass --decimal . or --decimal ,");
    }
    let mark = |mark| Options { decimal: Some(mark), ..Options::default() };
    assert_eq!(with(mark(Decimal::Point), "a;b\n1,250;1.250\n"), "a,b\n1250,1.250\n");
    assert_eq!(with(mark(Decimal::Comma), "a;b\n1,250;1.250\n"), "a,b\n1.250,1250\n");
    assert_says(&table("a,b\n\"1,250\",7\n").notices[0], "\"1,250\" is read as 1250");
}

#[test]
fn titles_of_any_shape_are_left_out_with_a_notice() {
    for delimiter in [",", ";", "\t", " "] {
        for top in [
            "Survey\n",
            "Survey,,\n,,\n",
            "Survey of 2020 by us\nSource,us\n\n",
            "#made,by,a,tool\n// x\n",
        ] {
            let read = table(format!("{top}a,b,c\n1,x,3\n4,y,6\n").replace(',', delimiter));
            assert_eq!(csv(&read), "a,b,c\n1,x,3\n4,y,6\n", "{top:?} {delimiter:?}");
            assert_says(&read.notices[0], "left out as a title");
        }
    }
    assert_eq!(csv(&table("Survey,,\n1,2,3\n4,5,6\n")), "x0,x1,x2\n1,2,3\n4,5,6\n");
    assert_eq!(table("Adelie,,\nGentoo,40,5\nAdelie,38,4\n").rows(), 3);
    assert_eq!(table("a,\n1,2\n3,4\n").names.unwrap(), ["a", ""]);
}

#[test]
fn row_labels_are_found_as_r_and_pandas_write_them() {
    for text in ["\"a\" \"b\"\n\"1\" 5 x\n\"2\" 6 y\n", "Unnamed: 0,a,b\n1,5,x\n2,6,y\n"] {
        assert_eq!(csv(&table(text)), ",a,b\n1,5,x\n2,6,y\n");
    }
    assert_eq!(table("label\nAnkle boot\nCoat\nT-shirt or top\n").columns(), 1);
}

#[test]
fn options_overrule_the_content() {
    let none = Options::default;
    assert_eq!(with(Options { header: Some(true), ..none() }, "7,8\n1,2\n"), "7,8\n1,2\n");
    assert_eq!(with(Options { header: Some(false), ..none() }, "a,b\nc,d\n"), "x0,x1\na,b\nc,d\n");
    assert_eq!(
        with(Options { skip_lines: Some(2), ..none() }, "x,\"y\n1,2\na,b\n3,4\n"),
        "a,b\n3,4\n"
    );
    assert_eq!(
        with(Options { delimiter: Some(b':'), ..none() }, "a:b\n1:\"x:y\"\n"),
        "a,b\n1,x:y\n"
    );
    assert_eq!(
        with(Options { missing: vec!["9".to_owned()], ..none() }, "a,b\n9,1\n"),
        "a,b\n,1\n"
    );
}

#[test]
fn a_word_that_is_a_gap_among_the_numbers_is_one_among_the_categories() {
    let labels = |gap: &str| {
        let rows = (0..30).map(|at| format!("{at}.5,{}\n", ["cat", "dog", "None"][at % 3]));
        let schema = schema(&table(format!("x,pet\n{gap},cat\n{}", String::from_iter(rows))));
        schema.fields()[1].code.labels().to_vec()
    };
    assert_eq!(labels("None"), ["cat", "dog"]);
    assert_eq!(labels(""), ["None", "cat", "dog"]);
}

#[test]
fn true_and_false_may_be_spelled_in_several_ways_at_once() {
    let model = schema(&table("on,kind\nY,n\nn,y\nyes,f\nN,n\ny,y\nY,f\nN,f\n"));
    assert_eq!(model.fields()[0].code.labels(), ["N", "Y"]);
    assert_eq!(model.fields()[1].code.labels().len(), 3);
    let later = model.encode(&table("on,kind\nTRUE,n\noff,n\n1,n\n"), None).unwrap();
    let first = later.data.values.iter().map(|row| row.dot(&[1.0, 0.0, 0.0, 0.0]));
    assert_eq!((Vec::from_iter(first), later.warnings.len()), (vec![1.0, 0.0, 1.0], 0));
}

#[test]
fn a_category_that_is_nearly_another_gets_a_notice() {
    for twin in ["café.", "CAFÉ", "cafe\u{301}"] {
        let rows = table(format!("drink,x\n{twin},1\n{}", "café,1\ntea,0\nmilk,1\n".repeat(9)));
        let notices = harmonium_data::Schema::infer(&rows, &Default::default()).unwrap().1;
        assert_says(&notices[0], "f, line 2, column \"drink\": ");
        assert_says(&notices[0], "is a category of its own, though much like \"café\"");
    }
}

#[test]
fn files_that_could_be_misread_are_not() {
    for (text, expected) in [
        ("# of kids,age\n1,30\n2,40\n", "\"# of kids\",\"age\"\n1,30\n2,40\n"),
        ("# by, us\nkids,age\n1,30\n", "kids,age\n1,30\n"),
        ("x,n\n1,the \"big\n3,12\"\n", "x,n\n1,\"the \"\"big\"\n3,\"12\"\"\"\n"),
        ("0.5,1,x|y\n1.5,2,x|y\n", "x0,x1,x2\n0.5,1,\"x|y\"\n1.5,2,\"x|y\"\n"),
        ("3\t10:30\n1\t09:15\n2\t10:30\n", "x0,x1\n3,10:30\n1,09:15\n2,10:30\n"),
        ("w\th\n1250\t\n2300\t\n", "w,h\n1250,\n2300,\n"),
        ("a,b\n\" 2,309 \",1\n", "a,b\n2309,1\n"),
        (",0\n0,3\n1,5\n", ",x0\n0,3\n1,5\n"),
        ("a b\n7 5 x\n2 6 y\n", ",a,b\n7,5,x\n2,6,y\n"),
    ] {
        assert_eq!(csv(&table(text)), expected);
    }
    assert_eq!(table(format!("0,1,2\n{}", "1,5,2\n3,1,4\n".repeat(5))).rows(), 10);
    let sentinel = Options { missing: vec!["-999".to_owned()], ..Options::default() };
    assert_eq!(with(sentinel, "a,b\n-999.0,1\n"), "a,b\n,1\n");
    assert_says(&table("picks,b\n\"1,2\",7\n").notices[0], "decimal marks in \"picks\"");
    assert_says(&refusal("picks,b\n\"1,2\",1.249\n"), "pass --decimal");
}

#[test]
fn a_later_file_does_not_lose_its_first_row_as_a_header() {
    let model = schema(&table("red,box\nblue,ball\n".repeat(9)));
    let message = model.encode(&table("red,box\nblue,ball\n"), None).unwrap_err().to_string();
    assert_says(&message, "pass --no-header");
    assert_says(&refusal("red,box\n"), "pass --no-header");
}

#[test]
fn a_name_that_looks_like_a_choice_of_delimiter_stays_a_name() {
    let mut written = table("a\n1\n2\n");
    written.names = Some(vec!["sep=;".to_owned()]);
    let read = table(csv(&written));
    assert_eq!((read.rows(), read.names), (2, written.names));
}

#[test]
fn odd_control_characters_cost_no_row() {
    let text = "a\nx\n\"\x1a\"\ny\n";
    assert_eq!(csv(&table(text)), text);
    for text in ["1 1:1\nx\0y 2:1\n", ">s\nA\0\n", "a,b\n1,\0\n"] {
        assert_says(&refusal(text), "f, line 2: this is a zero byte");
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_table_reads_back_in_any_dialect(
        rows in proptest::collection::vec((-99_999_999..99_999_999i32, "[k-m]{2}[ ;,|\"é]?[k-m]"), 3..20),
        delimiter in proptest::sample::select(&[",", ";", "\t", "|", " "][..]),
        marks in proptest::sample::select(&[(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u{a0}")][..]),
        end in proptest::sample::select(&["\n", "\r\n", "\r"][..]),
    ) {
        let line = |(cents, word): &(i32, String)| {
            let (sign, size) = (if *cents < 0 { "-" } else { "" }, cents.unsigned_abs());
            let (thousands, units) = (size / 100_000, size / 100 % 1000);
            let whole = if thousands > 0 { format!("{thousands}{}{units:03}", marks.1) } else { units.to_string() };
            let cells = [format!("{sign}{whole}{}{:02}", marks.0, size % 100), word.clone()];
            cells.map(|it| match it.contains(delimiter) || it.contains('"') {
                true => format!("\"{}\"", it.replace('"', "\"\"")),
                false => it,
            }).join(delimiter) + end
        };
        let read = table(format!("amount{delimiter}word{end}{}", String::from_iter(rows.iter().map(line))));
        prop_assert_eq!(read.rows(), rows.len());
        for (at, (cents, word)) in rows.iter().enumerate() {
            prop_assert_eq!(read.cell(at, 0), Cell::Number(f64::from(*cents) / 100.0));
            prop_assert_eq!(read.text(at, 1), Some(&**word));
        }
    }

    #[test]
    fn formulas_are_written_as_text_and_read_back(words in proptest::collection::vec("['=+@\t\r -]{0,3}[A-Z(][A-Z1(;,\"]{3}", 1..8)) {
        let numbers = Column::Numbers(vec![-1.5; words.len()]);
        let mut written = Table::of_columns("f", vec![numbers, Column::Text(words.iter().collect())]).unwrap();
        written.names = Some(vec!["=x".to_owned(), words[0].clone()]);
        let (text, unescaped) = (csv(&written), table(csv(&written).replace('\'', "!")));
        let read = table(&text);
        prop_assert_eq!(text.matches("\n-1.5,").count(), words.len());
        for (at, word) in words.iter().enumerate() {
            prop_assert_eq!(read.text(at, 1), Some(&**word));
            prop_assert!(!unescaped.text(at, 1).unwrap().trim_start().starts_with(['=', '+', '-', '@']));
        }
        prop_assert_eq!(read.names, written.names);
    }
}
