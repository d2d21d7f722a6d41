use crate::{assert_says, refusal, table, values};

pub fn idx(element: u8, shape: &[u32], body: &[u8]) -> Vec<u8> {
    let sizes = shape.iter().flat_map(|size| size.to_be_bytes());
    [0, 0, element, shape.len() as u8]
        .into_iter()
        .chain(sizes)
        .chain(body.iter().copied())
        .collect()
}

pub fn npy(descr: &str, is_fortran: bool, shape: &str, body: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), body]
        .concat()
}

#[test]
fn every_idx_type() {
    for (element, body, expected) in [
        (0x08, vec![200], 200.0),
        (0x09, vec![0xfe], -2.0),
        (0x0b, (-300i16).to_be_bytes().to_vec(), -300.0),
        (0x0c, 70_000i32.to_be_bytes().to_vec(), 70_000.0),
        (0x0d, 0.25f32.to_be_bytes().to_vec(), 0.25),
        (0x0e, 0.75f64.to_be_bytes().to_vec(), 0.75),
    ] {
        assert_eq!(values(&table(idx(element, &[1, 1], &body))), [expected]);
    }
}

#[test]
fn npy_types_in_both_byte_orders() {
    for (kind, little_endian, expected) in [
        ("b1", vec![1], 1.0),
        ("i1", vec![0xff], -1.0),
        ("u2", 40_000u16.to_le_bytes().to_vec(), 40_000.0),
        ("i2", (-3i16).to_le_bytes().to_vec(), -3.0),
        ("u4", (1u32 << 31).to_le_bytes().to_vec(), 2f32.powi(31)),
        ("i4", (-4i32).to_le_bytes().to_vec(), -4.0),
        ("u8", (1u64 << 63).to_le_bytes().to_vec(), 2f32.powi(63)),
        ("i8", (-5i64).to_le_bytes().to_vec(), -5.0),
        ("f4", 0.1f32.to_le_bytes().to_vec(), 0.1),
        ("f8", 0.1f64.to_le_bytes().to_vec(), 0.1),
    ] {
        let big_endian: Vec<u8> = little_endian.iter().rev().copied().collect();
        assert_eq!(
            values(&table(npy(&format!("<{kind}"), false, "(1, 1)", &little_endian))),
            [expected]
        );
        assert_eq!(
            values(&table(npy(&format!(">{kind}"), false, "(1, 1)", &big_endian))),
            [expected]
        );
    }
}

#[test]
fn images_keep_their_shape_in_either_order() {
    let in_order: Vec<u8> = (0..12).collect();
    let by_columns = [0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11];
    for bytes in [
        idx(0x08, &[2, 2, 3], &in_order),
        npy("|u1", false, "(2, 1, 2, 3)", &in_order),
        npy("|u1", true, "(2, 2, 3)", &by_columns),
    ] {
        let images = table(bytes);
        assert_eq!((images.rows(), images.image), (2, Some([2, 3])));
        assert_eq!(values(&images), Vec::from_iter(in_order.iter().copied().map(f32::from)));
    }
}

#[test]
fn faults_are_named() {
    let infinite = [0f32, 0.0, 1.0, f32::INFINITY].map(f32::to_le_bytes).concat();
    for (bytes, part) in [
        (idx(0x08, &[3, 2], &[0; 5]), "its header promises 3 rows, and it holds 2"),
        (idx(0x08, &[1, 2], &[0; 3]), "goes on after the 1 rows"),
        (idx(0x0a, &[1, 1], &[0]), "IDX has no type 0x0a"),
        (idx(0x08, &[0, 4], &[]), "no rows"),
        (idx(0x08, &[4, 0], &[]), "no columns"),
        (idx(0x08, &[u32::MAX; 4], &[0; 9]), "more than 4194304 columns"),
        (idx(0x08, &[u32::MAX, 1000], &[0; 9]), "cut short"),
        (npy("<f8", true, "(100000000000, 1000)", &[0; 9]), "cut short"),
        (npy("<f8", false, "(99999999999, 99999999999)", &[]), "impossibly large"),
        (npy("|O", false, "(1, 1)", b"pickle"), "pickled objects, which are never loaded"),
        (npy("<c8", false, "(1, 1)", &[0; 8]), "cannot be read"),
        (npy("<f4", false, "()", &[0; 4]), "no rows"),
        (npy("<f4", false, "(2, 2)", &infinite), "f, row 2, column 2: the value is infinite"),
        (npy("<f8", false, "(1,)", &1e300f64.to_le_bytes()), "too large"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "claims to be 4294967295 bytes"),
    ] {
        assert_says(&refusal(bytes), part);
    }
}
