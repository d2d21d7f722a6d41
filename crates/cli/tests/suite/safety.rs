use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::Folder;

const NOBODY: u32 = 65534;

fn files(folder: &Folder) -> usize {
    fs::read_dir(&folder.0).unwrap().count()
}

#[test]
fn a_run_killed_again_and_again_leaves_whole_files_and_ends_as_an_unbroken_one() {
    let folder = Folder::new();
    let train = "train digits.csv.gz --range 0,16 --hidden 12 --updates 400 --valid 0 -q";
    folder.succeed(&format!("{train} -o unbroken"));
    let (old, new) = (folder.read("model"), folder.read("unbroken"));
    // With a checkpoint after each update, most kills strike in the middle of a write.
    let line = format!("{train} -o model --resume --checkpoint-every 0s");
    for milliseconds in (0..20).map(|round| 5 + 7 * round) {
        let mut child = folder.command(&line).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(milliseconds));
        child.kill().unwrap();
        child.wait().unwrap();
        let hidden = folder.json("info model")["settings"]["hidden"].clone();
        assert!(folder.read("model") == old || hidden == 12);
        if folder.0.path().join("model.checkpoint").exists() {
            folder.succeed("info model.checkpoint");
        }
    }
    folder.succeed(&format!("{train} -o model --resume"));
    assert!(folder.read("model") == new);
}

#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_file_and_no_other() {
    let folder = Folder::new();
    folder.write("kept.csv", "kept");
    let (model, count) = (folder.read("model"), files(&folder));
    for (line, name) in [
        ("train rows.csv -o model --hidden 200 --updates 9 --checkpoint-every 0s", "model"),
        ("transform model rows.csv -o kept.csv", "kept.csv"),
    ] {
        let outcome = folder.run_after("ulimit -f 1", line);
        assert!(
            outcome.stderr.contains(&format!("error: {name}: File too large")),
            "{}",
            outcome.stderr
        );
        assert_eq!(outcome.status, 1);
    }
    assert_eq!(
        (folder.read("model"), folder.read("kept.csv"), files(&folder)),
        (model, b"kept".to_vec(), count)
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_standard_output_is_an_error() {
    let outcome = Folder::new().run_after("exec >/dev/full", "transform model rows.csv");
    assert!(outcome.status == 1 && outcome.stderr.contains("No space left"), "{}", outcome.stderr);
}

#[test]
fn a_read_only_folder_is_found_before_training() {
    let folder = Folder::new();
    let (model, copy) = (folder.read("model"), folder.0.path().join("harmonium"));
    // Root may write anywhere, so another user runs a copy that they can reach.
    assert!(
        Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_harmonium"))
            .arg(&copy)
            .status()
            .unwrap()
            .success()
    );
    let mut command = Command::new(&copy);
    if fs::metadata(&copy).unwrap().uid() == 0 {
        command.uid(NOBODY);
    }
    let set_mode = |mode| fs::set_permissions(&folder.0, fs::Permissions::from_mode(mode)).unwrap();
    set_mode(0o555);
    let line = "train rows.csv -o model --updates 1000000000000";
    let output = command.args(line.split(' ')).current_dir(&folder.0).output().unwrap();
    set_mode(0o755);
    assert!(String::from_utf8_lossy(&output.stderr).starts_with("error: model: Permission denied"));
    assert_eq!((output.status.code(), folder.read("model")), (Some(1), model));
}

#[test]
fn no_way_of_naming_an_input_lets_an_output_replace_it() {
    let folder = Folder::new();
    let rows = folder.read("rows.csv");
    fs::create_dir(folder.0.path().join("posts")).unwrap();
    ["new.checkpoint", "posts/a.txt"].iter().for_each(|name| folder.write(name, &rows));
    std::os::unix::fs::symlink("rows.csv", folder.0.path().join("link.csv")).unwrap();
    for (setup, line) in [
        ("true", "transform model rows.csv -o link.csv"),
        ("true", "transform model link.csv -o posts/../rows.csv"),
        ("true", "transform model rows.csv:part -o rows.csv"),
        ("true", "train new.checkpoint -o new"),
        ("true", "train posts --kind counts -o posts/a.txt"),
        ("true", "finetune model rows.csv --autoencoder -o model"),
        #[cfg(target_os = "linux")]
        ("exec <rows.csv", "transform model - -o rows.csv"),
    ] {
        let outcome = folder.run_after(setup, line);
        assert!(outcome.stderr.contains("would replace an input"), "{line}: {}", outcome.stderr);
    }
    assert!(
        ["rows.csv", "new.checkpoint", "posts/a.txt"].iter().all(|name| folder.read(name) == rows)
    );
}

#[test]
fn standard_input_serves_once() {
    let folder = Folder::new();
    let piped = |line| folder.run_after("exec <rows.csv", line);
    assert_eq!(
        piped("transform model -").stdout,
        folder.succeed("transform model rows.csv").stdout
    );
    assert!(piped("transform model - --mask -").stderr.contains("can be read only once"));
}

#[test]
fn control_characters_are_spelled_out_in_all_that_is_said() {
    let folder = Folder::new();
    let rows = "\x1b[2Jx,1.5\nb\u{9b}\u{202e},2.5\nc\x07,7\n".repeat(20);
    folder.write("odd\x1b.csv", format!("\x1b]0;title\x07,\"a\rb\"\n{rows}"));
    folder.write("later\x1b.csv", "\x1b]0;title\x07,\"a\rb\"\n\x1b[new,1\nc\x07,\x1b[9m\n");
    for line in [
        "train odd\x1b.csv -o m\x1b --updates 50",
        "info m\x1b",
        "info m\x1b --json",
        "evaluate m\x1b later\x1b.csv",
        "predict m\x1b odd\x1b.csv --target none",
        "info absent\x1b",
    ] {
        let outcome = folder.run(line);
        let said = outcome.stdout + &outcome.stderr;
        assert!(said.contains("\\u"), "{line:?}: {said:?}");
        assert!(
            !said.contains(|it: char| it == '\u{202e}' || (it.is_control() && it != '\n')),
            "{said:?}"
        );
    }
    assert!(folder.json("info m\x1b").to_string().contains("b\u{9b}\u{202e}"));
}
