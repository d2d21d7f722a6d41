//! The real binary, run in a temporary folder.

mod crossed;
mod deep;
mod faults;
mod format_1;
mod gpu;
mod jobs;
#[cfg(target_os = "linux")]
mod limits;
mod report;
#[cfg(unix)]
mod safety;
mod sparse;
mod tables;

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const DIGITS: &[u8] = include_bytes!("../../data/digits.csv.gz");

struct Folder(TempDir);

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { status: output.status.code().expect(&stderr), stdout, stderr }
    }
}

impl Folder {
    /// A folder with `digits.csv.gz`, `rows.csv` of two patterns, and a `model` of those.
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("digits.csv.gz", DIGITS);
        folder.write("rows.csv", format!("a,b,c,d\n{}", "1,1,0,0\n0,0,1,1\n".repeat(60)));
        folder.succeed("train rows.csv -o model --hidden 3 --updates 1000");
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_harmonium"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        command
    }

    fn run(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line))
    }

    /// Runs the command in a shell that has first done `setup`.
    #[cfg(unix)]
    fn run_after(&self, setup: &str, line: &str) -> Outcome {
        let (mut shell, script) = (Command::new("sh"), format!("{setup}; exec \"$@\""));
        shell.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_harmonium")]);
        Outcome::of(shell.args(line.split_whitespace()).current_dir(&self.0))
    }

    #[track_caller]
    fn succeed(&self, line: &str) -> Outcome {
        let outcome = self.run(line);
        assert_eq!(outcome.status, 0, "{line}: {}", outcome.stderr);
        outcome
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.succeed(&format!("{line} --json")).stdout).unwrap()
    }

    /// The header and the numbers of a command's CSV.
    #[track_caller]
    fn csv(&self, line: &str) -> (String, Vec<Vec<f64>>) {
        let text = self.succeed(line).stdout;
        let numbers = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
        (text.lines().next().unwrap().to_owned(), text.lines().skip(1).map(numbers).collect())
    }
}
