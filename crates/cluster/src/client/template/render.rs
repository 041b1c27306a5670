//! A task's templates and `secret` blocks as things stand: their files, or what stands in their way.

use std::collections::BTreeMap;

use sandtable_driver::{Environment, Placement, STAND_IN, is_unsure};
use sandtable_model::Provenance;
use sandtable_model::job::Hook;
use sandtable_template::{Answer, EnvError, Error, Outcome, Query, Unchecked, World, parse_env_file};

use super::StoredValues;
use super::spec::{Spec, denies};
use crate::stores::Stores;

/// What a task's templates and `secret` blocks last came to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rendered {
    /// One for each template that was reached, in order.
    pub files: Vec<RenderedFile>,
    pub reads: Vec<Read>,
    pub trouble: Option<Trouble>,
    /// The event that tells of the trouble: its type and its message.
    pub event: Option<String>,
    /// How often a change has restarted the task.
    pub restarts: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RenderedFile {
    /// As it is written.
    pub destination: String,
    /// `None` until it has rendered.
    pub text: Option<String>,
    pub unchecked: Option<Unchecked>,
    pub(super) has_guessed: bool,
}

/// A position among the task's blocks of that kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Block {
    Secret(usize),
    /// With a line of its text, from 1.
    Template(usize, usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Read {
    pub block: Block,
    pub query: Query,
    pub answer: Answer,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
    /// Some read holds the task up, and may do so for ever.
    Waits,
    /// The client has given up on this read.
    GaveUp(Read),
    Template(usize, Error),
    EnvFile(usize, EnvError),
    Path(usize, PathFault),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PathFault {
    DestinationEscapes,
    DestinationIsFolder,
    SourceEscapes,
    SourceMissing,
    SourceAndData,
}

impl Rendered {
    /// The reads that have no answer.
    pub fn held_up(&self) -> impl Iterator<Item = &Read> {
        self.reads.iter().filter(|read| read.query.is_held_up_by(&read.answer))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Sight<'a> {
    pub environment: Environment<'a>,
    pub stores: &'a Stores,
    pub values: StoredValues,
}

impl World for Sight<'_> {
    fn env(&self, name: &str) -> Option<String> {
        let Environment { placement, added, .. } = self.environment;
        let is_unseen = name.starts_with("secret.") && added.may_have_more_secrets
            // Unless it runs an image, a task also gets its agent's environment, which no file tells.
            || ["PATH", "HOME", "USER"].contains(&name) && !matches!(&*placement.task.driver, "docker" | "podman");
        self.environment.get(name).map(Into::into).or_else(|| if is_unseen { Some(STAND_IN.into()) } else { None })
    }

    fn answer(&self, query: &Query) -> Answer {
        let Placement { job, group, task, node, .. } = self.environment.placement;
        let lacks =
            |attribute| node.attributes.get(attribute).is_none() && node.client.provenance != Provenance::Assumed;
        if query.is_of_consul() && lacks("consul.version") || query.is_of_vault() && lacks("vault.version") {
            return Answer::Unreachable;
        }
        match (self.stores.answer(query, (job, &group.name, &task.name)), self.values) {
            (Answer::Text(_), StoredValues::Masked) => Answer::Text(STAND_IN.into()),
            (Answer::Items(items), StoredValues::Masked) => {
                Answer::Items(items.into_keys().map(|key| (key, STAND_IN.into())).collect())
            }
            (answer, _) => answer,
        }
    }

    fn home(&self) -> (&str, &str) {
        let job = self.environment.placement.job;
        (&job.namespace, &job.region)
    }

    fn denies(&self, function: &str) -> bool {
        let Placement { node, release, .. } = self.environment.placement;
        node.client.provenance == Provenance::Described && denies(&node.client.template, release, function)
    }

    fn stand_in(&self) -> &str {
        STAND_IN
    }

    fn is_unsure(&self, text: &str) -> bool {
        is_unsure(text)
    }
}

impl Sight<'_> {
    /// Where a template's `source` or `destination` is on the machine. An absolute destination lands under the task.
    pub fn path(self, written: &str, is_destination: bool) -> String {
        let placement = self.environment.placement;
        let (alloc, task) = (placement.alloc_dir(), placement.task_dir());
        let text = written
            .replace("${NOMAD_ALLOC_DIR}", &format!("{alloc}/alloc"))
            .replace("${NOMAD_TASK_DIR}", &format!("{task}/local"))
            .replace("${NOMAD_SECRETS_DIR}", &format!("{task}/secrets"));
        let text = self.environment.replace(&text);
        let is_whole = text.starts_with(&alloc) || text.starts_with('/') && !is_destination;
        let whole = if is_whole { text.into_owned() } else { format!("{task}/{text}") };
        cleaned(&whole)
    }

    fn path_fault(self, spec: &Spec) -> Option<PathFault> {
        let placement = self.environment.placement;
        let (task, shared) = (cleaned(&placement.task_dir()), cleaned(&(placement.alloc_dir() + "/alloc")));
        let within = |path: &str, folder: &str| path == folder || path.starts_with(&format!("{folder}/"));
        let client = &placement.node.client;
        let is_confined = client.provenance == Provenance::Described && client.template["disable_file_sandbox"] != true;
        let escapes = |path: &str| is_confined && !within(path, &task) && !within(path, &shared);
        let (source, destination) = (self.path(&spec.source, false), self.path(&spec.destination, true));
        let is_one_of =
            |folder: &str, inner: [&str; 4]| destination.strip_prefix(folder).is_some_and(|it| inner.contains(&it));
        if !spec.source.is_empty() && escapes(&source) {
            Some(PathFault::SourceEscapes)
        } else if escapes(&destination) {
            Some(PathFault::DestinationEscapes)
        } else if !spec.source.is_empty() && spec.template.is_some() {
            Some(PathFault::SourceAndData)
        } else if !spec.source.is_empty()
            && (within(&source, &task) || within(&source, &shared))
            && !self.may_exist(&source)
        {
            Some(PathFault::SourceMissing)
        } else if is_one_of(&task, ["", "/local", "/secrets", "/tmp"])
            || is_one_of(&shared, ["", "/data", "/logs", "/tmp"])
        {
            Some(PathFault::DestinationIsFolder)
        } else {
            None
        }
    }

    /// Whether anything could have written this file before the task's templates are read.
    fn may_exist(self, path: &str) -> bool {
        let Placement { group, task, .. } = self.environment.placement;
        let payload = task.dispatch_payload["File"].as_str().map(|file| self.path(&format!("local/{file}"), true));
        let is_shared = !path.starts_with(&cleaned(&self.environment.placement.task_dir()));
        payload.as_deref() == Some(path)
            || is_unsure(path)
            || task.artifacts.as_array().is_some_and(|all| !all.is_empty())
            || group
                .tasks
                .iter()
                .any(|other| other.name != task.name && (is_shared || other.hook() == Some(Hook::Prestart)))
    }

    /// The items of the `secret` blocks, by their whole names, and whether there may be more.
    pub fn secrets(self, rendered: &mut Rendered) -> (BTreeMap<String, String>, bool) {
        let (mut items, mut may_have_more) = (BTreeMap::new(), false);
        let (home, region) = self.home();
        for (position, secret) in self.environment.placement.task.secrets.iter().enumerate() {
            let path = self.environment.replace(&secret.path).trim_matches('/').to_owned();
            let namespace = secret.config["namespace"].as_str().unwrap_or(home).to_owned();
            let query = match &*secret.provider {
                "nomad" if !is_unsure(&path) => {
                    Query::Variable { path, namespace, region: region.to_owned(), waits: true }
                }
                "vault" if !is_unsure(&path) => Query::Secret(path),
                _ => {
                    may_have_more = true;
                    continue;
                }
            };
            let answer = self.answer(&query);
            match &answer {
                Answer::Items(all) => {
                    items.extend(all.iter().map(|(key, text)| (format!("secret.{}.{key}", secret.name), text.clone())));
                }
                _ => may_have_more = true,
            }
            rendered.reads.push(Read { block: Block::Secret(position), query, answer });
        }
        if rendered.held_up().next().is_some() {
            rendered.trouble = Some(Trouble::Waits);
        }
        (items, may_have_more)
    }

    pub fn templates(self, specs: &[Spec], rendered: &mut Rendered) {
        let mut faults =
            specs.iter().enumerate().filter_map(|(at, spec)| Some(Trouble::Path(at, self.path_fault(spec)?)));
        let (mut failure, mut waits) = (faults.next(), false);
        for (position, spec) in specs.iter().enumerate() {
            let mut file = RenderedFile { destination: spec.destination.clone(), ..RenderedFile::default() };
            let (Some(template), false) = (&spec.template, spec.is_concealed) else {
                (file.text, file.unchecked, file.has_guessed) = (Some(STAND_IN.into()), Some(Unchecked::Source), true);
                rendered.files.push(file);
                continue;
            };
            let rendering = template.render(&self, spec.is_strict);
            let read = |(query, (line, answer))| Read { block: Block::Template(position, line), query, answer };
            rendered.reads.extend(rendering.reads.into_iter().map(read));
            match rendering.outcome {
                Outcome::Text(text) => file.text = Some(text),
                Outcome::Waits(_) => waits = true,
                Outcome::Fails(error) => drop(failure.get_or_insert(Trouble::Template(position, error))),
            }
            (file.unchecked, file.has_guessed) = (rendering.unchecked, rendering.has_guessed);
            rendered.files.push(file);
        }
        rendered.trouble = failure.or(if waits { Some(Trouble::Waits) } else { None });
    }
}

/// The variables of the templates with `env = true`, and whether there may be more.
pub(super) fn variables(specs: &[Spec], files: &[RenderedFile]) -> Result<(BTreeMap<String, String>, bool), Trouble> {
    let (mut variables, mut may_have_more) = (BTreeMap::new(), false);
    for (position, (_, file)) in specs.iter().zip(files).enumerate().filter(|(_, (spec, _))| spec.is_env) {
        let parsed =
            parse_env_file(file.text.as_deref().unwrap_or_default(), |line| file.has_guessed || is_unsure(line));
        let parsed = parsed.map_err(|error| Trouble::EnvFile(position, error))?;
        variables.extend(parsed.variables);
        may_have_more |= parsed.may_have_more || file.has_guessed;
    }
    Ok((variables, may_have_more))
}

/// Without `.`, `..` and doubled slashes.
fn cleaned(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        if part == ".." {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    format!("/{}", parts.join("/"))
}
