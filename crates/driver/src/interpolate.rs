//! The texts of a driver's config, which the client reads as HCL templates a second time.

use std::collections::{BTreeMap, BTreeSet};

use sandtable_model::Provenance;
use sandtable_model::failure::Cause;
use sandtable_syntax::hcl::{self, Allowed, Entries, Evaluator, Expr, Mapping, Value};
use sandtable_syntax::{Diagnostic, Source, Span, did_you_mean};

use crate::{Assumed, Environment, STAND_IN, is_unsure};

const FUNCTIONS: [&str; 15] = [
    "abs",
    "coalesce",
    "concat",
    "hasindex",
    "int",
    "jsondecode",
    "jsonencode",
    "length",
    "lower",
    "max",
    "min",
    "reverse",
    "strlen",
    "substr",
    "upper",
];

/// Which of these attributes a real node has depends on its machine, so the fingerprint here has only some.
const OPEN_ATTRIBUTES: [&str; 13] = [
    "consul.",
    "cpu.",
    "driver.",
    "kernel.",
    "numa.",
    "os.",
    "platform.",
    "plugins.",
    "vault.",
    "unique.cgroup.",
    "unique.consul.",
    "unique.platform.",
    "unique.storage.",
];

/// What any agent has in its environment.
const USUAL_AGENT_VARIABLES: [&str; 3] = ["PATH", "HOME", "USER"];

/// Nomad's message, and its cause.
pub(crate) type Problem = (String, Cause);

pub(crate) fn is_template(text: &str) -> bool {
    text.contains("${") || text.contains("%{")
}

fn parse(source: &Source) -> Result<Expr, Diagnostic> {
    hcl::json_templates(source, &Expr::literal(source.text().into(), Span::new(0, source.text().len())))
}

/// The names in a text, if it does nothing but put in their values.
pub(crate) fn plain_names(text: &str) -> Option<Vec<String>> {
    let expr = parse(&Source::new("", text)).ok()?;
    let names: Vec<String> = expr.mentions().iter().map(|mention| mention.path.join(".")).collect();
    let rest = names.iter().fold(text.replace("$${", ""), |rest, name| rest.replace(&format!("${{{name}}}"), ""));
    if is_template(&rest.replace("%%{", "")) { None } else { Some(names) }
}

/// The name by which the environment knows what a config may call `node.meta.rack` or `env.NOMAD_DC`.
pub(crate) fn usual_name(name: &str) -> &str {
    let of_node = name.strip_prefix("node.").filter(|rest| rest.starts_with("attr.") || rest.starts_with("meta."));
    of_node.or(name.strip_prefix("env.")).unwrap_or(name)
}

/// HCL's name for a near miss: the first that is less than three edits away.
pub(crate) fn hint<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let near =
        known.into_iter().find(|known| known.len().abs_diff(name.len()) < 3 && strsim::levenshtein(name, known) < 3);
    near.map(|near| format!(" Did you mean {near:?}?")).unwrap_or_default()
}

pub(crate) struct Scope<'a> {
    /// Without one, every name has an unknown value.
    environment: Option<Environment<'a>>,
    /// Every name with its value, made for the first text that needs it.
    known: Option<BTreeMap<String, String>>,
    pub assumed: BTreeSet<Assumed>,
}

impl<'a> Scope<'a> {
    pub fn new(environment: Option<Environment<'a>>) -> Scope<'a> {
        Scope { environment, known: None, assumed: BTreeSet::new() }
    }

    pub fn evaluate(&mut self, text: &str) -> Result<Value, Vec<Problem>> {
        if !is_template(text) {
            return Ok(text.into());
        }
        let source = Source::new("", text);
        let expr = parse(&source).map_err(|error| vec![(in_nomads_words(&error), Cause::NotAnExpression)])?;
        let calls = expr.calls();
        let unknown_function = |name: &&str| {
            let message = format!("Call to unknown function: There is no function named {name:?}.");
            (message + &hint(name, FUNCTIONS), Cause::NotAnExpression)
        };
        let mut problems: Vec<Problem> =
            calls.iter().filter(|name| !FUNCTIONS.contains(name)).map(unknown_function).collect();
        let mut values = BTreeMap::new();
        for mention in expr.mentions() {
            match self.look_up(&mention.path) {
                Ok(found) => values.extend(found),
                Err(problem) => problems.push(problem),
            }
        }
        if !problems.is_empty() {
            return Err(problems);
        }
        let is_guess = values.values().any(|value| is_unsure(value));
        let mut evaluator = Evaluator::new(&source, Allowed::Functions);
        for (root, value) in nest(values.iter().map(|(path, value)| (&path[..], &**value)).collect()) {
            evaluator.bind(&root, value);
        }
        // These are not among a jobspec's functions, or differ from them, so what they give is not worked out.
        let is_beyond_us = calls.iter().any(|name| matches!(*name, "hasindex" | "int" | "reverse"));
        match evaluator.evaluate(&expr) {
            _ if is_beyond_us => Ok(STAND_IN.into()),
            Ok(value) if !is_guess || value.as_str().is_some_and(is_unsure) => Ok(value),
            Err(error) if !is_guess => Err(vec![(in_nomads_words(&error), Cause::BadValue { meant: None })]),
            _ => Ok(STAND_IN.into()),
        }
    }

    /// The values at or under a path, each with its own path.
    fn look_up(&mut self, path: &[&str]) -> Result<Vec<(Vec<String>, String)>, Problem> {
        let (name, owned) = (path.join("."), || path.iter().map(|step| (*step).to_owned()));
        let Some(environment) = self.environment else { return Ok(vec![(owned().collect(), STAND_IN.to_owned())]) };
        let known = self.known.get_or_insert_with(|| with_aliases(environment));
        let below = under(known, &name).map(|(rest, value)| {
            // The keys of `env` keep their dots.
            let steps: Vec<&str> = if name == "env" { vec![rest] } else { rest.split('.').collect() };
            (owned().chain(steps.into_iter().map(str::to_owned)).collect(), value.clone())
        });
        let below: Vec<_> = below.collect();
        if !below.is_empty() {
            return Ok(below);
        }
        if let Some(value) = known.get(&name) {
            return Ok(vec![(owned().collect(), value.clone())]);
        }
        let near = did_you_mean(&name, known.keys().map(String::as_str)).map(str::to_owned);
        if let Some(assumed) = may_exist(environment, usual_name(&name), near.is_some()) {
            self.assumed.extend(assumed);
            return Ok(vec![(owned().collect(), STAND_IN.to_owned())]);
        }
        let near = near.or_else(|| meant(known, &name));
        Err((missing(known, path), Cause::UnknownName { name, near }))
    }
}

fn with_aliases(environment: Environment) -> BTreeMap<String, String> {
    let mut known = environment.all();
    let of_node = known.iter().filter(|(name, _)| name.starts_with("attr.") || name.starts_with("meta."));
    let aliases: Vec<_> = of_node.map(|(name, value)| (format!("node.{name}"), value.clone())).collect();
    known.extend(aliases);
    known.extend(environment.variables().into_iter().map(|(name, value)| (format!("env.{name}"), value)));
    known
}

/// The rest of each name that begins with `name` and a dot, and its value.
fn under<'k>(known: &'k BTreeMap<String, String>, name: &str) -> impl Iterator<Item = (&'k str, &'k String)> + use<'k> {
    let start = name.len() + 1;
    known.range(format!("{name}.")..format!("{name}/")).map(move |(key, value)| (&key[start..], value))
}

/// Whether a name that is not known here may be known on the real client, and what that assumes of the client.
fn may_exist(environment: Environment, name: &str, has_near_name: bool) -> Option<Option<Assumed>> {
    let (placement, added) = (environment.placement, environment.added);
    let provenance = placement.node.client.provenance;
    match name.split_once('.') {
        Some(("secret", _)) if added.may_have_more_secrets => Some(None),
        Some(("meta", key)) if provenance == Provenance::Assumed => Some(Some(Assumed::Meta(key.to_owned()))),
        Some(("attr", key)) if provenance != Provenance::Imported && !has_near_name => {
            let is_open = OPEN_ATTRIBUTES.iter().any(|family| key.starts_with(family));
            if is_open { Some(Some(Assumed::Attribute(key.to_owned()))) } else { None }
        }
        Some(("secret" | "meta" | "attr" | "node", _)) => None,
        _ if added.may_have_more_variables => Some(None),
        Some(_) => None,
        // Consul's hooks and device plugins add variables of their own.
        None if placement.is_in_mesh() && (name.starts_with("CONSUL_") || name.starts_with("NOMAD_ENVOY_")) => {
            Some(None)
        }
        None if !placement.task.resources.devices.is_empty() && name.contains("_VISIBLE_DEVICES") => Some(None),
        None if placement.runs_image() || name.starts_with("NOMAD_") => None,
        None if USUAL_AGENT_VARIABLES.contains(&name) => Some(None),
        // It is for trying things out, on an agent with nothing of its own.
        None if placement.task.driver == "mock_driver" => None,
        None => Some(Some(Assumed::AgentVariable(name.to_owned()))),
    }
}

/// A name that is far from this one in its letters, but is often what was meant.
fn meant(known: &BTreeMap<String, String>, name: &str) -> Option<String> {
    let of_job = name.strip_prefix("meta.").map(|key| format!("NOMAD_META_{}", key.replace('-', "_")));
    let unique = name.split_once('.').map(|(root, rest)| format!("{root}.unique.{rest}"));
    let only_port = || {
        let family = &name[..=name.rfind('_')?];
        let mut ports = known.keys().filter(|other| other.starts_with(family));
        let is_of_port = ["PORT_", "IP_", "ADDR_"].iter().any(|end| family.ends_with(end));
        match (ports.next(), ports.next()) {
            (Some(only), None) if is_of_port => Some(only.clone()),
            _ => None,
        }
    };
    of_job.into_iter().chain(unique).find(|other| known.contains_key(other)).or_else(only_port)
}

fn missing(known: &BTreeMap<String, String>, path: &[&str]) -> String {
    let exists = |steps: usize| {
        let name = path[..steps].join(".");
        name == "meta" || known.contains_key(&name) || under(known, &name).next().is_some()
    };
    match (1..path.len()).take_while(|&steps| exists(steps)).last() {
        None => {
            let roots = known.keys().map(|name| name.split('.').next().unwrap_or_default());
            format!("Unknown variable: There is no variable named {:?}.{}", path[0], hint(path[0], roots))
        }
        Some(steps) if under(known, &path[..steps].join(".")).next().is_none() && path[0] != "meta" => {
            "Unsupported attribute: Can't access attributes on a primitive-typed value (string).".to_owned()
        }
        Some(steps) => {
            format!("Unsupported attribute: This object does not have an attribute named {:?}.", path[steps])
        }
    }
}

/// A value, and the way to it.
type Leaf<'a> = (&'a [String], &'a str);

/// Objects by their first steps. Where a name is both a value and an object, the object wins.
fn nest(values: Vec<Leaf>) -> Entries {
    let mut groups: BTreeMap<&String, (Vec<Leaf>, &str)> = BTreeMap::new();
    for (path, value) in values {
        match path {
            [] => {}
            [only] => groups.entry(only).or_default().1 = value,
            [first, rest @ ..] => groups.entry(first).or_default().0.push((rest, value)),
        }
    }
    let entry = |(name, (below, own)): (&String, (Vec<_>, &str))| {
        (name.clone(), if below.is_empty() { own.into() } else { Value::mapping(Mapping::Object, nest(below)) })
    };
    groups.into_iter().map(entry).collect()
}

/// The CLI joins a summary and its detail with a semicolon, and the client with a colon.
fn in_nomads_words(error: &Diagnostic) -> String {
    error.message.replacen("; ", ": ", 1)
}
