use crate::Folder;

/// A folder that also has `pets.csv`, with gaps, and a `stack` of it.
fn with_stack() -> Folder {
    let folder = Folder::new();
    let line = |row: usize| {
        let (pet, says, kg) =
            [("cat", "miaow", 4.0), ("dog", "woof", 9.0), ("hen", "cluck", 2.0)][row % 3];
        format!(
            "{pet},{},{:.2}\n",
            if row % 7 == 6 { "" } else { says },
            kg + (row * 37 % 100) as f64 / 100.0
        )
    };
    folder.write("pets.csv", format!("pet,says,kg\n{}", (0..300).map(line).collect::<String>()));
    let said = folder.succeed("train pets.csv -o stack --hidden 20,16 --updates 3000").stderr;
    assert!(said.contains("layer 2 of 2"), "{said}");
    folder
}

#[test]
fn a_stack_of_a_table_is_a_generative_model() {
    let folder = with_stack();
    let result = folder.json("evaluate stack pets.csv");
    let bound = result["log_likelihood_bound"].as_f64().unwrap();
    assert!(
        result.get("log_likelihood").is_none()
            && bound > result["baseline"]["log_likelihood"].as_f64().unwrap() + 1.0,
        "{result}"
    );
    let (header, bounds) = folder.csv("score stack pets.csv");
    assert!(
        header == "log_likelihood_bound"
            && (bounds.iter().map(|it| it[0]).sum::<f64>() / 300.0 - bound).abs() < 1e-4
    );
    let samples = folder.succeed("sample stack -n 200").stdout;
    assert!(
        ["cat,miaow", "dog,woof", "hen,cluck"]
            .map(|it| samples.matches(it).count())
            .iter()
            .sum::<usize>()
            > 180,
        "{samples:?}"
    );
    assert_eq!(
        [" --layer 1", ""]
            .map(|it| folder.csv(&format!("transform stack pets.csv{it}")).1[0].len()),
        [20, 16]
    );
    folder.succeed("transform stack pets.csv -o top.npy");
    assert_eq!(
        folder.succeed("inverse-transform stack top.npy").stdout,
        folder.succeed("reconstruct stack pets.csv").stdout
    );
    assert!(folder.succeed("info stack").stdout.contains("20 × 16 hidden units"));
}

#[test]
fn a_column_is_learned_without_being_looked_at() {
    let folder = with_stack();
    folder.succeed("finetune stack pets.csv -o namer --target pet");
    assert_eq!(folder.json("evaluate namer pets.csv")["error_rate"], 0.0);
    folder.write("lying.csv", "pet,says,kg\nhen,woof,9.5\n");
    folder.write("bare.csv", "kg,says\n9.5,woof\n");
    let [lying, bare] = ["lying", "bare"]
        .map(|name| folder.succeed(&format!("predict namer {name}.csv --probabilities")).stdout);
    assert!(
        lying == bare && bare.starts_with("\"pet\",\"pet=cat\",\"pet=dog\",\"pet=hen\"\ndog,"),
        "{bare}"
    );

    folder.succeed("finetune stack pets.csv -o scales --target kg");
    let result = folder.json("evaluate scales pets.csv");
    assert!(
        result["rmse"].as_f64().unwrap() < 0.35
            && result["baseline"]["rmse"].as_f64().unwrap() > 2.9,
        "{result}"
    );
    folder.write("dog.csv", "pet,says\ndog,woof\n");
    assert!((folder.csv("predict scales dog.csv").1[0][0] - 9.5).abs() < 0.2);
}

#[test]
fn labels_may_be_in_a_file_or_in_a_column_that_pretraining_lacked() {
    let folder = Folder::new();
    folder.write("labels.txt", "007\n8\n".repeat(60));
    folder
        .write("more.csv", format!("side,a,b,c,d\n{}", "left,1,1,0,0\nright,0,0,1,1\n".repeat(60)));
    folder.write("nameless.csv", "1,1,0,0,5\n0,0,1,1,6\n".repeat(60));
    for (data, labels, first) in [
        ("rows.csv", "--labels labels.txt", "label\n007\n8\n"),
        ("more.csv", "--target SIDE", "side\nleft\nright\n"),
        ("nameless.csv", "--target 5", "label\n5\n6\n"),
    ] {
        folder.succeed(&format!("finetune model {data} -o net {labels} --updates 100"));
        let predicted = folder.succeed("predict net rows.csv").stdout;
        assert!(predicted.starts_with(first), "{predicted}");
        let again = if labels.contains("txt") { labels } else { "" };
        assert_eq!(folder.json(&format!("evaluate net {data} {again}"))["error_rate"], 0.0);
    }
}

#[test]
fn what_cannot_be_done_is_refused_before_any_training() {
    let folder = with_stack();
    folder.write("short.txt", "1\n2\n");
    folder.write("same.txt", "cat\n".repeat(120));
    folder.write(
        "slip.txt",
        (0..120)
            .map(|at| if at == 50 { "4O\n".to_owned() } else { format!("{at}.5\n") })
            .collect::<String>(),
    );
    folder.succeed("finetune stack pets.csv -o codec --autoencoder --updates 5");
    for (line, status, part) in [
        (
            "finetune model rows.csv -o x --labels short.txt",
            1,
            "there are 2 labels, and rows.csv has 120 rows",
        ),
        ("finetune model rows.csv -o x --labels same.txt", 1, "only one class"),
        ("finetune model rows.csv -o x --labels slip.txt", 1, "line 51"),
        ("finetune model rows.csv -o x", 2, "--labels"),
        ("finetune model rows.csv -o x --target a --dropout 1", 2, "from 0 to below 1"),
        (
            "finetune stack pets.csv -o x --target pet --class-weight cow=2",
            2,
            "there is no class \"cow\"",
        ),
        ("finetune stack pets.csv -o x --target pet --regressor", 1, "is not a number"),
        ("finetune stack pets.csv -o stack --autoencoder", 1, "would replace an input"),
        ("finetune codec pets.csv -o x --autoencoder", 1, "this is a fine-tuned network"),
        ("predict codec pets.csv", 2, "an autoencoder predicts nothing"),
        ("sample codec", 1, "needs a generative model"),
        ("sample stack --given pet=cat", 2, "deep belief network has no"),
        ("transform stack pets.csv --layer 3", 2, "from 1 to 2"),
        ("train rows.csv -o x --hidden 4 --top-units gaussian", 2, "need a layer below"),
        ("train rows.csv -o x --hidden 4,0", 2, "the number of hidden units"),
        ("export stack -o x.onnx", 1, "only numbers can be exported"),
    ] {
        let outcome = folder.run(line);
        assert!(
            outcome.status == status
                && outcome.stderr.contains(part)
                && !outcome.stderr.contains("updates ("),
            "{line}: {}",
            outcome.stderr
        );
    }
}
