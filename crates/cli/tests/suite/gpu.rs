//! `--device`. These run on Mesa's software driver, or on the adapter that `HARMONIUM_TEST_GPU` names.

use std::process::Stdio;
use std::time::Duration;

use crate::Folder;

fn device() -> String {
    let fallback = if cfg!(target_os = "macos") { "Apple" } else { "llvmpipe" };
    format!("--device gpu:{}", std::env::var("HARMONIUM_TEST_GPU").unwrap_or(fallback.into()))
}

#[test]
fn a_model_from_the_gpu_gives_the_same_figures_on_both_devices() {
    let (folder, device) = (Folder::new(), device());
    let said = folder.succeed(&format!("train rows.csv -o model --hidden 3 --updates 400 --chains 20 --batch-size 20 --gibbs-steps 1 --valid 0 --learning-rate 0.3 --l2 0 {device}")).stderr;
    assert!(said.contains("device      ") && !said.contains("CPU"), "{said}");

    let exact = folder.json("evaluate model rows.csv");
    let annealed = folder.json(&format!("evaluate model rows.csv --ais-steps 500 {device}"));
    let figure = |result: &serde_json::Value, key: &str| result[key].as_f64().unwrap();
    assert!(figure(&exact, "log_likelihood") > -1.5);
    assert_eq!(annealed["log_z_method"], "ais");
    assert!((figure(&annealed, "log_z") - figure(&exact, "log_z")).abs() < 0.1);

    let [ours, theirs] =
        [&*device, ""].map(|it| folder.csv(&format!("transform model rows.csv {it}")).1.concat());
    assert!(ours.len() == 360 && ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() < 1e-5));
    let samples = folder.csv(&format!("sample model -n 50 --given a=1 --method gibbs {device}")).1;
    assert!(samples.iter().all(|row| row[0] == 1.0));
    assert!(samples.iter().filter(|row| **row == [1.0, 1.0, 0.0, 0.0]).count() > 35);
}

#[test]
fn a_stack_with_gaussian_codes_is_pretrained_on_the_gpu() {
    let (folder, device) = (Folder::new(), device());
    let options = "--hidden 4,2 --top-units gaussian --updates 400 --batch-size 20 --gibbs-steps 1 --valid 0 --learning-rate 0.3 --l2 0";
    let said = folder.succeed(&format!("train rows.csv -o stack {options} {device}")).stderr;
    assert!(!said.contains("CPU"), "{said}");
    let [ours, theirs] =
        [&*device, ""].map(|it| folder.csv(&format!("transform stack rows.csv {it}")).1);
    assert!(ours.concat().iter().zip(theirs.concat()).all(|(a, b)| (a - b).abs() < 1e-4));
    assert!(ours[0].iter().zip(&ours[1]).any(|(a, b)| (a - b).abs() > 0.5), "{:?}", &ours[..2]);
}

#[test]
fn what_the_gpu_lacks_runs_on_the_processor_with_one_notice() {
    let folder = Folder::new();
    for (method, what) in
        [("pt", "tempering"), ("jump", "jumping between modes"), ("exact", "exact training")]
    {
        let line = format!("train rows.csv --hidden 3 --updates 60 --valid 0 --method {method} -o");
        let said = folder.succeed(&format!("{line} ours {}", device())).stderr;
        assert_eq!(said.matches(&format!("note: {what} runs on the CPU")).count(), 1, "{said}");
        folder.succeed(&format!("{line} theirs"));
        assert!(folder.read("ours") == folder.read("theirs"));
    }
}

#[test]
fn a_checkpoint_passes_between_the_devices() {
    let folder = Folder::new();
    let line = "train rows.csv -o long --hidden 3 --updates 100000000 --optimizer adam --valid 0 --checkpoint-every 1ms --resume";
    let (path, mut reached) = (folder.0.path().join("long.checkpoint"), 0);
    for device in [&*device(), "", &*device()] {
        let mut child =
            folder.command(&format!("{line} {device}")).stderr(Stdio::null()).spawn().unwrap();
        let updates = || {
            let stored = harmonium::Checkpoint::load(&path).ok()?;
            Some(stored.model().settings()?.updates_made)
        };
        while updates().is_none_or(|made| made < reached + 20) {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(20));
        }
        child.kill().unwrap();
        child.wait().unwrap();
        reached = updates().unwrap();
    }
}

#[test]
fn an_absent_adapter_is_an_error_that_names_the_others() {
    let folder = Folder::new();
    let outcome = folder.run("train rows.csv -o other --device gpu:Voodoo2");
    assert_eq!(outcome.status, 1);
    assert!(
        outcome.stderr.contains("no GPU has \"Voodoo2\" in its name\n  there is: "),
        "{}",
        outcome.stderr
    );
    assert_eq!(folder.run("train rows.csv -o other --device tpu").status, 2);
    #[cfg(target_os = "linux")]
    {
        let bare = folder
            .run_after("export VK_ICD_FILENAMES=none", "train rows.csv -o other --device gpu");
        assert!(
            bare.status == 1 && bare.stderr.contains("no GPU with a Vulkan"),
            "{}",
            bare.stderr
        );
    }
}
