//! The examples in the manual.

use std::fs;

use crate::{folder, job, root, shell};

/// The fenced blocks of one language on a page.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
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
    for block in ["commands", "diff", "what-if", "../README"].iter().flat_map(|page| blocks(page, "console")) {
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
fn the_ci_recipe_fails_only_a_change_that_does_harm() {
    let recipe = blocks("commands", "yaml").remove(0);
    let steps: Vec<&str> = recipe.lines().filter_map(|line| line.strip_prefix("  run: ")).collect();
    let cluster = "machine \"a\" {}\nworkload \"*\" { start_delay = \"2m\" }";
    let folder = folder("ci", &[("deploy/cluster.hcl", cluster), ("deploy/web.nomad.hcl", &job(""))]);
    let commit = "git init -q && git add deploy && git -c user.name=t -c user.email=t@example.com commit -qm first";
    assert_eq!(shell(&folder, &format!("{commit} && git update-ref refs/remotes/origin/main HEAD")).code, 0);
    let codes = |group: &str| {
        fs::write(folder.join("deploy/web.nomad.hcl"), job(group)).unwrap();
        let codes: Vec<i32> =
            steps.iter().map(|step| shell(&folder, &format!("GITHUB_STEP_SUMMARY=summary; {step}")).code).collect();
        assert!(fs::read_to_string(folder.join("summary")).unwrap().starts_with("### sandtable"));
        codes
    };
    assert_eq!(codes("count = 2"), [0, 0]);
    assert_eq!(codes("count = 28"), [2, 2]);
    assert_eq!(codes("meta { v = 2 }"), [2, 2]);
}
