//! What `evaluate` says when reverse AIS flatters a model more than AIS does.

use safetensors::SafeTensors;

use crate::Folder;

#[test]
fn a_likelihood_gets_no_range() {
    // The mode of ones is e¹⁰ times as likely as that of zeros, where all the rows are.
    let weights = [4.0, -4.0].repeat(40);
    let model = harmonium::Model::from_parameters(&weights, &[0.0; 40], &[-70.0, 80.0]).unwrap();
    let folder = Folder::new();
    folder.write("modes", model.to_bytes().unwrap());
    folder.write("zeros.csv", (["0"; 40].join(",") + "\n").repeat(10));
    let exact = folder.json("evaluate modes zeros.csv")["log_likelihood"].as_f64().unwrap();
    let annealed = folder.json("evaluate modes zeros.csv --ais-steps 1000");
    let [forward, reverse] =
        ["log_likelihood", "reverse_log_likelihood"].map(|key| annealed[key].as_f64().unwrap());
    assert!((forward - exact).abs() < 0.5 && reverse > exact + 2.0, "{exact}: {annealed}");

    let said = folder.succeed("evaluate modes zeros.csv --ais-steps 1000");
    assert!(said.stdout.contains(&format!("{forward:.1} or less")), "{}", said.stdout);
    assert!(said.stderr.contains("may be worse than either"), "{}", said.stderr);
}

/// The model file with other values in some tensors, and without its checksum.
fn with_tensors(file: &[u8], tensors: &[(&str, &[f32])]) -> Vec<u8> {
    let (length, header) = SafeTensors::read_metadata(file).unwrap();
    let mut data = file[8 + length..].to_vec();
    for (name, values) in tensors {
        let (start, end) = header.info(name).unwrap().data_offsets;
        data[start..end]
            .copy_from_slice(&Vec::from_iter(values.iter().flat_map(|it| it.to_le_bytes())));
    }
    let mut metadata = header.metadata().clone().unwrap();
    let mut entries: serde_json::Value = serde_json::from_str(&metadata["harmonium"]).unwrap();
    entries.as_object_mut().unwrap().remove("checksum");
    metadata.insert("harmonium".into(), entries.to_string());
    let changed = [&file[..8 + length], &data].concat();
    safetensors::serialize(SafeTensors::deserialize(&changed).unwrap().tensors(), Some(metadata))
        .unwrap()
}

#[test]
fn a_perplexity_gets_no_range() {
    let folder = Folder::new();
    folder.write("both.svm", "0 1:3 2:2\n".repeat(10));
    folder.succeed("train both.svm -o start --hidden 2 --updates 1");
    // Long documents of the first word swallow the probability, and the rows have only the second.
    let tensors: [(&str, &[f32]); 3] = [
        ("layers.0.weights", &[2.0, -2.0, -2.0, 2.0]),
        ("layers.0.visible_bias", &[0.0, 0.0]),
        ("layers.0.hidden_bias", &[-0.7, -1.0]),
    ];
    folder.write("modes", with_tensors(&folder.read("start"), &tensors));
    folder.write("second.svm", "0 2:60\n".repeat(10));
    let exact = folder.json("evaluate modes second.svm")["perplexity"].as_f64().unwrap();
    let annealed = folder.json("evaluate modes second.svm --ais-steps 500");
    let [forward, reverse] =
        ["perplexity", "reverse_perplexity"].map(|key| annealed[key].as_f64().unwrap());
    assert!((forward / exact - 1.0).abs() < 0.02 && reverse < 0.9 * exact, "{exact}: {annealed}");

    let said = folder.succeed("evaluate modes second.svm --ais-steps 500");
    assert!(said.stdout.contains(&format!("{forward:.0} or more")), "{}", said.stdout);
    assert!(said.stderr.contains("may be worse than either"), "{}", said.stderr);
}
