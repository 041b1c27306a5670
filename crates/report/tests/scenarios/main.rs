//! Whole scenarios, text in and text out: findings, fixes, what-if, the founding reports and pasted input.

mod editing;
mod findings;
mod fixes;
mod pasted;
mod reports;
mod templates;
mod whatif;
mod wide;

use std::fs;
use std::path::{Path, PathBuf};

use sandtable_advice::Session;
use sandtable_scenario::{Bundle, Files, Options};

fn path(from_root: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(from_root)
}

fn files(bundle: &str) -> Files {
    Bundle::parse("bundle", bundle).unwrap().files
}

fn read(from_root: &str) -> Files {
    files(&fs::read_to_string(path(from_root)).unwrap())
}

/// The bundles of a folder whose names begin with `prefix`, by name.
fn bundles(folder: &str, prefix: &str) -> Vec<(String, Bundle)> {
    let names = fs::read_dir(path(folder)).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> = names.filter(|name| name.starts_with(prefix) && name.ends_with(".txtar")).collect();
    assert!(!names.is_empty(), "{folder} has no {prefix}*.txtar");
    names.sort();
    let parse = |name: &str| Bundle::parse(name, &fs::read_to_string(path(folder).join(name)).unwrap()).unwrap();
    names.iter().map(|name| (name.trim_end_matches(".txtar").to_owned(), parse(name))).collect()
}

fn play(files: &Files) -> Session {
    Session::open(files.clone(), Options::default())
}

fn play_on(release: &str, files: &Files) -> Session {
    Session::open(files.clone(), Options { nomad_version: Some(release.to_owned()), ..Options::default() })
}
