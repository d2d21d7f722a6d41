//! Files of format 1, which every later release must open. See `tests/format-1/README.md`.

use std::fs;
use std::path::{Path, PathBuf};

use harmonium::{Checkpoint, Model, ModelKind, Network, Recommender};
use safetensors::SafeTensors;
use serde_json::Value;

use crate::Folder;

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1").join(name)
}

fn files() -> impl Iterator<Item = (String, Vec<u8>)> {
    fs::read_dir(stored("")).unwrap().map(|entry| {
        let entry = entry.unwrap();
        (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())
    })
}

fn copy() -> Folder {
    let folder = Folder(tempfile::tempdir().unwrap());
    files().for_each(|(name, bytes)| folder.write(&name, bytes));
    folder
}

/// JSON as it is, and CSV as an object of columns.
fn parsed(output: &str) -> Value {
    serde_json::from_str(output).unwrap_or_else(|_| {
        let rows = Vec::from_iter(output.lines().map(|line| Vec::from_iter(line.split(','))));
        let cell = |text: &str| text.parse::<f64>().map_or(text.into(), Value::from);
        let column = |at: usize| Value::from_iter(rows[1..].iter().map(|row| cell(row[at])));
        rows[0].iter().enumerate().map(|(at, name)| (*name, column(at))).collect()
    })
}

/// A later release may add keys and columns, and another processor may round differently.
fn agrees(found: &Value, recorded: &Value) -> bool {
    match (found, recorded) {
        (_, Value::Object(keys)) => keys.iter().all(|(key, it)| agrees(&found[key], it)),
        (Value::Array(found), Value::Array(recorded)) => {
            found.len() == recorded.len() && found.iter().zip(recorded).all(|(a, b)| agrees(a, b))
        }
        _ => match found.as_f64().zip(recorded.as_f64()) {
            Some((found, recorded)) => (found - recorded).abs() <= 1e-4 * (1.0 + recorded.abs()),
            None => found == recorded,
        },
    }
}

#[test]
fn each_model_gives_its_recorded_outputs() {
    let (folder, transcript) = (copy(), fs::read_to_string(stored("outputs.txt")).unwrap());
    for step in transcript.split("$ harmonium ").skip(1) {
        let (line, recorded) = step.split_once('\n').unwrap();
        let found = folder.succeed(line).stdout;
        assert!(agrees(&parsed(&found), &parsed(recorded)), "{line}\n{found}\nis not\n{recorded}");
    }
    for (name, _) in files().filter(|(name, _)| name.ends_with(".safetensors")) {
        assert!(transcript.contains(&format!(" {name} ")), "nothing is recorded of {name}");
        folder.succeed(&format!("report {name} -o page.html"));
    }
}

#[test]
fn nothing_is_lost_by_opening_a_file_and_saving_it() {
    let metadata = |bytes: &[u8]| {
        let header = SafeTensors::read_metadata(bytes).unwrap().1;
        let mut entries = parsed(&header.metadata().as_ref().unwrap()["harmonium"]);
        entries.as_object_mut().unwrap().retain(|key, _| key != "checksum" && key != "format");
        entries
    };
    for (name, old) in files().filter(|(name, _)| name.contains(".safetensors")) {
        let new = match harmonium::model_kind(stored(&name)).unwrap() {
            _ if name.ends_with(".checkpoint") => Checkpoint::from_bytes(&old).unwrap().to_bytes(),
            ModelKind::Network => Network::from_bytes(&old).unwrap().to_bytes(),
            ModelKind::Recommender => Recommender::from_bytes(&old).unwrap().to_bytes(),
            _ => Model::from_bytes(&old).unwrap().to_bytes(),
        };
        let new = new.unwrap();
        assert!(agrees(&metadata(&new), &metadata(&old)), "{name}");
        let tensors = SafeTensors::deserialize(&new).unwrap();
        for (key, tensor) in SafeTensors::deserialize(&old).unwrap().iter() {
            assert!(tensors.tensor(key).unwrap() == tensor, "{name}: {key}");
        }
    }
}

#[test]
fn the_checkpoint_goes_on_to_its_recorded_likelihood() {
    let folder = copy();
    let before = Checkpoint::load(stored("resumed.safetensors.checkpoint")).unwrap();
    let before = before.model().learning_curve();
    assert!(!before.is_empty());
    folder.succeed("train bits.csv -o resumed.safetensors --valid 0.2 --resume");
    let model = Model::load(folder.0.path().join("resumed.safetensors")).unwrap();
    assert_eq!(model.settings().unwrap().updates_made, 2000);
    assert_eq!(model.learning_curve()[..before.len()], *before);

    // `binary.safetensors` is the same run, unbroken. Other processors take other draws.
    let [resumed, unbroken] = ["resumed", "binary"].map(|name| {
        let result = folder.json(&format!("evaluate {name}.safetensors bits.csv"));
        result["log_likelihood"].as_f64().unwrap()
    });
    assert!((resumed - unbroken).abs() < 0.05, "{resumed} is not {unbroken}");
}
