use crate::Folder;

/// A folder that also has `pets.csv` and its model, `pets`.
fn with_pets() -> (Folder, String) {
    let folder = Folder::new();
    let line = |row: usize| {
        let (pet, says, kg) =
            [("cat", "miaow", 4.0), ("dog", "woof", 9.0), ("hen", "cluck", 2.0)][row % 3];
        format!(
            "{},{pet},{},{:.2},1.5\n",
            100 + row,
            if row % 7 == 6 { "NA" } else { says },
            kg + (row * 37 % 100) as f64 / 50.0
        )
    };
    folder
        .write("pets.csv", format!("id,pet,says,kg,w\n{}", (0..300).map(line).collect::<String>()));
    let said = folder
        .succeed("train pets.csv -o pets --hidden 8 --updates 2000 --weights w --column kg=real")
        .stderr;
    (folder, said)
}

#[test]
fn a_table_is_described_filled_in_and_predicted() {
    let (folder, said) = with_pets();
    for part in [
        "left out as ids: \"id\"",
        "pet   categorical  cat, dog, hen",
        "kg    real",
        "w     ignore       weights",
    ] {
        assert!(said.contains(part), "{said} lacks {part:?}");
    }
    assert_eq!(folder.json("info pets")["columns"][2]["categories"][2], "woof");

    folder.write("gaps.csv", "KG;says;pet;note\n9,50;?;dog;=1+1\n2.70;cluck;;a, b\n4.9;;lynx;\n");
    let filled = folder.succeed("impute pets gaps.csv");
    assert_eq!(
        filled.stdout,
        "KG,says,pet,note\n9.50,woof,dog,'=1+1\n2.70,cluck,hen,\"a, b\"\n4.9,miaow,lynx,\n"
    );
    assert!(
        filled.stderr.contains(
            "warning: gaps.csv, line 4, column \"pet\": the model has no category \"lynx\""
        )
    );
    assert_eq!(folder.succeed("impute pets gaps.csv --draws 4").stdout.lines().count(), 13);

    folder.write("new.csv", "says,kg\nwoof,10\n");
    let predicted = folder.succeed("predict pets new.csv --target pet --probabilities").stdout;
    assert!(
        predicted.starts_with("\"pet\",\"pet=cat\",\"pet=dog\",\"pet=hen\"\ndog,"),
        "{predicted}"
    );
    let (header, kg) = folder.csv("predict pets pets.csv --target kg --interval");
    assert!(
        header == "kg,kg_low,kg_high"
            && kg[1][1] < kg[1][0]
            && kg[1][0] < kg[1][2]
            && (kg[1][0] - 10.0).abs() < 0.7
    );

    let samples = folder.succeed("sample pets -n 5 --given pet=hen --given kg=2.5").stdout;
    assert!(
        samples.starts_with("pet,says,kg\n")
            && samples.lines().skip(1).all(|it| it.starts_with("hen,") && it.ends_with(",2.5"))
    );
    assert!(
        folder
            .succeed("score pets pets.csv")
            .stdout
            .starts_with("log_likelihood,free_energy,oddest_column,surprise\n")
    );
    folder.succeed("score pets pets.csv -o scores.npy");

    folder.write("slip.csv", "pet,says,kg\ncat,miaow,4\ncat,miaow,4O\n");
    for (line, status, part) in [
        ("impute pets slip.csv", 1, "slip.csv, line 3, column \"kg\": \"4O\" is not a number"),
        ("impute pets new.csv", 1, "there is no column \"pet\""),
        ("impute pets gaps.csv --interval 90", 2, "as in 0.9"),
        ("predict pets pets.csv --target id", 1, "leaves out the column \"id\""),
        ("sample pets -o rows.npy", 1, "only .csv can hold words"),
        ("sample pets --given pet", 2, "as in species=Gentoo"),
        ("train pets.csv -o pets --column pet=word", 2, "one of binary, real"),
        (
            "train pets.csv -o pets --kind real",
            1,
            "line 2, column \"pet\": \"cat\" is not a number",
        ),
        ("train pets.csv -o pets --weights says", 1, "is not a weight"),
        ("train rows.csv -o pets --sigma fixed", 2, "options of real columns"),
    ] {
        let outcome = folder.run(line);
        assert!(
            outcome.status == status && outcome.stderr.contains(part),
            "{line}: {}",
            outcome.stderr
        );
    }
}

#[test]
fn a_mask_hides_cells_for_the_model_to_fill_in() {
    let folder = Folder::new();
    folder.write("mask.csv", "0,1\n1,0\n");
    assert_eq!(
        folder.csv("impute model rows.csv --mask mask.csv").1[..2],
        [[1.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 1.0]]
    );
    let means = &folder.csv("impute model rows.csv --mask mask.csv --means").1[0];
    assert!(means[0] == 1.0 && 0.8 < means[1] && means[1] < 1.0);
}

#[test]
fn sequences_are_learned_drawn_and_completed() {
    let folder = Folder::new();
    folder.write("family.fasta", ">a\nMKVLAW-\n".repeat(90) + &">b\nMRIIGYP\n".repeat(10));
    let said = folder
        .succeed("train family.fasta -o family --hidden 4 --updates 1000 --reweight 0.8 --valid 0")
        .stderr;
    assert!(said.contains("100 sequences count as 2"), "{said}");
    folder.succeed("sample family -n 400 --given 1=M -o new.fasta");
    let drawn = String::from_utf8(folder.read("new.fasta")).unwrap();
    assert!(
        drawn.starts_with(">row1\nM") && (100..300).contains(&drawn.matches("MRIIGYP").count()),
        "{drawn}"
    );
    folder.write("part.fasta", ">mine\nMRI??YP\n");
    folder.succeed("impute family part.fasta -o whole.fasta");
    assert_eq!(folder.read("whole.fasta"), b">mine\nMRIIGYP\n");
}
