use std::process::Stdio;

use crate::{DIGITS, Folder};

#[test]
fn bad_input_names_its_cause_and_harms_no_file() {
    let folder = Folder::new();
    let (model, rows) = (folder.read("model"), folder.read("rows.csv"));
    folder.write("empty.csv", "");
    folder.write("cut.gz", &DIGITS[..20_000]);
    folder.write("seven.csv", "a,b,c,d\n0,1,0,1\n0,7,0,1\n");
    folder.write("cut.model", &model[..model.len() - 9]);
    folder.write("kept.csv", "kept");
    for (line, status, part) in [
        ("train absent.csv -o model", 1, "error: absent.csv: "),
        ("train empty.csv -o model", 1, "error: empty.csv: there are no rows of data"),
        ("train cut.gz -o model", 1, "error: cut.gz: the compressed data is cut short"),
        (
            "train seven.csv -o model",
            1,
            "error: seven.csv, line 3, column \"b\": 7 is outside 0 to 1",
        ),
        ("train . -o new", 1, "the folder has no .png files"),
        (
            "train rows.csv -o model --valid digits.csv.gz",
            1,
            "have 64 columns, and the model has 4",
        ),
        ("train rows.csv -o model --image-shape 3x3", 1, "images of 3 × 3 do not have 4 pixels"),
        (
            "train digits.csv.gz -o model --range 0,16 --method exact --hidden 30",
            2,
            "at most about 20",
        ),
        ("train rows.csv -o model --time soon", 2, "such as 90s"),
        ("train rows.csv -o ./rows.csv", 1, "would replace an input"),
        ("transform model rows.csv -o rows.csv", 1, "would replace an input"),
        ("transform model digits.csv.gz -o kept.csv", 1, "have 64 columns, and the model has 4"),
        ("score model seven.csv -o kept.csv", 1, "7 is outside 0 to 1"),
        ("evaluate cut.model rows.csv", 1, "error: cut.model: the model file is cut short"),
        ("evaluate rows.csv model", 1, "error: rows.csv: this is not a model file"),
        ("info absent", 1, "error: absent: "),
        ("sample model -o out.doc", 2, "use .csv, .npy, .png, .fasta, .svm or .txt"),
        ("sample model -n 0", 2, "the number of samples must be from 1"),
        ("train rows.csv -o model --hidden 0", 2, "the number of hidden units must be from 1"),
        ("train rows.csv -o model --l2 -1", 2, "the L2 penalty must be"),
        ("train rows.csv -o model --method sgd", 2, "possible values: cd, pcd"),
        ("train rows.csv", 2, "--output"),
    ] {
        let outcome = folder.run(line);
        assert!(outcome.stderr.contains(part), "{line}: {}", outcome.stderr);
        assert_eq!((outcome.status, outcome.stdout.as_str()), (status, ""), "{line}");
    }
    assert_eq!(
        [folder.read("model"), folder.read("rows.csv"), folder.read("kept.csv")],
        [model, rows, b"kept".to_vec()]
    );
    assert_eq!(std::fs::read_dir(&folder.0).unwrap().count(), 8);
}

#[test]
fn a_run_that_diverges_spares_the_old_model_and_another_runs_checkpoint() {
    let folder = Folder::new();
    let model = folder.read("model");
    folder.write("model.checkpoint", "not ours");
    let outcome = folder.run("train rows.csv -o model --updates 200 --learning-rate 100 --l2 1");
    assert!(outcome.status == 1 && outcome.stderr.contains("lower the learning rate (100)"));
    assert_eq!(
        [folder.read("model"), folder.read("model.checkpoint")],
        [model, b"not ours".to_vec()]
    );
    folder.succeed("evaluate model.last-good rows.csv");
}

#[test]
fn a_missing_output_folder_is_found_before_training() {
    let outcome = Folder::new().run("train rows.csv -o absent/model --updates 1000000000000");
    assert_eq!(outcome.stderr, "error: absent/model: the folder absent does not exist\n");
    assert_eq!(outcome.status, 1);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    for line in ["sample model --from rows.csv -n 50000 --gibbs-steps 1 -q", "info model"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(line).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    }
}
