use serde_json::{Value, json};

use crate::Folder;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_demo_beats_the_baseline_and_draws_digits() {
    let folder = Folder::new();
    let shown = folder.succeed("demo -o digits.safetensors").stdout;
    let line = shown.lines().find(|line| line.starts_with("log-likelihood")).unwrap();
    let figures: Vec<f64> = line.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    assert!(figures[0] > figures[2] + 6.0, "{line}");
    assert!(shown.split("New digits").nth(1).unwrap().contains("██"));
    assert_eq!(folder.json("info digits.safetensors")["image_shape"], json!([8, 8]));
}

#[test]
fn real_grey_digits_go_through_every_command() {
    let folder = Folder::new();
    let trained = folder.json("train digits.csv.gz -o m --range 0,16 --hidden 16 --updates 2000");
    assert_eq!(
        (&trained["settings"]["rows"], &trained["valid"]["rows"]),
        (&json!(1618), &json!(179))
    );

    let result = folder.json("evaluate m digits.csv.gz");
    assert_eq!((&result["rows"], &result["log_z_method"]), (&json!(1797), &json!("exact")));
    assert!(
        number(&result["log_likelihood"]) > number(&result["baseline"]["log_likelihood"]) + 1.5
    );
    assert!(result["warnings"][0].as_str().unwrap().contains("seeded draw"));
    let annealed = folder.json("evaluate m digits.csv.gz --ais-steps 1000");
    let gap = number(&annealed["log_z"]) - number(&result["log_z"]);
    assert!(
        annealed["log_z_method"] == "ais" && gap.abs() < 5.0 * number(&annealed["log_z_stderr"])
    );

    assert!(
        (number(&annealed["reverse_log_likelihood"]) - number(&result["log_likelihood"])).abs()
            < 0.2
    );

    let (header, scores) = folder.csv("score m digits.csv.gz");
    assert_eq!(header, "log_likelihood,free_energy");
    let mean = scores.iter().map(|row| row[0]).sum::<f64>() / 1797.0;
    assert!((mean - number(&result["log_likelihood"])).abs() < 1e-4);

    let (_, rebuilt) = folder.csv("reconstruct m digits.csv.gz");
    let darkest = rebuilt.concat().into_iter().fold(0.0, f64::max);
    assert!(rebuilt.len() == 1797 && 15.0 < darkest && darkest <= 16.0);
    let (_, samples) = folder.csv("sample m -n 7");
    assert!(samples.len() == 7 && samples.concat().iter().all(|ink| [0.0, 16.0].contains(ink)));
    folder.succeed("sample m -o grid.png --means");
    folder.succeed("transform m digits.csv.gz -o features.npy");
    assert!(folder.read("grid.png").starts_with(b"\x89PNG"));
    assert_eq!(folder.read("features.npy").len(), 128 + 1797 * 16 * 4);
}

#[test]
fn features_are_what_the_files_tensors_say() {
    let folder = Folder::new();
    let bytes = folder.read("model");
    let tensors = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    let [weights, bias] = ["layers.0.weights", "layers.0.hidden_bias"].map(|name| {
        let tensor = tensors.tensor(name).unwrap();
        Vec::from_iter(
            tensor.data().as_chunks().0.iter().map(|it| f64::from(f32::from_le_bytes(*it))),
        )
    });
    folder.write("shuffled.csv", "d,c,b,a\n0,0,0.5,1\n");
    let (header, features) = folder.csv("transform model shuffled.csv");
    assert_eq!(header, "h0,h1,h2");
    for unit in 0..3 {
        let input = bias[unit] + weights[unit] + 0.5 * weights[3 + unit];
        assert!((features[0][unit] - 1.0 / (1.0 + (-input).exp())).abs() < 1e-6);
    }
    assert!(
        folder.csv("transform model rows.csv --draw").1.concat().iter().all(|it| it.fract() == 0.0)
    );
}

#[test]
fn samples_follow_the_seed_and_can_start_from_rows() {
    let folder = Folder::new();
    let (header, samples) = folder.csv("sample model --seed 1");
    assert_eq!((header.as_str(), samples.len()), ("a,b,c,d", 100));
    assert_eq!(folder.csv("sample model --seed 1 --threads 1").1, samples);
    assert_ne!(folder.csv("sample model --seed 2").1, samples);
    let (_, near) = folder.csv("sample model --from rows.csv --gibbs-steps 1");
    let kept = near.iter().enumerate().filter(|(at, row)| row[0] == f64::from(at % 2 == 0)).count();
    assert!(near.len() == 120 && kept > 100);
}

#[test]
fn given_options_are_obeyed_and_stored() {
    let folder = Folder::new();
    let outcome = folder.succeed(
        "train rows.csv -o m --kind binary --valid 0 --hidden 5 --epochs 3 --method pcd --gibbs-steps 2 \
         --chains 7 --batch-size 50 --no-centering --optimizer sgd --learning-rate 0.03 --momentum 0.5 \
         --schedule cosine --l1 0.001 --l2 0 --sparsity 0.2 --sparsity-cost 0.3 --seed 9 --precision f32 \
         --device cpu --quiet",
    );
    assert_eq!(outcome.stdout + &outcome.stderr, "");
    let expected = json!({
        "rows": 120, "valid_rows": 0, "hidden": 5, "hidden_kind": "bernoulli", "updates": 9, "updates_made": 9, "early_stopping": false,
        "method": "pcd", "gibbs_steps": 2,
        "chains": 7, "batch_size": 50, "centering": false, "optimizer": "sgd", "learning_rate": 0.03,
        "schedule": "cosine", "momentum": 0.5, "l1": 0.001, "l2": 0.0, "sparsity": 0.2,
        "sparsity_cost": 0.3, "seed": 9, "precision": "f32", "sigma": null, "reweight": null,
    });
    assert_eq!(folder.json("info m")["settings"], expected);
    assert!(folder.succeed("info m").stdout.contains("PCD-2 with 7 chains, plain, batches of 50"));
}

#[test]
fn the_model_file_is_the_same_on_any_number_of_threads() {
    let folder = Folder::new();
    for threads in [1, 3] {
        let options = "--range 0,16 --hidden 200 --updates 30 --valid 0";
        folder.succeed(&format!("train digits.csv.gz -o m{threads} {options} --threads {threads}"));
    }
    assert!(folder.read("m1") == folder.read("m3"));
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_a_checkpoint_that_resumes_to_the_same_file() {
    let folder = Folder::new();
    let line = |model| {
        format!("train digits.csv.gz --range 0,16 --hidden 30 --updates 6000 -q -o {model}")
    };
    folder.succeed(&line("unbroken"));
    let checkpoint = folder.0.path().join("broken.checkpoint");
    for (signal, status) in [("-INT", 130), ("-TERM", 143)] {
        let before = std::fs::read(&checkpoint).ok();
        let mut child = folder
            .command(&format!("{} --resume --checkpoint-every 0", line("broken")))
            .spawn()
            .unwrap();
        while std::fs::read(&checkpoint).ok() == before {
            assert!(child.try_wait().unwrap().is_none());
        }
        std::process::Command::new("sh")
            .args(["-c", &format!("kill {signal} {}", child.id())])
            .status()
            .unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(status));
    }
    folder.succeed(&format!("{} --resume", line("broken")));
    assert!(folder.read("broken") == folder.read("unbroken") && !checkpoint.exists());
}

#[test]
fn a_trajectory_is_stored_and_sampled_from() {
    let folder = Folder::new();
    folder.succeed(
        "train rows.csv -o m --hidden 3 --method trajectory --learning-rate 0.2 --updates 2000",
    );
    let (_, samples) = folder.csv("sample m --method trajectory -n 1000");
    let count = |pattern: [f64; 4]| samples.iter().filter(|row| **row == pattern).count();
    assert!(count([1.0, 1.0, 0.0, 0.0]) > 250 && count([0.0, 0.0, 1.0, 1.0]) > 250);
    assert!(folder.run("sample model --method trajectory").stderr.contains("no stored trajectory"));
}
