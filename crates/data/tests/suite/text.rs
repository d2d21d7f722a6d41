use crate::{assert_says, csv, refusal, table, values};

const EXPECTED: [f32; 6] = [0.0, 0.5, 1.0, 1.0, 0.0, 1.0];

#[test]
fn every_way_of_writing_gives_the_same_rows() {
    for text in [
        "0,0.5,1\n1,0,1\n",
        "0,0.5,1\r\n1,0,1",
        "0,0.5,1\r1,0,1\r",
        "\u{feff}0,.5,1.\n1,0,+1\n",
        "0 0.5 1 \n1 0 1 \n",
        "  0   5e-1  1\n  1\t0  1\n",
        "0\t0.5\t1\n1\t0\t1\n",
        "0|0.5|1\n1|0|1\n",
        "0;0,5;1\n1;0;1\n",
        "\"0\", \"0.5\" ,\"1\"\n1, 0, 1\n",
        "# a \"comment\n\n0,0.5,1,,\n1,0,1,,\n,,,,\n\n",
        "FALSE,0.5,True\ntrue,false,TRUE\n",
        "0,1,2\n0,0.5,1\n1,0,1\n",
        ",0,1,2\n0,0,0.5,1\n1,1,0,1\n",
    ] {
        let read = table(text);
        assert_eq!((values(&read), read.names), (EXPECTED.to_vec(), None), "{text:?}");
    }
}

#[test]
fn utf16_with_a_mark_is_decoded() {
    let bytes: Vec<u8> = "\u{feff}ä\tb\n0\t1\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(table(bytes).names.unwrap(), ["ä", "b"]);
}

#[test]
fn a_line_end_within_a_cell_is_the_same_whatever_ends_the_lines() {
    let text = "a,b\n1,\"x\n\ny\"\n";
    for end in ["\r\n", "\r"] {
        assert_eq!(csv(&table(text.trim_end().replace('\n', end))), text);
    }
}

#[test]
fn headers_give_names() {
    for (header, names) in [
        ("a,b,c", ["a", "b", "c"]),
        ("\"a;x\",\"say \"\"b\"\"\",\"c\nd\"", ["a;x", "say \"b\"", "c\nd"]),
        ("#kids,b,c", ["#kids", "b", "c"]),
        ("age,2019,2020", ["age", "2019", "2020"]),
    ] {
        let read = table(format!("{header}\n0,0.5,1\n1,0,1\n"));
        assert_eq!(values(&read), EXPECTED);
        assert_eq!(read.names.unwrap(), names);
    }
}

#[test]
fn unnamed_row_labels_are_left_out_with_a_notice() {
    let read = table("\"\",a,b,c\nfirst,0,0.5,1\nsecond,1,0,1\n");
    assert_eq!(values(&read), EXPECTED);
    assert_says(&read.notices[0], "left out as row labels");
}

#[test]
fn rows_of_empty_cells_keep_their_place_unless_they_end_the_file() {
    let read = table("0,1\n,\n\n1,0\n,\n");
    assert_eq!(csv(&read), "x0,x1\n0,1\n\"\",\n1,0\n");
    assert_says(&read.notices[0], "only empty cells are left out (1)");
}

#[test]
fn a_first_line_is_a_header_if_it_is_unlike_the_rest() {
    for (text, rows) in [
        ("39, State-gov, Male\n50, Private, Male\n38, Private, Female\n", 3),
        ("age,job,sex\n50,Private,Male\n38,Private,Female\n", 2),
        ("p,x,s\ne,x,s\ne,b,y\np,x,y\n", 4),
        ("class,cap,skin\ne,x,s\ne,b,y\n", 2),
        ("Adelie,39.1,\nGentoo,40,male\n", 2),
        ("1,2,3\n4,5,6\n", 2),
        ("2019,2020,2021\n0.5,1.5,-2\n", 1),
        ("39,State-gov,Male\n", 1),
        ("|1x3 Cross validator\n25, Private, a\n38, Private, b\n", 2),
        ("height,note\n5'10\",a\n6'1\",b\n", 2),
        ("flat,floor\n# 5,1\n# a comment\n7,2\n", 2),
        ("1,a;b\n2,c\n3,c\n", 3),
    ] {
        assert_eq!(table(text).rows(), rows, "{text:?}");
    }
}

#[test]
fn cells_keep_their_spelling() {
    let text = "id,x,w\n1,2,3\n007,0.10,\"a, b\"\n12345678901234567890,1e3,NA\n";
    assert_eq!(csv(&table(text)), text);
    assert_eq!(csv(&table("a;b\n1,5;x,y\n")), "a,b\n1.5,\"x,y\"\n");
    let wide = format!("{}0.123456789012\n", "0.5,".repeat(300));
    assert!(csv(&table(&wide)).ends_with(&wide));
}

#[test]
fn one_row_and_one_column_are_tables_too() {
    assert_eq!(table("0,1").columns(), 2);
    assert_eq!(values(&table("on\n1\n0\n1\n")), [1.0, 0.0, 1.0]);
}

#[test]
fn faults_name_their_line_and_column() {
    for (text, message) in [
        ("", "f: there are no rows of data"),
        ("a,b\n\n", "f: there are no rows of data"),
        ("0,1\n0,1,1\n1,1\n", "f, line 2: there are 3 cells here, and 2 on line 1"),
        ("0,1,1\n0,1", "so the file may be cut short"),
        ("0,1\n0,\"1\n1,1\n", "f, line 2: a quotation mark is never closed"),
    ] {
        assert_says(&refusal(text), message);
    }
}
