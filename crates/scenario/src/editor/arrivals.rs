//! Files that join a scenario which has steps of its own, and so would never be played.

use super::references::{apply_step, lines, relative, replace_apply};
use crate::files::append_to_file;
use crate::setup::Setup;
use crate::steps::Action;
use crate::{FileKind, Files, Options, Run};

/// What must exist before a job that names it is run.
const GROUNDWORK: [FileKind; 2] = [FileKind::Namespace, FileKind::NodePool];
const WORK: [FileKind; 2] = [FileKind::Volume, FileKind::Jobspec];

/// The steps, if they change, with an `apply` for those of `names` that they leave out. Jobs and volumes come after
/// all that has been done so far, as they did for the user; namespaces and pools come first.
pub fn with_applied(files: &Files, names: &[String]) -> Files {
    let setup = super::survey(files);
    let Some(steps) = setup.steps_file.as_deref() else { return Files::default() };
    let jobs: Vec<&str> =
        names.iter().map(String::as_str).filter(|it| setup.all(FileKind::Jobspec).contains(it)).collect();
    let mut text = leaving_out(&setup, &jobs);
    // Only a whole reading learns what each `apply` stands for.
    let (narrowed, _) = Setup::read(files.with(&Files::from_iter([(steps, &text)])), Options::default(), None);
    let step_for = |kinds: &[FileKind]| {
        let due = left_out(&narrowed, kinds).into_iter().filter(|name| names.iter().any(|it| it == name));
        let paths: Vec<String> = due.map(|name| relative(steps, name)).collect();
        (!paths.is_empty()).then(|| apply_step(&paths.iter().map(String::as_str).collect::<Vec<_>>()))
    };
    if let Some(step) = step_for(&GROUNDWORK) {
        let first = lines(&text).first().map_or(0, |(range, _)| range.start);
        text.insert_str(first, &(step + "\n"));
    }
    if let Some(step) = step_for(&WORK) {
        text = append_to_file(&text, &step);
    }
    if text == setup.text(steps) { Files::default() } else { Files::from_iter([(steps, text)]) }
}

/// The text of the steps, in which a bare `apply` that others follow names its files, all but `later`.
fn leaving_out(setup: &Setup, later: &[&str]) -> String {
    let mut text = setup.steps_text();
    if !later.is_empty() {
        let last = lines(&text).last().map_or(0, |(range, _)| range.start);
        name_files(setup, &mut text, last, later);
    }
    text
}

/// The steps of `setup`, so written that a file which is added next is not among those that they apply.
pub fn closed_steps(setup: &Setup) -> String {
    let mut text = setup.steps_text();
    name_files(setup, &mut text, usize::MAX, &[]);
    text
}

/// Makes each bare `apply` that begins before the offset `end` name the files that it stands for.
fn name_files(setup: &Setup, text: &mut String, end: usize, except: &[&str]) {
    let is_named = |name: &&str| {
        let kind = setup.inventory.kind(name);
        (GROUNDWORK.contains(&kind) || WORK.contains(&kind)) && !except.contains(name)
    };
    let paths: Vec<String> = setup.files.names().filter(is_named).map(|it| relative(setup.steps_name(), it)).collect();
    for (range, line) in lines(text).into_iter().rev() {
        if range.start < end && line.action == Action::Apply(Vec::new()) {
            replace_apply(text, range, &paths.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }
}

fn left_out<'a>(setup: &'a Setup, kinds: &[FileKind]) -> Vec<&'a str> {
    let is_left_out =
        |name: &&str| kinds.contains(&setup.inventory.kind(name)) && !setup.inventory.is_referred_to(name);
    setup.files.names().filter(is_left_out).collect()
}

impl Run {
    /// The jobspecs and specs that `steps.txt` does not name.
    pub fn left_out(&self) -> Vec<String> {
        if !self.is_booted || self.setup.steps_file.is_none() {
            return Vec::new();
        }
        left_out(&self.setup, &[GROUNDWORK, WORK].concat()).into_iter().map(str::to_owned).collect()
    }
}
