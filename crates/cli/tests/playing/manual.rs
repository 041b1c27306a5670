//! The examples in the manual.

use std::fs;

use sandtable_scenario::Bundle;

use crate::{folder, job, root, shell};

/// The fenced blocks of one language on a page.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(root().join(format!("docs/{page}.md"))).unwrap();
    let fence = format!("\n```{language}\n");
    let blocks: Vec<String> = text.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap().into()).collect();
    assert!(!blocks.is_empty(), "{page} has no {language} block");
    blocks
}

/// A line of `...` stands for any lines.
fn fits(shown: &str, printed: &str) -> bool {
    sandtable_model::glob_matches(&shown.replace("...\n", "*"), printed)
}

#[test]
fn each_command_prints_what_is_shown() {
    let folder = folder("manual", &[]);
    for block in ["commands", "what-if"].iter().flat_map(|page| blocks(page, "console")) {
        for example in format!("\n{block}").split("\n$ ").skip(1) {
            let (line, shown) = example.split_once('\n').unwrap_or((example, ""));
            let done = shell(&folder, line);
            assert!(done.code != 1 && fits(shown, &done.output), "{line}\n{}{}", done.output, done.errors);
        }
    }
}

#[test]
fn each_scenario_runs_as_it_expects() {
    let bundles = blocks("scenarios", "txtar").into_iter();
    for text in bundles.chain(blocks("scenarios", "hcl").iter().map(|text| format!("-- cluster.hcl --\n{text}"))) {
        let done = shell(&folder("scenarios", &[("a.txtar", &text)]), "sandtable run a.txtar --transcript");
        assert_eq!(done.code, 0, "{}{}", done.output, done.errors);
    }
}

#[test]
fn the_ci_recipe_fails_unless_the_job_places_and_rolls_out_on_every_seed() {
    let recipe = blocks("commands", "yaml").remove(0);
    let steps: Vec<&str> = recipe.lines().filter_map(|line| line.strip_prefix("  run: ")).collect();
    let codes = |files: &[(&str, &str)]| {
        let names: Vec<String> = files.iter().map(|(name, _)| format!("deploy/{name}")).collect();
        let folder = folder("ci", &names.iter().zip(files).map(|(name, it)| (&**name, it.1)).collect::<Vec<_>>());
        let codes: Vec<i32> =
            steps.iter().map(|step| shell(&folder, &format!("GITHUB_STEP_SUMMARY=summary; {step}")).code).collect();
        assert!(fs::read_to_string(folder.join("summary")).unwrap().starts_with("### sandtable"));
        codes
    };
    let cluster = ("cluster.hcl", "machine \"a\" {}");
    assert_eq!(codes(&[cluster, ("web.nomad.hcl", &job("count = 2"))]), [0, 0, 0]);
    assert_eq!(codes(&[cluster, ("web.nomad.hcl", &job("count = 28"))]), [2, 2, 2]);
    let canary = job("update { canary = 1 }\nmeta { v = 2 }");
    assert_eq!(codes(&[cluster, ("web.nomad.hcl", &job("")), ("web-2.nomad.hcl", &canary)]), [0, 0, 2]);
    let luck = Bundle::parse("", &fs::read_to_string(root().join("examples/lesson-luck.txtar")).unwrap()).unwrap();
    assert_eq!(codes(&luck.files.iter().collect::<Vec<_>>()), [0, 0, 2]);
}
