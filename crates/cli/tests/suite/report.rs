//! `report` and `completions`. The Python tests look at the page in a browser.

use crate::Folder;

fn page(folder: &Folder) -> String {
    String::from_utf8(folder.read("page.html")).unwrap()
}

#[test]
fn the_verdict_gives_the_figures_of_evaluate_and_the_page_repeats() {
    let folder = Folder::new();
    let said = folder.succeed("report model rows.csv -o page.html --threads 1").stdout;
    assert!(said.starts_with("The model has learned real structure"), "{said}");
    let (first, result) = (page(&folder), folder.json("evaluate model rows.csv"));
    for figure in [&result["log_likelihood"], &result["baseline"]["log_likelihood"]] {
        assert!(first.contains(&format!("<td>−{:.2}", -figure.as_f64().unwrap())), "{figure}");
    }
    folder.succeed("report model rows.csv -o page.html");
    assert!(page(&folder) == first);
}

#[test]
fn a_model_is_praised_only_for_what_was_measured() {
    let folder = Folder::new();
    folder.write("other.csv", format!("a,b,c,d\n{}", "1,0,1,0\n0,1,0,1\n".repeat(20)));
    folder.succeed("train rows.csv -o unmeasured --hidden 3 --updates 100 --valid 0");
    for (inputs, verdict) in [
        ("model other.csv", "no better than a trivial one"),
        ("unmeasured", "has not been measured"),
        ("model", "held out during training"),
    ] {
        let said = folder.succeed(&format!("report {inputs} -o page.html")).stdout;
        assert!(said.contains(verdict) && page(&folder).contains(verdict), "{said}");
    }
}

#[test]
fn one_row_is_enough_for_a_page() {
    let folder = Folder::new();
    folder.write("one.csv", "a,b,c,d\n1,1,0,0\n");
    folder.succeed("report model one.csv -o page.html");
    assert!(!page(&folder).contains("NaN"));
}

#[test]
fn a_report_replaces_no_input_and_ignores_no_option() {
    let folder = Folder::new();
    let before = folder.read("rows.csv");
    assert_ne!(folder.run("report model rows.csv -o rows.csv").status, 0);
    assert!(folder.read("rows.csv") == before);
    let refused = folder.run("report model rows.csv --labels rows.csv -o page.html");
    assert!(refused.stderr.contains("only a model from finetune takes labels"));
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_and_options() {
    let folder = Folder::new();
    folder.write("script", folder.succeed("completions bash").stdout);
    for (words, expected) in
        [("rep", "report"), ("train --hid", "--hidden"), ("inverse-transform --thr", "--threads")]
    {
        let script = format!(
            "source ./script; COMP_WORDS=(harmonium {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _harmonium harmonium ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo $COMPREPLY"
        );
        let mut bash = std::process::Command::new("bash");
        let outcome = crate::Outcome::of(bash.args(["-c", &script]).current_dir(&folder.0));
        assert_eq!(outcome.stdout.trim(), expected, "{}", outcome.stderr);
    }
}
