//! The last steps of a start: the config is interpolated and decoded, and the driver checks it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use sandtable_model::failure::{Failure, Mistake, Permission};
use sandtable_model::job::{Opaque, Task};
use sandtable_model::{ClientSettings, Release};

use crate::check::{self, Checker};
use crate::config::Decoder;
use crate::interpolate::{Scope, is_template, plain_names, usual_name};
use crate::schema::Schema;
use crate::{Environment, numbered};

#[derive(Clone, Debug)]
pub struct Launch {
    /// What cannot be interpolated or decoded stays as it is written.
    pub config: Opaque,
    /// The image is pulled even if the machine has it.
    pub pulls_image: bool,
    pub rejected: Option<Rejected>,
    pub assumed: BTreeSet<Assumed>,
}

#[derive(Clone, Debug)]
pub enum Rejected {
    BySchema(Arc<Failure>),
    ByDriver(Arc<Failure>),
}

/// What the files do not tell of a client, and a task's start rests on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assumed {
    Permission(Permission),
    Meta(String),
    Attribute(String),
    /// In the environment of the agent itself.
    AgentVariable(String),
    Program(String),
    User(String),
}

pub fn launch(environment: Environment) -> Launch {
    let task = environment.placement.task;
    let mut decoder = Decoder::new(Scope::new(Some(environment)), environment.placement.release);
    let Some(schema) = Schema::of(&task.driver) else {
        let config = decoder.interpolated(&task.config);
        return Launch { config, pulls_image: false, rejected: None, assumed: BTreeSet::new() };
    };
    let config = decoder.config(&task.config, schema.task);
    let Decoder { scope, mistakes, .. } = decoder;
    if let Err(failure) = parsed(mistakes) {
        return Launch {
            config,
            pulls_image: false,
            rejected: Some(Rejected::BySchema(failure.into())),
            assumed: scope.assumed,
        };
    }
    let mut checker = Checker { environment, config: &config, assumed: scope.assumed, pulls_image: false };
    let rejected = check::run(&mut checker).err().map(|failure| Rejected::ByDriver(Arc::new(failure)));
    let Checker { assumed, pulls_image, .. } = checker;
    Launch { config, pulls_image, rejected, assumed }
}

/// What is wrong with a task's config wherever it runs, as far as its schema tells.
pub fn check_schema(task: &Task, release: Release) -> Result<(), Failure> {
    let Some(schema) = Schema::of(&task.driver) else { return Ok(()) };
    let mut decoder = Decoder::new(Scope::new(None), release);
    decoder.config(&task.config, schema.task);
    parsed(decoder.mistakes)
}

fn parsed(mistakes: Vec<Mistake>) -> Result<(), Failure> {
    if mistakes.is_empty() {
        return Ok(());
    }
    let lines: Vec<&str> =
        ["failed to parse config: "].into_iter().chain(mistakes.iter().map(|it| &*it.message)).collect();
    Err(Failure { message: numbered(&lines), mistakes })
}

/// How many different launches of one task are remembered.
const REMEMBERED: usize = 32;

/// Launches one task for many allocations. One that would go as an earlier one went is not worked out again, so the
/// texts that the driver only passes on may be those of another allocation.
#[derive(Debug)]
pub struct Launches {
    /// `None` if the config computes with its names, so that only launching tells.
    inputs: Option<Vec<Input>>,
    earlier: Mutex<Vec<(Circumstances, Arc<Launch>)>>,
}

/// A name that a launch depends on.
#[derive(Debug)]
struct Input {
    name: String,
    /// Otherwise it matters only that it exists.
    is_read: bool,
}

#[derive(Debug)]
struct Circumstances {
    client: Arc<ClientSettings>,
    open_ends: [bool; 2],
    values: Vec<Option<String>>,
}

impl Launches {
    pub fn of(task: &Task) -> Launches {
        Launches { inputs: inputs(task), earlier: Mutex::default() }
    }

    /// Whether its config has anything to interpolate.
    pub fn depends_on_names(&self) -> bool {
        self.inputs.as_ref().is_none_or(|inputs| !inputs.is_empty())
    }

    pub fn launch(&self, environment: Environment) -> Arc<Launch> {
        let Some(inputs) = &self.inputs else { return Arc::new(launch(environment)) };
        let of_node = check::ATTRIBUTES.map(|key| environment.placement.node.attributes.get(key).map(Cow::from));
        let value =
            |input: &Input| environment.get(&input.name).map(|value| if input.is_read { value } else { "".into() });
        let values: Vec<Option<Cow<str>>> = of_node.into_iter().chain(inputs.iter().map(value)).collect();
        let client = &environment.placement.node.client;
        let open_ends = [environment.added.may_have_more_variables, environment.added.may_have_more_secrets];
        let is_alike = |then: &Circumstances| {
            then.open_ends == open_ends
                && then.values.iter().map(Option::as_deref).eq(values.iter().map(Option::as_deref))
                && (Arc::ptr_eq(&then.client, client) || then.client == *client)
        };
        let mut earlier = self.earlier.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, launch)) = earlier.iter().find(|(then, _)| is_alike(then)) {
            return launch.clone();
        }
        let launch = Arc::new(launch(environment));
        // A driver's message may name the allocation's folder.
        if earlier.len() < REMEMBERED && !matches!(launch.rejected, Some(Rejected::ByDriver(_))) {
            let values = values.into_iter().map(|value| value.map(Cow::into_owned)).collect();
            earlier.push((Circumstances { client: client.clone(), open_ends, values }, launch.clone()));
        }
        launch
    }
}

fn inputs(task: &Task) -> Option<Vec<Input>> {
    let mut inputs = Vec::new();
    let fields = Schema::of(&task.driver).map(|schema| schema.task);
    for (key, value) in task.config.as_object().into_iter().flatten() {
        let is_read = fields.is_some_and(|fields| !fields.iter().any(|field| field.name == key && field.is_passed_on));
        for text in templates(value) {
            inputs.extend(plain_names(text)?.iter().map(|name| Input { name: usual_name(name).to_owned(), is_read }));
        }
    }
    Some(inputs)
}

/// The texts and keys in a value that have something to interpolate.
fn templates(value: &Opaque) -> Vec<&str> {
    let mut texts = match value {
        Opaque::String(text) => vec![&**text],
        Opaque::Array(items) => items.iter().flat_map(templates).collect(),
        Opaque::Object(entries) => {
            entries.keys().map(String::as_str).chain(entries.values().flat_map(templates)).collect()
        }
        _ => Vec::new(),
    };
    texts.retain(|text| is_template(text));
    texts
}
