use std::collections::HashMap;

use harmonium::{ErrorKind, Model};
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};

use crate::{patterns, trained};

fn metadata(bytes: &[u8]) -> Value {
    let header = SafeTensors::read_metadata(bytes).unwrap().1;
    serde_json::from_str(&header.metadata().as_ref().unwrap()["harmonium"]).unwrap()
}

/// The file with one entry of its metadata replaced.
fn edited(bytes: &[u8], pointer: &str, value: Value) -> Vec<u8> {
    let mut json = metadata(bytes);
    *json.pointer_mut(pointer).unwrap() = value;
    let keys = HashMap::from([("harmonium".to_owned(), json.to_string())]);
    safetensors::serialize(SafeTensors::deserialize(bytes).unwrap().tensors(), Some(keys)).unwrap()
}

fn with_last_weight(bytes: &[u8], weight: f32) -> Vec<u8> {
    [&bytes[..bytes.len() - 4], &weight.to_le_bytes()].concat()
}

#[test]
fn a_saved_model_opens_whole() {
    let (model, folder) = (trained(), tempfile::tempdir().unwrap());
    let path = folder.path().join("model.safetensors");
    model.save(&path).unwrap();
    let opened = Model::load(&path).unwrap();
    assert_eq!(opened.to_bytes().unwrap(), model.to_bytes().unwrap());
    assert_eq!(opened.column_names().unwrap(), ["a", "b", "c", "d"]);
    assert_eq!(opened.image_shape(), Some((2, 2)));
    assert_eq!((opened.settings(), opened.known_log_z()), (model.settings(), model.known_log_z()));
    let features = |model: &Model| model.transform(&patterns()).unwrap().to_vec();
    assert_eq!(features(&opened), features(&model));
}

#[test]
fn the_file_is_plain_safetensors() {
    let weights = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let bytes = Model::from_parameters(&weights, &[7.0; 2], &[8.0; 3]).unwrap().to_bytes().unwrap();
    let tensors = SafeTensors::deserialize(&bytes).unwrap();
    for (name, shape, values) in [
        ("layers.0.weights", &[2, 3][..], &weights[..]),
        ("layers.0.visible_bias", &[2], &[7.0; 2]),
        ("layers.0.hidden_bias", &[3], &[8.0; 3]),
    ] {
        let tensor = tensors.tensor(name).unwrap();
        assert_eq!((tensor.dtype(), tensor.shape()), (Dtype::F32, shape));
        assert_eq!(
            tensor.data(),
            Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()))
        );
    }
    assert_eq!(metadata(&bytes)["format"], 1);
    assert_eq!(metadata(&bytes)["layers"][0]["hidden"], json!([{"kind": "bernoulli", "units": 3}]));
}

#[test]
fn each_kind_of_damage_is_named() {
    let bytes = trained().to_bytes().unwrap();
    let tensors = || SafeTensors::deserialize(&bytes).unwrap().tensors();
    let keys = HashMap::from([("harmonium".to_owned(), metadata(&bytes).to_string())]);
    let no_weights = tensors().into_iter().filter(|(name, _)| !name.ends_with("weights"));
    for (damaged, part) in [
        (Vec::new(), "is empty"),
        (b"a,b,c,d\n0,1,0,1\n".to_vec(), "not a model file"),
        (bytes[..bytes.len() - 1].to_vec(), "cut short or damaged"),
        (bytes[..40].to_vec(), "cut short or damaged"),
        (safetensors::serialize(tensors(), None).unwrap(), "not a Harmonium model"),
        (safetensors::serialize(no_weights, Some(keys)).unwrap(), "no tensor layers.0.weights"),
        (with_last_weight(&bytes, f32::NAN), "NaN"),
        (with_last_weight(&bytes, 0.125), "do not match their checksum"),
        (edited(&bytes, "/settings/seed", json!(99)), "do not match their checksum"),
        (edited(&bytes, "/format", json!(2)), "has format 2, and this release reads up to 1"),
        (edited(&bytes, "/layers", json!([])), "it has no layer"),
        (edited(&bytes, "/layers/0/hidden/0/units", json!(4)), "is not float32 of shape [4]"),
        (edited(&bytes, "/layers/0/visible/0/units", json!(5)), "is not float32 of shape [5, 3]"),
        (edited(&bytes, "/schema/names", json!(["a"])), "one name for each column"),
        (edited(&bytes, "/schema/image", json!([3, 3])), "image shape"),
        (edited(&bytes, "/schema/coding/scale", json!({"range": [1, 1]})), "range"),
        (edited(&bytes, "/schema", json!(null)), "metadata is damaged"),
    ] {
        let error = Model::from_bytes(&damaged).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Model);
        assert!(error.to_string().contains(part), "{error} lacks {part:?}");
    }
}

#[test]
fn no_changed_byte_panics_or_changes_the_weights() {
    let model = trained();
    let bytes = model.to_bytes().unwrap();
    for (at, flip) in (0..bytes.len()).flat_map(|at| [(at, 0x01), (at, 0x88)]) {
        let mut damaged = bytes.clone();
        damaged[at] ^= flip;
        if let Ok(opened) = Model::from_bytes(&damaged) {
            assert_eq!((opened.weights(), opened.settings()), (model.weights(), model.settings()));
        }
    }
}

#[test]
fn weights_changed_on_purpose_open_without_the_old_log_z() {
    let unchecked = edited(&trained().to_bytes().unwrap(), "/checksum", Value::Null);
    let model = Model::from_bytes(&with_last_weight(&unchecked, 0.125)).unwrap();
    assert_eq!((model.weights().last(), model.known_log_z()), (Some(&0.125), None));
}

#[test]
fn a_schema_that_does_not_fit_its_units_is_refused() {
    let bytes = crate::tables::model().to_bytes().unwrap();
    assert_eq!(Model::from_bytes(&bytes).unwrap().to_bytes().unwrap(), bytes);
    let field = |rest: &str| format!("/schema/coding/fields/{rest}");
    for (pointer, value, part) in [
        (field("1/labels"), json!(["a", "b"]), "do not share out"),
        (field("1/labels"), json!([]), "unusable"),
        (field("2/first_unit"), json!(u64::MAX), "do not share out"),
        (field("2/scale"), json!(0), "unusable"),
        (field("3/bins/pieces/1/bin"), json!(7), "unusable"),
        ("/schema/coding/whitening".to_owned(), json!([[1, 0]]), "whitening"),
        ("/layers/0/visible/1/kind".to_owned(), json!("gaussian"), "kinds of unit"),
    ] {
        let message = Model::from_bytes(&edited(&bytes, &pointer, value)).unwrap_err().to_string();
        assert!(message.contains(part), "{message} lacks {part:?}");
    }
}
